"""Changing a column's values and the order of its levels."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..common import Array
from ..errors import InputError
from .dataset import Column, looked_up
from .kinds import as_category, as_numbers, regrouped
from .options import Cell
from .words import TICKS, YES, as_number, as_text, roman_order, spelling_key

MOST_GRADES = 30


def replaced(column: Column, changes: Mapping[str, Cell | None]) -> Column:
    """A value that the column lacks is passed over, so that the same steps run on a corrected file."""
    if column.kind != "number":
        names: list[str | None] = list(column.levels)
        renamed = {position: new for old, new in changes.items() if (position := column.find(old)) is not None}
        # A level that is merged into “current” joins “Current”, unless that is itself being renamed.
        staying = {spelling_key(level): level for at, level in enumerate(column.levels) if at not in renamed}
        for position, new in renamed.items():
            target, text = (
                None if as_number(new) is None else column.find(new or 0),
                "" if new is None else as_text(new),
            )
            by_code = target is not None and target != position
            names[position] = column.levels[target or 0] if by_code else staying.get(spelling_key(text), text) or None
        return _recoded(column, names)
    if any(new is not None and as_number(new) is None for new in changes.values()):
        if len(np.unique(column.values[:5000])) > 50:
            raise InputError(
                "wrong_kind", f"“{column.name}” holds numbers, so a value cannot become text.", "Give a number."
            )
        return replaced(as_category(column), changes)
    values, strays = column.values.copy(), column.strays
    index = strays.index.copy() if strays else None
    keys = np.array([spelling_key(text) for text in strays.texts]) if strays else None
    labelled = {spelling_key(label): code for code, label in column.value_labels.items()}
    for old, new in changes.items():
        number = as_number(old)
        found = column.values == labelled.get(spelling_key(old), np.nan if number is None else number)
        if strays and index is not None:
            settled = np.isin(strays.index, np.flatnonzero(keys == spelling_key(old)))
            index[settled], found = -1, found | settled
        values[found] = np.nan if new is None else as_number(new)
    left = replace(strays, index=index) if strays and index is not None and (index >= 0).any() else None
    return replace(column, values=values, strays=left)


def holds(column: Column, value: Cell) -> bool:
    """Whether replacing the value would change a cell."""
    if column.kind != "number":
        return column.find(value) is not None
    texts = (*column.value_labels.values(), *(column.strays.texts if column.strays else ()))
    return spelling_key(as_text(value)) in map(spelling_key, texts) or bool((column.values == as_number(value)).any())


def rescaled(column: Column, factor: float, limit: float, codes: Iterable[Cell]) -> Column:
    """Values under `limit` are made larger, or those over it smaller. `codes` mean missing, and stay as they are."""
    values = column.values
    chosen = (values > 0) & (values < limit) if factor > 1 else values > limit
    chosen &= ~np.isin(values, [number for code in codes if (number := as_number(code)) is not None])
    return replace(column, values=np.where(chosen, np.round(factor * values, 10), values))


def filled(column: Column, value: Cell) -> Column:
    """With a value wherever it has none."""
    if column.kind == "number" and (number := as_number(value)) is not None:
        is_blank = ~column.present & (column.strays.index < 0 if column.strays else True)
        return replace(column, values=np.where(is_blank, number, column.values))
    column = as_category(column)
    marks = set(map(spelling_key, column.levels))
    if marks <= YES | TICKS and (len(marks) > 1 or marks & TICKS):  # x, ✓ and yes are one answer
        column = regrouped(column, ["Yes"] * len(column.levels))
    if (position := column.find(value)) is None:
        position, text = len(column.levels), as_text(value)
        code = text if (number := as_number(value)) is None else number
        column = replace(column, levels=(*column.levels, text), codes=(*column.codes, code) if column.codes else ())
    return replace(column, values=np.where(column.present, column.values, position).astype(np.float32))


def _recoded(column: Column, names: list[str | None]) -> Column:
    """A level that is given a number takes it as its code. One that is given a word keeps the code it had."""
    kept = {name: code for name, old, code in zip(names, column.levels, column.codes, strict=False) if name == old}
    codes = [
        kept.get(name or "", code if as_number(name) is None else float(name or 0))
        for name, code in zip(names, column.codes or column.levels, strict=True)
    ]
    numeric = all(isinstance(code, float) for name, code in zip(names, codes, strict=True) if name is not None)
    column = regrouped(column, names, codes if column.codes or numeric else None)
    if not numeric or column.ordered:
        return column
    return reordered(column, sorted(range(len(column.codes)), key=lambda at: column.codes[at]))


def with_grades_in_order(column: Column) -> Column:
    may_be = column.kind == "category" and not column.ordered and not column.codes and len(column.levels) <= MOST_GRADES
    order = roman_order(column.levels) if may_be else None
    return replace(reordered(column, order), ordered=True) if order else column


def reordered(column: Column, order: list[int]) -> Column:
    return replace(
        column,
        values=looked_up(np.argsort(order).astype(np.float32), column.values),
        levels=tuple(column.levels[at] for at in order),
        codes=tuple(column.codes[at] for at in order) if column.codes else (),
    )


def numbers_of(column: Column) -> Array:
    numbers = as_numbers(column)
    if numbers.strays and column.kind != "number":
        raise InputError("wrong_kind", f"“{column.name}” holds categories, not numbers.", "Choose a column of numbers.")
    return numbers.values
