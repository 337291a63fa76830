"""The one way in: bytes or a DataFrame to a Dataset."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .. import limits
from ..common import Array, report_progress, side_by_side
from ..errors import Finding, Fix, InputError, quoted
from .cells import SAMPLE, type_column
from .checks.forms import with_forms_settled
from .dataset import Column, Dataset
from .encoding import wrong_encoding
from .grid import Grid, cells_at, check_size
from .layout import find_layout
from .numerals import file_decimal
from .options import Reading
from .text_file import read_text
from .typed_file import frame_columns, read_parquet, read_statistical
from .units import with_unit
from .workbook import read_workbook

# A file's first bytes say more than its name: hospital systems export text as .xls.
SIGNATURES = {
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
    b"HEADER RECORD*******LIB": "xpt",
    b"\x00" * 12 + b"\xc2\xea\x81\x60": "sas7bdat",
    b"PAR1": "parquet",
}
NOT_TABLES = {
    b"%PDF": "a PDF document",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"GIF8": "a picture",
    b"\x1f\x8b": "a compressed archive",
    b"{\\rtf": "a text document",
    b"<!doctype html": "a web page",
    b"<html": "a web page",
    b"<table": "a web page",
    b"<?xml": "an XML document",
    b'{"': "a JSON file",
    b"{\n": "a JSON file",
}


def read_path(path: str | Path, reading: Reading | None = None, wanted: Collection[str] = ()) -> Dataset:
    path = Path(path)
    return read_bytes(file_bytes(path), path.name, reading, wanted, lambda name: file_bytes(path.parent / name))


def file_bytes(path: Path) -> bytes:
    try:
        _check_bytes(path.name, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            "cannot_open", f"{path} cannot be opened: {error.strerror}.", "Check its name and folder."
        ) from None


def read_bytes(
    data: bytes,
    name: str,
    reading: Reading | None = None,
    wanted: Collection[str] = (),
    beside: Callable[[str], bytes] | None = None,
) -> Dataset:
    """`wanted` are the columns that an analysis will ask for; they help to find their sheet and row.

    `beside` gives the bytes of another file, for a join.
    """
    told = reading = reading or Reading()
    _check_bytes(name, len(data))
    kind = _format(data, name)
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(lambda: hashlib.sha256(data).hexdigest())
        report_progress("Reading the file", 0)
        if kind == "text":
            grid, reading = read_text(data, name, reading.model_copy(update={"sheet": None}))
            dataset = _from_grid(grid, name, reading, wanted)
        elif kind == "workbook":
            with _damage_refused(data, name):
                grid, sheet, sheets = read_workbook(data, name, reading.sheet, wanted)
            dataset = _from_grid(grid, name, reading.model_copy(update={"sheet": sheet}), wanted)
            dataset = replace(dataset, sheets=tuple(sheets))
        else:
            with _damage_refused(data, name):
                typed = (
                    read_parquet(data, name, reading)
                    if kind == "parquet"
                    else read_statistical(data, name, kind, reading)
                )
            dataset = _from_columns(name, *typed, reading)
    pa.default_memory_pool().release_unused()
    open_table = partial(_other_table, data if kind == "workbook" else None, name, told, beside)
    return replace(dataset, digest=digest.result(), format=kind, open_table=open_table)


def _other_table(
    workbook: bytes | None,
    name: str,
    told: Reading,
    beside: Callable[[str], bytes] | None,
    file: str | None,
    reading: Reading,
    id_name: str,
) -> Dataset:
    data = workbook if file is None else beside(file) if beside else None
    if data is None:
        raise InputError(
            "no_such_file",
            f"There is no {file or 'other sheet'} beside {name}.",
            "Add it, or remove the join.",
            file=file,
        )
    # These two are asked of a column, and the answer is recorded once for the study.
    shared = {key: getattr(reading, key) or getattr(told, key) for key in ("decimal", "unfilled_forms")}
    return read_bytes(data, file or name, reading.model_copy(update=shared), [id_name])


def read_frame(frame: pd.DataFrame, reading: Reading | None = None) -> Dataset:
    name, reading = "the DataFrame", reading or Reading()
    return _from_columns(name, *frame_columns(frame, name, reading), reading)


def _check_bytes(name: str, size: int) -> None:
    if not size:
        raise InputError("empty_file", f"{name} is empty.", "Check that it was saved or exported in full.")
    if size > limits.FILE_BYTES:
        raise InputError(
            "limit",
            f"{name} is larger than {limits.FILE_BYTES / 1e9:g} GB, which is the limit.",
            "Keep only the columns you need, or save it as Parquet.",
        )


def _format(data: bytes, name: str) -> str:
    for signature, kind in SIGNATURES.items():
        if data.startswith(signature):
            return kind
    for signature, what in NOT_TABLES.items():
        if data[:20].lower().startswith(signature.lower()):
            raise InputError(
                "unreadable", f"{name} is {what}, not a table.", "Save the table as xlsx or CSV and open that."
            )
    suffix = Path(name).suffix.lower().lstrip(".")
    if suffix in ("sav", "dta", "sas7bdat", "xpt", "parquet"):
        return suffix
    return "workbook" if suffix in ("xlsx", "ods") and b"\x00" in data[:200] else "text"


@contextmanager
def _damage_refused(data: bytes, name: str) -> Iterator[None]:
    """The binary readers raise all manner of errors on damaged bytes, and Rust's panics are not even Exceptions."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, InputError) or not (isinstance(error, Exception) or "Panic" in type(error).__name__):
            raise
        if "Password" in type(error).__name__ or "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(
                "unreadable", f"{name} is protected by a password.", "Save a copy without one and open that."
            ) from None
        if isinstance(error, UnicodeDecodeError) or "encoding" in str(error):
            raise wrong_encoding(f"Some text in {name} is not in the encoding that the file declares.") from None
        raise InputError(
            "unreadable",
            f"{name} cannot be read: it is damaged, incomplete or not a table.",
            "Download or export it again, or save it as CSV.",
        ) from None


