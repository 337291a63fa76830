"""Drawing one column's missing values, given the other columns.

Each draw first draws the imputation model itself, so that the sets differ by as much as it is uncertain. `known` and
`gaps` are (predictors, rows), standardised, with the intercept first and the outcome last.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from .. import limits
from ..common import Array, blocks
from ..design.coding import Variable
from ..errors import Fix, InputError
from .likelihood import FIRST, Evaluation
from .newton import newton

FEWEST_DONORS = 10
# Prior SDs of a log odds ratio between two levels. They keep the model of a rare level finite.
INTERCEPT_SD, PREDICTOR_SD, OUTCOME_SD = 10.0, 2.5, 5.0


class NumberDraws:
    """Predictive mean matching among patients with the same outcome, which keeps skewness, zeros and curved effects.

    The donors are reweighted by the Bayesian bootstrap, and both sides are predicted by one regression. Predicting the
    gaps by a perturbed one would push them all past the donors' range, on to a few extreme donors.
    """

    def __init__(self, observed: Array, known_outcomes: Array, gap_outcomes: Array) -> None:
        self.observed, self.distinct = observed, np.unique(observed)
        self.pools = []  # of donors, with the gaps that they serve
        for outcome in (0, 1):
            alike = np.flatnonzero(known_outcomes == outcome)
            donors = alike if len(alike) >= FEWEST_DONORS else np.arange(len(observed))
            self.pools.append((donors, np.flatnonzero(gap_outcomes == outcome)))

    def draw(self, known: Array, gaps: Array, random: np.random.Generator, settling: bool) -> Array:
        weights = random.standard_exponential(len(self.observed))
        weighted = known * np.sqrt(weights)
        gram, centred = weighted @ weighted.T, self.observed - self.observed.mean()
        beta = np.linalg.solve(gram + np.diag(1e-5 * np.diag(gram) + 1e-8), known @ (weights * centred))
        predicted, drawn = beta @ known, beta @ gaps
        for pool, takers in self.pools:
            donors = pool[_nearby(predicted[pool], weights[pool], drawn[takers], random)]
            # A donor lends their residual, so that a gap beyond all the donors is not pulled back to them.
            drawn[takers] += self.observed[donors] - predicted[donors]
        return self.distinct[np.searchsorted(self.distinct[:-1] / 2 + self.distinct[1:] / 2, drawn)]


def _nearby(predicted: Array, weights: Array, wanted: Array, random: np.random.Generator) -> Array:
    """For each wanted prediction, one of the √n donors around it, chosen by weight. Tied donors all take part."""
    order = np.argsort(predicted)
    ordered, reach = predicted[order], np.concatenate([[0], np.cumsum(weights[order])])
    size = min(len(order), max(FEWEST_DONORS, int(np.sqrt(len(order)))))
    rounding = 1e-10 * (ordered[-1] - ordered[0])
    first_tied, past_tied = (
        np.searchsorted(ordered, wanted - rounding),
        np.searchsorted(ordered, wanted + rounding, "right"),
    )
    start = np.clip((first_tied + past_tied - size) // 2, 0, len(order) - size)
    start, stop = np.minimum(start, first_tied), np.maximum(start + size, past_tied)
    point = reach[start] + random.random(len(wanted)) * (reach[stop] - reach[start])
    return order[np.clip(np.searchsorted(reach, point, "right") - 1, start, stop - 1)]


class LevelDraws:
    """Multinomial logistic regression, with its coefficients drawn from their normal approximation."""

    def __init__(self, variable: Variable, observed: Array) -> None:
        self.variable, self.observed = variable, observed.astype(np.intp)
        self.beta: Array | None = None
        self.information: Array | None = None

    def draw(self, known: Array, gaps: Array, random: np.random.Generator, settling: bool) -> Array:
        if self.variable.width == 0:
            return np.zeros(gaps.shape[1])
        # The information is the costly part, and hardly changes once the chain has settled.
        model = _Multinomial(
            known, self.observed, self._prior_precision(len(known)), None if settling else self.information
        )
        start = np.zeros(len(model.precision)) if self.beta is None else self.beta
        mode = newton(model, start, tolerance=0.05)
        self.beta = mode.beta[0]
        if model.information is None:
            self.information = mode.information[0]
            self.root = np.linalg.cholesky(self.information).T
        drawn = self.beta + solve_triangular(self.root, random.standard_normal(len(self.beta)), check_finite=False)
        below = np.cumsum(_level_chances(drawn, gaps)[0][:-1], axis=0)
        return (random.random(gaps.shape[1]) > below).sum(axis=0)

    def _prior_precision(self, predictors: int) -> Array:
        """The same for every pair of levels, whichever is the first."""
        others = self.variable.width
        if others * predictors > limits.IMPUTATION_COEFFICIENTS:
            raise InputError(
                "limit",
                f"Imputing “{self.variable.name}” needs {others * predictors:,} coefficients, and the limit is "
                f"{limits.IMPUTATION_COEFFICIENTS:,}.",
                "Merge some of its levels, use fewer predictors, or use complete cases.",
                [Fix("Use complete cases", {"missing": "complete"})],
            )
        spreads = np.array([INTERCEPT_SD, *[PREDICTOR_SD] * (predictors - 2), OUTCOME_SD])
        return np.kron(2 * (np.eye(others) - 1 / (others + 1)), np.diag(spreads**-2))


@dataclass(frozen=True, eq=False)
class _Multinomial:
    """A `Likelihood` with a normal prior. Each level but the first has a coefficient for every predictor."""

    x: Array  # (predictors, rows)
    levels: Array  # (rows,)
    precision: Array
    information: Array | None  # used in place of the exact one
    problems: int = 1

    def evaluate(self, beta: Array, which: Array = FIRST) -> Evaluation:
        chances, log_chances = _level_chances(beta[0], self.x)
        rows, pull = np.arange(len(self.levels)), self.precision @ beta[0]
        information = self._information(chances[1:]) if self.information is None else self.information.copy()
        value = log_chances[self.levels, rows].sum() - pull @ beta[0] / 2
        chances[self.levels, rows] -= 1
        return Evaluation(np.array([value]), -(chances[1:] @ self.x.T).reshape(1, -1) - pull, information[None])

    def _information(self, chances: Array) -> Array:
        information, width = self.precision.copy(), len(self.x)
        for rows in blocks(len(self.levels), 2**20 // len(information)):
            weighted = (chances[:, None, rows] * self.x[:, rows]).reshape(len(information), -1)
            information -= weighted @ weighted.T
            own = weighted @ self.x[:, rows].T
            for level in blocks(len(information), width):
                information[level, level] += own[level]
        return information


def _level_chances(beta: Array, x: Array) -> tuple[Array, Array]:
    """(levels, rows) probabilities, and their logarithms."""
    eta = np.vstack([np.zeros(x.shape[1]), beta.reshape(-1, len(x)) @ x])
    eta -= eta.max(axis=0)
    odds = np.exp(eta)
    total = odds.sum(axis=0)
    return odds / total, eta - np.log(total)
