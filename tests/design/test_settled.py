"""Reference levels and knots are chosen once for the study, and no refit turns a comparison over."""

import json

import numpy as np
import pandas as pd
import pytest

import core
from tests.helpers import fitted, patients, results, simulated

# Open surgery is the commonest overall, and keyhole surgery among those whose ward is known.
SURGERY = patients(
    ("Open", "East", 10, 30),
    ("Open", "West", 12, 30),
    ("Open", None, 30, 90),
    ("Keyhole", "East", 5, 50),
    ("Keyhole", "West", 10, 50),
    names=["approach", "ward"],
)


@pytest.mark.parametrize(
    "keys", [{"predictors": ["approach"]}, {}, {"missing": "impute"}], ids=["alone", "with gaps", "imputed"]
)
def test_the_reference_does_not_depend_on_the_rows_that_the_model_uses(keys):
    assert results(SURGERY, **keys)["coefficients"]["approach=Keyhole"]["estimate"] < 0


def test_subgroups_compare_as_the_main_model_does():
    asked = {"subgroups": {"exposure": "approach", "factors": ["ward"]}}
    found = results(SURGERY, predictors=["approach"], missing="complete", sections=asked)["subgroups"]["ward"][
        "effects"
    ]
    compared = [each for each in found if each["estimate"]]
    assert {each["comparison"] for each in compared} == {"Keyhole vs Open"}
    assert [np.exp(each["estimate"]["estimate"]) for each in compared] == pytest.approx(
        [(5 / 45) / (10 / 20), (10 / 40) / (12 / 18)]
    )


def test_a_corrected_file_keeps_the_reference_and_the_knots(tmp_path):
    frame = SURGERY.assign(age=np.random.default_rng(0).normal(60, 10, 250).round())
    keys = {"outcome": "y", "predictors": ["approach", "age"], "columns": {"age": {"knots": 3}}}
    core.analyse(frame, **keys).save_analysis(tmp_path / "saved.json")
    corrected = core.analyse(frame.dropna(), tmp_path / "saved.json")
    corrected.save_model(tmp_path / "model.json")
    assert "approach=Keyhole" in corrected.coefficients().index
    knots = json.loads((tmp_path / "model.json").read_text())["coding"]["variables"][1]["knots"]
    assert knots == pytest.approx(np.quantile(frame.age, [0.1, 0.5, 0.9]))


def test_a_predictor_with_gaps_does_not_move_the_knots():
    frame = simulated(1).assign(b=lambda each: each.b.mask(each.a > 1))
    knots = fitted(frame, columns={"a": {"knots": 3}}).result.coding.by_name["a"].knots
    assert knots == pytest.approx(np.quantile(frame.a, [0.1, 0.5, 0.9]))


def test_an_analysis_saved_by_the_first_release_keeps_its_comparison():
    saved = {"data": "a.csv", "digest": "0", "versions": {"oddsboard": "0.1.0"}}
    saved["estimates"] = {"approach: Open vs Keyhole": 1.2}
    assert "approach=Open" in results(SURGERY, provenance=saved)["coefficients"]


@pytest.mark.parametrize("prefix", ["", "Stage "])
def test_roman_grades_are_in_order(prefix):
    grades = [prefix + grade for grade in ("III", "IX", "I", "III", "V", "II", "IV", "III")]
    names = list(results({"y": [0] * 8 + [1] * 8 + [0] * 8, "grade": grades * 3})["coefficients"])
    assert names[1:] == [f"grade={prefix}{grade}" for grade in ("II", "III", "IV", "V", "IX")]


@pytest.mark.parametrize("zeros", [0.3, 0.6, 0.9])
def test_a_spline_on_a_column_of_many_zeros_has_all_its_knots(zeros):
    random = np.random.default_rng(0)
    dose = np.where(random.random(1000) < zeros, 0, random.gamma(2, 10, 1000).round(1))
    frame = pd.DataFrame({"y": random.logistic(size=1000) < 0.04 * dose - 1, "dose": dose})
    knots = fitted(frame, columns={"dose": {"knots": 4}}).result.coding.by_name["dose"].knots
    among = dose if zeros < 0.35 else dose[dose > 0]
    assert knots == pytest.approx(np.quantile(among, [0.05, 0.35, 0.65, 0.95]))
