import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

import core
from core.sections.equation import full_equation
from core.sections.performance.calibration import intercept_and_slope
from core.sections.performance.discrimination import at_threshold
from core.sections.performance.ranking import rank
from core.sections.prediction.calculator import measured_label
from core.sections.prediction.final import risk_model
from core.sections.prediction.fitted import fitted_model
from core.sections.prediction.nomogram import nomogram
from core.sections.sample_size import needed
from core.sections.validation.internal import validate
from tests.helpers import SAMPLES, adopting, example, example_results, fitted, refusal, simulated

BENDY = {"columns": {"age": {"knots": 4}}, "interactions": [["lwt", "smoke"], ["race", "ui"]], "link": "cloglog"}


def test_a_threshold_by_hand():
    found = at_threshold(rank(np.array([0.1, 0.25, 0.6]), np.array([2.0, 3, 5]), np.array([20.0, 12, 8])), 0.25, 0.95)
    expected = [8 / 10, 18 / 30, 8 / 20, 18 / 20, 0.8 / 0.4, 0.2 / 0.6]
    assert [each.estimate for each in found.measures.values()] == pytest.approx(expected)
    assert found.net_benefit == pytest.approx(8 / 40 - 12 / 40 / 3)


def test_calibration_intercept_and_slope_are_those_of_two_regressions():
    frame = simulated(1)
    score = expit(1.5 * frame.a.to_numpy())
    intercept, slope = intercept_and_slope(rank(score, frame.y.to_numpy(float), np.ones(400)), 0.95)
    shifted = sm.GLM(frame.y.to_numpy(), np.ones(400), sm.families.Binomial(), offset=logit(score)).fit()
    sloped = sm.Logit(frame.y.to_numpy(), sm.add_constant(logit(score))).fit(disp=False)
    assert [intercept.low, intercept.high, slope.low, slope.high] == pytest.approx(
        [*shifted.conf_int()[0], *sloped.conf_int()[1]], abs=1e-5
    )


def test_rileys_worked_example():
    found = needed(24, 0.174, 0.288)  # the Chagas disease model, in the help page of R's pmsampsize
    assert (found.for_shrinkage, found.patients, found.for_overall_risk) == (623, pytest.approx(665, abs=4), 221)


@pytest.mark.parametrize("selection", [None, {"method": "backward"}])
def test_on_pure_noise_the_corrected_auc_is_near_a_half(selection):
    found = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.normal(size=(400, 6)), columns=list("abcdef")).assign(
            y=random.integers(2, size=400)
        )
        analysis = fitted(frame)
        analysis = adopting(analysis, **selection) if selection else analysis
        found.append(validate(analysis, 30 if selection else 100))
    assert np.mean([each.auc for each in found]) == pytest.approx(0.5, abs=0.035)
    assert np.mean([each.apparent_auc - each.auc for each in found]) > 0.03


def test_resamples_that_lose_a_level_or_separate_are_counted():
    frame = simulated(1, 150)
    frame.loc[:1, ["g", "y"]] = [["few", 0], ["few", 1]]
    found = validate(fitted(frame), 400)
    # Each of the two patients is absent from a resample with probability 1/e.
    assert found.lost_level == pytest.approx(400 / np.e**2, abs=22)
    assert found.separated == pytest.approx(400 * 2 / np.e * (1 - 1 / np.e), abs=35)
    assert found.resamples == 400 and 0.5 < found.auc < found.apparent_auc


def test_a_saved_model_predicts_exactly_what_the_live_one_does(tmp_path):
    steps = [
        {"step": "replace", "column": "lwt", "values": {"120": 150}},
        {"step": "log", "column": "lwt", "name": "log weight"},
    ]
    results = core.analyse(
        SAMPLES / "birthwt.csv",
        SAMPLES / "birthwt.json",
        **BENDY,
        steps=steps,
        predictors=["age", "lwt", "log weight", "race", "smoke", "ui"],
        sections={"residuals": {}},
    )
    results.save_model(tmp_path / "model.json")
    saved = core.predict(tmp_path / "model.json", SAMPLES / "birthwt.csv")
    assert saved.equals(results.predict(SAMPLES / "birthwt.csv"))
    assert list(saved.risk) == pytest.approx(results.to_dict()["residuals"]["fitted"])


def test_extrapolation_is_marked_and_an_unseen_level_refused():
    model = risk_model(example("birthwt", predictors=["age", "race"]))
    assert list(
        model.predict(model.encode([{"age": 45, "race": "black"}, {"age": 46, "race": "White"}]), 2).extrapolated
    ) == [False, True]
    refusal(lambda: model.encode([{"age": 30, "race": "Asian"}]), "race", "Asian")


@pytest.mark.parametrize(
    "section", [{"marginal": {}}, {"performance": {}}, {"validation": {}}, {"predictions": {"at": []}}]
)
def test_a_case_control_study_gives_no_absolute_risks(section):
    refusal(lambda: example_results("birthwt", design="case_control", sections=section), "case-control")


