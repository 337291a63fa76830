"""The shape of a numeric predictor's effect, by restricted cubic spline (Harrell, 2015, section 2.4)."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from ..analysis import Analysis
from ..common import Array, remembered
from ..data.options import Name
from ..design.coding import Variable
from ..design.variables import quantiles
from ..errors import Fix, counted
from ..estimators.effects import contrast
from ..estimators.estimator import MAXIMUM, ONE_FIT, ROW_FIT
from ..estimators.fit import Fit
from ..estimators.inference import Estimate, chi_squared_p
from ..estimators.result import Result
from ..present.blocks import Actions, Block, Text
from ..present.charts import Axis, Band, Chart, Line, Mark, Points, Rule, log_axis
from ..present.numbers import level_text, p_phrase
from ..present.prose import mid
from ..present.wording import effect_name, gives_odds, knot_places, value_text
from .compare.rivals import likelihood_ratio, score_statistics
from .cost import new_models
from .section import Paper, Place, Section, chosen_predictor, needing
from .terms import nonlinearity

Bend = Literal["curved", "doubtful", "not shown"]
FEWEST_VALUES = 6
SCORED_EVENTS = 50_000  # with more, a refit for each number is slow, and the score test gives its p-value
NONLINEARITY_RATE = 0.025  # the chance that any number of a right model is called curved


@dataclass(frozen=True, eq=False)
class Shape:
    knots: tuple[float, ...]
    at: Array
    curve: list[Estimate]  # against the reference value, on the link scale
    straight: Array  # the same under a straight line


def can_bend(result: Result, name: str) -> bool:
    values = result.sample.values[name]
    return not result.coding.by_name[name].levels and any(
        len(pd.unique(part)) >= FEWEST_VALUES for part in (values[:2000], values)
    )


@remembered
def bendable(result: Result) -> list[str]:
    return [name for name in result.coding.by_name if can_bend(result, name)]


def usual_knots(result: Result) -> int:
    """A knot costs a coefficient, so small studies get the fewest."""
    return 4 if result.sample.rarer_outcome >= 50 else 3


def with_spline(analysis: Analysis, name: str, knots: int) -> Result:
    """With the knots that the model would get, were this spline adopted."""
    result = analysis.result
    if len(result.coding.by_name[name].knots) == knots:
        return result
    coding = result.coding.with_variable(analysis.variable_with(name, knots=knots))
    return result.recoded(coding, intervals="wald")


@remembered
def nonlinearity_p(analysis: Analysis, name: str, knots: int) -> float | None:
    result = analysis.result
    if result.coding.by_name[name].knots or not result.provides(ONE_FIT, MAXIMUM):
        test = nonlinearity(with_spline(analysis, name, knots), name)
    elif result.sample.rarer_outcome > SCORED_EVENTS and result.provides(ROW_FIT) and not result.coding.partners(name):
        return _score_test_p(analysis.fit, analysis.variable_with(name, knots=knots))
    else:
        test = likelihood_ratio(analysis.fit, with_spline(analysis, name, knots).parts[0])
    return test.p if test else None


def _score_test_p(fit: Fit, spline: Variable) -> float:
    values, parts = fit.sample.values[spline.name], range(1, spline.width)
    (statistic,) = score_statistics(
        fit, lambda rows: np.array([spline.part(values[rows], part) for part in parts]), [len(parts)]
    )
    return chi_squared_p(statistic, len(parts))


def bend(result: Result, p: float) -> Bend:
    """The one verdict on a test of non-linearity. It allows for the number of predictors that could be tested."""
    if p < NONLINEARITY_RATE / max(len(bendable(result)), 1):
        return "curved"
    return "doubtful" if p < 0.05 else "not shown"


def curve_points(result: Result, name: str, count: int) -> Array:
    """Between round numbers near the 1st and 99th percentiles, where there are patients to draw on."""
    low, high = quantiles(result.sample.values[name], result.sample.trials, (0.01, 0.99))
    low, high = (low, high) if low < high else result.coding.by_name[name].span
    step = 10 ** (np.floor(np.log10(high - low)) - 1)
    return np.linspace(np.ceil(low / step) * step, np.floor(high / step) * step, count)


@remembered
def shape(analysis: Analysis, name: str, knots: int, reference: float) -> Shape:
    result, curved = analysis.result, with_spline(analysis, name, knots)
    straight, variable = result, result.coding.by_name[name]
    if variable.knots:
        straight = result.recoded(result.coding.with_variable(variable.model_copy(update={"knots": ()})))
    points = np.union1d(curve_points(result, name, 80), [reference])
    rows = [{name: point} for point in points.tolist()], [{name: reference}] * len(points)
    return Shape(
        knots=curved.coding.by_name[name].knots,
        at=points,
        curve=curved.wald(contrast(curved.coding, *rows)[0]),
        straight=contrast(straight.coding, *rows)[0] @ straight.estimates,
    )


def bend_words(result: Result, name: str, p: float | None) -> tuple[str, str]:
    """The verdict on one predictor's shape, for the screen and for the paper."""
    title = mid(result.coding.by_name[name].title)
    if p is None:
        return (f"The association with {title} could not be tested for a curve.",) * 2
    test, numbers = f"test of non-linearity, {p_phrase(p)}", len(bendable(result))
    among = f" among {counted(numbers, 'number')}" if numbers > 1 else ""
    return {
        "curved": (
            f"The association with {title} is curved ({test}).",
            f"The association with {title} was non-linear ({p_phrase(p)}).",
        ),
        "doubtful": (
            f"There is some sign of a curve for {title} ({test}), which{among} may be chance.",
            f"There was some evidence of non-linearity for {title} ({p_phrase(p)}), which{among} may be chance.",
        ),
        "not shown": (
            f"There is no evidence of a curve for {title} ({test}).",
            f"There was no evidence of non-linearity for {title} ({p_phrase(p)}).",
        ),
    }[bend(result, p)]


