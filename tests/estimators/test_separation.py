import numpy as np
import pytest
from scipy.optimize import linprog

from core.errors import InputError
from tests.helpers import codes, example, fitted, patients, refusal, results, simulated


@pytest.mark.parametrize("seed", range(60))
def test_the_verdict_is_that_of_the_whole_linear_programme(seed):
    random = np.random.default_rng(seed)
    x = np.column_stack([np.ones(14), random.integers(2, 9, (14, 3))])
    y = np.append(x[2:, 1] - x[2:, 2] + random.normal(0, 2, 12) > 0, [0, 1])[np.r_[12, 13, 0:12]]
    signed = x * (2 * y - 1)[:, None]
    separated = -linprog(-signed.sum(axis=0), -signed, np.zeros(14), bounds=(-1, 1)).fun > 1e-6
    found = fitted({"y": y, "a": x[:, 1], "b": x[:, 2], "c": x[:, 3]}).result.separation
    assert bool(found and not found.near) == separated


def test_an_empty_cell_is_named():
    analysis = example("caesarean", interactions=[["noplan", "riskfac"]])
    assert analysis.result.is_penalised
    assert (
        analysis.result.separation.cause
        == "0 of the 9 patients with Unplanned surgery = Yes and Risk factors = No had the event"
    )
    refusal(lambda: analysis.changed(method="ml"), "noplan", "riskfac")


def test_only_the_columns_that_separate_together_are_named():
    frame = simulated(1, 150)
    assert set(fitted(frame.assign(y=frame.a + frame.b > 0)).result.separation.columns) == {"a", "b"}


def test_firth_in_a_two_by_two_table_adds_a_half_to_each_cell():
    analysis = fitted(
        {"e": [0, 7], "n": [10, 10], "x": [0, 1]}, outcome={"events": "e", "trials": "n"}, predictors=["x"]
    )
    assert analysis.result.coefficients["x=1"].estimate == pytest.approx(np.log(7.5 / 3.5 / (0.5 / 10.5)))


def test_maximum_likelihood_refuses_separation_within_matched_sets():
    with pytest.raises(InputError, match="separated"):
        fitted(
            {"y": [1, 0] * 6, "x": [2.5, 1, 7, 5, 3, 2, 9, 4, 6, 5.5, 8, 0], "set": np.repeat(range(6), 2)},
            predictors=["x"],
            strata="set",
            method="ml",
        )


def test_an_almost_perfect_predictor_is_not_called_inconclusive():
    x = np.linspace(-3, 3, 60)
    y = x > 0
    y[[29, 30]] = y[[30, 29]]
    found = results({"y": y, "x": x})
    assert "near_separation" in codes(found) and found["method"] == "firth"
    assert found["coefficients"]["x"]["low"] > 1 and found["coefficients"]["x"]["p"] < 1e-10


def test_a_cell_with_one_event_and_ordinary_studies_keep_maximum_likelihood():
    assert results(patients(("No", 1, 50), ("Yes", 12, 50), names=["x"]))["method"] == "ml"
    assert {results(simulated(seed, 120))["method"] for seed in range(40)} == {"ml"}


def test_no_events_on_either_side_gives_no_odds_ratio():
    frame = patients(("I", 0, 40), ("II", 0, 8), ("III", 9, 30), names=["grade"])
    estimated = {each["comparison"]: each["estimate"] for each in results(frame)["effects"]}
    assert estimated["II vs I"] is None
    assert estimated["III vs I"]["estimate"] == pytest.approx(np.log(9.5 / 21.5 / (0.5 / 40.5)))
