"""Observed against predicted risk: a smooth curve, the intercept and the slope (Van Calster and others, 2016)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from ...common import Array, remembered
from ...design.coding import spline_term
from ...design.variables import KNOT_QUANTILES, quantiles
from ...estimators.inference import Interval, critical_value
from ...numerics.likelihood import Binomial
from ...numerics.newton import newton
from ...numerics.separation import overlap_is_proven
from .ranking import Ranking


@dataclass(frozen=True, eq=False)
class Curve:
    predicted: Array
    observed: Array
    low: Array
    high: Array
    knots: tuple[float, ...]  # on the log-odds scale; none for a straight line


def curve_columns(log_odds: Array, knots: tuple[float, ...]) -> Array:
    bends = (spline_term(log_odds, knots, index) for index in range(len(knots) - 2))
    return np.array([np.ones(len(log_odds)), log_odds, *bends]).T


@remembered
def calibration_curve(ranking: Ranking, level: float) -> Curve | None:
    """A logistic regression of the outcome on a spline of the predicted log odds. None where none can be fitted."""
    log_odds = logit(ranking.score)
    if len(log_odds) < 3:
        return None
    rarer = min(ranking.event_rate, 1 - ranking.event_rate) * ranking.patients
    places = np.unique(quantiles(log_odds, ranking.trials, KNOT_QUANTILES[3 if rarer < 100 else 4]))
    lowest, highest = expit(quantiles(log_odds, ranking.trials, (0.005, 0.995)))
    predicted = np.linspace(lowest, highest, 60)
    for knots in (tuple(places.tolist()) if len(places) > 2 and len(log_odds) > 5 else (), ()):
        if regression := _regress(curve_columns(log_odds, knots), ranking):
            grid = curve_columns(logit(predicted), knots)
            centre, margin = (
                grid @ regression[0],
                critical_value(level) * np.sqrt(np.vecdot(grid @ regression[1], grid)),
            )
            return Curve(predicted, expit(centre), expit(centre - margin), expit(centre + margin), knots)
    return None


def intercept_and_slope(ranking: Ranking, level: float) -> tuple[Interval | None, Interval | None]:
    """The intercept is estimated with the slope held at 1. Ideal values are 0 and 1."""
    x = curve_columns(logit(ranking.score), ())
    shifted = newton(Binomial(x, ranking.events, ranking.trials), np.array([0.0, 1.0]), free=np.array([[True, False]]))
    sloped = _regress(x, ranking)

    def interval(value: float, variance: float) -> Interval:
        margin = float(critical_value(level) * np.sqrt(variance))
        return Interval(float(value), float(value) - margin, float(value) + margin)

    return (
        interval(shifted.beta[0, 0], 1 / shifted.information[0, 0, 0]) if shifted.converged[0] else None,
        interval(sloped[0][1], sloped[1][1, 1]) if sloped else None,
    )


def _regress(x: Array, ranking: Ranking) -> tuple[Array, Array] | None:
    mle = newton(Binomial(x, ranking.events, ranking.trials), np.eye(x.shape[1])[1], tolerance=1e-12)
    return (mle.beta[0], np.linalg.inv(mle.information[0])) if overlap_is_proven(x, mle)[0] else None
