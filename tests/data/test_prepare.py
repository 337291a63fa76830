import numpy as np
import pytest

from core.data.read import read_bytes
from core.sections.flow import flow
from core.study.study import Study
from tests.helpers import example, from_text, refusal

READ = read_bytes(b"age,sex,grade\n18,M,1\n50,Male,2\n64,Female,3\n,Female,1\n80,Male,2\n", "file.csv")


def after(*steps, column):
    study = Study().changed(steps=steps)
    dataset = study.data.apply(READ)
    return dataset.column(column).texts(np.arange(len(dataset.rows)))


@pytest.mark.parametrize(
    ("step", "column", "expected"),
    [
        (
            {"step": "replace", "column": "sex", "values": {"M": "Male"}},
            "sex",
            ["Male", "Male", "Female", "Female", "Male"],
        ),
        (
            {"step": "replace", "column": "grade", "values": {"1": "Low", "3": 2}},
            "grade",
            ["Low", "2", "2", "Low", "2"],
        ),
        ({"step": "replace", "column": "age", "values": {"18": 81, "80": None}}, "age", ["81", "50", "64", "", ""]),
        (
            {"step": "cut", "column": "age", "at": [50, 80], "name": "n"},
            "n",
            ["< 50", "50 to < 80", "50 to < 80", "", "≥ 80"],
        ),
        ({"step": "log", "column": "grade", "base": "2", "name": "n"}, "n", ["0", "1", "1.58496250072", "0", "1"]),
        (
            {"step": "define", "column": "age", "when": ">", "values": [50], "name": "n"},
            "n",
            ["No", "No", "Yes", "", "Yes"],
        ),
        (
            {"step": "define", "column": "grade", "when": "is", "values": [1, 3], "name": "n"},
            "n",
            ["Yes", "No", "Yes", "Yes", "No"],
        ),
        ({"step": "include", "column": "age", "when": ">=", "values": [64]}, "age", ["64", "80"]),
        ({"step": "exclude", "column": "age", "when": "<", "values": [64]}, "age", ["64", "", "80"]),
    ],
)
def test_each_step_and_that_it_leaves_the_upload_alone(step, column, expected):
    before = after(column=step["column"])
    assert after(step, column=column) == expected
    assert after(column=step["column"]) == before


def test_the_first_of_ordered_levels_is_the_reference():
    analysis = example(
        "birthwt",
        columns={"race": {"reference": None}},
        steps=[{"step": "order", "column": "race", "levels": ["Other", "Black"]}],
    )
    assert [name for name in analysis.result.coding.names if "race" in name] == ["race=Black", "race=White"]


def test_a_code_does_not_slip_through_a_cut():
    text = "y,age\n" + "".join(f"{at % 2},{999 if at == 3 else 30 + at}\n" for at in range(30))
    cut = {"step": "cut", "column": "age", "at": [40], "name": "old"}
    refusal(lambda: from_text(text, outcome={"column": "y"}, predictors=["old"], steps=[cut]), "999", "row 5")


def test_the_flow_accounts_for_every_row():
    analysis = example(
        "bypass_simulated",
        missing="complete",
        steps=[{"step": "exclude", "column": "centre", "when": "is", "values": ["Centre A"]}],
    )
    stages = flow(analysis.dataset, analysis.plan.data.steps, analysis)
    assert len(stages) == 2
    assert sum(rows for _, rows in stages) + analysis.result.sample.patients == 1500
