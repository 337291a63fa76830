"""Whether a column is a number or a category, and turning one into the other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..common import Array
from ..errors import Fix, InputError
from .cells import FEW, SAMPLE
from .dataset import Column, Strays, looked_up
from .words import as_number, number_text, yes_no

MOST_SLIPS = 3


def with_default_kind(column: Column) -> Column:
    """Category: two values, a label on every value, or up to six consecutive whole numbers from 0 or 1."""
    if column.kind != "number" or column.strays:
        return column
    if len(pd.unique(column.values[:SAMPLE])) > max(FEW, len(column.value_labels)) + 1 + MOST_SLIPS:
        return column
    distinct = pd.unique(column.values)
    distinct = np.sort(distinct[~np.isnan(distinct)])
    if not len(distinct):
        return column
    codes = len(distinct) <= FEW and distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    labelled = all(value in column.value_labels for value in distinct) or unlabelled_codes(column)
    return as_category(column) if len(distinct) == 2 or codes or labelled else column


def unlabelled_codes(column: Column) -> tuple[float, ...]:
    """The few that lack a label in a labelled category. A scale that is labelled only at its ends has many."""
    if len(column.value_labels) < 2:
        return ()
    values = column.values[column.present]
    has_label = np.isin(values, list(column.value_labels))
    others = np.unique(values[~has_label])
    in_use = [code for code in pd.unique(values[has_label]) if 0 <= code < 77]  # not those for missing values
    are_slips = len(others) <= MOST_SLIPS and len(in_use) > 1 and has_label.mean() >= 0.85
    return tuple(others.tolist()) if are_slips else ()


def as_category(column: Column) -> Column:
    if column.kind != "number":
        return replace(column, kind="category")
    found, distinct = pd.factorize(column.values, sort=True)
    codes: list[float | str] = distinct.tolist()
    names = [column.value_labels.get(code) or number_text(code) for code in distinct.tolist()]
    # Two codes that share a label are still two levels.
    shared = Counter(names)
    names = [
        f"{name} ({number_text(code)})" if shared[name] > 1 else name
        for name, code in zip(names, distinct, strict=True)
    ]
    positions = np.append(np.arange(len(names)), np.nan).astype(np.float32)[found]
    if column.strays:
        positions = np.where(column.strays.index >= 0, len(names) + column.strays.index, positions).astype(np.float32)
        names, codes = [*names, *column.strays.texts], [*codes, *column.strays.texts]
    return replace(column, kind="category", values=positions, levels=tuple(names), codes=tuple(codes), strays=None)


def as_numbers(column: Column) -> Column:
    """Levels become their codes. Those that are not numbers are left for the user to settle."""
    if column.kind == "number":
        return column
    if column.kind == "date":
        raise InputError(
            "wrong_kind",
            f"“{column.name}” holds dates, which cannot be used as numbers.",
            "Compute an age, a duration or a year from it.",
            [Fix("Leave it as dates", {"columns": {column.name: {"type": None}}})],
        )
    numbers = np.array([as_number(code) for code in column.codes or column.levels], float)
    words = np.isnan(numbers) & (column.counts > 0)
    strays = None
    if words.any():
        index = np.nan_to_num(looked_up(np.where(words, np.cumsum(words) - 1.0, np.nan), column.values), nan=-1)
        strays = Strays(tuple(np.array(column.levels, object)[words]), index.astype(np.int32))
    labels = {code: level for code, level in zip(numbers, column.levels, strict=True) if as_number(level) != code}
    values = looked_up(numbers, column.values)
    return replace(column, kind="number", values=values, levels=(), codes=(), strays=strays, value_labels=labels)


def level_sizes(column: Column) -> Array | None:
    """What each level counts as in a sum: 1 for Yes and 0 for No, or else its number. None if some have neither."""
    if meanings := yes_no(column.levels):
        return np.array(meanings, float)
    numbers = np.array([as_number(code) for code in column.codes or column.levels], float)
    return None if np.isnan(numbers).any() else numbers


def regrouped(column: Column, names: Sequence[str | None], codes: Sequence[float | str] | None = None) -> Column:
    """Give each level a new name. Equal names merge, and None makes a level missing."""
    first: dict[str, int] = {}
    for position, name in enumerate(names):
        if name is not None:
            first.setdefault(name, position)
    places = {name: place for place, name in enumerate(first)}
    table = np.array([np.nan if name is None else places[name] for name in names], np.float32)
    kept_codes = tuple(codes[position] for position in first.values()) if codes else ()
    return replace(column, values=looked_up(table, column.values), levels=tuple(first), codes=kept_codes)
