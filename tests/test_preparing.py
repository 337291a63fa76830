"""Joins, projects and tests for trend; and each step in the paper, the saved model and the dashboard."""

import json
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import core
from core.data.read import read_frame
from tests.app.driver import Dashboard
from tests.cohort import BMI, STAY, cohort
from tests.helpers import refusal

TYPED, LABS, CLEAN = cohort()
JOIN = {"step": "join", "file": "labs.csv", "by": "id"}
QUARTERS = {"step": "cut", "column": "BMI", "groups": 4, "name": "band"}


def csv(frame):
    return frame.to_csv(index=False).encode()


def saved(folder, typed=TYPED, labs=LABS):
    (folder / "labs.csv").write_bytes(csv(labs))
    (folder / "study.csv").write_bytes(csv(typed))
    return folder / "study.csv"


def by_hand(formula, frame=CLEAN):
    return smf.logit(f"died ~ {formula}", frame).fit(disp=False)


def estimates(path, predictors, *steps, **keys):
    return (
        core.analyse(path, outcome="died", predictors=predictors, steps=steps, missing="complete", **keys)
        .coefficients()
        .estimate.to_numpy()
    )


def test_a_join_says_who_matched_and_its_columns_are_cleaned_like_any_other(tmp_path):
    labs = pd.concat(
        [LABS.assign(urea=LABS.urea.mask(LABS.id == LABS.id.iloc[0], 999), age=1), pd.DataFrame({"id": [900]})]
    )
    keys = {"outcome": "died", "predictors": ["age", "urea"], "steps": [JOIN], "missing": "complete"}
    refusal(lambda: core.analyse(saved(tmp_path, labs=labs), keys), "urea", "999")
    results = core.analyse(tmp_path / "study.csv", keys, columns={"urea": {"missing": [999]}})
    expected = by_hand("age + urea", CLEAN[CLEAN.id != LABS.id.iloc[0]])
    assert results.coefficients().estimate.to_numpy() == pytest.approx(expected.params.to_numpy())
    (note,) = (each.message for each in results.findings if each.code == "join")
    assert "Of 300 rows, 270 had a match; 1 row of" in note and "Not used: row 272" in note


@pytest.mark.parametrize("own", [str, lambda at: f"{at}" if at < 250 else f"X{at}"])
def test_007_and_7_need_an_answer(own, tmp_path):
    path = saved(tmp_path, TYPED.assign(id=TYPED.id.map(own)), LABS.assign(id=LABS.id.map(own).str.zfill(3)))
    same, differ = refusal(lambda: estimates(path, ["urea"], JOIN), "“1” and “001”").fixes
    assert estimates(path, ["urea"], same.step) == pytest.approx(by_hand("urea").params.to_numpy())
    assert estimates(path, ["urea"], differ.step) == pytest.approx(by_hand("urea", CLEAN[99:]).params.to_numpy())


def test_a_join_never_multiplies_patients_nor_leaves_its_folder(tmp_path):
    path = saved(tmp_path, labs=pd.concat([LABS, LABS[:1]]))
    refusal(lambda: estimates(path, ["urea"], JOIN), f"“{LABS.id.iloc[0]}”", "rows 2 and 272", "multiply")
    for file in ("../labs.csv", "C:\\data\\labs.csv", "/etc/passwd"):
        refusal(lambda file=file: estimates(path, ["urea"], {**JOIN, "file": file}), "without a folder")
    refusal(lambda: estimates(saved(tmp_path, labs=LABS.assign(id=LABS.id + 1000)), ["urea"], JOIN), "No id is in both")


