"""What every estimator returns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from ..common import Array, remembered
from ..design.centres import CENTRE_NAME
from ..design.coding import MISSING_LEVEL, Coding, Variable
from ..design.model import LINK_NAMES, Link
from ..design.sample import Sample
from ..errors import Finding, counted
from ..numerics.separation import Separation
from .estimator import Capability, Estimator
from .inference import Estimate, Linearized, TermTest

if TYPE_CHECKING:
    from .fit import Fit

Engine = Literal["statsmodels", "oddsboard"]
PENALTY_SOURCES = ("firth", "heinze")
PENALTY_FOOTNOTES = {
    "selection": "The search uses the plain likelihood, not Firth's.",
    "marginal": "Risks are from Firth's slopes, with the intercept fitted again by maximum likelihood.",
    "fit": "Statistics of fit are taken at Firth's slopes, which do not maximise the likelihood.",
}


class Result(ABC):
    estimator: Estimator  # as it was really used
    separation: Separation | None  # that led to this estimator
    engine: Engine

    design_sources: ClassVar[tuple[str, ...]] = ()
    footnotes: ClassVar[Mapping[str, str]] = {}  # what a section, by its name, must say of this method

    @property
    def sources(self) -> tuple[str, ...]:
        """The keys of its methods among the paper's references."""
        return (*self.design_sources, *PENALTY_SOURCES) if self.is_penalised else self.design_sources

    @property
    @abstractmethod
    def parts(self) -> tuple[Fit, ...]:
        """The fits that it combines, which share their outcomes, rows and coding."""

    @property
    @abstractmethod
    def estimates(self) -> Array:
        """(k,) on the link scale, in the predictors' own units."""

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """(k, k) of `estimates`."""

    @abstractmethod
    def delta_method(self, each_part: list[Linearized]) -> list[Estimate]:
        """Wald intervals for some smooth functions of the coefficients."""

    @abstractmethod
    def wald_test(self, each_part: list[Linearized]) -> TermTest:
        """That some smooth functions of the coefficients are all 0."""

    @abstractmethod
    def joint_tests(self, groups: list[list[int]]) -> list[TermTest]:
        """For each group of coefficients, the test that they are all 0."""

    @abstractmethod
    def recoded(self, coding: Coding, **choices: Any) -> Result:
        """Other terms on the same rows, by the same method. `choices` change the model's keys."""

    @abstractmethod
    def describe(self) -> str:
        """A sentence on how the estimates, intervals and p-values were found."""

    def describe_beside(self, main: Result) -> str:
        """Return what must be said of its method where `main` has been described; empty if nothing."""
        return "" if self.describe() == main.describe() else self.describe()

    def has_method_of(self, other: Result) -> bool:
        """Whether both were estimated alike, apart from what the data decide, such as a dispersion."""
        return (type(self), self.method, self.intervals) == (type(other), other.method, other.intervals)

    def refitted(self, coding: Coding, **choices: Any) -> Result:
        """Other terms on the same rows, as a model in its own right: what led this one to its method may be absent."""
        return self.recoded(coding, **choices)

    @property
    def risk_result(self) -> Result:
        """The result that gives absolute risks. It differs from this one only under Firth's method."""
        return self

    def regression(self) -> str:
        return (
            "logistic regression"
            if self.link == "logit"
            else f"binomial regression with the {LINK_NAMES[self.link]} link"
        )

    def on_design(self) -> Iterable[str]:
        """Further sentences for Methods."""
        return []

    def on_sample(self) -> Iterable[str]:
        """Sentences for Results, on who was analysed."""
        return []

    def included(self) -> str:
        return self.counted(self.sample.patients)

    @property
    def unit(self) -> str:
        """What is counted. The rows of a cluster that is no centre may be one patient's visits."""
        question = self.estimator.question
        if question.survey_columns:
            return "participant"
        cluster = question.cluster or question.random_intercept
        return "observation" if cluster and not CENTRE_NAME.fullmatch(cluster) else "patient"

    @property
    def subjects(self) -> str:
        return self.estimator.question.subjects or f"{self.unit}s"

    def counted(self, number: float) -> str:
        return f"{number:,.0f} {self.subjects}" if self.estimator.question.subjects else counted(number, self.unit)

    def findings(self) -> Iterable[Finding]:
        """Those that are particular to its estimator."""
        return ()

    def describe_averaging(self, max_sets: int | None = None) -> str:
        """Return the phrase for a statistic that is a mean over at most `max_sets` of `parts`; empty for one fit."""
        return f"averaged over {len(self.parts[:max_sets])} imputed sets" if len(self.parts) > 1 else ""

    def notes_for(self, section: str) -> list[str]:
        notes = [self.footnotes[section]] if section in self.footnotes else []
        if self.is_penalised and section in PENALTY_FOOTNOTES:
            notes.append(PENALTY_FOOTNOTES[section])
        return [*self.describe_centres(), *notes] if section in ("estimates", "design") else notes

    @property
    def centres_title(self) -> str | None:
        """The title of the centres or clusters that every model of the study is adjusted for, even a crude one."""
        return self.coding.centres.title if self.coding.centres else self.estimator.question.random_intercept

    @property
    def crude_label(self) -> str:
        """The label of a model of this study that has one predictor."""
        return f"Adjusted for {self.centres_title} only" if self.centres_title else "Unadjusted"

    def describe_centres(self) -> list[str]:
        """Return the footnotes that name the centres or clusters, which hold for every estimate of the study."""
        question, notes = self.estimator.question, []
        if centres := self.coding.centres:
            notes.append(f"Every estimate, crude or adjusted, allows for {centres.title} as a category.")
        if question.random_intercept:
            notes.append(f"Every estimate, crude or adjusted, has a random intercept for {question.random_intercept}.")
        elif question.cluster and not question.survey_columns:
            notes.append(f"Every interval allows for clustering by {question.cluster}.")
        return notes

    def provides(self, *capabilities: Capability) -> bool:
        return self.estimator.provides.issuperset(capabilities)

    @property
    def coding(self) -> Coding:
        return self.parts[0].design.coding

    @property
    def sample(self) -> Sample:
        return self.parts[0].design.sample

    @property
    def link(self) -> Link:
        return self.estimator.model.link

    @property
    def level(self) -> float:
        return self.estimator.model.level

    @property
    def is_clustered(self) -> bool:
        return self.sample.clusters is not None

    @property
    def is_penalised(self) -> bool:
        return self.parts[0].estimator.model.method == "firth"

    @property
    def filled_covariates(self) -> list[Variable]:
        """The covariates whose missing values were given an indicator or a level of their own."""
        indicators = self.coding.missing_indicators
        variables = self.coding.variables if self.estimator.model.missing == "indicator" else ()
        return [variable for variable in variables if variable.name in indicators or MISSING_LEVEL in variable.levels]

    @property
    def method(self) -> str:
        """The value of the key “method” that describes how it was estimated."""
        return "firth" if self.is_penalised else self.estimator.method

    @property
    def intervals(self) -> str:
        """“wald” or “profile”, as was used."""
        return self.parts[0].estimator.intervals

    @cached_property
    def coefficients(self) -> dict[str, Estimate]:
        return dict(zip(self.coding.names, self.contrasts(np.eye(len(self.estimates))), strict=True))

    def contrasts(self, weights: Array) -> list[Estimate]:
        """Each row of `weights` (q, k) weighs `estimates`. An interval and its p-value come from one method."""
        estimates = self.wald(weights)
        if self.intervals == "wald" or not estimates:
            return estimates
        limits = self._recall_profile(tuple(map(tuple, weights.tolist()))).tolist()
        return [Estimate(wald.estimate, wald.se, wald.z, *row) for wald, row in zip(estimates, limits, strict=True)]

    @remembered
    def _recall_profile(self, weights: tuple[tuple[float, ...], ...]) -> Array:
        return self.compute_profile(np.array(weights))

    @abstractmethod
    def compute_profile(self, weights: Array) -> Array:
        """Return (q, 3): the likelihood-ratio p-value and the profile limits of each row of `weights` (q, k)."""

    def wald(self, weights: Array) -> list[Estimate]:
        return self.delta_method(self.linearised(weights))

    def linearised(self, weights: Array) -> list[Linearized]:
        return [Linearized(weights @ part.estimates, weights @ part.design.to_units) for part in self.parts]

    def wald_tests(self, groups: list[list[int]]) -> list[TermTest]:
        return [self.wald_test(self.linearised(np.eye(len(self.estimates))[group])) for group in groups]
