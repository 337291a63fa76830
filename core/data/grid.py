"""A sheet's cells as text, before anything is known about headers or types."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import pyarrow as pa

from .. import limits
from ..common import Array
from ..errors import InputError
from .numerals import LOOKS_NUMERIC
from .words import MISSING_MARKS, tidy


@dataclass(frozen=True, eq=False)
class Grid:
    columns: list[pa.ChunkedArray]  # text; null where blank. Position i is spreadsheet row i + 1.
    fields: Array | None = None  # (rows,) how many cells each line of a text file had, if they differ
    hidden: Sequence[int] = ()  # the positions of the rows that a sheet does not show

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str]], width: int = 0) -> Grid:
        cells = list(zip_longest(*rows)) if rows else []
        cells += [(None,) * len(rows)] * (width - len(cells))
        return cls([pa.chunked_array([[cell or None for cell in column]], pa.string()) for column in cells])

    def rows_at(self, positions: Array) -> list[list[str]]:
        """A few neighbouring rows as tidy text."""
        if not len(positions):
            return []
        start, length = int(positions[0]), int(positions[-1] - positions[0]) + 1
        offsets = pa.array(positions - start)
        columns = [column.slice(start, length).take(offsets).to_pylist() for column in self.columns]
        return [[tidy(cell) if cell else "" for cell in row] for row in zip(*columns, strict=True)]


def check_size(name: str, rows: int, columns: int) -> None:
    if rows > limits.ROWS:
        raise InputError("limit", f"{name} has more than {limits.ROWS:,} rows, which is the limit.", "Use fewer rows.")
    if columns > limits.COLUMNS:
        raise InputError(
            "limit",
            f"{name} has {columns:,} columns, and the limit is {limits.COLUMNS:,}.",
            "Keep only the columns you need.",
        )
    if rows * columns > limits.CELLS:
        raise InputError(
            "limit",
            f"{name} has {rows * columns:,} cells, and the limit is {limits.CELLS:,}.",
            "Keep only the columns you need.",
        )


def cells_at(column: pa.ChunkedArray, rows: Array) -> pa.ChunkedArray:
    unbroken = rows[-1] - rows[0] + 1 == len(rows)
    return column.slice(rows[0], len(rows)) if unbroken else column.take(rows)


def is_word(cell: str) -> bool:
    return cell.casefold() not in MISSING_MARKS and not LOOKS_NUMERIC.fullmatch(cell)


def mostly_numbers(cells: Sequence[str]) -> bool:
    return sum(bool(LOOKS_NUMERIC.fullmatch(cell)) for cell in cells) > sum(map(is_word, cells))
