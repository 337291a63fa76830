"""Values that may stand for “missing” and not for themselves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ... import limits
from ...common import Array, remembered
from ..cells import FEW
from ..dataset import Column, Dataset
from ..kinds import as_numbers, unlabelled_codes
from ..options import Cell
from ..words import as_number, yes_no
from .identifiers import is_identifier
from .wild import Wild, wild_values

HIGH_CODES = (999999, 99999, 9999, 9998, 8888, 999.9, 999, 998, 997, 888, 777, 99.99, 99.9, 99, 98, 97, 88, 77, 9)
LOW_CODES = (-99999, -9999, -999, -99, -88, -9, -8, -7, -1)
SURVEY_CODES = (7, 8, 66, *HIGH_CODES)
MISSING_WORDS = (
    r"missing|unknown|refused|declined|no (answer|data|response|information)|n/a|(do not|don.?t) know|unrecorded"
    r"|not[ _-]?(recorded|known|done|applicable|available|measured|collected|stated|reported|assessed|tested"
    r"|documented)"
    r"|unbekannt|keine angabe|inconnue?|non renseignée?|desconocid[oa]|onbekend|sconosciuto|неизвестно|不详|不明"
)
MISSING_LABEL = re.compile(MISSING_WORDS, re.IGNORECASE)
MISSING_LEVEL = re.compile(
    rf"(-?\d+[\W_]+)?({MISSING_WORDS}|lost to (f/?u|follow[ -]?up)|ltfu"
    r"|unkn?|nask|asku|pending|n[./]?[dk]|dk|k\.a|\?+)\.?",
    re.IGNORECASE,
)
SAMPLED_ROWS = 5000
MANY_VALUES = 10  # a column with more is a measurement


@dataclass(frozen=True)
class Suspects:
    values: tuple[Cell, ...]
    evidence: str  # follows "which"


def suspects_in(dataset: Dataset, column: Column) -> Iterator[Suspects]:
    yield from _on_its_own(column)
    if dataset.missing_codes and column.kind == "number" and not is_identifier(column) and column.present.any():
        for end in (float(np.nanmin(column.values)), float(np.nanmax(column.values))):
            if end in (*HIGH_CODES, *LOW_CODES) and dataset.missing_codes.get(end, column.name) != column.name:
                yield Suspects((end,), f"means missing in “{dataset.missing_codes[end]}”")


@remembered
def _on_its_own(column: Column) -> list[Suspects]:
    if column.kind == "date" or len(column.levels) > limits.LEVELS:  # names or free text, which no model takes
        return []
    found = [
        Suspects(suspect_codes(column), "looks like a code for a missing value"),
        Suspects(unlabelled_codes(as_numbers(column)) if column.codes else (), "has no label, unlike its other codes"),
        Suspects(_missing_words(column), "may mean that the value is missing"),
        Suspects(_codes_among_words(column), "is a code among words, and may need merging with one of them"),
    ]
    if column.kind == "number" and not is_identifier(column):
        values, counts = tallied(column)
        rules = (_past_a_gap, _far_off_zero, _spike)
        found += [each for rule in rules if len(values) > 2 and (each := rule(values, counts))]
    if wild := wild_in(column):
        found.append(
            Suspects(wild.values, f"lies far from its other values ({wild.others[0]:g} to {wild.others[1]:g})")
        )
    return [each for each in found if each.values]


@remembered
def tallied(column: Column) -> tuple[Array, Array]:
    """A number's distinct values and their counts. Those of a large measurement are from a sample of its rows."""
    step = 1 + len(column.values) // SAMPLED_ROWS
    values, counts = np.unique(column.values[::step], return_counts=True)
    if step > 1 and len(values) <= MANY_VALUES:
        values, counts = np.unique(column.values, return_counts=True)
    return values[~np.isnan(values)], counts[~np.isnan(values)]


@remembered
def wild_in(column: Column) -> Wild | None:
    wild = wild_values(column.values) if column.kind == "number" else None
    return None if wild is None or is_identifier(column) else wild


def _missing_words(column: Column) -> tuple[str, ...]:
    seen = (level for level, count in zip(column.levels, column.counts, strict=True) if count) if column.levels else ()
    return tuple(level for level in seen if MISSING_LEVEL.fullmatch(level))


def _codes_among_words(column: Column) -> tuple[str, ...]:
    """1 and 2 beside Male and Female, or U beside Yes and No."""
    if column.codes or column.ordered:
        return ()
    words = [level for level in column.levels if len(level) > 1 and level.isalpha()]
    codes = tuple(each for each in column.levels if each.isdecimal() or (each.upper() == "U" and yes_no(words)))
    return codes if len(words) > 1 and len(words) + len(codes) == len(column.levels) <= FEW else ()


