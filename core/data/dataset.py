"""A table of typed columns that remembers its spreadsheet rows."""

import difflib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ..common import Array
from ..errors import Finding, InputError, quoted, rows_named
from .options import Cell, Reading
from .words import NONE, NUMBERED, as_number, as_text, number_text, spelling_key, yes_no

Kind = Literal["number", "category", "date"]


@dataclass(frozen=True, eq=False)
class Strays:
    """Text found among a column's numbers."""

    texts: tuple[str, ...]
    index: Array  # (rows,) position in `texts`, or -1
    ambiguous: bool = False  # they are numbers such as 1,204, whose decimal mark the file does not settle


@dataclass(frozen=True)
class Source:
    """How a column was made from the file's cells, so that a script can do the same."""

    position: int
    decimal: str = "."
    suffix: str = ""
    thousand: str = ""  # a cell such as 1,204 that was read as thousands on the word of other columns
    padded_to: int = 0  # the width of whole numbers that are written with zeros in front
    single: bool = False  # the file holds its numbers to seven digits only
    marks: tuple[str, ...] = ()
    declared_missing: tuple[float, ...] = ()  # by the file itself
    blank_if_zero: tuple[int, ...] = ()  # it is missing where the columns at all these positions are 0 or unticked
    respelled: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Kind
    values: Array  # (rows,) the number, or the position in `levels`; NaN where missing
    levels: tuple[str, ...] = ()
    codes: tuple[float | str, ...] = ()  # each level's code, where the file has codes
    ordered: bool = False
    value_labels: Mapping[float, str] = field(default_factory=dict)
    strays: Strays | None = None
    label: str = ""
    unit: str = ""
    source: Source | None = None
    is_replaced: bool = False  # a step has changed its values, which its missing codes come before
    logarithm_of: tuple[str, Literal["e", "2", "10"]] | None = None  # the measurement's title, and the base
    inherited_doubt: InputError | None = None  # about what this column was made from

    @property
    def title(self) -> str:
        return self.label or self.name

    @cached_property
    def present(self) -> Array:
        return ~np.isnan(self.values)

    @cached_property
    def missing(self) -> int:
        return int((~self.present).sum()) - (int((self.strays.index >= 0).sum()) if self.strays else 0)

    @cached_property
    def counts(self) -> Array:
        """Rows at each level."""
        return np.bincount(self.values[self.present].astype(np.intp), minlength=len(self.levels))

    def find(self, value: Cell) -> int | None:
        """The position of a level given by label or by code."""
        text, number = as_text(value), as_number(value)
        if text in self.levels:
            return self.levels.index(text)
        key = spelling_key(text)
        for position, level in enumerate(self.levels):
            if spelling_key(level) == key:
                return position
        for position, code in enumerate(self.codes):
            if code == number or (isinstance(code, str) and spelling_key(code) == key):
                return position
        # "Yes" finds "Y", "oui" or 1. Among other codes a digit is only a code.
        meanings = None if self.codes and number is not None else yes_no([*self.levels, text])
        if meanings and meanings[:-1].count(meanings[-1]) == 1:
            return meanings.index(meanings[-1])
        return None

    def position(self, value: Cell) -> int:
        found = self.find(value)
        if found is None:
            raise InputError(
                "no_such_level",
                f"“{self.name}” has no level “{as_text(value)}”.",
                f"Its levels are {quoted(self.levels, 12)}.",
            )
        return found

    def default_reference(self, patients: Array) -> int:
        """A level that means no or none; else the lowest code; else the commonest. `patients` is per level."""
        seen = [int(position) for position in np.flatnonzero(patients)]
        if self.ordered:
            return seen[0]
        meanings = yes_no([self.levels[position] for position in seen])
        if meanings and not all(meanings):
            return seen[meanings.index(False)]
        for position in seen:
            words = self.levels[position].casefold().split()
            if words[0] in NONE and (len(words) == 1 or words[0] in ("no", "never")):
                return position
        return seen[0] if self.codes or all(map(NUMBERED.match, self.levels)) else int(np.argmax(patients))

    def texts(self, positions: Array) -> list[str]:
        """The cells at some rows, as they read now."""
        shown = [
            "" if np.isnan(value) else number_text(value) if self.kind == "number" else self.levels[int(value)]
            for value in self.values[positions].tolist()
        ]
        if self.strays:
            found = self.strays.index[positions]
            return [self.strays.texts[at] if at >= 0 else text for at, text in zip(found, shown, strict=True)]
        return shown

    def take(self, kept: Array) -> Column:
        strays = replace(self.strays, index=self.strays.index[kept]) if self.strays else None
        return replace(self, values=self.values[kept], strays=strays if strays and (strays.index >= 0).any() else None)


