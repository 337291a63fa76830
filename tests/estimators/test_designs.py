"""Random intercepts, surveys and propensity weights. Expected values are from R's lme4, survey and glm."""

import numpy as np
import pytest
from scipy.special import expit

import core
from tests.app.driver import Dashboard
from tests.designs import centres, pairs, survey
from tests.helpers import codes, covers, refusal, results, simulated

TERMS = {"predictors": ["a", "s"]}
MIXED = {**TERMS, "random_intercept": "hospital", "cluster_means": False}
SURVEY = {**TERMS, "weights": "w", "sampling_strata": "stratum", "cluster": "psu"}
WEIGHTED = {"predictors": ["s", "a", "b", "g"], "question": "exposure", "exposure": "s", "confounder_shape": "linear"}


def slopes(found):
    return [found["coefficients"][name][key] for name in list(found["coefficients"])[1:] for key in ("estimate", "se")]


@pytest.mark.parametrize(
    ("frame", "cluster", "expected", "sd"),
    [
        (centres(), "hospital", [0.67326996, 0.081024497, 0.56050956, 0.145434331], 0.48601979),
        (pairs(), "patient", [0.72116973, 0.057571197, 0.26373859, 0.099550458], 1.4261116),
    ],
)
def test_a_random_intercept_agrees_with_glmer(frame, cluster, expected, sd):
    found = results(frame, **TERMS, random_intercept=cluster, cluster_means=False)
    assert slopes(found) == pytest.approx(expected, rel=2e-4)
    varies = found["random_intercept"]
    assert varies["sd"] == pytest.approx(sd, rel=2e-4)
    assert varies["median_odds_ratio"] == pytest.approx(np.exp(0.95387 * sd), rel=1e-3)


def test_centres_that_do_not_differ_give_the_plain_model():
    frame = simulated(2, 720).sort_values("y", ignore_index=True).assign(hospital=np.arange(720) % 12)
    found = results(frame, **MIXED)
    assert found["random_intercept"]["sd"] == 0 and "zero_variance" in codes(found)
    assert slopes(found) == pytest.approx(slopes(results(frame, **TERMS)))


def test_what_a_random_intercept_cannot_estimate_is_refused():
    frame = centres()
    refusal(lambda: results(frame.assign(y=frame.hospital % 2), **MIXED), "same throughout each hospital")
    refusal(lambda: results(frame.assign(y=frame.y * frame.s), **MIXED, method="ml"), "separated")


def test_review_notices_a_centre_that_is_ignored():
    def status(**keys):
        return results(centres(), **keys, sections={"review": {}})["review"]["centres"]["status"]

    assert status(**TERMS, undeclared_groups="ignore") == "look" and status(**MIXED) != "look"


def test_a_saved_model_averages_over_the_centres():
    found = core.analyse(centres(), {"outcome": "y", **MIXED, "sections": {"predictions": {"at": [{"a": 2, "s": 1}]}}})
    intercepts = np.random.default_rng(0).normal(0, 0.48601979, 10**6)
    expected = expit(-0.17014833 + 2 * 0.67326996 + 0.56050956 + intercepts).mean()
    assert found.to_dict()["predictions"][0]["risk"] == pytest.approx(expected, abs=3e-4)


@pytest.mark.parametrize("key", ["random_intercept", "cluster"])
def test_imputation_with_centres_stays_near_the_whole_data(key):
    frame = centres()
    whole = results(frame, **TERMS, **{key: "hospital"})["coefficients"]["a"]
    gaps = frame.assign(a=frame.a.mask(frame.index % 7 == 0))
    found = results(gaps, **TERMS, **{key: "hospital"}, missing="impute", imputations=20)
    assert found["patients"] == 900 and abs(found["coefficients"]["a"]["estimate"] - whole["estimate"]) < whole["se"]


def test_a_survey_agrees_with_svyglm():
    found = results(survey(), **SURVEY)
    assert slopes(found) == pytest.approx([0.77005551, 0.083813944, 0.26380009, 0.135776448], rel=1e-5)


