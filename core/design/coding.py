"""How predictors become the model's columns. A saved model holds this, so new patients are coded the same way."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, Literal

import numpy as np
from pydantic import Field

from ..common import Array
from ..data.dataset import Column
from ..values import Value

Values = Mapping[str, Array]  # per predictor: numbers, or positions in its levels
INTERCEPT = "(intercept)"
MISSING_LEVEL = "Not recorded"  # of a trial's categorical covariate


class Variable(Value):
    name: str
    title: str
    unit: str = ""
    levels: tuple[str, ...] = ()  # empty for a number
    codes: tuple[float | str, ...] = ()
    reference: int = 0
    per: float = 1
    one_unit: str = Field(default="", exclude=True)  # in models of release 0.1, which `logarithm_of` has replaced
    logarithm_of: tuple[str, Literal["e", "2", "10"]] | None = None  # the measurement's title, and the base
    knots: tuple[float, ...] = ()
    span: tuple[float, float] = (0, 0)
    quartiles: tuple[float, float, float] = (0, 0, 0)  # rounded
    typical: float = 0  # the median, or the commonest level's position

    @property
    def width(self) -> int:
        return len(self.levels) - 1 if self.levels else max(1, len(self.knots) - 1)

    @property
    def magnitude(self) -> float:
        return max(map(abs, self.span)) / self.per or 1

    @property
    def subject(self) -> str:
        """What its odds ratio is said of: a straight logarithm's is for a multiple of the measurement."""
        return self.logarithm_of[0] if self.logarithm_of and not self.knots else self.title

    @property
    def axis_title(self) -> str:
        if self.logarithm_of:
            measurement, base = self.logarithm_of
            return f"{ {'e': 'ln', '2': 'log₂', '10': 'log₁₀'}[base] } {measurement}"
        return f"{self.title} ({self.unit})" if self.unit else self.title

    @property
    def base(self) -> float | None:
        """Of a logarithm."""
        return {"e": np.e, "2": 2.0, "10": 10.0}[self.logarithm_of[1]] if self.logarithm_of else None

    def measured(self, values: Array | float) -> Array:
        """A logarithm's measurement; any other value as it is."""
        return np.asarray(np.power(self.base, values) if self.base else values)

    def entered(self, measured: Array | float) -> Array:
        return np.asarray(np.log(measured) / np.log(self.base) if self.base else measured)

    @property
    def compared_order(self) -> list[int]:
        """Its levels as an exposure's groups stand in a paper: of two, the exposed come first."""
        return [1 - self.reference, self.reference] if len(self.levels) == 2 else list(range(len(self.levels)))

    def level_of(self, part: int) -> int:
        return part + (part >= self.reference)

    def part_name(self, part: int) -> str:
        return f"{self.name}={self.levels[self.level_of(part)]}" if self.levels else self.name + "'" * part

    def part(self, values: Array, part: int) -> Array:
        """One of the variable's columns: a level's indicator, the number, or a term of its spline."""
        if self.levels:
            return values == self.level_of(part)
        column = spline_term(values, self.knots, part - 1) if part else values
        return column if self.per == 1 else column / self.per

    def as_column(self) -> Column:
        """For finding a level by label or by code."""
        return Column(self.name, "category", np.empty(0), self.levels, self.codes)


def spline_term(values: Array, knots: tuple[float, ...], index: int) -> Array:
    """Harrell's restricted cubic term: straight beyond the outer knots, and in the units of the values."""
    own, before_last, last = (np.maximum(values - knot, 0) for knot in (knots[index], knots[-2], knots[-1]))
    share = (knots[-1] - knots[index]) / (knots[-1] - knots[-2])
    cubes = own * own * own - share * before_last * before_last * before_last + (share - 1) * last * last * last
    return cubes / (knots[-1] - knots[0]) ** 2


@dataclass(frozen=True)
class Coefficient:
    name: str
    term: tuple[str, ...]  # () for the intercept, one predictor, or an interaction's two
    parts: tuple[int, ...]