@dataclass(frozen=True, eq=False)
class Joined:
    """A table whose columns were added, as a script needs to know it."""

    title: str
    file: str | None
    table: Dataset  # without its columns
    columns: tuple[str, ...]  # that it added
    ids: tuple[int, int]  # the position of the ID in each table
    start: int  # of its columns' positions
    match_by: str  # "number", "text" or "unpadded"
    remark: str


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    columns: Mapping[str, Column]
    rows: Array  # (rows,) spreadsheet row numbers
    digest: str = ""
    format: str = "frame"
    reading: Reading = field(default_factory=Reading)  # what was decided or told
    sheets: tuple[str, ...] = ()
    notes: tuple[Finding, ...] = ()
    rows_below: int = 0  # that have content, under a last row that the reading names
    removed: tuple[int, ...] = ()  # the rows lost for each of the steps' reasons
    origin: Dataset | None = None  # as it was read, if this one is prepared
    file_rows: Array | None = None  # `rows` before any step
    private: tuple[tuple[str, str], ...] = ()  # each column and value in the preparation that could identify a patient
    missing_codes: Mapping[float, str] = field(default_factory=dict)  # each that is declared, and a column that has it
    # Another sheet, or a file beside this one: from the file's name, its reading and the name of its ID.
    open_table: Callable[[str | None, Reading, str], Dataset] | None = None
    joins: tuple[Joined, ...] = ()
    remark: str = ""  # of the last step, on what it found
    remarks: tuple[str, ...] = ()  # each step's
    settled_steps: tuple[Any, ...] = ()  # each as it is to treat other patients
    learned_in_development: frozenset[str] = frozenset()  # outputs of steps fitted without the rows for validation
    held_out: Dataset | None = None  # the rows that were taken from it for validation
    idle: frozenset[object] = frozenset()  # what changed nothing: steps' positions, and pairs of column and code

    @property
    def rows_read(self) -> int:
        return len(self.rows) + sum(self.removed)

    def column(self, name: str) -> Column:
        if name in self.columns:
            return self.columns[name]
        key = spelling_key(name)
        alike = [other for other in self.columns if spelling_key(other) == key]
        if len(alike) == 1:
            return replace(self.columns[alike[0]], name=name)
        if repeats := [other for other in self.columns if spelling_key(other).startswith(f"{key}(column")]:
            raise InputError(
                "ambiguous_column",
                f"{self.name} has more than one column “{name}”.",
                f"Choose among {quoted(repeats)}.",
            )
        titles = {each.title.casefold(): other for other, each in self.columns.items()}
        alike = [titles[each] for each in difflib.get_close_matches(name.casefold(), titles, n=2)]
        close = list(dict.fromkeys([*difflib.get_close_matches(name, list(self.columns), n=3), *alike]))
        remedy = f"Did you mean {quoted(close)}?" if close else f"Its columns are {quoted(self.columns, 12)}."
        if any(len(each.levels) < 100 and name in each.levels for each in self.columns.values()):
            remedy = f'{remedy} In a formula, a level goes in quotation marks: "{name}".'
        facts = {} if close or self.reading.header_row is None else {"keys": ["reading.header_row"]}
        raise InputError("no_such_column", f"{self.name} has no column “{name}”.", remedy, (), column=name, **facts)

    def keeping(self, kept: Array, *removed: int) -> Dataset:
        """Some of its rows. `removed` counts the others, for each reason."""
        columns = {name: column.take(kept) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[kept], removed=(*self.removed, *removed))

    def with_column(self, column: Column) -> Dataset:
        return replace(self, columns={**self.columns, column.name: column})

    def where(self, marked: Array) -> str:
        return rows_named(self.rows[marked])


def looked_up(table: Array, positions: Array) -> Array:
    """`table` at each level position, with NaN staying NaN."""
    padded = np.concatenate([table, [np.nan]], dtype=table.dtype)
    return padded[np.nan_to_num(positions, nan=-1).astype(np.intp)]


def column_letter(position: int) -> str:
    letters = ""
    while position >= 0:
        position, remainder = position // 26 - 1, position % 26
        letters = chr(ord("A") + remainder) + letters
    return letters
