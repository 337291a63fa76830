"""CSV, TSV and space-aligned text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..common import blocks
from ..errors import InputError
from .encoding import as_utf8
from .grid import Grid, check_size
from .options import Reading

HEAD_BYTES = 2**20
HEAD_LINES = 60
SEPARATORS = [",", ";", "\t", "|", " "]
SEPARATOR_LINE = re.compile(rb'"?sep=([,;\t|])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
# Titles, blank lines and notes are not rows, so a file at the row limit has a few more lines.
SPARE_LINES = 1000
LONGEST_LINE = 2**16  # that is shown to the detector of separators

csv.field_size_limit(2**31 - 1)  # by default a long note is an error


def read_text(data: bytes, name: str, reading: Reading) -> tuple[Grid, Reading]:
    data, encoding = as_utf8(data, name, reading.encoding)
    declared = SEPARATOR_LINE.match(data)
    if declared:
        data = data[declared.end() :]
    height = (_occurrences(data, "\n") or _occurrences(data, "\r")) - SPARE_LINES
    check_size(name, height, 1)
    head = data[:HEAD_BYTES].decode(errors="ignore")
    if not head.strip():
        raise InputError("empty_file", f"{name} is empty.", "Check that it was saved or exported in full.")
    lines = [line for line in re.split("\r\n|\r|\n", head, maxsplit=5000)[:5000] if line.strip()][:HEAD_LINES]
    separator = reading.separator or (declared[1].decode() if declared else _separator(lines))
    try:
        if _has_row_names(lines, separator):
            data, head = f'""{separator}'.encode() + data, f'""{separator}{head}'
        grid = _aligned(data.decode(), name) if separator == " " else _delimited(data, head, height, name, separator)
    except csv.Error, pa.ArrowInvalid:
        raise InputError(
            "unreadable",
            f"{name} cannot be split into cells: it is damaged, or a quotation mark is never closed.",
            "Open it in a spreadsheet program and save it again.",
        ) from None
    return grid, reading.model_copy(update={"encoding": encoding, "separator": separator})


def _occurrences(data: bytes, character: str) -> int:
    """Several times as fast as bytes.count."""
    codes = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(codes[part] == ord(character))) for part in blocks(len(codes), 2**18))


def _separator(lines: list[str]) -> str:
    import clevercsv  # slow to import, and other formats do without it

    # Its time grows with the text, so a very wide file gives it fewer lines.
    lines = [line for line in lines if len(line) < LONGEST_LINE] or lines
    sample = lines[-max(3, 20_000 // max(map(len, lines))) :]
    # Padding is taken out, and decimal marks are made alike: in a file of numbers they outnumber the separators.
    text = "\n".join(re.sub(" +", " ", re.sub(" *([,;\t|]) *", r"\1", line)).strip(" ") for line in sample)
    text = (
        re.sub(r"(?m)(?:^|(?<=[;\t| ]))(-?[0-9.]+),([0-9]+)(?=$|[;\t| ])", r"\1.\2", text)
        if re.search("[;\t| ]", text.rpartition("\n")[2])
        else text
    )
    dialect = clevercsv.Detector().detect(text.replace("\0", ""), delimiters=SEPARATORS)
    return dialect.delimiter if dialect and dialect.delimiter else ","


def _has_row_names(lines: list[str], separator: str) -> bool:
    """R's write.table starts each row with its quoted number, and gives that column no name."""
    if len(lines) < 2 or not lines[0].startswith('"') or not all(re.match(r'"[0-9]+"', line) for line in lines[1:3]):
        return False
    header, first = (next(_split(line, separator)) for line in lines[:2])
    return len(first) == len(header) + 1 and bool(first[-1])


def _delimited(data: bytes, head: str, height: int, name: str, separator: str) -> Grid:
    if f'{separator} "' in head and f'"{separator} ' in head:
        # Arrow takes a quotation mark after a space as text.
        return _from_lines(list(_split(data.decode(), separator)), name)
    widths = Counter(len(row) for row in islice(_split(head, separator), 2 * HEAD_LINES) if row)
    width = max(widths, key=lambda count: (widths[count], count))
    check_size(name, height, width)
    table, ragged = None, dict[int, str]()
    with suppress(pa.ArrowInvalid):  # a row longer than a block
        table, ragged = _arrow_table(data, separator, width, threads=True)
    if table is None or ragged:  # Arrow numbers the ragged rows only on one thread
        table, ragged = _arrow_table(data, separator, width, threads=False)
    grid = _with_ragged(table, ragged, separator, name) if ragged else Grid(table.columns)
    if b'"' in data:
        _refuse_swallowed_rows(grid, name, separator, width)
    return grid


