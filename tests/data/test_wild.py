import numpy as np
import pytest

from core.data.checks.wild import wild_values
from tests.helpers import codes, refusal, results, simulated


def with_age(value):
    frame = simulated(1).assign(a=lambda each: (60 + 9 * each.a).round())
    frame.loc[frame.y.idxmax(), "a"] = value
    return frame


@pytest.mark.parametrize("value", [4_857_773_456, -20240117, 65_000])
def test_a_pasted_number_is_named_with_its_row(value):
    frame = with_age(value)
    error = refusal(lambda: results(frame), str(abs(value)), f"row {frame.y.idxmax() + 1}")
    assert "separat" not in str(error)
    assert results(frame, **error.fixes[0].changes)["rows"]["used"] == 399


def test_one_that_is_said_to_be_real_is_not_taken_for_separation():
    found = results(with_age(65_000), columns={"a": {"real": [65_000]}})
    assert "separation" not in codes(found) and found["rows"]["used"] == 400


@pytest.mark.parametrize("spread", [0.5, 1.5, 2.5])
def test_a_long_tail_is_seldom_questioned(spread):
    random = np.random.default_rng(0)
    assert sum(bool(wild_values(random.lognormal(0, spread, random.integers(30, 2000)))) for _ in range(300)) <= 3


def test_a_lost_decimal_point_is_asked_about():
    refusal(lambda: results(with_age(650)), "650", "far from its other values")


def test_a_patient_lost_to_follow_up_does_not_pass_for_one_without_the_event():
    frame = simulated(1).assign(y=lambda each: each.y.map({0: "No", 1: "Yes"}).mask(each.index < 9, "Lost to f/u"))
    refusal(lambda: results(frame, outcome={"column": "y", "event": "Yes"}), "Lost to f/u", "missing")


@pytest.mark.parametrize(("usual", "spread", "ill"), [(1.05, 0.08, (2.5, 4)), (5.5, 0.6, (20, 35))])
def test_a_few_very_ill_patients_are_not_questioned(usual, spread, ill):
    random = np.random.default_rng(0)
    columns = (np.append(random.normal(usual, spread, 596), random.uniform(*ill, 4)) for _ in range(40))
    assert not any(map(wild_values, columns))
