"""The final model, unchanged, in other patients; and recalibration, which is the remedy if its risks are off."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from scipy.special import xlogy

from ...analysis import Analysis
from ...design.plan import Plan
from ...errors import Finding, Fix, InputError, counted, listed
from ...estimators.inference import chi_squared_p
from ...present.blocks import Block, Number, Row, Table, Text
from ...present.numbers import count, fixed, level_text, p_phrase, percent
from ...present.prose import mid
from ...present.wording import gap
from ..equation import coefficient_table
from ..performance.ranking import rank
from ..performance.section import calibration_chart, decision_chart, roc_chart
from ..prediction.final import compute_recalibrated_log_likelihood, recalibration, risk_model, shrinking_seconds
from ..prediction.fitted import Cohort
from ..prediction.risk_model import RiskModel
from ..section import ImpliedSection, Paper, Place
from .clustered_cohort import allow_for_clusters, assign_folds
from .cohorts import held_out, new_patients
from .internal import VALIDATING
from .measures import Tested, interval_cell, interval_words, tested

ENOUGH_EVENTS = 100


@dataclass(frozen=True, eq=False)
class External:
    cohort: Cohort
    tested: Tested
    calibration_p: float  # of Cox's (1958) test that the intercept is 0 and the slope 1
    updated: RiskModel | None
    update: tuple[float, float] | None  # a and b, in a + b × η
    is_clustered: bool


def _log_likelihood(cohort: Cohort, model: RiskModel) -> float:
    risks = cohort.risks(model)
    return float((xlogy(cohort.events, risks) + xlogy(cohort.trials - cohort.events, 1 - risks)).sum())


class InOtherPatients(ImpliedSection):
    needs, in_paper, is_main = VALIDATING, "unless left out", True
    whose: ClassVar[str]  # after "the"
    recalibrate: Literal["intercept", "slope"] | None = None  # the slope brings the intercept with it

    @abstractmethod
    def cohort(self, analysis: Analysis) -> Cohort: ...

    def compute(self, analysis: Analysis) -> External:
        if not self.applies(analysis):
            problem = f"“{self.title}” is not available: it needs patients to whom the model was not fitted."
            raise InputError("not_provided", problem, "Choose them first.", keys=["validation_rows", "validation_file"])
        return self.tested_in(analysis, self.cohort(analysis))

    def tested_in(self, analysis: Analysis, cohort: Cohort) -> External:
        model = risk_model(analysis)
        given = (model, cohort.eta(model), cohort.events, cohort.trials)
        measures = tested(rank(cohort.risks(model), *given[2:]), model.level)
        statistic = max(2 * (compute_recalibrated_log_likelihood(*given) - _log_likelihood(cohort, model)), 0)
        p = chi_squared_p(statistic, 2)
        if (folds := assign_folds(analysis, cohort)) is not None:
            measures, p = allow_for_clusters(measures, statistic, cohort.risks(model), cohort, folds, model.level)
        if self.recalibrate == "slope" and not measures.slope:
            fix = Fix("Recalibrate the intercept alone", {"sections": {self.name: {"recalibrate": "intercept"}}})
            raise InputError("separation", "These patients give no finite slope.", "It needs more of them.", [fix])
        update = recalibration(*given, None if self.recalibrate == "slope" else 1) if self.recalibrate else None
        updated = update and model.rescaled(*update, recalibrated_in=round(cohort.trials.sum()))
        return External(cohort, measures, p, updated, update, folds is not None)

    def findings(self, external: External) -> list[Finding]:
        if external.calibration_p >= 0.05 or self.recalibrate:
            return []
        slope = external.tested.slope
        what = "slope" if slope and not slope.low <= 1 <= slope.high else "intercept"
        label = "Recalibrate the intercept" + " and the slope" * (what == "slope")
        message = (
            f"The model's risks do not suit these patients (test of calibration, {p_phrase(external.calibration_p)})."
        )
        remedy = (
            "Check the units and definitions first. Recalibration fits the risks to them and keeps their order. "
            "The new model needs validating in its turn."
        )
        fixes = (Fix(label, {"sections": {self.name: {"recalibrate": what}}}),)
        return [Finding("poor_calibration", "caution", (), message, remedy, fixes, {"p": external.calibration_p})]

    @property
    def _recalibrating(self) -> str:
        what = "intercept and slope were" if self.recalibrate == "slope" else "intercept was"
        return f" Its {what} then fitted to those patients (recalibration)." * bool(self.recalibrate)

    def results(self, analysis: Analysis, external: External, paper: Paper) -> list[str]:
        read, used = external.cohort.dataset, int(external.cohort.used.sum())
        rows = len(read.rows) if analysis.dataset.held_out is read else read.rows_read
        losses = [f"{count(rows - len(read.rows))} were excluded"] * (rows > len(read.rows))
        losses += [f"{count(len(read.rows) - used)} lacked a usable value"] * (used < len(read.rows))
        lost = [f"Of its {counted(rows, 'row')}, {listed(losses)}."] * bool(losses)
        first, *others = super().results(analysis, external, paper)
        return [first, *lost, *others]

    def _sentence(self, analysis: Analysis, own: Tested) -> str:
        patients = analysis.result.counted(own.ranking.patients)
        return (
            f"In the {self.whose} ({patients}, {counted(own.events, 'event')}), the AUC was "
            f"{interval_words(own.auc, 1, analysis.model.level)}, the calibration slope {interval_words(own.slope)} "
            f"and the calibration intercept {interval_words(own.intercept)}."
        )

    def blocks(self, analysis: Analysis, external: External) -> list[Block]:
        own, level = external.tested, analysis.model.level
        means = f"{percent(own.mean_risk)}, against {percent(own.ranking.event_rate)} observed."
        answer = (
            f"In {count(own.ranking.patients)} new patients the AUC is {interval_words(own.auc, 1, level)}. The mean "
            f"predicted risk is {means}"
        )
        independent = not external.is_clustered
        charts = (
            calibration_chart(own.ranking, level, independent),
            decision_chart(own.ranking),
            roc_chart(own.ranking, level, independent),
        )
        return [
            Text(answer, "answer", f"{self._sentence(analysis, own)} The mean predicted risk was {means}"),
            *self.findings(external),
            self._table(analysis, external),
            *self._update(external),
            *(replace(each, title=f"{each.title} in the {self.whose}") for each in charts),
        ]

    def _table(self, analysis: Analysis, external: External) -> Table:
        own, cohort = external.tested, external.cohort
        rows = [
            Row(["AUC", interval_cell(own.auc, 1), "1; chance is 0.5"]),
            Row(["Brier score", Number(fixed(own.brier, 1), (own.brier,)), "0"]),
            Row(["Calibration intercept", interval_cell(own.intercept), "0; above it, risks are underestimated"]),
            Row(["Calibration slope", interval_cell(own.slope), "1; below it, predictions are too extreme"]),
        ]
        notes = [f"The final model, unchanged, in {count(cohort.used.sum())} of {counted(len(cohort.used), 'row')}."]
        notes += ["The others lacked a value, or had one for which the model gives no risk."] * (not cohort.used.all())
        if assign_folds(analysis, cohort) is not None:
            notes.append("Intervals allow for the clusters, by the jackknife.")
        elif analysis.result.is_clustered:
            notes.append("These rows name fewer than three clusters, so the intervals hold for their own setting only.")
        is_small = min(own.events, own.ranking.patients - own.events) < ENOUGH_EVENTS
        notes += [f"With fewer than {ENOUGH_EVENTS} events or non-events, these estimates are imprecise."] * is_small
        header = ["Measure", f"Estimate ({level_text(analysis.model.level)} CI)", "Ideal"]
        return Table(f"Performance in the {self.whose}", header, rows, notes, explained=True)

    def _update(self, external: External) -> list[Block]:
        if not external.updated or not external.update:
            return []
        intercept, slope = (fixed(each, 1) for each in external.update)
        times = f"multiplied the linear predictor by {slope} and added {intercept}"
        said = (
            "Recalibration in these patients "
            f"{times if self.recalibrate == 'slope' else f'added {intercept} to the intercept'}."
        )
        return [
            Text(said, "plain", said),
            coefficient_table(f"The model, recalibrated in the {self.whose}", external.updated),
        ]

    def abstract(self, analysis: Analysis, external: External) -> list[str]:
        return [self._sentence(analysis, external.tested)]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "manuscript", "figure1": "manuscript"}

    def to_json(self, analysis: Analysis, external: External) -> Any:
        update = external.update and dict(zip(("intercept", "slope"), external.update, strict=True))
        rows = {"rows": len(external.cohort.used), "calibration_p": external.calibration_p, "recalibration": update}
        return external.tested.to_json() | rows

    def seconds(self, analysis: Analysis) -> float:
        return shrinking_seconds(analysis)


class HeldOutSection(InOtherPatients):
    name, title, whose = "external", "Validation in rows that were kept out", "validation set"
    model_role = "prediction"

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return bool(plan.question.validation_rows)

    def cohort(self, analysis: Analysis) -> Cohort:
        return held_out(analysis)

    def methods(self, analysis: Analysis) -> str:
        rows = analysis.question.validation_rows
        assert rows
        condition = rows.exclusion.model_copy(update={"column": mid(analysis.dataset.column(rows.column).title)})
        return (
            f"Those whose {str(condition).replace(' is ', ' was ', 1)} were kept out of every fit as a "
            "validation set, in "
            f"which the final model was tested on the complete cases.{self._recalibrating}"
        )


class NewPatientsSection(InOtherPatients):
    name, title, whose = "new_patients", "External validation", "external cohort"
    model_role = "prediction"

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return bool(plan.further.validation_file)

    def cohort(self, analysis: Analysis) -> Cohort:
        return new_patients(analysis)

    def methods(self, analysis: Analysis) -> str:
        given, source = (
            analysis.plan.further.validation_file,
            gap("give its setting, dates and eligibility, and how it differs from the development data."),
        )
        assert given
        has_conditions = bool(analysis.plan.data.conditions)
        conditions = (
            f", to which the study's exclusions were {'also' if given.conditions else 'not'} applied" * has_conditions
        )
        return (
            f"The final model was tested, unchanged, on the complete cases of an external cohort{conditions}. "
            f"{source}{self._recalibrating}"
        )
