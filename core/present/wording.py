"""The words for a model's parts, so that every page and file names them alike."""

import math
import re
from itertools import pairwise

from ..data.words import NUMBERED, number_text, yes_no
from ..design.coding import Coding, Coefficient, NuisanceCoefficient, Variable
from ..errors import listed
from ..estimators.effects import Effect, Setting
from ..estimators.inference import Estimate
from ..estimators.result import Result
from .blocks import Number
from .numbers import exponential, level_text, number, ratio_texts

ANSWERS = {"y": "Yes", "yes": "Yes", "n": "No", "no": "No"}
PLURAL_UNITS = (
    *("units", "points", "percentage points", "pounds", "lbs"),
    *("years", "months", "weeks", "days", "hours", "minutes", "seconds", "yrs", "wks", "hrs", "mins", "secs"),
)


def value_text(variable: Variable, value: float) -> str:
    if variable.levels:
        return level_names(variable.levels)[int(value)]
    return f"{number_text(float(f'{value:.10g}'))} {variable.unit}".strip()


def step_text(variable: Variable) -> str:
    """'10 years', '1 unit'."""
    if variable.logarithm_of:
        times = (math.e if variable.logarithm_of[1] == "e" else float(variable.logarithm_of[1])) ** min(
            variable.per, 99
        )
        return {2.0: "doubling", 10.0: "tenfold rise"}.get(times, f"{times:.3g}-fold rise")
    unit = "percentage points" if variable.unit == "%" else variable.unit or "units"
    return f"{number_text(variable.per)} {unit[:-1] if variable.per == 1 and unit in PLURAL_UNITS else unit}"


def knot_places(knots: tuple[float, ...]) -> str:
    """To three digits, or more where neighbours are close. The equation has them in full."""
    gap = min(high - low for low, high in pairwise(knots))
    digits = (max(3, 2 + math.floor(math.log10(abs(knot) or gap)) - math.floor(math.log10(gap))) for knot in knots)
    return listed((number_text(float(f"{knot:.{own}g}")) for knot, own in zip(knots, digits, strict=True)), 7)


def comparison(effect: Effect) -> str:
    """Which way an effect points: 'Yes vs No', 'per 10 years'."""
    variable = effect.variable
    if not variable.levels and not variable.knots:
        return f"per {step_text(variable).removeprefix('1 ')}"
    if effect.is_reference:
        return f"{value_text(variable, effect.value)} (reference)"
    return f"{value_text(variable, effect.value)} vs {value_text(variable, effect.baseline)}"


def equals(title: str, value: str) -> str:
    return f"{title} {value}" if value[0] in "<>≤≥" else f"{title} = {value}"


def setting(where: Setting) -> str:
    return " and ".join(equals(variable.title, value_text(variable, value)) for variable, value in where)


def effect_label(effect: Effect) -> str:
    return f"{effect.variable.subject}: {comparison(effect)}" + (
        f", if {setting(effect.where)}" if effect.where else ""
    )


def term_title(coding: Coding, term: tuple[str, ...]) -> str:
    return " × ".join(coding.by_name[name].title for name in term)


def coefficient_title(coding: Coding, coefficient: Coefficient) -> str:
    def part_title(variable: Variable, part: int) -> str:
        if variable.levels:
            return equals(variable.title, value_text(variable, variable.level_of(part)))
        title = variable.axis_title if variable.logarithm_of else variable.title
        step = number_text(variable.per) if variable.logarithm_of else step_text(variable)
        return title + f", spline term {part}" * bool(part) + f" (per {step})" * (variable.per != 1)

    if isinstance(coefficient, NuisanceCoefficient):
        if coefficient.kind == "missing_indicator":
            return f"{coding.by_name[coefficient.source.term[0]].title}, missing"
        source = coefficient_title(coding, coefficient.source)
        return source if coefficient.kind == "centre" else f"{source}, cluster mean"
    parts = zip(coefficient.term, coefficient.parts, strict=True)
    return " × ".join(part_title(coding.get_variable(name), part) for name, part in parts) or "Intercept"


def gives_odds(result: Result) -> bool:
    """Only the logit link gives odds ratios."""
    return result.link == "logit"


def effect_name(result: Result) -> str:
    return "odds ratio" if gives_odds(result) else "coefficient"


def effect_heading(result: Result, kind: str = "") -> str:
    return f"{f'{kind} {effect_name(result)}'.strip().capitalize()} ({level_text(result.level)} CI)"


def effect_number(result: Result, value: float) -> Number:
    return (
        Number(ratio_texts(value)[0], (exponential(value),)) if gives_odds(result) else Number(number(value), (value,))
    )


def effect_cell(result: Result, estimate: Estimate) -> Number:
    ends = (estimate.estimate, estimate.low, estimate.high)
    if gives_odds(result):
        return Number.interval(ratio_texts(*ends), [exponential(end) for end in ends])
    return Number.interval([number(end) for end in ends], ends)


def gap(what: str) -> str:
    """What only the author can write."""
    return f"[Author: {what}]"


def uncoded(level: str) -> str:
    """Without the number that some files put before a level, as in 1_yes. That of 5-FU or 3-monthly is no code."""
    found = NUMBERED.match(level)
    return level[found.end() :] if found and (found[0][-1] != "-" or yes_no([level])) else level


def level_names(levels: tuple[str, ...]) -> tuple[str, ...]:
    """As a reader should see them: “Y” and “no” are Yes and No. Levels that would look alike stay as they are."""
    names = tuple(map(uncoded, levels))
    if sorted(ANSWERS.get(name.casefold(), "") for name in names) == ["No", "Yes"]:
        return tuple(ANSWERS[name.casefold()] for name in names)
    if any(name.istitle() and len(name) > 2 for name in names):  # “current” beside “Never”
        names = tuple(name.capitalize() if re.fullmatch("[a-z]{3,}[a-z -]*", name) else name for name in names)
    return names if len(set(names)) == len(names) else levels
