"""Include or exclude rows by their spreadsheet numbers."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from ... import limits
from ...errors import InputError, counted, listed, rows_named
from ..dataset import Dataset
from ..options import Name
from .step import Options, Step
from .writer import Writer

FINGERPRINTED_ROWS, FINGERPRINTED_COLUMNS = 50, 8


class ByRow(Step):
    step: Literal["include", "exclude"]
    rows: tuple[int, ...] = Field(min_length=1, max_length=limits.LISTED_ROWS)
    reason: str = ""
    fingerprint: str | None = None  # of those rows' cells, so that a re-sorted file cannot put others in their place
    fingerprinted: tuple[Name, ...] = ()  # the columns that it is of, so that a new one does not disturb it

    @property
    def inputs(self) -> tuple[str, ...]:
        return ()

    @property
    def losses(self) -> tuple[str, ...]:
        chosen = "Were excluded" if self.step == "exclude" else "Were not included"
        return (f"{chosen} ({self.reason})" if self.reason else f"{chosen} by row number",)

    def check(self, read: Dataset) -> None:
        if len(absent := np.setdiff1d(self.rows, read.rows)):
            problem = f"{read.name} has no data in {rows_named(absent)}, which the analysis is to {self.step}."
        elif self.fingerprint not in (None, fingerprint_of(read, self.rows, self.fingerprinted)):
            problem = f"In {read.name}, {rows_named(self.rows)} may no longer be whom you chose to {self.step}."
            first = np.searchsorted(read.rows, self.rows[:1])
            cells = [
                f"{name} {read.columns[name].texts(first)[0]}" for name in self.fingerprinted if name in read.columns
            ]
            problem += f" Row {self.rows[0]} now has {listed(cells[:4])}." * bool(cells)
        else:
            return
        remedy = "Remove that step and choose them again, or confirm that they are the same."
        raise InputError("rows_moved", problem, remedy, keys=["steps"], step=self, absent=bool(len(absent)))

    def apply(self, dataset: Dataset, options: Options) -> Dataset:
        kept = np.isin(dataset.rows, self.rows) == (self.step == "include")
        if not kept.any():
            raise InputError("no_rows", "No rows are left after a step that lists rows.", "Remove that step.")
        gone = len(np.setdiff1d(self.rows, dataset.rows))
        remark = f"Of those, {gone:,} had already been left out" * bool(gone)
        return replace(dataset.keeping(kept, int((~kept).sum())), remark=remark)

    def describe(self) -> str:
        listed_rows = f"{counted(len(set(self.rows)), 'row')} {'was' if len(set(self.rows)) == 1 else 'were'}"
        lead = listed_rows if self.step == "exclude" else f"Only {listed_rows}"
        return f"{lead} {self.step}d individually" + f" ({self.reason})" * bool(self.reason)

    def script(self, writer: Writer, before: Dataset, after: Dataset) -> Iterable[str]:
        assert before.file_rows is not None
        places, drops = np.searchsorted(before.file_rows, self.rows), self.step == "exclude"
        yield writer.either(
            r=f"d <- d[{'!' * drops}as.integer(rownames(d)) %in% {writer.language.vector(places + 1)}, , drop = FALSE]",
            python=f"d = d[{'~' * drops}d.index.isin(cells.index[{places.tolist()}])]",
        )


def fingerprint_of(read: Dataset, rows: Sequence[int], names: Sequence[str]) -> str:
    """Of the cells as read. Any re-sorting would move some of a few dozen rows, so those stand for a long list."""
    some = np.searchsorted(read.rows, sorted(rows)[:: 1 + len(rows) // FINGERPRINTED_ROWS])
    cells = [column.texts(some) for name in names if (column := read.columns.get(name))]
    return hashlib.sha256(repr(cells).encode()).hexdigest()[:8]


def fingerprint_keys(read: Dataset, rows: Sequence[int]) -> dict[str, object]:
    """By the columns that best tell patients apart."""
    variety = {name: len(np.unique(column.values[:500])) for name, column in read.columns.items()}
    names = sorted(variety, key=lambda name: -variety[name])[:FINGERPRINTED_COLUMNS]
    return {"fingerprint": fingerprint_of(read, rows, names), "fingerprinted": names}
