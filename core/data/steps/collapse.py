"""One row for each patient, from a file with a row for each visit, test or event."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd

from ...common import Array, side_by_side
from ...errors import Fix, InputError, listed
from ..checks.problems import doubt, require_settled
from ..dataset import Column, Dataset, looked_up
from ..dates import date_column, days_in, read_dates
from ..kinds import level_sizes
from ..options import ColumnOptions, Name
from .step import Options, Step, quick_to_hash
from .writer import Writer

Summary = Literal["first", "last", "min", "max", "mean", "sum", "count"]
WORDS: dict[Summary, str] = {
    "first": "first",
    "last": "last",
    "min": "lowest",
    "max": "highest",
    "mean": "mean",
    "sum": "sum",
    "count": "count",
}
IN_R = {"first": "v[1]", "last": "v[length(v)]", "count": "length(v)"}


@dataclass(frozen=True, eq=False)
class _Patients:
    of_row: Array  # (rows,) numbered in order of appearance; -1 for a row with no ID
    first_rows: Array  # (patients,) positions

    def summary(self, values: Array, how: Summary) -> Array:
        """(patients,) of the values that are not missing."""
        if how == "first" and not np.isnan(first := values.take(self.first_rows)).any():
            return first
        patient, count = self.of_row, len(self.first_rows)
        found = np.full(count, np.nan, values.dtype)
        if not (known := ~np.isnan(values) & (patient >= 0)).all():
            patient, values = patient[known], values[known]
        if how in ("first", "last"):
            order = slice(None, None, -1 if how == "first" else 1)
            found[patient[order]] = values[order]  # the last to be written stays
        elif how in ("min", "max"):
            (np.fmin if how == "min" else np.fmax).at(found, patient, values)
        else:
            counts, sums = (np.bincount(patient, weights, count) for weights in (None, values))
            divisor = np.where(counts > 0, counts if how == "mean" else 1, np.nan)
            return counts.astype(float) if how == "count" else sums / divisor
        return found


class Collapse(Step):
    step: Literal["collapse"]
    by: Name
    summaries: dict[Name, Summary] = {}
    fill_down: bool = False  # a row with no ID belongs to the patient above it
    needs_formulas: ClassVar[bool] = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.by, *self.summaries)

    @property
    def losses(self) -> tuple[str, ...]:
        return f"Were combined with another row with the same {self.by}", f"Lacked {self.by}"

    def uses(self, column: str) -> bool:
        return True

    def joined(self, later: Step) -> Self | None:
        if not isinstance(later, Collapse) or later.by != self.by:
            return None
        return self.model_copy(update={"summaries": {**self.summaries, **later.summaries}})

    def index_patients(self, dataset: Dataset) -> tuple[Array, Array]:
        """Return each row's index in the collapsed dataset (-1 if it has no ID), and the distinct IDs."""
        ids = dataset.column(self.by).values
        return pd.factorize(quick_to_hash(pd.Series(ids).ffill().to_numpy() if self.fill_down else ids))

    def apply(self, dataset: Dataset, options: Options) -> Dataset:
        require_settled(dataset, dataset.column(self.by), ColumnOptions(missing=()))
        of_row, distinct = self.index_patients(dataset)
        if not len(distinct):
            raise InputError("no_rows", f"“{self.by}” has no values.", "Choose the column that identifies patients.")
        patients = _Patients(of_row, np.flatnonzero(np.diff(np.maximum.accumulate(of_row), prepend=-1)))

        def collapsed(column: Column) -> Column:
            return self._collapsed(dataset, column, options.get(column.name) or ColumnOptions(), patients)

        columns = {each.name: each for each in side_by_side(collapsed, list(dataset.columns.values()), len(of_row))}
        lacking = int((of_row < 0).sum())
        removed = (*dataset.removed, len(of_row) - lacking - len(distinct), lacking)
        return replace(dataset, columns=columns, rows=dataset.rows[patients.first_rows], removed=removed)

    def _collapsed(self, dataset: Dataset, column: Column, options: ColumnOptions, patients: _Patients) -> Column:
        how = self.summaries.get(column.name)
        # A mean would hide a 999.
        asked = doubt(dataset, column, options) if how or column.strays else column.inherited_doubt
        own = replace(column, strays=None, inherited_doubt=asked)
        if how is None:
            first = patients.summary(column.values, "first")
            differs = column.values != first.take(patients.of_row) if column.name != self.by else np.zeros(0, bool)
            if differs.any() and (differs := differs & column.present & (patients.of_row >= 0)).any():
                asked = asked or self._which(dataset, column, differs)
            return replace(own, values=first, inherited_doubt=asked)
        label = f"{column.title} ({WORDS[how]})"
        if how in ("first", "last"):
            return replace(own, values=patients.summary(column.values, how), label=label)
        if column.kind == "date" and how in ("min", "max"):
            days = patients.summary(days_in(dataset, column, options), how)
            return replace(date_column(column.name, days), label=label, inherited_doubt=asked)
        as_it_is = how == "count" or column.kind == "number"
        found = patients.summary(column.values if as_it_is else looked_up(_sizes(column, how), column.values), how)
        if how in ("min", "max") and column.kind != "number":
            level_of = dict(zip(_sizes(column, how).tolist(), range(len(column.levels)), strict=True))
            return replace(own, values=pd.Series(found).map(level_of).to_numpy(np.float32), label=label)
        return Column(
            column.name, "number", found, label=label, unit=column.unit * (how != "count"), inherited_doubt=asked
        )

    def _which(self, dataset: Dataset, column: Column, differs: Array) -> InputError:
        has_order = column.kind != "category" or column.ordered or level_sizes(column) is not None
        offered: list[Summary] = ["first", "last", *(("min", "max") if has_order else ())]
        offered += ["mean"] * (column.kind == "number")
        step = {"step": "collapse", "by": self.by}
        return InputError(
            "unsettled",
            f"In {dataset.name}, “{column.name}” has several values for one {self.by} ({dataset.where(differs)}).",
            "Say which to use.",
            [Fix(f"Use the {WORDS[how]}", step={**step, "summaries": {column.name: how}}) for how in offered],
            keys=["steps"],
            column=column.name,
        )

    def describe(self) -> str:
        chosen = listed((f"the {WORDS[how]} of {name}" for name, how in self.summaries.items()), 20)
        return f"Rows with the same {self.by} were combined into one" + f", with {chosen}" * bool(chosen)

    def script(self, writer: Writer, before: Dataset, after: Dataset) -> Iterator[str]:
        ids = writer.column(self.by)
        yield writer.either(r=f"patient <- {ids}", python=f"patient = {ids}{'.ffill()' * self.fill_down}")
        if self.fill_down and writer.language.is_r:
            yield "patient <- c(NA, patient[!is.na(patient)])[cumsum(!is.na(patient)) + 1]"
        for name in (name for name in writer.names if name in before.columns and name != self.by):
            column, how = before.columns[name], self.summaries.get(name, "first")
            yield from _summary_script(writer, column, how)
        yield writer.either(
            r="d <- d[!duplicated(patient) & !is.na(patient), , drop = FALSE]",
            python="d = d[~patient.duplicated() & patient.notna()]",
        )


