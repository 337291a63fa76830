"""Residuals, leverage and Cook's distance (Pregibon, 1981), and binned residuals (Gelman and Hill, 2007)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...analysis import Analysis
from ...common import Array, blocks, remembered
from ...design.variables import coded
from ...estimators.fit import Fit
from ...estimators.inference import critical_value
from ...numerics.likelihood import linear_predictor
from ..fit.goodness import deviance_shares
from ..performance.ranking import ranked


@dataclass(frozen=True, eq=False)
class Residuals:
    """Each is (rows used,)."""

    fitted: Array
    deviance: Array
    pearson: Array
    leverage: Array
    cook: Array  # NaN where the model fits a row by construction


@dataclass(frozen=True, eq=False)
class BinnedResiduals:
    fitted: Array
    mean: Array
    margin: Array
    patients: Array

    @property
    def outside(self) -> Array:
        return np.abs(self.mean) > self.margin


def checked_row_of(fit: Fit) -> Array:
    """(rows used,) each one's position in `fit.checked`."""
    return np.arange(len(fit.p)) if fit.checked is fit else fit.design.pattern


def spreadsheet_rows(analysis: Analysis, checked: Array) -> Array:
    """The rows of the file that some of `fit.checked` stand for, in the order given."""
    fit = analysis.fit
    checked_as, numbers = checked_row_of(fit), analysis.dataset.rows[fit.sample.positions]
    return np.concatenate([numbers[:0], *(numbers[checked_as == at] for at in checked)])


@remembered
def deviance_residuals(fit: Fit) -> Array:
    events, trials = fit.sample.events, fit.sample.trials
    return np.sign(events - trials * fit.p) * np.sqrt(deviance_shares(events, trials, fit.p))


@remembered
def residuals(fit: Fit) -> Residuals:
    x, inverse, pearson = fit.design.x, fit.inverse_information, fit.pearson_residuals
    spread = np.concatenate([np.einsum("ij,ij->j", inverse @ x[rows].T, x[rows].T) for rows in blocks(len(x), 4096)])
    leverage = np.minimum(fit.working_weights * spread, 1)
    room = np.where(leverage < 1 - 1e-9, 1 - leverage, np.nan)
    cook = (pearson / room) ** 2 * leverage / len(inverse) / fit.dispersion
    return Residuals(fit.p, deviance_residuals(fit), pearson, leverage, cook)


def per_row(analysis: Analysis) -> dict[str, Array]:
    """Results for each prepared row. A row that was not fitted has a fitted value only, if its predictors allow.

    The rows of a frequency table get the residuals of their pattern, as on the charts.
    """
    fit, dataset = analysis.fit, analysis.dataset
    diagnostics, checked_as = residuals(fit.checked), checked_row_of(fit)
    table = {name: np.full(len(dataset.rows), np.nan) for name in vars(diagnostics)}
    for name, values in vars(diagnostics).items():
        table[name][fit.sample.positions] = values[checked_as]
    others = np.flatnonzero(np.isnan(table["fitted"]))
    values = {
        name: coded(variable, dataset.column(name), dataset.column(name).values[others])
        for name, variable in fit.coding.by_name.items()
    }
    eta = linear_predictor(fit.coding.matrix(values, len(others)), fit.risk_result.estimates)
    is_known = fit.coding.supported(values, len(others)) & (not fit.coding.has_nuisance)
    table["fitted"][others] = np.where(is_known, fit.risk(eta), np.nan)
    return table


@remembered
def binned_residuals(fit: Fit) -> BinnedResiduals:
    ranking = ranked(fit)
    group = ranking.groups(int(np.clip(np.sqrt(ranking.patients), 4, 60)))
    patients, expected = np.bincount(group, ranking.trials), np.bincount(group, ranking.trials * ranking.score)
    variance = np.bincount(group, ranking.trials * ranking.score * (1 - ranking.score)) * fit.dispersion
    mean = (np.bincount(group, ranking.events) - expected) / patients
    return BinnedResiduals(expected / patients, mean, critical_value(0.95) * np.sqrt(variance) / patients, patients)


def whole_patterns(analysis: Analysis, rows: Sequence[int]) -> Array:
    """Some spreadsheet rows, in order. In a frequency table one row stands for all those of its pattern."""
    fit, numbers = analysis.fit, analysis.dataset.rows[analysis.fit.sample.positions]
    checked_as = checked_row_of(fit)
    return numbers[np.isin(checked_as, checked_as[np.isin(numbers, rows)])]
