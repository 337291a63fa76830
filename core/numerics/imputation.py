"""Multiple imputation by chained equations (van Buuren, Flexible Imputation of Missing Data, chapters 3 and 4).

Each incomplete predictor is drawn in turn from a model of its known values on the outcome and the other terms.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..common import Array
from ..design.coding import Coding, each_column
from ..design.sample import Sample
from ..errors import InputError
from .draws import FEWEST_DONORS, LevelDraws, NumberDraws

# One long chain forgets its arbitrary start better than many short ones, and for less work.
FIRST_SWEEPS, SWEEPS_BETWEEN_SETS = 10, 2
MOST_CLUSTER_MEANS = 10


def imputed_sets(sample: Sample, coding: Coding, seed: int) -> Iterator[Sample]:
    """As many completed samples as are taken."""
    chain = _Chain(sample, coding.with_fields(intercept=True, cluster_means=()), np.random.default_rng(seed))
    is_chained = len(chain.gaps) > 1  # a lone incomplete column's draws do not depend on earlier ones
    for _ in range(FIRST_SWEEPS * is_chained):
        chain.sweep(settling=True)
    while True:
        for _ in range(SWEEPS_BETWEEN_SETS if is_chained else 1):
            chain.sweep(settling=False)
        yield replace(sample, values={**sample.values, **{name: chain.values[name].copy() for name in chain.gaps}})


def _average_others(groups: Array, values: Array, is_known: Array | None = None) -> Array:
    """Return (rows,) the mean of the known, centered `values` of the other rows in each row's group, shrunk to 0."""
    is_known = np.ones(len(values), bool) if is_known is None else is_known
    centered = (values - values[is_known].mean()) * is_known
    other_count = np.bincount(groups, is_known)[groups] - is_known
    return (np.bincount(groups, centered)[groups] - centered) / (other_count + 1)


class _Chain:
    def __init__(self, sample: Sample, coding: Coding, random: np.random.Generator) -> None:
        self.coding, self.random, self.values = coding, random, dict(sample.values)
        self.gaps, self.known = dict[str, Array](), dict[str, Array]()
        self.draws: dict[str, LevelDraws | NumberDraws] = {}
        for name, variable in coding.by_name.items():
            if (lacking := np.isnan(sample.values[name])).any():
                gaps, known = self.gaps[name], self.known[name] = np.flatnonzero(lacking), np.flatnonzero(~lacking)
                if len(known) < FEWEST_DONORS:
                    raise InputError(
                        "imputation",
                        f"“{name}” has too few values to impute the rest from.",
                        "Remove it from the predictors.",
                    )
                observed = sample.values[name][known]
                self.values[name] = sample.values[name].copy()
                self.values[name][gaps] = random.choice(observed, len(gaps))
                self.draws[name] = (
                    LevelDraws(variable, observed)
                    if variable.levels
                    else NumberDraws(observed, sample.events[known], sample.events[gaps])
                )
        x = coding.matrix(self.values)
        self.centre, self.scale = x.mean(axis=0), x.std(axis=0)
        self.centre[0], self.scale[self.scale == 0] = 0, 1
        # (columns, rows): the model's columns, standardised, and then the outcome.
        self.columns = np.vstack([((x - self.centre) / self.scale).T, sample.events - sample.event_rate])
        self.of_design = {name: self._design_rows(sample, name) for name in self.gaps}

    def _design_rows(self, sample: Sample, name: str) -> Array:
        """(0 or more, rows): the weights, and what the others in each row's cluster say of the outcome and of this
        predictor. Without them, imputed values would be alike in all clusters, and the intervals too narrow."""
        rows = [np.log(sample.weights)] if sample.weights is not None else []
        sets, clusters = sample.strata, sample.clusters
        if sets is not None:  # the other members' values, as in Seaman and Keogh (2015)
            clusters = sets
            rows += [_average_others(sets, column) for column in self.columns[1:-1][self._list_complete_columns()]]
        if clusters is not None:
            known = ~np.isnan(sample.values[name])
            parts = self.columns[self.coding.terms.get((name,), [])[:MOST_CLUSTER_MEANS]]
            for values, counted in ((self.columns[-1], np.ones(len(known), bool)), *((part, known) for part in parts)):
                rows.append(_average_others(clusters, values, counted))
        varying = [(row - row.mean()) / row.std() for row in rows if row.std() > 1e-9]
        return np.reshape(varying, (len(varying), len(sample.events)))

    def _list_complete_columns(self) -> list[int]:
        """Return the indices, after the intercept, of the model's columns that involve no incomplete predictor."""
        incomplete = {index for name in self.gaps for index in self.coding.involving([name])}
        return [index - 1 for index in range(1, len(self.columns) - 1) if index not in incomplete]

    def sweep(self, settling: bool) -> None:
        for name, gaps in self.gaps.items():
            own = self.coding.involving([name])
            predictors = self._predictors(name, own)
            known = predictors.take(self.known[name], axis=1)
            self.values[name][gaps] = self.draws[name].draw(known, predictors.take(gaps, axis=1), self.random, settling)
            involved = [name, *(other.name for other in self.coding.partners(name))]
            at_gaps = {other: self.values[other][gaps] for other in involved}
            for position, column in each_column(self.coding, at_gaps, own):
                self.columns[position, gaps] = (column - self.centre[position]) / self.scale[position]

    def _predictors(self, name: str, own: list[int]) -> Array:
        """(predictors, rows), with the intercept first and the outcome last."""
        others = np.delete(self.columns, own, axis=0)
        # An interaction in the model means that the outcome's tie to this predictor varies with its partner.
        partners = [at for other in self.coding.partners(name) for at in self.coding.terms.get((other.name,), [])]
        if not partners and not len(self.of_design[name]):
            return others
        return np.vstack([others[:-1], self.columns[partners] * others[-1], self.of_design[name], others[-1]])
