"""Rows that sum or summarise others. Counted as patients, they would make every interval too narrow.

A word alone never removes a row, for SD may be stable disease and Total an operation. A row goes when its numbers
bear the word out, or when it is plainly not shaped like the others. What remains in doubt is asked about.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
import pyarrow.compute as pc

from ..common import Array, remembered
from ..errors import Fix, InputError
from .cells import FEW
from .grid import Grid, cells_at, is_word, mostly_numbers
from .numerals import LOOKS_NUMERIC, parse_numbers
from .options import Reading
from .words import TOTAL

Summary = Callable[[Array], float]
Verdict = Literal["data", "doubt", "total"]
SEARCHED_CELLS = 30_000  # a larger table is searched at its ends only
EDGE, SAMPLED_ROWS = 8, 60
STATISTICS: dict[str, Summary] = {
    **dict.fromkeys(("mean", "average", "avg", "mittelwert", "moyenne", "media"), np.mean),
    **dict.fromkeys(("sd", "stdev", "std dev", "standard deviation"), lambda values: values.std(ddof=1)),
    **dict.fromkeys(("n", "count"), len),
    **dict.fromkeys(("min", "minimum", "lowest", "youngest"), np.min),
    **dict.fromkeys(("max", "maximum", "highest", "oldest"), np.max),
    "median": np.median,
    "%": lambda values: 100 * np.mean(values),
}


def _summary_named(cell: str) -> Summary | None:
    return np.sum if TOTAL.search(cell) else STATISTICS.get(cell.lower().replace(".", "").rstrip(":"))


def _has_fraction(cell: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]*[.,](?![0-9]{3}$)[0-9]*[1-9][0-9]*", cell))


@dataclass(frozen=True)
class _Agreement:
    """How many of a row's numbers equal their column's summary, lie near it, or are counts far from it."""

    exact: int
    near: int
    far: int
    trivial: int  # equal, but proving nothing alone: one value and zeros, or patient 3 after 1 and 2


@dataclass(frozen=True, eq=False)
class _Table:
    grid: Grid
    body: Array

    @cached_property
    def sample(self) -> list[list[str]]:
        return self.grid.rows_at(self.body[:-1][:SAMPLED_ROWS])

    @cached_property
    def usual_columns(self) -> list[tuple[str, ...]]:
        """The first rows' cells by column, without the rows that might be summaries."""
        rows = [row for row in self.sample if not any(len(cell) > 1 and _summary_named(cell) for cell in row)]
        return list(zip(*(rows if len(rows) > 1 else self.sample), strict=True))

    @remembered
    def numbers(self, column: int) -> Array:
        """With the decimal mark that reads most of them. In a count such as 1.204, either mark parts thousands."""
        texts = pc.utf8_trim_whitespace(cells_at(self.grid.columns[column], self.body)).combine_chunks()
        readings = (parse_numbers(texts, mark) for mark in ".,")
        return min(readings, key=lambda numbers: (np.isnan(numbers).sum(), np.count_nonzero(numbers % 1 > 0)))

    @property
    def is_small(self) -> bool:
        return len(self.body) * len(self.grid.columns) <= SEARCHED_CELLS or len(self.body) <= 2 * EDGE

    @remembered
    def places(self, column: int, cell: str) -> Array:
        same = pc.equal(pc.utf8_trim_whitespace(cells_at(self.grid.columns[column], self.body)), cell)
        return np.flatnonzero(same.fill_null(False).to_numpy())

    @remembered
    def marks_subtotals(self, column: int, cell: str) -> bool:
        """Whether most of a word's rows sum the rows since the one before. Chance does that once, not each time."""
        everything, adds_up = np.ones(len(self.body), bool), []
        for before, at in pairwise([-1, *self.places(column, cell)[:EDGE].tolist()]):
            if at - before > 2:
                row = self.grid.rows_at(self.body[at : at + 1])[0]
                found = self.agreement(at, row, _within(everything, before + 1, at), np.sum)
                adds_up.append(found.exact > 0 and found.exact + found.trivial >= found.near + found.far)
        return sum(adds_up) > max(1, len(adds_up) / 2)

    def edges_or_all(self) -> Iterator[tuple[int, list[str]]]:
        count = len(self.body)
        for start, end in [(0, count)] if self.is_small else [(0, 1), (count - EDGE, count)]:
            yield from enumerate(self.grid.rows_at(self.body[start:end]), start)

    def label(self, row: list[str]) -> tuple[int, Summary] | None:
        """Not a word in a mostly empty column, which is a comment or a note beside the table."""
        for column, (cell, usual) in enumerate(zip(row, self.usual_columns, strict=True)):
            summary = _summary_named(cell) if cell else None
            if summary and (not any(row[:column]) or usual.count("") < len(usual) / 2):
                return column, summary
        return None

    def oddities(self, at: int, row: list[str]) -> int:
        """In how many ways a row differs in shape from the others."""
        pairs = list(zip(row, self.usual_columns, strict=True))
        numeric = [(cell, usual) for cell, usual in pairs if mostly_numbers(usual)]
        return sum(
            (
                any(is_word(cell) and cell not in usual for cell, usual in numeric),
                any(_has_fraction(cell) and not any(map(_has_fraction, usual)) for cell, usual in numeric),
                any(not cell and all(usual) for cell, usual in pairs),
                at >= len(self.body) - EDGE and bool((np.diff(self.body[: at + 1][-EDGE:]) > 1).any()),
            )
        )

    def is_remark(self, at: int, row: list[str], title: str) -> bool:
        """Of a row under a total, such as “Mortality, 0.41”: a new word and a rate, shaped unlike the others."""
        return (
            bool(title)
            and self.oddities(at, row) > 0
            and all(title not in usual for usual in self.usual_columns)
            and any(map(_has_fraction, row))
        )

    def agreement(self, at: int, row: list[str], others: Array, summary: Summary) -> _Agreement:
        exact = trivial = near = far = 0
        for column, cell in enumerate(row):
            if not LOOKS_NUMERIC.fullmatch(cell):
                continue
            numbers = self.numbers(column)
            own, parts = numbers[at], numbers[others & ~np.isnan(numbers)]
            if len(parts) < 2 or (parts == own).all():  # the label of its block
                continue
            gap, decimals = abs(summary(parts) - own), len(re.split("[.,]", cell)[-1]) if own % 1 else 0
            matches = gap <= 0.501 / 10 ** min(decimals, 6)
            if matches and summary is not np.sum:  # any 0 or 1 is the rounded mean or the extreme of its column
                exact += own not in parts or len(np.unique(parts[:1000])) > min(FEW, len(parts) - 1)
            elif matches:
                several = int(np.count_nonzero(parts) > 1 and not np.array_equal(parts, [1, 2]))
                exact, trivial = exact + several, trivial + (not several)
            elif gap < 0.2 * abs(own):
                near += 1
            else:
                far += not _has_fraction(cell)  # a rate is no sum
        return _Agreement(exact, near, far, trivial)


