"""A prepared dataset and a plan, fitted, with everything that the user should be told about it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .common import Array
from .data.checks.problems import doubt
from .data.dataset import Dataset
from .data.kinds import as_category
from .design.case_control import design_question
from .design.coding import Variable
from .design.further import Sensitivity
from .design.held_out import for_development
from .design.model import Model, Settled
from .design.not_patients import row_question
from .design.outcome import outcome_counts
from .design.plan import Plan
from .design.question import Outcome, Question
from .design.sample import row_findings
from .design.variables import make_variable
from .errors import Finding, Fix, InputError
from .estimators.default_findings import list_default_findings, make_missing_values_fix
from .estimators.estimator import RISK, Capability
from .estimators.findings import aliasing_findings, model_findings
from .estimators.fit import Fit
from .estimators.fitting import FittedPlan, fit_plan
from .estimators.positivity import list_positivity_findings
from .estimators.registry import has_estimator
from .estimators.result import Result
from .estimators.undeclared_groups import check_undeclared_groups

# The codes of the refusals that ask about the data of a valid model.
QUESTION_CODES = ("mostly_missing", "undeclared_groups")


@dataclass(frozen=True, eq=False)
class Analysis:
    dataset: Dataset  # prepared
    plan: Plan  # as requested; `fitted.plan` has its defaults resolved
    fitted: FittedPlan
    event: str  # "Infection = Yes"
    event_noun: str  # the same for use in a sentence
    findings: tuple[Finding, ...]
    within: Analysis | None = None  # that it has some of the rows of

    @property
    def result(self) -> Result:
        return self.fitted.result

    @property
    def model(self) -> Model:
        return self.plan.model

    @property
    def question(self) -> Question:
        return self.plan.question

    def allows(self, **changes: Any) -> bool:
        """Whether the changed plan has an estimator. Its fit could still be refused."""
        return has_estimator(self.plan.changed(**changes), self.result.sample.layout)

    def changed(self, **changes: Any) -> Analysis:
        """Another model of the same prepared data."""
        return analyse_prepared(self.dataset, self.plan.changed(**changes), self)

    def with_outcome(self, outcome: Outcome) -> Analysis:
        return self.changed(outcome=outcome, settled=self.settled, selected_from=None)

    def varied(self, sensitivity: Sensitivity) -> Analysis:
        plan = self.plan.changed(settled=self.settled).varied(sensitivity)
        if plan.data == self.plan.data:
            return analyse_prepared(self.dataset, plan.spelled_as(self.dataset.columns), self)
        assert self.dataset.origin
        return analyse(self.dataset.origin, plan.spelled_as(self.dataset.origin.columns), self)

    @cached_property
    def settled(self) -> dict[str, Settled]:
        """The defaults that decide which comparisons are made, for other rows or a corrected file to inherit."""
        coding, settled = self.result.coding, {}
        for name, variable in coding.by_name.items():
            if variable.levels and not self.plan.names_reference(name):
                settled[name] = Settled(reference=variable.levels[variable.reference])
            elif not variable.levels and (variable.knots or coding.partners(name)):
                knots = () if isinstance(self.model.entry(name).knots, tuple) else variable.knots
                settled[name] = Settled(knots=knots, quartiles=variable.quartiles)
        return settled

    def variable_with(self, name: str, **options: Any) -> Variable:
        """A predictor as the model would code it, were these its options."""
        plan, rows = self.plan.changed(columns={name: options}), self.result.sample.positions
        return make_variable(self.dataset.column(name), plan, self._study_patients, rows)

    @cached_property
    def _study_patients(self) -> Array:
        return outcome_counts(self.dataset, self.plan).patients

    def analysed_rows(self) -> Array:
        """(rows of the dataset,) whether each is in the model."""
        analysed = np.zeros(len(self.dataset.rows), bool)
        analysed[self.result.sample.positions] = True
        return analysed

    def imputed_rows(self, names: Collection[str]) -> int:
        """How many of the model's rows have no recorded value for one of these predictors."""
        positions = self.result.sample.positions
        lacking = [~self.dataset.column(name).present[positions] for name in names]
        return int(np.any(lacking, axis=0).sum())

    @property
    def complete_cases(self) -> Analysis:
        return self._without_imputation if self.is_imputed else self

    @property
    def is_imputed(self) -> bool:
        return len(self.result.parts) > 1

    @cached_property
    def _without_imputation(self) -> Analysis:
        return self.changed(missing="complete")

    @property
    def diagnostic_basis(self) -> Analysis:
        """The single binomial fit that the checks of fit describe: without imputation, and without a dispersion."""
        return self._without_dispersion if self.fitted.diagnostic_keys else self.complete_cases

    @cached_property
    def _without_dispersion(self) -> Analysis:
        return self.changed(**self.fitted.diagnostic_keys)

    @property
    def inference_basis(self) -> Analysis:
        """The model whose associations are reported. After a search that is the model of all the candidates."""
        return self.all_candidates if self.question.kind != "prediction" else self

    @property
    def all_candidates(self) -> Analysis:
        """The model with every term that an adopted search chose from, and any that were added since."""
        return self._before_search if self.model.selected_from else self

    @cached_property
    def _before_search(self) -> Analysis:
        return self.changed(**self.model.restore_candidates())

    @property
    def prediction_basis(self) -> Analysis:
        """The model that gives a new patient's risk, which can use only what is known of that patient."""
        return self._without_nuisance if self.fitted.prediction_keys else self

    @cached_property
    def _without_nuisance(self) -> Analysis:
        changes = self.fitted.prediction_keys
        if centres := self.question.centres:
            changes |= {"centres": None, "predictors": [*self.model.predictors, centres]}
            changes["models"] = [
                model.model_copy(update={"predictors": (*model.drop_predictor(centres).predictors, centres)})
                for model in self.plan.further.models
            ]
        return self.changed(**changes)

    @property
    def fit(self) -> Fit:
        """The result, for a section that needs `ONE_FIT`."""
        assert isinstance(self.result, Fit)
        return self.result

    @property
    def open_design_question(self) -> Finding | None:
        return None if self.question.design else next((each for each in self.findings if each.code == "design"), None)

    @property
    def has_risks(self) -> bool:
        return RISK in self.result.estimator.provided and not self.open_design_question

    def require(self, needs: Collection[Capability], title: str) -> None:
        """Refuses, with the reason, unless the estimator and the study's design provide all that is needed."""
        estimator, lead = self.result.estimator, f"“{title}” is not available"
        for need in (each for each in Capability if each in needs and each not in estimator.provides):
            if estimator.inner and need not in estimator.inner.provides:  # it would lack this without imputation too
                estimator = estimator.inner
            problem = f"{lead} with {estimator.name}: {estimator.reasons.get(need) or f'it needs {need.value}'}."
            # A way of analysing can be turned off, but matching or clustering is a fact about the patients.
            fixes = [estimator.turning_off()] if estimator.key in Model.model_fields else []
            raise InputError("not_provided", problem, "The model's estimates remain valid.", fixes, need=need)
        if RISK in needs and (question := self.open_design_question):
            problem = f"{lead} if the patients were chosen by their outcome. {question.message}"
            raise InputError("not_provided", problem, "Say how they were chosen.", question.fixes, keys=["design"])
        if RISK in needs and not self.has_risks:
            problem = f"{lead} for a case-control study: the share of cases was set by the design, not by the risk."
            raise InputError("not_provided", problem, "The odds ratios remain valid.", need=RISK)


