"""Nobody and nothing drops out of the paper in silence."""

import numpy as np
import pandas as pd
import pytest

import core
from core.render.paper.documents import documents
from core.render.tables import as_text
from tests.helpers import simulated


def manuscript(frame, **keys):
    found = core.analyse(frame, outcome="y", **keys)
    return " ".join(as_text(documents(found._analysis, found._study).manuscript.blocks).split())


@pytest.fixture
def trial():
    """200 in each arm. The first ten lack the outcome, and the next twenty a covariate."""
    frame = simulated(2).assign(arm=["Drug", "Placebo"] * 200, death=0)
    frame.loc[:9, "y"], frame.loc[10:29, "a"] = np.nan, np.nan
    frame.loc[[10, 11, 13, 40, 41, 43, 45], "death"] = 1
    return frame


TRIAL = {"predictors": ["arm", "a"], "exposure": "arm", "design": "trial", "outcomes": ["death"], "missing": "complete"}


def test_a_trial_gives_each_arm_s_losses_and_every_event(trial):
    text = manuscript(trial, **TRIAL)
    assert "Of the 200 in the drug group and 200 in the placebo group, 5 and 5 lacked the outcome; 10 and 10" in text
    assert "2/200 and 5/200 for death" in text


def test_the_arms_sizes_are_those_before_any_exclusion(trial):
    steps = [{"step": "exclude", "column": "left", "when": "is", "values": [1]}]
    text = manuscript(trial.assign(left=1 * trial.index.isin([100, 101, 103])), **TRIAL, steps=steps)
    assert "Of the 200 in the drug group and 200 in the placebo group, 1 and 2 were excluded; 5 and 5" in text


def test_an_arm_with_no_event_has_a_risk_difference(trial):
    trial.loc[[10, 40], "death"] = 0
    text = manuscript(trial, **TRIAL | {"outcomes": ["s", "death"]})
    assert "against 3 of 190 (1.6%) (adjusted risk difference −" in text


def test_an_outcome_with_no_estimate_keeps_its_counts(trial):
    trial.loc[[10, 40], "death"] = 0
    text = manuscript(trial, **TRIAL | {"missing": "impute", "method": "ml"})
    assert "Death occurred in 0 of 200 (0.0%) in the drug group and 5 of 200 (2.5%) in the placebo group" in text


def test_a_secondary_outcome_among_the_predictors_is_cautioned(trial):
    found = core.analyse(trial, outcome="y", **TRIAL | {"predictors": ["arm", "death"]})
    assert "outcome_as_predictor" in [each.code for each in found.findings]


def test_a_large_model_names_every_predictor_and_the_worst_gaps_first():
    random, frame = np.random.default_rng(0), simulated(3, 900)
    for at in range(12):
        frame[f"x{at}"] = np.where(frame.index < 3 * at, np.nan, random.normal(size=900))
    text = manuscript(frame, predictors=[name for name in frame if name != "y"])
    assert "(33 for x11, 30 for x10, 27 for x9 and up to 24 for each of 8 other variables)" in text
    assert "associated with a (p < 0.001)" in text and all(f"x{at} (p " in text for at in range(12))


def test_results_say_for_how_many_a_value_was_imputed(trial):
    assert "For 20 of 390 patients (5.1%), at least one" in manuscript(trial, predictors=["a", "b"], missing="impute")


def test_a_secondary_outcome_with_few_events_is_cautioned(trial):
    found = core.analyse(trial, outcome="y", **TRIAL).to_dict()["findings"]
    assert any(each["message"].startswith("For the secondary outcome death, 4 events") for each in found)
    assert "For death, the main model has 2 coefficients, and only 4 had" in manuscript(trial, **TRIAL)


def test_a_secondary_outcome_that_never_occurred_costs_no_report(trial):
    assert "was the same in all patients" in manuscript(trial.assign(death=0), **TRIAL)


def test_other_visits_are_not_counted_as_randomised(trial):
    visits = pd.concat([trial.assign(id=trial.index + 100, visit=week) for week in ("first", "last")])
    steps = [{"step": "include", "column": "visit", "when": "is", "values": ["last"]}]
    assert "After the exclusions, of the 200 in the drug group" in manuscript(visits, **TRIAL, steps=steps)
