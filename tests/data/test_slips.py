"""Slips of real spreadsheets that would change a result in silence."""

import numpy as np
import pandas as pd
import pytest

import core
from tests.helpers import refusal, results, simulated

MODEL = {"predictors": ["a", "b"]}


@pytest.mark.parametrize("name", ["Hosp No", "Hospital number", "Sticker"])
def test_rows_that_were_pasted_twice_are_asked_about(name):
    frame = simulated(1).assign(**{name: [f"RX{7 * at}" for at in range(400)]})
    error = refusal(lambda: results(pd.concat([frame, frame[:4]], ignore_index=True), **MODEL), name, "repeats")
    assert results(pd.concat([frame, frame[:4]]), **MODEL, steps=[error.fixes[0].step])["patients"] == 400


def test_a_number_for_each_hospital_is_no_patient_s():
    assert results(simulated(1).assign(**{"Hospital no": np.arange(400) % 25}), **MODEL)["patients"] == 400


@pytest.mark.parametrize(("usual", "slip"), [(1, 0.1), (0.1, 1)])
def test_a_tenfold_unit_is_found_and_converted(usual, slip):
    frame = simulated(1).assign(a=lambda each: (125 + 15 * each.a).round())
    mixed = frame.assign(a=(frame.a * np.where(frame.index < 12, slip, usual)).round(1))
    error = refusal(lambda: results(mixed, **MODEL), "rows 1, 2", "another unit")
    clean = results(frame.assign(a=frame.a * usual), **MODEL)["coefficients"]["a"]
    converted = core.analyse(mixed, outcome="y", **MODEL, **error.fixes[0].changes)
    assert converted.to_dict()["coefficients"]["a"] == pytest.approx(clean)
    unseen = converted.predict(pd.DataFrame({"a": [127.5 * usual, 127.5 * slip], "b": 0})).risk
    assert unseen[0] == pytest.approx(unseen[1])
    assert results(mixed, **MODEL, **error.fixes[1].changes)["patients"] == 400


def test_an_age_in_years_can_be_read_as_its_number():
    frame = simulated(1).assign(Age=lambda each: (70 + 9 * each.a).round().astype(int).astype(str))
    frame.loc[3, "Age"] = "71 yrs"
    assert refusal(lambda: results(frame, predictors=["Age"]), "71 yrs").fixes[0].step["values"] == {"71 yrs": 71}


def test_a_creatinine_in_two_units_is_converted_by_formula_and_not_by_a_hundred():
    frame = simulated(1).assign(creatinine=lambda each: (85 * np.exp(each.a / 4)).round())
    mixed = frame.assign(creatinine=frame.creatinine.mask(frame.index < 60, frame.creatinine / 88.4))
    error = refusal(lambda: results(mixed, predictors=["creatinine"]), "µmol/L", "IF(creatinine <")
    assert [fix.label for fix in error.fixes] == ["Both are right as they stand"]

    def computed(formula):
        return results(mixed, predictors=["c"], steps=[{"step": "compute", "name": "c", "formula": formula}])

    found = computed("IF(creatinine < 15, creatinine * 88.4, creatinine)")["coefficients"]["c"]
    assert found == pytest.approx(results(frame, predictors=["creatinine"])["coefficients"]["creatinine"])
    refusal(lambda: computed("IF(creatinine > 110, 1, 0)"), "two units")
