"""Combining the profile likelihoods of imputed sets (CLIP; Heinze, Ploner and Beyea, 2013).

F(b) is the mean over the sets of the distribution function at each set's signed likelihood root for the value b. The
confidence limits are quantiles of F.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from ..common import Array, report_progress
from .firth import Maxima
from .likelihood import Likelihood
from .newton import newton, solve_free
from .profile import make_profile_error

MAX_ITERATIONS = 40
TOLERANCE = 0.02  # of the last step, in standard errors; the error that it leaves is of second order
MAX_STEP = 3.0  # in standard errors
BISECTIONS = 40


@dataclass(frozen=True, eq=False)
class ProfileProblem:
    """q contrasts of one fit."""

    likelihood: Likelihood
    maximum: Maxima
    contrasts: Array  # (q, parameters)
    scales: Array  # (q,) the design's standard error over the likelihood's, which divides the signed root
    df: Array  # (q,) of the t distribution of the scaled root; infinite for the normal


class _SignedRoots:
    """The signed roots of one fit at three values of each contrast, each search starting from the previous one."""

    def __init__(self, problem: ProfileProblem) -> None:
        self.problem, maximum = problem, problem.maximum
        self.constraints, self.scales = np.tile(problem.contrasts, (3, 1)), np.tile(problem.scales, 3)
        self.paths = solve_free(maximum.information, self.constraints.T[None])[0].T
        self.variances = np.vecdot(self.paths, self.constraints)
        self.estimates = self.constraints @ maximum.beta[0]
        self.beta = np.tile(maximum.beta, (len(self.constraints), 1))

    def evaluate(self, values: Array, active: Array) -> tuple[Array, Array, Array]:
        """Return the scaled signed roots at `values[active]`, their derivatives, and whether each search converged."""
        constraints, variances = self.constraints[active], self.variances[active]
        moves = (values[active] - np.vecdot(constraints, self.beta[active])) / variances
        starts = self.beta[active] + moves[:, None] * self.paths[active]
        held = newton(self.problem.likelihood, starts, constraint=constraints, tolerance=1e-5, max_steps=300)
        is_finite = np.isfinite(held.log_likelihood)  # a singular point cannot start the next search
        self.beta[active[is_finite]] = held.beta[is_finite]
        drops = np.clip(self.problem.maximum.log_likelihood - held.log_likelihood, 0, 1e6)
        roots = np.sqrt(2 * drops)
        slopes = np.where(roots > 0.1, np.abs(held.lagrange_multiplier) / np.maximum(roots, 0.1), variances**-0.5)
        signs = np.sign(values[active] - self.estimates[active])
        return signs * roots / self.scales[active], slopes / self.scales[active], held.settled


class _BracketedSearch:
    """Keeps each limit's steps inside a bracket, since a penalized profile may jump between local maxima."""

    def __init__(self, estimates: Array, se: Array) -> None:
        self.se, self.last_converged = se, estimates
        self.low, self.high = np.full(len(se), -np.inf), np.full(len(se), np.inf)

    def advance(self, active: Array, values: Array, steps: Array, converged: Array) -> tuple[Array, Array]:
        """Return the next values of the limits numbered `active`, and whether each is final.

        steps: proposed from `values`, in standard errors. Where a search has not `converged`, the value retreats.
        """
        low = self.low[active] = np.where(converged & (steps > 0), values, self.low[active])
        high = self.high[active] = np.where(converged & (steps < 0), values, self.high[active])
        self.last_converged[active[converged]] = values[converged]
        proposed, is_small = values + steps * self.se[active], np.abs(steps) <= TOLERANCE
        margin = np.where(np.isfinite(high - low), 0.1 * (high - low), 0)
        proposed = np.where(is_small, proposed, np.clip(proposed, low + margin, high - margin))
        is_done = converged & (is_small | (high - low <= TOLERANCE * self.se[active]))
        return np.where(converged, proposed, (values + self.last_converged[active]) / 2), is_done


def combine_profiles(problems: Sequence[ProfileProblem], wald_limits: Array, se: Array, level: float) -> Array:
    """Return (q, 3): each contrast's two-sided p-value against 0, and its lower and upper confidence limits.

    problems: one for each imputed set. wald_limits: (q, 2) starting values. se: (q,) pooled standard errors.
    """
    count, sets = len(se), list(map(_SignedRoots, problems))
    values, se, df = np.concatenate([np.zeros(count), *wald_limits.T]), np.tile(se, 3), np.tile(problems[0].df, 3)
    targets, active = np.repeat([np.nan, (1 - level) / 2, (1 + level) / 2], count), np.arange(3 * count)
    p_values, search = np.ones(count), _BracketedSearch(np.mean([roots.estimates for roots in sets], axis=0), se)
    for iteration in range(MAX_ITERATIONS):
        evaluated = []
        for index, signed_roots in enumerate(sets):
            report_progress("Combining the profile likelihoods", 1 - 0.5 ** (iteration + index / len(sets)))
            evaluated.append(signed_roots.evaluate(values, active))
        roots, slopes, converged = map(np.array, zip(*evaluated, strict=True))
        if not iteration:
            tails = [special.stdtr(df[:count], side * roots[:, :count]).mean(axis=0) for side in (1, -1)]
            p_values = 2 * np.min(tails, axis=0)
            active, roots, slopes, converged = (array[..., count:] for array in (active, roots, slopes, converged))
        steps = _solve_linearized(roots, slopes * se[active], df[active], targets[active])
        values[active], is_done = search.advance(active, values[active], steps, converged.all(axis=0))
        if not len(active := active[~is_done]):
            return np.column_stack([p_values, values[count : 2 * count], values[2 * count :]])
    raise make_profile_error()


def _solve_linearized(roots: Array, slopes: Array, df: Array, targets: Array) -> Array:
    """Return the steps (limits,) at which F reaches `targets` if each root (sets, limits) is linear in the step."""
    low, high = np.full(len(targets), -MAX_STEP), np.full(len(targets), MAX_STEP)
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        is_below = special.stdtr(df, roots + slopes * middle).mean(axis=0) < targets
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return (low + high) / 2
