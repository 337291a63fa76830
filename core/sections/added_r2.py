"""What each predictor adds to Nagelkerke's R²: how far that falls without it, on the same rows."""

import numpy as np

from ..analysis import Analysis
from ..common import remembered
from ..estimators.estimator import DEVIANCE, ROW_FIT
from ..estimators.fit import Fit
from ..numerics.newton import newton, restricted_starts
from ..present.blocks import Block
from ..present.charts import Axis, Chart, row_axis, rows_height, segments
from ..present.numbers import fixed
from .cost import refits
from .fit.goodness import goodness
from .section import Section, needing

AVERAGED_SETS = 10  # of the imputed ones


def _fit_without(fit: Fit, name: str) -> Fit:
    """Return `fit` without the predictor `name`. Its cluster mean stays, since that describes the clusters."""
    if name not in fit.coding.cluster_means:
        return fit.recoded(fit.coding.keeping(set(fit.coding.by_name) - {name})).parts[0]
    parameters, information = fit.maximum.beta[0], fit.maximum.information[0]
    free = ~np.isin(np.arange(len(parameters)), fit.coding.involving([name]))[None]
    restricted = newton(fit.likelihood(), restricted_starts(parameters, information, free), free=free, tolerance=1e-6)
    return fit.with_parameters(restricted.beta[0], np.linalg.inv(information))


@remembered
def added_r2(fit: Fit) -> dict[str, float]:
    """The largest first. A predictor's interactions go with it."""
    names, patients = list(fit.coding.by_name), fit.sample.patients
    if not names:
        return {}
    if fit.is_penalised or not fit.provides(DEVIANCE):  # the R² on screen is then not the likelihood's highest
        without = np.array([goodness(_fit_without(fit, name)).log_likelihood for name in names])
    else:
        free = np.array([~np.isin(np.arange(len(fit.solution)), fit.coding.involving([name])) for name in names])
        starts = restricted_starts(fit.solution, fit.information, free)
        without = newton(fit.likelihood(), starts, free=free, tolerance=1e-4).log_likelihood
    null = goodness(fit).null_log_likelihood
    unexplained = np.exp(2 * np.minimum(null - np.append(goodness(fit).log_likelihood, without), 0) / patients)
    added = np.maximum(unexplained[1:] - unexplained[0], 0) / -np.expm1(2 * null / patients)
    return dict(sorted(zip(names, added.tolist(), strict=True), key=lambda each: -each[1]))


class AddedR2Section(Section):
    name, title, needs = "added_r2", "What each predictor adds", needing(ROW_FIT)
    has_key, in_paper = True, "if asked"

    def compute(self, analysis: Analysis) -> dict[str, float]:
        by_set = [added_r2(fit) for fit in analysis.result.parts[:AVERAGED_SETS]]
        means = {name: float(np.mean([added[name] for added in by_set])) for name in by_set[0]}
        return dict(sorted(means.items(), key=lambda item: -item[1]))

    def blocks(self, analysis: Analysis, added: dict[str, float]) -> list[Block]:
        if not added:
            return []
        values, y = np.array(list(added.values())), np.arange(len(added))
        axis = row_axis([analysis.result.coding.by_name[name].title for name in added])
        caption = (
            "How far Nagelkerke's R² falls without the predictor and its interactions. What predictors share is "
            "credited to none, so the bars need not add up to the whole."
        )
        if averaging := analysis.result.describe_averaging(AVERAGED_SETS):
            caption += f" They are {averaging}."
        x = Axis("Fall in Nagelkerke's R²", (0, 1.05 * values.max() or 1))
        beside = Axis(ticks=[(at, fixed(value, 1)) for at, value in enumerate(values)])
        return [
            Chart(self.title, caption, x, axis, [segments(0 * y, values, y, y, "main", 14)], rows_height(axis), beside)
        ]

    def methods(self, analysis: Analysis) -> str:
        return "Each predictor's contribution was taken as the fall in Nagelkerke's R² without it."

    def seconds(self, analysis: Analysis) -> float:
        return refits(analysis, len(analysis.result.coding.variables) * len(analysis.result.parts[:AVERAGED_SETS]))
