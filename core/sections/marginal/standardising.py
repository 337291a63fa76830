"""Standardized risks: the mean risk of the analysed patients with one predictor set to a value (Muller and
MacLehose, 2014). Their variance includes the sampling of the covariates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...common import Array, remembered, tracked
from ...design.coding import Values, Variable, each_column
from ...errors import InputError
from ...estimators.effects import Effect, is_uninformed
from ...estimators.fit import Fit
from ...estimators.inference import Estimate, Interval, Linearized
from ...estimators.result import Result
from ...numerics.proportion_intervals import compute_mover_limits, compute_wilson_limits
from ..shapes import curve_points

ALL_ROWS = slice(None)
CURVE_ROWS = 20_000  # a curve averages over a random sample of this many rows
RISKS_AND_DIFFERENCE = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, -1.0]])


@dataclass(frozen=True)
class LevelRisk:
    variable: Variable
    level: int
    risk: Interval | None  # None where it cannot be estimated
    risk_difference: Interval | None  # None for the reference level
    risk_ratio: Interval | None


@dataclass(frozen=True, eq=False)
class RiskCurve:
    at: Array
    risks: list[Interval]
    sampled: bool


@dataclass(frozen=True, eq=False)
class Risks:
    """Two standardized risks and their comparison."""

    risk: Interval
    baseline: Interval
    difference: Estimate  # with MOVER limits
    log_ratio: Estimate


@dataclass(frozen=True, eq=False)
class _MeanRisk:
    """One standardized risk of one fit."""

    value: float
    gradient: Array  # (k,)
    influence: Array  # (rows,) of one patient's covariates on `value`; 0 outside the rows that were averaged


@remembered
def level_risks(result: Result) -> list[LevelRisk]:
    categories = [variable for variable in result.coding.variables if variable.levels]
    return [
        row
        for variable in tracked(categories, "Standardising the risks")
        for row in _compare_levels(result.risk_result, variable)
    ]


def _compare_levels(result: Result, variable: Variable) -> list[LevelRisk]:
    """Return a row for each level of `variable`, the reference first."""
    rows, baselines = list[LevelRisk](), list[_MeanRisk]()
    for level in sorted(range(len(variable.levels)), key=lambda level: level != variable.reference):
        setting = {variable.name: np.array([float(level)])}
        if not _is_estimable(result.parts[0], setting):
            rows.append(LevelRisk(variable, level, None, None, None))
            continue
        means = [_standardize_risk(part, setting) for part in result.parts]
        if baselines and not is_uninformed(result, variable, level, variable.reference):
            risks = _compare_risks(result, _linearize_parts(result, list(zip(means, baselines, strict=True))))
            difference, log_ratio = risks.difference, risks.log_ratio
            ratio = np.exp(np.minimum([log_ratio.estimate, log_ratio.low, log_ratio.high], 700)).tolist()
            limits = Interval(difference.estimate, difference.low, difference.high)
            rows.append(LevelRisk(variable, level, risks.risk, limits, Interval(*ratio)))
            continue
        (estimate,) = result.delta_method(_linearize_parts(result, [[mean] for mean in means]))
        rows.append(LevelRisk(variable, level, _compute_risk_interval(estimate), None, None))
        if level == variable.reference:
            baselines = means
    return rows


def compared_risks(result: Result, effect: Effect) -> Risks | None:
    """For the comparison that an effect makes, among the patients at its partners' levels."""
    pairs = linearize_effect_risks(result, [effect])
    return _compare_risks(result.risk_result, pairs) if pairs else None


def linearize_effect_risks(result: Result, effects: Sequence[Effect]) -> list[Linearized] | None:
    """Return, for each part of `result.risk_result`, the risk and the baseline risk of each effect in turn.

    Returns None if any of them is not estimable.
    """
    parts = []
    for fit in result.risk_result.parts:
        means = []
        for effect in effects:
            variable = effect.variable
            inside = [fit.sample.values[other.name] == level for other, level in effect.where if other.levels]
            rows = np.flatnonzero(np.all(inside, axis=0)) if inside else ALL_ROWS
            if not len(fit.eta[rows]) or (is_shifted(variable) and variable.per > np.ptp(variable.span)):
                return None
            settings = _build_settings(fit, effect, rows)
            if not all(_is_estimable(fit, setting, rows) for setting in settings):
                return None
            means += [_standardize_risk(fit, setting, rows) for setting in settings]
        parts.append(_linearize(fit, means))
    return parts


def is_shifted(variable: Variable) -> bool:
    """Whether risks are compared as observed and with one step added, as for a number that enters as a line."""
    return not variable.levels and not variable.knots


def _build_settings(fit: Fit, effect: Effect, rows: Array | slice) -> list[Values]:
    """Return the predictor values of `effect`'s two sides. Each array has one value, or one for each of `rows`."""
    variable, partners = effect.variable, {other.name: np.array([value]) for other, value in effect.where}
    if is_shifted(variable):
        observed = fit.sample.values[variable.name][rows].astype(float)
        sides = [observed + variable.per, observed]
    else:
        sides = [np.array([float(effect.value)]), np.array([float(effect.baseline)])]
    return [{**partners, variable.name: side} for side in sides]


