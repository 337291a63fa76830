"""Add the columns of another sheet or file, by an ID. Every row of the first table stays, once."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import model_validator

from ...common import Array, remembered
from ...errors import Finding, Fix, InputError, counted, quoted, rows_named
from ..dataset import Column, Dataset, Joined, looked_up
from ..kinds import as_category
from ..options import Name, Reading
from ..words import spelling_key
from .step import Options, Step, quick_to_hash
from .writer import Writer


class Join(Step):
    """Its columns are added before any other step, so that they are cleaned as the file's own are."""

    step: Literal["join"]
    by: Name
    file: str | None = None  # which lies beside the data file
    sheet: str | None = None
    other_by: str | None = None  # the ID's name in the other table, if that differs
    leading_zeros: Literal["ignore", "keep"] | None = None
    reading: Reading = Reading()

    @model_validator(mode="after")
    def _names_a_table(self) -> Self:
        if not (self.file or self.sheet):
            raise ValueError("give a “file”, a “sheet” or both")
        if self.file and (PureWindowsPath(self.file).name != self.file or self.file == ".."):
            raise ValueError("“file” is a name without a folder, since the file lies beside the data")
        return self

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.by,)

    @property
    def title(self) -> str:
        return " of ".join(filter(None, [self.sheet and f"the sheet “{self.sheet}”", self.file]))

    def joined(self, later: Step) -> Self | None:
        return later if isinstance(later, type(self)) and (later.file, later.sheet) == (self.file, self.sheet) else None

    def apply(self, dataset: Dataset, options: Options) -> Dataset:
        return replace(dataset, remark=next(each.remark for each in dataset.joins if each.title == self.title))

    def describe(self) -> str:
        return f"The columns of {self.title} were added by {self.by}"

    def script(self, writer: Writer, before: Dataset, after: Dataset) -> Iterable[str]:
        return ()  # a script joins where it reads

    def answering(self, label: str, **changes: object) -> Fix:
        return Fix(label, step={**self.model_dump(mode="json"), **changes})


def with_joins(read: Dataset, steps: Sequence[Step]) -> Dataset:
    joins = tuple(step for step in steps if isinstance(step, Join))
    return _with_joins(read, joins) if joins and not read.joins else read


@remembered
def _with_joins(dataset: Dataset, joins: tuple[Join, ...]) -> Dataset:
    for join in joins:
        dataset = _with_table(dataset, join, other_table(dataset, join))
    return dataset


def other_table(read: Dataset, join: Join) -> Dataset:
    if read.open_table is None:
        raise InputError("no_such_file", f"A DataFrame has no {join.title} beside it.", "Merge the frames first.")
    try:
        return read.open_table(
            join.file, join.reading.model_copy(update={"sheet": join.sheet}), join.other_by or join.by
        )
    except InputError as error:  # an answer about that table belongs to the step
        answers = ((fix.label, {**dict(join.reading), **fix.changes["reading"]}) for fix in error.fixes)
        error.fixes = tuple(
            join.answering(label, reading=own, sheet=own["sheet"] or join.sheet) for label, own in answers
        )
        raise


def _with_table(dataset: Dataset, join: Join, other: Dataset) -> Dataset:
    own_ids, other_ids = dataset.column(join.by), other.column(join.other_by or join.by)
    at, match_by = _matches(join, own_ids, other_ids, other)
    if not (found := at >= 0).any():
        examples = (quoted(each.texts(np.flatnonzero(each.present)[:2])) for each in (own_ids, other_ids))
        problem = "No {} is in both tables: one has {}, and the other {}.".format(join.by, *examples)
        raise InputError("no_match", problem, "Choose the column that identifies patients in each.")
    start = 1 + max(column.source.position for column in dataset.columns.values() if column.source)
    columns, taken = dict(dataset.columns), set(map(spelling_key, dataset.columns))
    for name, column in other.columns.items():
        if spelling_key(name) != spelling_key(other_ids.name):
            title = (
                f"{name} ({join.sheet or PureWindowsPath(join.file or '').stem})"
                if spelling_key(name) in taken
                else name
            )
            columns[title] = _aligned(column, title, at, start)
    used = np.zeros(len(other.rows), bool)
    used[at[found]] = True
    remark = f"Of {counted(len(at), 'row')}, {found.sum():,} had a match"
    remark += f"; {counted(int((~used).sum()), 'row')} of the other table had none" * (not used.all())
    where = [f"Without a match: {dataset.where(~found)} of the first table."] * (not found.all())
    where += [f"Not used: {other.where(~used)} of {join.title}."] * (not used.all())
    note = Finding(
        "join",
        "note",
        (join.by,),
        " ".join([f"{join.describe()}. {remark}.", *where]),
        facts={"matched": int(found.sum())},
    )
    assert own_ids.source and other_ids.source
    places = own_ids.source.position, other_ids.source.position
    record = Joined(
        join.title,
        join.file,
        replace(other, columns={}),
        tuple(columns)[len(dataset.columns) :],
        places,
        start,
        match_by,
        remark,
    )
    return replace(dataset, columns=columns, notes=(*dataset.notes, note, *other.notes), joins=(*dataset.joins, record))


