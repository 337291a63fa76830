"""The likelihood of a logistic model with a normal intercept for each cluster, by adaptive Gauss-Hermite quadrature
(Pinheiro and Bates, 1995), with Louis's (1982) observed information.

A cluster's intercept is σz with z standard normal, so σ is one more coefficient, and 0 is a value like any other.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.sparse import csr_array
from scipy.special import expit

from ..common import Array
from ..design.model import Link
from .likelihood import FIRST, Binomial, Evaluation, probability

MODE_STEPS, MODE_TOLERANCE, LONGEST_MOVE = 60, 1e-4, 2.0  # the last is in log odds


@cache
def normal_nodes(count: int) -> tuple[Array, Array]:
    """Points and weights for a mean over the standard normal distribution."""
    nodes, weights = hermegauss(count)
    return nodes, weights / weights.sum()


def averaged_risk(eta: Array, sd: float) -> tuple[Array, Array, Array]:
    """The mean probability over the intercepts, and its derivatives by the linear predictor and by σ."""
    risk, by_eta, by_sd = np.zeros((3, *np.shape(eta)))
    for node, weight in zip(*normal_nodes(11 if sd < 0.6 else 25 if sd < 1.5 else 81), strict=True):
        p = expit(eta + sd * node)
        slope = weight * p * (1 - p)
        risk, by_eta, by_sd = risk + weight * p, by_eta + slope, by_sd + node * slope
    return risk, by_eta, by_sd


def mean_risk(link: Link, eta: Array, sd: float) -> Array:
    return averaged_risk(eta, sd)[0] if sd else probability(link, eta)


class Posterior(NamedTuple):
    """Of each cluster's z."""

    log_likelihood: Array  # (clusters,)
    nodes: Array  # (points, clusters)
    weights: Array  # (points, clusters), summing to 1 in each cluster
    p: Array  # (points, rows)


@dataclass(frozen=True, eq=False)
class RandomIntercept:
    """Its parameters are the coefficients, and then σ. The rows are sorted by cluster."""

    x: Array  # (rows, k), row-major
    events: Array
    trials: Array
    sizes: Array  # (clusters,) in rows
    starts: Array
    modes: Array  # (clusters,) of z, kept from one evaluation to the next as a start
    points: int = 5
    firth: bool = False  # adds Firth's penalty for the coefficients, that of the model without intercepts
    problems: int = 1

    @classmethod
    def of(cls, x: Array, events: Array, trials: Array, clusters: Array) -> Self:
        order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
        rows = np.ascontiguousarray(x[order]), events[order], trials[order]
        return cls(*rows, sizes, np.cumsum(sizes) - sizes, np.zeros(len(sizes)))

    def by_cluster(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, axis=-1)

    def by_row(self, values: Array) -> Array:
        return np.repeat(values, self.sizes, axis=-1)

    def residuals_and_information(self, eta: Array) -> tuple[Array, Array]:
        """(clusters,) of each one's own intercept."""
        expected = self.trials * (p := expit(eta))
        return self.by_cluster(self.events - expected), self.by_cluster(expected * (1 - p))

    def _curvature_at_modes(self, eta: Array, sd: float) -> Array:
        """Moves `modes` to the top of each cluster's posterior, which is concave."""
        reach = np.full(len(self.modes), LONGEST_MOVE / max(abs(sd), 1e-9))
        before = np.zeros(len(self.modes))
        for _ in range(MODE_STEPS):
            residuals, information = self.residuals_and_information(eta + self.by_row(sd * self.modes))
            curvature = 1 + sd * sd * information
            step = (sd * residuals - self.modes) / curvature
            reach = np.where(step * before < 0, np.abs(before) / 2, reach)  # so that it cannot swing to and fro
            before = np.clip(step, -reach, reach)
            self.modes[:] += before
            if (step * step * curvature).max() < MODE_TOLERANCE:
                break
        return curvature

    def posterior(self, parameters: Array) -> Posterior:
        eta, sd, (standard, weights) = self.x @ parameters[:-1], float(parameters[-1]), normal_nodes(self.points)
        spread = self._curvature_at_modes(eta, sd) ** -0.5
        nodes = self.modes + spread * standard[:, None]
        shifted = np.clip(eta + self.by_row(sd * nodes), -300, 300)
        odds = np.exp(shifted)
        logs = self.by_cluster(self.events * shifted - self.trials * np.log1p(odds))
        logs += np.log(spread) - nodes * nodes / 2 + (np.log(weights) + standard * standard / 2)[:, None]
        shares = np.exp(logs - (highest := logs.max(axis=0)))
        total = shares.sum(axis=0)
        return Posterior(highest + np.log(total), nodes, shares / total, odds / (1 + odds))

    def evaluate(self, beta: Array, which: Array = FIRST) -> Evaluation:
        beta = np.broadcast_to(beta, (len(which), beta.shape[1]))
        value, score, information = map(np.array, zip(*map(self._evaluate_one, beta), strict=True))
        if self.firth:
            penalized, plain = (
                Binomial(self.x, self.events, self.trials, firth=firth).evaluate(beta[:, :-1], np.arange(len(beta)))
                for firth in (True, False)
            )
            value += penalized.log_likelihood - plain.log_likelihood
            score[:, :-1] += penalized.score - plain.score
            information[:, :-1, :-1] += (penalized.information - plain.information) * np.isfinite(value)[:, None, None]
        return Evaluation(value, score, information)

    def _evaluate_one(self, parameters: Array) -> tuple[float, Array, Array]:
        """Return the unpenalized log-likelihood, its score (k + 1,) and its information (k + 1, k + 1)."""
        log_likelihood, nodes, weights, p = self.posterior(parameters)
        (rows, width), clusters = self.x.shape, len(self.sizes)
        residuals = self.events - self.trials * p
        # (points, clusters, k + 1): each cluster's score, were its z known to be at that node.
        scores, summing = (
            np.empty((self.points, clusters, width + 1)),
            csr_array((np.ones(rows), np.arange(rows), np.append(self.starts, rows))),
        )
        for at, own in enumerate(residuals):
            summing.data = own
            scores[at, :, :-1] = summing @ self.x
        scores[:, :, -1] = nodes * self.by_cluster(residuals)
        variances = self.by_row(weights) * self.trials * p * (1 - p)
        along_z = (variances * self.by_row(nodes)).sum(axis=0) @ self.x
        complete = np.block(
            [
                [self.x.T * variances.sum(axis=0) @ self.x, along_z[:, None]],
                [along_z, (self.by_cluster(variances) * nodes * nodes).sum()],
            ]
        )
        mean = np.einsum("qj,qjk->jk", weights, scores)
        scores -= mean
        scores *= np.sqrt(weights)[:, :, None]
        flat = scores.reshape(-1, width + 1)
        # Away from the maximum the likelihood can be convex in σ, where Newton's step would go downhill.
        values, axes = np.linalg.eigh(complete - flat.T @ flat)
        return log_likelihood.sum(), mean.sum(axis=0), axes * np.abs(values) @ axes.T
