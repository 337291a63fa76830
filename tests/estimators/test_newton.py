"""The Newton kernel gives what statsmodels gives."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.discrete.conditional_models import ConditionalLogit

from core.estimators.glm import PYTHON_LINKS
from core.numerics.likelihood import Binomial
from core.numerics.newton import newton
from tests.helpers import fitted, simulated


def glm(x, events, trials, link, **options):
    used = trials > 0
    family = sm.families.Binomial(getattr(sm.families.links, PYTHON_LINKS[link])())
    return sm.GLM(
        events[used] / trials[used],
        x[used],
        family,
        var_weights=trials[used],
        **{k: v[used] for k, v in options.items()},
    ).fit(tol=1e-13)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
@pytest.mark.parametrize("problems", [1, 12])
def test_other_weights_fewer_columns_and_a_held_coefficient(link, problems):
    random = np.random.default_rng(problems)
    x = np.column_stack([np.ones(700), random.normal(size=(700, 3))])
    trials = random.poisson(2, (problems, 700)).astype(float)
    events = random.binomial(trials.astype(int), 1 / (1 + np.exp(0.5 - 0.6 * x[:, 1]))).astype(float)
    likelihood, last = Binomial(x, events, trials, link), (events[-1], trials[-1], link)
    whole = newton(likelihood, np.zeros(4), tolerance=1e-14)
    expected = glm(x, *last)
    assert whole.beta[-1] == pytest.approx(expected.params, abs=1e-7)
    assert np.linalg.inv(whole.information[-1]) == pytest.approx(expected.cov_params(), abs=1e-8)
    fewer = newton(likelihood, np.zeros(4), free=np.tile([True, True, False, True], (problems, 1)))
    assert fewer.beta[-1, [0, 1, 3]] == pytest.approx(glm(x[:, [0, 1, 3]], *last).params, abs=1e-5)
    held = newton(likelihood, np.array([0, 0, 0, 0.3]), constraint=np.tile(np.eye(4)[3], (problems, 1)))
    assert held.beta[-1] == pytest.approx([*glm(x[:, :3], *last, offset=0.3 * x[:, 3]).params, 0.3], abs=1e-5)


def test_a_fit_that_starts_from_samples_and_runs_on_several_cores():
    frame = simulated(3, 160_000)
    frame.loc[:39, "g"] = "few"
    fit = fitted(frame).fit
    expected = glm(fit.coding.matrix(fit.sample.values), fit.sample.events, fit.sample.trials, "logit")
    assert fit.estimates == pytest.approx(expected.params, rel=1e-7)
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx(expected.bse, rel=1e-6)


def test_matched_sets_of_mixed_shapes():
    frame = simulated(4, 200).assign(set=np.random.default_rng(0).integers(35, size=200))
    fit = fitted(frame, predictors=["a", "b"], strata="set").fit
    mixed = frame[frame.groupby("set").y.transform("nunique") > 1]
    expected = ConditionalLogit(mixed.y, mixed[["a", "b"]], groups=mixed.set).fit(method="newton")
    assert fit.estimates == pytest.approx(expected.params.to_numpy(), rel=1e-5)
    assert fit.log_likelihood == pytest.approx(expected.llf)


def test_a_calendar_year_in_a_spline_and_an_interaction():
    frame = simulated(1, 2000).assign(a=lambda each: (3 * each.a).round())
    keys = {"interactions": [["a", "g"]], "columns": {"a": {"knots": 4}}}
    assert fitted(frame.assign(a=frame.a + 2015), **keys).fit.p == pytest.approx(fitted(frame, **keys).fit.p)
