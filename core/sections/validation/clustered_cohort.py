"""Intervals and the test of calibration in other patients who are clustered, by the jackknife over their clusters."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...analysis import Analysis
from ...common import Array
from ...estimators.inference import Interval, critical_value, f_test
from ..performance.ranking import rank
from ..prediction.fitted import Cohort
from .measures import Tested, tested

MIN_CLUSTERS, MAX_FOLDS = 3, 40
MEASURES = ("auc", "slope", "intercept")


def assign_folds(analysis: Analysis, cohort: Cohort) -> Array | None:
    """Return (rows used,) each row's fold of whole clusters, or None if `cohort` has too few known clusters."""
    name = next(iter(analysis.question.grouping), None)
    if name is None or name not in cohort.dataset.columns:
        return None
    clusters, distinct = pd.factorize(cohort.dataset.columns[name].values[cohort.used], use_na_sentinel=False)
    return clusters % MAX_FOLDS if len(distinct) >= MIN_CLUSTERS else None


def allow_for_clusters(
    measures: Tested, statistic: float, risks: Array, cohort: Cohort, folds: Array, level: float
) -> tuple[Tested, float]:
    """Return `measures` with intervals no narrower than the jackknife's, and the p-value of calibration.

    statistic: the likelihood-ratio statistic of calibration. It is divided by the larger design effect of the
    intercept and the slope, and referred to the F distribution.
    """
    df = int(folds.max())
    replicates = [
        tested(rank(risks[kept], cohort.events[kept], cohort.trials[kept]), level)
        for kept in (folds != fold for fold in range(df + 1))
    ]
    widened, design_effect = {}, 1.0
    for name in MEASURES:
        interval, values = getattr(measures, name), [getattr(replicate, name) for replicate in replicates]
        if not interval or not all(values):
            continue
        se = float(np.sqrt(df * np.var([value.estimate for value in values])))
        margin, (lowest, highest) = (
            float(critical_value(level, df)) * se,
            (0, 1) if name == "auc" else (-np.inf, np.inf),
        )
        low, high = min(interval.low, interval.estimate - margin), max(interval.high, interval.estimate + margin)
        widened[name] = Interval(interval.estimate, max(low, lowest), min(high, highest))
        if name != "auc":
            independent_se = (interval.high - interval.low) / (2 * float(critical_value(level)))
            design_effect = max(design_effect, (se / independent_se) ** 2)
    p = f_test(statistic / design_effect, 2, df).p
    assert p is not None
    return replace(measures, **widened), p  # type: ignore[arg-type]
