"""The intercept and slope that recalibrate a model's risks."""

from functools import partial

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import expit, ndtr
from scipy.stats import chi2, norm

import core
from core.numerics.newton import newton
from core.sections.prediction import final
from core.sections.prediction.final import recalibration, risk_model
from tests.helpers import fitted, refusal, simulated

ETA, EVENTS, TRIALS = np.array([-2.0, -0.5, 0.5, 3.0]), np.array([2.0, 9.0, 8.0, 17.0]), np.full(4, 20.0)


def build_model(link="logit", intercept_sd=0.0):
    return risk_model(fitted(simulated(1))).model_copy(update={"link": link, "intercept_sd": intercept_sd})


def integrate_risk(eta):
    return quad(lambda z: expit(eta + 1.2 * z) * norm.pdf(z), -10, 10)[0]


@pytest.mark.parametrize(
    ("link", "intercept_sd", "inverse_link"),
    [("logit", 0, expit), ("probit", 0, ndtr), ("logit", 1.2, integrate_risk)],
)
def test_two_groups_are_fitted_exactly(link, intercept_sd, inverse_link):
    low, high = (brentq(lambda eta, risk=risk: inverse_link(eta) - risk, -9, 9) for risk in (0.1, 0.6))
    actual = recalibration(build_model(link, intercept_sd), np.array([0.0, 50.0]), np.array([2, 12]), TRIALS[:2], None)
    assert actual == pytest.approx((low, (high - low) / 50), rel=1e-6)


@pytest.mark.parametrize(
    ("link", "intercept_sd", "slope", "expected"),
    [
        # R: glm(cbind(events, trials - events) ~ eta, binomial(link)), or with offset(0.7 * eta) for a fixed slope.
        # With an SD: optim() of the likelihood, with each risk by integrate().
        ("logit", 0, None, (-0.3924732, 0.6930239)),
        ("logit", 0, 0.7, (-0.3940439, 0.7000000)),
        ("cloglog", 0, None, (-0.7386354, 0.4666306)),
        ("cloglog", 0, 0.7, (-1.0431636, 0.7000000)),
        ("logit", 1.2, None, (-0.5001087, 0.8735239)),
        ("logit", 1.2, 0.7, (-0.4562902, 0.7000000)),
    ],
)
def test_recalibration_agrees_with_r(link, intercept_sd, slope, expected):
    assert recalibration(build_model(link, intercept_sd), ETA, EVENTS, TRIALS, slope) == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("intercept_sd", [0, 1.2])
@pytest.mark.parametrize(
    ("eta", "events", "slope", "expected_words"),
    [
        (ETA, [0, 0, 20, 20], None, ("separate", "intercept alone")),
        (ETA, [20, 7, 0, 0], None, ("separate", "intercept alone")),
        (np.ones(4), EVENTS, None, ("all equal", "intercept alone")),
        (ETA, [0, 0, 0, 0], 1, ("same outcome", "with and without the event")),
    ],
)
def test_no_finite_maximum_is_refused(intercept_sd, eta, events, slope, expected_words):
    model = build_model(intercept_sd=intercept_sd)
    refusal(lambda: recalibration(model, eta, np.array(events, float), TRIALS, slope), *expected_words)


def test_non_convergence_is_refused(monkeypatch):
    monkeypatch.setattr(final, "newton", partial(newton, max_steps=1))
    error = refusal(lambda: recalibration(build_model(), ETA, EVENTS, TRIALS, None), "did not converge", "units")
    assert error.code == "not_converged"


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_a_separated_test_set_is_still_tested(link):
    frame = simulated(1).assign(site=np.repeat([1, 2], [370, 30]))
    frame.loc[frame.site == 2, "y"] = 1 * (frame.a > 0)
    keys = {"outcome": "y", "predictors": ["a"], "link": link, "validation_rows": {"column": "site", "values": [2]}}
    results, test_set = core.analyse(frame, keys), frame[frame.site == 2]
    risks = results.predict(test_set).risk.to_numpy()
    # Under separation the recalibrated log-likelihood has the supremum 0.
    statistic = -2 * np.log(np.where(test_set.y, risks, 1 - risks)).sum()
    assert results.to_dict()["external"]["calibration_p"] == pytest.approx(chi2.sf(statistic, 2), rel=1e-4)
    refusal(lambda: core.analyse(frame, keys, sections={"external": {"recalibrate": "slope"}}).to_dict(), "slope")
