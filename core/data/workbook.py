"""xlsx, xls and ods workbooks."""

import io
import re
import zipfile
from collections.abc import Collection
from datetime import timedelta
from xml.etree import ElementTree

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from .. import limits
from ..errors import Fix, InputError, quoted
from .dataset import column_letter
from .grid import Grid, check_size
from .hidden_rows import ODS_TABLE, hidden_rows
from .words import spelling_key

FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^>]*?\br=["\']([A-Z]+)(\d+)["\'][^>]*(?<!/)>')
HEADER_ROWS = 30


def read_workbook(
    data: bytes, name: str, sheet: str | None, wanted: Collection[str], as_stored: bool = False
) -> tuple[Grid, str, list[str]]:
    """The grid, its sheet's name and all the sheets' names. `as_stored` adds nothing to a cell to help its typing."""
    if zipfile.is_zipfile(io.BytesIO(data)):
        _check_archive(data, name)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    listed = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    names = [entry.name for entry in listed]
    if sheet is not None and sheet not in names:
        raise InputError(
            "no_such_sheet", f"{name} has no sheet “{sheet}”.", f"Its sheets are {quoted(names, 12)}.", _choosing(names)
        )
    visible = [entry.name for entry in listed if entry.visible == SheetVisibleEnum.Visible] or names
    merges = b"opendocument" not in data[:200]
    sheets = [book.get_sheet_by_name(title, load_merged_cells=merges) for title in ([sheet] if sheet else visible)]
    for candidate in sheets:
        last_row, last_column = candidate.end or (0, 0)
        _check_extent(name, last_row + 1, last_column + 1)
    chosen = _choose(sheets, name, wanted)
    as_text = _stored_text if as_stored else _cell_text
    rows = [list(map(as_text, row)) for row in chosen.to_python(skip_empty_area=False, preserve_errors=True)]
    for (top, left), (bottom, right) in chosen.merged_cell_ranges if merges else ():
        if left == right and top < len(rows) and left < len(rows[top]):  # one value written once for several rows
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    hidden = hidden_rows(zipfile.ZipFile(io.BytesIO(data)), chosen.name) if data.startswith(b"PK") else []
    return Grid(Grid.from_rows(rows).columns, hidden=hidden), chosen.name, names


def _choose(sheets: list[CalamineSheet], name: str, wanted: Collection[str]) -> CalamineSheet:
    """The sheet with the analysis's columns, or else the fullest."""
    keys = {spelling_key(column) for column in wanted}
    matches = [
        max((len(keys & {spelling_key(str(cell)) for cell in row}) for row in top), default=0)
        for top in (sheet.to_python(nrows=HEADER_ROWS) for sheet in sheets)
    ]
    best = [sheet for sheet, count in zip(sheets, matches, strict=True) if count == max(matches)]
    if max(matches) > 1 and len(best) > 1:
        raise InputError(
            "ambiguous_sheet",
            f"In {name}, the sheets {quoted(sheet.name for sheet in best)} all hold the analysis's columns.",
            "Name the one to use.",
            _choosing([sheet.name for sheet in best]),
            keys=["reading.sheet"],
        )
    return max(best, key=lambda sheet: sheet.height * sheet.width)


def _choosing(sheets: list[str]) -> list[Fix]:
    return [Fix(f"Use the sheet “{sheet}”", {"reading": {"sheet": sheet}}) for sheet in sheets[:8]]


def _stored_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else _cell_text(cell)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # A stored 1.204 is never twelve hundred, and a fourth decimal tells the typing so.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, timedelta):
        return str(cell).rpartition(" ")[2] if not cell.days else f"{cell.total_seconds() // 3600:.0f}:{str(cell)[-5:]}"
    return "#ERROR!" if isinstance(cell, CellError) else str(cell)


def _check_archive(data: bytes, name: str) -> None:
    """The reader fills the whole rectangle up to a sheet's last cell, so that cell is found before it starts."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.WORKBOOK_UNPACKED_BYTES:
            raise InputError(
                "limit",
                f"{name} unpacks to more than {limits.WORKBOOK_UNPACKED_BYTES // 1024**3} GB, which is the limit.",
                "Save the sheet that you need as CSV.",
            )
        for entry in archive.namelist():
            if entry == "content.xml":
                _check_extent(name, *_ods_extent(archive))
            elif re.fullmatch(r"xl/worksheets/[^/]+\.xml", entry):
                _check_extent(name, *_xlsx_extent(archive, entry))


def _xlsx_extent(archive: zipfile.ZipFile, entry: str) -> tuple[int, int]:
    rows, letters, carried = 0, b"A", b""
    with archive.open(entry) as stream:
        while chunk := stream.read(2**22):
            if cells := FILLED_CELL.findall(carried + chunk):
                columns, numbers = zip(*cells, strict=True)
                rows = max(rows, *map(int, set(numbers)))
                letters = max(letters, *set(columns), key=lambda column: (len(column), column))
            carried = chunk[-200:]
    return rows, sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _ods_extent(archive: zipfile.ZipFile) -> tuple[int, int]:
    extent, row, last_row, last_column = (0, 0), 0, 0, 0
    with archive.open("content.xml") as stream:
        for _, element in ElementTree.iterparse(stream):
            if element.tag == f"{ODS_TABLE}table-row":
                row, column = row + int(element.get(f"{ODS_TABLE}number-rows-repeated", 1)), 0
                for cell in element:
                    column += int(cell.get(f"{ODS_TABLE}number-columns-repeated", 1))
                    if len(cell) or any(key.endswith("value-type") for key in cell.attrib):
                        last_row, last_column = row, max(last_column, column)
                element.clear()
            elif element.tag == f"{ODS_TABLE}table":
                extent = max(extent, (last_row, last_column), key=lambda size: size[0] * size[1])
                row = last_row = last_column = 0
    return extent


def _check_extent(name: str, rows: int, columns: int) -> None:
    if rows * columns > limits.SHEET_CELLS:
        raise InputError(
            "limit",
            f"A sheet of {name} reaches cell {column_letter(columns - 1)}{rows}, which makes {rows * columns:,} "
            f"cells. The limit is {limits.SHEET_CELLS:,}.",
            "If a stray entry lies far from the table, delete it (Ctrl+End finds it). Otherwise save the sheet as CSV.",
        )
    check_size(name, rows, columns)
