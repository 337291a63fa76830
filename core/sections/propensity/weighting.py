"""Overlap weights (Li, Morgan and Zaslavsky, 2018) and inverse weights, with variances from the stacked estimating
equations (Lunceford and Davidian, 2004), so that the score's own estimation is allowed for."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from ...common import Array, remembered, tracked
from ...design.coding import Coding
from ...design.matrix import Design, make_design
from ...design.sample import Sample
from ...errors import InputError, listed
from ...estimators.estimator import LIKELIHOOD
from ...estimators.glm import maximum_likelihood
from ...estimators.inference import Estimate, rubins_rules, t_intervals
from ...estimators.result import Result
from ...numerics.separation import Separation
from ..performance.discrimination import auc
from ..performance.ranking import rank

Weights = Literal["overlap", "inverse"]


@dataclass(frozen=True, eq=False)
class Weighting:
    """Pairs are for the exposed and then the unexposed. Under imputation they are means over the sets."""

    effects: dict[str, Estimate]  # the risk difference, and the logarithms of the two ratios
    risks: Array
    patients: Array
    effective: Array  # sample sizes
    coding: Coding  # of the score's model
    balance: Array  # (2, columns): standardised differences, before and after
    auc: float  # of the score
    scores: tuple[Array, Array, Array]  # of the first set: each row's score, whether it is exposed, and its patients


@dataclass(frozen=True, eq=False)
class _OneSet:
    values: Array  # (3,)
    variances: Array
    described: Weighting  # without its effects


def has_grouped_units(result: Result) -> bool:
    """Whether the rows of grouped counts, and not their patients, are the independent units: under a dispersion."""
    return not result.parts[0].provides(LIKELIHOOD)


@remembered
def weighting(result: Result, exposure: str, kind: Weights) -> Weighting:
    variable = result.coding.by_name[exposure]
    coding = result.coding.keeping(set(result.coding.by_name) - {exposure})
    samples = (part.sample for part in tracked(result.parts, "Weighting"))
    by_group = has_grouped_units(result)
    sets = [_one_set(sample, coding, exposure, variable.level_of(0), kind, by_group) for sample in samples]
    values, variances = (np.array([getattr(each, key) for each in sets]) for key in ("values", "variances"))
    if len(sets) == 1:
        estimates = t_intervals(
            values[0], variances[0], result.parts[0].residual_df if by_group else np.inf, result.level
        )
    else:
        estimates = rubins_rules(values, variances, result.sample.patients - 1, result.level)
    means = {
        key: np.mean([getattr(each.described, key) for each in sets], axis=0)
        for key in ("risks", "patients", "effective", "balance", "auc")
    }
    effects = dict(zip(("risk_difference", "risk_ratio", "odds_ratio"), estimates, strict=True))
    return replace(sets[0].described, effects=effects, **means)


def _score_model(sample: Sample, coding: Coding, exposed: Array) -> tuple[Design, Array, Array]:
    """Its design, each row's score, and its information."""
    design = make_design(replace(sample, events=exposed * sample.trials), coding)
    mle = maximum_likelihood(design, "logit", None)
    if isinstance(mle, Separation) or not mle.converged[0]:
        titles = [coding.by_name[name].title for name in mle.columns] if isinstance(mle, Separation) else []
        raise InputError(
            "no_overlap",
            f"The groups do not overlap: {listed(titles) or 'the other predictors'} can tell for certain, in "
            "some patients, who was exposed.",
            "Exclude the patients who could have had only one of the two, or merge a sparse level.",
        )
    return design, expit(design.x @ mle.beta[0]), mle.information[0]


def _one_set(sample: Sample, coding: Coding, exposure: str, level: int, kind: Weights, by_group: bool) -> _OneSet:
    exposed = 1.0 * (sample.values[exposure] == level)
    design, score, information = _score_model(sample, coding, exposed)
    x, events, trials, arms = design.x, sample.events, sample.trials, np.array([exposed, 1 - exposed])
    # Each arm's weights, and their derivatives by the score's log odds.
    if kind == "overlap":
        weights, slopes = arms * [1 - score, score], arms * score * (1 - score) * [[-1], [1]]
    else:
        weights, slopes = arms / [score, 1 - score], arms * [1 - 1 / score, score / (1 - score)]
    totals = weights @ trials
    risks = weights @ events / totals
    if not ((risks > 0) & (risks < 1)).all():
        raise InputError(
            "few_events",
            "Everyone in one group had the same outcome, so weighting gives no ratio.",
            "Use the regression's estimate.",
        )
    through_score = (
        np.linalg.solve(information, x.T @ (slopes * (events - risks[:, None] * trials)).T).T @ x.T * (exposed - score)
    )
    of_event, of_non_event = (
        (weights * (outcome - risks[:, None]) + through_score) / totals[:, None] for outcome in (1, 0)
    )
    if by_group:
        influence = of_event * events + of_non_event * (trials - events)
        covariance = influence @ influence.T * len(x) / (len(x) - x.shape[1] - 1)
    else:
        covariance = of_event * events @ of_event.T + of_non_event * (trials - events) @ of_non_event.T
    gradients = np.array([np.ones(2), 1 / risks, 1 / (risks * (1 - risks))]) * [1, -1]
    values = np.array([risks, np.log(risks), logit(risks)]) @ [1, -1]
    ranking, counts = rank(score, exposed * trials, trials), arms * trials
    area = float(auc(ranking.events, ranking.trials - ranking.events))
    balance = _balance(x[:, 1:], counts, weights * trials)
    described = Weighting(
        {},
        risks,
        counts.sum(axis=1),
        totals**2 / (weights**2 @ trials),
        design.coding,
        balance,
        area,
        (score, exposed, trials),
    )
    return _OneSet(values, np.vecdot(gradients @ covariance, gradients), described)


def _balance(x: Array, counts: Array, weighted: Array) -> Array:
    """Both differences are in the unweighted SD, so that only a change in the means shows."""
    before, after = (each @ x / each.sum(axis=1, keepdims=True) for each in (counts, weighted))
    variances = counts @ (x * x) / counts.sum(axis=1, keepdims=True) - before**2
    return np.array([before[0] - before[1], after[0] - after[1]]) / np.sqrt(variances.mean(axis=0))
