import pytest

from core.study.study import Study
from tests.helpers import example, example_spec, fitted, refusal, simulated


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('{"predictor": []}', "predictor"),
        ('{"level": "0.9"}', "level"),
        ('{"format": "two"}', "format"),
        ('{"columns": {"age": {"per": 0}}}', "columns.age.per"),
        ('{"outcome": {"events": "a"}}', "outcome"),
        ('{"predictors": ["a"], "interactions": [["a", "b"]]}', "“b”"),
        ('{"sections": {"validation": {"resamples": 1000000}}}', "resamples"),
        ("{", "JSON"),
    ],
)
def test_a_wrong_analysis_file_is_refused_by_name(text, named):
    refusal(lambda: Study.from_json(text, "analysis.json"), "analysis.json", named)


def test_a_spec_survives_saving():
    study = example_spec("birthwt", columns={"age": {"missing": [], "knots": [18, 23, 31]}}, sections={"crude": {}})
    assert Study.from_json(study.to_json(), "saved") == study


@pytest.mark.parametrize(
    ("outcome", "named"),
    [
        ([1, 2], "Which is the event"),
        (["F", "M"], "Which is the event"),
        ([0, 1, 2], "Which is the event"),
        ([1], "only the value"),
    ],
)
def test_an_unclear_outcome(outcome, named):
    refusal(lambda: fitted({"y": (outcome * 12)[:12], "x": [3.5, 1, 4, 1.5] * 3}), "“y”", named)


@pytest.mark.parametrize(
    ("events", "named"), [([3, 11], "larger"), ([3, -1], "not a count"), ([3, 2.5], "not a count")]
)
def test_impossible_counts(events, named):
    refusal(
        lambda: fitted(
            {"e": events, "n": [10, 10], "x": [0, 1]}, outcome={"events": "e", "trials": "n"}, predictors=["x"]
        ),
        named,
        "row 2",
    )


@pytest.mark.parametrize("ids", [range(1, 61), [f"P{at}" for at in range(60)]])
def test_an_id_is_not_a_predictor(ids):
    refusal(lambda: fitted(simulated(0, 60).assign(code=ids)), "code", "ID")


def test_aliased_and_constant_columns_are_left_out_and_named():
    frame = simulated(0)
    analysis = fitted(frame.assign(twin=3 * frame.a + 1, constant=7.5))
    assert [finding.columns for finding in analysis.findings if finding.code == "aliased"] == [("twin",), ("constant",)]
    assert analysis.result.estimates == pytest.approx(fitted(frame).result.estimates)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("bypass_simulated", {"cluster": "centre", "method": "firth"}),
        ("infert", {"link": "probit"}),
        ("bypass_simulated", {"random_intercept": "centre", "link": "probit"}),
        ("birthwt", {"dispersion": "quasi"}),
        ("caesarean", {"missing": "impute"}),
    ],
)
def test_invalid_combinations_are_refused_by_name(name, changes):
    refusal(lambda: example(name, **changes), *changes)


def test_a_name_in_two_spellings_is_one_column():
    frame = simulated(3)
    step = {"step": "exclude", "column": "A ", "when": ">", "values": [1]}
    mixed = fitted(frame, predictors=["a"], columns={"A": {"per": 10}}, steps=[step])
    assert mixed.fit.estimates[1] == pytest.approx(10 * fitted(frame[frame.a <= 1], predictors=["a"]).fit.estimates[1])
    refusal(lambda: fitted(frame, columns={"A": {"per": 10}, "a": {"label": "Age"}}), "“a” twice")