def risk_ratio(result: Result, effect: Effect) -> float:
    """Roughly and quickly, from some of the rows of one imputed set."""
    fit = result.parts[0].risk_result
    rows = slice(None, None, 1 + len(fit.eta) // CURVE_ROWS)
    risk, baseline = (_standardize_risk(fit, setting, rows).value for setting in _build_settings(fit, effect, rows))
    return risk / baseline


def _is_estimable(fit: Fit, setting: Values, rows: Array | slice = ALL_ROWS) -> bool:
    """Return False if `setting` would put one of `rows` into an interaction's empty cell."""
    if not fit.coding.aliases:
        return True
    row_count = len(fit.eta[rows])
    values = {name: column[rows] for name, column in fit.sample.values.items()}
    values |= {name: np.broadcast_to(column, row_count) for name, column in setting.items()}
    return bool(fit.coding.supported(values, row_count).all())


@remembered
def risk_curve(result: Result, name: str, seed: int) -> RiskCurve:
    result = result.risk_result
    points, row_count = curve_points(result, name, 30), len(result.sample.events)
    settings = [{name: np.array([point])} for point in points]
    if not all(_is_estimable(result.parts[0], setting) for setting in (settings[0], settings[-1])):
        raise InputError(
            "empty_cell",
            f"An interaction with “{name}” could not be estimated, so it has no risk curve.",
            "Remove that interaction.",
        )
    is_sampled = row_count > CURVE_ROWS
    rows = np.random.default_rng(seed).choice(row_count, CURVE_ROWS, replace=False) if is_sampled else ALL_ROWS
    risks = []
    for setting in settings:
        parts = [_linearize(part, [_standardize_risk(part, setting, rows)]) for part in result.parts]
        risks.append(_compute_risk_interval(result.delta_method(parts)[0]))
    return RiskCurve(points, risks, is_sampled)


def _standardize_risk(fit: Fit, setting: Values, rows: Array | slice = ALL_ROWS) -> _MeanRisk:
    """Return the mean risk over `rows` with the predictors in `setting` replaced by its values."""
    design, coding = fit.design, fit.coding
    indices = sorted({index for name in setting for index in coding.involving([name])})
    values = {other.name: fit.sample.values[other.name][rows] for name in setting for other in coding.partners(name)}
    columns = {
        index: (column - design.centre[index]) / design.scale[index]
        for index, column in each_column(coding, {**values, **setting}, indices)
    }
    x, patients = design.x[rows], fit.sample.weighted(fit.sample.trials)[rows]
    change = sum((column - x[:, index]) * fit.solution[index] for index, column in columns.items())
    risks, by_eta, *by_others = fit.risks(fit.eta[rows] + change)
    weights = patients / patients.sum()
    mean, slopes = float(weights @ risks), weights * by_eta
    gradient = np.append(slopes @ x, [weights @ derivative for derivative in by_others])
    gradient[indices] = [(slopes * column).sum() for column in columns.values()]
    influence = np.zeros(len(design.x))
    influence[rows] = (risks - mean) / patients.sum()
    return _MeanRisk(float(np.clip(mean, 1e-300, 1 - 1e-16)), gradient, influence)


def _linearize(fit: Fit, means: Sequence[_MeanRisk]) -> Linearized:
    gradients, influence = np.array([mean.gradient for mean in means]), np.array([mean.influence for mean in means])
    return Linearized(
        np.array([mean.value for mean in means]), gradients, fit.compute_sampling_covariance(gradients, influence)
    )


def _linearize_parts(result: Result, means_by_part: Sequence[Sequence[_MeanRisk]]) -> list[Linearized]:
    return [_linearize(part, means) for part, means in zip(result.parts, means_by_part, strict=True)]


def take_logarithm(risks: Linearized) -> Linearized:
    """Return the log of each risk."""
    return risks.transform(np.log(risks.values), np.diag(1 / risks.values))


def _compare_risks(result: Result, pairs: list[Linearized]) -> Risks:
    """`pairs` holds the risk and the baseline risk of each part of `result`."""
    risk, baseline, difference = result.delta_method([pair.combine(RISKS_AND_DIFFERENCE) for pair in pairs])
    (log_ratio,) = result.delta_method([take_logarithm(pair).combine(RISKS_AND_DIFFERENCE[2:]) for pair in pairs])
    variances = risk.se**2, baseline.se**2
    covariance = (sum(variances) - difference.se**2) / 2
    low, high = compute_mover_limits(
        (risk.estimate, baseline.estimate), variances, covariance, _get_critical_value(difference)
    )
    return Risks(
        _compute_risk_interval(risk),
        _compute_risk_interval(baseline),
        replace(difference, low=low, high=high),
        log_ratio,
    )


def _compute_risk_interval(risk: Estimate) -> Interval:
    return Interval(risk.estimate, *compute_wilson_limits(risk.estimate, risk.se**2, _get_critical_value(risk)))


def _get_critical_value(wald: Estimate) -> float:
    """Return the normal or t quantile that the design gave this Wald interval."""
    return (wald.high - wald.low) / (2 * wald.se) if wald.se else 0.0