def test_a_project_opens_in_the_api_and_the_dashboard_with_no_other_file(tmp_path):
    first = core.analyse(
        saved(tmp_path), outcome="died", predictors=["BMI", "urea"], steps=[JOIN, BMI], missing="complete"
    )
    first.save_project(project := tmp_path / "study.oddsboard")
    for name in ("study.csv", "labs.csv"):
        (tmp_path / name).unlink()
    assert "HOLDS PATIENT DATA.txt" in zipfile.ZipFile(project).namelist()
    expected = by_hand("BMI + urea").params.to_numpy()
    assert core.analyse(project).coefficients().estimate.to_numpy() == pytest.approx(expected)
    dashboard = Dashboard().upload("renamed.zip", project.read_bytes()).open("dashboard")
    assert "270 of 300 rows used" in dashboard.text and "saved" not in dashboard.text
    project.write_bytes(dashboard.predictors(["urea"]).download("study-with-patient-data.oddsboard"))
    assert core.analyse(project).coefficients().estimate.to_numpy() == pytest.approx(by_hand("urea").params.to_numpy())
    project.write_bytes(project.read_bytes()[:-200])
    refusal(lambda: core.analyse(project), "damaged")


def test_a_saved_analysis_asks_for_the_file_that_it_joins():
    analysis = json.dumps({"outcome": "died", "predictors": ["urea"], "steps": [JOIN]}).encode()
    dashboard = Dashboard().upload("a.json", analysis).upload("study.csv", csv(TYPED)).open("dashboard")
    assert "uses labs.csv, which is not open" in dashboard.text
    assert "30 patients lacked urea" in dashboard.upload("labs v2.csv", csv(LABS)).text


def test_the_trend_is_the_likelihood_ratio_of_numbered_groups(tmp_path):
    keys = {"outcome": "died", "predictors": ["age", "band"], "steps": [BMI, QUARTERS], "sections": {"terms": {}}}
    frame = CLEAN.assign(band=np.searchsorted(CLEAN.BMI.quantile([0.25, 0.5, 0.75]), CLEAN.BMI, "right"))
    p = stats.chi2.sf(2 * (by_hand("age + band", frame).llf - by_hand("age", frame).llf), 1)
    results = core.analyse(saved(tmp_path), keys)
    assert results.to_dict()["terms"]["band"]["trend"]["p"] == pytest.approx(p)
    assert "Trend across groups" in str(results)


def test_a_saved_model_computes_its_predictors_and_keeps_its_cut_points(tmp_path):
    results = core.analyse(saved(tmp_path), outcome="died", predictors=["band", "stay"], steps=[BMI, STAY, QUARTERS])
    results.save_model(tmp_path / "model.json")
    expected = by_hand(
        "C(band) + stay", CLEAN.assign(band=np.searchsorted(CLEAN.BMI.quantile([0.25, 0.5, 0.75]), CLEAN.BMI, "right"))
    )
    heavy = CLEAN.BMI > 27
    assert core.predict(tmp_path / "model.json", TYPED[heavy]).risk.to_numpy() == pytest.approx(
        expected.predict()[heavy]
    )


def test_a_saved_model_keeps_each_answer_about_its_columns(tmp_path):
    ef = 30 + TYPED.age / 2
    frame = TYPED.assign(stroke=TYPED.stroke.map({"Yes": "x"}), ef=ef.mask(TYPED.id % 9 == 0, ef / 100))
    results = core.analyse(
        frame,
        outcome="died",
        predictors=["stroke", "ef"],
        columns={"stroke": {"blank": "No"}, "ef": {"times_100_below": 5}},
    )
    expected = by_hand("stroke + age").predict(pd.DataFrame({"stroke": ["No", "Yes"], "age": 50.2}))
    assert results.predict(pd.DataFrame({"stroke": [None, "x"], "ef": [0.551, 55.1]})).risk.to_numpy() == pytest.approx(
        expected
    )


def test_a_model_of_summaries_does_not_score_single_tests():
    long = pd.concat([CLEAN, CLEAN.assign(BMI=CLEAN.BMI - 1)])
    results = core.analyse(
        long, outcome="died", predictors=["BMI"], steps=[{"step": "collapse", "by": "id", "summaries": {"BMI": "max"}}]
    )
    refusal(lambda: results.predict(long), "one row for each id")


