"""Random small tables and random analyses give finite results or a clear refusal, however the rows are laid out."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import core
from core.render.paper.documents import documents
from tests.helpers import fitted, results

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SECTIONS = [
    "residuals",
    "links",
    "selection",
    "table_one",
    "crude",
    "terms",
    "marginal",
    "review",
    "performance",
    "validation",
    "bayes",
]


def random_table(random, sizes=(6, 15, 40, 120)):
    rows = int(random.choice(sizes))
    frame = pd.DataFrame(
        {
            "a": random.normal(size=rows).round(1) + 0.05,
            "b": random.choice([2.5, 4, 30], rows),
            "g": random.choice(["none", "q", "r"], rows, p=[0.6, 0.33, 0.07]),
            "s": random.integers(2, size=rows),
            "set": random.integers(max(3, rows // 5), size=rows),
        }
    )
    return frame.assign(y=1 * (random.logistic(size=rows) < random.choice([0, 1, 6]) * frame.a - random.choice([0, 2])))


def random_model(random):
    predictors = [str(name) for name in random.permutation(list("abgs"))[: random.integers(1, 5)]]
    keys = {"predictors": predictors, "link": str(random.choice(["logit", "logit", "probit", "cloglog"]))}
    extras = {
        "interactions": [predictors[:2]] if len(predictors) > 1 else [],
        "method": "firth",
        "intervals": "profile",
        "columns": {"a": {"knots": 3}},
    }
    return keys | {key: value for key, value in extras.items() if random.random() < 0.25}


# All that may stop a random analysis of a small table. Any other refusal is a fault.
EXPECTED = re.compile(
    "is not valid here|is not available with|has only the value|of the \\d+ patients with complete values"
    "|The data are separated|too few for robust|single cluster|too few values to impute|No predictor varies"
    "|No matched set holds|too few distinct values|Most resamples had too few events"
)


def random_analysis(seed):
    random = np.random.default_rng(seed)
    frame, keys = random_table(random), random_model(random)
    keys |= [{}, {}, {}, {"cluster": "set"}, {"strata": "set", "link": "logit"}, {"missing": "impute"}][
        random.integers(6)
    ]
    keys["imputations"] = 20  # the default may reach 200 sets, each with its own search for Firth's maximum
    keys["sections"] = {
        name: {"resamples": 20} if name == "validation" else {}
        for name in SECTIONS
        if random.random() < (0.03 if name == "bayes" else 0.2)
    }
    frame["a"] = frame.a.mask(random.random(len(frame)) < random.choice([0, 0.15]))
    return frame, keys


@pytest.mark.parametrize("first", range(0, 200, 40))
def test_finite_results_or_an_expected_refusal(first):
    answered = 0
    for seed in range(first, first + 40):
        frame, keys = random_analysis(seed)
        try:
            found = json.loads(json.dumps(results(frame, **keys), allow_nan=False))
        except core.InputError as error:
            assert EXPECTED.search(str(error)) and error.remedy, (seed, str(error))
            continue
        analysis = fitted(frame, **keys)
        assert documents(analysis, analysis.plan).public.tables, seed
        for each in found["coefficients"].values():
            assert each["low"] <= each["estimate"] <= each["high"] and 0 <= each["p"] <= 1, seed
        answered += 1
    assert answered >= 15


@pytest.mark.parametrize("seed", range(60))
def test_the_same_when_shuffled_grouped_or_rescaled(seed):
    random = np.random.default_rng(1000 + seed)
    frame, keys = random_table(random, sizes=[20, 40, 120]), random_model(random)
    frame["a"] += random.uniform(0, 0.01, len(frame))
    frame.loc[:1, ["y", "s", "g"]] = [[0, 0, "none"], [1, 1, "q"]]  # so that every table can be fitted
    grouped = frame.groupby(keys["predictors"], as_index=False).y.agg(e="sum", n="size")
    frequencies = frame.groupby([*keys["predictors"], "y"], as_index=False).size()
    keys["columns"] = {name: each for name, each in keys.get("columns", {}).items() if name in keys["predictors"]}
    layouts = [
        (frame, "y"),
        (frame.sample(frac=1, random_state=seed), "y"),
        (grouped, {"events": "e", "trials": "n"}),
        (frequencies, {"column": "y", "count": "size"}),
        # A comparison at rounded quartiles may round the other way after a shift, so those are only stretched.
        (frame.assign(a=frame.a * 1e9 + 2e10 * (not keys["columns"] and not keys.get("interactions"))), "y"),
    ]

    def summary(table, outcome):
        found = results(table, outcome=outcome, **keys)
        p_values = [each["estimate"]["p"] for each in found["effects"] if each["estimate"]]
        assert p_values
        return [found["patients"], found["fit"]["aic"], found["fit"]["bic"], *found["pseudo_r2"].values(), *p_values]

    expected, *others = (summary(*layout) for layout in layouts)
    for other in others:
        assert other == pytest.approx(expected, rel=1e-4, abs=1e-5)