def _sizes(column: Column, how: Summary) -> Array:
    """Of a category's levels. Ordered ones have a lowest and a highest even if they are no numbers."""
    if column.ordered and how in ("min", "max"):
        return np.arange(len(column.levels), dtype=float)
    if column.kind == "date" or (sizes := level_sizes(column)) is None:
        raise InputError(
            "wrong_kind",
            f"“{column.name}” has no {WORDS[how]}, since it holds no numbers.",
            "Use its first or last value.",
        )
    return sizes


def _summary_script(writer: Writer, column: Column, how: Summary) -> Iterator[str]:
    language, value = writer.language, writer.column(column.name)
    sizes = {}
    if by_date := column.kind == "date" and how not in IN_R:
        value = writer.days(column, read_dates(column, (writer.options.get(column.name) or ColumnOptions()).dates))
    elif column.kind != "number" and how not in IN_R:
        sizes = dict(zip(column.levels, _sizes(column, how).tolist(), strict=True))
        value = language.recode(value, dict(sizes.items()), False)
    in_r = (
        f"function(v) if (length(v <- v[!is.na(v)])) {IN_R.get(how, f'{how}(v)')} else {0 if how == 'count' else 'NA'}"
    )
    value = writer.either(
        r=f"unname(sapply(split({value}, patient), {in_r})[as.character(patient)])",
        python=f"{value}.groupby(patient).transform({how!r}{', min_count=1' * (how == 'sum')})",
    )
    if sizes and how in ("min", "max"):
        value = language.recode(value, {size: level for level, size in sizes.items()}, False)
    if by_date:
        value = writer.either(f"date_text({value})", f"as_date({value}).dt.strftime('%Y-%m-%d')")
    yield language.assign(writer.names[column.name], value)
