"""Numbers that are written in more than one way: with text beside them, or on two scales."""

import re
import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa

from ...common import Array
from ...errors import Fix, InputError, listed, quoted
from ..dataset import Column, Dataset, Strays
from ..formula.syntax import name_text
from ..numerals import EITHER_WAY, parse_numbers
from ..options import RESCALINGS, ColumnOptions
from ..units import TIME_UNIT, is_unit
from ..words import as_number, number_text, spelling_key
from .codes import HIGH_CODES, MANY_VALUES, tallied
from .wild import MOST_WILD

MOST_FIXES = 200
ONE_SCALE = "Put them on one scale, or say that both are right."
BY_MOLES = re.compile(r"creat|krea|cholest|triglyc|\b(s?cr|[lh]dl)\b", re.IGNORECASE)
AGE = re.compile(r"age([ _]at[ _].*)?", re.IGNORECASE)
NUMBER_IN_TEXT = re.compile(r"([^\d]*?)(-?[.,]?\d(?:[\d., ]*\d)?)([^\d]*|\s*[^\W\d][^\d]*[23])")


def text_among_numbers(dataset: Dataset, column: Column, strays: Strays) -> InputError:
    texts = [strays.texts[at] for at in pd.unique(strays.index[strays.index >= 0])]
    where = f"In {dataset.name}, “{column.name}” holds {quoted(texts, 4)} in {dataset.where(strays.index >= 0)}"
    if strays.ambiguous:
        return InputError(
            "unsettled",
            f"{where}. The file does not show whether that mark parts decimals or thousands.",
            "Choose the decimal mark.",
            [
                Fix("The decimal mark is a point", {"reading": {"decimal": "."}}),
                Fix("The decimal mark is a comma", {"reading": {"decimal": ","}}),
            ],
            keys=["reading.decimal"],
        )
    fixes = []
    replace = {"step": "replace", "column": column.name}
    if len(texts) <= MOST_FIXES:
        if numbers := {text: number for text in texts if (number := _number_in(text, column)) is not None}:
            examples = listed((f"“{text}” as {number_text(number)}" for text, number in numbers.items()), 2)
            fixes.append(Fix(f"Read {examples}", step={**replace, "values": numbers}))
        fixes.append(Fix("Treat the text as missing", step={**replace, "values": dict.fromkeys(texts)}))
    if len(pd.unique(column.values[:5000])) + len(texts) <= 15:
        fixes.append(Fix("Treat the column as categories", {"columns": {column.name: {"type": "category"}}}))
    return InputError(
        "unsettled",
        f"{where}, among numbers.",
        "Replace the text with a number or declare it missing.",
        fixes,
        keys=["steps"],
        column=column.name,
    )


def _number_in(text: str, column: Column) -> float | None:
    """None where taking the number alone could change its meaning, as that of “6 months” among years."""
    if not (parts := NUMBER_IN_TEXT.fullmatch(unicodedata.normalize("NFKC", text))):
        return None
    before, digits, after = (part.strip() for part in parts.groups())
    decimal = column.source.decimal if column.source else "."
    if re.fullmatch(EITHER_WAY, digits) and not (tallied(column)[0] % 1).any():  # among whole numbers it is thousands
        digits = re.sub("[.,]", "", digits)
    number = as_number(parse_numbers(pa.array([digits]), decimal)[0]) if digits.isascii() else None
    if number is None and not re.search(r"[.,]\d{3}", digits):  # the other mark, and no thousands
        number = as_number(digits.replace(",", "."))
    if number is None or not re.search(r"[^\W\d]|%", before + after):
        return number
    if spelling_key(after) == spelling_key(column.unit) != "" or after.casefold() in re.split(
        r"[\W_]+", column.name.casefold()
    ):
        return number
    if re.fullmatch(r"y(ea)?rs?\.?|y", after.casefold()) and not column.unit and AGE.fullmatch(column.name):
        after = ""  # which goes without saying
    is_another_unit = TIME_UNIT.fullmatch(after) or (column.unit and is_unit(after))
    values = tallied(column)[0]
    return number if not is_another_unit and len(values) and values[0] / 1.2 <= number <= 1.2 * values[-1] else None


