"""The binomial likelihood and its derivatives, for many sets of coefficients at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import logit, ndtr, ndtri

from ..common import PARALLEL_ROWS, PARTS, Array, blocks, side_by_side
from ..design.matrix import Design
from ..design.model import Link

# Past these the probability rounds to 0 or 1, or its exponential overflows.
ETA_BOUNDS = {"logit": (-700.0, 700.0), "probit": (-7.9, 7.9), "cloglog": (-30.0, 3.5)}
CACHE_VALUES = 2**15  # blocks of this many values stay in the processor's cache
MOST_PAIRED_COLUMNS = 64
MOST_KEPT_PRODUCTS = 2**23
SMALLEST_P = float(np.finfo(float).eps)
FIRST = np.arange(1)


class Evaluation(NamedTuple):
    """Of B problems with k coefficients each."""

    log_likelihood: Array  # (B,) with any penalty or log prior
    score: Array  # (B, k)
    information: Array  # (B, k, k) expected


class Likelihood(Protocol):
    @property
    def problems(self) -> int: ...

    def evaluate(self, beta: Array, which: Array = FIRST) -> Evaluation:
        """At `beta` (B, k) for the problems numbered `which` (B,). A single row of `beta` serves them all."""


class _LinkFunctions(NamedTuple):
    link: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    inverse_derivative: Callable[[Array], Array]


# statsmodels has these too, but importing it takes as long as fitting a million rows.
LINKS = {
    "logit": _LinkFunctions(logit, lambda eta: 1 / (1 + np.exp(-eta)), lambda eta: 0.5 / (1 + np.cosh(eta))),
    "probit": _LinkFunctions(ndtri, ndtr, lambda eta: np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)),
    "cloglog": _LinkFunctions(
        lambda p: np.log(-np.log1p(-p)), lambda eta: -np.expm1(-np.exp(eta)), lambda eta: np.exp(eta - np.exp(eta))
    ),
}


def probability(link: Link, eta: Array) -> Array:
    """The inverse link, for linear predictors of any shape."""
    return LINKS[link].inverse(np.clip(eta, *ETA_BOUNDS[link]))


def slope(link: Link, eta: Array) -> Array:
    """The probability's derivative by the linear predictor."""
    return LINKS[link].inverse_derivative(np.clip(eta, *ETA_BOUNDS[link]))


def linear(link: Link, p: Array | float) -> Array:
    """The link: the linear predictor that gives each probability. That of 0 or 1 is kept finite."""
    return np.asarray(LINKS[link].link(np.clip(p, SMALLEST_P, 1 - SMALLEST_P)))


def _log_likelihood(link: Link, eta: Array, p: Array, events: Array, trials: Array) -> Array:
    if link == "logit":  # one logarithm instead of two
        return np.vecdot(trials, np.log(p)) - np.vecdot(trials - events, eta)
    return np.vecdot(events, np.log(p)) + np.vecdot(trials - events, np.log1p(-p))


def _residuals_and_weights(link: Link, eta: Array, p: Array, events: Array, trials: Array) -> tuple[Array, Array]:
    """Each row's part in the score and in the expected information."""
    expected = trials * p
    residual, weight = events - expected, expected * (1 - p)
    if link == "logit":
        return residual, weight
    ratio = slope(link, eta) / (p * (1 - p))
    return residual * ratio, weight * ratio**2


