"""The exposure's crude and adjusted effect on the primary outcome."""

from dataclasses import replace
from typing import Any

from ...analysis import Analysis
from ...design.plan import Plan
from ...errors import InputError
from ...present.blocks import Block, Text
from ...present.charts import Chart
from ...present.prose import cite, mid, opening
from ...present.wording import effect_name
from ..cost import new_models
from ..marginal.derived import number_needed
from ..marginal.section import describe_standardization, risk_chart
from ..models.fitting import Fitted, OutcomeModels, of_outcome
from ..section import ImpliedSection, Paper, Place, Redone, Refit, needing
from ..shapes import ShapesSection, can_bend, usual_knots
from .comparisons import Comparison, Scale
from .table import cited_methods, compared_in, exposure_of, exposure_table
from .words import e_value_of, e_value_sentence, main_sentences, stated

E_VALUE = (
    "To explain the association away, an unmeasured confounder would need a risk ratio at least that large with both "
    "the exposure and the outcome."
)


def _needed_sentences(analysis: Analysis, main: Fitted) -> list[str]:
    """Those that the main sentence lacks: of several arms, or with an unwieldy interval that spans no effect."""
    said, compared = [], [each for each in compared_in(analysis, main) if not each.effect.where]
    for each in compared if analysis.question.is_trial else ():
        if each.risks and ((needed := number_needed(each.risks.difference)).opposite or len(compared) > 1):
            centre, low, high = needed.texts
            way = "fewer" if needed.fewer else "more"
            said.append(f"The number needed to treat for one event {way} is {centre} ({each.label}; {low} to {high}).")
    return said


def _dose_response(analysis: Analysis) -> list[Block]:
    result, variable = analysis.result, exposure_of(analysis)
    if not can_bend(result, variable.name):
        return []
    curve = (variable.name, len(variable.knots) or usual_knots(result), variable.typical)
    title = f"{effect_name(result).capitalize()} across the range of {mid(variable.title)}"
    try:
        said, chart, *rest = ShapesSection(curve=curve).answer(analysis).blocks()
        risks = [risk_chart(analysis, variable.name)] if analysis.has_risks else []
    except InputError as error:
        return [Text(f"There is no dose-response curve. {error.problem}", "note")]
    assert isinstance(said, Text) and isinstance(chart, Chart)
    return [replace(said, style="plain"), replace(chart, title=title), *rest, *risks]


def comparison_json(analysis: Analysis, each: Comparison) -> dict[str, Any]:
    needed = number_needed(each.risks.difference) if each.risks and analysis.question.is_trial else None
    return {**each.to_json(), "number_needed": needed, "e_value": e_value_of(analysis, each)}


class ExposureSection(ImpliedSection):
    name, title, needs, in_paper = "exposure", "The exposure", needing(), "always"
    model_role = "inference"
    has_key, is_main, shown_in = False, True, "models"

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return bool(plan.question.exposure)

    def compute(self, analysis: Analysis) -> OutcomeModels:
        if not analysis.question.exposure:
            raise InputError(
                "no_exposure", "The analysis has no exposure.", "Name one of the predictors.", keys=["exposure"]
            )
        return of_outcome(analysis, False)

    def blocks(self, analysis: Analysis, outcome: OutcomeModels) -> list[Block]:
        more = _needed_sentences(analysis, outcome.models[-1])
        more += [f"{said} {E_VALUE}"] if (said := e_value_sentence(analysis)) else []
        return [
            Text(" ".join(main_sentences(analysis)), "answer"),
            exposure_table(analysis, [outcome], {}),
            *map(Text, more),
            *_dose_response(analysis),
        ]

    def results(self, analysis: Analysis, outcome: OutcomeModels, paper: Paper) -> list[str]:
        said, crude = main_sentences(analysis), compared_in(analysis, outcome.models[0])
        if len(outcome.models) > 1 and len(crude) == 1 and crude[0].effect.estimate:
            first: Scale = "risk_difference" if analysis.question.is_trial and crude[0].risks else "odds_ratio"
            if analysis.result.centres_title:
                said.append(f"{analysis.result.crude_label}, {stated(crude[0], first)}.")
            else:
                said.append(f"{opening(stated(crude[0], first, 'unadjusted '))}.")
        said += [block.paper for block in _dose_response(analysis) if isinstance(block, Text) and block.paper]
        return [*said, *filter(None, [e_value_sentence(analysis)])]

    def abstract(self, analysis: Analysis, outcome: OutcomeModels) -> list[str]:
        return main_sentences(analysis)

    def script(self, analysis: Analysis, outcome: OutcomeModels) -> Redone:
        name = analysis.question.exposure
        omitted = ["the dose-response curve"] * can_bend(analysis.result, name or "")
        omitted += ["the E-value, which follows from the risk ratio"] * bool(e_value_sentence(analysis))
        omitted += ["the number needed to treat, which is 1 / the risk difference"] * analysis.question.is_trial
        return Redone([Refit(each.title, analysis, each.result, name) for each in outcome.models[:-1]], omitted)

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "neither" if "models" in paper.parts else "manuscript", "figure1": "manuscript"}

    def methods(self, analysis: Analysis) -> str:
        said = (
            []
            if analysis.plan.further.models or analysis.plan.further.outcomes
            else cited_methods([self.compute(analysis)])
        )
        if analysis.imputed_rows([exposure_of(analysis).name]):
            said.append("Counts by exposure are averages over the imputed sets.")
        if len(exposure_of(analysis).levels) > 2:
            said.append(
                "Each group was compared with the reference, without adjustment for multiplicity, and one test "
                "compared them all."
            )
        if analysis.has_risks:
            said.append(describe_standardization(analysis, "Risk ratios and risk differences"))
            said += [f"The number needed to treat was the reciprocal of the risk difference{cite('altman')}."] * (
                "number needed" in main_sentences(analysis)[0]
            )
        if e_value_sentence(analysis):
            said.append(f"Sensitivity to unmeasured confounding was expressed as an E-value{cite('vanderweele')}.")
        return " ".join(said)

    def to_json(self, analysis: Analysis, outcome: OutcomeModels) -> Any:
        crude, main = outcome.models[0], outcome.models[-1]
        return {
            "name": analysis.question.exposure,
            **{
                key: [comparison_json(analysis, each) for each in compared_in(analysis, model)]
                for key, model in (("crude", crude), ("adjusted", main))
            },
        }

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, 2)
