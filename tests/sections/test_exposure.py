"""An exposure, a trial, several models and outcomes. Expected values are worked out by hand or by statsmodels."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep

import core
from core.estimators.inference import Estimate, Interval
from core.sections.marginal.derived import e_value, number_needed
from core.study.study import Study
from tests.app.driver import Dashboard
from tests.helpers import covers, example_results, patients, refusal, results, simulated

# The counts of Elmunzer and others (2012), in an invented division between sites.
TRIAL = patients(
    *[("Drug", "A", 15, 150), ("Placebo", "A", 26, 150), ("Drug", "B", 12, 143), ("Placebo", "B", 26, 156)],
    *[("Drug", "C", 0, 2), ("Placebo", "C", 0, 1)],
    names=["arm", "site"],
)
OF_ARM = {"exposure": "arm", "design": "trial"}


def test_a_trial_on_three_scales():
    (found,) = results(TRIAL, predictors=["arm"], **OF_ARM)["exposure"]["adjusted"]
    drug, placebo = 27 / 295, 52 / 307
    low, high = confint_proportions_2indep(27, 295, 52, 307, method="newcomb")
    assert (found["events"], found["patients"], found["reference_events"]) == (27, 295, 52)
    assert list(found["risk_difference"].values()) == pytest.approx([drug - placebo, low, high])
    spread = 1.959964 * math.sqrt(1 / 27 - 1 / 295 + 1 / 52 - 1 / 307)
    assert list(found["risk_ratio"].values()) == pytest.approx(drug / placebo * np.exp([0, -spread, spread]))
    assert found["number_needed"]["high"] == pytest.approx(-1 / high) and found["e_value"] is None


def test_a_tiny_site_leaves_the_crude_estimate_and_the_other_sites_alone():
    sections = {"crude": {}, "subgroups": {"factors": ["site"]}}
    found = results(TRIAL, **OF_ARM, sections=sections)
    assert found["method"] == "firth"
    assert found["exposure"]["crude"][0]["odds_ratio"]["estimate"] == pytest.approx((27 / 268) / (52 / 255))
    assert found["crude"]["arm=Drug"]["se"] == pytest.approx(math.sqrt(1 / 27 + 1 / 268 + 1 / 52 + 1 / 255))
    by_site = [each["odds_ratio"] for each in found["subgroups"]["site"]["comparisons"]]
    assert by_site[0]["estimate"] == pytest.approx((15 / 135) / (26 / 124)) and by_site[2] is None


def test_the_number_needed_runs_through_infinity():
    needed = number_needed(Interval(-0.1, -0.25, 0.05))
    assert (needed.estimate, needed.low, needed.high, needed.opposite) == (10, 4, math.inf, 20)


def test_the_e_value_is_that_of_its_authors():
    """VanderWeele and Ding's example: a risk ratio of 3.9 (1.8 to 8.7) has 7.2, and 3.0 for its limit."""
    for sign in (1, -1):
        low, high = sorted(sign * np.log([1.8, 8.7]))
        found = e_value(Estimate(sign * math.log(3.9), 0, 0, 0, low, high))
        assert (found.estimate, found.limit) == pytest.approx((7.26, 3.0), abs=0.005)


def test_a_trials_baseline_table_has_its_own_columns_and_no_tests():
    table = example_results("trial_simulated", sections={"table_one": {"p_values": True}})["table_one"]
    assert list(table["predictors"]) == ["age", "sex", "bmi", "diabetes", "emergency", "site"]
    assert table["patients"] == [1200, 600, 600] and {each["p"] for each in table["predictors"].values()} == {None}


def test_table_one_asks_about_a_code_and_lists_no_ids():
    frame = simulated(1).assign(age=np.resize([*range(40, 89), 999], 400), name=[f"P{at}x" for at in range(400)])
    refusal(lambda: results(frame, predictors=["s"], describe=["age"]), "999")
    refusal(lambda: results(frame, predictors=["s"], describe=["name"]), "would list the patients")


def test_models_keep_the_main_rows_and_each_outcome_has_its_own():
    frame = simulated(3).assign(b=lambda each: each.b.mask(each.index % 9 == 0))
    frame = frame.assign(z=simulated(4).y.mask(frame.index % 7 == 0), w=simulated(5).y, none=0, extra=simulated(6).a)
    models = [{"name": "Less", "predictors": ["s", "a"]}, {"name": "Other", "predictors": ["s", "extra"]}]
    found = results(
        frame,
        predictors=["s", "a", "b"],
        exposure="s",
        models=models,
        outcomes=["z", "w", "none"],
        holm=True,
        missing="complete",
        confounder_shape="linear",
    )
    for outcome in ("y", "z"):
        rows = frame.dropna(subset=["b", outcome])
        for model in models:
            expected = sm.Logit(rows[outcome], sm.add_constant(rows[model["predictors"]])).fit(disp=False)
            own = found["models"][outcome][model["name"]]
            assert (own["patients"], own["coefficients"]["s=1"]["p"]) == (len(rows), pytest.approx(expected.pvalues.s))
    main = [found["models"][name]["main"] for name in "zw"]
    expected = multipletests([*(each["coefficients"]["s=1"]["p"] for each in main), 1], method="holm")[1]
    assert [each["holm_p"] for each in main] == pytest.approx(expected[:2]) and found["models"]["none"] is None


