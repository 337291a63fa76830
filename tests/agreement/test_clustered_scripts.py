"""The R and Python scripts reproduce cluster-robust limits when rows hold many trials and ρ is large."""

import pytest

from tests.estimators.test_clusters import make_unequal_study
from tests.render.test_scripts import assert_reproduces


@pytest.mark.parametrize("language", ["py", "R"])
def test_scripts_reproduce_the_limits_for_grouped_counts(language, tmp_path):
    groups = make_unequal_study().groupby(["centre", "treated", "group"])
    groups.y.agg(deaths="sum", total="size").to_csv(tmp_path / "counts.csv")
    keys = {"outcome": {"events": "deaths", "trials": "total"}, "predictors": ["treated", "group"], "cluster": "centre"}
    assert_reproduces(language, tmp_path / "counts.csv", keys, tmp_path)
