"""Signs that a file's rows are not patients: several rows for each, stacked copies, or a table of counts."""

import re
from math import prod

import numpy as np
import pandas as pd

from ..common import Array, remembered
from ..data.checks.identifiers import is_hospital_number, is_identifier, is_record_number, names_a_group
from ..data.dataset import Column, Dataset
from ..data.kinds import as_numbers
from ..errors import Fix, InputError, counted
from .plan import Plan
from .survey import survey_question

COPY_NAME = re.compile(
    r"_?imputa[ct]i[oó]n[_ ]?(n\w*)?|\.imp|_mi_m|_mj", re.IGNORECASE
)  # SPSS and SAS, R's mice, Stata
COUNT_NAME = re.compile(
    r"(cell.?)?counts?|n|_?freq(uency)?|(n|no|num(ber)?)\W*(of)?.?(patients|subjects)?|patients|anzahl|häufigkeit|effectif"
    r"|frecuencia",
    re.IGNORECASE,
)
SCREENED_ROWS, SCREENED_CELLS, FEWEST = 4000, 100_000, 10
MOST_CELLS = 20_000  # rows of a frequency table
FULL_TABLE, SPARSE_TABLE = 0.75, 0.05  # the share of all combinations that it holds


def row_question(dataset: Dataset, plan: Plan) -> InputError | None:
    """Of a file that is to be taken as one patient to a row."""
    outcome = plan.question.outcome
    if outcome and (outcome.column is None or outcome.count):
        return None
    if question := survey_question(dataset, plan):
        return question
    columns = [each for name, each in dataset.columns.items() if not plan.data.options(name).ordinary]
    for column in columns:
        if COPY_NAME.fullmatch(column.name) and len(pd.unique(column.values)) > 1:
            return _stacked(dataset, column)
    named = [each for each in columns if _tells_whose_row(dataset, each)]
    unnamed = _unnamed_id(dataset, outcome.column) if outcome and outcome.column else None
    for column in (
        ()
        if plan.question.grouping and not plan.question.survey_columns
        else (*named, *(each for each in columns if each.name == unnamed))
    ):
        if column.name not in plan.model.predictors and (question := _repeated(dataset, column)):
            return question
    if outcome and outcome.column and not plan.question.grouping:
        for column in (each for each in columns if each.name == _numbers_copies(dataset, outcome.column or "")):
            return _stacked(dataset, column)
    has_model = outcome and plan.model.predictors and len(dataset.rows) <= MOST_CELLS and not named
    return _undeclared_count(dataset, plan, columns) if has_model else None


def _tells_whose_row(dataset: Dataset, column: Column) -> bool:
    """A patient's ID by its name, or any text that is new in nearly every row and repeats only with its whole row."""
    if is_hospital_number(column) or (is_record_number(column) and not names_a_group(column.name)):
        return True
    if column.kind != "category" or not is_identifier(column) or not (repeats := _repeats(column)).any():
        return False
    twins = np.isin(column.values, column.values[repeats])
    rows = pd.DataFrame({name: each.values[twins] for name, each in dataset.columns.items()})
    return bool(len(dataset.columns) > 3 and rows.duplicated().sum() == repeats.sum())


def _question(
    dataset: Dataset, column: Column, evidence: str, remedy: str, fixes: list[Fix], other: str, key: str
) -> InputError:
    fixes.append(Fix(other, {"columns": {column.name: {"ordinary": True}}}))
    keys = [key, f"columns.{column.name}.ordinary"]
    return InputError("not_patients", f"In {dataset.name}, {evidence}.", remedy, fixes, keys=keys, column=column.name)


def _stacked(dataset: Dataset, column: Column) -> InputError:
    evidence = (
        f"“{column.name}” numbers {len(pd.unique(column.values))} copies of the patients, as stacked imputations do"
    )
    first = column.texts(np.array([np.nanargmin(column.values)]))[0]
    label = (
        "Use the original data only" if first == "0" else f"Use copy {first} only, whose filled gaps then pass for data"
    )
    fixes = [Fix(label, step={"step": "include", "column": column.name, "when": "is", "values": [first]})]
    remedy = "Use the data from before the imputation, which Oddsboard can impute itself."
    return _question(dataset, column, evidence, remedy, fixes, "They are different patients", "steps")


@remembered
def _repeats(column: Column) -> Array:
    """(rows,) whether each has the value of an earlier one."""
    if (np.diff(column.values) > 0).all():
        return np.zeros(len(column.values), bool)
    return pd.Series(column.values).duplicated().to_numpy() & column.present


