"""The defaults of format 2, against statsmodels on columns that are built by hand."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

import core
from core import limits
from core.errors import InputError
from core.sections.review.section import review_item
from tests.designs import centres
from tests.helpers import codes, fitted, results, simulated


def fit_reference(y, *columns):
    return sm.GLM(y, np.column_stack([np.ones(len(y)), *columns]), sm.families.Binomial()).fit(tol=1e-12)


def mask_rows(frame, name, rows):
    return frame.assign(**{name: frame[name].mask(frame.index.isin(rows))})


def get_default_fix(analysis, key):
    (finding,) = (finding for finding in analysis.findings if finding.facts.get("key") == key)
    return finding.message, finding.fixes[0]


@pytest.mark.parametrize(
    ("event_count", "non_event_count", "expected"),
    [(0, 19, "complete"), (0, 20, "impute"), (4, 0, "complete"), (5, 0, "impute")],
)
def test_imputation_starts_at_five_percent_of_patients_or_events(event_count, non_event_count, expected):
    frame = simulated(1).assign(y=1 * (np.arange(400) < 100))
    frame = mask_rows(frame, "a", [*range(event_count), *range(100, 100 + non_event_count)])
    analysis = fitted(frame, imputations=20)
    assert analysis.fitted.plan.model.missing == expected
    assert analysis.result.sample.patients == 400 - (event_count + non_event_count if expected == "complete" else 0)


def test_missing_outcomes_do_not_trigger_imputation():
    assert results(mask_rows(mask_rows(simulated(1), "y", range(100)), "a", range(105)))["imputations"] is None


def test_applied_default_is_named_and_one_change_turns_it_off():
    analysis = fitted(mask_rows(simulated(1), "a", range(62)), imputations=20)
    message, fix = get_default_fix(analysis, "missing")
    assert message == "62 patients lacked a; those values were imputed."
    complete = analysis.changed(**fix.changes)
    assert complete.result.sample.patients == 338
    assert [fix.changes for fix in review_item(complete, "rows_lost").remark.fixes] == [{"missing": None}]


def test_mostly_missing_predictor_raises_question_whose_answers_fit():
    frame = mask_rows(simulated(1), "a", range(201))
    with pytest.raises(InputError, match="“a” for 201") as caught:
        fitted(frame)
    assert caught.value.code == "mostly_missing"
    patient_counts = [results(frame, imputations=20, **fix.changes)["patients"] for fix in caught.value.fixes]
    assert patient_counts == [400, 400, 199]


def test_default_that_cannot_be_applied_gives_complete_cases_and_reason(monkeypatch):
    monkeypatch.setattr(limits, "IMPUTED_CELLS", 100)
    frame = mask_rows(simulated(1), "a", range(62))
    actual = results(frame)
    assert actual["patients"] == 338 and "default_failed" in codes(actual)
    with pytest.raises(InputError, match="past the limit"):
        results(frame, missing="impute")


def test_trial_covariates_get_mean_and_indicator_or_own_level():
    frame = mask_rows(mask_rows(mask_rows(simulated(2), "a", range(70)), "g", range(50, 110)), "s", [399])
    actual = results(frame, predictors=["s", "a", "g"], exposure="s", design="trial")
    rows = frame.iloc[:399]  # a missing arm is never filled in
    levels = pd.get_dummies(rows.g.fillna("none"), drop_first=True)
    expected = fit_reference(rows.y.to_numpy(), rows.s, rows.a.fillna(rows.a.mean()), rows.a.isna(), levels)
    assert actual["patients"] == 399 and actual["imputations"] is None
    assert actual["coefficients"]["s=1"]["estimate"] == pytest.approx(expected.params[1])
    assert actual["coefficients"]["s=1"]["se"] == pytest.approx(expected.bse[1])


def test_missing_indicator_is_refused_outside_trial():
    with pytest.raises(InputError, match="randomised trial"):
        results(simulated(2), exposure="s", missing="indicator")


@pytest.mark.parametrize(("event_count", "expected"), [(70, 4), (69, 3), (50, 3), (49, 0)])
def test_knots_leave_ten_events_per_coefficient(event_count, expected):
    frame = simulated(3)[["s", "a", "b"]].assign(y=1 * (np.arange(400) < event_count))
    variables = fitted(frame, exposure="s").result.coding.by_name
    assert [len(variables[name].knots) for name in "ab"] == [expected, expected]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"exposure": "s"}, ["a", "b"]),
        ({"exposure": "a"}, ["b"]),
        ({"exposure": "s", "columns": {"a": {"knots": 0}}}, ["b"]),
        ({"exposure": "s", "confounder_shape": "linear", "columns": {"a": {"knots": 3}}}, ["a"]),
        ({"exposure": "s", "design": "trial"}, []),
        ({}, []),
    ],
)
def test_only_numeric_confounders_of_observed_exposure_get_splines(keys, expected):
    frame = simulated(3, 800).assign(grade=np.arange(800) % 9)
    columns = {"grade": {"type": "number"}, **keys.get("columns", {})}
    coding = fitted(frame, **keys | {"columns": columns}).result.coding
    assert [variable.name for variable in coding.variables if variable.knots] == expected


def test_refits_inherit_default_knots():
    analysis = fitted(simulated(3, 800), exposure="s")
    rare = analysis.changed(interactions=[("a", "g"), ("b", "g"), ("a", "b"), ("s", "g")])
    assert rare.result.coding.by_name["a"].knots == analysis.result.coding.by_name["a"].knots != ()


def test_cluster_means_equal_explicit_columns():
    frame = centres().drop(columns=["b", "g"])
    keys = {"random_intercept": "hospital", "sections": {"marginal": {}}}
    actual = results(frame, predictors=["a", "s"], **keys)
    means = frame.groupby("hospital")[["a", "s"]].transform("mean").add_prefix("mean_")
    expected = results(frame.join(means), predictors=["a", "s", "mean_a", "mean_s"], cluster_means=False, **keys)
    for name, explicit in (("a", "a"), ("s=1", "s=1"), ("mean(a)", "mean_a"), ("mean(s=1)", "mean_s")):
        assert actual["coefficients"][name] == pytest.approx(expected["coefficients"][explicit], rel=1e-5)
    assert actual["marginal"]["s=1"]["risk_ratio"] == pytest.approx(expected["marginal"]["s=1"]["risk_ratio"], rel=1e-5)
    assert {effect["predictor"] for effect in actual["effects"]} == {"a", "s"}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [({"exposure": "s"}, ("s",)), ({"exposure": "s", "design": "trial"}, ()), ({"question": "prediction"}, ())],
)
def test_only_reported_observed_predictors_get_cluster_means(keys, expected):
    analysis = fitted(centres(), predictors=["a", "s"], random_intercept="hospital", **keys)
    assert analysis.result.coding.cluster_means == expected


def test_few_clusters_give_means_to_most_clustered_predictor():
    frame = centres(count=4)
    analysis = fitted(frame.assign(b=frame.b + frame.hospital), predictors=list("abgs"), random_intercept="hospital")
    assert analysis.result.coding.cluster_means == ("b",) and analysis.fit.between_df == 2


def test_predictions_come_from_model_without_cluster_means():
    frame, keys = centres(), {"outcome": "y", "predictors": ["a", "s"], "random_intercept": "hospital"}
    actual, expected = (core.analyse(frame, keys, cluster_means=means).predict(frame) for means in (True, False))
    pd.testing.assert_frame_equal(actual, expected)


def simulate_wards(group_count, sd):
    random = np.random.default_rng(1)
    events = random.binomial(80, expit(random.normal(-1, sd, group_count)))
    return pd.DataFrame({"protocol": np.arange(group_count) % 2, "events": events, "trials": 80})


@pytest.mark.parametrize(("group_count", "sd", "is_scaled"), [(12, 0.8, True), (11, 0.8, False), (40, 0, False)])
def test_dispersion_needs_ten_df_and_significant_pearson(group_count, sd, is_scaled):
    frame = simulate_wards(group_count, sd)
    actual = results(frame, outcome={"events": "events", "trials": "trials"}, predictors=["protocol"])
    expected = fit_reference(np.column_stack([frame.events, 80 - frame.events]), frame.protocol)
    dispersion = expected.pearson_chi2 / (group_count - 2) if is_scaled else 1
    assert actual["coefficients"]["protocol=1"]["se"] == pytest.approx(expected.bse[1] * np.sqrt(dispersion))
    assert actual["defaults_applied"] == (["dispersion"] if is_scaled else [])


def test_separated_overdispersed_counts_get_scaled_firth_estimates():
    frame = simulate_wards(24, 0.8).assign(closed=lambda rows: 1 * (rows.index == 0))
    frame.loc[0, "events"] = 0
    keys = {"outcome": {"events": "events", "trials": "trials"}, "predictors": ["protocol", "closed"]}
    actual, binomial = results(frame, **keys), results(frame, dispersion="binomial", **keys)
    scaled, unscaled = (model["coefficients"]["protocol=1"] for model in (actual, binomial))
    assert actual["method"] == "firth" and scaled["estimate"] == pytest.approx(unscaled["estimate"])
    assert scaled["high"] - scaled["low"] > 2 * (unscaled["high"] - unscaled["low"])
