"""The cumulants of the conditional likelihood, against enumeration and Fisher's noncentral hypergeometric law."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import nchypergeom_fisher

from core.numerics.subset_cumulants import compute_cumulants


@pytest.mark.parametrize("seed", range(30))
def test_cumulants_match_enumeration(seed):
    random = np.random.default_rng(seed)
    size = random.integers(2, 10)
    chosen_count, padding = random.integers(1, size), random.integers(3)
    x, eta = random.normal(size=(size, 3)), random.choice([0, 1, 10]) * random.normal(size=size)
    metric = np.cov(random.normal(size=(3, 8)))
    subsets = np.array(list(combinations(range(size), chosen_count)))
    p, sums = softmax(eta[subsets].sum(axis=1)), x[subsets].sum(axis=1)
    deviations = sums - p @ sums
    actual = compute_cumulants(
        np.pad(x, ((0, padding), (0, 0)))[None],
        np.pad(eta, (0, padding), constant_values=-np.inf)[None, None],
        np.array([chosen_count]),
        metric[None],
    )
    assert actual.log_total[0, 0] == pytest.approx(logsumexp(eta[subsets].sum(axis=1)), abs=1e-12)
    assert actual.mean[0, 0] == pytest.approx(p @ sums, abs=1e-12)
    assert actual.covariance[0, 0] == pytest.approx((deviations.T * p) @ deviations, abs=1e-12)
    expected_third = (p * np.vecdot(deviations @ metric, deviations)) @ deviations
    assert actual.third[0, 0] == pytest.approx(expected_third, abs=1e-11)


@pytest.mark.parametrize(("size", "chosen_count", "odds_ratio"), [(2000, 1000, 1), (2000, 3, 5), (400, 150, 0.01)])
def test_large_sets_match_the_noncentral_hypergeometric_distribution(size, chosen_count, odds_ratio):
    exposed = 1.0 * (np.arange(size) < size // 4)
    eta = np.log(odds_ratio) * exposed
    actual = compute_cumulants(exposed[None, :, None], eta[None, None], np.array([chosen_count]))
    counts = np.arange(size // 4 + 1)
    p = nchypergeom_fisher(size, size // 4, chosen_count, odds_ratio).pmf(counts)
    assert actual.mean.item() == pytest.approx(p @ counts, rel=1e-8)
    assert actual.covariance.item() == pytest.approx(p @ (counts - p @ counts) ** 2, rel=1e-7)
