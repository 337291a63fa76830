"""The groups of patients in which a model is checked: by each predictor, by fitted risk, and by pairs of predictors."""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from ... import limits
from ...common import Array
from ...data.words import number_text
from ...design.coding import Variable
from ...design.variables import quantiles
from ...estimators.fit import Fit
from ...present.prose import group_phrase, mid
from ...present.wording import equals, value_text

MOST_CROSSED_LEVELS = 6
MOST_GROUPS, MOST_VALUES = 2500, 25_000_000  # the second is groups times rows


@dataclass(frozen=True, eq=False)
class Split:
    """One way of parting the patients: at cuts in a number or in the fitted risk, or by a category's levels."""

    variable: Variable | None  # None for the fitted risk
    cuts: Array  # each ends a part
    levels: tuple[int, ...] = ()  # those that have a part of their own; any others share the last

    @property
    def parts(self) -> int:
        if self.variable and self.levels:
            return min(len(self.levels) + 1, len(self.variable.levels))
        return len(self.cuts) + 1

    def part_of(self, fit: Fit, rows: Array | slice) -> Array:
        values = fit.sample.values[self.variable.name][rows] if self.variable else fit.p[rows]
        if not (self.variable and self.levels):
            return np.searchsorted(self.cuts, values)
        table = np.full(len(self.variable.levels), len(self.levels))
        table[list(self.levels)] = np.arange(len(self.levels))
        return table[values.astype(np.intp)]

    def words(self, part: int) -> str:
        variable = self.variable
        if variable and self.levels:
            named = part < len(self.levels)
            return (
                equals(variable.title, value_text(variable, self.levels[part]))
                if named
                else f"a rarer {variable.title}"
            )
        title, unit = (variable.title, f" {variable.unit}".rstrip()) if variable else ("a fitted risk", "%")
        cuts = [number_text(float(f"{cut if variable else 100 * cut:.10g}")) for cut in self.cuts]
        if part in (0, len(cuts)):
            return f"{title} {'over' if part else 'up to'} {cuts[part - 1 if part else 0]}{unit}"
        return f"{title} between {cuts[part - 1]} and {cuts[part]}{unit}"


@dataclass(frozen=True)
class Group:
    cells: tuple[tuple[Split, int], ...]  # one part of a split, or of each of two

    @property
    def variables(self) -> list[Variable]:
        return [split.variable for split, _ in self.cells if split.variable]

    def __str__(self) -> str:
        return " and ".join(split.words(part) for split, part in self.cells)

    @property
    def phrase(self) -> str:
        """After a number of patients."""
        return " and ".join(
            group_phrase(split.variable, split.levels[part])
            if split.variable and part < len(split.levels)
            else f"with {mid(split.words(part))}"
            for split, part in self.cells
        )

    def members(self, fit: Fit) -> Array:
        """(rows,) whether each is in it."""
        return np.logical_and.reduce([split.part_of(fit, slice(None)) == part for split, part in self.cells])


def crossings(fit: Fit, rows: Array) -> list[tuple[Split, ...]]:
    """Each split alone, and pairs. Where all pairs would be too much work, those of the strongest predictors.

    Choosing by the estimates leaves the test valid, since residuals do not depend on them in large samples.
    """
    by_risk = [None] * (len(fit.solution) > 2)  # one straight line's fifths of risk are those of its predictor
    alone = [_split(fit, rows, each, 5, limits.LEVELS) for each in (*fit.coding.variables, *by_risk)]
    chosen: list[tuple[Split, ...]] = [(split,) for split in alone if split.parts > 1]
    room = min(MOST_GROUPS, MOST_VALUES // len(rows)) - sum(split.parts for split in alone)
    z, paired = np.abs(fit.solution) / np.sqrt(np.diag(fit.inverse_information)), list[Split]()
    for variable in sorted(fit.coding.variables, key=lambda each: -z[fit.coding.involving([each.name])].max()):
        split = _split(fit, rows, variable, 3, MOST_CROSSED_LEVELS - 1)
        if (room := room - split.parts * sum(other.parts for other in paired)) < 0:
            break
        if split.parts > 1:
            chosen += [(other, split) for other in paired]
            paired.append(split)
    return chosen


def indicators(fit: Fit, rows: Array, crossed: list[tuple[Split, ...]], kind: type) -> Array:
    """(groups, rows), in the order of `groups_of`."""
    parts = {split: split.part_of(fit, rows) == np.arange(split.parts)[:, None] for split in set().union(*crossed)}
    sizes = [prod(split.parts for split in splits) for splits in crossed]
    matrix: Array = np.empty((sum(sizes), len(rows)), kind)
    for (first, *second), end, size in zip(crossed, np.cumsum(sizes), sizes, strict=True):
        inside = parts[first][:, None] & parts[second[0]] if second else parts[first]
        matrix[end - size : end] = inside.reshape(size, -1)
    return matrix


def groups_of(crossed: list[tuple[Split, ...]]) -> list[Group]:
    return [
        Group(tuple(zip(splits, parts, strict=True)))
        for splits in crossed
        for parts in product(*(range(split.parts) for split in splits))
    ]


def _split(fit: Fit, rows: Array, variable: Variable | None, parts: int, most_levels: int) -> Split:
    values = fit.sample.values[variable.name][rows] if variable else fit.p[rows]
    patients = fit.sample.trials[rows]
    if variable and variable.levels:
        counts = np.bincount(values.astype(np.intp), patients, len(variable.levels))
        own = len(counts) if len(counts) <= most_levels + 1 else most_levels
        return Split(variable, np.zeros(0), tuple(sorted(np.argsort(-counts, kind="stable")[:own].tolist())))
    cuts = quantiles(values, patients, np.arange(1, parts) / parts)
    # Rounded, so that a group's name says exactly who is in it.
    spread = float(np.ptp(cuts) or np.ptp(values) or 1)
    cuts = np.unique(np.round(cuts, 1 - int(np.floor(np.log10(spread)))))
    return Split(variable, cuts[(values.min() <= cuts) & (cuts < values.max())])
