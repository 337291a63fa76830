"""Centres as part of the design, and the question about groups that the design does not name."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import core
from core.design.centres import allowing_for
from core.errors import InputError
from core.sections.models.fitting import of_outcome
from core.sections.review.section import review_item
from tests.helpers import codes, fitted, patients, refusal, results, simulated


def simulate_confounded_centres(confounding=2.0):
    random, hospital = np.random.default_rng(1), np.arange(1200) % 6
    risk = np.linspace(-1, 1, 6)[hospital]
    drug, age = 1 * (random.random(1200) < expit(confounding * risk)), random.normal(size=1200).round(2)
    y, bleed = (1 * (random.random(1200) < expit(confounding / 2 * risk + 0.5 * age)) for _ in range(2))
    return pd.DataFrame({"drug": drug, "age": age, "sex": random.integers(2, size=1200), "hospital": hospital}).assign(
        y=y, bleed=bleed
    )


def test_centres_hold_for_every_model_and_outcome():
    frame = simulate_confounded_centres()
    models = [{"name": "Model 1", "predictors": ["drug"]}, {"name": "Model 2", "predictors": ["drug", "age", "sex"]}]
    keys = {"exposure": "drug", "centres": "hospital", "confounder_shape": "linear", "outcomes": ["bleed"]}
    analysis = core.analyse(frame, outcome="y", predictors=["drug", "age"], models=models, **keys)
    actual = analysis.to_dict()["models"]
    for outcome in ("y", "bleed"):
        for name, terms in (("Model 1", "drug"), ("main", "drug + age"), ("Model 2", "drug + age + sex")):
            expected = smf.logit(f"{outcome} ~ {terms} + C(hospital)", frame).fit(disp=False).params["drug"]
            assert actual[outcome][name]["coefficients"]["drug=1"]["estimate"] == pytest.approx(expected, abs=1e-6)
    assert "allows for hospital as a category" in " ".join(str(analysis).split())


def test_predictor_of_whole_centres_is_aliased_not_estimated():
    frame = simulate_confounded_centres().assign(teaching=lambda rows: rows.hospital % 2)
    actual = results(frame, predictors=["drug", "teaching"], centres="hospital")
    assert "teaching=1" not in actual["coefficients"] and "aliased" in codes(actual)


def test_prediction_takes_centre_as_input():
    frame, keys = simulate_confounded_centres(), {"outcome": "y", "predictors": ["drug", "age"], "centres": "hospital"}
    expected = smf.logit("y ~ drug + age + C(hospital)", frame).fit(disp=False).predict(frame)
    assert core.analyse(frame, keys).predict(frame).risk.to_numpy() == pytest.approx(expected.to_numpy(), abs=1e-7)


def test_review_finds_named_model_without_centre_predictor():
    keys = {"columns": {"hospital": {"type": "category"}}, "models": [{"name": "Model 1", "predictors": ["drug"]}]}
    analysis = fitted(simulate_confounded_centres(), predictors=["drug", "hospital"], **keys)
    item = review_item(analysis, "centres")
    assert item.status == "look" and "Model 1" in item.remark.evidence
    assert review_item(analysis.changed(**item.remark.fixes[0].changes), "centres").status == "ok"


def test_allowing_for_centres_keeps_adopted_search():
    search = {"predictors": ["drug", "age", "sex"]}
    analysis = fitted(simulate_confounded_centres(0), predictors=["age"], selected_from=search)
    for way in ("category", "random_intercept", "cluster"):
        changed = analysis.changed(**allowing_for(analysis.plan, "hospital", way))
        assert changed.model.selected_from == analysis.model.selected_from
        assert list(changed.inference_basis.result.coding.by_name) == search["predictors"]


def test_confounding_centre_raises_question_and_both_answers_fit():
    frame = simulate_confounded_centres()
    with pytest.raises(InputError, match="“hospital” seems to name 6 centres") as caught:
        results(frame, predictors=["drug"])
    allowed, ignored = (fitted(frame, predictors=["drug"], **fix.changes).result for fix in caught.value.fixes)
    assert caught.value.code == "undeclared_groups"
    assert allowed.coefficients["drug=1"].low < 0 < ignored.coefficients["drug=1"].low


def test_harmless_centre_raises_no_question():
    assert results(simulate_confounded_centres(0), predictors=["drug", "age"])["patients"] == 1200


def test_ignored_matched_sets_raise_question():
    # Most pairs are concordant, so the matched odds ratio, 30/10, is far from the unmatched one.
    pairs = [(1, 1)] * 80 + [(0, 0)] * 80 + [(1, 0)] * 30 + [(0, 1)] * 10
    frame = pd.DataFrame({"stratum": np.arange(400) // 2, "y": [1, 0] * 200, "drug": np.ravel(pairs)})
    with pytest.raises(InputError, match=r"as matched sets do.* to 3\.00 \(") as caught:
        results(frame, predictors=["drug"], design="case_control")
    matched = results(frame, predictors=["drug"], **caught.value.fixes[0].changes)
    assert matched["coefficients"]["drug=1"]["estimate"] == pytest.approx(np.log(3))


@pytest.mark.parametrize(
    ("name", "is_asked"),
    [
        *((name, True) for name in ("case", "is_case", "cc_status", "CaseStatus", "Case (1=yes)", "casecontrol")),
        *((name, False) for name in ("died", "fall", "case_fatality", "staircase", "ccu")),
    ],
)
def test_outcome_named_case_gets_no_risk_until_design_is_stated(name, is_asked):
    frame = patients((0, 30, 100), (1, 60, 100), names=["smoker"]).rename(columns={"y": name})
    keys = {"outcome": name, "predictors": ["smoker"], "exposure": "smoker"}
    assert (results(frame, **keys)["exposure"]["adjusted"][0]["risk"] is None) == is_asked
    assert results(frame, design="cohort", **keys)["exposure"]["adjusted"][0]["risk"]["estimate"] == pytest.approx(0.6)


def test_level_that_is_never_exposed_raises_finding_with_exclusion():
    cells = [("A", 0, 20, 100), ("A", 1, 30, 100), ("B", 0, 25, 80), ("B", 1, 30, 70), ("C", 0, 30, 50)]
    frame = patients(*cells, names=["stage", "drug"])
    (finding,) = (finding for finding in fitted(frame, exposure="drug").findings if finding.code == "positivity")
    assert finding.columns == ("stage",) and finding.facts["patients"] == 50
    restricted = results(frame, exposure="drug", steps=[finding.fixes[0].step])
    assert restricted["patients"] == 350 and "positivity" not in codes(restricted)


def test_centres_that_do_not_differ_are_seldom_asked_about():
    def is_asked(seed):
        try:
            fitted(simulated(seed).assign(ward=np.arange(400) // 8), predictors=["a", "b", "s"])
        except InputError as error:
            return error.code == "undeclared_groups"
        return False

    assert sum(map(is_asked, range(60))) <= 6  # the binomial 97th centile at a rate of 5%


def test_a_predictor_is_not_credited_with_what_its_cluster_mean_explains():
    keys = {"predictors": ["drug", "age"], "sections": {"added_r2": {}}}
    within = results(simulate_confounded_centres(), **keys, centres="hospital")["added_r2"]
    mixed = results(simulate_confounded_centres(), **keys, random_intercept="hospital")["added_r2"]
    assert mixed == pytest.approx(within, abs=0.005)


def test_ignored_centres_stay_in_the_review():
    frame = simulate_confounded_centres()
    ignore = refusal(lambda: fitted(frame, predictors=["drug"]), "hospital").fixes[-1]
    assert review_item(fitted(frame, predictors=["drug"], **ignore.changes), "centres").status == "look"


def test_a_model_with_centres_is_not_labelled_unadjusted():
    analysis = fitted(simulate_confounded_centres(), predictors=["drug", "age"], exposure="drug", centres="hospital")
    assert [model.title for model in of_outcome(analysis).models] == ["Adjusted for hospital only", "Adjusted"]


def test_a_refusal_names_the_design_and_not_the_imputation_around_it():
    frame = simulate_confounded_centres().assign(age=lambda frame: frame.age.mask(frame.index % 5 == 0))
    keys = {"predictors": ["drug", "age"], "exposure": "drug", "random_intercept": "hospital"}
    error = refusal(lambda: results(frame, **keys, sections={"propensity": {}}), "a random intercept")
    assert not any("imputation" in fix.label for fix in error.fixes)
