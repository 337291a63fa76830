"""Newton's method with step shortening, on many nearby problems at a time. It is our only optimiser."""

from dataclasses import dataclass

import numpy as np

from ..common import Array
from .likelihood import Likelihood

RIDGE = 1e-13  # lets a step be found when a resample has lost a column; it does not move the optimum
LONGEST_STEP = 8.0  # on the standardised scale


@dataclass(frozen=True, eq=False)
class Optimum:
    """Of B problems with k coefficients each."""

    beta: Array  # (B, k)
    log_likelihood: Array  # (B,) with any penalty
    information: Array  # (B, k, k)
    last_step: Array  # (B, k)
    lagrange_multiplier: Array  # (B,) the log-likelihood's derivative by the constrained contrast
    converged: Array  # (B,)
    decrement: Array  # (B,) Newton's, squared: twice the rise that one more step would bring

    @property
    def settled(self) -> Array:
        """(B,) whether the log-likelihood is as good as final. On a nearly level ridge, `beta` converges slowly."""
        return self.converged | (np.isfinite(self.log_likelihood) & (self.decrement < 1e-5))


def newton(
    likelihood: Likelihood,
    start: Array,
    *,
    free: Array | None = None,
    constraint: Array | None = None,
    tolerance: float = 1e-9,
    max_steps: int = 200,
) -> Optimum:
    """Climb from `start`, (k,) or (B, k), until the squared Newton decrement is under `tolerance`.

    `free` (B, k) marks the coefficients that may move. `constraint` (B, k) is a contrast that keeps its starting value.
    """
    start = np.atleast_2d(start)
    count = max(likelihood.problems, len(start), *(len(given) for given in (free, constraint) if given is not None))
    active = np.arange(count)
    value, score, information = likelihood.evaluate(start, active)
    beta = np.broadcast_to(start, score.shape).copy()
    step, decrement, multiplier, length = np.zeros_like(beta), np.zeros(count), np.zeros(count), np.ones(count)
    for remaining in range(max_steps, -1, -1):
        step[active], multiplier[active] = _newton_step(
            score[active],
            information[active],
            *(None if given is None else given[active] for given in (free, constraint)),
        )
        decrement[active] = np.vecdot(step[active], score[active])
        active = active[~(np.abs(decrement[active]) < tolerance) & (length[active] > 1e-12)]
        if not len(active) or not remaining:
            break
        reach = np.maximum(LONGEST_STEP, np.abs(beta[active]).max(axis=1))
        shortened = length[active] * reach / np.maximum(reach, np.abs(step[active]).max(axis=1))
        trial = beta[active] + shortened[:, None] * step[active]
        new_value, new_score, new_information = likelihood.evaluate(trial, active)
        rose = new_value >= value[active] - 1e-12 * (1 + np.abs(value[active]))
        moved = active[rose]
        beta[moved], value[moved] = trial[rose], new_value[rose]
        score[moved], information[moved] = new_score[rose], new_information[rose]
        length[active] = np.where(rose, 1, length[active] / 3)
    converged = (np.abs(decrement) < tolerance) & np.isfinite(value)
    # The last step is too small to need checking, and taking it squares the error.
    beta, value = beta + step * converged[:, None], value + decrement / 2 * converged
    return Optimum(beta, value, information, step, multiplier, converged, np.abs(decrement))


def solve_free(information: Array, right: Array, free: Array | None = None) -> Array:
    """Solve (B, k, k) against (B, k, m) among the free coefficients; the others get 0."""
    identity = np.eye(information.shape[-1])
    ridge = RIDGE * np.trace(information, axis1=-2, axis2=-1)[..., None, None] / len(identity) + 1e-200
    if free is None:
        return np.linalg.solve(information + ridge * identity, right)
    both = free[:, :, None] & free[:, None, :]
    return np.linalg.solve(np.where(both, information + ridge * identity, identity), right * free[:, :, None])


def _newton_step(score: Array, information: Array, free: Array | None, constraint: Array | None) -> tuple[Array, Array]:
    if constraint is None:
        return solve_free(information, score[:, :, None], free)[:, :, 0], np.zeros(len(score))
    step, along = solve_free(information, np.stack([score, constraint], axis=2), free).transpose(2, 0, 1)
    multiplier = np.vecdot(constraint, step) / np.vecdot(constraint, along)
    return step - multiplier[:, None] * along, multiplier


def restricted_starts(beta: Array, information: Array, free: Array) -> Array:
    """(B, k) starts for smaller models: the best that a quadratic through the full solution suggests."""
    weighted_beta = np.broadcast_to((information @ beta)[:, None], (*free.shape, 1))
    return solve_free(information[None], weighted_beta, free)[:, :, 0]
