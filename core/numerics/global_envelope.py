"""A global envelope by extreme rank length (Myllymäki and others, 2017), one-sided, for half-normal plots."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ..common import Array

FALSE_ALARMS = 0.05


@dataclass(frozen=True, eq=False)
class GlobalEnvelope:
    """Each array is (points,). A point is outside exactly when `p` is at most 5%."""

    low: Array
    middle: Array
    high: Array
    outside: Array
    p: float


def global_envelope(observed: Array, simulated: Array) -> GlobalEnvelope:
    """Of one sorted curve (points,) among (simulations, points). The band holds the 95% least extreme curves whole."""
    curves = np.round(np.vstack([observed, simulated]), 5)  # so that rounding does not part equal values
    order = np.argsort(-curves, axis=0)
    falling = np.take_along_axis(curves, order, axis=0)
    # A curve's rank at a point is the number of curves at least as high there, so ties share the worse rank.
    ends_a_tie = np.diff(falling, axis=0, append=-np.inf) < 0
    counts = np.where(ends_a_tie, np.arange(1, len(curves) + 1)[:, None], len(curves))
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.minimum.accumulate(counts[::-1])[::-1], axis=0)
    # The most extreme curve has the best rank, and then holds it at the most points.
    lengths = [tuple(each) for each in np.sort(ranks, axis=1).tolist()]
    ordered = sorted(lengths)
    p_values = np.array([bisect_right(ordered, each) for each in lengths]) / len(curves)
    is_usual = p_values > FALSE_ALARMS
    high = curves[is_usual].max(axis=0)
    low = np.minimum(curves[is_usual].min(axis=0), curves[0])
    outside = ~is_usual[0] & ((curves[0] > high) if (curves[0] > high).any() else (curves[0] == high))
    return GlobalEnvelope(low, np.median(curves[1:], axis=0), high, outside, float(p_values[0]))


def half_normal_quantiles(count: int) -> Array:
    """(count,) where the sorted absolute values of so many standard normal residuals are expected."""
    return ndtri((np.arange(1, count + 1) + count - 1 / 8) / (2 * count + 1 / 2))


def telling_ranks(count: int, highest: int, others: int) -> Array:
    """Rising positions in a sorted curve: its `highest` last ones, and `others` that thin out below those."""
    from_top = np.geomspace(highest, max(count, highest), others).round().astype(int) - 1
    return count - 1 - np.union1d(np.arange(min(highest, count)), from_top[from_top < count])[::-1]
