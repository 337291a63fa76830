"""An exposure's comparisons in one model, on each of three scales."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from ...common import remembered
from ...design.coding import Variable
from ...estimators.effects import Effect, effects, overall_effects
from ...estimators.estimator import RISK
from ...estimators.inference import Estimate, Interval
from ...estimators.result import Result
from ...present.blocks import Cell, Number
from ...present.cells import NOT_ESTIMABLE, counts_cell, format_cases_and_controls
from ...present.numbers import DASH, exponential, fixed, level_text, ratio_texts
from ...present.prose import effect_texts, group_name
from ...present.wording import comparison, effect_name, gives_odds, setting
from ..marginal.standardising import Risks, compared_risks

Scale = Literal["odds_ratio", "risk_ratio", "risk_difference"]
SCALES: tuple[Scale, ...] = ("odds_ratio", "risk_ratio", "risk_difference")


@dataclass(frozen=True, eq=False)
class Comparison:
    result: Result
    effect: Effect
    baseline: Effect | None  # the reference level's row, which has its counts
    risks: Risks | None
    is_average: bool = False  # over the partners of an interaction, so that it has no one odds ratio

    @property
    def label(self) -> str:
        return comparison(self.effect) + (f", if {setting(self.effect.where)}" if self.effect.where else "")

    def on(self, scale: Scale) -> Estimate | None:
        """A ratio's logarithm, or a difference in percentage points."""
        if scale == "odds_ratio" or not self.risks:
            return self.effect.estimate if scale == "odds_ratio" else None
        if scale == "risk_ratio":
            return self.risks.log_ratio
        own = self.risks.difference
        return replace(own, estimate=100 * own.estimate, se=100 * own.se, low=100 * own.low, high=100 * own.high)

    def texts(self, scale: Scale) -> list[str]:
        own = self.on(scale)
        assert own
        ends = (own.estimate, own.low, own.high)
        if scale == "risk_difference":
            return points_texts(*ends)
        return ratio_texts(*ends) if scale == "risk_ratio" else effect_texts(self.result, own)

    def interval(self, scale: Scale) -> Interval | None:
        """As a ratio, or as a difference between two proportions."""
        if not (own := self.on(scale)):
            return None
        back = exponential if is_ratio(self.result, scale) else (lambda end: end / 100) if scale != SCALES[0] else float
        return Interval(back(own.estimate), back(own.low), back(own.high))

    def cell(self, scale: Scale) -> Cell:
        if not (own := self.interval(scale)):
            return DASH if self.is_average or (self.effect.estimate and not self.risks) else NOT_ESTIMABLE
        times = 100 if scale == "risk_difference" else 1
        return Number.interval(self.texts(scale), [times * end for end in vars(own).values()])

    @property
    def counts(self) -> list[Cell]:
        """Under `count_headings`."""
        cell = counts_cell if RISK in self.result.estimator.provided else format_cases_and_controls
        if not self.effect.variable.levels:
            return [cell(self.effect)]
        return [cell(self.effect), cell(self.baseline) if self.baseline else ""]

    def to_json(self) -> dict[str, Any]:
        effect, baseline = self.effect, self.baseline
        return {
            "comparison": comparison(effect),
            "where": setting(effect.where) or None,
            "events": effect.events,
            "patients": effect.patients,
            "reference_events": baseline and baseline.events,
            "reference_patients": baseline and baseline.patients,
            "odds_ratio": self.interval("odds_ratio") if gives_odds(self.result) else None,
            "p": effect.estimate and effect.estimate.p,
            "risk": self.risks and self.risks.risk,
            "reference_risk": self.risks and self.risks.baseline,
            **{scale: self.interval(scale) for scale in SCALES[1:]},
        }


@remembered
def comparisons(result: Result, name: str, with_risks: bool, with_average: bool = True) -> list[Comparison]:
    """With an interaction, the risks are first compared in all the patients, and then at each of its settings."""
    variable, own = result.coding.by_name[name], effects(result, name)
    averaged = overall_effects(result, name) if with_risks and with_average and result.coding.partners(name) else ()
    references = {each.where: each for each in (*averaged, *own) if each.is_reference and variable.levels}
    return [
        Comparison(
            result,
            each,
            references.get(each.where),
            compared_risks(result, each) if with_risks and (each.estimate or each in averaged) else None,
            each in averaged,
        )
        for each in (*averaged, *own)
        if not each.is_reference
    ]


def counts_note(result: Result, more: str = "") -> str:
    return f"Counts are {f'events/{result.subjects}{more}' if RISK in result.estimator.provided else 'cases/controls'}."


def points_texts(*ends: float) -> list[str]:
    """Percentage points, with the decimals that a rare outcome needs."""
    width = max(ends) - min(ends)
    return [fixed(end, -1 + (width < 1) + (width < 0.1) + (width < 0.01)) for end in ends]


def is_ratio(result: Result, scale: Scale) -> bool:
    return scale == "risk_ratio" or (scale == "odds_ratio" and gives_odds(result))


def scale_name(result: Result, scale: Scale) -> str:
    return effect_name(result) if scale == "odds_ratio" else scale.replace("_", " ")


def scale_heading(result: Result, scale: Scale) -> str:
    unit = ", percentage points" * (scale == "risk_difference")
    return f"{scale_name(result, scale).capitalize()}{unit} ({level_text(result.level)} CI)"


def count_headings(result: Result, variable: Variable) -> list[str]:
    if not variable.levels:
        return [f"Events/{result.subjects}" if RISK in result.estimator.provided else "Cases/controls"]
    exposed = group_name(variable, variable.level_of(0)) if variable.width == 1 else "Compared group"
    return [exposed, group_name(variable, variable.reference)]