def test_an_exclusion_is_a_subpopulation():
    """It empties one sampling unit, which still counts in its stratum."""
    frame = survey()
    frame["out"] = np.where((frame.a <= -1) | ((frame.stratum == 0) & (frame.psu == 0)), "Yes", "No")
    found = results(frame, **SURVEY, steps=[{"step": "exclude", "column": "out", "when": "is", "values": ["Yes"]}])
    assert slopes(found) == pytest.approx([0.79665005, 0.13404378, 0.44058673, 0.15178284], rel=1e-5)


def test_standardised_risks_are_weighted():
    found = results(survey(), **SURVEY, question="exposure", exposure="s", confounder_shape="linear")
    assert found["exposure"]["adjusted"][0]["risk"]["estimate"] == pytest.approx(0.50015204, rel=1e-5)


def test_weights_that_are_forgotten_negative_or_missing_are_named():
    frame = survey()
    refusal(lambda: results(frame, **TERMS), "“w” looks like a survey's sampling weight")
    refusal(lambda: results(frame.assign(w=frame.w.mask(frame.index == 4, -2)), **SURVEY), "is -2", "row")
    refusal(lambda: results(frame.assign(w=frame.w.mask(frame.index == 4)), **SURVEY), "“w” is missing")


@pytest.mark.parametrize(("weights", "expected"), [("overlap", 0.12387402), ("inverse", 0.12392772)])
def test_propensity_weights_agree_with_r(weights, expected):
    found = results(centres(), **WEIGHTED, sections={"propensity": {"weights": weights}})["propensity"]
    assert found["risk_difference"]["estimate"] == pytest.approx(expected, rel=1e-6)
    assert (max(abs(each["after"]) for each in found["balance"].values()) < 1e-6) == (weights == "overlap")


def test_poor_overlap_is_a_finding():
    frame = simulated(3, 800)
    frame["s"] = 1 * (np.random.default_rng(0).random(800) < expit(3.5 * frame.a))
    assert "poor_overlap" in codes(results(frame, **WEIGHTED, sections={"propensity": {"weights": "inverse"}}))


def test_a_centres_own_trait_is_covered():
    """Its interval is far too narrow if the centres are ignored."""
    covered = []
    for seed in range(60):
        frame = centres(seed, 1200, 40)
        found = results(frame.assign(c=frame.hospital % 2), predictors=["c", *"abgs"], random_intercept="hospital")
        covered.append(covers(list(found["coefficients"].values())[1], 0))
    assert np.mean(covered) >= 0.87


def test_a_rare_outcome_or_subgroup_does_not_stop_the_report(tmp_path):
    frame = centres()
    frame["rare"] = frame.y * frame.s
    frame["part"] = np.where((frame.y == 0) & (frame.index < 40), "tiny", frame.g)
    keys = {"outcome": "y", **MIXED, "question": "exposure", "exposure": "s", "outcomes": ["rare"], "method": "ml"}
    found = core.analyse(frame, keys, sections={"subgroups": {"factors": ["part", "g"]}})
    found.write_pack(tmp_path)
    assert found.to_dict()["models"]["rare"] is None and found.to_dict()["subgroups"]["g"]["interaction"]
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("no finite estimate") >= 2


def test_a_survey_without_its_strata_or_its_weights_says_so():
    assert "few_clusters" in codes(results(survey(), **SURVEY | {"sampling_strata": None}))
    refusal(lambda: results(survey(), **SURVEY | {"weights": None}), "looks like a survey's sampling weight")


def test_trying_weights_keeps_the_random_intercept():
    frame = centres().assign(size=lambda each: 1 + each.index % 7 / 3)
    user = Dashboard().upload("study.csv", frame.to_csv(index=False).encode()).open("dashboard")
    user.set("Outcome", "y").predictors(["a"]).unfold("question").set("Do patients come from several", "hospital")
    user.set("Is this a weighted survey", "size").set("Is this a weighted survey", "")
    assert user.workspace.study.question.random_intercept == "hospital"
