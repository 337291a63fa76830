"""Observed beside fitted proportions: by covariate pattern, and along the linear predictor or one predictor."""

from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np

from ...common import Array, remembered
from ...estimators.fit import Fit
from ...estimators.inference import critical_value
from ...numerics.classical import exact_interval
from ...numerics.likelihood import SMALLEST_P
from ..fit.goodness import deviance_shares
from ..performance.ranking import Proportions, Ranking, bin_count, binned, rank

MOST_PATTERNS = 40


@dataclass(frozen=True, eq=False)
class Comparison:
    observed: Proportions
    fitted: Array  # the mean fitted probability in each of its groups
    group_of_row: Array  # (rows used,) −1 for a row in none

    @property
    def worst(self) -> int:
        """The group that adds most to the deviance."""
        filled = np.flatnonzero(self.observed.trials)
        fitted = np.clip(self.fitted[filled], SMALLEST_P, 1 - SMALLEST_P)
        return int(
            filled[
                deviance_shares(
                    (self.observed.observed * self.observed.trials)[filled], self.observed.trials[filled], fitted
                ).argmax()
            ]
        )


@dataclass(frozen=True, eq=False)
class PatternTable(Comparison):
    values: dict[str, Array]  # each pattern's predictors
    total: int  # patterns with patients, of which only the largest may be listed


@remembered
def by_pattern(fit: Fit) -> PatternTable:
    """With few enough combinations of levels, those that no patient has are listed too."""
    pooled, variables = fit.by_pattern.sample, fit.coding.variables
    seen = np.sort(np.argsort(-pooled.trials, kind="stable")[:MOST_PATTERNS])
    counts = {
        tuple(float(pooled.values[each.name][at]) for each in variables): (pooled.events[at], pooled.trials[at])
        for at in seen
    }
    if fit.design.all_categories and prod(len(each.levels) for each in variables) <= min(MOST_PATTERNS, 2 * len(seen)):
        counts = dict.fromkeys(product(*(map(float, range(len(each.levels))) for each in variables)), (0, 0)) | counts
    keys = sorted(counts)
    values = {each.name: np.array([key[at] for key in keys]) for at, each in enumerate(variables)}
    events, trials = np.array([counts[key] for key in keys], float).T
    fitted = fit.risk(fit.coding.matrix(values, len(keys)) @ fit.risk_result.estimates)
    fitted[~fit.coding.supported(values, len(keys))] = np.nan
    observed = Proportions(np.arange(len(keys)), events, trials, *exact_interval(events, trials, fit.level))
    place = np.full(len(pooled.trials), -1)
    place[seen] = [keys.index(tuple(float(pooled.values[each.name][at]) for each in variables)) for at in seen]
    return _by_design(fit, PatternTable(observed, fitted, place[fit.design.pattern], values, len(pooled.trials)))


@remembered
def _well_filled(ranking: Ranking) -> float:
    """How many groups of one value each the patients could fill, were all as large as the smaller ones."""
    return len(ranking.trials) * float(np.quantile(ranking.trials, 0.25)) / 10


def along(fit: Fit, name: str | None, rival: Fit | None = None) -> Comparison:
    """In groups of one predictor's values, or of the linear predictor's. A rival is fitted to the same groups."""
    sample = fit.sample
    score = fit.eta if name is None else sample.values[name].astype(float)
    ranking = rank(score, sample.events, sample.trials)
    is_category = name is not None and bool(fit.coding.by_name[name].levels)
    each_value = is_category or len(ranking.score) <= min(MOST_PATTERNS, max(8, _well_filled(ranking)))
    group = np.arange(len(ranking.score)) if each_value else ranking.groups(bin_count(ranking.patients))
    observed = binned(ranking, group, fit.level)
    starts = ranking.score[np.flatnonzero(np.diff(group, prepend=-1))]
    group_of_row = np.searchsorted(starts, score, side="right") - 1
    patients = sample.weighted(sample.trials)
    fitted = np.bincount(group_of_row, patients * (rival or fit).p) / np.bincount(group_of_row, patients)
    return _by_design(fit, Comparison(observed, fitted, group_of_row.astype(np.int8 if len(starts) < 128 else int)))


def _allow_for_clusters[Compared: Comparison](fit: Fit, compared: Compared) -> Compared:
    """Widen each exact interval to that of its effective sample size, as for a survey with equal weights."""
    observed = compared.observed
    events, trials = fit.sample.count_by_cluster(compared.group_of_row, len(compared.fitted))
    share = np.divide(observed.events, observed.trials, out=np.zeros(len(compared.fitted)), where=observed.trials > 0)
    df = np.maximum((trials > 0).sum(axis=0) - 1, 1)
    variance = ((events - share * trials) ** 2).sum(axis=0) * (df + 1) / df / np.maximum(observed.trials, 1) ** 2
    limits = _compute_effective_limits(share, variance, observed.trials, df, fit.level)
    return replace(compared, observed=replace(observed, low=limits[0], high=limits[1]))


def _compute_effective_limits(
    share: Array, variance: Array, trials: Array, df: Array | float, level: float
) -> tuple[Array, Array]:
    """Return Korn and Graubard's (1998) limits: the exact ones at the sample size that would give `variance`."""
    effective = np.divide(share * (1 - share), variance, out=trials.astype(float), where=variance > 1e-20)
    effective = np.minimum(effective, trials) * (critical_value(level) / critical_value(level, df)) ** 2
    effective = np.where(trials > 0, np.maximum(effective, 1), 0)
    return exact_interval(share * effective, effective, level)


def _by_design[Compared: Comparison](fit: Fit, compared: Compared) -> Compared:
    """In a survey, weighted proportions with Korn and Graubard's (1998) intervals, beside unweighted counts."""
    sample, groups = fit.sample, len(compared.fitted)
    if not sample.survey:
        return compared if sample.clusters is None else _allow_for_clusters(fit, compared)
    inside = compared.group_of_row[:, None] == np.arange(groups)
    weights = inside * sample.weighted(sample.trials)[:, None]
    weights /= np.maximum(weights.sum(axis=0), 1e-300)
    events, trials, share = sample.events @ inside, sample.trials @ inside, np.clip(sample.events @ weights, 0, 1)
    variance = np.diag(sample.survey.covariance(weights * (sample.events[:, None] - share)))
    limits = _compute_effective_limits(share, variance, trials, sample.survey.df, fit.level)
    return replace(
        compared,
        observed=Proportions(compared.observed.at, events, trials, *limits, np.where(trials > 0, share, np.nan)),
    )
