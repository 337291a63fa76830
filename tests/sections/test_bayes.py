import numpy as np
import pytest
from scipy.special import log_expit

from core.sections.bayes import posterior as bayes
from tests.helpers import example, example_results, fitted, refusal, results, simulated


@pytest.mark.parametrize(("lowest_efficiency", "sampler"), [(0, "independence"), (2, "Hamiltonian")])
def test_a_skewed_posterior_against_integration_on_a_grid(monkeypatch, lowest_efficiency, sampler):
    monkeypatch.setattr(bayes, "LOWEST_EFFICIENCY", lowest_efficiency)
    fit = fitted({"e": [3, 8], "n": [10, 8], "x": [0, 1]}, outcome={"events": "e", "trials": "n"}, predictors=["x"]).fit
    a, b = np.meshgrid(np.linspace(-6, 4, 400), np.linspace(-5, 55, 1200))
    weights = np.exp(3 * log_expit(a) + 7 * log_expit(-a) + 8 * log_expit(a + b) - b**2 / 200)
    mean = np.average(b, weights=weights)
    found = bayes.posterior(fit, 10.0, 1)
    slope = found.coefficients["x=1"]
    assert found.sampler.startswith(sampler) and slope.ess > 1000 and slope.rhat < 1.01
    assert slope.mean == pytest.approx(mean, abs=4 * slope.mcse)
    assert slope.sd == pytest.approx(np.sqrt(np.average((b - mean) ** 2, weights=weights)), rel=0.05)


def test_the_default_prior_does_not_depend_on_units_and_reaches_ten_thousand_draws():
    tens, ones = (bayes.posterior(example("birthwt", columns={"lwt": {"per": per}}).fit, None, 1) for per in (10, 1))
    assert tens.coefficients["lwt"].mean == pytest.approx(10 * ones.coefficients["lwt"].mean, rel=0.03)
    assert min(each.ess for each in tens.coefficients.values()) >= 10_000


def test_chains_that_do_not_converge_are_not_a_result(monkeypatch):
    monkeypatch.setattr(bayes, "HIGHEST_RHAT", 0.5)
    monkeypatch.setattr(bayes, "WANTED_DRAWS", 200)
    refusal(lambda: bayes.posterior(example("caesarean").fit, None, 1), "did not converge")


def test_a_chosen_prior_does_not_depend_on_where_a_number_has_its_zero():
    frame, asked = simulated(1), {"bayes": {"prior_sd": 1}}
    centred, shifted = (
        results(frame.assign(a=5 * frame.a + shift), sections=asked)["bayes"]["coefficients"]["a"] for shift in (0, 30)
    )
    assert shifted["mean"] == pytest.approx(centred["mean"], abs=5 * centred["mcse"])


def test_a_prior_too_narrow_to_compute_with_is_refused():
    refusal(lambda: example_results("birthwt", sections={"bayes": {"prior_sd": 1e-300}}), "so narrow")
