"""Numbers that cannot belong in their column, such as a record number pasted among ages."""

from dataclasses import dataclass

import numpy as np

from ...common import Array

FEWEST_OTHERS, MOST_WILD = 10, 20
SHAPE_ROWS, SCREENED_ROWS = 100, 1000


@dataclass(frozen=True)
class Wild:
    values: tuple[float, ...]
    others: tuple[float, float]  # the range of the rest

    @property
    def distance(self) -> float:
        """Of the furthest from the rest, in ranges of the rest."""
        low, high = self.others
        return max(max(self.values) - high, low - min(self.values)) / (high - low)


def wild_values(values: Array) -> Wild | None:
    """A few values past a gap that dwarfs the range of all the others.

    The gap must be ten ranges for each interquartile range that the others span, up to a thousand. That is hundreds of
    ranges for a column with a long tail, such as a viral load. A hundred values show whether there is such a tail, and
    without one a few ranges are enough for a value whose tenth would be ordinary, such as an age of 650.
    """
    if not _may_be_wild(values):
        return None
    ordered = np.sort(values[~np.isnan(values)])
    most = min(MOST_WILD, max(1, len(ordered) // 20), len(ordered) - FEWEST_OTHERS)
    if most < 1:
        return None
    first, third = np.quantile(ordered, [0.25, 0.75])
    # A skewed column's next value can leap, even where its tail has not shown yet.
    is_shape_known = len(ordered) >= SHAPE_ROWS and ordered[most] > 0 and ordered[-most - 1] < 6 * ordered[most]
    middle = ordered[most], ordered[-most - 1]

    def kept(rising: Array, start: float) -> int:
        """How many of `rising` come before the gap."""
        for count in range(len(rising) - most, len(rising)):
            extent = rising[count - 1] - start
            spread = max(extent / (third - first), 1) if third > first else np.inf
            lost_its_point = is_shape_known and middle[0] <= rising[count] / 10 <= middle[1]
            ranges = min(10 * spread, 1000, max(spread**2 / 6, 3) if lost_its_point else np.inf)
            if extent > 0 and rising[count] - rising[count - 1] > ranges * extent:
                return count
        return len(rising)

    low, high = len(ordered) - kept(-ordered[::-1], -middle[1]), kept(ordered, middle[0])
    wild = np.unique(np.concatenate([ordered[:low], ordered[high:]]))
    return Wild(tuple(wild.tolist()), (float(ordered[low]), float(ordered[high - 1]))) if len(wild) else None


def _may_be_wild(values: Array) -> bool:
    """Spares most columns a sort: their whole range is not far beyond that of the middle of a sample."""
    sample = values[:: 1 + len(values) // SCREENED_ROWS]
    sample = np.sort(sample[~np.isnan(sample)])
    if len(sample) < FEWEST_OTHERS:
        return bool(len(values))
    trimmed = max(1, len(sample) // 10)
    return bool(np.fmax.reduce(values) / 8 - np.fmin.reduce(values) / 8 > sample[-trimmed - 1] - sample[trimmed])
