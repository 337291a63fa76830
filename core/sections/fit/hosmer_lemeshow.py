"""Hosmer and Lemeshow's (1980) test: observed against expected events in groups of similar fitted probability."""

from dataclasses import dataclass

import numpy as np

from ...common import Array, remembered
from ...estimators.estimator import LIKELIHOOD
from ...estimators.fit import Fit
from ...estimators.inference import chi_squared_p
from ..performance.ranking import ranked


@dataclass(frozen=True, eq=False)
class HosmerLemeshow:
    statistic: float | None  # None with fewer than three groups
    df: int | None
    p: float | None
    highest: Array  # (groups,) fitted probability
    patients: Array
    observed: Array
    expected: Array


@remembered
def hosmer_lemeshow(fit: Fit, groups: int = 10) -> HosmerLemeshow:
    ranking = ranked(fit)
    group = ranking.groups(groups)
    patients, observed = np.bincount(group, ranking.trials), np.bincount(group, ranking.events)
    expected = np.bincount(group, ranking.trials * ranking.score)
    highest = ranking.score[np.cumsum(np.bincount(group)) - 1]
    if len(patients) < 3:
        return HosmerLemeshow(None, None, None, highest, patients, observed, expected)
    variance = expected * np.bincount(group, ranking.trials * (1 - ranking.score)) / patients
    statistic, df = float(((observed - expected) ** 2 / variance).sum()), len(patients) - 2
    p = chi_squared_p(statistic, df) if fit.provides(LIKELIHOOD) else None
    return HosmerLemeshow(statistic, df, p, highest, patients, observed, expected)
