"""The data as read and prepared: the column review, the steps in words and the flow of rows."""

from collections.abc import Collection, Sequence

import numpy as np

from ..common import Array, remembered
from ..data.dataset import Column, Dataset
from ..data.encoding import ENCODINGS
from ..data.options import RESCALINGS
from ..data.private import typed
from ..data.words import number_text
from ..design.plan import Plan
from ..errors import listed

SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars", " ": "spaces"}
FORMAT_NAMES = {
    "sav": "An SPSS file",
    "dta": "A Stata file",
    "sas7bdat": "A SAS file",
    "xpt": "A SAS transport file",
    "parquet": "A Parquet file",
}
BARS = 16


def reading_summary(dataset: Dataset) -> str:
    reading = dataset.reading
    if dataset.format not in ("text", "workbook"):
        return f"{FORMAT_NAMES.get(dataset.format, 'A table')}, with its own names, types and missing values."
    encoding = ENCODINGS.get(reading.encoding or "", reading.encoding)
    parts = [
        f"Sheet “{reading.sheet}”"
        if reading.sheet
        else f"{encoding} text parted by {SEPARATOR_NAMES[reading.separator or ',']}"
    ]
    if reading.decimal and not reading.sheet:
        parts.append(f"decimal {'point' if reading.decimal == '.' else 'comma'}")
    parts.append(f"names in row {reading.header_row}" if reading.header_row else "no row of names")
    return f"{'; '.join(parts)}; data in rows {reading.first_row} to {reading.last_row}."


@remembered
def column_summary(column: Column) -> tuple[str, list[int]]:
    """Its range or levels in words, and the heights of a small bar chart."""
    if column.kind == "date":
        return "Dates", []
    if column.kind == "category":
        seen = np.flatnonzero(column.counts)
        words = ", ".join(f"{column.levels[at]} ({column.counts[at]:,})" for at in seen[:8])
        return f"{len(seen):,} different values" if len(seen) > 8 else words, column.counts[seen[:BARS]].tolist()
    values = column.values[column.present]
    if not len(values):
        return "No values", []
    low, high = float(values.min()), float(values.max())
    bars = np.minimum((values / 2 - low / 2) / ((high / 2 - low / 2) or 1) * BARS, BARS - 1).astype(np.intp)
    return f"{number_text(float(f'{low:.7g}'))} to {number_text(float(f'{high:.7g}'))}", np.bincount(
        bars, minlength=BARS
    ).tolist()


def cells(dataset: Dataset, rows: Sequence[int] | Array, names: Sequence[str]) -> dict[str, list[str]]:
    """Some columns at some spreadsheet rows, as text."""
    positions = np.flatnonzero(np.isin(dataset.rows, rows))
    return {name: dataset.column(name).texts(positions) for name in names}


def declarations(plan: Plan, idle: Collection[object] = ()) -> dict[tuple[str, str], str]:
    """By column and key, what blanks and codes were taken to mean. `idle` is a prepared dataset's."""
    said = {}
    for name, options in plan.data.columns.items():
        if options.blank is not None:
            said[name, "blank"] = f"In {name}, a blank was taken to mean {typed(options.blank, quotes=False)}"
        for key, limit in options.rescalings.items():
            side = "under" if RESCALINGS[key] > 1 else "over"
            said[name, key] = f"In {name}, values {side} {limit:g} were multiplied by {RESCALINGS[key]:g}"
        if codes := [typed(code, quotes=False) for code in options.missing or () if (name, code) not in idle]:
            said[name, "missing"] = f"In {name}, {listed(codes)} was treated as missing"
    return said


def answers(plan: Plan) -> dict[tuple[str, str], str]:
    """By column and key, the answers that left the data as they were."""
    said = {}
    for name, options in plan.data.columns.items():
        if options.real:
            said[name, "real"] = (
                f"In {name}, {listed(typed(each, quotes=False) for each in options.real)} is a real value"
            )
        if options.missing == ():
            said[name, "missing"] = f"In {name}, every value is as it stands"
        if options.ordinary:
            said[name, "ordinary"] = f"Each row is one patient, whatever {name} holds"
    return said
