"""Profile-likelihood intervals, and the likelihood-ratio tests that go with them."""

import numpy as np

from ..common import Array, report_progress
from ..errors import Fix, InputError
from ..numerics.firth import Maxima, higher_maxima
from ..numerics.likelihood import Binomial
from ..numerics.newton import newton, solve_free
from .likelihood import Likelihood

BEYOND_DOUBT = 40  # a signed root this large has a p-value that rounds to 0
MOST_SEARCHES = 20


def profile(likelihood: Likelihood, mle: Maxima, contrasts: Array, critical_values: Array) -> Array:
    """Return (contrasts, 3): the root of the likelihood-ratio statistic against 0, and the two confidence limits.

    `mle` holds the one maximum. `contrasts` is (contrasts, k). A limit lies where the root reaches that contrast's
    entry in `critical_values`.
    """
    walks = _Walks(likelihood, mle, contrasts, critical_values)
    active = np.arange(len(walks.goal))
    walks.finish(active)
    for _ in range(MOST_SEARCHES):
        if not len(active := walks.move_to_higher_maxima(active)):
            break
        walks.finish(active)
    _, low, high = ((walks.centre + walks.sign * walks.goal) * walks.se).reshape(3, -1)
    return np.column_stack([walks.signed_root(walks.is_test), low, high])


def make_profile_error() -> InputError:
    """Return the refusal for a profile limit whose search did not converge."""
    return InputError(
        "not_converged",
        "A profile-likelihood interval could not be found.",
        "Use Wald intervals, or simplify the model.",
        [Fix("Use Wald intervals", {"intervals": "wald"})],
    )


class _Walks:
    """Three walks from the maximum along each contrast: to 0 for the test, and down and up to the limits.

    Distances are in standard errors. At each stop the contrast is held, and the other directions are maximised.
    """

    def __init__(self, likelihood: Likelihood, mle: Maxima, contrasts: Array, critical_values: Array) -> None:
        count = len(contrasts)
        self.mle, self.likelihood = mle, likelihood
        self.critical = np.tile(critical_values, 3)
        self.se = np.tile(np.sqrt(np.vecdot(contrasts @ np.linalg.inv(mle.information[0]), contrasts)), 3)
        self.constraint = np.tile(contrasts, (3, 1)) / self.se[:, None]
        self.centre = self.constraint @ mle.beta[0]
        self.sign = np.concatenate([-np.sign(self.centre[:count]), -np.ones(count), np.ones(count)])
        self.is_test = np.arange(3 * count) < count
        self.goal = np.where(self.is_test, np.abs(self.centre), self.critical)  # the next distance to try
        self.reached, self.inside, self.outside = np.zeros(3 * count), np.zeros(3 * count), np.full(3 * count, np.inf)
        self.beta, self.log_likelihood = np.tile(mle.beta, (3 * count, 1)), np.tile(mle.log_likelihood, 3 * count)
        self.information = np.tile(mle.information, (3 * count, 1, 1))

    def signed_root(self, which: Array) -> Array:
        return np.sqrt(2 * np.maximum(self.mle.log_likelihood - self.log_likelihood[which], 0))

    def finish(self, active: Array) -> None:
        for attempt in range(100):
            report_progress("Profiling the likelihood", 1 - 0.5**attempt)
            if not len(active := active[~self._step(active)]):
                return
        raise make_profile_error()

    def _step(self, active: Array) -> Array:
        """Go to each goal, and set the next. Returns which walks have ended."""
        here, constraint, sign, is_test = (
            self.goal[active],
            self.constraint[active],
            self.sign[active],
            self.is_test[active],
        )
        path = solve_free(self.information[active], constraint[:, :, None])[:, :, 0]
        move = sign * (here - self.reached[active]) / np.vecdot(path, constraint)
        held = newton(
            self.likelihood,
            self.beta[active] + move[:, None] * path,
            constraint=constraint,
            tolerance=1e-8,
            max_steps=500,
        )
        ok = held.settled
        self.reached[active[ok]], self.log_likelihood[active[ok]] = here[ok], held.log_likelihood[ok]
        self.beta[active[ok]], self.information[active[ok]] = held.beta[ok], held.information[ok]
        # Newton's method on the signed root of the likelihood ratio, which is nearly straight, inside a bracket.
        root, critical = self.signed_root(active), self.critical[active]
        short = ok & (root < critical)
        inside = self.inside[active] = np.where(short, here, self.inside[active])
        outside = self.outside[active] = np.where(short, self.outside[active], here)
        proposed = here + (critical - root) * root / np.maximum(-sign * held.lagrange_multiplier, 1e-12)
        trusted = ok & (root > 0) & (proposed >= inside) & (proposed <= np.minimum(outside, 3 * here))
        limit_goal = np.where(trusted, proposed, np.minimum((inside + outside) / 2, 2 * here))
        at_limit = trusted & (np.abs(critical - root) < 1e-3) | ok & (outside - inside < 1e-7)
        # A test that fails from afar is approached in halves.
        zero = np.abs(self.centre[active])
        self.goal[active] = np.where(is_test, np.where(ok, zero, (self.reached[active] + here) / 2), limit_goal)
        return np.where(is_test, ok & ((here >= zero) | (root >= BEYOND_DOUBT)), at_limit)

    def move_to_higher_maxima(self, ended: Array) -> Array:
        """Under Firth's penalty a walk may have followed a lower ridge. Returns those that must go on."""
        if not isinstance(self.likelihood, Binomial) or not self.likelihood.firth:
            return ended[:0]
        local = Maxima(self.beta[ended], self.log_likelihood[ended], self.information[ended])
        beta, is_higher = higher_maxima(
            self.likelihood, self.mle.beta[0], self.mle.information[0], local, self.constraint[ended]
        )
        again = ended[is_higher]
        self.beta[again], self.goal[again] = beta[is_higher], self.reached[again]
        self.inside[again], self.outside[again] = 0, np.inf
        return again
