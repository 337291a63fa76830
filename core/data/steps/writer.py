"""Writing down, in R or Python, what happened to a column. Users' text enters only as escaped string literals."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import pandas as pd

from ...common import Array
from ..dataset import Column
from ..dates import Dates
from ..kinds import as_numbers
from ..options import ColumnOptions
from ..private import Private
from ..words import as_number, as_text, spelling_key


@dataclass(frozen=True)
class Argument:
    """A withheld value, which the script takes from its command line."""

    number: int  # from 1, as in its placeholder
    is_number: bool


Constant = str | float | Argument | None


class Language(Protocol):
    is_r: bool

    def literal(self, value: Constant) -> str: ...
    def vector(self, values: Iterable[Constant]) -> str: ...
    def column(self, name: str) -> str: ...
    def assign(self, name: str, value: str) -> str: ...
    def text(self, position: int, marks: Sequence[str]) -> str: ...
    def number(self, text: str, decimal: str, suffix: str) -> str: ...
    def as_text(self, value: str) -> str: ...
    def to_seven_digits(self, value: str) -> str: ...
    def recode(self, value: str, pairs: dict[Constant, Constant], keep_others: bool) -> str: ...
    def set_where(self, name: str, condition: str, value: Constant) -> str: ...
    def condition(self, value: str, when: str, values: Sequence[Constant]) -> str: ...


@dataclass(frozen=True)
class Writer:
    language: Language
    names: Mapping[str, str]  # a plain identifier for each column that the script needs
    withheld: Sequence[Private] = ()
    options: Mapping[str, ColumnOptions] = field(default_factory=dict)

    def either(self, r: str, python: str) -> str:
        return r if self.language.is_r else python

    def column(self, name: str) -> str:
        return self.language.column(self.names[name])

    def numbers(self, column: Column) -> str:
        """The column, with a category's levels as their numbers."""
        value = self.column(column.name)
        return (
            value if column.kind == "number" else self.language.recode(value, _pairs(column, as_numbers(column)), False)
        )

    def days(self, column: Column, dates: Dates) -> str:
        """A column of dates as days since 1970."""
        names, months = (self.language.vector(each) for each in (["", *dates.months], [0, *dates.months.values()]))
        month_first = self.either(str(dates.month_first).upper(), str(dates.month_first))
        return f"days({self.column(column.name)}, {month_first}, {dates.latest}, {names}, {months})"

    def hidden(self, name: str, value: Constant) -> Constant:
        """A value of a column, or the argument that stands for it."""
        number = None if value is None or isinstance(value, Argument) else self._numbers.get((name, _key(value)))
        return Argument(number, not isinstance(value, str)) if number else value

    @cached_property
    def _numbers(self) -> dict[tuple[str, str | float], int]:
        return {(name, _key(text)): number for number, (name, text) in enumerate(self.withheld, start=1)}

    def changes(self, before: Column, after: Column) -> Iterator[str]:
        """What became of each value is read off the column itself, so no rule of matching has to be written twice."""
        language, name, hide = self.language, self.names[before.name], partial(self.hidden, before.name)
        value, was_number, is_number = language.column(name), before.kind == "number", after.kind == "number"
        if not before.strays and (after.strays or (~before.present & after.present).any()):
            yield language.assign(f"{name}_text", value)
        if after.values is not before.values:
            rows = before.present & (before.values != after.values) if was_number and is_number else None
            pairs = _pairs(before, after, rows)
            # A change of type is one call and its exceptions, since a list of every value could be a list of patients.
            if was_number and not is_number:
                value, pairs = language.as_text(value), {as_text(old): new for old, new in pairs.items()}
            changed = {old: new for old, new in pairs.items() if new != (as_number(old) if is_number else old)}
            if is_number and not was_number:
                changed = {old: None if new is None else as_text(new) for old, new in changed.items()}
            value = (
                language.recode(value, {hide(old): hide(new) for old, new in changed.items()}, True)
                if changed
                else value
            )
            value = language.number(value, ".", "") if is_number and not was_number else value
            if value != language.column(name):
                yield language.assign(name, value)
        if not before.strays and (gained := ~before.present & after.present).any():
            was_blank = language.condition(language.column(f"{name}_text"), "is missing", [])
            yield language.set_where(name, was_blank, _cell(after, float(after.values[gained.argmax()])))
        if before.strays:
            found, first = np.unique(before.strays.index, return_index=True)
            for at, row in zip(found[found >= 0], first[found >= 0], strict=True):
                if not after.strays or after.strays.index[row] < 0:
                    where = language.condition(language.column(f"{name}_text"), "is", [hide(before.strays.texts[at])])
                    yield language.set_where(name, where, hide(_cell(after, float(after.values[row]))))


def _key(value: str | float) -> str | float:
    number = as_number(value)
    return spelling_key(str(value)) if number is None else number


def _cell(column: Column, value: float) -> Constant:
    return None if np.isnan(value) else value if column.kind == "number" else column.levels[int(value)]


def _pairs(before: Column, after: Column, rows: Array | None = None) -> dict[Constant, Constant]:
    rows = before.present if rows is None else rows
    distinct = (
        pd.DataFrame({"old": before.values[rows], "new": after.values[rows]}).drop_duplicates("old").sort_values("old")
    )
    return {_cell(before, old): _cell(after, new) for old, new in distinct.to_numpy(float).tolist()}
