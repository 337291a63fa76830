"""Each predictor's effect as a comparison that can be put into words, with the counts behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from ..common import Array, remembered
from ..design.coding import Coding, Variable
from .inference import Estimate
from .result import Result

MOST_SETTINGS = 12
Setting = tuple[tuple[Variable, float], ...]


@dataclass(frozen=True)
class Effect:
    """`value` against `baseline`: level positions, or numbers in the predictor's own units."""

    variable: Variable
    value: float
    baseline: float
    where: Setting  # the values of its partners in interactions, at which the effect holds
    weights: tuple[float, ...]  # on the coefficients
    estimate: Estimate | None  # None for a reference row, or where the patients say nothing about it
    events: float | None
    patients: float | None
    share: float | None  # with the event, which under a survey's weights is not their ratio

    @property
    def is_reference(self) -> bool:
        return self.value == self.baseline


@remembered
def effects(result: Result, only: str | None = None) -> tuple[Effect, ...]:
    """The rows of the odds-ratio table, on the link scale: all, or `only` one predictor's."""
    coding = result.coding
    wanted = [
        (variable, value, baseline, where)
        for variable in coding.variables
        if only in (None, variable.name)
        for where in _settings(coding, variable)
        for value, baseline in _comparisons(variable)
    ]
    changed = [
        {**{other.name: at for other, at in where}, variable.name: value} for variable, value, _, where in wanted
    ]
    base = [{**row, variable.name: baseline} for row, (variable, _, baseline, _) in zip(changed, wanted, strict=True)]
    contrasts, supported = contrast(coding, changed, base)
    for row, (variable, *_) in zip(contrasts, wanted, strict=True):
        if not variable.levels and not variable.knots:
            row *= variable.per / (variable.span[1] - variable.span[0])
    supported &= np.array([not is_uninformed(result, *row) for row in wanted], bool)
    estimates = iter(result.contrasts(contrasts[supported]))
    return tuple(
        Effect(*row, tuple(weights), next(estimates) if known else None, *_row_counts(result, row[0], row[1], row[3]))
        for row, weights, known in zip(wanted, contrasts.tolist(), supported.tolist(), strict=True)
    )


def overall_effects(result: Result, name: str) -> tuple[Effect, ...]:
    """A predictor's comparisons in all the patients, with counts but no estimates, which an interaction rules out."""
    variable = result.coding.by_name[name]
    return tuple(
        Effect(variable, value, baseline, (), (), None, *_row_counts(result, variable, value, ()))
        for value, baseline in _comparisons(variable)
    )


def contrast(coding: Coding, first: list[dict[str, float]], second: list[dict[str, float]]) -> tuple[Array, Array]:
    """Weights on the coefficients for each first patient against the second, and whether the data support them."""

    def filled(rows: list[dict[str, float]]) -> Mapping[str, Array]:
        return {
            name: np.array([row.get(name, each.typical) for row in rows], float)
            for name, each in coding.by_name.items()
        }

    one, other, count = filled(first), filled(second), len(first)
    weights = coding.matrix(one, count) - coding.matrix(other, count)
    gaps = coding.unsupported(one, count) - coding.unsupported(other, count)
    return weights, weights.any(axis=1) & (np.abs(gaps) < 1e-6).all(axis=1)


def _comparisons(variable: Variable) -> list[tuple[float, float]]:
    if variable.levels:
        others = (variable.level_of(part) for part in range(variable.width))
        return [(level, variable.reference) for level in (variable.reference, *others)]
    if not variable.knots:
        # Across the whole range and then scaled down, because one unit can vanish beside a very large value.
        return [(variable.span[1], variable.span[0])]
    points = set(variable.quartiles)
    if len(points) < 3:  # many ties, such as zeros, bunch the quartiles, while the knots lie among the other values
        digits = 1 - int(np.floor(np.log10(variable.knots[-1] - variable.knots[0])))
        points = {variable.typical, *(round(knot, digits) for knot in variable.knots[1:])}
    return [(point, variable.typical) for point in sorted(points)]


def _settings(coding: Coding, variable: Variable) -> list[Setting]:
    """Each combination of the partners' levels or quartiles or, if there are too many, one partner varied at a time."""
    partners = coding.partners(variable.name)
    choices = [
        list(map(float, range(len(each.levels)))) if each.levels else sorted(set(each.quartiles)) for each in partners
    ]
    combinations = list(product(*choices)) if prod(map(len, choices)) <= MOST_SETTINGS else []
    if not combinations:
        usual = tuple(float(each.reference) if each.levels else each.typical for each in partners)
        varied = ((*usual[:at], value, *usual[at + 1 :]) for at, values in enumerate(choices) for value in values)
        combinations = list(dict.fromkeys([usual, *varied]))
    return [tuple(zip(partners, values, strict=True)) for values in combinations]


def is_uninformed(result: Result, variable: Variable, value: float, baseline: float, where: Setting = ()) -> bool:
    """Whether all the patients on both sides of a comparison had one outcome. Firth's penalty would still give a
    number, but one that reflects only the sizes of the groups."""
    if not result.separation:
        return False
    sides = [cell_counts(result, (*where, (variable, at))) for at in (value, baseline)]
    return all(events == 0 for events, _ in sides) or all(events == patients for events, patients in sides)


def _row_counts(
    result: Result, variable: Variable, value: float, where: Setting
) -> tuple[float | None, float | None, float | None]:
    if variable.knots or any(not other.levels for other, _ in where):
        return None, None, None
    cell = (*where, (variable, value))
    events, patients = cell_counts(result, cell)
    # Averages over imputed sets are printed as whole numbers, and their share must be of those.
    of, among = cell_counts(result, cell, weighted=True) if result.sample.survey else np.round([events, patients])
    return events, patients, of / among if among else None


def cell_counts(result: Result, cell: Setting, weighted: bool = False) -> tuple[float, float]:
    """Events and patients at some categories' levels, averaged over any imputed sets. Numbers do not narrow a cell."""
    totals = []
    for part in result.parts:
        inside = np.ones(len(part.sample.events), bool)
        for variable, at in cell:
            if variable.levels:
                inside &= part.sample.values[variable.name] == at
        weights = part.sample.weighted(inside.astype(float)) if weighted else inside.astype(float)
        totals.append((part.sample.events @ weights, part.sample.trials @ weights))
    events, patients = np.mean(totals, axis=0).tolist()
    return events, patients
