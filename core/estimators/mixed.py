"""A random intercept for each centre, surgeon or patient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from ..common import Array
from ..data.steps.writer import Writer
from ..design.matrix import Design
from ..design.plan import Plan
from ..errors import Finding, Fix, InputError, counted
from ..numerics.firth import Maxima, firth_maximum
from ..numerics.likelihood import Binomial, Likelihood
from ..numerics.mixed import RandomIntercept, averaged_risk
from ..numerics.newton import Optimum, newton
from ..numerics.separation import Separation
from .estimator import COMPARABLE, DEVIANCE, LIKELIHOOD, ONE_FIT, REFIT, RISK, ROW_FIT, UNWEIGHTED
from .fit import Fit
from .glm import maximum_likelihood, null_solution, tolerance
from .inference import Linearized
from .mixed_scripts import write_mixed_script
from .penalty import PenalizableEstimator
from .result import Result

POINTS = (5, 11, 25, 61, 121)  # more are taken until the estimates stay put
SETTLED = 0.02  # standard errors that the last, finer rule may move an estimate; its own error is far smaller
LARGEST_SD = 15


@dataclass(eq=False)
class MixedFit(Fit):
    sd: float = 0.0
    whole_covariance: Array = field(default_factory=lambda: np.zeros((0, 0)))  # (k + 1, k + 1), with the SD last
    gain: float = 0.0  # in log-likelihood, over no intercepts
    points: int = POINTS[1]

    design_sources = ("pinheiro", "li_redden")
    likelihood_name = "maximum likelihood with adaptive Gauss-Hermite quadrature"
    penalized_likelihood_name = "adaptive Gauss-Hermite quadrature, with Firth's penalty on the coefficients"
    footnotes = {"estimates": "Odds ratios compare patients of the same cluster; risks are averages over the clusters."}

    @property
    def intercept_sd(self) -> float:
        return self.sd

    def build_likelihood(self, firth: bool) -> Likelihood:
        """An SD that is estimated as 0 is held there."""
        if not self.sd:
            return super().build_likelihood(firth)
        return replace(_likelihood(self.design), points=self.points, firth=firth)

    @property
    def maximum(self) -> Maxima:
        if not self.sd:
            return super().maximum
        parameters, information = np.append(self.solution, self.sd), np.linalg.inv(self.whole_covariance)
        return Maxima(parameters[None], np.array([self.log_likelihood]), information[None])

    def with_parameters(self, parameters: Array, covariance: Array) -> Self:
        count = len(self.solution)
        whole_covariance = np.pad(covariance, (0, count + 1 - len(covariance)))
        fit = super().with_parameters(parameters[:count], covariance[:count, :count])
        return replace(fit, whole_covariance=whole_covariance)

    @cached_property
    def is_between(self) -> Array:
        """(k,) whether each column is constant within every cluster."""
        return _find_between_columns(self.design)

    @property
    def between_df(self) -> int:
        """The clusters less the columns that are constant within them (Li and Redden, 2015)."""
        return self.clusters - int(self.is_between.sum())

    @cached_property
    def _between_covariance(self) -> Array:
        """(k + 1, k + 1) the part of `whole_covariance` that would remain if the within-cluster effects were known."""
        covariance, within = self.whole_covariance, np.flatnonzero(~self.is_between)
        shared = covariance[within]
        return covariance - shared.T @ np.linalg.solve(shared[:, within], shared)

    def _compute_between_shares(self, gradients: Array) -> Array:
        """Return (q,) the share of each variance that rests on the number of clusters.

        It is 0 for a contrast of within-cluster columns, and is taken as 1 for a contrast of the other columns.
        """
        count, design = gradients.shape[1], self.design
        between, total = (
            np.vecdot(gradients @ covariance[:count, :count], gradients)
            for covariance in (self._between_covariance, self.whole_covariance)
        )
        shares = np.divide(between, total, out=np.zeros(len(total)), where=total > 0)
        # The weights on the columns in their own units, up to each column's scale.
        offsets = gradients[:, :1] * design.centre / design.scale
        weights = np.abs(gradients[:, : len(self.solution)] + offsets)
        is_negligible = weights <= 1e-9 * (np.abs(offsets) + weights.max(axis=1, keepdims=True))
        return np.where(is_negligible[:, ~self.is_between].all(axis=1), 1.0, np.clip(shares, 0, 1))

    def _inflate(self, linearized: Linearized) -> Linearized:
        """Multiply the between-cluster share of each variance by G / (G − q), which approximates REML."""
        shares = self._compute_between_shares(linearized.gradients)
        factors = np.sqrt(1 + (self.clusters / self.between_df - 1) * shares)
        return replace(linearized, gradients=linearized.gradients * factors[:, None])

    def compute_variances(self, linearized: Linearized) -> Array:
        return super().compute_variances(self._inflate(linearized))

    def compute_covariance(self, linearized: Linearized) -> Array:
        return super().compute_covariance(self._inflate(linearized))

    def degrees_of_freedom(self, contrasts: Array) -> Array:
        """Satterthwaite's, with the within-cluster share of the variance taken as known."""
        shares = self._compute_between_shares(contrasts)
        return np.divide(self.between_df, shares**2, out=np.full(len(shares), np.inf), where=shares > 1e-6)

    def saved_degrees_of_freedom(self) -> float:
        return self.between_df

    @cached_property
    def solution_covariance(self) -> Array:
        return self.inverse_information + (self.clusters / self.between_df - 1) * self._between_covariance[:-1, :-1]

    def parameter_covariance(self, count: int) -> Array:
        return self.whole_covariance[:count, :count]

    def risks(self, eta: Array) -> tuple[Array, ...]:
        return averaged_risk(eta, self.sd)

    @cached_property
    def intercepts(self) -> tuple[Array, Array]:
        """(clusters,) the mean and the SD of each one's posterior, with the estimates taken as known."""
        posterior = replace(_likelihood(self.design), points=self.points).posterior(np.append(self.solution, self.sd))
        mean = (posterior.weights * posterior.nodes).sum(axis=0)
        return self.sd * mean, self.sd * np.sqrt((posterior.weights * (posterior.nodes - mean) ** 2).sum(axis=0))

    @cached_property
    def members(self) -> tuple[Array, Array, Array]:
        """(clusters,) each one's first row among those used, its events and its patients."""
        sample = self.sample
        assert sample.clusters is not None
        first = np.unique(sample.clusters, return_index=True)[1]
        return first, np.bincount(sample.clusters, sample.events), np.bincount(sample.clusters, sample.trials)

    @property
    def clusters(self) -> int:
        return len(self.members[0])

    def regression(self) -> str:
        return (
            "mixed-effects logistic regression, with a random intercept for each "
            f"{self.estimator.question.random_intercept}"
        )

    def included(self) -> str:
        return f"{super().included()} in {counted(self.clusters, 'cluster')}"

    def on_design(self) -> Iterator[str]:
        if any(coefficient.term for coefficient in compress(self.coding.coefficients, self.is_between)):
            yield (
                f"A predictor of whole clusters was referred to the t distribution on "
                f"{counted(self.between_df, 'degree')} of freedom, with its standard error multiplied by "
                f"√({self.clusters}/{self.between_df}), which is Oddsboard's approximation to restricted "
                "maximum likelihood."
            )

    def findings(self) -> Iterator[Finding]:
        name = self.estimator.question.grouping[0]
        if not self.sd:
            message = "Beyond what the model's terms explain, the clusters differ only by chance: their variance is 0."
            yield Finding("zero_variance", "note", (name,), message, "The estimates are those of a model without them.")

    def script(self, writer: Writer, terms: str) -> Iterator[str]:
        name = self.estimator.question.grouping[0]
        return write_mixed_script(self, writer, terms, name, np.where(self.is_between, self.between_df, 0).tolist())