def analyse(dataset: Dataset, plan: Plan, parent: Analysis | None = None) -> Analysis:
    """`plan` spells the columns as `dataset` does. See `analyse_prepared` for `parent`."""
    prepared = plan.data.apply(dataset)
    for name in (*plan.model.columns, *plan.further.inputs):
        prepared.column(name)  # a misspelt name is refused, not passed over
    try:
        return analyse_prepared(prepared, plan, parent)
    except InputError as error:
        # Whoever cannot click on one answer after another is told of every open question at once.
        used = (prepared.columns[name] for name in plan.model.predictors if name in prepared.columns)
        others = (doubt(prepared, column, plan.data.options(column.name)) for column in used)
        more = dict.fromkeys(f"\n\n{each}" for each in others if each and each.problem != error.problem)
        raise error.again(more="".join(more)) from None


def analyse_prepared(dataset: Dataset, plan: Plan, parent: Analysis | None = None) -> Analysis:
    """`parent` is the analysis that this one refits. It passes on its default knots, and has settled the questions."""
    if rows := plan.question.validation_rows:
        dataset = for_development(dataset, rows, plan.data.options(rows.column))
    if centres := plan.question.centres:  # a refit may name centres that were prepared as a number
        dataset = dataset.with_column(as_category(dataset.column(centres)))
    counts = outcome_counts(dataset, plan)
    if question := row_question(dataset, plan):
        raise question
    fitted = fit_plan(dataset, plan, counts, parent.fitted.default_knots if parent else None)
    result = fitted.result
    _require_exposure(dataset, plan, result)
    if not parent:
        check_undeclared_groups(dataset, plan, counts, fitted)
    findings = (
        *counts.findings,
        *_step_findings(dataset, plan),
        *_outcomes_as_predictors(dataset, plan),
        *filter(None, [design_question(dataset, plan, counts)]),
        *list_default_findings(dataset, fitted),
        *row_findings(dataset, fitted.plan, counts, fitted.used, make_missing_values_fix(plan, fitted)),
        *aliasing_findings(fitted.coding, result),
        *model_findings(fitted.plan.model, result),
        *list_positivity_findings(result),
    )
    return Analysis(dataset, plan, fitted, counts.event, counts.noun, findings)


