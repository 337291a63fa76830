"""Values that a user typed and that could lead back to a patient, such as the record numbers in an exclusion."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ..errors import InputError
from .checks.codes import HIGH_CODES, LOW_CODES
from .checks.identifiers import is_identifier
from .dataset import Column
from .options import WITHHELD, Cell
from .words import as_number, as_text

LONG_NUMBER = re.compile(r"(?<![.,\d])\d{5}|\d{3}[ -]\d{3}[ -]\d{3}|\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}")
NAME_OR_NOTE = re.compile(r"\b[A-ZÀ-Þ][a-zß-ÿ]+,? [A-ZÀ-Þ]|\w+ \w+ \w+ \w")
FEWEST_DISTINCT, MOST_ROWS_EACH = 10, 20


Private = tuple[str, str]  # a column, and the value as typed


def tells_patients_apart(column: Column) -> bool:
    """Whether a list of its values would be a list of patients."""
    return is_identifier(column) or column.kind == "date" or (column.kind == "category" and has_many_values(column))


def private_in_cleaning(column: Column, values: Iterable[Cell]) -> list[Private]:
    """A code or a slip in a measurement says nothing of who the patient is, unless something else was pasted there."""
    if not (values := list(values)):
        return []
    if tells_patients_apart(column):
        return as_private(column, values)
    patterns = (LONG_NUMBER, NAME_OR_NOTE) if column.kind == "number" else (LONG_NUMBER,)
    return as_private(column, (each for each in values if any(form.search(as_text(each)) for form in patterns)))


def as_private(column: Column, values: Iterable[Cell]) -> list[Private]:
    usual = () if is_identifier(column) else (0, *HIGH_CODES, *LOW_CODES)
    return [(column.name, as_text(value)) for value in values if as_number(value) not in usual]


def has_many_values(column: Column) -> bool:
    distinct = len(pd.unique(column.values))
    return distinct >= FEWEST_DISTINCT and distinct * MOST_ROWS_EACH > len(column.values)


def refuse_withheld(name: str, value: Any) -> Any:
    """Passing over a placeholder would quietly put the excluded patients back."""
    if isinstance(value, str) and WITHHELD.fullmatch(value):
        raise InputError(
            "withheld",
            f"This analysis comes from a report, which withholds some values of “{name}” that could identify patients.",
            "Use the analysis as you saved it, or put the values back in place of each “[withheld …]”.",
        )
    return value


def typed(value: Cell, quotes: bool = True) -> str:
    """A typed value in a sentence."""
    text = as_text(value)
    return "a withheld value" if WITHHELD.fullmatch(text) else f"“{text}”" if quotes else text
