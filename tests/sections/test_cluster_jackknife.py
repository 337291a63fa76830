"""Intervals for performance in clusters that were left out."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import mannwhitneyu, norm, t

from core.sections.validation.internal import validate
from tests.helpers import adopting, fitted

PREDICTORS = ["x0", "x1", "x2", "x3", "x4"]


def simulate_clusters(seed, cluster_count, row_count=600, effect=0.0):
    """x0 and x1 describe whole clusters, whose intercepts have SD 0.6. Only x4 has an effect."""
    random, centre = np.random.default_rng(seed), np.arange(row_count) % cluster_count
    x = np.hstack([random.normal(size=(cluster_count, 2))[centre], random.normal(size=(row_count, 3))])
    log_odds = -0.7 + effect * x[:, 4] + random.normal(0, 0.6, cluster_count)[centre]
    return pd.DataFrame(x, columns=PREDICTORS).assign(centre=centre, y=1 * (random.random(row_count) < expit(log_odds)))


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_limits_agree_with_a_direct_calculation(level):
    frame = simulate_clusters(1, 10, effect=0.3)
    x, y, centre = sm.add_constant(frame[PREDICTORS].to_numpy()), frame.y.to_numpy(), frame.centre.to_numpy()

    def fit_log_odds(rows):
        return x @ sm.Logit(y[rows], x[rows]).fit(disp=False).params

    apparent = fit_log_odds(centre >= 0)
    raw = np.array([fit_log_odds(centre != fold) - apparent for fold in range(10)])
    changes = np.stack([raw, raw - raw.mean(axis=1, keepdims=True)])
    cross_validated = apparent + changes[:, centre, np.arange(len(y))]

    def compute_measures(log_odds, rows):
        (uncentred, centred), events = log_odds[:, rows], y[rows]
        auc = mannwhitneyu(centred[events == 1], centred[events == 0]).statistic / events.sum() / (1 - events).sum()
        slope = sm.Logit(events, sm.add_constant(centred)).fit(disp=False).params[1]
        return np.array([auc, np.mean((events - expit(uncentred)) ** 2), slope])

    fixed = 9 * np.var([compute_measures(cross_validated, centre != fold) for fold in range(10)], axis=0)
    nested = 9 * np.var([compute_measures(cross_validated + changes[:, i], centre != i) for i in range(10)], axis=0)
    variances = [(fixed[0] + nested[0]) / 2, 1.1**2 * max(fixed[1], nested[1]), max(fixed[2], nested[2])]
    estimates, margins = compute_measures(cross_validated, centre >= 0), t.ppf((1 + level) / 2, 9) * np.sqrt(variances)
    limits = validate(fitted(frame, predictors=PREDICTORS, cluster="centre", level=level), 0).limits
    actual = np.array([limits[name] for name in ("auc", "brier", "slope")])
    assert actual == pytest.approx(np.column_stack([estimates - margins, estimates + margins]), abs=1e-5)


def test_auc_interval_covers_chance_for_pure_noise():
    study_count = 150
    frames = (simulate_clusters([2, seed], 12, 360) for seed in range(study_count))
    limits = [validate(fitted(frame, predictors=PREDICTORS, cluster="centre"), 0).limits["auc"] for frame in frames]
    coverage = np.mean([low <= 0.5 <= high for low, high in limits])
    assert coverage == pytest.approx(0.95, abs=norm.ppf(0.975) * np.sqrt(0.95 * 0.05 / study_count))


@pytest.mark.parametrize("method", ["random intercept", "imputation", "selection"])
def test_every_method_has_intervals_that_hold_the_true_auc(method):
    frame = simulate_clusters(3, 10, effect=1.0)
    if method == "random intercept":
        analysis = fitted(frame, predictors=PREDICTORS, random_intercept="centre").prediction_basis
    elif method == "imputation":
        frame.loc[::7, "x3"] = np.nan
        analysis = fitted(frame, predictors=PREDICTORS, cluster="centre", missing="impute", imputations=20)
    else:
        analysis = adopting(
            fitted(frame, predictors=PREDICTORS, undeclared_groups="ignore"), method="backward"
        ).changed(cluster="centre")
    population = simulate_clusters(4, 50_000, 50_000, effect=1.0)
    scores = population[list(analysis.model.predictors)].to_numpy() @ analysis.result.estimates[1:]
    cases, controls = scores[population.y == 1], scores[population.y == 0]
    true_auc = mannwhitneyu(cases, controls).statistic / len(cases) / len(controls)
    limits = validate(analysis, 0).limits
    assert set(limits) == {"auc", "brier", "slope"}
    assert 0.5 < limits["auc"][0] < true_auc < limits["auc"][1]