@dataclass(frozen=True, eq=False)
class Recalibration:
    """An intercept and a slope on each problem's own score, for the same outcomes."""

    scores: Array  # (problems, rows)
    events: Array
    trials: Array
    link: Link

    @property
    def problems(self) -> int:
        return len(self.scores)

    def evaluate(self, beta: Array, which: Array = FIRST) -> Evaluation:
        beta, sums = np.broadcast_to(beta, (len(which), 2)), np.empty((6, len(which)))
        for batch in blocks(len(which), CACHE_VALUES // len(self.events)):
            x = self.scores[which[batch]]
            eta = np.clip(beta[batch, :1] + beta[batch, 1:] * x, *ETA_BOUNDS[self.link])
            rows = (self.link, eta, LINKS[self.link].inverse(eta), self.events, self.trials)
            residual, weight = _residuals_and_weights(*rows)
            sums[:, batch] = (
                _log_likelihood(*rows),
                residual.sum(axis=1),
                np.vecdot(residual, x),
                weight.sum(axis=1),
                np.vecdot(weight, x),
                np.vecdot(weight * x, x),
            )
        return Evaluation(sums[0], sums[1:3].T, sums[[3, 4, 4, 5]].T.reshape(-1, 2, 2))


@dataclass(frozen=True, eq=False)
class Binomial:
    """Without the binomial coefficients. Many problems may share `x`, each with its own outcomes or weights."""

    x: Array  # (rows, k)
    events: Array  # (rows,), or (problems, rows) for problems with their own outcomes
    trials: Array  # (rows,) the denominators
    link: Link = "logit"
    firth: bool = False
    precision: Array | None = None  # (k, k) of a normal prior centred on 0
    weights: Array | None = None  # (rows,) or (problems, rows): how many times each row counts
    _products: dict[tuple[int, int], Array] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, design: Design, link: Link, firth: bool = False) -> Binomial:
        sample = design.sample
        return cls(design.x, sample.events, sample.trials, link, firth, weights=sample.weights)

    @cached_property
    def weighted_counts(self) -> tuple[Array, Array]:
        """Events and trials. To the likelihood, a row that counts twice is a row with twice of each."""
        if self.weights is None:
            return self.events, self.trials
        return self.events * self.weights, self.trials * self.weights

    @property
    def problems(self) -> int:
        return len(np.atleast_2d(self.weighted_counts[0]))

    def evaluate(self, beta: Array, which: Array = FIRST) -> Evaluation:
        value, score, information = self._sums(beta, which, derivatives=2)
        if self.firth:
            with np.errstate(all="ignore"):
                self._add_jeffreys(beta, which, value, score, information)
        return Evaluation(value, score, information if self.precision is None else information + self.precision)

    def value(self, beta: Array) -> Array:
        return self._sums(beta, np.arange(len(beta)), derivatives=0)[0]

    def value_and_score(self, beta: Array) -> tuple[Array, Array]:
        return self._sums(beta, np.arange(len(beta)), derivatives=1)[:2]

    def _blocks(self, beta: Array, which: Array) -> Iterator[tuple[slice, slice, Array, Array, Array]]:
        height = min(len(self.x), 8192 if len(which) < 8 else 512)
        for rows in blocks(len(self.x), height):
            for batch in blocks(len(which), CACHE_VALUES // height):
                eta = (beta if len(beta) == 1 else beta[batch]) @ self.x[rows].T
                np.clip(eta, *ETA_BOUNDS[self.link], out=eta)
                events, trials = (a[which[batch], rows] if a.ndim == 2 else a[rows] for a in self.weighted_counts)
                yield rows, batch, eta, events, trials

    def _sums(self, beta: Array, which: Array, derivatives: int) -> tuple[Array, Array, Array]:
        if len(self.x) < PARALLEL_ROWS:
            value, score, information = self._sums_in_blocks(beta, which, derivatives)
        else:  # always the same parts, so that the rounding does not depend on the machine
            events, trials = self.weighted_counts
            parts = (
                Binomial(self.x[rows], events[..., rows], trials[..., rows], self.link)
                for rows in blocks(len(self.x), len(self.x) // PARTS + 1)
            )
            sums = side_by_side(lambda part: part._sums_in_blocks(beta, which, derivatives), parts, len(self.x))
            value, score, information = (np.sum(each, axis=0) for each in zip(*sums, strict=True))
        if self.precision is not None:
            prior_score = beta @ self.precision
            value, score = value - np.vecdot(prior_score, beta) / 2, score - prior_score
        return value, score, information

    def _sums_in_blocks(self, beta: Array, which: Array, derivatives: int) -> tuple[Array, Array, Array]:
        count, width = len(which), self.x.shape[1]
        paired = self._is_paired(count)
        value, score = np.zeros(count), np.zeros((count, width))
        information = np.zeros((count, 0 if derivatives < 2 else width * (width + 1) // 2 if paired else width**2))
        for rows, batch, eta, events, trials in self._blocks(beta, which):
            p = LINKS[self.link].inverse(eta)
            value[batch] += _log_likelihood(self.link, eta, p, events, trials)
            if not derivatives:
                continue
            residual, weight = _residuals_and_weights(self.link, eta, p, events, trials)
            score[batch] += residual @ self.x[rows]
            if derivatives == 2:
                information[batch] += self._weighted_products(rows, weight, paired)
        return value, score, self._square(information, paired) if derivatives == 2 else information

    def _add_jeffreys(self, beta: Array, which: Array, value: Array, score: Array, information: Array) -> None:
        """Firth's penalty, half the log determinant of the information."""
        width, paired = self.x.shape[1], self._is_paired(len(which))
        sign, log_determinant = np.linalg.slogdet(information)
        value += log_determinant / 2
        inverse = np.linalg.inv(np.where(sign[:, None, None] > 0, information, np.eye(width)))
        folded = (inverse * (2 - np.eye(width)))[:, *np.triu_indices(width)]
        extra, total = np.zeros((len(which), folded.shape[1] if paired else width**2)), np.zeros(len(which))
        for rows, batch, eta, _, trials in self._blocks(beta, which):
            x, p = self.x[rows], LINKS[self.link].inverse(eta)
            weight, log_slope = p * (1 - p), 1 - 2 * p  # the weight of one trial, and its logarithm's derivative
            if self.link != "logit":
                dp_deta = slope(self.link, eta)
                log_slope = 2 * (-eta if self.link == "probit" else 1 - np.exp(eta)) - dp_deta * log_slope / weight
                weight = dp_deta**2 / weight
            eta_variance = folded[batch] @ self._pairs(rows) if paired else np.vecdot(x @ inverse[batch], x)
            leverage = trials * weight * eta_variance
            total[batch] += np.abs(leverage).sum(axis=1)
            score[batch] += (leverage * log_slope / 2) @ x
            # The penalty acts like `leverage` more trials in each row; its exact curvature would cost k times more.
            extra[batch] += self._weighted_products(rows, leverage * weight, paired)
        information += self._square(extra, paired)
        # Leverages add up to k, unless a wild step has left the information singular. That step then counts as a fall.
        singular = ~((sign > 0) & (np.abs(total - width) < 0.01))
        value[singular], score[singular], information[singular] = -np.inf, 0, np.eye(width)

    def _is_paired(self, count: int) -> bool:
        """With many problems, all their information matrices are one product with the columns' pairwise products."""
        return count >= 8 and self.x.shape[1] <= MOST_PAIRED_COLUMNS

    def _pairs(self, rows: slice) -> Array:
        key = (rows.start, rows.stop)
        if key not in self._products:
            first, second = np.triu_indices(self.x.shape[1])
            if len(first) * len(self.x) > MOST_KEPT_PRODUCTS:
                self._products.clear()
            columns = np.ascontiguousarray(self.x[rows].T)
            self._products[key] = columns[first] * columns[second]
        return self._products[key]

    def _weighted_products(self, rows: slice, weights: Array, paired: bool) -> Array:
        if paired:
            return weights @ self._pairs(rows).T
        scaled = (self.x[rows].T * root for root in np.sqrt(np.abs(weights)))
        return np.array([(columns @ columns.T).ravel() for columns in scaled])

    def _square(self, flat: Array, paired: bool) -> Array:
        width = self.x.shape[1]
        if not paired:
            return flat.reshape(-1, width, width)
        places = np.zeros((width, width), np.intp)
        places[np.triu_indices(width)] = np.arange(flat.shape[1])
        return flat[:, np.maximum(places, places.T)]


def linear_predictor(x: Array, beta: Array) -> Array:
    """(rows,) from (rows, k) and (k,). Column by column, since a matrix product may round equal rows apart."""
    eta = np.zeros(len(x))
    for rows in blocks(len(x), 2**15):
        for column, coefficient in zip(x[rows].T, beta, strict=True):
            eta[rows] += column * coefficient
    return eta


@dataclass(frozen=True, eq=False)
class Quadratic:
    """A log-likelihood's parabola at its maximum, which costs nothing to evaluate however many rows there are."""

    beta: Array  # (k,)
    highest: float
    information: Array  # (k, k)
    problems: int = 1

    def evaluate(self, beta: Array, which: Array = FIRST) -> Evaluation:
        away = np.broadcast_to(self.beta - beta, (len(which), len(self.beta)))
        score = away @ self.information
        return Evaluation(
            self.highest - np.vecdot(score, away) / 2, score, np.tile(self.information, (len(which), 1, 1))
        )