def _repeated(dataset: Dataset, column: Column) -> InputError | None:
    repeats, rows = _repeats(column), len(dataset.rows)
    ids = rows - column.missing - int(repeats.sum())
    # An ID that is written once above its patient's rows leaves blanks all the way down.
    heads_rows = column.present[0] and column.missing > rows / 3 and column.present[rows // 2 :].any()
    if not (heads_rows or repeats.any()):
        return None
    where = f"is blank in {dataset.where(~column.present)}" if heads_rows else f"repeats in {dataset.where(repeats)}"
    evidence = f"“{column.name}” has {counted(ids, 'different value')} in {counted(rows, 'row')}, and {where}"
    collapse = {"step": "collapse", "by": column.name, "fill_down": bool(heads_rows)}
    fixes = [Fix(f"Make one row for each {column.name}", step=collapse)]
    fixes += (
        []
        if heads_rows
        else [
            Fix(f"Treat rows as clustered by {column.name}", {"cluster": column.name}),
            Fix(f"Give each {column.name} a random intercept", {"random_intercept": column.name}),
        ]
    )
    remedy = "A patient with several rows must not count as several patients. Say what the rows are."
    return _question(dataset, column, evidence, remedy, fixes, "Each row is a different person", "cluster")


@remembered
def _unnamed_id(dataset: Dataset, outcome: str) -> str | None:
    """A column whose repeats have the same outcome and the same measurement, as different patients would not."""
    rows = min(SCREENED_ROWS, SCREENED_CELLS // len(dataset.columns))
    table = {name: column.values[:rows] for name, column in dataset.columns.items()}
    events = dataset.column(outcome).values[:rows]
    for name, values in table.items():
        if 0 < len(dataset.columns[name].levels) < FEWEST or (values % 1 > 0).any():
            continue
        _, first, of_row = np.unique(values, return_index=True, return_inverse=True)
        repeats = np.flatnonzero((first[of_row] != np.arange(len(values))) & ~np.isnan(values))
        earlier, seen = first[of_row[repeats]], np.unique(events[repeats], return_counts=True)[1]
        if min(len(first), len(repeats) / 2) < FEWEST or (seen >= 3).sum() < 2 or _differ(events, repeats, earlier):
            continue
        steady = (own for other, own in table.items() if other != name and not _differ(own, repeats, earlier))
        if any(len(np.unique(own[repeats])) >= FEWEST for own in steady):
            return name
    return None


def _differ(values: Array, these: Array | slice, those: Array | slice) -> bool:
    """Where both are known."""
    return bool((np.abs(values[these] - values[those]) > 0).any())


@remembered
def _numbers_copies(dataset: Dataset, outcome: str) -> str | None:
    """A column that parts the file into equal blocks, in which the outcomes and a measurement come round again."""
    rows, events = len(dataset.rows), dataset.column(outcome).values
    for name, column in dataset.columns.items():
        if column.values[0] != column.values[min(2 * FEWEST, rows - 1)]:
            continue
        size = int(np.argmax(column.values != column.values[0]))
        blocks = slice(min(size, SCREENED_ROWS)), slice(size, size + min(size, SCREENED_ROWS))
        if (
            size < 2 * FEWEST
            or rows % size
            or _differ(events, *blocks)
            or np.count_nonzero(np.diff(events[blocks[0]])) < 5
        ):
            continue
        steady = (each.values for each in dataset.columns.values() if not _differ(each.values, *blocks))
        if any(len(np.unique(own[blocks[0]])) >= FEWEST for own in steady):
            return name
    return None


def _undeclared_count(dataset: Dataset, plan: Plan, columns: list[Column]) -> InputError | None:
    """No two rows have the same levels, and a column could say how many patients each stands for."""
    rows = len(dataset.rows)
    factors = {
        name: each.values
        for name, each in dataset.columns.items()
        if name in plan.required or 1 < len(each.levels) < rows
    }
    # A table holds a good part of the combinations of its values, and a file of patients' measurements does not.
    distinct = []
    for name in plan.required:
        distinct.append(len(pd.unique(dataset.column(name).values[:SCREENED_ROWS])))
        if rows / prod(distinct) < SPARSE_TABLE:
            return None
    filled = rows / prod(distinct) * (max(distinct) < FULL_TABLE * rows)
    columns = [each for each in columns if filled >= (SPARSE_TABLE if COUNT_NAME.fullmatch(each.name) else FULL_TABLE)]
    counts = [each for each in columns if each.name not in plan.question.outcome_columns and _could_count(each)]
    for column in sorted(counts, key=lambda each: not COUNT_NAME.fullmatch(each.name))[:3]:
        is_named, table = (
            COUNT_NAME.fullmatch(column.name),
            pd.DataFrame(factors).drop(columns=column.name, errors="ignore"),
        )
        is_full = column.name not in plan.required and rows >= FULL_TABLE * prod(table.nunique().tolist())
        if (is_named or is_full) and table.shape[1] > 1 and not table.duplicated().any():
            patients = counted(np.nansum(as_numbers(column).values), "patient")
            evidence = f"no two of the {rows:,} rows are alike, and “{column.name}” may count the patients in each"
            fix = Fix(f"“{column.name}” is a count: there are {patients}", {"outcome": {"count": column.name}})
            return _question(
                dataset, column, evidence, "Say what a row is.", [fix], "Each row is one patient", "outcome.count"
            )
    return None


def _could_count(column: Column) -> bool:
    if not (column.kind == "number" or column.codes) or column.value_labels or is_identifier(column):
        return False
    values = as_numbers(column).values
    is_row_number = (np.diff(values) == 1).all()
    return bool(not ((values < 0) | (values % 1 > 0)).any() and (values > 2).any() and not is_row_number)
