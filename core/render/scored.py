"""A user's file with a risk added to each row, and every cell of theirs as it came."""

import io
from dataclasses import fields

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..data.dataset import Dataset
from ..data.verbatim import verbatim_columns
from ..errors import quoted
from ..sections.prediction.risk_model import Predictions
from .tables import BYTE_ORDER_MARK, guarded, guarded_cells

ADDED = [field.name for field in fields(Predictions)]


def _free_names(read: Dataset, wanted: list[str]) -> list[str]:
    """The file's own columns keep their names, so ours give way, all together."""
    taken = {name.casefold() for name in read.columns}
    while taken.intersection(wanted):
        wanted = [f"{name}_new" for name in wanted]
    return wanted


def clash_note(read: Dataset) -> str:
    """What became of the file's own “risk”; empty if it has no such column."""
    if not (own := [name for name in read.columns if name.casefold() in ADDED]):
        return ""
    return (
        f"{read.name} already has {quoted(own)}, which is kept as it was. This model's results are in "
        f"{quoted(_free_names(read, ADDED))}."
    )


def scored_csv(data: bytes, read: Dataset, risks: Predictions) -> bytes:
    """With the file's own separator and decimal mark, so that the program that wrote it can open this one."""
    columns, separator = verbatim_columns(data, read), (read.reading.separator or "").strip(" ") or ","
    added = [pa.array(values, from_pandas=True) for values in vars(risks).values()]
    if read.reading.decimal == "," and read.format == "text":
        added = [pc.replace_substring(each.cast(pa.string()), ".", ",") for each in added]
    table = pa.table(
        [read.rows, *(guarded_cells(cells) for _, cells in columns), *added],
        [*_free_names(read, ["row"]), *(guarded(name) for name, _ in columns), *_free_names(read, ADDED)],
    )
    stream = io.BytesIO()
    stream.write(BYTE_ORDER_MARK)
    pyarrow.csv.write_csv(table, stream, pyarrow.csv.WriteOptions(delimiter=separator))
    return stream.getvalue()