def test_a_record_number_in_a_formula_stays_out_of_the_report(tmp_path):
    path = saved(tmp_path, TYPED.assign(id=TYPED.id + 7654000))
    steps = [BMI, {"step": "exclude", "formula": "OR(id = 7654123, age > 88)", "reason": "withdrew, or too old"}]
    core.analyse(path, outcome="died", predictors=["BMI"], steps=steps).write_pack(tmp_path / "pack")
    texts = [
        (tmp_path / "pack" / name).read_text()
        for name in ("report.html", "analysis.json", "reproduce.R", "reproduce.py")
    ]
    assert not any("7654123" in text for text in texts)
    assert "BMI was computed as [Weight (kg)]" in texts[0] and "withdrew, or too old" in texts[0]


def preparing(**keys):
    return Dashboard().upload("study.csv", csv(TYPED)).change(outcome="died", **keys).open("data", "Prepare")


def test_the_calculator_asks_for_what_was_measured():
    dashboard = preparing(predictors=["BMI", "stay"], steps=[BMI, STAY]).open("calculator")
    assert sorted(each.label for each in dashboard.app.number_input) == ["Height (cm)", "Weight (kg)"]
    for box, day in zip(
        sorted(dashboard.app.date_input, key=lambda each: each.label), ("2024-05-01", "2024-05-11"), strict=True
    ):
        box.set_value(pd.Timestamp(day).date())
    text = dashboard.set("Weight", 90.0).set("Height", 180.0).text
    risk = by_hand("BMI + stay").predict(pd.DataFrame({"BMI": [90 / 1.8**2], "stay": 10}))[0]
    assert f"is {100 * risk:.1f}%" in text and "BMI 27.78" in text


@pytest.mark.parametrize(
    ("action", "inputs", "name", "expected"),
    [
        ("Body mass index", {}, "BMI", CLEAN.BMI),
        ("Time between two dates", {"Name": "stay"}, "stay", CLEAN.stay),
        ("A ratio", {"Divide": "Weight (kg)", "By": "age", "Name": "r"}, "r", CLEAN["Weight (kg)"] / CLEAN.age),
        (
            "Any of, all of, or how many of",
            {"Yes/No columns": ["stroke", "died"], "Name": "any"},
            "any",
            1 * ((CLEAN.stroke == "Yes") | (CLEAN.died == 1)),
        ),
    ],
)
def test_a_guided_form_previews_and_adds_its_column(action, inputs, name, expected):
    dashboard = preparing().set("What do you want", action)
    for label, value in inputs.items():
        dashboard.set(label, value)
    assert "Missing in 0 of 300 rows" in dashboard.text and not dashboard.workspace.study.data.steps
    study = dashboard.click("Add this step").workspace.study
    assert study.data.apply(read_frame(TYPED)).column(name).values == pytest.approx(expected.to_numpy(float))


def test_rows_are_chosen_by_a_date_and_another_condition():
    dashboard = preparing().set("What do you want", "Include only rows where…").set("Column", "Admitted")
    dashboard.set("Date", "2024-07-01").set("Another condition", "AND")
    [each for each in dashboard.app.selectbox if each.label == "Column"][1].set_value("age").run()
    dashboard.set("Value", "50").set("Why the rows", "early or young")
    staying = ((CLEAN.start >= "2024-07-01") & (CLEAN.age >= 50)).sum()
    assert f"{staying} rows will stay" in dashboard.text
    assert f"Were excluded (early or young) {300 - staying} {staying}" in dashboard.click("Add this step").text


def buttons(dashboard, label):
    return [each for each in dashboard.app.button if each.label == label]


def test_a_step_is_edited_and_what_needs_it_follows_its_new_name():
    dashboard = preparing(predictors=["band"], steps=[BMI, QUARTERS])
    buttons(dashboard, "Edit")[0].click().run()
    study = dashboard.set("Formula", "[Weight (kg)] / age").set("Name", "ratio").click("Save the step").workspace.study
    assert [(step.name, step.inputs) for step in study.data.steps] == [
        ("ratio", ("Weight (kg)", "age")),
        ("band", ("ratio",)),
    ]


