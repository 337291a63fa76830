"""Rough running times, so that a page can say how long a job takes before it starts. They suit a two-core laptop."""

from dataclasses import replace

from .. import limits
from ..analysis import Analysis
from ..data.dataset import Dataset
from ..design.defaults import is_imputation_likely
from ..design.plan import Plan
from ..estimators.registry import asked_for

PASSES = 3  # over the rows, for a fit from a good start


def _fit_seconds(rows: float, coefficients: float) -> float:
    return 1e-4 + PASSES * rows * (2e-8 + 6e-11 * coefficients**2)


def refits(analysis: Analysis, count: float) -> float:
    """Seconds for `count` fits that share the model's columns."""
    fit = analysis.result.parts[0]
    rows, width = fit.design.compact.x.shape
    return count * _fit_seconds(rows, width) * fit.estimator.fits_worth(0, ()) / PASSES


def new_models(analysis: Analysis, count: float) -> float:
    """Seconds for `count` models with their own design, in every imputed set."""
    return len(analysis.result.parts) * (3 * refits(analysis, count) + 0.01 * count)


def fitting(dataset: Dataset, plan: Plan) -> float:
    """Seconds to fit a plan, before its design is known."""
    columns = [dataset.columns[name] for name in plan.model.predictors if name in dataset.columns]
    width = 1 + len(plan.model.interactions) + sum(max(1, len(column.levels) - 1) for column in columns)
    missing_shares = [column.missing / len(dataset.rows) for column in columns]
    if is_imputation_likely(plan, missing_shares):
        plan = plan.changed(missing="impute")
    first, *others = (kind(plan.question, plan.model) for kind in asked_for(plan))
    estimator = replace(first, inner=others[0]) if first.wraps else first
    fits = estimator.fits_worth(width, missing_shares)
    return fits * _fit_seconds(len(dataset.rows), min(width, limits.COEFFICIENTS))
