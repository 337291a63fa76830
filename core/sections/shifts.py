"""Why an estimate changes: which adjustment moves it most."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..analysis import Analysis
from ..common import remembered, tracked
from ..data.options import Name
from ..design.coding import Coding
from ..estimators.effects import Effect, effects
from ..estimators.estimator import MAXIMUM, ONE_FIT
from ..estimators.result import Result
from ..present.blocks import Block, Text
from ..present.charts import Axis, Chart, Mark, Points, Rule, log_axis, row_axis, rows_height, segments
from ..present.numbers import exponential
from ..present.wording import comparison, effect_label, effect_name, effect_number, gives_odds
from .cost import new_models
from .crude import crude
from .estimates import effect_json
from .models.fitting import crude_model
from .section import Section, chosen_predictor, needing, only


@dataclass(frozen=True)
class Shift:
    """One comparison's estimate, on the link scale, as each other predictor is adjusted for."""

    effect: Effect  # crude
    adjusted: float
    only_with: dict[str, float]
    all_but: dict[str, float]

    @property
    def mover(self) -> str | None:
        """The predictor that carries the estimate furthest, alone and as the last one added."""
        assert self.effect.estimate
        crude = self.effect.estimate.estimate
        direction = np.sign(self.adjusted - crude)
        return max(
            self.only_with,
            key=lambda name: direction * (self.only_with[name] - crude + self.adjusted - self.all_but[name]),
            default=None,
        )


def most_moved(result: Result) -> str:
    """The predictor whose estimate adjustment moves by the most standard errors."""
    alone = {
        (each.variable.name, each.value): each.estimate for group in crude(result).effects.values() for each in group
    }

    def distance(effect: Effect) -> float:
        own = alone.get((effect.variable.name, effect.value))
        return abs(own.estimate - effect.estimate.estimate) / effect.estimate.se if own and effect.estimate else 0

    return max(effects(result), key=distance).variable.name


def _refitted(result: Result, coding: Coding) -> Result:
    return result.refitted(coding, intervals="wald")  # no interval is used, and profiles are slow


def _estimates(result: Result, name: str) -> list[float]:
    return [effect.estimate.estimate if effect.estimate else np.nan for effect in effects(result, name)]


def _adjusted_for(result: Result, name: str, adjustments: list[list[str]]) -> list[list[float]]:
    """The predictor's estimates in each of some smaller models."""
    codings = [result.coding.keeping([name, *others]) for others in adjustments]
    if not result.provides(ONE_FIT, MAXIMUM) or result.coding.aliases:
        return [_estimates(_refitted(result, each), name) for each in tracked(codings, "Adjusting for each predictor")]
    fit, names = result.parts[0], result.coding.names
    left_out = [
        [at for at, each in enumerate(names) if each not in kept] for kept in (set(own.names) for own in codings)
    ]
    weights = np.array([effect.weights for effect in effects(result, name)]) @ fit.design.to_units
    return list((fit.without(left_out).beta @ weights.T).tolist())


@remembered
def shifts(result: Result, name: str) -> list[Shift]:
    """Interactions with the predictor are set aside, since with them it has no single estimate."""
    coding = result.coding.with_interactions([pair for pair in result.coding.interactions if name not in pair])
    whole = _refitted(result, coding) if result.coding.partners(name) else result
    others = [other for other in coding.by_name if other != name]
    adjustments = [[other] for other in others] + [[each for each in others if each != other] for other in others]
    adjusted, moved = _estimates(whole, name), _adjusted_for(whole, name, adjustments) if others else []
    return [
        Shift(
            effect,
            adjusted[at],
            {other: own[at] for other, own in zip(others, moved[: len(others)], strict=True)},
            {other: own[at] for other, own in zip(others, moved[len(others) :], strict=True)},
        )
        for at, effect in enumerate(effects(crude_model(result, name)) if (name,) in result.coding.terms else ())
        if effect.estimate and np.isfinite(adjusted[at])
    ]


class ShiftsSection(Section):
    name, title, needs = "shifts", "Why it changed", needing()
    model_role = "inference"
    predictor: Name

    def compute(self, analysis: Analysis) -> list[Shift]:
        return shifts(analysis.result, chosen_predictor(analysis, self.predictor))

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self | None:
        return self if self.predictor in predictors else None

    def to_json(self, analysis: Analysis, moves: list[Shift]) -> Any:
        return [{"crude": effect_json(each.effect), **only(each, "adjusted", "only_with", "all_but")} for each in moves]

    def blocks(self, analysis: Analysis, moves: list[Shift]) -> list[Block]:
        result, blocks = analysis.result, list[Block]()
        if len(result.coding.variables) < 2:
            return [Text("With one predictor there is nothing to adjust for.", "answer")]
        for shift in moves:
            assert shift.effect.estimate and shift.mover
            start, titles = (
                shift.effect.estimate.estimate,
                {key: each.title for key, each in result.coding.by_name.items()},
            )
            order = sorted(shift.only_with, key=lambda other: -abs(shift.only_with[other] - start))
            labels = ["Crude", *(f"Adjusted for {titles[other]} only" for other in order), "Adjusted for all"]
            values = [start, *(shift.only_with[other] for other in order), shift.adjusted]
            texts = [effect_number(result, value) for value in values]
            answer = (
                f"The {effect_name(result)} for {shift.effect.variable.subject} ({comparison(shift.effect)}) goes "
                f"from {texts[0]} to {texts[-1]}. "
                f"Adjusting for {titles[shift.mover]} moves it most: that alone gives "
                f"{effect_number(result, shift.only_with[shift.mover])}."
            )
            x, y = [exponential(value) for value in values] if gives_odds(result) else values, list(range(len(values)))
            marks: list[Mark] = [
                Rule("x", int(gives_odds(result))),
                segments([x[0]] * len(x), x, y, y, "muted", 1.5),
                Points(x[:-1], y[:-1], tone="second", hover=labels),
                Points(x[-1:], y[-1:], symbol="square", size=11, hover=labels[-1:]),
            ]
            axis = log_axis("Odds ratio, log scale", x) if gives_odds(result) else Axis("Coefficient")
            chart = Chart(
                f"{effect_label(shift.effect)}, after each adjustment",
                "Each line runs from the crude estimate to the estimate after one adjustment.",
                axis,
                row_axis(labels, 48),
                marks,
                rows_height(row_axis(labels, 48)),
                Axis(ticks=list(enumerate(map(str, texts)))),
            )
            blocks += [Text(answer, "answer"), chart]
        note = (
            f"A shift does not prove confounding: {effect_name(result)}s also move, usually away from "
            f"{int(gives_odds(result))}, when any strong predictor of the outcome is added."
        )
        note += " The predictor's interactions are set aside here." if result.coding.partners(self.predictor) else ""
        return [*blocks, Text(note, "note")]

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, 1.3 * len(analysis.result.coding.variables))
