import numpy as np
import pytest
from scipy.special import expit

from core.sections.review.checks import check
from core.sections.review.section import review_item
from core.sections.robustness import robustness
from core.sections.shapes import ShapesSection
from tests.helpers import example, example_results, fitted, patients, results, simulated

TESTS = ("nonlinearity", "lack_of_fit", "overdispersion", "influence")


def groups(seed, spread):
    random = np.random.default_rng(seed)
    x = random.normal(size=40)
    events = random.binomial(25, expit(0.6 * x + spread * random.normal(size=40)))
    return fitted(
        {"e": events, "n": 25, "x": x}, outcome={"events": "e", "trials": "n"}, predictors=["x"], dispersion="binomial"
    )


@pytest.mark.parametrize(
    "make",
    [lambda seed: fitted(simulated(seed, 300 + 5 * seed)), lambda seed: groups(seed, 0)],
    ids=["patients", "groups"],
)
def test_it_does_not_cry_wolf(make):
    alarms = sum(any(check(analysis, code).status == "look" for code in TESTS) for analysis in map(make, range(150)))
    assert alarms <= 15


def planted(code):
    frame = simulated(1, 600)
    faults = {
        "events": lambda: fitted(frame[:50]),
        "sparse_cells": lambda: example("endometrial"),
        "collinearity": lambda: fitted(frame.assign(near=frame.a + 0.1 * simulated(2, 600).a)),
        "nonlinearity": lambda: fitted(simulated(1, 600, lambda each: 0.8 * each.a**2 - 1)),
        "influence": lambda: fitted(frame.assign(a=frame.a.mask(frame.index == frame.y.idxmin(), 25.5))),
        "lack_of_fit": lambda: example("caesarean"),
        "overdispersion": lambda: groups(1, 0.8),
        "rows_lost": lambda: fitted(frame.assign(a=frame.a.mask(frame.index < 150)), missing="complete"),
        "repeated_ids": lambda: fitted(frame.assign(family_id=frame.index // 2), predictors=["a"]),
        "giveaway": lambda: fitted(frame.assign(treated=frame.y.mask(frame.index < 6, 1 - frame.y))),
        "odds_as_risk": lambda: fitted(frame),
    }
    return faults[code]()


@pytest.mark.parametrize(
    "code",
    [
        "events",
        "sparse_cells",
        "collinearity",
        "nonlinearity",
        "influence",
        "lack_of_fit",
        "overdispersion",
        "rows_lost",
        "repeated_ids",
        "giveaway",
        "odds_as_risk",
    ],
)
def test_each_planted_fault_is_caught_with_a_way_on(code):
    item = review_item(planted(code), code)
    assert item.status in ("look", "stop")
    assert item.remark.sentence and (item.remark.fixes or code in ("sparse_cells", "influence", "lack_of_fit"))


@pytest.mark.parametrize(
    "code", ["collinearity", "nonlinearity", "overdispersion", "rows_lost", "repeated_ids", "giveaway"]
)
def test_the_button_settles_it(code):
    analysis = planted(code)
    assert check(analysis.changed(**review_item(analysis, code).remark.fixes[0].changes), code).status == "ok"


def test_robustness_tries_each_alternative_that_applies():
    found = robustness(example("bypass_simulated", missing="complete"), "sex")
    assert [each.label.split()[0] for each in found] == ["As", "Firth's", "Missing", "Splines", "Without", "Allowing"]
    assert [each.result.sample.patients for each in found] == [1367, 1367, 1500, 1367, 1364, 1367]


def groups_of(size, count, seed, bend=0.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=count)
    events = random.binomial(size, expit(0.6 * x + bend * (x**2 - 1)))
    return fitted({"e": events, "n": size, "x": x}, outcome={"events": "e", "trials": "n"}, predictors=["x"])


def test_the_verdict_on_many_small_groups_has_few_false_alarms_and_finds_a_curve():
    assert sum(check(groups_of(5, 300, seed), "lack_of_fit").status == "look" for seed in range(200)) <= 16
    assert sum(check(groups_of(5, 300, seed, 0.4), "lack_of_fit").status == "look" for seed in range(30)) >= 21


def test_a_gap_of_a_point_in_a_huge_study_is_called_small():
    item = review_item(groups_of(5000, 40, 0, 0.04), "lack_of_fit")
    assert item.status == "ok" and "detectable but small" in item.remark.evidence


def test_a_rare_outcome_that_is_common_in_the_exposed():
    item = review_item(fitted(patients(("No", 32, 1000), ("Yes", 24, 38), names=["x"])), "odds_as_risk")
    assert item.status == "look"
    assert "51.86 goes with a risk ratio of 19.74" in item.remark.evidence  # (24/14)/(32/968); (24/38)/(32/1000)


def test_a_sparse_level_behind_an_interaction_with_a_number():
    frame = simulated(1)
    frame.loc[:39, "g"], frame.loc[:39, "y"] = "few", [1, 1, *[0] * 38]
    assert "g = few (2/40)" in review_item(fitted(frame, interactions=[["g", "b"]]), "sparse_cells").remark.evidence


def test_a_variable_that_was_matched_on_is_not_collinear():
    found = example_results("infert", predictors=["spontaneous", "induced", "age"], sections={"review": {}})
    assert found["review"]["collinearity"] == {"status": "ok", "columns": []}


def test_a_check_that_cannot_fail_is_no_all_clear():
    found = results(patients(("No", 10, 40), ("Yes", 20, 40), names=["x"]), sections={"review": {}})["review"]
    for code in ("collinearity", "nonlinearity", "lack_of_fit", "overdispersion"):
        assert found[code]["status"] == "unchecked"


def test_shapes_and_the_review_give_one_verdict():
    verdicts = set()
    for seed in range(30):
        analysis = fitted(simulated(seed, 500, lambda each: 0.2 * each.a**2))
        is_curved = "a" in check(analysis, "nonlinearity").columns
        assert ("is curved" in ShapesSection(curve=("a", 4, 0.0)).answer(analysis).blocks()[0].text) == is_curved
        verdicts.add(is_curved)
    assert verdicts == {True, False}


def test_matching_that_the_model_ignores_is_raised():
    item = review_item(
        example("infert", strata=None, design="case_control", undeclared_groups="ignore"), "repeated_ids"
    )
    assert item.status == "look" and item.remark.fixes[0].changes["strata"] == "stratum"