def test_a_step_that_another_needs_says_so_before_it_moves_or_goes():
    dashboard = preparing(predictors=["band", "age"], steps=[BMI, QUARTERS, STAY])
    assert (
        "will go too: “BMI was cut into 4 groups at its quantiles to make band” and band in the model" in dashboard.text
    )
    buttons(dashboard, "Move down")[0].click().run()
    assert "needs BMI" in dashboard.text
    buttons(dashboard, "Move up")[2].click().run()
    assert [step.name for step in dashboard.workspace.study.data.steps] == ["BMI", "stay", "band"]
    assert dashboard.click("Remove them all").workspace.study.model.predictors == ("age",)


def test_a_file_is_joined_in_the_dashboard_and_taken_out_again():
    dashboard = (
        preparing(steps=[BMI]).set("What do you want", "Join another sheet or file").upload("labs.csv", csv(LABS))
    )
    assert "270 had a match" in dashboard.text
    dashboard.click("Add this step").open("dashboard").predictors(["urea", "BMI"])
    assert "30 patients lacked urea" in dashboard.text
    assert dashboard.open("data", "Prepare").click("Remove them all").workspace.study.model.predictors == ("BMI",)


def test_every_kind_of_step_can_be_edited_and_saved_unchanged():
    steps = [
        JOIN,
        {"step": "replace", "column": "stroke", "values": {"Yes": "Had one", "No": None}},
        {"step": "order", "column": "infarct", "levels": ["Yes", "No"]},
        BMI,
        QUARTERS,
        {"step": "cut", "column": "age", "at": [50, 70], "name": "age band"},
        {"step": "log", "column": "urea", "base": "10", "name": "log urea"},
        {"step": "define", "column": "age", "when": ">", "values": [60], "name": "old"},
        {"step": "exclude", "column": "infarct", "when": "is", "values": ["Yes"], "reason": "infarct"},
        {"step": "include", "formula": "age < 85"},
        {"step": "collapse", "by": "id", "summaries": {"urea": "mean"}},
    ]
    dashboard = preparing(steps=steps).upload("labs.csv", csv(LABS))
    study = dashboard.workspace.study
    for at in range(len(steps)):
        buttons(dashboard, "Edit")[at].click().run()
        assert "Add a step" in [each.value for each in dashboard.click("Save the step").app.header], steps[at]
        assert dashboard.workspace.study == study


def test_another_formula_does_not_keep_the_old_unit():
    dashboard = preparing(steps=[STAY], columns={"stay": {"unit": "days"}}).click("Edit")
    assert (
        dashboard.set("Formula", f"{STAY['formula']} / 7")
        .click("Save the step")
        .workspace.study.data.options("stay")
        .unit
        is None
    )


@pytest.mark.parametrize(
    "step",
    [
        {"step": "compute", "formula": "stroke + age / 10"},
        {"step": "define", "column": "stroke", "when": "is", "values": ["Yes"]},
    ],
)
def test_a_model_of_labels_scores_a_file_of_their_codes(step, tmp_path):
    coded = TYPED[["died", "age"]].assign(stroke=TYPED.stroke.map({"Yes": 1, "No": 2}))
    pyreadstat.write_sav(coded, tmp_path / "a.sav", variable_value_labels={"stroke": {1: "Yes", 2: "No"}})
    results = core.analyse(tmp_path / "a.sav", outcome="died", predictors=["x"], steps=[{**step, "name": "x"}])
    expected = by_hand("x", CLEAN.assign(x=(CLEAN.stroke == "Yes") + CLEAN.age / 10 * ("formula" in step))).predict()
    assert results.predict(coded).risk.to_numpy() == pytest.approx(expected)


def test_a_height_in_metres_does_not_hide_in_a_group_and_a_blank_date_gets_no_risk():
    results = core.analyse(TYPED, outcome="died", predictors=["band", "stay"], steps=[BMI, STAY, QUARTERS])
    in_metres = TYPED.assign(**{"Height (cm)": TYPED["Height (cm)"] / 100}, Admitted="2024-01-01")
    refusal(lambda: results.predict(in_metres), "Height (cm)", "another unit")
    assert results.predict(in_metres[:1]).extrapolated.all()
    assert results.predict(TYPED[:1].assign(Admitted=None)).risk.isna().all()
