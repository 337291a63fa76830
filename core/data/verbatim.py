"""A file's cells as it holds them, for giving them back with something added."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .dataset import Dataset
from .grid import cells_at
from .text_file import read_text
from .typed_file import stored_frame
from .workbook import read_workbook


def verbatim_columns(data: bytes, dataset: Dataset) -> list[tuple[str, pa.Array | pa.ChunkedArray]]:
    """Each column's heading and its text, at the rows of `dataset`, which must have been read from `data`."""
    reading = dataset.reading
    if dataset.format not in ("text", "workbook"):
        frame = stored_frame(data, dataset.format, reading)
        texts = (frame.iloc[:, at].astype("str").where(frame.iloc[:, at].notna()) for at in range(frame.shape[1]))
        columns = [pa.chunked_array(pa.table({"cells": each})["cells"].cast(pa.string())) for each in texts]
        # These formats store every number with a fraction, which a whole one was never typed with.
        return [
            (str(name), pc.replace_substring_regex(cells, r"\.0$", "") if dtype.kind == "f" else cells)
            for (name, dtype), cells in zip(frame.dtypes.items(), columns, strict=True)
        ]
    if dataset.format == "text":
        grid = read_text(data, dataset.name, reading)[0]
    else:
        grid = read_workbook(data, dataset.name, reading.sheet, (), as_stored=True)[0]
    names = {column.source.position: name for name, column in dataset.columns.items() if column.source}
    headings = grid.rows_at(np.array([reading.header_row - 1]))[0] if reading.header_row else [""] * len(grid.columns)
    # A name that the reader made up or told apart from its twin goes back to what the file has.
    return [
        (
            headings[at] if name.startswith(f"{headings[at]} (column ") else name,
            cells_at(grid.columns[at], dataset.rows - 1),
        )
        for at, name in names.items()
    ]
