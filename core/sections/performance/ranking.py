"""Patients in order of predicted probability, with ties pooled. Several statistics start here."""

from dataclasses import dataclass

import numpy as np

from ...common import Array, remembered
from ...estimators.fit import Fit
from ...estimators.result import Result
from ...numerics.classical import exact_interval
from ...numerics.likelihood import SMALLEST_P

RANKED_SETS = 16


@dataclass(frozen=True, eq=False)
class Ranking:
    score: Array  # distinct and rising
    events: Array
    trials: Array

    @property
    def patients(self) -> float:
        return float(self.trials.sum())

    @property
    def event_rate(self) -> float:
        return float(self.events.sum()) / self.patients

    def groups(self, count: int) -> Array:
        """Each score's group, cut at the patients' quantiles. Ties are never split, so fewer groups may form."""
        places = np.floor((self.patients - 1) * np.arange(1, count + 1) / count)
        cuts = np.unique(np.searchsorted(np.cumsum(self.trials), places, side="right"))
        return np.repeat(np.arange(len(cuts)), np.diff(cuts, prepend=-1))


@dataclass(frozen=True, eq=False)
class Proportions:
    """Observed proportions in groups of patients, with exact intervals."""

    at: Array  # the group's mean score
    events: Array
    trials: Array
    low: Array
    high: Array
    weighted: Array | None = None  # the proportions, in a survey

    @property
    def observed(self) -> Array:
        if self.weighted is not None:
            return self.weighted
        return np.divide(self.events, self.trials, out=np.full(len(self.at), np.nan), where=self.trials > 0)


def rank(score: Array, events: Array, trials: Array) -> Ranking:
    if (trials == 1).all() and ((events == 0) | (events == 1)).all():
        # To sort numbers is ten times as fast as to find their order. Equal ones are pooled below.
        of_events, score = np.sort(score[events == 1]), np.sort(score)
        events = np.bincount(np.searchsorted(score, of_events), minlength=len(score)).astype(float)
    else:
        order = np.argsort(score)
        score, events, trials = score[order], events[order], trials[order]
    # Scores that differ only by rounding, as equal cells of a saturated model do, are ties too.
    starts = np.flatnonzero(np.diff(score, prepend=-np.inf) > 1e-13 * np.abs(score))
    return Ranking(score[starts], np.add.reduceat(events, starts), np.add.reduceat(trials, starts))


@remembered
def ranked(fit: Fit) -> Ranking:
    return rank(fit.p, *map(fit.sample.weighted, (fit.sample.events, fit.sample.trials)))


def ranked_sets(result: Result) -> Ranking:
    """Under imputation, the pooled model in some completed sets, among which each patient is shared out."""
    if len(result.parts) == 1:
        return ranked(result.parts[0])
    parts = result.parts[:RANKED_SETS]
    risks = [part.risks(part.coding.matrix(part.sample.values) @ result.risk_result.estimates)[0] for part in parts]
    shares = (np.tile(counts / len(parts), len(parts)) for counts in (result.sample.events, result.sample.trials))
    return rank(np.clip(np.concatenate(risks), SMALLEST_P, 1 - SMALLEST_P), *shares)


def binned(ranking: Ranking, group: Array, level: float) -> Proportions:
    events, trials = np.bincount(group, ranking.events), np.bincount(group, ranking.trials)
    at = np.bincount(group, ranking.score * ranking.trials) / trials
    return Proportions(at, events, trials, *exact_interval(events, trials, level))


def bin_count(patients: float) -> int:
    return int(np.clip(np.sqrt(patients) / 1.5, 3, 10 if patients < 5000 else 20))