def _past_a_gap(values: Array, counts: Array) -> Suspects | None:
    """Codes 1, 2 and then 7 and 9. A real count thins out before its first gap, and a code does not."""
    if len(values) > MANY_VALUES or (values % 1).any() or values[0] not in (0, 1):
        return None
    run = int(np.argmax(np.diff(values, append=np.inf) > 1)) + 1
    if not 1 < run <= FEW or run == len(values) or values[run] - values[run - 1] < 3:
        return None
    stops_short = counts[run - 1] >= max(8, 0.08 * counts.sum())
    if stops_short and (np.isin(values[run:], SURVEY_CODES).all() or counts[run:].sum() <= 0.03 * counts.sum()):
        return Suspects(
            tuple(values[run:].tolist()), f"stands apart from its codes {values[0]:g} to {values[run - 1]:g}"
        )
    return None


def _far_off_zero(values: Array, counts: Array) -> Suspects | None:
    """A BMI of 0. Where zeros are real, as in pack-years, they are many or the other values come near."""
    if values[0] != 0 or len(values) <= MANY_VALUES or counts[0] > counts.sum() / 3:
        return None
    median, top = np.quantile(values[1:], (0.5, 0.99), weights=counts[1:], method="inverted_cdf")
    is_far = values[1] > max(median / 4, top / 8) and values[1] > 5 * np.median(np.diff(values[1:]))
    return Suspects((0,), f"lies far below its other values ({values[1]:g} to {values[-1]:g})") if is_far else None


def _spike(values: Array, counts: Array) -> Suspects | None:
    """A usual code inside the real range, and many times as common as any value near it."""
    for at in np.flatnonzero(np.isin(values, (*HIGH_CODES, *LOW_CODES)) & (np.abs(values) >= 99)).tolist():
        near = np.delete(counts[max(at - 10, 0) : at + 11], min(at, 10))
        if len(values) > MANY_VALUES and counts[at] > 2 + 3 * near.max():
            return Suspects((float(values[at]),), "is far commoner than any value near it, as a code for missing is")
    return None


@remembered
def suspect_codes(column: Column) -> tuple[float, ...]:
    """Usual codes for a missing value that lie far outside the column's other values."""
    if column.kind == "number":
        values = column.values
        labelled = (code for code, label in column.value_labels.items() if MISSING_LABEL.search(label))
        suspects = [code for code in labelled if (values == code).any()]
        return (*suspects, *_far_off(values[~np.isin(values, suspects)] if suspects else values))
    if len(column.levels) <= 2:
        return ()
    if column.codes and all(isinstance(code, float) for code in column.codes):
        far = _far_off(np.repeat(column.codes, np.minimum(column.counts, 3)))
        return tuple(code for code in far if MISSING_LABEL.search(column.value_labels.get(code, "missing")))
    numbers = [as_number(level) for level, count in zip(column.levels, column.counts, strict=True) if count]
    among_words = [number for number in numbers if number is not None]
    is_code = all(number in (*HIGH_CODES, *LOW_CODES) and (number >= 99 or number <= -9) for number in among_words)
    return tuple(among_words) if is_code and numbers.count(None) > 1 else ()


def _far_off(values: Array) -> list[float]:
    suspects: list[float] = []
    for sign, codes in ((1, HIGH_CODES), (-1, LOW_CODES)):
        extreme = np.fmax.reduce if sign > 0 else np.fmin.reduce
        rest, peeled = values, []
        while len(rest) and (code := float(extreme(rest))) in codes:
            repeats = int((rest == code).sum())
            rest = rest[sign * rest < sign * code]
            peeled.append(code)
            if len(rest) and _is_far(code, repeats, float(rest.min()), float(rest.max())):
                suspects += peeled
                values, peeled = rest, []
    return suspects


def _is_far(code: float, repeats: int, low: float, high: float) -> bool:
    if low == high:
        return False
    gap = (code - high if code > 0 else low - code) / (high - low)
    if code == 9:
        return low >= 0 and (high <= 3 or (high <= 5 and (low >= 1 or repeats > 2) and (high - low).is_integer()))
    if code < 0:
        return low >= 0 or (gap > 1 and code <= -9)
    if code in (77, 88, 97, 98):
        return gap > 2
    return gap > 0.5 or (repeats > 2 and gap > 0.2)
