"""What a patient is asked for, and their answers as the model's values."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ... import limits
from ...analysis import Analysis
from ...data.checks.identifiers import is_identifier
from ...data.dataset import Column
from ...data.dates import days_in
from ...data.options import Cell
from ...data.prepare import new_columns
from ...data.steps.step import Step
from ...data.words import as_number, as_text
from ...design.coding import Variable
from ...errors import InputError, quoted


def can_be_asked(inputs: list[Column], steps: Sequence[Step]) -> bool:
    """Not if an input is an ID or a long list, or if it was changed again after something was made from it."""
    names, used = {column.name for column in inputs}, set[str]()
    for step in steps:
        if step.output in names & used:
            return False
        used |= set(step.inputs) if new_columns([step]) else set()
    return not any(
        is_identifier(each) or (each.kind == "category" and len(each.levels) > limits.LEVELS) for each in inputs
    )


def as_input(analysis: Analysis, column: Column) -> Variable:
    named: dict[str, Any] = {"name": column.name, "title": column.title, "unit": column.unit}
    if column.kind == "category":
        commonest = int(column.take(analysis.result.sample.positions).counts.argmax())
        return Variable(**named, levels=column.levels, codes=column.codes, typical=commonest)
    if column.kind == "date":  # its range would be two patients' dates
        days = days_in(analysis.dataset, column, analysis.plan.data.options(column.name))
        return Variable(**named, typical=round(np.nanmean(days)))
    low, median, high = np.nanquantile(column.values[analysis.result.sample.positions], (0, 0.5, 1)).tolist()
    return Variable(**named, span=(low, high), typical=float(f"{median:.3g}"))


def one_cell(variable: Variable, value: Cell | None, is_date: bool) -> Column:
    if is_date and value is not None:
        return Column(variable.name, "date", np.zeros(1, np.float32), (as_text(value),))
    values = np.array([encoded_value(variable, value)])
    return replace(variable.as_column(), values=values) if variable.levels else Column(variable.name, "number", values)


def encoded_value(variable: Variable, value: Cell | None) -> float:
    if value is None:
        raise InputError(
            "no_values", f"A patient has no value for “{variable.name}”.", "Give a value for every predictor."
        )
    encoded = variable.as_column().find(value) if variable.levels else as_number(value)
    if encoded is None:
        remedy = f"The model knows {quoted(variable.levels, 12)}." if variable.levels else "Give a number."
        raise InputError(
            "unseen_level", f"The model cannot predict for “{variable.name}” = “{as_text(value)}”.", remedy
        )
    return float(encoded)