def _blocks(analysis: Analysis, spline: Shape, name: str, knots: int, reference: float) -> list[Block]:
    result = analysis.result
    variable = result.coding.by_name[name]

    def to_display_scale(values: Array) -> Array:
        return np.exp(np.clip(values, -12, 12)) if gives_odds(result) else values

    centre, low, high = to_display_scale(np.array([(each.estimate, each.low, each.high) for each in spline.curve]).T)
    title = f"{effect_name(result).capitalize()} against {value_text(variable, reference)}"
    y = (
        log_axis(f"{title}, log scale", [max(low.min(), centre.min() / 10), min(high.max(), centre.max() * 10)])
        if gives_odds(result)
        else Axis(title)
    )
    inside = [knot for knot in spline.knots if spline.at[0] <= knot <= spline.at[-1]]
    marks: list[Mark] = [
        Rule("y", int(gives_odds(result))),
        Band(spline.at, low, high),
        Line(spline.at, to_display_scale(spline.straight), "Straight line", "second", "dash", 1.5),
        Line(spline.at, centre, "Spline"),
        Points(inside, np.interp(inside, spline.at, centre), "Knots", hollow=True, size=7),
    ]
    places, adjusted = (
        knot_places(spline.knots),
        ", adjusted for the other predictors" * (len(result.coding.variables) > 1),
    )
    caption = (
        f"A restricted cubic spline with knots at {places}{adjusted}, with a "
        f"{level_text(result.level)} confidence band."
    )
    caption += " Its partners in interactions are held at typical values." if result.coding.partners(name) else ""
    fixes = (
        [Fix("Use this spline in the model", {"columns": {name: {"knots": knots}}})]
        if len(variable.knots) != len(spline.knots)
        else []
    )
    fixes += [Fix("Use a straight line in the model", {"columns": {name: {"knots": 0}}})] if variable.knots else []
    answer, paper = bend_words(result, name, nonlinearity_p(analysis, name, knots))
    return [
        Text(answer, "answer", paper),
        Chart(f"The shape of the association with {mid(variable.title)}", caption, Axis(variable.axis_title), y, marks),
        Actions(fixes),
    ]


class ShapesSection(Section):
    """Any number's shape, whether or not the model allows for it."""

    name, title, needs = "shapes", "Shapes", needing()
    model_role = "inference"
    curve: tuple[Name, int, float]  # a predictor, its knots and its reference

    def compute(self, analysis: Analysis) -> Shape:
        chosen_predictor(analysis, self.curve[0])
        return shape(analysis, *self.curve)

    def blocks(self, analysis: Analysis, spline: Shape) -> list[Block]:
        return _blocks(analysis, spline, *self.curve)

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self | None:
        return self if self.curve[0] in predictors else None

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, 2)


def _list_reported_splines(analysis: Analysis) -> list[Variable]:
    """Return the splines that the user chose, other than the exposure's. A confounder's default is not interpreted."""
    return [
        variable
        for name, variable in analysis.result.coding.by_name.items()
        if variable.knots and name not in (analysis.question.exposure, *analysis.fitted.default_knots)
    ]


class SplinesSection(Section):
    """The model's own. An exposure's is its dose-response curve."""

    name, title, needs, has_key, in_paper = "splines", "The model's curves", needing(), False, "always"
    model_role = "inference"

    def compute(self, analysis: Analysis) -> list[Block]:
        curved = _list_reported_splines(analysis)
        sections = (ShapesSection(curve=(each.name, len(each.knots), each.typical)) for each in curved)
        return [block for section in sections for block in section.answer(analysis).blocks()]

    def blocks(self, analysis: Analysis, curves: list[Block]) -> list[Block]:
        return curves

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"figure1": "manuscript"} if analysis.question.kind == "factors" else {}

    def applies(self, analysis: Analysis) -> bool:
        return bool(_list_reported_splines(analysis.inference_basis))

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, 2)