def _aligned(column: Column, name: str, at: Array, start: int) -> Column:
    strays = column.strays and replace(column.strays, index=np.append(column.strays.index, np.int32(-1))[at])
    source = column.source and replace(
        column.source,
        position=start + column.source.position,
        blank_if_zero=tuple(start + place for place in column.source.blank_if_zero),
    )
    values = np.append(column.values, column.values.dtype.type(np.nan))[at]
    return replace(
        column, name=name, values=values, strays=strays if strays and (strays.index >= 0).any() else None, source=source
    )


def _matches(join: Join, own: Column, other: Column, table: Dataset) -> tuple[Array, str]:
    """(rows,) the position of each row's match, or -1; and whether IDs are matched as numbers, unpadded or as text."""
    widths = {column.source.padded_to if column.source else 0 for column in (own, other)}
    are_numbers = all(column.kind == "number" and not column.strays for column in (own, other))
    if are_numbers and (len(widths) == 1 or join.leading_zeros == "ignore"):
        return _positions(join, own.values, other.values, other, table), "number"
    as_text = unpadded = _positions(join, *_keys(own, other, False), other, table)
    has_zeros = any(pc.any(pc.starts_with(_id_texts(column), "0")).as_py() for column in (own, other))
    if has_zeros and join.leading_zeros != "keep":
        unpadded = _positions(join, *_keys(own, other, True), other, table)
    if join.leading_zeros is None and (differs := as_text != unpadded).any():
        row = np.flatnonzero(differs)[:1]
        first, second = (
            _id_texts(own)[int(as_category(own).values[row[0]])],
            _id_texts(other)[int(as_category(other).values[unpadded[row[0]]])],
        )
        raise InputError(
            "unsettled",
            f"{counted(int(differs.sum()), 'row')} would match {join.title} only without the zeros in front of "
            f"{join.by}, "
            f"such as “{first}” and “{second}”.",
            "Say whether those are the same patient.",
            [
                join.answering("They are the same", leading_zeros="ignore"),
                join.answering("They differ", leading_zeros="keep"),
            ],
            keys=["steps.leading_zeros"],
        )
    return (unpadded, "unpadded") if join.leading_zeros == "ignore" else (as_text, "text")


@remembered
def _id_texts(column: Column) -> pa.Array:
    """Each distinct ID as it was typed."""
    width = column.source.padded_to if column.source and column.kind == "number" else 0
    ids = as_category(replace(column, value_labels={}))
    return pc.utf8_lpad(pa.array(ids.levels, pa.string()), width, "0")


def _keys(own: Column, other: Column, strip: bool) -> tuple[Array, Array]:
    """A number for each row of both tables, equal where their IDs are."""
    texts = pc.utf8_upper(pa.concat_arrays([_id_texts(own), _id_texts(other)]))
    numbers = (pc.utf8_ltrim(texts, "0") if strip else texts).dictionary_encode().indices.to_numpy().astype(float)
    first, second = np.split(numbers, [len(_id_texts(own))])
    return looked_up(first, as_category(own).values), looked_up(second, as_category(other).values)


def _positions(join: Join, own: Array, other: Array, ids: Column, table: Dataset) -> Array:
    known = np.flatnonzero(~np.isnan(other))
    index = pd.Index(quick_to_hash(other[known]))
    if not index.is_unique:
        repeated = known[index.duplicated(keep=False)]
        raise InputError(
            "repeated_key",
            f"In {join.title}, {ids.name} {quoted(dict.fromkeys(ids.texts(repeated[:40])), 4)} stands more than once "
            f"({rows_named(table.rows[repeated])}), so joining it would multiply patients.",
            "Remove the double entries. If it has a row for each test, open it first, join the patients to it, and "
            "then make one row for each patient.",
        )
    return np.append(known, -1)[index.get_indexer(pd.Index(quick_to_hash(own)))]