def test_contributions_and_nomogram_points_add_up_to_the_linear_predictor():
    model = risk_model(example("birthwt", **BENDY))
    values = model.encode([{"age": 33, "lwt": 101, "race": "Other", "smoke": "Yes", "ht": "Yes", "ui": "Yes"}])
    eta, typical = ((model.coding.matrix(each, 1) @ model.estimates)[0] for each in (values, model.coding.typical(1)))
    assert typical + sum(model.contributions(values).values()) == pytest.approx(eta)
    found = nomogram(model)
    own = [scale for scale in found.scales if all(values[other.name][0] == at for other, at in scale.where)]
    points = sum(np.interp(values[scale.variable.name][0], scale.values, scale.points) for scale in own)
    assert found.eta_at_zero + points * found.eta_per_point == pytest.approx(eta, abs=1e-3)


def test_a_skewed_marker_does_not_pass_for_overfitting():
    random = np.random.default_rng(0)
    marker = random.lognormal(0, 1.75, 1000)
    found = validate(fitted({"y": random.logistic(size=1000) < 0.4 * marker - 1.5, "marker": marker}), 200)
    assert found.slope == pytest.approx(1, abs=0.03) and not found.separated


def test_an_empty_cell_of_an_interaction_gets_no_risk():
    frame = simulated(2)
    keys = {"outcome": "y", "predictors": ["g", "s"], "interactions": [["g", "s"]]}
    results = core.analyse(frame[(frame.g != "r") | (frame.s == 0)], **keys, sections={"marginal": {}})
    assert {name for name, each in results.to_dict()["marginal"].items() if each["risk"] is None} == {"g=r", "s=1"}
    assert list(results.predict(frame).risk.isna()) == list((frame.g == "r") & (frame.s == 1))


def test_a_new_file_in_another_unit_is_refused():
    frame = simulated(4).assign(a=lambda each: (70 + 9 * each.a).round(1))
    results = core.analyse(frame.assign(a=frame.a.astype(str) + " kg"), outcome="y", predictors=["a"])
    refusal(lambda: results.predict(frame.assign(a=(2.2 * frame.a).round().astype(str) + " lb")), "lb", "kg")
    refusal(lambda: results.predict(frame.assign(a=frame.a / 100)), "another unit")


def test_a_logged_measurement_keeps_its_unit_and_its_typical_value():
    frame = simulated(4).assign(a=lambda each: np.exp(2 + each.a).round(1)).rename(columns={"a": "CRP"})
    keys = {"predictors": ["ln", "b"], "steps": [{"step": "log", "column": "CRP", "name": "ln"}]}
    results = core.analyse(frame.assign(CRP=frame.CRP.astype(str) + " mg/L"), outcome="y", **keys)
    refusal(lambda: results.predict(frame.assign(CRP=(frame.CRP / 10).round(2).astype(str) + " mg/dL")), "mg/dL")
    model = fitted_model(results._analysis)
    assert measured_label(model.coding.by_name["ln"]) == "CRP (mg/L)"
    assert "of CRP in mg/L" in full_equation(model)[-1].text
    steps = [*keys["steps"], {"step": "compute", "name": "c", "formula": "b * 2"}]
    model = fitted_model(fitted(frame, predictors=["ln", "c"], steps=steps))
    refusal(lambda: model.encode([{"CRP": 0, "b": 0}]), "above 0")
    assert not any(model.contributions(model.encode([model.typical_patient])).values())


def test_a_logarithm_of_minus_one_is_no_missing_code():
    frame = simulated(4).assign(a=lambda each: np.exp(3 + each.a).round() + 1)
    steps = [{"step": "log", "column": "a", "name": "ln", "base": "2"}]
    results = core.analyse(frame, outcome="y", predictors=["ln"], steps=steps)
    assert results.predict(frame.assign(a=frame.a.mask(frame.index == 0, 0.5))).risk.notna().all()


def test_a_predictor_made_from_levels_knows_them_all():
    frame, step = simulated(4), {"step": "define", "column": "g", "when": "is", "values": ["q"], "name": "is q"}
    results = core.analyse(frame, outcome="y", predictors=["is q"], steps=[step])
    assert results.predict(pd.DataFrame({"g": ["p", "r"]})).risk.tolist() == pytest.approx(
        [frame.y[frame.g != "q"].mean()] * 2
    )
    refusal(lambda: results.predict(pd.DataFrame({"g": ["p", "qq"]})), "“qq”", "never seen")


def test_a_model_scores_its_own_file_and_older_patients():
    frame = simulated(4).assign(a=lambda each: (50 + 9 * each.a).round())
    steps = [
        {"step": "define", "column": "g", "when": "is", "values": ["q"], "name": "is q"},
        {"step": "replace", "column": "g", "values": {"q": "other", "r": "other"}},
    ]
    results = core.analyse(frame, outcome="y", predictors=["a", "is q"], steps=steps, columns={"a": {"unit": "years"}})
    assert results.predict(frame.assign(a=frame.a.astype(str) + " yrs")).risk.mean() == pytest.approx(frame.y.mean())
    assert results.predict(frame[:12].assign(a=np.arange(90, 102))).extrapolated.all()


def test_an_absurd_value_gets_no_risk():
    results = core.analyse(SAMPLES / "birthwt.csv", outcome="low", predictors=["age"])
    found = results.predict(pd.DataFrame({"age": [30, 60, 999, 4_857_773_456]}))
    assert list(found.risk.isna()) == [False, False, True, True] and list(found.extrapolated) == [False, *[True] * 3]
