"""Firth's penalised likelihood can have several maxima. A general optimiser from many starts is the reference."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from tests.helpers import results


def highest(x, y, offset, random):
    """Over all the coefficients but the last, which `offset` holds. If that is None, over all."""
    free = x if offset is None else x[:, :-1]

    def fall(beta):
        eta = free @ beta + (0 if offset is None else offset * x[:, -1])
        p = expit(eta)
        information = (x.T * (p * (1 - p))) @ x + 1e-12 * np.eye(x.shape[1])
        leverage = p * (1 - p) * np.vecdot(x @ np.linalg.inv(information), x)
        value = log_expit((2 * y - 1) * eta).sum() + np.linalg.slogdet(information)[1] / 2
        return -value, -free.T @ (y - p + leverage * (0.5 - p))

    return max(-minimize(fall, random.normal(0, 0.7, free.shape[1]), jac=True).fun for _ in range(25))


@pytest.mark.parametrize("seed", [0, 2])
def test_a_limit_lies_on_the_highest_ridge(seed):
    random = np.random.default_rng(seed)
    x = np.column_stack([np.ones(76), random.normal(size=(76, 22))])
    y = 1.0 * (random.logistic(size=76) < x[:, 1:] @ random.normal(0, 0.6, 22) - 1)
    found = results(pd.DataFrame(x[:, 1:]).add_prefix("x").assign(y=y), method="firth")["coefficients"]["x21"]
    peak = highest(x, y, None, random)
    for limit in (found["low"], found["high"]):
        assert 2 * (peak - highest(x, y, limit, random)) == pytest.approx(3.841, abs=0.02)
