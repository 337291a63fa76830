"""No absolute risk is given while the file suggests that patients were chosen by their outcome."""

import numpy as np
import pandas as pd
import pytest

from core.examples import EXAMPLES
from tests.helpers import SAMPLES, codes, example_results, refusal, results, simulated

RISKS = {"marginal": {}}


@pytest.mark.parametrize("words", [("Control", "Case"), ("controls", "cases"), ("Kontrolle", "Fall")])
def test_cases_and_controls_raise_the_question(words):
    frame = simulated(1).assign(y=lambda each: np.array(words)[each.y])
    outcome = {"column": "y", "event": words[1]}
    assert "design" in codes(results(frame, outcome=outcome))
    refusal(lambda: results(frame, outcome=outcome, sections=RISKS), "chosen by their outcome")
    assert results(frame, outcome=outcome, sections=RISKS, design="cohort")["marginal"]


def test_sets_with_one_case_each_raise_it_and_are_named():
    frame, keys = (
        pd.read_csv(SAMPLES / "infert.csv", keep_default_na=False),
        {"outcome": "case", "predictors": ["spontaneous"], "undeclared_groups": "ignore"},
    )
    error = refusal(lambda: results(frame, **keys, sections=RISKS), "“stratum”")
    assert error.fixes[0].changes["strata"] == "stratum"


@pytest.mark.parametrize("name", [example.name for example in EXAMPLES])
def test_no_example_raises_it(name):
    assert "design" not in codes(example_results(name))


@pytest.mark.parametrize("size", [1, 2, 4, 20])
def test_nor_do_ids_or_clusters_in_a_cohort(size):
    for seed in range(10):
        assert "design" not in codes(
            results(simulated(seed).assign(ward=np.arange(400) // size), predictors=["a"], undeclared_groups="ignore")
        )
