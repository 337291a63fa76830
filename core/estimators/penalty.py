"""The choice between maximum likelihood and Firth's method, for a design that has both."""

from abc import abstractmethod
from dataclasses import replace
from typing import ClassVar

from ..design.matrix import Design
from ..numerics.separation import Separation
from .estimator import MAXIMUM, Capability, Estimator
from .fit import Fit
from .glm import separated
from .near_separation import near_separation, use_profile_if_near_separated
from .result import Result


class PenalizableEstimator(Estimator):
    """Follows `model.method`. Under “auto” it penalizes data that are separated, or nearly so."""

    unpenalized_capabilities: ClassVar[frozenset[Capability]]

    @property
    def provides(self) -> frozenset[Capability]:  # type: ignore[override]
        capabilities = self.unpenalized_capabilities
        return capabilities - {MAXIMUM} if self.model.method == "firth" else capabilities

    @abstractmethod
    def fit_unpenalized(self, design: Design, warm_start: Result | None) -> Fit | Separation:
        """Return the maximum-likelihood fit, or the separation that rules one out."""

    @abstractmethod
    def fit_penalized(self, design: Design) -> Fit:
        """Return Firth's fit. `model.method` is “firth”."""

    def fit(self, design: Design, near: Result | None = None) -> Fit:
        method = self.model.method
        if method == "firth" and near:  # a refit reports no separation, so the search for one is spared
            return self.fit_penalized(design)
        mle = self.changed(method="ml").fit_unpenalized(design, near)
        separation = mle if isinstance(mle, Separation) else None
        if separation and method == "ml":
            raise separated(separation, self)
        if isinstance(mle, Fit) and method != "firth":
            if method == "ml" or self.model.near_separation == "ml":
                return replace(mle if near else use_profile_if_near_separated(mle), chosen_by=self)
            if not (separation := near_separation(mle)):
                return replace(mle, chosen_by=self, is_separation_ruled_out=True)
        return replace(self.changed(method="firth").fit_penalized(design), separation=separation, chosen_by=self)
