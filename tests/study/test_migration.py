"""Analyses and projects of format 1 keep their model."""

import json

import pytest

import core
from core.analysis import analyse
from core.data.read import read_frame
from core.errors import InputError
from core.sections.review.section import review_item
from core.study.study import Study
from tests.designs import centres
from tests.helpers import ROOT

SAVED_DIRECTORY = ROOT / "tests" / "saved"


@pytest.mark.parametrize(
    "path", sorted(SAVED_DIRECTORY.glob("project-format-1-*.oddsboard")), ids=lambda path: path.stem
)
def test_format_1_project_gives_saved_estimates(path):
    """The data are simulated. Each project holds the estimates that its release gave."""
    results = core.analyse(path)
    expected = results._study.provenance.estimates
    actual = [effect["estimate"]["estimate"] for effect in results.to_dict()["effects"] if effect["estimate"]]
    assert expected and actual == pytest.approx(list(expected.values()), abs=1e-6)
    assert results.to_dict()["defaults_applied"] == []


def test_format_1_defaults_become_explicit_and_survive_saving():
    study = Study.from_json(json.dumps({"format": 1, "outcome": "y", "predictors": ["a"], "missing": "impute"}), "old")
    saved = json.loads(study.to_json())
    expected = {"format": 2, "missing": "impute", "confounder_shape": "linear", "cluster_means": False}
    assert saved.items() >= (expected | {"dispersion": "binomial", "near_separation": "ml"}).items()
    assert Study.from_json(study.to_json(), "new") == study


def test_sensitivity_analysis_that_reset_missing_keeps_complete_cases():
    keys = {"format": 1, "missing": "impute", "sensitivity": [{"name": "Complete", "missing": None}]}
    study = Study.from_json(json.dumps(keys), "old")
    assert study.plan.varied(study.further.sensitivity[0]).model.missing == "complete"


def test_review_offers_defaults_that_migration_turned_off():
    keys = {"format": 1, "outcome": "y", "predictors": ["s", "a"], "exposure": "s", "random_intercept": "hospital"}
    analysis = analyse(read_frame(centres()), Study.from_json(json.dumps(keys), "old").plan)
    fixes = review_item(analysis, "defaults").remark.fixes
    assert [analysis.changed(**fix.changes).fitted.applied for fix in fixes] == [
        ("confounder_shape",),
        ("cluster_means",),
    ]


def test_later_format_is_refused_by_name():
    with pytest.raises(InputError, match="format"):
        Study.from_json('{"format": 3}', "later")
