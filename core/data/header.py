"""Which of a grid's first rows holds the column names."""

from collections.abc import Collection

import numpy as np

from ..common import Array
from ..errors import counted, rows_named
from .grid import Grid, is_word, mostly_numbers
from .numerals import LOOKS_NUMERIC
from .options import Reading
from .units import unit_in
from .words import spelling_key

EDGE_ROWS = 60
HIGHEST_HEADER = 10


def filled_cells(row: list[str]) -> int:
    return sum(map(bool, row))


def find_header(
    grid: Grid, filled: Array, reading: Reading, wanted: Collection[str], notes: list[str]
) -> tuple[int, int]:
    """The header's spreadsheet row (0 for none), and the position at which the data start."""
    if reading.header_row is not None:
        return reading.header_row, max(reading.header_row, (reading.first_row or 1) - 1)
    rows = grid.rows_at(filled[:EDGE_ROWS])
    counts = [filled_cells(row) for row in rows]
    usual = float(np.median(counts[len(counts) // 2 :]))
    start = next(at for at, count in enumerate(counts) if count >= min(usual, max(2, 0.6 * usual)))
    sample = rows[max(start + 1, min(start + 6, len(rows) // 2)) :]
    numeric = [at for at, cells in enumerate(zip(*sample, strict=True)) if mostly_numbers(cells)]

    def heads_numbers(at: int) -> bool:
        if not numeric:  # among words alone, a row of labels is one in which nothing recurs
            return len(sample) > 10 and filled_cells(rows[at]) > 1 and not like_data(at)
        cells = [rows[at][column] for column in numeric]
        return any(map(is_word, cells)) and not any(LOOKS_NUMERIC.fullmatch(cell) for cell in cells)

    def like_data(at: int) -> bool:
        return _resembles(rows[at], sample, numeric)

    # Export details, group names and units can all stand beside the names. The names fill the most cells.
    end = start + 1
    for at in range(start + 1, min(start + 8, len(rows) - 1)):
        fuller = counts[at] > max(counts[start:end])
        if like_data(at) and counts[at] >= 0.6 * usual and not heads_numbers(at):
            break
        if (fuller and not like_data(at)) or (at == end and heads_numbers(at) and not _recurs(rows[at], sample)):
            end = at + 1
    header = max(range(start, end), key=lambda at: (not _are_units(rows[at]), counts[at], _distinct(rows[at]), -at))
    is_missing = sample and end == start + 1 and like_data(start)
    keys = set(map(spelling_key, wanted))
    known = [len(keys.intersection(map(spelling_key, row))) for row in rows[: start + HIGHEST_HEADER]] if keys else [0]
    if max(known) > 1 and (is_missing or not known[header]):  # the analysis knows better
        header, is_missing = known.index(max(known)), False
        end = max(end, header + 1)
    if is_missing:
        notes.append("No row of column names was found, so the columns are numbered.")
        header_row, above, first = 0, start, filled[start]
    else:
        header_row, above, first = filled[header] + 1, header, filled[end - 1] + 1
        if end - 1 > header and not reading.first_row:
            notes.append(f"Left out as units or labels: {rows_named(filled[header + 1 : end] + 1)}.")
    if above:
        notes.append(f"{counted(above, 'title row')} above the table {'was' if above == 1 else 'were'} left out.")
    return int(header_row), max(int(header_row), reading.first_row - 1) if reading.first_row else int(first)


def _are_units(row: list[str]) -> bool:
    """A single letter, or “years”, may as well be a name."""
    return sum(len(unit_in(cell)) > 1 or cell == "%" or "=" in cell for cell in row) >= max(2, filled_cells(row) / 3)


def _distinct(row: list[str]) -> int:
    return len(set(row) - {""})


def _recurs(row: list[str], sample: list[list[str]]) -> int:
    """How many of the row's words stand again in their column."""
    return sum(
        is_word(cell) and spelling_key(cell) in {spelling_key(other[at]) for other in sample if other != row}
        for at, cell in enumerate(row)
    )


def _resembles(row: list[str], sample: list[list[str]], numeric: list[int]) -> bool:
    """Whether a row looks like the data below it, rather than like their names."""
    numbers = sum(bool(LOOKS_NUMERIC.fullmatch(row[at])) for at in numeric)
    words = sum(is_word(row[at]) for at in numeric)
    recurring = _recurs(row, sample)
    if words and (not recurring or (words >= min(2, len(numeric)) and not numbers)):
        return numbers > 3 * words
    # The head of a cross-table: a word, and then 0 and 1, or some years.
    heads = [
        int(row[at])
        for at in numeric
        if row[at].isascii() and row[at].isdigit() and all(row[at] != other[at] for other in sample)
    ]
    has_corner = any(map(is_word, row)) or not row[0]
    if len(heads) == len(numeric) > 1 and not recurring and has_corner and set(np.diff(heads)) == {1}:
        return False
    few_levels = sum(
        is_word(cell) and 0 < len({other[at] for other in sample} - {""}) <= len(sample) / 4
        for at, cell in enumerate(row)
        if at not in numeric
    )
    return numbers + recurring > words + (few_levels - recurring)
