"""What is ambiguous waits for an answer, which gives the clean file's result. A clean file is asked nothing."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf

from core.analysis import analyse
from core.data.checks.problems import column_problems
from core.data.read import read_bytes, read_frame, read_path
from core.design.not_patients import row_question
from core.examples import EXAMPLES
from core.sections.fit.goodness import goodness
from core.study.study import Study
from tests.helpers import example_spec, refusal, simulated

RANDOM = np.random.default_rng(7)
CLEAN = simulated(7, 300).assign(
    age=RANDOM.normal(65, 10, 300).round(),
    bmi=RANDOM.normal(27, 4, 300).round(1),
    ef=RANDOM.integers(25, 70, 300),
    lab=RANDOM.lognormal(6, 0.8, 300).round(),
)[["y", "age", "bmi", "s", "g", "ef", "lab"]]
SOME = np.arange(300) % 12 == 5


def as_file(frame, kind="csv", **options):
    return frame.to_csv(index=False, **options).encode(), f"study.{kind}"


def answered(file, predictors, named, answer, **keys):
    """The fit after one question, which must name some words, has been given the answer with that label."""
    study = Study().changed(**{"outcome": "y", "predictors": predictors, "missing": "complete", **keys})

    def fit(study):
        return analyse(read_bytes(*file, study.data.reading), study.plan)

    (fix,) = (each for each in refusal(lambda: fit(study), *named).fixes if answer in each.label)
    return fit(Study.from_json(study.fixed(fix).to_json(), "saved"))


def assert_is(analysis, formula, frame):
    expected = smf.logit(formula, frame).fit(disp=False)
    assert analysis.result.sample.patients == expected.nobs
    assert goodness(analysis.fit).log_likelihood == pytest.approx(expected.llf, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("s", CLEAN.s + 1, 7),
        ("s", CLEAN.s + 1, 8),
        ("s", CLEAN.s, -1),
        ("bmi", CLEAN.bmi, 0),
        ("lab", CLEAN.lab, 999),
        ("lab", 40 + CLEAN.lab / 30, 0),
        ("g", CLEAN.g, "UNK"),
        ("g", CLEAN.g, "Not collected"),
        ("g", CLEAN.g, "9_unknown"),
    ],
)
def test_a_code_for_missing(name, values, code):
    file = as_file(CLEAN.assign(**{name: values.mask(SOME, code)}))
    assert_is(answered(file, [name], [name, str(code), "rows 7, 19"], "means missing"), f"y ~ {name}", CLEAN[~SOME])
    assert answered(file, [name], [name], "is real").result.sample.patients == 300


def test_a_code_that_another_column_declares():
    frame = CLEAN.assign(lab=CLEAN.lab.clip(upper=900))
    frame.loc[3, ["age", "lab"]] = 999
    found = answered(as_file(frame), ["lab"], ["999", "“age”"], "means missing", columns={"age": {"missing": [999]}})
    assert_is(found, "y ~ lab", frame.drop(3))


def test_one_unlabelled_code_leaves_a_category_a_category(tmp_path):
    frame = CLEAN.assign(g=CLEAN.g.map({"p": 1, "q": 2, "r": 3}).mask(CLEAN.index == 4, 4))
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels={"g": {1: "Colon", 2: "Lung", 3: "Skin"}})
    found = answered(((tmp_path / "a.sav").read_bytes(), "a.sav"), ["g"], ["4", "no label"], "means missing")
    assert found.result.coding.by_name["g"].levels == ("Colon", "Lung", "Skin")


@pytest.mark.parametrize("tick", ["x", "Yes", "✓", 1])
def test_a_tick_or_a_blank(tick):
    file = as_file(CLEAN.assign(s=CLEAN.s.map({1: tick})))
    found = answered(file, ["s"], ["“s”", "blank"], "Blank means 0" if tick == 1 else "Blank means No")
    assert found.result.estimates[1] == pytest.approx(smf.logit("y ~ s", CLEAN).fit(disp=False).params.s)


def test_short_and_long_spellings_stop_a_condition_too():
    sex = CLEAN.s.map({0: "Female", 1: "Male"})
    file = as_file(CLEAN.assign(sex=sex.mask(SOME, sex.str[0])))
    assert_is(answered(file, ["sex"], ["“M”", "“Male”"], "Merge"), "y ~ s", CLEAN)
    men = [{"step": "include", "column": "sex", "when": "is", "values": ["Male"]}]
    assert_is(answered(file, ["age"], ["“M”"], "Merge", steps=men), "y ~ age", CLEAN[CLEAN.s == 1])


def test_fractions_beside_per_cents():
    file = as_file(CLEAN.assign(ef=CLEAN.ef.mask(SOME, CLEAN.ef / 100)))
    assert_is(answered(file, ["ef"], ["“ef”", "55%"], "Multiply"), "y ~ ef", CLEAN)


@pytest.mark.parametrize(
    ("name", "text", "number"),
    [
        ("lab", ">10,000", 10000),
        ("lab", ">10.000", 10000),
        ("lab", "> 10 000", 10000),
        ("age", "60m", None),
        ("age", "60 months", None),
        ("age", "60 yo", 60),
        ("bmi (kg/m2)", "30 lb", None),
    ],
)
def test_one_click_never_changes_what_a_number_means(name, text, number):
    frame = CLEAN.rename(columns={"bmi": "bmi (kg/m2)"}).astype({name: object})
    frame.loc[3, name] = text
    (problem,) = column_problems(read_bytes(*as_file(frame)), {})
    read = [fix.step["values"][text] for fix in problem.fixes if fix.label.startswith("Read")]
    assert read == ([number] if number else [])


def test_boxes_of_a_form_that_was_never_filled_in():
    boxes = {"risk___1": CLEAN.s.mask(SOME, 0), "risk___2": (1 - CLEAN.s).mask(SOME, 0), "history_complete": 2 * ~SOME}
    file = as_file(CLEAN.assign(**boxes))
    assert_is(answered(file, ["risk___1"], ["history_complete"], "not filled in"), "y ~ s", CLEAN[~SOME])
    assert answered(file, ["risk___1"], [], "mean No").result.sample.patients == 300


def long_data(id_name):
    return CLEAN.assign(**{id_name: 1000 + RANDOM.permutation(300)}).loc[np.repeat(range(300), 1 + np.arange(300) % 4)]


@pytest.mark.parametrize("id_name", ["PATIENT_ID", "Пациент"])
def test_a_row_for_each_test(id_name):
    file = as_file(long_data(id_name))
    assert_is(
        answered(file, ["age", "s"], [id_name, "300 different values in 750 rows"], "one row"), "y ~ age + s", CLEAN
    )
    assert answered(file, ["age"], [], "clustered").question.cluster == id_name
    assert answered(file, ["age"], [], "different person").result.sample.patients == 750


def test_an_id_that_is_written_once_above_its_rows():
    frame = long_data("id")
    assert_is(
        answered(as_file(frame.assign(id=frame.id.mask(frame.id.duplicated()))), ["bmi"], ["blank"], "one row"),
        "y ~ bmi",
        CLEAN,
    )


def test_visits_one_after_another_beside_a_number_for_each_row():
    frame = long_data("Hospital No").sample(frac=1, random_state=1).assign(ID=range(750))
    assert_is(answered(as_file(frame), ["age"], ["Hospital No"], "one row"), "y ~ age", CLEAN)


@pytest.mark.parametrize("name", ["Imputation_", "set"])
def test_stacked_imputations(name):
    stacked = pd.concat(CLEAN.assign(**{name: copy}) for copy in range(4))
    assert_is(answered(as_file(stacked), ["age"], [name, "4 copies"], "original"), "y ~ age", CLEAN)


def test_a_code_that_a_step_made_is_not_asked_about_twice():
    frame = CLEAN.astype({"age": object})
    frame.loc[3, "age"] = "999?"
    steps = [{"step": "replace", "column": "age", "values": {"999?": 999}}]
    assert_is(answered(as_file(frame), ["age"], ["999"], "means missing", steps=steps), "y ~ age", CLEAN.drop(3))


@pytest.mark.parametrize("name", ["Freq", "wie viele"])
def test_a_count_that_was_not_declared(name):
    table = CLEAN.groupby(["g", "s", "y"]).size().rename(name).reset_index()
    assert_is(answered(as_file(table), ["s"], [name], "300 patients"), "y ~ s", CLEAN)


def test_rows_that_a_filter_hides():
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.title, sheet = "Notes", book.create_sheet("Patients")
    book.active.row_dimensions[9].hidden = True
    for row in [list(CLEAN), *CLEAN.to_numpy().tolist()]:
        sheet.append(row)
    for at in np.flatnonzero(SOME):
        sheet.row_dimensions[at + 2].hidden = True
    book.save(stream)
    file = stream.getvalue(), "study.xlsx"
    assert_is(answered(file, ["age"], ["25 of 300 rows are hidden"], "visible"), "y ~ age", CLEAN[~SOME])
    assert_is(answered(file, ["age"], [], "all 300"), "y ~ age", CLEAN)


def questions(dataset, study):
    prepared = study.data.apply(dataset)
    asked = [each.message for each in column_problems(prepared, study.data.columns) if each.code == "unsettled"]
    return [*asked, *filter(None, [row_question(prepared, study)])]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_no_example_raises_a_question(example):
    assert questions(read_path(example.data), example_spec(example.name)) == []


@pytest.mark.parametrize("rows", [25, 80, 400, 3000])
def test_real_zeros_and_ordinary_counts_seldom_raise_one(rows):
    asked = []
    for seed in range(25):
        random = np.random.default_rng(seed)
        smokes = random.random(rows) < 0.6
        columns = {
            "y": random.integers(2, size=rows),
            "visits": random.poisson(0.8, rows),
            "admissions": random.negative_binomial(0.5, 0.3, rows),
            "pack_years": smokes * random.gamma(2, 12, rows).round(),
            "dose": random.choice([0, 1, 2, 5, 10], rows),
            "spo2": np.minimum(100, random.normal(97, 2.5, rows).round()),
            "change": random.normal(0, 2, rows).round(),
            "crp": random.lognormal(2, 1.3, rows).round(1),
            "glucose": random.normal(105, 20, rows).round(),
            "pain": random.integers(11, size=rows),
            "site_id": np.sort(random.integers(12, size=rows)),
            "pressure": random.choice(["Hypotension", "Hypertension", "Normal"], rows),
            "stage": random.choice(["I", "II", "IIIA", "IIIB", "IV"], rows),
            "hepatitis": random.choice(["B", "C", "Both", "None"], rows),
            "blood": random.choice(["A", "B", "AB", "O"], rows),
        }
        asked += questions(read_frame(pd.DataFrame(columns)), Study().changed(outcome="y", predictors=["crp", "blood"]))
    assert len(asked) <= 3, asked  # of 375 columns