def total_rows(grid: Grid, name: str, body: Array, reading: Reading) -> dict[int, str]:
    """Each one's position in the grid, and its label."""
    table, found, is_data, block_start = _Table(grid, body), {}, np.ones(len(body), bool), 0
    told = {row - 1 for row in (reading.first_row, reading.last_row) if row}
    for at, row in table.edges_or_all():
        label, at_end = table.label(row), at in (0, len(body) - 1)
        title = row[label[0]] if label else next(filter(is_word, row), "")
        if title in reading.not_totals or body[at] in told:
            continue
        if at >= len(body) - EDGE and at and not is_data[at - 1] and table.is_remark(at, row, title):
            is_data[at], found[int(body[at])] = False, title
        if not (label or at_end) or not is_data[at]:
            continue
        blocks = [_within(is_data, start, at) for start in {block_start, 0}] if at else [_within(is_data, 1, len(body))]
        verdict = _labelled(table, at, row, blocks, *label) if label else _unlabelled(table, at, row, blocks)
        if verdict == "doubt" and title not in reading.totals:
            answer = {"totals": [*reading.totals, title], "not_totals": reading.not_totals}
            raise InputError(
                "unclear_rows",
                f"In {name}, row {body[at] + 1}{f' (“{title}”)' * bool(title)} may be data or a summary of other rows.",
                "Say which it is.",
                [Fix("It is a summary", {"reading": answer}), as_data(reading, [title])],
                keys=["reading.totals"],
            )
        if verdict != "data":
            is_data[at], block_start, found[int(body[at])] = False, at + 1, title
    return found