def _from_grid(grid: Grid, name: str, reading: Reading, wanted: Collection[str]) -> Dataset:
    layout = find_layout(grid, name, reading, wanted)
    check_size(name, len(layout.body), len(layout.names))
    top = layout.body[: max(50, min(SAMPLE, 200_000 // len(layout.names)))]
    samples = (pc.utf8_trim_whitespace(cells_at(grid.columns[at], top).unique()) for at in layout.names)
    # A workbook stores its numbers, which say nothing of how those that were typed as text are written.
    decimal = reading.decimal or (None if reading.sheet else file_decimal(samples, reading.separator))

    def typed(position: int) -> Column:
        cells = cells_at(grid.columns[position], layout.body)
        grid.columns[position] = None  # the text is as large as the file, so each column goes once it is typed
        column = type_column(layout.names[position], cells, position, decimal, reading)
        return with_unit(column, layout.units.get(position, ""))

    longest_first = sorted(layout.names, key=lambda at: -grid.columns[at].nbytes)  # so that no core is left waiting
    by_position = dict(zip(longest_first, side_by_side(typed, longest_first, len(layout.body)), strict=True))
    columns = [by_position[at] for at in layout.names]
    rows = layout.body + 1
    decided = {
        "header_row": layout.header_row,
        "first_row": int(rows[0]),
        "last_row": int(rows[-1]),
        "decimal": decimal,
    }
    return replace(
        _from_columns(name, columns, layout.notes, reading.model_copy(update=decided), rows),
        rows_below=layout.rows_below,
    )


def _from_columns(
    name: str, columns: list[Column], notes: list[Finding], reading: Reading, rows: Array | None = None
) -> Dataset:
    if not columns or not len(columns[0].values):
        raise InputError("empty_file", f"{name} has no rows of data.", "Check that it was saved or exported in full.")
    notes = [*notes, *(note for column in columns for note in _column_notes(column, reading))]
    rows = np.arange(1, len(columns[0].values) + 1) if rows is None else rows
    declared = {code: column.name for column in columns if column.source for code in column.source.declared_missing}
    named = {column.name: with_unit(column) for column in columns}
    return with_forms_settled(Dataset(name, named, rows, reading=reading, notes=tuple(notes), missing_codes=declared))


def _column_notes(column: Column, reading: Reading) -> Iterator[Finding]:
    source, names = column.source, (column.name,)
    if source and source.marks:
        marks = ["error cell" if mark == "#ERROR!" else mark for mark in source.marks]
        words = [mark for mark in source.marks if mark[0] != "#"] if column.kind == "category" else []
        fix = Fix(f"{quoted(words)}: real, not missing", {"reading": {"not_missing": [*reading.not_missing, *words]}})
        message = f"In “{column.name}”, {quoted(marks)} counts as missing."
        yield Finding("missing_marks", "note", names, message, fixes=(fix,) if words else ())
    if source and source.respelled:
        merged = quoted(f"{old}” as “{new}" for old, new in source.respelled.items())
        fix = Fix("Keep these spellings apart", {"reading": {"exact_spelling": [*reading.exact_spelling, column.name]}})
        yield Finding("spellings", "note", names, f"In “{column.name}”, read {merged}.", fixes=(fix,))
    if source and source.suffix:
        yield Finding("unit", "note", names, f"In “{column.name}”, “{column.unit}” after every number is its unit.")
    if source and source.thousand:
        message = f"In “{column.name}”, the mark in “{source.thousand}” is taken to part thousands, not decimals."
        yield Finding("thousands", "note", names, message)
