"""Whether a likelihood is so lopsided that Wald intervals mislead (Hauck and Donner, 1977).

That is taken to be so when a 95% profile limit lies more than one standard error from the Wald limit. For comparison, a
cell with one event gives about 0.8.
"""

from dataclasses import replace

import numpy as np

from ..common import Array, remembered
from ..errors import quoted
from ..numerics.newton import newton
from ..numerics.separation import Separation
from .fit import Fit

CRITICAL = 1.959964  # at 95% whatever the study's level, which must not change the method
# A row's weight changes by at most the exponential of the move in its linear predictor. So the likelihood stays close
# to a parabola along any coefficient whose standard error moves no row by this much.
HARMLESS_MOVE = 0.7


@remembered
def near_separation(fit: Fit) -> Separation | None:
    """`fit` is by maximum likelihood. The intercept is not judged."""
    if fit.is_separation_ruled_out:
        return None
    maximum, coefficient_count = fit.maximum, len(fit.solution)
    covariance = np.linalg.inv(maximum.information[0])
    se = np.sqrt(np.diag(covariance))
    paths = covariance / se  # column j: how all the coefficients follow when the j-th moves by its standard error
    is_suspect = _moves_a_row(fit, paths[:coefficient_count, :coefficient_count])
    suspects = [index for index in np.flatnonzero(is_suspect).tolist() if fit.coding.coefficients[index].term]
    if not suspects:
        return None
    # The profile limit must lie between these distances, on each side.
    distances = np.repeat([CRITICAL - 1, CRITICAL + 1, 1 - CRITICAL, -1 - CRITICAL], len(suspects))
    held = np.tile(suspects, 4)
    starts = maximum.beta + distances[:, None] * paths.T[held]
    constrained = newton(fit.likelihood(), starts, free=~np.eye(len(se), dtype=bool)[held], tolerance=1e-4)
    past_limit = 2 * (fit.log_likelihood - constrained.log_likelihood) > CRITICAL**2
    lopsided = held[np.where(np.abs(distances) > CRITICAL, ~past_limit, past_limit & constrained.converged)]
    columns = tuple(dict.fromkeys(name for at in sorted(lopsided) for name in fit.coding.coefficients[at].term))
    if not columns:
        return None
    titles = quoted(fit.coding.by_name[name].title for name in columns)
    cause = f"some outcomes can be told almost without error, so a few patients decide the estimate for {titles}"
    return Separation(columns, cause, near=True)


def use_profile_if_near_separated(fit: Fit) -> Fit:
    """Return the maximum-likelihood `fit` with profile intervals if Wald's would mislead and none were chosen."""
    estimator = fit.estimator
    if estimator.model.intervals or "intervals" not in estimator.accepts or not near_separation(fit):
        return fit
    return replace(fit, estimator=estimator.changed(intervals="profile"))


def _moves_a_row(fit: Fit, paths: Array) -> Array:
    """(k,) whether each path moves some row's linear predictor far."""
    x = fit.design.compact.x
    reach = 2 if fit.sample.strata is not None else 1  # in a matched set, differences between rows count
    # Only a long row can be moved far, and in a large study few rows are long enough.
    long_rows = np.einsum("ij,ij->i", x, x) * np.vecdot(paths.T, paths.T).max() > (HARMLESS_MOVE / reach) ** 2
    return reach * np.abs(x[long_rows] @ paths).max(axis=0, initial=0) > HARMLESS_MOVE
