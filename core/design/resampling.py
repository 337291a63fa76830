"""Bootstrap resamples of patients, as weights on the same rows."""

from collections.abc import Iterator

import numpy as np

from ..common import Array, blocks
from ..design.matrix import Design
from ..design.sample import Sample

BATCH_VALUES = 2**18


def resampled(design: Design) -> Design:
    """The rows that resamples weigh. Patients are drawn singly, so a group becomes its events and its non-events."""
    design = design.compact
    return design if design.sample.trials.max() == 1 else design.with_sample(design.sample.by_outcome())


def bootstrap_weights(sample: Sample, resamples: int, seed: int) -> Iterator[Array]:
    """Batches of (resamples in the batch, rows): how many times each row of a `resampled` design is drawn."""
    random, rows = np.random.default_rng(seed), len(sample.events)
    for batch in blocks(resamples, BATCH_VALUES // rows):
        count = batch.stop - batch.start
        if sample.weights is not None:
            yield random.multinomial(sample.patients, sample.weights / sample.patients, count).astype(float)
            continue
        yield np.array([np.bincount(row, minlength=rows) for row in random.integers(rows, size=(count, rows))], float)
