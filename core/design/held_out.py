"""Rows for validation leave the data before anything is coded or fitted, so that no result can use them."""

from dataclasses import replace

from ..common import remembered
from ..data.checks.problems import require_settled
from ..data.dataset import Dataset
from ..data.development import USE_ALL
from ..data.options import ColumnOptions
from ..errors import InputError
from .centres import CENTRE_NAME
from .question import ValidationRows


@remembered
def for_development(dataset: Dataset, rows: ValidationRows, options: ColumnOptions) -> Dataset:
    if dataset.held_out:
        return dataset
    if rows.exclusion.private(dataset) and not CENTRE_NAME.fullmatch(rows.column):
        problem = f"“{rows.column}” has so many values that those kept for validation would point to patients."
        raise InputError("wrong_kind", problem, "Define a Yes/No column from it, and use that.", [USE_ALL])
    try:
        require_settled(dataset, dataset.column(rows.column), options)
        held = rows.exclusion.holds(dataset.column(rows.column))
    except InputError as error:
        error.fixes += (USE_ALL,)
        raise
    if held.all() or not held.any():
        problem = f"{'Every' if held.any() else 'No'} row meets the condition for validation, {rows.exclusion}."
        raise InputError("no_rows", problem, "Choose other values.", [USE_ALL], keys=["validation_rows"])
    return replace(dataset.keeping(~held, int(held.sum())), held_out=dataset.keeping(held))
