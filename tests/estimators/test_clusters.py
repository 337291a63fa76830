"""Cluster-robust intervals cover the truth. tests/agreement compares them with a dense computation in R."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import core
from core.numerics.sandwich import MAX_CORRELATION, estimate_correlation
from tests.helpers import ROOT, codes, covers, fitted, refusal, results

DESIGNS = {
    "4 clusters": ([60] * 4, 2),
    "24 unequal": (np.geomspace(5, 100, 24).astype(int), 12),
    "3 of 40 exposed": ([15] * 40, 3),
}


def study(seed, sizes, exposed):
    """Neither the exposure of whole clusters nor a patient's own value has any effect."""
    random, cluster = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    treated = random.permutation(len(sizes)) < exposed
    y = random.logistic(size=len(cluster)) < random.normal(0, 0.6, len(sizes))[cluster]
    return {"y": y, "treated": 1 * treated[cluster], "x": random.normal(size=len(cluster)), "centre": cluster}


@pytest.mark.parametrize("design", DESIGNS)
def test_coverage(design):
    found = [
        results(study(seed, *DESIGNS[design]), predictors=["treated", "x"], cluster="centre")["coefficients"]
        for seed in range(400)
    ]
    for name in ("treated=1", "x"):
        assert 0.925 <= np.mean([covers(each[name], 0) for each in found]) <= 0.99


def test_equal_clusters_have_the_df_of_a_two_sample_t_test_and_no_caution():
    # Each cluster has 20 patients, and each arm has 3 clusters and a risk of one half, so df = 6 − 2 for any ρ.
    frame = {"events": [4, 10, 16, 6, 9, 15], "trials": 20, "treated": [0, 0, 0, 1, 1, 1], "centre": list("abcdef")}
    actual = results(frame, outcome={"events": "events", "trials": "trials"}, predictors=["treated"], cluster="centre")
    effect = actual["coefficients"]["treated=1"]
    assert (effect["high"] - effect["estimate"]) / effect["se"] == pytest.approx(stats.t.ppf(0.975, 4))
    assert "few_clusters" not in codes(actual)


@pytest.mark.parametrize(
    ("events", "trials", "expected"),
    [
        ([3, 1], [4, 4], 0),  # with p = 1/2 each residual is ±1, so ρ = (2² + 2² − 8) / 24
        ([4, 1], [4, 4], 0.5),  # (4² + 2² − 8) / 24
        ([2, 2], [4, 4], 0),  # the estimate is negative
        ([4, 0], [4, 4], MAX_CORRELATION),  # (4² + 4² − 8) / 24 = 1
        ([1, 0], [1, 1], 0),  # no cluster has two patients
    ],
)
def test_correlation_matches_hand_calculation(events, trials, expected):
    actual = estimate_correlation(np.array(events), np.array(trials), np.full(2, 0.5), np.arange(2))
    assert actual == pytest.approx(expected)


def make_unequal_study():
    """Return patient rows in unequal clusters whose risks differ widely within each arm."""
    random, centre = np.random.default_rng(0), np.repeat(np.arange(10), [150, 90, 70, 60, 30, 12, 6, 3, 1, 1])
    risks, x = np.array([0.2, 0.7, 0.7, 0.2, 0.5, 0.3, 0.8, 0.5, 0.5, 0.5]), random.normal(size=len(centre))
    y, group = random.binomial(1, risks[centre]), np.array(list("abc"))[np.digitize(x, [-0.5, 0.5])]
    return pd.DataFrame({"y": y, "treated": centre % 2, "x": x, "group": group, "centre": centre})


UNEQUAL_MODEL = {"predictors": ["treated", "group"], "cluster": "centre", "sections": {"terms": {}}}


def test_grouped_counts_give_the_results_of_their_patient_rows():
    frame = make_unequal_study()
    counts = frame.groupby(["centre", "treated", "group"]).y.agg(events="sum", trials="size").reset_index()
    assert fitted(frame, **UNEQUAL_MODEL).result.sandwich.correlation > 0.05
    expected = results(frame, **UNEQUAL_MODEL)
    actual = results(counts, **UNEQUAL_MODEL, outcome={"events": "events", "trials": "trials"})
    for name, coefficient in expected["coefficients"].items():
        for key in ("low", "high", "p"):
            assert actual["coefficients"][name][key] == pytest.approx(coefficient[key], rel=1e-5)
    assert actual["terms"]["group"]["p"] == pytest.approx(expected["terms"]["group"]["p"], rel=1e-5)


def test_a_term_with_one_coefficient_has_the_p_value_of_that_coefficient():
    actual = results(make_unequal_study(), **UNEQUAL_MODEL)
    assert actual["terms"]["treated"]["p"] == pytest.approx(actual["coefficients"]["treated=1"]["p"], rel=1e-9)


def test_a_saved_model_gives_the_reference_patient_the_interval_of_the_intercept(tmp_path):
    frame = make_unequal_study()
    analysis = core.analyse(frame, UNEQUAL_MODEL, outcome="y", columns={"group": {"reference": "a"}})
    analysis.save_model(tmp_path / "model.json")
    actual = core.predict(tmp_path / "model.json", frame)
    pd.testing.assert_frame_equal(actual, analysis.predict(frame))
    intercept = analysis.to_dict()["coefficients"]["(intercept)"]
    reference = actual[(frame.treated == 0) & (frame.group == "a")].iloc[0]
    assert [reference.low, reference.high] == pytest.approx(stats.logistic.cdf([intercept["low"], intercept["high"]]))


def test_a_model_saved_with_df_under_independence_keeps_its_limits():
    patients = pd.DataFrame({"age": [50, 66, 85], "sex": ["Male", "Female", "Male"]})
    actual = core.predict(ROOT / "tests/saved/model-format-1-clustered.json", patients)
    # The expected values are those of the version that wrote the file.
    assert list(actual.risk) == pytest.approx([0.1134365958, 0.2631632434, 0.6526150956])
    assert list(actual.low) == pytest.approx([0.0821983334, 0.1932792746, 0.5891146175])
    assert list(actual.high) == pytest.approx([0.1545474480, 0.3474329297, 0.7111142389])


def test_a_level_in_a_single_cluster_is_refused():
    refusal(
        lambda: results(study(0, [15] * 40, 1), predictors=["treated"], cluster="centre"),
        "treated = 1",
        "single cluster",
    )


def test_quasi_binomial_intervals_are_never_the_narrower():
    random, keys = np.random.default_rng(0), {"outcome": {"events": "e", "trials": "n"}, "predictors": ["x"]}
    for _ in range(40):
        frame = {"e": random.binomial(20, 0.4, 30), "n": 20, "x": random.normal(size=30)}
        plain, quasi = (results(frame, **keys, dispersion=kind)["coefficients"]["x"] for kind in ("binomial", "quasi"))
        assert quasi["low"] < plain["low"] and plain["high"] < quasi["high"]