def test_a_sensitivity_analysis_keeps_the_reference_and_follows_the_main_model():
    frame = patients(("Open", "A", 10, 30), ("Open", "B", 20, 60), ("Keyhole", "A", 10, 60), names=["cut", "site"])
    steps = [{"step": "exclude", "column": "site", "when": "is", "values": ["B"]}]
    asked = [{"name": "Site A", "steps": steps}, {"name": "More", "add": ["site"]}]
    found = results(frame, predictors=["cut"], exposure="cut", sensitivity=asked)["sensitivity"]
    for name in ("Site A", "More"):
        assert found[name]["exposure"][0]["odds_ratio"]["estimate"] == pytest.approx((10 / 50) / (10 / 20))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"question": "exposure"}, "No exposure"),
        ({"exposure": "b"}, "not among the predictors"),
        ({"exposure": "s", "question": "prediction"}, "goes with the question"),
        ({"exposure": "s", "models": [{"name": "M", "predictors": ["a"]}]}, "does not hold the exposure"),
        ({"models": [{"name": "main", "predictors": ["a"]}]}, "stands twice"),
        ({"outcomes": ["y"]}, "both the primary"),
        ({"outcomes": ["g"]}, "Which is the event"),
        ({"outcomes": ["g"], "design": "case_control"}, "would bias"),
        ({"sensitivity": [{"name": "S"}]}, "changes nothing"),
        ({"sensitivity": [{"name": "S", "colour": 1}]}, "colour"),
        ({"sensitivity": [{"name": "S", "add": ["c"]}]}, "no column “c”"),
    ],
)
def test_what_cannot_be_meant_is_refused(keys, words):
    refusal(lambda: results(simulated(1), predictors=["s", "a"], **keys), words)


def test_further_analyses_follow_a_renaming_and_go_with_their_column():
    study = Study().changed(outcome="y", predictors=["s"], describe=["a"], outcomes=["z"])
    study = study.changed(models=[{"name": "M", "predictors": ["a"]}], sensitivity=[{"name": "S", "add": ["a"]}])
    assert set(study.changed(**study.renaming("a", "c")).further.inputs) == {"c", "z"}
    assert study.changed(**study.without(["a"])).further.inputs == ["z"]


def test_subgroup_risk_differences_and_their_test_are_those_of_the_tables():
    section = {"subgroups": {"factors": ["site"], "scale": "risk_difference"}}
    found = results(TRIAL[TRIAL.site != "C"], predictors=["arm"], **OF_ARM, sections=section)["subgroups"]["site"]
    risks, sizes = np.array([15 / 150, 26 / 150, 12 / 143, 26 / 156]), np.array([150, 150, 143, 156])
    assert [each["risk_difference"]["estimate"] for each in found["comparisons"]] == pytest.approx(
        risks[::2] - risks[1::2]
    )
    assert found["interaction"]["wald"] == pytest.approx(
        (risks @ [1, -1, -1, 1]) ** 2 / (risks * (1 - risks) / sizes).sum()
    )


def test_the_adjusted_risk_difference_covers_its_truth():
    covered = []
    for seed in range(150):
        random = np.random.default_rng(seed)
        age = random.normal(size=400)
        exposed = 1 * (random.random(400) < expit(age))
        frame = pd.DataFrame(
            {"x": exposed, "age": age, "y": 1 * (random.random(400) < expit(-1 + 0.6 * exposed + age))}
        )
        truth = np.mean(expit(-0.4 + age) - expit(-1 + age))
        covered.append(covers(results(frame, exposure="x")["exposure"]["adjusted"][0]["risk_difference"], truth))
    assert 0.9 <= np.mean(covered) <= 0.99


def test_the_api_and_the_command_lines_text_lead_with_the_exposure():
    found = core.analyse(TRIAL, outcome="y", predictors=["arm"], **OF_ARM)
    assert found.exposure_effects().risk_ratio[0] == pytest.approx((27 / 295) / (52 / 307))
    assert "occurred in 27 of 295 patients (9.2%) in the drug group" in " ".join(str(found).split())[:200]


def test_a_trial_is_set_up_in_the_dashboard_and_can_be_taken_back():
    user = Dashboard().upload("trial.csv", TRIAL.to_csv(index=False).encode()).open("dashboard")
    user.set("Outcome", "y").predictors(["arm"]).unfold("question").set("What does the study ask", "exposure")
    assert "13, 8 to 42, for one event fewer" in user.set("How were the patients chosen", "trial").text
    user.unfolded = None
    assert "0.49 (0.30 to 0.81)" in user.open("compare").click("Add Model 1").set("Adjusted for", ["site"]).text
    user.open("review").unfold("sensitivity 0").set("The one change", "Adjust for more").set("Columns", ["site"])
    assert "Also adjusted for site 79/602" in user.click("Add this analysis").text
    user.open("dashboard").unfold("question").set("What does the study ask", "factors")
    assert not any(user.open(page).app.error for page in ("review", "risk-factors", "compare", "report"))
