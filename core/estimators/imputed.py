"""Multiple imputation: another estimator in each completed set, combined by Rubin's rules."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import limits
from ..common import Array, report_progress, tracked
from ..design.coding import Coding
from ..design.matrix import Design, identified_design, make_design
from ..design.plan import Plan
from ..design.sample import Sample
from ..errors import Finding, Fix, InputError
from ..numerics.imputation import imputed_sets
from ..numerics.profile_pooling import combine_profiles
from ..numerics.separation import Separation
from .estimator import INDEPENDENCE, RISK, ROW_FIT, UNWEIGHTED, Capability, Estimator
from .fit import Fit
from .inference import Estimate, Linearized, TermTest, f_test, rubins_rules, wald_statistic
from .result import Engine, Result

PROFILE_SOURCES = ("clip",)
SOURCES = ("rubin", "barnard", "white")
FEWEST_SETS = 20
# In standard errors. The estimates from two seeds then differ by about 0.07 of one.
MONTE_CARLO_ERROR = 0.05
DEFAULT_CELLS = 150_000_000  # every set stays in memory, so a very large study gets no more than fill this


@dataclass(eq=False)
class Pooled(Result):
    estimator: Imputed
    fits: tuple[Fit, ...]
    engine: Engine = "oddsboard"

    footnotes = {
        "estimates": "Counts by an imputed variable are rounded averages over the imputed sets.",
        "table_one": "Values are as observed, before imputation.",
        "wald_test": "The Wald test is pooled over the imputed sets.",
    }

    @property
    def separation(self) -> Separation | None:  # type: ignore[override]
        return next((fit.separation for fit in self.fits if fit.separation), None)

    @property
    def sources(self) -> tuple[str, ...]:
        return (*self.fits[0].sources, *SOURCES, *(PROFILE_SOURCES if self.intervals == "profile" else ()))

    def notes_for(self, section: str) -> list[str]:
        return list(dict.fromkeys([*self.fits[0].notes_for(section), *super().notes_for(section)]))

    def on_sample(self) -> Iterable[str]:
        return self.fits[0].on_sample()

    @property
    def risk_result(self) -> Result:
        return self._intercept_refit if self.fits[0].risk_result is not self.fits[0] else self

    @cached_property
    def _intercept_refit(self) -> Result:
        return replace(self, fits=tuple(fit.risk_result for fit in self.fits))

    def compute_profile(self, weights: Array) -> Array:
        wald = self.wald(weights)
        limits, se = np.array([(row.low, row.high) for row in wald]), np.array([row.se for row in wald])
        return combine_profiles([fit.make_profile_problem(weights) for fit in self.fits], limits, se, self.level)

    def regression(self) -> str:
        return self.fits[0].regression()

    def included(self) -> str:
        return self.fits[0].included()

    def _complete_df(self, gradients: Array) -> Array:
        first = self.fits[0]
        return np.minimum(first.degrees_of_freedom(gradients), max(first.residual_df, 1))

    @property
    def parts(self) -> tuple[Fit, ...]:
        return self.fits

    @cached_property
    def estimates(self) -> Array:
        return np.mean([fit.estimates for fit in self.fits], axis=0)

    @cached_property
    def within(self) -> Array:
        return np.mean([fit.covariance for fit in self.fits], axis=0)

    @cached_property
    def between(self) -> Array:
        return np.atleast_2d(np.cov([fit.estimates for fit in self.fits], rowvar=False))

    @cached_property
    def covariance(self) -> Array:
        return self.within + (1 + 1 / len(self.fits)) * self.between

    @property
    def monte_carlo_error(self) -> float:
        """The largest SD, over seeds, of a pooled coefficient, in its standard errors (von Hippel, 2020)."""
        return float(np.sqrt((np.diag(self.between) / np.diag(self.covariance)).max() / len(self.fits)))

    def delta_method(self, each_part: list[Linearized]) -> list[Estimate]:
        values = np.array([linearized.values for linearized in each_part])
        within = np.array([fit.compute_variances(part) for fit, part in zip(self.fits, each_part, strict=True)])
        return rubins_rules(values, within, self._complete_df(each_part[0].gradients), self.level)

    def joint_tests(self, groups: list[list[int]]) -> list[TermTest]:
        return self.wald_tests(groups)

    def wald_test(self, each_part: list[Linearized]) -> TermTest:
        """D1, of Li, Raghunathan and Rubin (1991)."""
        values, sets = np.array([linearized.values for linearized in each_part]), len(self.fits)
        if (count := values.shape[1]) == 1:
            (single,) = self.delta_method(each_part)
            return TermTest(None, single.z**2, 1, single.p)
        each_set = [fit.compute_covariance(part) for fit, part in zip(self.fits, each_part, strict=True)]
        within, between = np.mean(each_set, axis=0), (1 + 1 / sets) * np.cov(values, rowvar=False)
        scale = np.sqrt(np.outer(np.diag(within), np.diag(within)))
        increase = max(np.trace(np.linalg.solve(within / scale, between / scale)) / count, 1e-9)
        draws = count * (sets - 1)
        df = min(
            4 + (draws - 4) * (1 + (1 - 2 / draws) / increase) ** 2,
            float(np.min(self._complete_df(each_part[0].gradients))),
        )
        return f_test(wald_statistic(values.mean(axis=0), within * (1 + increase)), count, df)

    def recoded(self, coding: Coding, **choices: Any) -> Result:
        return self._refit_sets(coding, self.fits[0].estimator.changed(**choices), choices)

    def refitted(self, coding: Coding, **choices: Any) -> Result:
        return self._refit_sets(coding, self.estimator.changed(**choices).first_set_estimator, choices)

    def _refit_sets(self, coding: Coding, first_estimator: Estimator, choices: Mapping[str, Any]) -> Result:
        estimator, fits = self.estimator.changed(**choices), list[Fit]()
        for fit in tracked(self.fits, "Fitting each imputed set"):
            fits = estimator.add_set(fits, make_design(fit.sample, coding), first_estimator, self.fits[0])
        return Pooled(estimator, tuple(fits))

    def describe(self) -> str:
        pooling = f"pooled over {len(self.fits)} imputed sets by Rubin's rules"
        if self.intervals == "profile":
            pooling = f"pooled over {len(self.fits)} imputed sets by combining their profile likelihoods"
        return f"{self.fits[0].describe()[:-1]}, {pooling}."

    def describe_beside(self, main: Result) -> str:
        if not self.has_method_of(main) or self.fits[0].describe_beside(main.parts[0]):
            return self.describe()
        return "" if len(self.fits) == len(main.parts) else f"There were {len(self.fits)} imputed sets."

    def on_design(self) -> Iterator[str]:
        yield from self.fits[0].on_design()
        design = ""
        if self.sample.clusters is not None or self.sample.strata is not None:
            design = f", with the means of each {'cluster' if self.sample.strata is None else 'matched set'}"
        if self.sample.survey:
            design += " and the weights"
        yield (
            f"Missing predictors were imputed {len(self.fits)} times by chained equations from the outcome and the "
            f"other terms{design}, assuming that they were missing at random: categories by multinomial "
            "logistic regression, "
            "and numbers by predictive mean matching among patients with the same outcome. The outcome was not imputed."
        )

    def findings(self) -> Iterator[Finding]:
        yield from (each for each in self.fits[0].findings() if each.severity == "caution")
        if (error := self.monte_carlo_error) > 2 * MONTE_CARLO_ERROR:
            yield Finding(
                "few_imputations",
                "caution",
                (),
                f"With {len(self.fits)} imputed sets, another seed would move an estimate by about {error:.2f} of its "
                "standard error.",
                "Read borderline results with care.",
                (Fix("Choose the number of sets from the data", {"imputations": None}),),
                {"sets": len(self.fits), "error": error},
            )


class Imputed(Estimator):
    key, name, layouts, off_value = "missing", "imputation", ("patients",), "complete"
    accepts = frozenset({"link", "design", "method", "intervals", "cluster", "random_intercept", "weights", "strata"})
    wraps = True

    @property
    def each_set(self) -> Estimator:
        assert self.inner
        return self.inner

    @property
    def provides(self) -> frozenset[Capability]:  # type: ignore[override]
        return self.each_set.provides & {INDEPENDENCE, RISK, ROW_FIT, UNWEIGHTED}

    @property
    def first_set_estimator(self) -> Estimator:
        """The first set decides whether near separation calls for Firth's method."""
        keeps_ml = self.model.method == "auto" and self.model.near_separation == "ml"
        return self.each_set.with_method("ml") if keeps_ml else self.each_set

    @classmethod
    def is_asked(cls, plan: Plan) -> bool:
        return plan.model.missing == "impute"

    def fit(self, design: Design, near: Result | None = None) -> Fit:
        """Of one completed set."""
        return self.add_set([], design, self.first_set_estimator, near)[0]

    def add_set(
        self, fits: list[Fit], design: Design, first_estimator: Estimator, warm_start: Result | None = None
    ) -> list[Fit]:
        """Return `fits` and the fit of one more completed set, all by one method: Firth's if any set is separated."""
        if fits and design.coding.names != fits[0].coding.names:
            problem = "The imputed sets do not support the same coefficients."
            raise InputError(
                "imputation", problem, "Merge rare levels, or remove an interaction.", [self.turning_off()]
            )
        estimator, warm_start = (fits[0].estimator, fits[-1]) if fits else (first_estimator, warm_start)
        try:
            try:
                return [*fits, estimator.fit(design, warm_start).parts[0]]
            except InputError as error:
                if error.code != "separation":
                    raise
                penalized = self.each_set.fit(design).parts[0]  # which refuses again unless the method is automatic
                return [*(penalized.estimator.fit(fit.design, penalized).parts[0] for fit in fits), penalized]
        except InputError as error:
            raise error.again("In an imputed set: ") from None

    def estimate(self, sample: Sample, coding: Coding) -> Result:
        """With the number of sets that was asked for, or else enough for the seed to matter little."""
        if not any(np.isnan(values).any() for values in sample.values.values()):
            return self.each_set.estimate(sample, coding)
        cells, wanted = len(sample.events) * len(coding.candidates), self.model.imputations or FEWEST_SETS
        if wanted * cells > limits.IMPUTED_CELLS:
            problem = f"{wanted} imputed sets of this size are past the limit of {limits.IMPUTED_CELLS:,} values."
            raise InputError("limit", problem, "Use complete cases, or fewer rows or predictors.", [self.turning_off()])
        completed = imputed_sets(sample, coding, self.model.seed)
        fits, most = list[Fit](), self.model.imputations or min(limits.IMPUTATIONS, DEFAULT_CELLS // cells)
        while len(fits) < wanted:
            report_progress("Imputing", len(fits) / wanted)
            fits = self.add_set(fits, identified_design(next(completed), coding), self.first_set_estimator)
            if len(fits) == wanted < most:
                needed = wanted * (Pooled(self, tuple(fits)).monte_carlo_error / MONTE_CARLO_ERROR) ** 2
                # A first guess from few sets is rough, so the number at most doubles before it is looked at again.
                wanted = min(10 * int(np.ceil(needed / 10)), 2 * wanted, most)
        return Pooled(self, tuple(fits))

    def fits_worth(self, width: int, missing_shares: Sequence[float]) -> float:
        enough = np.clip(max(missing_shares, default=0) / MONTE_CARLO_ERROR**2, FEWEST_SETS, limits.IMPUTATIONS)
        return (self.model.imputations or float(enough)) * (
            self.each_set.fits_worth(0, ()) + 4 * sum(map(bool, missing_shares))
        )