def _require_exposure(dataset: Dataset, plan: Plan, result: Result) -> None:
    exposure, predictors = plan.question.exposure, plan.model.predictors
    if plan.question.kind != "exposure" or (exposure,) in result.coding.terms:
        return
    others = Fix("Ask about all the predictors", {"question": None, "exposure": None})
    if exposure in predictors:
        problem = f"The exposure “{exposure}” is constant, was matched on, or repeats what other predictors say."
        raise InputError("aliased", problem, "Remove the predictor that determines it, or choose another.", [others])
    fixes = [Fix(f"Put “{exposure}” in the model", {"predictors": [exposure, *predictors]})] * bool(exposure)
    fixes += [Fix(f"The exposure is {dataset.column(name).title}", {"exposure": name}) for name in predictors[:4]]
    problem = f"The exposure “{exposure}” is not among the predictors." if exposure else "No exposure is chosen."
    raise InputError("no_exposure", problem, "Choose one of the predictors.", [*fixes, others], keys=["exposure"])


def _outcomes_as_predictors(dataset: Dataset, plan: Plan) -> list[Finding]:
    return [
        Finding(
            "outcome_as_predictor",
            "caution",
            (name,),
            f"“{dataset.column(name).title}” is a secondary outcome and also a predictor.",
            "Adjusting for what happened later biases the other estimates.",
            (Fix(f"Remove “{name}” from the model", plan.model.without(name)),),
        )
        for name in (outcome.columns[0] for outcome in plan.further.outcomes)
        if name in plan.model.predictors
    ]


def _step_findings(dataset: Dataset, plan: Plan) -> list[Finding]:
    remarked = zip(plan.data.steps, dataset.remarks, strict=False)
    return [
        Finding("step", "note", (name,), f"{name}: {remark}.")
        for step, remark in remarked
        if remark and (name := step.output)
    ]


def with_rows(analysis: Analysis, kept: Array, **changes: Any) -> Analysis:
    """The same analysis, or a changed one, on some of the prepared rows."""
    dataset, plan = analysis.dataset, analysis.plan.changed(settled=analysis.settled, **changes)
    columns = {name: dataset.column(name).take(kept) for name in plan.required}
    fewer = analyse_prepared(replace(dataset, columns=columns, rows=dataset.rows[kept]), plan, analysis)
    return replace(fewer, within=analysis)
