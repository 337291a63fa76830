"""The user's own sensitivity analyses: each is the main one with something changed."""

from typing import Any

import numpy as np

from ..analysis import Analysis
from ..common import remembered, tracked
from ..design.plan import Plan
from ..errors import Fix, InputError, corrects_data, listed
from ..estimators.fitting import OFF_VALUES
from ..estimators.registry import departures
from ..present.blocks import Block
from ..present.prose import event_words, in_words, titles
from ..present.wording import effect_name, gap
from .compare.side_by_side import estimates_side_by_side
from .cost import fitting
from .exposure.comparisons import SCALES, Comparison, comparisons, scale_name
from .exposure.section import comparison_json
from .exposure.words import MOST_SETTINGS, stated
from .models.section import model_json
from .section import ImpliedSection, Paper, Place, Redone, Refit, needing

WITHOUT_DEFAULT = {
    "missing": "in the complete cases",
    "confounder_shape": "with linear terms for the confounders",
    "cluster_means": "without the cluster means",
    "dispersion": "with binomial intervals",
}


@remembered
def sensitivity(analysis: Analysis) -> dict[str, Analysis]:
    asked, varied = analysis.plan.further.sensitivity, {}
    for each in tracked(asked, "Running the sensitivity analyses"):
        try:
            varied[each.name] = analysis.varied(each)
        except InputError as error:
            refused = error.again(f"In the sensitivity analysis “{each.name}”: ")
            remove = Fix(f"Remove “{each.name}”", {"sensitivity": [other for other in asked if other is not each]})
            refused.fixes = (*filter(corrects_data, error.fixes), remove)
            raise refused from None
    return varied


class SensitivitySection(ImpliedSection):
    name, title, needs, in_paper = "sensitivity", "Sensitivity analyses", needing(), "always"
    model_role = "inference"
    has_key, is_main, shown_in = False, True, "robustness"

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return bool(plan.further.sensitivity)

    def compute(self, analysis: Analysis) -> dict[str, Analysis]:
        return sensitivity(analysis)

    def blocks(self, analysis: Analysis, varied: dict[str, Analysis]) -> list[Block]:
        results = {"As reported": analysis.result} | {name: each.result for name, each in varied.items()}
        title = f"{effect_name(analysis.result).capitalize()}s in the sensitivity analyses"
        return estimates_side_by_side(title, results, only_exposure=True)[-1:]

    def results(self, analysis: Analysis, varied: dict[str, Analysis], paper: Paper) -> list[str]:
        """Only analyses of one outcome and one comparison share a range."""
        main, said = _compared(analysis), list[str]()
        alike = {name: each for name, each in varied.items() if _estimand(each) == _estimand(analysis)}
        for label, own in main.items() if len(main) <= MOST_SETTINGS else ():
            others = {name: other for name, each in alike.items() if (other := _compared(each).get(label))}
            said += [_range_sentence(own, others, f" for {label}" * (len(main) > 1))] if others else []
        for name, each in varied.items():
            if name not in alike and len(compared := _compared(each)) == 1:
                said += (
                    f"In the sensitivity analysis “{name}”, {stated(own, SCALES[0])}." for own in compared.values()
                )
        return said or ["Each sensitivity analysis is set beside the main one."]

    def script(self, analysis: Analysis, varied: dict[str, Analysis]) -> Redone:
        return Redone([Refit(name, each, about=each.question.exposure) for name, each in varied.items()])

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "neither" if "robustness" in paper.parts and analysis.question.exposure else "supplement"}

    def methods(self, analysis: Analysis) -> str:
        described = [f"“{name}” ({_difference(analysis, each)})" for name, each in sensitivity(analysis).items()]
        lead = "The sensitivity analyses were" if len(described) > 1 else "The sensitivity analysis was"
        return f"{lead} {listed(described, 100)}. {gap('say what was prespecified.')}"

    def to_json(self, analysis: Analysis, varied: dict[str, Analysis]) -> Any:
        whole = {name: model_json(each.result) for name, each in varied.items()}
        for name, each in varied.items():
            if exposure := each.question.exposure:
                own = comparisons(each.result, exposure, each.has_risks)
                whole[name]["exposure"] = [comparison_json(each, one) for one in own]
        return whole

    def seconds(self, analysis: Analysis) -> float:
        return len(analysis.plan.further.sensitivity) * fitting(analysis.dataset, analysis.plan)


def _estimand(analysis: Analysis) -> tuple[str | None, ...]:
    return analysis.event, analysis.question.exposure, analysis.result.link


def _compared(analysis: Analysis) -> dict[str, Comparison]:
    own = comparisons(analysis.result, exposure, False) if (exposure := analysis.question.exposure) else []
    return {each.label: each for each in own if each.on(SCALES[0])}


def _range_sentence(main: Comparison, others: dict[str, Comparison], of: str) -> str:
    scale = SCALES[0]
    against = f"against {main.texts(scale)[0]} in the main analysis"
    if len(others) == 1:
        ((name, other),) = others.items()
        return f"In the sensitivity analysis “{name}”, {stated(other, scale, of=of)}, {against}."
    low, *_, high = sorted(
        others.values(), key=lambda each: each.effect.estimate.estimate if each.effect.estimate else 0
    )
    span = f"from {low.texts(scale)[0]} to {high.texts(scale)[0]}"
    return (
        f"In {in_words(len(others))} sensitivity analyses, the {scale_name(main.result, scale)}{of} ranged {span}, "
        f"{against}."
    )


def _difference(main: Analysis, varied: Analysis) -> str:
    """What was changed, read off the two results. A step's own words may hold values that the paper withholds."""
    before, after, exposure = main.result.coding.by_name, varied.result.coding.by_name, varied.question.exposure
    if np.array_equal(main.result.covariance, varied.result.covariance) and _estimand(main) == _estimand(varied):
        return gap("this is now the same as the main analysis; remove it.")
    said = [f"with {event_words(varied)} as the outcome"] * (varied.event != main.event)
    if exposure and exposure != main.question.exposure:
        said.append(f"with {titles([after[exposure]])} as the exposure")
    said += ["after further exclusions"] * (len(varied.dataset.rows) < len(main.dataset.rows))
    if added := titles(each for name, each in after.items() if name not in (*before, exposure)):
        said.append(f"adjusting also for {added}")
    if removed := titles(each for name, each in before.items() if name not in varied.model.predictors):
        said.append(f"not adjusting for {removed}")
    said += [
        f"using {words}"
        for key, words in departures(varied.fitted.plan).items()
        if departures(main.fitted.plan).get(key) != words
    ]
    said += [WITHOUT_DEFAULT[key] for key in main.fitted.applied if getattr(varied.model, key) == OFF_VALUES[key]]
    said += ["by Firth's method"] * bool(varied.result.separation and not main.result.separation)
    return "; ".join([*said, varied.result.counted(varied.result.sample.patients)])
