"""Textbook intervals and tests, by statsmodels. It is slow to import, so not before it is needed."""

import numpy as np

from ..common import Array


def exact_interval(events: Array, trials: Array, level: float) -> tuple[Array, Array]:
    """Clopper and Pearson's (1934) limits for each proportion. NaN for a group with no patients."""
    from statsmodels.stats.proportion import proportion_confint

    low, high = proportion_confint(events, np.maximum(trials, 1), 1 - level, "beta")
    return np.where(trials > 0, low, np.nan), np.where(trials > 0, high, np.nan)


def welch_p(patients: Array, means: Array, variances: Array) -> float | None:
    """Welch's (1951) analysis of variance, which for two groups is his t test. Each argument is (groups,)."""
    from statsmodels.stats.oneway import anova_generic

    return float(anova_generic(means, variances, patients).pvalue) if (variances > 0).all() else None
