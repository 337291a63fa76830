"""No preparation step learns from the rows that are kept for validation."""

import json

import numpy as np
import pandas as pd
import pytest

import core
from core.data.read import read_frame
from core.render.paper.methods import preparation, variables
from tests.app.driver import Dashboard
from tests.helpers import fitted, refusal, simulated, spec_for
from tests.render.test_scripts import assert_reproduces

CUT = {"step": "cut", "column": "marker", "groups": 4, "name": "band"}
DEFINE_TEST_SET = {"step": "define", "column": "site", "when": "is", "values": [2], "name": "test set"}
EXCLUDE = {"step": "exclude", "column": "marker", "when": ">", "values": [181]}
BY_SITE = {"column": "site", "values": [2]}
BY_TEST_SET = {"column": "test set", "values": ["Yes"]}
KEYS = {"outcome": "y", "predictors": ["band", "b"], "steps": [CUT], "validation_rows": BY_SITE}
# The quartiles of 1, 2, ..., 201, which are the marker's values at site 1.
CUT_POINTS = (51, 101, 151)
LEVELS = ("< 51", "51 to < 101", "101 to < 151", "≥ 151")


def build_frame():
    """Site 2 has the values 101 to 300, so the quartiles of all rows are 101, 151 and 201."""
    marker = np.concatenate([np.arange(1, 202), np.arange(101, 301)])
    return simulated(1, 401)[["b", "y"]].assign(marker=marker, site=np.repeat([1, 2], [201, 200]))


def get_cut_points(frame, **keys):
    dataset = spec_for(frame, **KEYS | keys).data.apply(read_frame(frame))
    return next(step.at for step in dataset.settled_steps if step.step == "cut")


def test_held_out_rows_get_the_development_cut_points():
    dataset = fitted(build_frame(), **KEYS).dataset
    assert dataset.column("band").levels == dataset.held_out.column("band").levels == LEVELS
    assert dataset.column("band").counts.tolist() == [50, 50, 50, 51]
    assert dataset.held_out.column("band").counts.tolist() == [0, 0, 50, 150]
    assert get_cut_points(build_frame(), validation_rows=None) == (101, 151, 201)


@pytest.mark.parametrize(
    ("steps", "validation_rows", "expected"),
    [
        ([CUT, DEFINE_TEST_SET], BY_TEST_SET, CUT_POINTS),
        ([CUT, EXCLUDE], BY_SITE, CUT_POINTS),
        ([CUT, EXCLUDE, DEFINE_TEST_SET], BY_TEST_SET, CUT_POINTS),
        ([EXCLUDE, CUT], BY_SITE, (46, 91, 136)),
        ([CUT], {"column": "band", "values": ["≥ 201"]}, (101, 151, 201)),
    ],
    ids=["defined later", "excluded later", "both later", "excluded earlier", "defined by the cut"],
)
def test_cut_points_for_each_order_of_steps(steps, validation_rows, expected):
    assert get_cut_points(build_frame(), steps=steps, validation_rows=validation_rows) == expected


def test_every_visit_of_a_held_out_patient_is_ignored():
    first_visits = build_frame().assign(patient=np.arange(1000, 1401))
    frame = pd.concat([first_visits, first_visits.assign(site=np.nan)], ignore_index=True)
    assert get_cut_points(frame, steps=[CUT, {"step": "collapse", "by": "patient"}]) == CUT_POINTS


def test_a_later_step_can_name_a_development_level():
    define = {"step": "define", "column": "band", "when": "is", "values": [LEVELS[0]], "name": "low"}
    dataset = fitted(build_frame(), **KEYS | {"steps": [CUT, define], "predictors": ["low"]}).dataset
    assert dataset.column("low").counts.tolist() == [151, 50]


def test_rows_that_cannot_be_classified_before_an_exclusion_are_refused():
    frame = build_frame().assign(early=lambda each: 2.0 - each.site)
    frame.loc[400, "early"] = 0.5  # not a truth value, in a row that EXCLUDE removes
    define = {"step": "compute", "formula": "NOT(early)", "name": "test set"}
    keys = {"validation_rows": BY_TEST_SET}
    refusal(lambda: get_cut_points(frame, steps=[CUT, EXCLUDE, define], **keys), "band", "after the exclusions")
    assert get_cut_points(frame, steps=[EXCLUDE, CUT, define], **keys) == (46, 91, 136)


def test_saved_files_and_methods_give_the_development_cut_points(tmp_path):
    frame = build_frame()
    results = core.analyse(frame, KEYS)
    expected = core.analyse(frame[frame.site == 1], KEYS, validation_rows=None)
    pd.testing.assert_frame_equal(results.coefficients(), expected.coefficients())
    results.save_model(tmp_path / "model.json")
    assert tuple(json.loads((tmp_path / "model.json").read_bytes())["steps"][0]["at"]) == CUT_POINTS
    results.save_analysis(tmp_path / "analysis.json")
    saved = json.loads((tmp_path / "analysis.json").read_bytes())
    assert (saved["steps"], saved["validation_rows"]) == ([CUT], BY_SITE)
    analysis, study = fitted(frame, **KEYS), spec_for(frame, **KEYS)
    assert "at its quantiles in the development cohort" in " ".join(variables(analysis, study))
    assert "51, 101 and 151, from the development rows only" in " ".join(preparation(analysis, study))


@pytest.mark.parametrize("language", ["py", "R"])
def test_scripts_use_the_development_cut_points(language, tmp_path):
    build_frame().to_csv(tmp_path / "data.csv", index=False)
    assert_reproduces(language, tmp_path / "data.csv", KEYS, tmp_path)


def test_dashboard_follows_the_validation_rows():
    user = Dashboard().upload("data.csv", build_frame().to_csv(index=False).encode())
    assert "101, 151 and 201" in user.change(**KEYS | {"validation_rows": None}).open("data", "Prepare").text
    assert "51, 101 and 151" in user.change(validation_rows=BY_SITE).open("data", "Prepare").text
    assert "51 to < 101" in user.open("report", "Manuscript").text
    assert "101, 151 and 201" in user.change(validation_rows=None).open("data", "Prepare").text
