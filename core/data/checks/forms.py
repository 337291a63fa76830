"""REDCap exports 0 for every box of a form that was never filled in, which reads as “none of these”."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...common import Array
from ...errors import Fix, InputError
from ..dataset import Column, Dataset

BOX = re.compile(r".+(___\w+|\(choice=.*\))")
STATUS = re.compile(r"\w+_complete|Complete\?.*")
UNTICKED, INCOMPLETE = "Unchecked", "Incomplete"  # each is 0 in an export without labels


def with_forms_settled(dataset: Dataset) -> Dataset:
    """The boxes of such forms become missing or stay as they are, as the reading says. Until it does, they ask."""
    answer = dataset.reading.unfilled_forms
    for status, boxes in _forms(dataset) if answer != "no" else ():
        unfilled = _is_zero(status, INCOMPLETE) & np.logical_and.reduce([_is_zero(box, UNTICKED) for box in boxes])
        places = tuple(each.source.position for each in (status, *boxes) if each.source)
        for box in boxes if unfilled.any() else ():
            assert box.source
            source = replace(box.source, blank_if_zero=places)
            blanked = replace(box, values=np.where(unfilled, np.nan, box.values), source=source)
            asking = replace(box, inherited_doubt=_question(dataset, status, unfilled))
            dataset = dataset.with_column(blanked if answer else asking)
    return dataset


def _forms(dataset: Dataset) -> Iterator[tuple[Column, list[Column]]]:
    """A form's status stands after its fields."""
    boxes: list[Column] = []
    for name, column in dataset.columns.items():
        if BOX.fullmatch(name):
            boxes.append(column)
        elif STATUS.fullmatch(name) and boxes:
            yield column, boxes
            boxes = []


def _is_zero(column: Column, label: str) -> Array:
    return column.values == (0 if column.kind == "number" else column.find(label))


def _question(dataset: Dataset, status: Column, unfilled: Array) -> InputError:
    return InputError(
        "unsettled",
        f"In {dataset.name}, “{status.name}” says that a form is incomplete in {dataset.where(unfilled)}, and none of "
        "its boxes is ticked there. REDCap writes 0 for the boxes of a form that was never filled in.",
        "Say whether such boxes are missing or mean No.",
        [
            Fix("Those forms were not filled in", {"reading": {"unfilled_forms": "missing"}}),
            Fix("Their boxes mean No", {"reading": {"unfilled_forms": "no"}}),
        ],
        keys=["reading.unfilled_forms"],
    )
