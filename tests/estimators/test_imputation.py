import numpy as np
import pandas as pd
import pytest

from tests.helpers import fitted, results, simulated


def test_imputation_recovers_what_complete_cases_get_wrong():
    frame, random = simulated(7, 5000), np.random.default_rng(7)
    truth = fitted(frame).result.coefficients
    at_risk = (frame.y == 1) & (frame.s == 1)
    gappy = frame.assign(
        a=frame.a.mask(at_risk & (random.random(5000) < 0.4)), g=frame.g.mask(random.random(5000) < 0.2)
    )
    options = {"columns": {"g": {"reference": "p"}}}
    imputed, complete = (
        fitted(gappy, missing=missing, **options).result.coefficients for missing in ("impute", "complete")
    )
    assert truth["s=1"].estimate - complete["s=1"].estimate > 0.4
    assert imputed["s=1"].estimate == pytest.approx(truth["s=1"].estimate, abs=0.04)
    whole = fitted(frame, **options).result.coefficients["g=q"]
    assert imputed["g=q"].estimate == pytest.approx(whole.estimate, abs=0.1)
    assert imputed["g=q"].se > whole.se


def test_a_missing_outcome_is_never_imputed_and_the_seed_decides():
    frame = simulated(1, 200).astype({"y": float})
    frame.loc[:9, "y"], frame.loc[20:49, "a"] = np.nan, np.nan
    first, again, other = (fitted(frame, missing="impute", seed=seed).result for seed in (1, 1, 2))
    assert first.sample.patients == 190
    assert list(first.estimates) == list(again.estimates) != list(other.estimates)


def test_a_middle_level_keeps_its_effect():
    random = np.random.default_rng(0)
    age = random.normal(size=6000)
    level = np.array(list("ABC"))[np.digitize(age + 0.6 * random.normal(size=6000), [-0.5, 0.5])]
    frame = pd.DataFrame({"y": random.logistic(size=6000) < 1.5 * (level == "B") - 1.5, "age": age, "level": level})
    gappy = frame.assign(level=frame.level.mask(random.random(6000) < 0.4))
    found = fitted(gappy, missing="impute", columns={"level": {"reference": "A"}}).result.coefficients
    assert found["level=B"].estimate == pytest.approx(
        fitted(frame, columns={"level": {"reference": "A"}}).result.coefficients["level=B"].estimate, abs=0.15
    )


@pytest.mark.parametrize(("column", "name"), [("s", "s=1"), ("a", "a"), ("g", "g=q")])
def test_imputing_is_no_less_precise_than_dropping_rows(column, name):
    ratios = []
    for seed in range(6):
        frame = simulated(seed, 600)
        frame[column] = frame[column].mask(np.random.default_rng(100 + seed).random(600) < 0.3)
        imputed, complete = (
            results(frame, missing=missing, columns={"g": {"reference": "p"}})["coefficients"]
            for missing in ("impute", "complete")
        )
        ratios.append([imputed[each]["se"] / complete[each]["se"] for each in (name, "b")])
    own, other = np.mean(ratios, axis=0)
    assert own < 1.04 and other < 0.9  # the others regain 30% of their rows, and √0.7 is 0.84


def test_another_seed_hardly_moves_an_estimate():
    frame = simulated(3, 500).assign(s=lambda each: each.s.mask(each.index % 3 == 0))
    found = [results(frame, missing="impute", seed=seed) for seed in range(8)]
    estimates = [each["coefficients"]["s=1"] for each in found]
    assert np.std([each["estimate"] for each in estimates], ddof=1) < 0.08 * estimates[0]["se"]
    assert min(each["imputations"] for each in found) > 50


@pytest.mark.parametrize(
    ("extra", "keys", "name"),
    [
        (lambda each: each.a * each.s, {"interactions": [["a", "s"]]}, "a:s=1"),
        (lambda each: 0.6 * each.a**2, {"columns": {"a": {"knots": [-1.3, 0, 1.3]}}}, "a'"),
    ],
    ids=["interaction", "curve"],
)
def test_an_interaction_or_a_curve_is_not_watered_down(extra, keys, name):
    frame = simulated(1, 8000, extra)
    gappy = frame.assign(a=frame.a.mask(np.random.default_rng(2).random(8000) < 0.4))
    whole, imputed = (results(each, missing="impute", imputations=20, **keys) for each in (frame, gappy))
    assert imputed["coefficients"][name]["estimate"] == pytest.approx(whole["coefficients"][name]["estimate"], rel=0.12)