def _arrow_table(data: bytes, separator: str, width: int, threads: bool) -> tuple[pa.Table, dict[int, str]]:
    """The lines that have `width` cells, and the others' text by position."""
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[(row.number or 0) - 1] = row.text
        return "skip"

    # Cutting the file into blocks is slow if a cut could fall inside quotation marks. Those of a header cannot.
    head = data[: HEAD_BYTES // 2]
    quoted = head.count(b'"') % 2 == 1 or data.find(b'"', len(head)) >= 0
    names = [str(position) for position in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data if len(data) > HEAD_BYTES or data.endswith((b"\n", b"\r")) else data + b"\n"),
        pyarrow.csv.ReadOptions(
            column_names=names,
            use_threads=threads and len(data) > HEAD_BYTES,
            block_size=max(HEAD_BYTES, 4000 * width) * (1 if threads else 32),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )
    return table, ragged


def _split(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _from_lines(rows: list[list[str]], name: str) -> Grid:
    fields = np.array([len(row) for row in rows])
    check_size(name, len(rows) - SPARE_LINES, int(fields.max()))
    return Grid(Grid.from_rows(rows).columns, fields)


def _with_ragged(table: pa.Table, ragged: dict[int, str], separator: str, name: str) -> Grid:
    """Put the lines with another number of cells back in their places."""
    rows = [next(_split(text, separator), []) for text in ragged.values()]
    height, width = table.num_rows + len(rows), max(table.num_columns, *map(len, rows))
    check_size(name, height - SPARE_LINES, width)
    is_ragged = np.zeros(height, bool)
    is_ragged[list(ragged)] = True
    order = np.where(is_ragged, table.num_rows + np.cumsum(is_ragged), np.cumsum(~is_ragged)) - 1
    blank = pa.chunked_array([pa.nulls(table.num_rows, pa.string())])
    regular = table.columns + [blank] * (width - table.num_columns)
    columns = [
        pa.chunked_array(most.chunks + rest.chunks, pa.string()).take(order)
        for most, rest in zip(regular, Grid.from_rows(rows, width).columns, strict=True)
    ]
    fields = np.full(height, table.num_columns)
    fields[is_ragged] = [len(row) for row in rows]
    return Grid(columns, fields)


def _refuse_swallowed_rows(grid: Grid, name: str, separator: str, width: int) -> None:
    """A stray quotation mark makes one cell of everything up to the next one."""
    for place, column in enumerate(grid.columns):
        if not any(b"\n" in text or b"\r" in text for text in _text_buffers(column)):
            continue
        broken = pc.indices_nonzero(pc.match_substring_regex(column, "[\r\n]"))
        for position, cell in zip(broken.to_pylist(), column.take(broken).to_pylist(), strict=True):
            # A note of several lines may hold commas too, but seldom where the cells of its neighbours would be.
            first, *rest = cell.splitlines() or [""]
            like_rows = rest and first.count(separator) >= width - 1 - place and rest[-1].count(separator) >= place
            if like_rows and cell.count(separator) >= max(1, width - 1) * len(rest):
                raise InputError(
                    "open_quote",
                    f"In {name}, a quotation mark in row {position + 1} is not closed, so the rows after it run "
                    f"into one cell (“{first[:40]}…”).",
                    "Remove or close that quotation mark and save the file again.",
                )


def _text_buffers(column: pa.ChunkedArray) -> list[bytes]:
    return [buffer.to_pybytes() for chunk in column.chunks if (buffer := chunk.buffers()[2]) is not None]


def _aligned(text: str, name: str) -> Grid:
    """Cells parted by runs of spaces or, where cells are blank or hold spaces, by their place in the line."""
    lines = [line.rstrip() for line in re.split("\r\n|\r|\n", text)]
    rows = [next(_split(line.strip(), " "), []) for line in lines]
    body = [position for position, row in enumerate(rows) if row]
    body = body[len(body) // 4 : len(body) - len(body) // 8]
    width = Counter(len(rows[position]) for position in body).most_common(1)[0][0]
    if any("  " in lines[position].strip() for position in body) and len({len(row) for row in rows if row}) > 1:
        # Titles and notes cross the columns, so the places are taken from the body alone.
        inked = np.zeros(max(map(len, lines)) + 1, bool)
        for position in body[:5000]:
            inked[: len(lines[position])] |= np.array(list(lines[position])) != " "
        places = np.flatnonzero(np.diff(inked, prepend=False)).reshape(-1, 2).tolist()
        rows = [_by_place(line, row, places, width) for line, row in zip(lines, rows, strict=True)]
    return _from_lines(rows, name)


def _by_place(line: str, words: list[str], places: list[list[int]], width: int) -> list[str]:
    if len(words) == width == len(places):
        return words
    cells: list[list[str]] = [[] for _ in places]
    for word in re.finditer(r"\S+", line):
        overlaps = [min(end, word.end()) - max(start, word.start()) for start, end in places]
        cells[overlaps.index(max(overlaps))].append(word[0])
    return [" ".join(cell) for cell in cells]
