"""By how much clustering or overdispersion multiplies a variance, against independent patients (Kish, 1965)."""

from dataclasses import dataclass

import numpy as np

from .estimator import LIKELIHOOD
from .fit import Fit


@dataclass(frozen=True)
class DesignEffects:
    """Variance ratios, each at least 1."""

    slopes: float = 1  # the mean generalized design effect of the coefficients, without the intercept
    event_rate: float = 1


def compute_design_effects(fit: Fit) -> DesignEffects:
    """Return the design effects of the unweighted `fit`; both are 1 if its rows are independent and binomial."""
    if fit.provides(LIKELIHOOD):
        return DesignEffects()
    x, sample, slopes = fit.design.x, fit.sample, slice(int(fit.coding.intercept), None)
    independent = np.linalg.inv((x.T * fit.working_weights) @ x)[slopes, slopes]
    ratios = np.diag(np.linalg.solve(independent, fit.solution_covariance[slopes, slopes]))
    rate_effect = fit.dispersion
    if sample.clusters is not None:
        events, trials = sample.count_by_cluster(np.zeros(len(x), int), 1)
        rate, cluster_count = sample.event_rate, len(events)
        variance = ((events - rate * trials) ** 2).sum() * cluster_count / (cluster_count - 1)
        rate_effect = variance / (sample.patients * rate * (1 - rate))
    return DesignEffects(max(1.0, float(ratios.sum()) / max(len(ratios), 1)), max(1.0, float(rate_effect)))
