"""Maximum likelihood for an intercept and a slope on a model's linear predictor."""

from dataclasses import dataclass

import numpy as np

from ..common import Array
from ..design.model import Link
from .likelihood import FIRST, SMALLEST_P, Binomial, Evaluation, Likelihood
from .mixed import averaged_risk


@dataclass(frozen=True, eq=False)
class MarginalBinomial:
    """The binomial likelihood of independent rows whose logistic risks are averaged over a normal intercept."""

    x: Array  # (rows, k)
    events: Array  # (rows,)
    trials: Array  # (rows,)
    intercept_sd: float
    problems: int = 1

    def evaluate(self, beta: Array, which: Array = FIRST) -> Evaluation:
        eta = np.broadcast_to(beta, (len(which), self.x.shape[1])) @ self.x.T
        risk, derivative, _ = averaged_risk(eta, self.intercept_sd)
        risk = np.clip(risk, SMALLEST_P, 1 - SMALLEST_P)
        log_likelihood = np.log(risk) @ self.events + np.log1p(-risk) @ (self.trials - self.events)
        ratio = derivative / (risk * (1 - risk))
        score = (ratio * (self.events - self.trials * risk)) @ self.x
        information = (self.x.T * (self.trials * ratio * derivative)[:, None, :]) @ self.x
        return Evaluation(log_likelihood, score, information)


def build_likelihood(x: Array, events: Array, trials: Array, link: Link, intercept_sd: float) -> Likelihood:
    """Return the likelihood of coefficients on `x` (rows, k) when the risks are `mean_risk(link, η, intercept_sd)`."""
    if intercept_sd:
        return MarginalBinomial(x, events, trials, intercept_sd)
    return Binomial(x, events, trials, link)


def has_overlap(eta: Array, events: Array, trials: Array) -> bool:
    """Return whether no threshold on `eta` separates the outcomes, which is when the slope has one finite maximum.

    Both outcomes must occur.
    """
    with_event, without_event = eta[events > 0], eta[events < trials]
    return bool(with_event.min() < without_event.max() and without_event.min() < with_event.max())