@dataclass(frozen=True)
class NuisanceCoefficient(Coefficient):
    """A column that the design adds to the model. It belongs to no term, so no comparison or test involves it."""

    kind: Literal["centre", "missing_indicator", "cluster_mean"]
    source: Coefficient  # the centre's level, the incomplete number, or the column that is averaged


def get_indicator_name(name: str) -> str:
    """Return the name of the coefficient, and the key in `Sample.values`, that marks the missing values of `name`."""
    return f"missing({name})"


class Coding(Value):
    variables: tuple[Variable, ...]
    interactions: tuple[tuple[str, str], ...] = ()
    intercept: bool = True
    # Columns that the others determine, each with its weights on the columns that stay.
    aliases: dict[str, tuple[float, ...]] = {}
    # The sources of nuisance coefficients. A prediction model has none, so they are never saved.
    centres: Variable | None = Field(default=None, exclude=True)
    missing_indicators: tuple[str, ...] = Field(default=(), exclude=True)
    cluster_means: tuple[str, ...] = Field(default=(), exclude=True)

    @property
    def has_nuisance(self) -> bool:
        return bool(self.centres or self.missing_indicators or self.cluster_means)

    @cached_property
    def by_name(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.variables}

    @property
    def titles(self) -> dict[str, str]:
        return {variable.name: variable.title for variable in self.variables}

    @cached_property
    def candidates(self) -> list[Coefficient]:
        """Of two aliased columns the later is dropped, so the centres precede the terms and the rest follow them."""
        coefficients = [Coefficient(INTERCEPT, (), ())] if self.intercept else []
        if centres := self.centres:
            levels = (Coefficient(centres.part_name(part), (centres.name,), (part,)) for part in range(centres.width))
            coefficients += [NuisanceCoefficient(level.name, (), (), "centre", level) for level in levels]
        for term in [*((name,) for name in self.by_name), *self.interactions]:
            variables = [self.by_name[name] for name in term]
            for backwards in product(*(range(variable.width) for variable in reversed(variables))):  # R's order
                parts = backwards[::-1]
                name = ":".join(variable.part_name(part) for variable, part in zip(variables, parts, strict=True))
                coefficients.append(Coefficient(name, term, parts))
        averaged = [source for source in coefficients if not set(source.term).isdisjoint(self.cluster_means)]
        for name in self.missing_indicators:
            source = Coefficient(name, (name,), (0,))
            coefficients.append(NuisanceCoefficient(get_indicator_name(name), (), (), "missing_indicator", source))
        return coefficients + [
            NuisanceCoefficient(f"mean({source.name})", (), (), "cluster_mean", source) for source in averaged
        ]

    @property
    def aliased_coefficients(self) -> list[Coefficient]:
        """Those of the terms that cannot be estimated. A redundant nuisance column is no loss."""
        return [coefficient for coefficient in self.candidates if coefficient.term and coefficient.name in self.aliases]

    @property
    def column_groups(self) -> dict[tuple[str, ...], list[int]]:
        """As `terms`, with each nuisance coefficient under the term that it is made from."""
        groups = {term: list(indices) for term, indices in self.terms.items()}
        for index, coefficient in enumerate(self.coefficients):
            if isinstance(coefficient, NuisanceCoefficient):
                groups.setdefault(coefficient.source.term, []).append(index)
        return groups

    def get_variable(self, name: str) -> Variable:
        """Return the predictor or the centres of that name."""
        return self.centres if self.centres and name == self.centres.name else self.by_name[name]

    @cached_property
    def coefficients(self) -> list[Coefficient]:
        return [coefficient for coefficient in self.candidates if coefficient.name not in self.aliases]

    @property
    def names(self) -> list[str]:
        return [coefficient.name for coefficient in self.coefficients]

    @cached_property
    def terms(self) -> dict[tuple[str, ...], list[int]]:
        """Each predictor's and each interaction's coefficients."""
        terms: dict[tuple[str, ...], list[int]] = {}
        for position, coefficient in enumerate(self.coefficients):
            if coefficient.term:
                terms.setdefault(coefficient.term, []).append(position)
        return terms

    def involving(self, term: Collection[str]) -> list[int]:
        """The coefficients of a term and of the interactions that hold it."""
        return [at for other, positions in self.terms.items() if set(term) <= set(other) for at in positions]

    def partners(self, name: str) -> list[Variable]:
        return [self.by_name[other] for pair in self.interactions if name in pair for other in pair if other != name]

    def column(self, values: Values, coefficient: Coefficient) -> Array | float:
        """A nuisance column whose values are not given is 0, which cancels in any comparison."""
        if isinstance(coefficient, NuisanceCoefficient):
            if coefficient.kind == "centre" and self.centres and self.centres.name in values:
                return self.centres.part(values[self.centres.name], coefficient.source.parts[0])
            return values.get(coefficient.name, 0.0)
        column: Array | float = 1.0
        for position, (name, part) in enumerate(zip(coefficient.term, coefficient.parts, strict=True)):
            factor = self.by_name[name].part(values[name], part)
            column = column * factor if position else factor
        return column

    def matrix(self, values: Values, rows: int | None = None, coefficients: list[Coefficient] | None = None) -> Array:
        """(rows, coefficients), in the predictors' own units, and NaN where a predictor is missing."""
        chosen = self.coefficients if coefficients is None else coefficients
        matrix = np.empty((len(next(iter(values.values()))) if rows is None else rows, len(chosen)), order="F")
        for position, coefficient in enumerate(chosen):
            matrix[:, position] = self.column(values, coefficient)
        for name in self.by_name:
            matrix[np.isnan(values[name])] = np.nan
        return matrix

    def typical(self, rows: int) -> dict[str, Array]:
        return {variable.name: np.full(rows, float(variable.typical)) for variable in self.variables}

    def unsupported(self, values: Values, rows: int) -> Array:
        """(rows, aliases): how far each row departs from the relations that held among the model's patients."""
        empty_cells = [each for each in self.candidates if each.name in self.aliases and len(each.term) > 1]
        if not empty_cells:
            return np.zeros((rows, 0))
        weights = np.array([self.aliases[coefficient.name] for coefficient in empty_cells])
        # Rounding grows with the numbers, so a departure is measured against the largest of them.
        sizes = [prod(self.by_name[name].magnitude for name in each.term) for each in empty_cells]
        return (self.matrix(values, rows, empty_cells) - self.matrix(values, rows) @ weights.T) / sizes

    def supported(self, values: Values, rows: int) -> Array:
        """(rows,) False in an interaction's empty cell, where a prediction would depend on the choice of reference."""
        return np.asarray(~(np.abs(self.unsupported(values, rows)) > 1e-6).any(axis=1))

    def with_fields(self, **changes: Any) -> Coding:
        """Return a coding with some fields replaced, and without `aliases` unless they are among `changes`."""
        return Coding(**{key: getattr(self, key) for key in Coding.model_fields if key != "aliases"} | changes)

    def keeping(self, names: Collection[str]) -> Coding:
        """The same coding of fewer predictors, under the same design."""
        return self.with_fields(
            variables=tuple(variable for variable in self.variables if variable.name in names),
            interactions=tuple(pair for pair in self.interactions if set(pair) <= set(names)),
            missing_indicators=tuple(name for name in self.missing_indicators if name in names),
            cluster_means=tuple(name for name in self.cluster_means if name in names),
        )

    def with_variable(self, changed: Variable) -> Coding:
        variables = tuple(changed if variable.name == changed.name else variable for variable in self.variables)
        return self.with_fields(variables=variables)

    def with_interactions(self, pairs: Collection[tuple[str, str]]) -> Coding:
        return self.with_fields(interactions=tuple(pairs))


def each_column(coding: Coding, values: Values, positions: list[int]) -> Iterator[tuple[int, Array | float]]:
    """Some coefficients' positions, each with its (rows,) column in the predictors' own units."""
    return ((position, coding.column(values, coding.coefficients[position])) for position in positions)
