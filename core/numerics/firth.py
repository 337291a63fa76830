"""Finding the highest of the maxima of Firth's penalised likelihood.

The penalty is not concave. In a small sample with many coefficients there is a local maximum for each set of rows that
can carry the information, and Newton's method stops at whichever is nearest.
"""

from typing import NamedTuple

import numpy as np

from ..common import Array
from .likelihood import Binomial, Likelihood
from .newton import Optimum, newton

CONCAVE_BELOW = 2.0  # the largest standard error of a row's linear predictor; no second maximum was seen under 3
MOST_STARTS = 150
WORK = 80_000_000  # bounds starts × searches × rows × k², which keeps the whole to a few seconds
SMALLEST_GAIN = 1e-3


class Maxima(NamedTuple):
    beta: Array  # (B, k)
    log_likelihood: Array  # (B,)
    information: Array  # (B, k, k)


def firth_maximum(likelihood: Binomial, start: Array, tolerance: float) -> Optimum:
    """The highest maximum that can be found, from `start` (k,) and then from other starts."""
    optimum = newton(likelihood, start, tolerance=tolerance, max_steps=2000)
    while optimum.converged[0]:
        local = Maxima(optimum.beta, optimum.log_likelihood, optimum.information)
        beta, is_higher = higher_maxima(likelihood, optimum.beta[0], optimum.information[0], local)
        if not is_higher[0]:
            break
        optimum = newton(likelihood, beta, tolerance=tolerance, max_steps=2000)
    return optimum


def refit_intercepts(likelihood: Likelihood, beta: Array) -> Optimum:
    """Maximize the unpenalized `likelihood` over the intercept alone, for each row of `beta` (B, k).

    Applied to Firth's estimates this is FLIC (Puhr and others, 2017): the mean fitted risk is then the observed one.
    """
    return newton(likelihood, beta, free=np.broadcast_to(np.arange(beta.shape[1]) == 0, beta.shape), tolerance=1e-12)


def higher_maxima(
    likelihood: Binomial, centre: Array, information: Array, local: Maxima, constraint: Array | None = None
) -> tuple[Array, Array]:
    """Climb from other starts, for each of B local maxima. Gives the best points (B, k), and which are higher (B,).

    `centre` (k,) and `information` (k, k) are the fit's. `constraint` (B, k) is a contrast that keeps its value.
    """
    (rows, width), problems = likelihood.x.shape, np.arange(len(local.beta))
    # The fit is one search, where the profile limits are about k of them, so it can afford more starts.
    count = (
        min(MOST_STARTS, WORK // (rows * width**3))
        if constraint is not None
        else min(40 * width, WORK // (rows * width**2))
    )
    covariance = np.linalg.inv(information)
    if not count or np.vecdot(likelihood.x @ covariance, likelihood.x).max() < CONCAVE_BELOW**2:
        return local.beta, np.zeros(len(problems), bool)
    released = _released(likelihood, local, min(width, (count + 1) // 2))
    starts = np.concatenate([released, _scattered(centre, covariance, local, count - len(released))])
    if constraint is not None:
        path = constraint @ covariance
        starts += path * (np.vecdot(constraint, local.beta - starts) / np.vecdot(constraint, path))[:, :, None]
        constraint = np.tile(constraint, (len(starts), 1))
    climbed = newton(
        likelihood, starts.reshape(-1, width), constraint=constraint, tolerance=SMALLEST_GAIN, max_steps=60
    )
    values = np.nan_to_num(climbed.log_likelihood, nan=-np.inf).reshape(len(starts), -1)
    best = values.argmax(axis=0)
    return climbed.beta.reshape(starts.shape)[best, problems], values[
        best, problems
    ] > local.log_likelihood + SMALLEST_GAIN


def _released(likelihood: Binomial, local: Maxima, count: int) -> Array:
    """(count, B, k) starts, in each of which one row of high leverage is moved far towards its own outcome."""
    x, problems = likelihood.x, np.arange(len(local.beta))
    side = np.sign(2 * likelihood.events - likelihood.trials)  # +1 where most had the event
    paths = x @ np.linalg.inv(local.information)  # (B, rows, k) the cheapest way to move each row
    variance, eta = np.vecdot(paths, x), local.beta @ x.T
    movable = variance**2 * np.exp(-np.abs(eta)) * (side * eta > 0)
    chosen = np.argsort(-movable, axis=1)[:, :count].T
    return local.beta + paths[problems, chosen] * (5 * side[chosen] / variance[problems, chosen])[:, :, None]


def _scattered(centre: Array, covariance: Array, local: Maxima, count: int) -> Array:
    """(count, B, k) starts around the fit, around each maximum, and beyond. They are the same every time."""
    random = np.random.default_rng(0)
    noise = random.standard_normal((count, 1, len(centre))) @ np.linalg.cholesky(covariance).T
    stretch, spread, towards_local = (
        random.uniform(low, high, (count, 1, 1)) for low, high in ((0.3, 4), (0, 2), (0, 1))
    )
    return stretch * (centre + towards_local**3 * (local.beta - centre) + spread * noise)
