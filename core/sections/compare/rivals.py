"""Rival models on the same rows: another set of terms, another link, or one more interaction."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...common import PARTS, Array, blocks, remembered, side_by_side
from ...design.coding import Coding
from ...design.matrix import independent_columns, make_design
from ...errors import InputError
from ...estimators.estimator import COMPARABLE, MAXIMUM, ONE_FIT
from ...estimators.fit import Fit
from ...estimators.inference import TermTest, f_test, likelihood_ratio_test
from ...numerics.likelihood import CACHE_VALUES
from ...numerics.newton import newton

COMPARING = frozenset({ONE_FIT, COMPARABLE})


def nested_test(one: Fit, other: Fit) -> TermTest | None:
    """Nesting is judged from the columns themselves, so a line inside a spline or merged levels count."""
    small, large = sorted((one, other), key=lambda fit: len(fit.solution))
    if small.link != large.link:
        return None
    both = np.column_stack([large.design.x, small.design.x])
    return (
        likelihood_ratio(small, large)
        if independent_columns(both.T @ both / len(both)).sum() <= len(large.solution)
        else None
    )


def likelihood_ratio(small: Fit, large: Fit) -> TermTest | None:
    """Under a penalty both are judged by the plain likelihood, whose highest value is finite even with separation."""
    extra = len(large.solution) - len(small.solution)
    return _test_gain(highest_likelihood(large), highest_likelihood(small), extra, large) if extra else None


def _test_gain(larger: float, smaller: float, df: int, fit: Fit) -> TermTest:
    """Return the likelihood-ratio test of two log-likelihoods. If `fit` has a dispersion, it is scaled to an F test."""
    test = likelihood_ratio_test(larger / fit.dispersion, smaller / fit.dispersion, df)
    return test if fit.dispersion == 1 else replace(test, p=f_test(test.lr, df, fit.residual_df).p)


@remembered
def highest_likelihood(fit: Fit) -> float:
    if fit.provides(MAXIMUM):
        return fit.log_likelihood
    return float(newton(fit.plain_likelihood(fit.design), fit.solution, tolerance=1e-7).log_likelihood[0])


def gain(fit: Fit, larger: Coding) -> TermTest | None:
    """The likelihood-ratio test of more terms; None if they add no coefficient, or pass the limit on coefficients."""
    try:
        design = make_design(fit.sample, larger)
    except InputError:
        return None
    if (extra := design.x.shape[1] - len(fit.solution)) <= 0:
        return None
    known = dict(zip(fit.coding.names, fit.solution, strict=True))
    start = np.array([known.get(name, 0.0) for name in design.coding.names])
    optimum = newton(fit.plain_likelihood(design), start, tolerance=max(1e-6, fit.rival_tolerance))
    return _test_gain(optimum.log_likelihood[0], highest_likelihood(fit), extra, fit)


def score_statistics(fit: Fit, added: Callable[[slice], Array], widths: Sequence[int]) -> list[float]:
    """Rao's, for adding each of several terms. They need no fit, and in a large study are all but the likelihood ratio.

    `added` gives the terms' columns (sum of `widths`, rows) at some rows.
    """
    x, weights, count = fit.design.x, fit.working_weights, sum(widths)
    residuals = fit.pearson_residuals * np.sqrt(weights)

    def sums(part: slice) -> Array:
        total = np.zeros((count, count + x.shape[1] + 1))
        for block in blocks(part.stop - part.start, max(CACHE_VALUES // count, 1024)):
            rows = slice(part.start + block.start, part.start + block.stop)
            columns = added(rows)
            weighted = columns * weights[rows]
            total += np.column_stack([weighted @ columns.T, weighted @ x[rows], columns @ residuals[rows]])
        return total

    totals = np.sum(side_by_side(sums, blocks(len(x), len(x) // PARTS + 1), len(x)), axis=0)
    shared, score = totals[:, count:-1], totals[:, -1]
    variance = totals[:, :count] - shared @ fit.inverse_information @ shared.T
    terms = np.split(np.arange(count), np.cumsum(widths)[:-1])
    return [float(score[own] @ np.linalg.pinv(variance[np.ix_(own, own)]) @ score[own]) for own in terms]
