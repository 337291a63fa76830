"""Sources that carry their own types: SPSS, Stata, SAS, Parquet and a pandas DataFrame."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import Finding
from .cells import is_exact, type_column
from .dataset import Column, Source
from .grid import check_size
from .kinds import regrouped
from .layout import distinct_names
from .options import Reading
from .words import as_text, tidy

READERS = {"sav": "read_sav", "dta": "read_dta", "sas7bdat": "read_sas7bdat", "xpt": "read_xport"}


def _reader(kind: str) -> Any:
    import pyreadstat  # slow to import, and other formats do without it

    return getattr(pyreadstat, READERS[kind])


def read_statistical(data: bytes, name: str, kind: str, reading: Reading) -> tuple[list[Column], list[Finding]]:
    """pyreadstat turns declared missing values into blanks; labels are added here."""
    options = {"user_missing": True} if kind == "sav" else {}
    _, declared = _reader(kind)(io.BytesIO(data), metadataonly=True, encoding=reading.encoding, **options)
    check_size(name, declared.number_rows or 0, declared.number_columns)
    frame, described = _reader(kind)(io.BytesIO(data), encoding=reading.encoding, dates_as_pandas_datetime=True)
    singles = [key for key, kind in described.readstat_variable_types.items() if kind == "float"]
    frame = frame.astype({key: "float32" for key in singles if frame[key].dtype.kind == "f"})
    columns, notes = frame_columns(frame, name, reading)
    for at, (column, key) in enumerate(zip(columns, frame.columns, strict=True)):
        codes = tuple(each["lo"] for each in declared.missing_ranges.get(key, ()) if isinstance(each["lo"], float))
        if codes and column.source:
            columns[at] = replace(column, source=replace(column.source, declared_missing=codes))
    return [
        _labelled(column, described.column_names_to_labels.get(key), described.variable_value_labels.get(key, {}))
        for column, key in zip(columns, frame.columns, strict=True)
    ], notes


def read_parquet(data: bytes, name: str, reading: Reading) -> tuple[list[Column], list[Finding]]:
    from pyarrow.parquet import ParquetFile  # slow to import, and few files need it

    file = ParquetFile(pa.BufferReader(data))
    check_size(name, file.metadata.num_rows, len(file.schema_arrow))
    return frame_columns(file.read().to_pandas(), name, reading)


def stored_frame(data: bytes, kind: str, reading: Reading) -> pd.DataFrame:
    """With the codes that the file declares missing, which reading it for an analysis turns into blanks."""
    if kind == "parquet":
        return _with_index(pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable"))
    options = {"user_missing": True} if kind == "sav" else {}
    return _reader(kind)(io.BytesIO(data), encoding=reading.encoding, **options)[0]


def frame_columns(frame: pd.DataFrame, name: str, reading: Reading) -> tuple[list[Column], list[Finding]]:
    check_size(name, *frame.shape)
    frame = _with_index(frame)
    notes: list[str] = []
    names = distinct_names({at: as_text(title) or f"Column {at + 1}" for at, title in enumerate(frame.columns)}, notes)
    columns = [_column(title, frame.iloc[:, at], at, reading) for at, title in names.items()]
    return columns, [Finding("layout", "note", (), note) for note in notes]


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """A named index is a column, and comes last, where a Parquet file has it."""
    named = [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
    return frame.assign(**{name: frame.index.get_level_values(name) for name in named}) if named else frame


def _column(name: str, series: pd.Series, position: int, reading: Reading) -> Column:
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes = series.cat.codes.to_numpy()
        positions = np.where(codes < 0, np.nan, codes).astype(np.float32)
        categories = series.cat.categories.tolist()
        column = Column(name, "category", positions, ordered=bool(series.cat.ordered), source=Source(position))
        numeric = series.cat.categories.dtype.kind in "iuf"
        return regrouped(column, [as_text(level) or None for level in categories], categories if numeric else None)
    if series.dtype.kind in "iuf":
        numbers, single = series.to_numpy(float, na_value=np.nan), str(series.dtype).lower().startswith("float32")
        if single:  # Stata's default. Its 27.8 is 27.7999992, which would miss a threshold or a missing code.
            numbers = pa.array(numbers, pa.float32()).cast(pa.string()).cast(pa.float64()).to_numpy()
        if is_exact(numbers):
            return Column(name, "number", numbers, source=Source(position, single=single))
    texts = series.astype("str").where(series.notna())
    if series.dtype.kind == "b":
        texts = texts.str.upper()
    cells = pa.chunked_array(pa.table({"cells": texts})["cells"].cast(pa.string()))
    return type_column(name, cells, position, reading.decimal or ("." if series.dtype.kind == "f" else None), reading)


def _labelled(column: Column, label: str | None, value_labels: Mapping[Any, str]) -> Column:
    column = replace(column, label=tidy(label or ""))
    labels = {code: tidy(text) for code, text in value_labels.items() if tidy(text)}
    if column.kind == "number":
        numbers = {float(code): text for code, text in labels.items() if not isinstance(code, str) or code.isdigit()}
        return replace(column, value_labels=numbers)
    if column.kind == "category" and labels:
        named = {column.find(code): text for code, text in labels.items()}
        return regrouped(column, [named.get(at, level) for at, level in enumerate(column.levels)], column.levels)
    return column