def _within(marked: Array, start: int, end: int) -> Array:
    return np.pad(marked[start:end], (start, len(marked) - end))


def as_data(reading: Reading, titles: list[str]) -> Fix:
    return Fix("It is data: keep it", {"reading": {"not_totals": [*reading.not_totals, *titles]}})


def _best(table: _Table, at: int, row: list[str], blocks: list[Array], summary: Summary) -> _Agreement:
    found = (table.agreement(at, row, block, summary) for block in blocks)
    return max(found, key=lambda each: (each.exact, each.near))


def _labelled(table: _Table, at: int, row: list[str], blocks: list[Array], column: int, summary: Summary) -> Verdict:
    is_sum, among_numbers = summary is np.sum, mostly_numbers(table.usual_columns[column])
    is_level = not among_numbers and len(table.places(column, row[column])) > 1
    leads = among_numbers or not any(row[:column])  # as a patient's word seldom does
    if is_level and not (is_sum and (table.is_small or _could_be_sum(row, table.sample))):
        return "data"
    if is_sum and table.is_small and table.marks_subtotals(column, row[column]):
        return "total"
    found = _best(table, at, row, blocks, summary)
    misses = found.near + found.far
    if is_level:  # an operation's name, unless this one row is plainly a sum
        return (
            "total"
            if found.exact > misses and (found.exact > 1 or (not misses and table.oddities(at, row)))
            else "data"
        )
    odd, borne_out = table.oddities(at, row), found.exact > 0 and found.exact + found.trivial > misses
    if borne_out and odd:
        return "total"
    if borne_out:
        return "total" if is_sum and (leads or (not misses and found.exact + found.trivial > 1)) else "doubt"
    if odd and leads and (at == 0 or at >= len(table.body) - EDGE):
        return "total" if odd > 1 else "doubt"
    return "doubt" if is_sum and found.exact + found.near >= max(found.far, 2 - leads) else "data"


def _unlabelled(table: _Table, at: int, row: list[str], blocks: list[Array]) -> Verdict:
    odd = table.oddities(at, row)
    if odd > 1 and (means := _best(table, at, row, blocks, np.mean)).exact > max(1, means.near + means.far):
        return "total"
    # A control group is often as large as two others together.
    if (at == 0 and len(table.body) < 4) or not _could_be_sum(row, table.sample[1:] if at == 0 else table.sample):
        return "data"
    found = _best(table, at, row, blocks, np.sum)
    named = any(map(is_word, row))
    only_sums = found.exact and not (found.near or found.far or named)
    if only_sums and (odd or (found.exact > 2 and at > 3)):
        return "total"
    if not (named or odd) and any(set(usual) == {cell} for cell, usual in zip(row, table.usual_columns, strict=True)):
        return "data"  # one more dose, given to as many as the others
    sums = found.exact + (found.trivial if found.exact and named else 0)
    return "doubt" if sums > max(1, found.far) and not found.near else "data"


def _could_be_sum(row: list[str], sample: list[list[str]]) -> bool:
    """A sum is no smaller than its first parts, which rules out nearly every row without reading whole columns."""

    def whole(cell: str) -> int:
        found = re.match("[0-9]{1,15}", re.sub("[.,' ](?=[0-9]{3}([^0-9]|$))", "", cell))  # without thousands marks
        return int(found[0]) if found else 0

    large = [whole(cell) >= sum(whole(other[at]) for other in sample) for at, cell in enumerate(row) if whole(cell)]
    return any(large) and sum(large) >= len(large) / 2  # a rate beside the counts is no sum
