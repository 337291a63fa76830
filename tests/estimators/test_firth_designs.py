"""Firth's method under each design, against direct maximization of likelihoods that are written out here."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_expit, logsumexp, ndtr, softmax

import core
from tests.helpers import codes, fitted, patients, results, simulated


def maximize(objective, start):
    optimum = minimize(lambda beta: -objective(beta), start, method="BFGS", jac="3-point", tol=1e-8)
    return optimum.x, -optimum.fun


def compute_profile_drop(objective, estimates, maximum, index, value):
    """Return twice the fall of `objective` with parameter `index` held at `value`."""
    _, held = maximize(lambda others: objective(np.insert(others, index, value)), np.delete(estimates, index))
    return 2 * max(maximum - held, 0)


def compute_penalty(x, beta):
    p = expit(x @ beta)
    return np.linalg.slogdet(x.T * (p * (1 - p)) @ x)[1] / 2


def simulate_sparse_level(seed, row_count=240):
    """Nobody with rare = 1 has the event."""
    random = np.random.default_rng(seed)
    x, rare = random.normal(size=row_count).round(2), 1 * (np.arange(row_count) % 25 == 0)
    return pd.DataFrame({"rare": rare, "x": x, "y": (random.random(row_count) < expit(x - 0.5)) * (1 - rare)})


def test_mean_predicted_risk_equals_observed_rate():
    frame = simulate_sparse_level(1)
    analysis = core.analyse(frame, outcome="y", predictors=["rare", "x"])
    assert analysis.to_dict()["method"] == "firth"
    assert analysis.predict(frame).risk.mean() == pytest.approx(frame.y.mean(), rel=1e-8)
    assert fitted(frame).fit.p.mean() == pytest.approx(frame.y.mean(), rel=1e-8)


def test_risk_interval_uses_information_at_refitted_intercept():
    frame = simulate_sparse_level(2)
    analysis = core.analyse(frame, outcome="y", predictors=["rare", "x"])
    x, beta = np.column_stack([np.ones(len(frame)), frame.rare, frame.x]), analysis.coefficients().estimate.to_numpy()
    eta = x @ beta + brentq(lambda shift: expit(x @ beta + shift).mean() - frame.y.mean(), -2, 2)
    covariance = np.linalg.inv(x.T * (expit(eta) * expit(-eta)) @ x)
    expected = expit(eta[1] + 1.959964 * np.sqrt(x[1] @ covariance @ x[1]))
    assert analysis.predict(frame).high.iloc[1] == pytest.approx(expected, rel=1e-6)


def test_small_site_keeps_risk_difference_of_trial():
    cells = [("A", 0, 60, 200), ("A", 1, 30, 200), ("B", 0, 50, 150), ("B", 1, 28, 150), ("C", 0, 0, 2), ("C", 1, 0, 1)]
    frame, keys = patients(*cells, names=["site", "drug"]), {"exposure": "drug", "design": "trial", "centres": "site"}
    analysis = core.analyse(frame, outcome="y", predictors=["drug"], **keys)
    (effect,) = analysis.to_dict()["exposure"]["adjusted"]
    assert analysis.to_dict()["method"] == "firth" and "number needed to treat 7" in " ".join(str(analysis).split())
    assert effect["risk_difference"]["estimate"] == pytest.approx(58 / 351 - 110 / 352, abs=0.002)


def test_separated_pairs_add_half_to_each_discordant_count():
    frame = pd.DataFrame({"pair": np.arange(40) // 2, "y": [1, 0] * 20, "drug": [1, 0] * 7 + [0, 0] * 13})
    actual = results(frame, predictors=["drug"], strata="pair")
    assert actual["method"] == "firth" and actual["intervals"] == "profile" and "separation" in codes(actual)
    assert actual["coefficients"]["drug=1"]["estimate"] == pytest.approx(np.log(7.5 / 0.5))


def test_conditional_penalty_matches_enumeration_with_several_cases_per_set():
    random = np.random.default_rng(4)
    frame = pd.DataFrame({"set": np.arange(60) // 5, "y": [1, 1, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0] * 4})
    frame = frame.assign(a=(random.random(60) < 0.3) * frame.y, b=random.normal(size=60).round(2))
    sums = [
        np.array([rows[["a", "b"]].iloc[list(cases)].sum() for cases in combinations(range(5), rows.y.sum())])
        for _, rows in frame.groupby("set")
    ]

    def compute_objective(beta):
        information = sum(np.cov(total.T, aweights=softmax(total @ beta), ddof=0) for total in sums)
        value = sum(total[0] @ beta - logsumexp(total @ beta) for total in sums)
        return value + np.linalg.slogdet(information)[1] / 2

    expected, maximum = maximize(compute_objective, np.zeros(2))
    actual = results(frame, predictors=["a", "b"], strata="set")["coefficients"]
    assert [actual[name]["estimate"] for name in ("a=1", "b")] == pytest.approx(expected, abs=1e-5)
    for limit in ("low", "high"):
        drop = compute_profile_drop(compute_objective, expected, maximum, 0, actual["a=1"][limit])
        assert drop == pytest.approx(3.841459, abs=2e-3)


def test_imputed_limits_solve_combined_profile():
    frame = simulate_sparse_level(3)
    result = fitted(frame.assign(x=frame.x.mask(frame.index % 5 == 1)), imputations=20).result
    actual, profiles = result.coefficients["rare=1"], []
    for part in result.parts:
        x, y = part.coding.matrix(part.sample.values), part.sample.events

        def compute_objective(beta, x=x, y=y):
            return log_expit((2 * y - 1) * (x @ beta)).sum() + compute_penalty(x, beta)

        profiles.append((compute_objective, *maximize(compute_objective, np.zeros(3))))

    def compute_distribution(value):
        roots = [np.sign(value - item[1][1]) * np.sqrt(compute_profile_drop(*item, 1, value)) for item in profiles]
        return ndtr(roots).mean()

    assert result.method == "firth" and len(result.parts) == 20
    assert actual.estimate == pytest.approx(np.mean([estimates[1] for _, estimates, _ in profiles]), abs=1e-5)
    assert [compute_distribution(limit) for limit in (actual.low, actual.high)] == pytest.approx(
        [0.025, 0.975], abs=1e-4
    )
    assert actual.p == pytest.approx(2 * (1 - compute_distribution(0)), rel=1e-3)


def test_separated_secondary_outcome_has_estimate_under_imputation():
    frame = simulate_sparse_level(3).rename(columns={"y": "bleed"}).assign(y=lambda rows: 1 * (rows.index % 3 == 0))
    frame["x"] = frame.x.mask(frame.index % 5 == 1)
    models = results(frame, predictors=["rare", "x"], exposure="rare", outcomes=["bleed"])["models"]
    assert [models[name]["main"]["method"] for name in ("y", "bleed")] == ["ml", "firth"]
    assert (
        models["bleed"]["main"]["patients"] == 240 and models["bleed"]["main"]["exposure"][0]["odds_ratio"]["high"] < 1
    )


def test_random_intercept_penalty_matches_numerical_integration():
    frame, random = simulate_sparse_level(5, 150), np.random.default_rng(5)
    frame["hospital"] = frame.index // 15
    log_odds = frame.x + random.normal(0, 1.5, 10)[frame.hospital]
    frame["y"] = (random.random(150) < expit(log_odds)) * (1 - frame.rare)
    x, signs = np.column_stack([np.ones(150), frame.rare, frame.x]), 2 * frame.y.to_numpy() - 1

    def compute_objective(parameters):
        total = compute_penalty(x, parameters[:3])
        for eta, sign in zip((x @ parameters[:3]).reshape(10, 15), signs.reshape(10, 15), strict=True):

            def compute_density(z, eta=eta, sign=sign):
                return np.exp(log_expit(sign * (eta + parameters[3] * z)).sum() - z * z / 2)

            total += np.log(quad(compute_density, -7, 7, epsabs=0, epsrel=1e-9)[0])
        return total

    fit = fitted(frame, predictors=["rare", "x"], random_intercept="hospital", cluster_means=False).fit
    parameters = np.append(fit.estimates, fit.sd)
    gradient = [
        (compute_objective(parameters + step) - compute_objective(parameters - step)) / 2e-4
        for step in 1e-4 * np.eye(4)
    ]
    assert fit.method == "firth" and fit.sd > 0.5 and gradient == pytest.approx(np.zeros(4), abs=5e-3)
    assert fit.coefficients["rare=1"].low < fit.estimates[1] < fit.coefficients["rare=1"].high < 0


@pytest.mark.parametrize("seed", range(8))
def test_sound_two_eye_study_is_not_nearly_separated(seed):
    random, patient = np.random.default_rng(seed), np.arange(300) // 2
    diabetes = random.integers(2, size=150)[patient]
    y = random.random(300) < expit(-1 + diabetes + random.normal(0, 2, 150)[patient])
    frame = pd.DataFrame({"diabetes": diabetes, "patient": patient, "y": 1 * y})
    actual = results(frame, predictors=["diabetes"], random_intercept="patient")
    assert actual["method"] == "ml" and "near_separation" not in codes(actual)


@pytest.mark.parametrize("method", ["auto", "ml", "firth"])
def test_a_predictor_that_varies_only_in_concordant_sets_is_left_out(method):
    frame = simulated(1, 200).assign(pair=np.arange(200) // 2)
    is_concordant = frame.groupby("pair").y.transform("nunique") == 1
    frame["rare"] = frame.s * is_concordant
    keys = {"strata": "pair", "method": method}
    analysis = fitted(frame, predictors=["a", "rare"], **keys)
    assert analysis.result.estimates == pytest.approx(fitted(frame, predictors=["a"], **keys).result.estimates)
    assert [finding.columns for finding in analysis.findings if finding.code == "aliased"] == [("rare",)]
