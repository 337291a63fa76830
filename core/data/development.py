"""Find the development rows partway through a preparation, so that no step learns from the rows for validation."""

from collections.abc import Callable, Sequence

import numpy as np

from ..common import Array
from ..errors import Fix, InputError
from .dataset import Dataset
from .steps.collapse import Collapse
from .steps.conditions import Filter
from .steps.step import Step

USE_ALL = Fix("Keep no rows for validation", {"validation_rows": None})


def find_development_rows(
    dataset: Dataset, steps: Sequence[Step], exclusion: Filter, apply_step: Callable[[Step, Dataset], Dataset]
) -> Array:
    """Return a mask (rows,) of the rows of `dataset` that will not meet `exclusion` once `steps` have run.

    steps: those that make or change `exclusion.column`, and every `Collapse`, in order. No filter is among them.
    """
    final_index = np.arange(len(dataset.rows))  # of each row in the current dataset; -1 once a collapse has dropped it
    for step in steps:
        if isinstance(step, Collapse):
            final_index = np.append(step.index_patients(dataset)[0], -1)[final_index]
        dataset = apply_step(step, dataset)
    is_development = ~exclusion.holds(dataset.column(exclusion.column))
    return np.append(is_development, False)[final_index]


def build_order_error(step: Step, cause: InputError) -> InputError:
    """Return the error for rows that cannot be classified when `step` runs, and that a later filter may remove."""
    problem = (
        f"“{step.output}” must be made from the development rows, which cannot be identified before the exclusions "
        f"that follow it. {cause.problem}"
    )
    return InputError("combination", problem, "Move that step after the exclusions.", [USE_ALL], keys=["steps"])
