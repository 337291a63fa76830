"""The questions that a column raises, each with its spreadsheet rows and its answers."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...errors import Finding, Fix, InputError, counted, listed, quoted
from ..dataset import Column, Dataset
from ..options import Cell, ColumnOptions
from ..words import TICKS, YES, as_number, as_text, number_text, spelling_key
from .codes import suspects_in
from .identifiers import is_identifier
from .numbers import tenfold_unit, text_among_numbers, two_scales
from .spellings import near_duplicates


def require_settled(dataset: Dataset, column: Column, options: ColumnOptions) -> None:
    """A column that raises a question cannot be used until the user has answered."""
    if error := doubt(dataset, column, options):
        raise error


def doubt(dataset: Dataset, column: Column, options: ColumnOptions) -> InputError | None:
    if column.inherited_doubt:
        return column.inherited_doubt.again()
    if column.strays:
        return text_among_numbers(dataset, column, column.strays)
    if options.missing == () or column.logarithm_of:  # a logarithm of −1 is no code, and its source has been judged
        return None
    rules = (tenfold_unit, _codes, two_scales) if column.kind == "number" else (_codes, _spellings)
    return next(filter(None, (rule(dataset, column, options) for rule in (*rules, _tick_or_blank))), None)


def _is_real(column: Column, value: Cell, options: ColumnOptions) -> bool:
    if column.kind == "number":
        return as_number(value) in map(as_number, options.real)
    return column.find(value) in map(column.find, options.real)


def _where(dataset: Dataset, column: Column, values: list[Cell]) -> str:
    places = values if column.kind == "number" else [column.position(value) for value in values]
    return dataset.where(np.isin(column.values, places))


def _codes(dataset: Dataset, column: Column, options: ColumnOptions) -> InputError | None:
    for suspects in suspects_in(dataset, column):
        if not (values := [each for each in suspects.values if not _is_real(column, each, options)]):
            continue
        named = listed(f"“{each}”" if isinstance(each, str) else number_text(each) for each in values)
        missing = Fix(
            f"{named} means missing", {"columns": {column.name: {"missing": [*(options.missing or ()), *values]}}}
        )
        if column.is_replaced:
            missing = Fix(
                missing.label,
                step={"step": "replace", "column": column.name, "values": dict.fromkeys(map(as_text, values))},
            )
        return InputError(
            "unsettled",
            f"In {dataset.name}, “{column.name}” holds {named} in {_where(dataset, column, values)}, which "
            f"{suspects.evidence}.",
            "Correct the file, or say whether it means missing or is a real value.",
            [
                missing,
                Fix(f"{named} is real", {"columns": {column.name: {"real": [*options.real, *values]}}}),
            ],
            keys=[f"columns.{column.name}.missing", f"columns.{column.name}.real"],
            column=column.name,
            values=values,
        )
    return None


def _spellings(dataset: Dataset, column: Column, options: ColumnOptions) -> InputError | None:
    if not (merges := {old: new for old, new in near_duplicates(column).items() if not _is_real(column, old, options)}):
        return None
    pairs = listed((f"“{old}” ({_where(dataset, column, [old])}) may be “{new}”" for old, new in merges.items()), 3)
    return InputError(
        "unsettled",
        f"In {dataset.name}, “{column.name}” seems to spell a level in two ways: {pairs}.",
        "Merge them, or say that they differ.",
        [
            Fix(
                f"Merge {quoted((f'{old}” into “{new}' for old, new in merges.items()), 3)}",
                step={"step": "replace", "column": column.name, "values": merges},
            ),
            Fix("They are different levels", {"columns": {column.name: {"real": [*options.real, *merges]}}}),
        ],
        keys=["steps", f"columns.{column.name}.real"],
        column=column.name,
        values=[*merges, *merges.values()],
    )


def _tick_or_blank(dataset: Dataset, column: Column, options: ColumnOptions) -> InputError | None:
    """A box that is ticked or left empty would lose every patient without the tick."""
    if column.kind == "date" or options.blank is not None or len(column.levels) > 3 or not column.missing:
        return None
    if column.kind == "number":
        is_tick = np.fmin.reduce(column.values) == 1 == np.fmax.reduce(column.values)
    else:
        is_tick = len(column.levels) == 1 or set(map(spelling_key, column.levels)) <= YES | TICKS
    if not is_tick or not column.present.any():
        return None
    no, marks = (
        0 if column.kind == "number" or column.codes == (1,) else "No",
        column.source.marks if column.source else (),
    )
    answer = f"Blank and {quoted(marks)} mean {no}" if marks else f"Blank means {no}"
    return InputError(
        "unsettled",
        f"In {dataset.name}, “{column.name}” holds only {quoted(column.levels or [as_text(1)])}, and is blank in "
        f"{counted(column.missing, 'row')}.",
        "Say whether a blank means No.",
        [
            Fix(answer, {"columns": {column.name: {"blank": no}}}),
            Fix("Blank means not recorded", {"columns": {column.name: {"missing": []}}}),
        ],
        keys=[f"columns.{column.name}.blank"],
        column=column.name,
    )


def column_problems(dataset: Dataset, options: Mapping[str, ColumnOptions]) -> Iterator[Finding]:
    asked = set()  # a column inherits the question of the one that it was made from
    for name, column in dataset.columns.items():
        if (error := doubt(dataset, column, options.get(name) or ColumnOptions())) and error.problem not in asked:
            asked.add(error.problem)
            remedy = "The column cannot be used until you decide."
            yield Finding("unsettled", "caution", (name,), error.problem, remedy, error.fixes)
        if is_identifier(column):
            message = f"“{name}” looks like a name or a record number."
            yield Finding("identifier", "note", (name,), message, "Remove it from a file that you share.")