def _two_sets(column: Column, options: ColumnOptions) -> tuple[Array, Array] | None:
    """A measurement's distinct values below and above their widest gap, unless the user has called both right."""
    values = tallied(column)[0]
    if (values < 0).any() or len(values := values[values > 0]) <= MANY_VALUES or values[0] in options.real:
        return None
    cut = int(np.argmax(values[1:] / values[:-1])) + 1
    return values[:cut], values[cut:]


def two_scales(dataset: Dataset, column: Column, options: ColumnOptions) -> InputError | None:
    """0.55 beside 55, which is how a spreadsheet stores 55%; or metres beside centimetres."""
    if not (sets := _two_sets(column, options)):
        return None
    small, large = sets
    is_apart = large[0] > 5 * max(small[-1], 1) and max(small[-1] / small[0], large[-1] / large[0]) < 20
    would_meet = 100 * small[0] <= 1.2 * large[-1] and large[0] <= 120 * small[-1]
    if not (is_apart and would_meet and (small % 1).any()):
        return None
    between = float(f"{np.sqrt(small[-1] * large[0]):.2g}")
    rows = (column.values > 0) & (column.values < between)
    multiply = Fix(
        f"Multiply those by 100: {small[0]:g} is {100 * small[0]:g}",
        {"columns": {column.name: {"times_100_below": between}}},
    )
    fixes = [
        multiply,
        Fix("Both are right as they stand", {"columns": {column.name: {"real": [*options.real, small[0]]}}}),
    ]
    remedy = ONE_SCALE
    if "/" in column.unit or BY_MOLES.search(column.title):  # the factor is near 100 only by chance
        cause, fixes = "They may be in two units, such as mg/dL and µmol/L.", fixes[1:]
        name = name_text(column.name)
        remedy = f"Correct the file, or compute a new column as IF({name} < {between:g}, {name} * the factor, {name})."
    elif small[-1] <= 1 or "%" in column.unit:
        cause = "A spreadsheet stores a typed 55% as 0.55."
    else:
        cause = "They may be in two units, such as m and cm."
    return InputError(
        "unsettled",
        f"In {dataset.name}, “{column.name}” holds values up to {small[-1]:g} in {dataset.where(rows)}, and "
        f"{large[0]:g} to {large[-1]:g} in the others. {cause}",
        remedy,
        fixes,
        keys=[f"columns.{column.name}.times_100_below", f"columns.{column.name}.real"],
        column=column.name,
        two_units=True,
    )


def tenfold_unit(dataset: Dataset, column: Column, options: ColumnOptions) -> InputError | None:
    """A haemoglobin in g/dL among those in g/L: two narrow sets of values, one a tenth of the other."""
    if not (sets := _two_sets(column, options)) or set(sets[1].tolist()) <= set(HIGH_CODES):
        return None
    small, large = sets
    are_narrow = max(small[-1] / small[0], large[-1] / large[0]) < 4 and min(len(small), len(large)) >= 3
    if not (are_narrow and large[0] > 3 * small[-1] and 7 < np.median(large) / np.median(small) < 14):
        return None
    between = float(f"{np.sqrt(small[-1] * large[0]):.2g}")
    sides = {"times_10_below": (column.values > 0) & (column.values < between), "tenth_above": column.values > between}
    key = min(sides, key=lambda side: sides[side].sum())
    rows, times = sides[key], RESCALINGS[key]
    rarer = np.unique(column.values[rows]).tolist()
    convert = Fix(f"Convert those: {rarer[0]:g} is {rarer[0] * times:g}", {"columns": {column.name: {key: between}}})
    real = list(dict.fromkeys([*options.real, small[0], *rarer[:MOST_WILD]]))  # or they would next be called wild
    keep = Fix("Both are right as they stand", {"columns": {column.name: {"real": real}}})
    return InputError(
        "unsettled",
        f"In {dataset.name}, “{column.name}” holds {rarer[0]:g} to {rarer[-1]:g} in {dataset.where(rows)}, about "
        f"{'a tenth of' if times > 1 else 'ten times'} its other values. They may be in another unit.",
        ONE_SCALE,
        [convert, keep],
        keys=[f"columns.{column.name}.{key}", f"columns.{column.name}.real"],
        column=column.name,
        two_units=True,
    )
