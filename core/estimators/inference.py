"""Intervals and tests. An interval and its p-value always come from one method."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from ..common import Array


@dataclass(frozen=True)
class Estimate:
    """On the link scale."""

    estimate: float
    se: float
    z: float
    p: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Linearized:
    """q smooth functions of one fit's parameters, to first order."""

    values: Array  # (q,)
    gradients: Array  # (q, k) derivatives by the standardized coefficients, then by any further parameter
    # (q, q) added to the delta-method covariance when the values are means over the sampled covariates.
    sampling_covariance: Array | None = None

    def transform(self, values: Array, jacobian: Array) -> Linearized:
        """Return the functions of these q quantities that have `values` (m,) and derivatives `jacobian` (m, q)."""
        covariance = self.sampling_covariance
        return Linearized(
            values, jacobian @ self.gradients, None if covariance is None else jacobian @ covariance @ jacobian.T
        )

    def combine(self, weights: Array) -> Linearized:
        """Return the linear combinations that the rows of `weights` (m, q) define."""
        return self.transform(weights @ self.values, weights)


@dataclass(frozen=True)
class TermTest:
    lr: float | None  # a likelihood-ratio test where the likelihood holds,
    wald: float | None  # and a Wald test where it does not
    df: int
    p: float | None  # None if neither can be had


def chi_squared_p(statistic: float, df: float) -> float:
    return float(special.chdtrc(df, max(statistic, 0)))


def critical_value(level: float, df: Array | float = np.inf) -> Array:
    """The half-width of a two-sided interval, in standard errors, for each of `df`."""
    return special.stdtrit(df, (1 + level) / 2)


def t_intervals(values: Array, variances: Array, df: Array | float, level: float) -> list[Estimate]:
    """One for each of (quantities,). Infinite degrees of freedom give the normal distribution."""
    se = np.sqrt(np.maximum(variances, 0))
    z = np.divide(values, se, out=np.zeros(len(se)), where=se > 0)
    margin = critical_value(level, df) * se
    columns = (values, se, z, 2 * special.stdtr(df, -np.abs(z)), values - margin, values + margin)
    return [Estimate(*row) for row in np.column_stack(columns).tolist()]


def rubins_rules(values: Array, variances: Array, complete_df: Array | float, level: float) -> list[Estimate]:
    """Of (sets, quantities), with Barnard and Rubin's (1999) degrees of freedom."""
    sets = len(values)
    between = (1 + 1 / sets) * values.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    missing_share = np.divide(between, total, out=np.zeros(len(total)), where=total > 0)
    observed_df = (complete_df + 1) / (complete_df + 3) * complete_df * (1 - missing_share)
    return t_intervals(values.mean(axis=0), total, 1 / (missing_share**2 / (sets - 1) + 1 / observed_df), level)


def wald_statistic(values: Array, covariance: Array) -> float | None:
    """bᵀV⁻¹b for (q,) and (q, q), or None if V is singular."""
    se = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(se, se)
    return (
        None if np.linalg.cond(correlation) > 1e12 else float(values / se @ np.linalg.solve(correlation, values / se))
    )


def f_test(statistic: float | None, count: int, df: float, shrinkage: float = 1) -> TermTest:
    """A Wald statistic of `count` coefficients, as F with `df` in its denominator."""
    if statistic is None or df <= 0:  # too few clusters or groups for so many coefficients
        return TermTest(None, None, count, None)
    return TermTest(None, statistic, count, float(special.fdtrc(count, min(df, 1e9), shrinkage * statistic / count)))


def likelihood_ratio_test(larger: float, smaller: float, df: int) -> TermTest:
    """From the two models' highest log-likelihoods."""
    lr = max(2 * float(larger - smaller), 0)
    return TermTest(lr, None, df, chi_squared_p(lr, df))


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float
