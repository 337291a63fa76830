"""Where the table is in a grid: its header, its rows, and the titles, notes and totals around it."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..common import Array
from ..errors import Finding, Fix, InputError, counted, quoted, rows_named
from .checks.identifiers import names_an_id
from .dataset import column_letter
from .grid import Grid, cells_at, is_word, mostly_numbers
from .header import EDGE_ROWS, filled_cells, find_header
from .numerals import LOOKS_NUMERIC
from .options import Reading
from .totals import as_data, total_rows
from .units import unit_in

LONGEST_BLOCK = 10_000
RULE = re.compile(r"[-–—_=: ]+|-{3,}[-+]*")
SET_ASIDE = re.compile("exclu|withdr|ineligible|ausgeschl", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Layout:
    header_row: int  # spreadsheet row, or 0
    names: dict[int, str]  # by position in the grid
    body: Array  # positions of the data rows
    notes: list[Finding]
    units: dict[int, str]  # by position, from a row under the names
    rows_below: int  # a last row that the reading names


def find_layout(grid: Grid, name: str, reading: Reading, wanted: Collection[str] = ()) -> Layout:
    """`wanted` are the columns that an analysis will ask for."""
    filled = np.flatnonzero(_has_content(grid))
    notes: list[str] = []
    if below := int((filled >= reading.last_row).sum()) if reading.last_row else 0:
        notes.append(
            f"As the reading options say, the {counted(below, 'row')} below row {reading.last_row} stayed out."
        )
        filled = filled[:-below]
    if not len(filled):
        raise InputError("empty_file", f"{name} is empty.", "Check that it was saved or exported in full.")
    header_row, first = find_header(grid, filled, reading, wanted, notes)
    body = filled[filled >= first]
    header = grid.rows_at(np.array([header_row - 1]))[0] if 0 < header_row <= filled[-1] + 1 else []
    body = _without_rules(grid, body, notes)
    body = _without_repeated_header(grid, name, header, body, notes)
    if not reading.last_row:
        body = _without_foot(grid, body, notes)
        _refuse_excluded_block(grid, name, body)
    findings = []
    if len(body) > 2 and (totals := total_rows(grid, name, body, reading)):
        message = f"Left out as a summary of other rows: {rows_named([row + 1 for row in totals])}."
        findings.append(Finding("layout", "note", (), message, fixes=(as_data(reading, list(totals.values())),)))
        body = np.setdiff1d(body, list(totals), assume_unique=True)
    body = _without_hidden(grid, name, body, reading, notes)
    if not len(body):
        raise InputError(
            "empty_file", f"{name} has no rows of data.", "Check the file, or the rows named in the reading options."
        )
    header = _check_field_counts(grid, name, header_row, header, body, reading)
    names = _names(grid, header, body, notes)
    beneath = grid.rows_at(filled[(filled >= header_row) & (filled < body[0])][:3]) if header_row else []
    units = {at: unit for row in beneath for at, cell in enumerate(row) if (unit := unit_in(cell))}
    return Layout(
        header_row, names, body, [*(Finding("layout", "note", (), note) for note in notes), *findings], units, below
    )


def _without_rules(grid: Grid, body: Array, notes: list[str]) -> Array:
    """Lines of dashes above and below the data."""
    ends = {
        at: row for part in (body[:2], body[-2:]) for at, row in zip(part.tolist(), grid.rows_at(part), strict=True)
    }
    if rules := [at for at, row in ends.items() if RULE.fullmatch("".join(row)) and len("".join(row)) > 1]:
        notes.append(f"Left out as a line of dashes: {rows_named([at + 1 for at in rules])}.")
    return np.setdiff1d(body, rules, assume_unique=True) if rules else body


def _without_hidden(grid: Grid, name: str, body: Array, reading: Reading, notes: list[str]) -> Array:
    if not grid.hidden or not len(hidden := np.intersect1d(body, grid.hidden)):
        return body
    if reading.hidden_rows is None:
        raise InputError(
            "unclear_rows",
            f"In {name}, {len(hidden):,} of {len(body):,} rows are hidden, as by a filter: {rows_named(hidden + 1)}.",
            "Say whether they belong to the study.",
            [
                Fix(f"Use all {len(body):,} rows", {"reading": {"hidden_rows": "keep"}}),
                Fix(f"Use the {len(body) - len(hidden):,} visible rows", {"reading": {"hidden_rows": "drop"}}),
            ],
            keys=["reading.hidden_rows"],
        )
    keeps = reading.hidden_rows == "keep"
    notes.append(f"Hidden in the sheet, and {'used' if keeps else 'left out'}: {counted(len(hidden), 'row')}.")
    return body if keeps else np.setdiff1d(body, hidden, assume_unique=True)


def _has_content(grid: Grid) -> Array:
    content = np.zeros(len(grid.columns[0]) if grid.columns else 0, bool)
    for column in grid.columns:
        if content.all():
            break
        open_rows = np.flatnonzero(~content)
        content[open_rows] = _is_filled(cells_at(column, open_rows))
    return content


def _is_filled(cells: pa.ChunkedArray) -> Array:
    return ~pc.utf8_is_space(cells).fill_null(True).to_numpy()


def _without_repeated_header(grid: Grid, name: str, header: list[str], body: Array, notes: list[str]) -> Array:
    """Files that were joined end to end repeat their header."""
    named = [at for at, title in enumerate(header) if is_word(title)]
    if len(named) < 2 or not len(body):
        return body
    titles = [header[at].lower() for at in named]

    def cells(at: int, rows: Array) -> pa.ChunkedArray:
        return pc.utf8_lower(pc.utf8_trim(cells_at(grid.columns[at], rows), " \ufeff"))

    suspects = repeats = body[pc.is_in(cells(named[0], body), pa.array(titles)).to_numpy()]
    for at in named[1:]:
        repeats = repeats[pc.is_in(cells(at, repeats), pa.array(titles)).to_numpy()] if len(repeats) else repeats
    if not len(repeats) or (len(repeats) < len(suspects) and len(named) < 4):  # the names are levels too
        return body
    for at, title in zip(named, titles, strict=True):
        if len(moved := repeats[pc.not_equal(cells(at, repeats), title).to_numpy()]):
            raise InputError(
                "repeated_header",
                f"In {name}, row {moved[0] + 1} repeats the column names in another order.",
                "Give every part of the file the same order of columns.",
            )
    notes.append(f"Left out as a repeat of the column names: {rows_named(repeats + 1)}.")
    return np.setdiff1d(body, repeats, assume_unique=True)


def _refuse_excluded_block(grid: Grid, name: str, body: Array) -> None:
    """Patients who were set aside under the table must not slip back in."""
    tail = body[-LONGEST_BLOCK:]
    for position in tail[1:][np.diff(tail) > 1][-EDGE_ROWS:].tolist():
        cells = [cell for cell in grid.rows_at(np.array([position]))[0] if cell]
        if len(cells) == 1 and SET_ASIDE.search(cells[0]) and len(grid.columns) > 1:
            raise InputError(
                "unclear_rows",
                f"In {name}, the rows under “{cells[0]}” (row {position + 1}) may not belong to the table.",
                "Say where it ends.",
                [
                    Fix("Leave those rows out", {"reading": {"last_row": position}}),
                    Fix("Keep them", {"reading": {"last_row": int(body[-1]) + 1}}),
                ],
                keys=["reading.last_row"],
            )


def _without_foot(grid: Grid, body: Array, notes: list[str]) -> Array:
    tail = body[-EDGE_ROWS:]
    rows = grid.rows_at(tail)
    usual = float(np.median([filled_cells(row) for row in grid.rows_at(body[:EDGE_ROWS])])) if len(body) else 0
    gaps = np.flatnonzero(np.diff(tail) > 1)
    end = len(body)
    for at in reversed(range(1, len(tail))):
        above = body[: end - 1]
        short = grid.fields is not None and grid.fields[tail[at]] != grid.fields[body[0]]
        set_apart = short or (len(gaps) > 0 and bool(gaps[0] < at))
        if not _is_note(grid, rows[at], above, usual, set_apart):
            break
        end -= 1
    if end < len(body):
        notes.append(f"Left out as a note under the table: {rows_named(body[end:] + 1)}.")
    return body[:end]


def _is_new(grid: Grid, position: int, cell: str, rows: Array) -> bool:
    others = pc.utf8_lower(pc.utf8_trim_whitespace(cells_at(grid.columns[position], rows)))
    return not pc.any(pc.equal(others, cell.lower())).as_py()


def _is_note(grid: Grid, row: list[str], above: Array, usual: float, set_apart: bool) -> bool:
    position, cell = next(((at, cell) for at, cell in enumerate(row) if cell), (0, ""))
    prose = set_apart and " " in cell and not any(LOOKS_NUMERIC.fullmatch(other) for other in row[position + 2 :])
    # A lone word further along is more likely a patient with little recorded.
    leads = " " in cell or all(cells_at(column, above).null_count == len(above) for column in grid.columns[:position])
    sparse = filled_cells(row) <= (usual / 2 if set_apart else min(1, usual - 1) * leads)
    is_figure = filled_cells(row) == 2 < usual and _is_out_of_place(row, grid.rows_at(above[:EDGE_ROWS]))
    return (sparse or prose or is_figure) and is_word(cell) and _is_new(grid, position, cell, above)


def _is_out_of_place(row: list[str], sample: list[list[str]]) -> bool:
    """Of “Mortality, 0.41”: its word stands among numbers, or its figure in a column of two other values."""
    (_, under_word), (figure, under_figure) = ((cell, own) for cell, *own in zip(row, *sample, strict=True) if cell)
    is_third_value = len(sample) > 20 and len(set(under_figure) - {""}) == 2 and figure not in under_figure
    return mostly_numbers(under_word) or (is_third_value and figure[0].isdigit())


def _check_field_counts(
    grid: Grid, name: str, header_row: int, header: list[str], body: Array, reading: Reading
) -> list[str]:
    """Refuse lines whose cells may have slipped into the wrong columns. Returns the header, aligned."""
    if grid.fields is None:
        return header
    fields = grid.fields[body]
    width = int(grid.fields[header_row - 1] if header else np.median(fields))
    if header and (fields == width + 1).all() and _has_row_names(grid, header, body, width):
        return ["", *header[:-1]]
    for position in range(width, len(grid.columns)):
        if len(long := np.flatnonzero(_is_filled(cells_at(grid.columns[position], body)))):
            raise InputError(
                "long_row",
                f"In {name}, row {body[long[0]] + 1} has {fields[long[0]]} cells where the table has {width}.",
                "A value may hold the separator, as in 12,5 or “Smith, J”. Put it in quotation marks, or save as xlsx.",
            )
    named = header or [max(cells) for cells in zip(*grid.rows_at(body[:EDGE_ROWS]), strict=True)]
    needed = max((at + 1 for at, title in enumerate(named) if title), default=width)
    if len(short := np.flatnonzero(fields < needed)) and not reading.pad_short_rows:
        raise InputError(
            "short_row",
            f"In {name}, row {body[short[0]] + 1} has {counted(fields[short[0]], 'cell')} where the table has {needed}"
            f" ({counted(len(short), 'such row')}), so its values may be in the wrong columns.",
            "Correct the file, or say that only blank cells at the end were dropped.",
            [Fix("The last cells of short rows are blank", {"reading": {"pad_short_rows": True}})],
            keys=["reading.pad_short_rows"],
        )
    return header


def _has_row_names(grid: Grid, header: list[str], body: Array, width: int) -> bool:
    """R's write.table gives them no heading. A decimal comma adds a cell too, but under a heading of IDs."""
    rows = grid.rows_at(body[:EDGE_ROWS])
    first = [row[0] for row in rows]
    is_rising = all(map(str.isdecimal, first)) and all(int(a) < int(b) for a, b in pairwise(first))
    are_names = len(set(first)) == len(first) > 2 and (is_rising or all(map(is_word, first)))
    # Under a decimal comma the last cell is the same few digits in every row.
    is_fraction = all(row[width].isdecimal() and row[width - 1].isdecimal() and len(row[width]) < 3 for row in rows)
    is_numbered = is_rising and int(first[-1]) - int(first[0]) == len(first) - 1 and not names_an_id(header[0])
    return are_names and bool(rows[0][width]) and (is_numbered or not is_fraction)


def _names(grid: Grid, header: list[str], body: Array, notes: list[str]) -> dict[int, str]:
    titles = header or [""] * len(grid.columns)
    cells = [cells_at(column, body) for column in grid.columns]
    used = [at for at, title in enumerate(titles) if title or cells[at].null_count < len(body)]
    first: dict[str, int] = {}
    copies = {at for at in used if titles[at] and first.setdefault(titles[at], at) != at}
    used = [at for at in used if at not in copies or not cells[at].equals(cells[first[titles[at]]])]
    names = {at: titles[at] or f"Column {(at if header else used.index(at)) + 1}" for at in used}
    return distinct_names(names, notes)


def distinct_names(names: dict[int, str], notes: list[str]) -> dict[int, str]:
    """No column keeps a repeated name, so an analysis cannot pick the wrong one in silence."""
    repeated = [title for title, count in Counter(names.values()).items() if count > 1]
    if repeated:
        notes.append(f"More than one column is named {quoted(repeated)}. Each now carries its column letter.")
    return {at: f"{title} (column {column_letter(at)})" if title in repeated else title for at, title in names.items()}
