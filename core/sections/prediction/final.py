"""The model that is handed out. For the prediction question it is shrunk (van Houwelingen and le Cessie, 1990)."""

from dataclasses import dataclass

import numpy as np

from ...analysis import Analysis
from ...common import Array, remembered
from ...design.plan import Plan
from ...errors import InputError
from ...numerics.newton import Optimum, newton
from ...numerics.recalibration import build_likelihood, has_overlap
from ..validation.internal import VALIDATING, usual_resamples, validate, validation_seconds
from .fitted import fitted_model
from .risk_model import RiskModel

SETS_FOR_INTERCEPT = 20


@dataclass(frozen=True)
class Shrinkage:
    factor: float | None
    why_none: str = ""


def is_to_shrink(plan: Plan) -> bool:
    return plan.question.kind == "prediction" and plan.model.shrinkage != "none"


@remembered
def shrinkage(analysis: Analysis) -> Shrinkage:
    try:
        analysis.require(VALIDATING, "Validation")
        slope = validate(analysis, usual_resamples(analysis)).slope
    except InputError as error:
        return Shrinkage(None, error.problem)
    if slope is None:
        return Shrinkage(None, "Validation gave no calibration slope.")
    return Shrinkage(float(np.clip(slope, 0, 1)))


def shrinking_seconds(analysis: Analysis) -> float:
    is_run = is_to_shrink(analysis.plan) and analysis.result.provides(*VALIDATING)
    return validation_seconds(analysis, usual_resamples(analysis)) if is_run else 0


@remembered
def risk_model(analysis: Analysis) -> RiskModel:
    if analysis.prediction_basis is not analysis:
        return risk_model(analysis.prediction_basis)
    model = fitted_model(analysis)
    if not is_to_shrink(analysis.plan) or (factor := shrinkage(analysis).factor) is None:
        return model
    samples = [part.sample for part in analysis.result.parts[:SETS_FOR_INTERCEPT]]
    eta = np.concatenate([model.coding.matrix(each.values, len(each.events)) @ model.estimates for each in samples])
    events, trials = (np.tile(counts, len(samples)) for counts in (samples[0].events, samples[0].trials))
    return model.rescaled(*recalibration(model, eta, events, trials, factor), shrinkage=factor)


def recalibration(
    model: RiskModel, eta: Array, events: Array, trials: Array, slope: float | None
) -> tuple[float, float]:
    """The most likely a and b in a + b × η, with b held at `slope` if that is given.

    Raises InputError if the likelihood has no unique finite maximum, or if Newton's method does not converge.
    """
    if not 0 < events.sum() < trials.sum():
        problem = "These patients all have the same outcome, so the recalibrated intercept has no finite estimate."
        raise InputError("one_outcome", problem, "Use patients both with and without the event.")
    if slope is None and not has_overlap(eta, events, trials):
        cause = "separate the patients with the event from the others" if np.ptp(eta) else "are all equal"
        problem = f"The model's risks {cause}, so the calibration slope has no finite estimate."
        raise InputError("separation", problem, "Recalibrate the intercept alone, or use more patients.")
    optimum, coefficients = _maximise_likelihood(model, eta, events, trials, slope)
    if not optimum.converged[0]:
        raise _build_convergence_error()
    return coefficients


def compute_recalibrated_log_likelihood(model: RiskModel, eta: Array, events: Array, trials: Array) -> float:
    """Return the supremum of the log-likelihood over a and b in a + b × `eta`. It is finite even under separation."""
    optimum = _maximise_likelihood(model, eta, events, trials, None)[0]
    if not optimum.settled[0]:
        raise _build_convergence_error()
    return float(optimum.log_likelihood[0])


def _maximise_likelihood(
    model: RiskModel, eta: Array, events: Array, trials: Array, slope: float | None
) -> tuple[Optimum, tuple[float, float]]:
    """Return the optimum on standardised `eta`, and its intercept and slope on the scale of `eta`."""
    centre = np.average(eta, weights=trials)
    scale = eta.std() if np.ptp(eta) else 1.0
    x = np.column_stack([np.ones(len(eta)), (eta - centre) / scale])
    likelihood = build_likelihood(x, events, trials, model.link, model.intercept_sd)
    start = np.array([model.linear_predictor_for(events.sum() / trials.sum()), (slope or 0.0) * scale])
    optimum = newton(likelihood, start, free=np.array([[True, slope is None]]), tolerance=1e-12)
    fitted_slope = optimum.beta[0, 1] / scale if slope is None else slope
    return optimum, (float(optimum.beta[0, 0] - fitted_slope * centre), float(fitted_slope))


def _build_convergence_error() -> InputError:
    return InputError(
        "not_converged",
        "The recalibration of the model's risks to these patients did not converge.",
        "Look for extreme values and wrong units in the predictors.",
    )
