"""A result that is one fit to one design."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from ..common import Array
from ..data.steps.writer import Writer
from ..design.coding import Coding
from ..design.matrix import Design, make_design
from ..errors import InputError
from ..numerics.firth import Maxima, refit_intercepts
from ..numerics.likelihood import SMALLEST_P, Binomial, Likelihood, linear_predictor, probability, slope
from ..numerics.mixed import mean_risk
from ..numerics.newton import Optimum, newton, restricted_starts
from ..numerics.profile import profile
from ..numerics.profile_pooling import ProfileProblem
from ..numerics.sandwich import Satterthwaite
from ..numerics.separation import Separation
from .estimator import LIKELIHOOD, Estimator
from .inference import (
    Estimate,
    Linearized,
    TermTest,
    critical_value,
    f_test,
    likelihood_ratio_test,
    t_intervals,
    wald_statistic,
)
from .result import Engine, Result


@dataclass(eq=False)
class Fit(Result):
    """Its inference is by the likelihood, unless a subclass says otherwise. It is never changed once made."""

    estimator: Estimator
    design: Design
    solution: Array  # (k,) on the standardised scale
    inverse_information: Array  # (k, k) expected and unpenalised, on the same scale
    log_likelihood: float  # the maximum of `likelihood()`, with any penalty
    separation: Separation | None = None
    engine: Engine = "oddsboard"
    engine_failure: str = ""  # why statsmodels' fit is not the one reported
    chosen_by: Estimator | None = None  # that was asked for, and picked `estimator` for these data
    is_separation_ruled_out: bool = False  # near separation was tested for already, and not found
    has_refitted_intercept: bool = False  # see `risk_result`

    likelihood_name: ClassVar[str] = "maximum likelihood"
    penalized_likelihood_name: ClassVar[str] = "Firth's penalised likelihood"

    @property
    def estimates_by(self) -> str:
        return self.penalized_likelihood_name if self.is_penalised else self.likelihood_name

    @classmethod
    def of(cls, estimator: Estimator, design: Design, optimum: Optimum, information: Array | None = None) -> Self:
        information = optimum.information[0] if information is None else information
        if not optimum.converged[0] or np.linalg.cond(information) > 1e14:
            raise InputError(
                "not_converged",
                "The fit did not converge, so there is no result to show.",
                "Look for extreme values, for predictors that nearly repeat one another, and for very rare levels.",
            )
        return cls(estimator, design, optimum.beta[0], np.linalg.inv(information), float(optimum.log_likelihood[0]))

    @abstractmethod
    def script(self, writer: Writer, terms: str) -> Iterable[str]:
        """Lines that leave the estimates and their limits in `found`. R has the rows in `d` and the formula's right
        side in `terms`; Python has `X` divided by `scale`, `events` and `trials`."""

    def plain_likelihood(self, design: Design) -> Likelihood:
        """Of any design on these rows, with no penalty."""
        return Binomial.of(design.compact, self.link)

    def likelihood(self) -> Likelihood:
        """What was maximised."""
        return self.build_likelihood(self.is_penalised)

    def build_likelihood(self, firth: bool) -> Likelihood:
        """Return the likelihood of the parameters in `maximum`, with Firth's penalty if `firth`."""
        return Binomial.of(self.design.compact, self.link, firth)

    @property
    def maximum(self) -> Maxima:
        """Of `likelihood()`: the coefficients, followed by any further parameter."""
        return Maxima(self.solution[None], np.array([self.log_likelihood]), self.information[None])

    @property
    def parts(self) -> tuple[Fit, ...]:
        return (self,)

    @cached_property
    def estimates(self) -> Array:
        return self.design.to_units @ self.solution

    @cached_property
    def covariance(self) -> Array:
        return self.design.to_units @ self.solution_covariance @ self.design.to_units.T

    @cached_property
    def solution_covariance(self) -> Array:
        return self.inverse_information * self.dispersion

    @cached_property
    def information(self) -> Array:
        return np.linalg.inv(self.inverse_information)

    @property
    def dispersion(self) -> float:
        """The factor on the binomial variance that the intervals assume."""
        return 1.0

    @property
    def residual_df(self) -> int:
        return len(self.sample.events) - len(self.solution)

    def degrees_of_freedom(self, contrasts: Array) -> Array | float:
        """Of the t distribution for each of (contrasts, k) on the standardised scale; infinite for the normal."""
        return np.inf

    def saved_degrees_of_freedom(self) -> float | Satterthwaite | None:
        """What a saved model needs in order to give each patient theirs; None for the normal."""
        return None

    def compute_variances(self, linearized: Linearized) -> Array:
        """Return the diagonal (q,) of `compute_covariance`, without forming the whole matrix."""
        gradients, sampling = linearized.gradients, linearized.sampling_covariance
        variances = np.vecdot(gradients @ self.parameter_covariance(gradients.shape[1]), gradients)
        return variances if sampling is None else variances + np.diag(sampling)

    def compute_sampling_covariance(self, gradients: Array, influence: Array) -> Array:
        """Return the covariance (q, q) that sampling the covariates adds to q means over patients.

        gradients: (q, k) derivatives of the means by the parameters.
        influence: (q, rows) of one patient in each row on each mean.
        """
        totals, clusters = influence * self.sample.weighted(self.sample.trials), self.sample.clusters
        if clusters is None:
            return totals @ influence.T
        by_cluster = np.array([np.bincount(clusters, row) for row in totals])
        return by_cluster @ by_cluster.T

    @property
    def risk_result(self) -> Fit:
        """Under Firth's penalty, the same slopes with the intercept fitted again by maximum likelihood (FLIC)."""
        needs_refit = self.is_penalised and self.coding.intercept and not self.has_refitted_intercept
        return self._intercept_refit if needs_refit else self

    @cached_property
    def _intercept_refit(self) -> Fit:
        likelihood = self.build_likelihood(firth=False)
        parameters = refit_intercepts(likelihood, self.maximum.beta).beta
        covariance = np.linalg.inv(likelihood.evaluate(parameters).information[0])
        return replace(self.with_parameters(parameters[0], covariance), has_refitted_intercept=True)

    def with_parameters(self, parameters: Array, covariance: Array) -> Self:
        """Return a copy at other values of the parameters in `maximum`."""
        return replace(self, solution=parameters, inverse_information=covariance)

    def parameter_covariance(self, count: int) -> Array:
        """Of the coefficients, or of those and the further parameters that a risk depends on."""
        return self.solution_covariance

    def risks(self, eta: Array) -> tuple[Array, ...]:
        """The risks at some linear predictors, their derivatives by those, and then by any further parameter."""
        return probability(self.link, eta), slope(self.link, eta)

    @property
    def intercept_sd(self) -> float:
        """Of the intercepts that its risks are averaged over."""
        return 0.0

    def risk(self, eta: Array) -> Array:
        return mean_risk(self.link, eta, self.intercept_sd)

    def delta_method(self, each_part: list[Linearized]) -> list[Estimate]:
        (linearized,) = each_part
        df = self.degrees_of_freedom(linearized.gradients)
        return t_intervals(linearized.values, self.compute_variances(linearized), df, self.level)

    def make_profile_problem(self, weights: Array) -> ProfileProblem:
        """Return the profile likelihood of each row of `weights` (q, k), scaled as the design scales its Wald test."""
        (linearized,), maximum = self.linearised(weights), self.maximum
        gradients = linearized.gradients
        unscaled = np.vecdot(gradients @ self.inverse_information, gradients)
        return ProfileProblem(
            self.likelihood(),
            maximum,
            np.pad(gradients, ((0, 0), (0, maximum.beta.shape[1] - gradients.shape[1]))),
            np.sqrt(self.compute_variances(linearized) / unscaled),
            np.broadcast_to(self.degrees_of_freedom(gradients), len(weights)),
        )

    def compute_profile(self, weights: Array) -> Array:
        problem = self.make_profile_problem(weights)
        critical_values = critical_value(self.level, problem.df) * problem.scales
        roots, low, high = profile(problem.likelihood, problem.maximum, problem.contrasts, critical_values).T
        return np.column_stack([2 * special.stdtr(problem.df, -roots / problem.scales), low, high])

    def joint_tests(self, groups: list[list[int]]) -> list[TermTest]:
        if not self.provides(LIKELIHOOD) or not groups:
            return self.wald_tests(groups)
        smaller = self.without(groups)
        return [
            likelihood_ratio_test(self.log_likelihood, own, len(group))
            for own, group in zip(smaller.log_likelihood, groups, strict=True)
        ]

    def without(self, groups: list[list[int]]) -> Optimum:
        """The maxima of its likelihood with each group of coefficients held at 0, all found in the same passes."""
        free = np.array([~np.isin(np.arange(len(self.solution)), group) for group in groups])
        starts = restricted_starts(self.solution, self.information, free)
        smaller = newton(self.likelihood(), starts, free=free, tolerance=self.rival_tolerance, max_steps=1000)
        if not smaller.settled.all():
            raise InputError(
                "not_converged", "A smaller model did not converge, so there is no test.", "Look for extreme values."
            )
        return smaller

    @property
    def rival_tolerance(self) -> float:
        """For a model whose standard errors are not needed. The more patients, the more exact Newton's last step."""
        return min(1e-15 * max(self.sample.patients, 1000) ** 2, 1e-3)

    def wald_test(self, each_part: list[Linearized]) -> TermTest:
        (linearized,) = each_part
        statistic = wald_statistic(linearized.values, self.compute_covariance(linearized))
        return f_test(statistic, len(linearized.values), *self.compute_f_reference(linearized.gradients))

    def compute_f_reference(self, gradients: Array) -> tuple[float, float]:
        """Return the denominator df and the multiplier of the Wald statistic for testing `gradients` (q, k) jointly."""
        return float(np.min(self.degrees_of_freedom(gradients))), 1.0

    def compute_covariance(self, linearized: Linearized) -> Array:
        """Return the covariance (q, q) of `linearized.values`."""
        gradients, sampling = linearized.gradients, linearized.sampling_covariance
        covariance = gradients @ self.parameter_covariance(gradients.shape[1]) @ gradients.T
        return covariance if sampling is None else covariance + sampling

    def recoded(self, coding: Coding, **choices: Any) -> Result:
        return self.estimator.changed(**choices).fit(make_design(self.sample, coding), self)

    def refitted(self, coding: Coding, **choices: Any) -> Result:
        return (self.chosen_by or self.estimator).changed(**choices).fit(make_design(self.sample, coding), self)

    def describe(self) -> str:
        return f"Estimation was by {self.estimates_by}, with {self.intervals_by()}."

    def intervals_by(self) -> str:
        if self.estimator.intervals == "profile":
            return "profile-likelihood intervals and likelihood-ratio p-values"
        return "Wald intervals and p-values"

    @cached_property
    def by_pattern(self) -> Self:
        """The same fit, with equal rows pooled."""
        return replace(self, design=self.design.by_pattern)

    @property
    def checked(self) -> Self:
        """The rows whose residuals mean something. A frequency table's hold one outcome each, so its patterns."""
        return self.by_pattern if self.sample.layout == "frequencies" else self

    @cached_property
    def eta(self) -> Array:
        """(rows,) the linear predictor."""
        return linear_predictor(self.design.x, self.risk_result.solution)

    @cached_property
    def p(self) -> Array:
        return np.clip(self.risk(self.eta), SMALLEST_P, 1 - SMALLEST_P)

    @cached_property
    def working_weights(self) -> Array:
        """(rows,) those of the last weighted least-squares step."""
        return self.sample.weighted(self.sample.trials) * slope(self.link, self.eta) ** 2 / (self.p * (1 - self.p))

    @cached_property
    def pearson_residuals(self) -> Array:
        expected = self.sample.trials * self.p
        return (self.sample.events - expected) / np.sqrt(expected * (1 - self.p))

    @cached_property
    def pearson_dispersion(self) -> float:
        return float(self.sample.weighted(self.pearson_residuals**2).sum()) / self.residual_df
