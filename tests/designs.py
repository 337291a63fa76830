"""One study for every estimator, with faults that make each check offer its remedy."""

from functools import cache

import numpy as np

from core.analysis import analyse
from core.data.read import read_frame
from core.study.study import Study
from tests.helpers import simulated

GROUPED = {"outcome": {"events": "e", "trials": "n"}}
DESIGNS = {
    "auto": {},
    "ml": {"method": "ml"},
    "firth": {"method": "firth"},
    "clustered": {"cluster": "site_id"},
    "quasi": {**GROUPED, "dispersion": "quasi"},
    "imputed": {"missing": "impute", "imputations": 20},
    "matched": {"strata": "site_id"},
    "mixed": {"random_intercept": "site_id"},
    "survey": {"weights": "w", "cluster": "site_id"},
    "imputed-mixed": {"missing": "impute", "imputations": 20, "random_intercept": "site_id"},
    "case-control": {"design": "case_control"},
}
# The sections that have no defaults.
OPTIONS = {
    "subgroups": {"exposure": "s", "factors": ["g"]},
    "predictions": {"at": [{"a": 0, "b": 1, "g": "p", "s": 1}]},
    "shifts": {"predictor": "s"},
    "robustness": {"predictor": "s"},
    "shapes": {"curve": ["a", 3, 0]},
    "validation": {"resamples": 20},
    "selection": {"method": "backward", "criterion": "bic"},
    "table_one": {"p_values": True},
}


@cache
def table():
    frame, random = simulated(1, 300, lambda each: 0.7 * each.a**2 - 0.7 - 0.4 * each.s), np.random.default_rng(0)
    frame = frame.assign(site_id=frame.index // 6, b=frame.b.mask(frame.index % 8 == 0))
    return read_frame(
        frame.assign(e=random.binomial(12, 0.25 + 0.4 * frame.y), n=12, w=random.uniform(1, 4, 300).round(2))
    )


def study_of(design, **keys):
    return Study().changed(
        **{
            "outcome": "y",
            "predictors": ["a", "b", "g", "s"],
            "missing": "complete",
            "undeclared_groups": "ignore",
            **DESIGNS[design],
            **keys,
        }
    )


def analysed(study):
    return analyse(table(), study.plan)


def centres(seed=1, rows=900, count=18, sd=0.8):
    of_row = np.arange(rows) % count
    intercepts = np.random.default_rng([seed, 1]).normal(0, sd, count)
    return simulated(seed, rows, lambda _: intercepts[of_row]).assign(hospital=of_row + 1)


def pairs(seed=1):
    return centres(seed, 3000, 1500, 1.5).rename(columns={"hospital": "patient"})


def survey(seed=1):
    """Twelve strata of two sampling units each."""
    frame = centres(seed, 1200, 24, 0.4)
    unit, weights = frame.pop("hospital") - 1, np.random.default_rng([seed, 2]).lognormal(8, 0.6, 1200)
    return frame.assign(stratum=unit // 2, psu=unit % 2, w=weights.round(1))
