"""Performance in folds of clusters that were left out, with jackknife intervals.

A fold affects a cross-validated measure twice: as test data, and as training data for the other folds' models. There
are therefore two jackknives. The fixed one deletes a fold from the test data only. The nested one also deletes it from
the training data, to first order, which needs no further fit and so suits any estimator, imputation or selection.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...common import Array, tracked
from ...estimators.inference import critical_value
from ...numerics.likelihood import SMALLEST_P
from ..performance.ranking import rank
from ..pseudo_r2 import brier_score
from .measures import Limits, Tested, tested

BRIER_MARGIN_FACTOR = 1.1  # chosen by simulation: without it, 95% intervals of the Brier score cover about 94%


class Performance(NamedTuple):
    """A measure that has no estimate is NaN."""

    auc: float
    brier: float
    slope: float


@dataclass(frozen=True, eq=False)
class FoldPredictions:
    """Every array is (rows,), over the model's own patients."""

    fold: Array
    events: Array
    trials: Array
    apparent_log_odds: Array  # by the model of all folds
    fold_log_odds: dict[int, Array]  # by the model without each fold, if it could be fitted; NaN where it gives no risk

    def compute_change(self, fold: int) -> tuple[Array, Array]:
        """Return the change in each row's log odds when `fold` leaves the training data, raw and centred on 0.

        To leave out a cluster with many events lowers everyone's risk, which would count against the ranking. The AUC
        and the slope therefore use the centred change.
        """
        change = self.fold_log_odds[fold] - self.apparent_log_odds
        return change, change - np.nanmean(change)

    @cached_property
    def cross_validated_log_odds(self) -> Array:
        """(2, rows) by the model without each row's own fold, with the raw and the centred change."""
        changes = np.full((2, len(self.fold)), np.nan)
        for fold in self.fold_log_odds:
            np.copyto(changes, self.compute_change(fold), where=self.fold == fold)
        return self.apparent_log_odds + changes

    @cached_property
    def is_predicted(self) -> Array:
        return ~np.isnan(self.cross_validated_log_odds[0])

    @cached_property
    def tested_folds(self) -> list[int]:
        return np.unique(self.fold[self.is_predicted]).tolist()


def compute_performance(
    predictions: FoldPredictions, level: float, deleted_fold: int | None = None, is_nested: bool = False
) -> tuple[Tested, Performance]:
    """Return the cross-validated performance, or that of the jackknife replicate without `deleted_fold`.

    If `is_nested`, the log odds without folds i and j are taken as η(−i) + η(−j) − η, where η is the apparent value.
    """
    log_odds, rows = predictions.cross_validated_log_odds, predictions.is_predicted
    if deleted_fold is not None:
        if is_nested:
            log_odds = log_odds + predictions.compute_change(deleted_fold)
        rows = (predictions.fold != deleted_fold) & ~np.isnan(log_odds[0])
    risks, centred_risks = np.clip(expit(log_odds[:, rows]), SMALLEST_P, 1 - SMALLEST_P)
    events, trials = predictions.events[rows], predictions.trials[rows]
    pooled = tested(rank(centred_risks, events, trials), level)
    return pooled, Performance(
        auc=pooled.auc.estimate if pooled.auc else np.nan,
        brier=float(brier_score(events, trials, risks)),
        slope=pooled.slope.estimate if pooled.slope else np.nan,
    )


def compute_margins(predictions: FoldPredictions, level: float, is_nested: bool) -> Performance:
    """Return the half-widths of t intervals by the fixed or the nested jackknife."""
    folds = tracked(predictions.tested_folds, "Estimating intervals")
    replicates = [compute_performance(predictions, level, fold, is_nested)[1] for fold in folds]
    df = len(replicates) - 1
    return Performance(*critical_value(level, df) * np.sqrt(df * np.var(replicates, axis=0)))


def compute_limits(
    predictions: FoldPredictions, pooled: Tested, estimates: Performance, level: float
) -> dict[str, Limits]:
    """Return the limits of each measure that has them, by name. `pooled` and `estimates` are of all the folds."""
    fixed, nested = (compute_margins(predictions, level, is_nested) for is_nested in (False, True))
    # With weak predictors, the fixed jackknife omits the covariance between folds and the nested one overcounts it, so
    # the AUC takes the mean of their variances. A refit pulls the slope back towards 1, which can make the nested
    # variance far too small, so the measures of calibration take the larger.
    margins = Performance(
        auc=np.sqrt((fixed.auc**2 + nested.auc**2) / 2),
        brier=BRIER_MARGIN_FACTOR * np.fmax(fixed.brier, nested.brier),
        slope=np.fmax(fixed.slope, nested.slope),
    )
    # A few folds can agree by chance, so no interval is narrower than that for independent patients.
    minimum_margins = [(each.high - each.low) / 2 if each else 0 for each in (pooled.auc, None, pooled.slope)]
    half_widths = np.fmax(margins, minimum_margins)
    lows = np.maximum(np.subtract(estimates, half_widths), [0, 0, -np.inf])
    highs = np.minimum(np.add(estimates, half_widths), [1, 1, np.inf])
    limits = zip(Performance._fields, lows.tolist(), highs.tolist(), strict=True)
    return {name: (low, high) for name, low, high in limits if low < high}
