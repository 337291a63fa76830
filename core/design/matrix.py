"""The design matrix, standardised and of full rank."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import solve_triangular

from .. import limits
from ..common import Array, blocks, side_by_side
from ..errors import InputError
from .coding import Coding, NuisanceCoefficient, Values
from .sample import Sample

# A column is aliased when the earlier ones leave less than this share of its variance unexplained.
ALIASED_BELOW = 1e-11


@dataclass(frozen=True, eq=False)
class Design:
    sample: Sample
    coding: Coding
    x: Array  # (rows, coefficients), column-major; mean 0 and SD 1 but for the intercept
    centre: Array  # (coefficients,)
    scale: Array

    @cached_property
    def to_units(self) -> Array:
        """Takes coefficients of the standardised columns to the predictors' own units."""
        transform = np.diag(1 / self.scale)
        if self.coding.intercept:
            transform[0, 1:] = -self.centre[1:] / self.scale[1:]
        return transform

    @cached_property
    def all_categories(self) -> bool:
        return not self.coding.has_nuisance and all(variable.levels for variable in self.coding.variables)

    @cached_property
    def pattern(self) -> Array:
        """(rows,) the covariate pattern of each row."""
        coding, sample = self.coding, self.sample
        nuisance = [
            index for index, column in enumerate(coding.coefficients) if isinstance(column, NuisanceCoefficient)
        ]
        return sample.patterns([*(sample.values[name] for name in coding.by_name), *self.x.T[nuisance]])

    @cached_property
    def by_pattern(self) -> Design:
        return self.with_sample(self.sample.pooled(self.pattern))

    @property
    def compact(self) -> Design:
        """The same likelihood in as few rows as is cheap to find."""
        return (
            self.by_pattern if self.all_categories and self.sample.strata is None and not self.sample.survey else self
        )

    def with_sample(self, sample: Sample) -> Design:
        """Other rows on the same standardised scale."""
        x = self.coding.matrix(add_cluster_means(sample, self.coding), len(sample.events))
        x -= self.centre
        x /= self.scale
        return Design(sample, self.coding, x, self.centre, self.scale)


def add_cluster_means(sample: Sample, coding: Coding) -> Values:
    """Return `sample.values` with the column of each cluster mean of `coding`, under its coefficient's name."""
    means = {
        coefficient.name: sample.average_by_cluster(np.asarray(coding.column(sample.values, coefficient.source)))
        for coefficient in coding.candidates
        if isinstance(coefficient, NuisanceCoefficient) and coefficient.kind == "cluster_mean"
    }
    return {**sample.values, **means}


def make_design(sample: Sample, coding: Coding) -> Design:
    """Columns that the earlier ones determine are left out, and recorded in the design's coding."""
    candidates, rows = coding.candidates, len(sample.events)
    _check_size(coding, rows)
    x, values = np.empty((rows, len(candidates)), order="F"), add_cluster_means(sample, coding)
    centre, scale = np.zeros(len(candidates)), np.ones(len(candidates))
    concordant_rows = _list_concordant_rows(sample)

    def standardise(position: int) -> None:
        column, raw = x[:, position], coding.column(values, candidates[position])
        centre[position] = np.mean(raw)
        np.subtract(raw, centre[position], out=column)
        if sample.strata is not None:  # only differences within a matched set count
            column -= (np.bincount(sample.strata, column) / np.bincount(sample.strata))[sample.strata]
            column[concordant_rows] = 0
        spread = np.sqrt(np.einsum("i,i", column, column) / rows)
        size = abs(centre[position]) if sample.strata is None else np.abs(raw).max()
        scale[position] = spread if spread > 1e-13 * size else np.inf  # what is left of a constant is rounding
        column *= 1 / scale[position]

    x[:, : coding.intercept] = 1
    side_by_side(standardise, range(coding.intercept, len(candidates)), rows)
    gram: Array = reduce(np.add, side_by_side(lambda part: x[part].T @ x[part], blocks(rows, 2**15), rows)) / rows
    kept = independent_columns(gram)
    if kept.all():
        return Design(sample, coding, x, centre, scale)
    aliases = {}
    for position in np.flatnonzero(~kept):
        weights = np.linalg.solve(gram[np.ix_(kept, kept)], gram[kept, position]) if kept.any() else np.zeros(0)
        weights = weights * np.nan_to_num(scale[position], posinf=0) / scale[kept]
        if coding.intercept:
            weights[0] = centre[position] - weights[1:] @ centre[kept][1:]
        aliases[candidates[position].name] = tuple(weights.tolist())
    coding = coding.with_fields(aliases=aliases)
    return Design(sample, coding, np.asfortranarray(x[:, kept]), centre[kept], scale[kept])


def _list_concordant_rows(sample: Sample) -> Array:
    """Return the rows of the matched sets that lack a case or a control, which identify no coefficient.

    If every set does, none is returned, so that the estimator can refuse the data for that reason.
    """
    if sample.strata is None or not sample.telling_sets.any():
        return np.arange(0)
    return np.flatnonzero(~sample.telling_sets[sample.strata])


def independent_columns(gram: Array) -> Array:
    """A Cholesky factorisation that skips each column that adds nothing, so that the later of two twins goes."""
    with suppress(np.linalg.LinAlgError):  # most designs have no such column, which LAPACK shows at once
        if (np.diag(np.linalg.cholesky(gram)) ** 2 > ALIASED_BELOW).all():
            return np.ones(len(gram), bool)
    kept = np.zeros(len(gram), bool)
    factor = np.zeros_like(gram)
    for position in range(len(gram)):
        rank = int(kept.sum())
        shared = solve_triangular(factor[:rank, :rank], gram[kept, position], lower=True, check_finite=False)
        if (left := gram[position, position] - shared @ shared) > ALIASED_BELOW:
            factor[rank, :rank], factor[rank, rank], kept[position] = shared, np.sqrt(left), True
    return kept


def _check_size(coding: Coding, rows: int) -> None:
    count = len(coding.candidates)
    if count > limits.COEFFICIENTS:
        raise InputError(
            "limit",
            f"The model has {count:,} coefficients, and the limit is {limits.COEFFICIENTS}.",
            "Use fewer predictors or interactions, or merge levels.",
        )
    if count * rows > limits.DESIGN_CELLS:
        raise InputError(
            "limit",
            f"{rows:,} rows by {count} coefficients is past the limit of {limits.DESIGN_CELLS:,} values.",
            "Use fewer predictors or rows.",
        )
    names = [coefficient.name for coefficient in coding.candidates]
    if len(set(names)) < count:
        twin = next(name for name in names if names.count(name) > 1)
        raise InputError(
            "name_taken", f"Two coefficients would both be called “{twin}”.", "Rename that column in the file."
        )


def identified_design(sample: Sample, coding: Coding) -> Design:
    """A predictor with no coefficient of its own leaves the model, unless matching on it is the reason."""
    design = make_design(sample, coding)
    terms = design.coding.terms
    staying = [
        name
        for name in coding.by_name
        if (name,) in terms or (not coding.intercept and design.coding.involving([name]))
    ]
    if len(staying) < len(coding.variables):
        design = make_design(sample, coding.keeping(staying))
    if not design.coding.intercept and not design.coding.terms:
        raise InputError(
            "no_predictor",
            "No predictor varies within the matched sets.",
            "Choose predictors that were not matched on.",
        )
    return design
