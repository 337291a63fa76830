"""Cumulants of the sum of m rows of a set, where a subset's probability is proportional to exp(its sum of eta).

That is the distribution of independent Bernoulli choices, given that m rows are chosen. A discrete Fourier transform
over the number chosen writes it as a mixture, with complex weights, of independent choices, whose cumulants are sums
over the rows. So there is no recursion over the members.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..common import Array

TILT_BISECTIONS = 10


class Cumulants(NamedTuple):
    log_total: Array  # (B, sets) the log of the summed weight of all subsets
    mean: Array  # (B, sets, k)
    covariance: Array  # (B, sets, k, k); without a metric, it may be (B, 1, k, k) and hold their sum
    third: Array  # (B, sets, k) contracted with a metric; 0 without one


def count_frequencies(size: int) -> int:
    """Return the length of the transform for sets of `size` members.

    It is odd, so that no factor is 0. Above `size` it is exact; at 5 √size, Hoeffding's inequality puts the aliased
    probability below rounding error.
    """
    return min(size + 1, int(5 * sqrt(size)) + 2) | 1


def compute_cumulants(x: Array, eta: Array, chosen_counts: Array, metric: Array | None = None) -> Cumulants:
    """Return the cumulants for B problems.

    x: (sets, size, k). eta: (B, sets, size), -inf for padding. chosen_counts: (sets,), each from 1 to members - 1.
    metric: (B, k, k), with which the third cumulant is contracted.
    """
    if (chosen_counts == 1).all():
        return _compute_single_choice(x, eta, metric)
    tilt = _find_tilt(eta, chosen_counts)
    log_odds = (eta + tilt[..., None])[:, :, None]  # (B, sets, 1, size); the third axis is that of the frequencies
    p, complement = expit(log_odds), expit(-log_odds)
    length = count_frequencies(x.shape[1])
    angles = 2 * np.pi * np.arange(length // 2 + 1) / length
    roots = np.exp(1j * angles)[:, None]
    factors = complement + p * roots
    weights = factors.prod(axis=-1) * np.exp(-1j * np.outer(chosen_counts, angles))
    weights[..., 1:] *= 2  # the other half of the frequencies are these ones' conjugates
    total = weights.real.sum(axis=-1)
    weights = (weights / total[..., None])[:, :, None]

    def mix(values: Array) -> Array:
        return (weights @ values).real

    # At each frequency a row is chosen with the complex probability p + excess.
    scaled = p * complement / factors
    excess, variances = scaled * (roots - 1), scaled * roots / factors
    shifts = excess @ x
    mean_shift = mix(shifts)
    deviations = shifts - mean_shift
    covariance = (x.mT * mix(variances)) @ x + ((deviations.mT * weights) @ deviations).real
    log_total = np.log(total / length) + np.logaddexp(0, log_odds[:, :, 0]).sum(axis=-1) - chosen_counts * tilt
    mean = (p @ x + mean_shift)[:, :, 0]
    if metric is None:
        return Cumulants(log_total, mean, covariance, np.zeros_like(mean))
    row_norms, transformed = np.vecdot(x @ metric[:, None], x)[:, :, None], deviations @ metric[:, None]
    by_row = variances * ((complement - p - 2 * excess) * row_norms + 2 * transformed @ x.mT)
    by_frequency = (variances * row_norms).sum(axis=-1) + (transformed * deviations).sum(axis=-1)
    third = mix(by_row) @ x + mix(by_frequency[..., None] * deviations)
    return Cumulants(log_total, mean, covariance, third[:, :, 0])


def _compute_single_choice(x: Array, eta: Array, metric: Array | None) -> Cumulants:
    highest = eta.max(axis=-1, keepdims=True)
    weights = np.exp(eta - highest)
    total = weights.sum(axis=-1, keepdims=True)
    p = weights / total
    mean = np.vecmat(p, x)
    deviations = x - mean[:, :, None]
    log_total = (highest + np.log(total))[..., 0]
    if metric is None:  # one matrix product over all the sets is much faster than one for each
        scaled = (np.sqrt(p)[..., None] * deviations).reshape(len(eta), 1, -1, x.shape[2])
        return Cumulants(log_total, mean, scaled.mT @ scaled, np.zeros_like(mean))
    third = np.vecmat(p * np.vecdot(deviations @ metric[:, None], deviations), deviations)
    return Cumulants(log_total, mean, (deviations.mT * p[:, :, None]) @ deviations, third)


def _find_tilt(eta: Array, chosen_counts: Array) -> Array:
    """Return (B, sets) the constant whose addition to `eta` makes the expected number chosen about `chosen_counts`.

    It leaves the conditional distribution unchanged, and makes that number likely, so the transform is accurate.
    """
    descending, sets = -np.sort(-eta, axis=-1), np.arange(len(chosen_counts))
    tilt = -(descending[:, sets, chosen_counts - 1] + descending[:, sets, chosen_counts]) / 2
    step = np.log(eta.shape[-1]) + 1  # the root lies within this distance
    for _ in range(TILT_BISECTIONS):
        step /= 2
        tilt -= step * np.sign(expit(eta + tilt[..., None]).sum(axis=-1) - chosen_counts)
    return tilt