class Mixed(PenalizableEstimator):
    key, name = "random_intercept", "a random intercept"
    unpenalized_capabilities = frozenset({ONE_FIT, ROW_FIT, RISK, UNWEIGHTED})
    reasons = dict.fromkeys(
        (DEVIANCE, LIKELIHOOD, REFIT, COMPARABLE),
        "it needs rows that stand on their own, and those of a cluster share an intercept",
    )
    accepts = frozenset({"design", "method", "intervals"})

    @classmethod
    def is_asked(cls, plan: Plan) -> bool:
        return plan.question.random_intercept is not None

    def fit_unpenalized(self, design: Design, warm_start: Result | None) -> Fit | Separation:
        likelihood = _likelihood(design)
        self._check_clusters(design, likelihood)
        plain = maximum_likelihood(design, "logit", None)
        return plain if isinstance(plain, Separation) else self._fit_variance(design, likelihood, plain)

    def fit_penalized(self, design: Design) -> Fit:
        """The penalty is that of the model without intercepts, so the fit is Firth's where their SD is 0."""
        likelihood, compact = replace(_likelihood(design), firth=True), design.compact
        self._check_clusters(design, likelihood)
        start = null_solution(compact, "logit")
        fit = self._fit_variance(
            design, likelihood, firth_maximum(Binomial.of(compact, "logit", firth=True), start, tolerance(design))
        )
        # Standard errors come from the information without the penalty.
        parameters = fit.maximum.beta
        information = fit.build_likelihood(firth=False).evaluate(parameters).information[0]
        return fit.with_parameters(parameters[0], np.linalg.inv(information))

    def _fit_variance(self, design: Design, likelihood: RandomIntercept, plain: Optimum) -> MixedFit:
        """`plain` is the maximum of `likelihood` with the SD of the intercepts at 0."""
        residuals, information = likelihood.residuals_and_information(likelihood.x @ plain.beta[0])
        # Half the second derivative of the log-likelihood by the SD, at 0.
        if (excess := residuals @ residuals - information.sum()) <= 0:
            fit = MixedFit.of(self, design, plain)
            return replace(fit, whole_covariance=np.pad(fit.inverse_information, (0, 1)))
        sd = min(np.sqrt(excess / (information @ information)), 2.5)
        attenuation = np.sqrt(
            1 + 0.346 * sd * sd
        )  # of coefficients that ignore the intercepts (Zeger and others, 1988)
        best, points = _maximum(likelihood, np.append(plain.beta[0] * attenuation, sd))
        if not best.settled[0] or abs(best.beta[0, -1]) > LARGEST_SD:
            problem = (
                f"Within each {self.question.random_intercept}, the outcome can be told almost without error, so "
                "the variance between them has no finite estimate."
            )
            raise InputError(
                "separation", problem, "Use cluster-robust errors.", [robust(self.question.random_intercept)]
            )
        signs = np.append(np.ones(design.x.shape[1]), np.sign(best.beta[0, -1]))
        parameters, covariance = best.beta[0] * signs, np.linalg.inv(best.information[0]) * np.outer(signs, signs)
        highest = float(best.log_likelihood[0])
        return MixedFit(
            *(self, design, parameters[:-1], covariance[:-1, :-1], highest),
            sd=float(parameters[-1]),
            whole_covariance=covariance,
            gain=max(highest - float(plain.log_likelihood[0]), 0),
            points=points,
        )

    def _check_clusters(self, design: Design, likelihood: RandomIntercept) -> None:
        name, events, trials = (
            self.question.random_intercept,
            *map(likelihood.by_cluster, (likelihood.events, likelihood.trials)),
        )
        if any(variable.levels and variable.name == name for variable in design.coding.variables):
            problem = f"“{name}” is both a predictor and the clusters."
            raise InputError("combination", problem, "Use it in one role only.", [self.turning_off()], column=name)
        if len(trials) < 3 or trials.max() < 2:
            problem = f"“{name}” has {counted(len(trials), 'cluster')}" + " of one patient each" * int(trials.max() < 2)
            raise InputError(
                "few_clusters", f"{problem}, from which no variance can be found.", "Turn it off.", [self.turning_off()]
            )
        if (between_count := int(_find_between_columns(design).sum())) >= len(trials):
            problem = (
                f"“{name}” has {len(trials)} clusters, and the model has {between_count} coefficients that describe "
                "whole clusters, which leaves no degree of freedom for their intervals."
            )
            raise InputError("few_clusters", problem, "Remove such a predictor.", [self.turning_off()])
        if not ((events > 0) & (events < trials)).any():
            problem = f"The outcome is the same throughout each {name}, so the variance between them is infinite."
            raise InputError(
                "separation",
                problem,
                "Make one row for each, or use cluster-robust errors.",
                [robust(self.question.random_intercept)],
            )

    def fits_worth(self, width: int, missing_shares: Sequence[float]) -> float:
        return 40


def robust(name: str | None) -> Fix:
    return Fix("Use cluster-robust errors", {"random_intercept": None, "cluster": name})


def _find_between_columns(design: Design) -> Array:
    """Return (k,) whether each column of `design` is constant within every cluster."""
    clusters = design.sample.clusters
    assert clusters is not None
    first_rows = np.unique(clusters, return_index=True)[1][clusters]
    return np.array([np.abs(column - column[first_rows]).max() < 1e-9 for column in design.x.T])


def _likelihood(design: Design) -> RandomIntercept:
    sample = design.sample
    assert sample.clusters is not None
    return RandomIntercept.of(design.x, sample.events, sample.trials, sample.clusters)


def _maximum(likelihood: RandomIntercept, start: Array) -> tuple[Optimum, int]:
    for points in POINTS:
        # Where a rule is too coarse, its steps stall. That is no matter while a finer one follows.
        best = newton(
            replace(likelihood, points=points),
            start,
            tolerance=1e-3 if points == POINTS[0] else 1e-6,
            max_steps=40 if likelihood.firth else 12,
        )
        moved, start = best.beta[0] - start, best.beta[0]
        if points > POINTS[0] and best.converged[0] and moved @ best.information[0] @ moved < SETTLED**2:
            break
    return best, points
