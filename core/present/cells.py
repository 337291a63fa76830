"""Table cells and rows that many sections share."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np

from ..analysis import Analysis
from ..estimators.effects import Effect
from ..estimators.inference import Interval
from ..estimators.result import Result
from .blocks import Cell, Number, Row
from .numbers import count, p_value, percent, ratio_texts
from .wording import comparison, effect_cell, setting, value_text

NOT_ESTIMABLE = "Not estimable"


def p_cell(p: float | None) -> Number:
    return Number(p_value(p), (p,))


def counts_cell(effect: Effect) -> Cell:
    if effect.events is None or not effect.patients:
        return ""
    share = f" ({percent(effect.share)})" if effect.variable.levels else ""
    return Number(
        f"{count(effect.events)}/{count(effect.patients)}{share}",
        (effect.events, effect.patients),
        ("events", "patients"),
    )


def estimate_cell(result: Result, effect: Effect) -> Cell:
    if effect.estimate:
        return effect_cell(result, effect.estimate)
    return "Reference" if effect.is_reference else NOT_ESTIMABLE


def grouped_rows(shown: Sequence[Effect], cells: Callable[[Effect], list[Cell]]) -> Iterator[Row]:
    """A heading for each predictor and a row for each level, or one row for a straight number."""
    for (variable, where), group in groupby(shown, lambda effect: (effect.variable, effect.where)):
        members, condition = list(group), f", if {setting(where)}" if where else ""
        if len(members) == 1:
            yield Row([f"{variable.subject}, {comparison(members[0])}{condition}", *cells(members[0])])
            continue
        yield Row([variable.title + condition, *[""] * len(cells(members[0]))], "heading")
        for effect in members:
            yield Row([value_text(variable, effect.value), *cells(effect)], "nested")


def risk_cell(risk: Interval | None) -> Cell:
    if risk is None:
        return "–"
    ends = (risk.estimate, risk.low, risk.high)
    return Number.interval([percent(end) for end in ends], ends)


def ratio_cell(ratio: Interval) -> Number:
    ends = (ratio.estimate, ratio.low, ratio.high)
    return Number.interval(ratio_texts(*np.log(np.maximum(ends, 1e-300))), ends)


def in_hundred(risk: float, other: float | None = None) -> str:
    """'37 in 100', or per 1,000 or more where a hundred would show almost no one."""
    smallest = min(risk, risk if other is None else other)
    if other is None and risk >= 0.995:
        return "more than 99 in 100"
    people = 100 if smallest >= 0.02 else 1000 if smallest >= 0.002 else 10_000
    return f"{count(risk * people) if risk * people >= 0.5 else 'fewer than 1'} in {people:,}"


def format_cases_and_controls(effect: Effect) -> Cell:
    """Return “cases/controls”. Where the patients were chosen by their outcome, a share would be read as a risk."""
    if effect.events is None or not effect.patients:
        return ""
    counts = (effect.events, effect.patients - effect.events)
    return Number("/".join(map(count, counts)), counts, ("cases", "controls"))


def format_counts(analysis: Analysis, effect: Effect) -> Cell:
    """Return the counts behind `effect`, under `get_counts_heading`."""
    return counts_cell(effect) if analysis.has_risks else format_cases_and_controls(effect)


def get_counts_heading(analysis: Analysis) -> str:
    """Return the heading of a column of `format_counts`."""
    return f"Events/{analysis.result.subjects}" if analysis.has_risks else "Cases/controls"
