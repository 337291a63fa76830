"""Walk through the preparation as Oddsboard did it, and have a language write each move down."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data.checks.forms import INCOMPLETE, UNTICKED
from ...data.dataset import Column, Dataset
from ...data.prepare import Preparation, declaring, fit_step, new_columns, prepare
from ...data.private import tells_patients_apart
from ...data.steps.writer import Language, Writer

# R's reserved words, and the names that the scripts use themselves.
TAKEN = re.compile(
    "if|else|repeat|while|function|for|in|next|break|events|trials|y|weight|strata|stratum|unit|design_columns|.*_text"
)


@dataclass(frozen=True, eq=False)
class Replay:
    read: Dataset
    data: Preparation
    needed: tuple[str, ...]  # the prepared columns
    withheld: tuple[tuple[str, str], ...] = ()  # each column and value

    @cached_property
    def names(self) -> dict[str, str]:
        """A plain identifier for each column that the analysis needs, so that no name has to be quoted in a formula."""
        needed, found = list(self.needed), dict[str, str]()
        for step in reversed(self.data.steps):
            if step.losses or step.output in needed:
                needed += step.inputs
        for name in dict.fromkeys(needed):
            plain = "_".join(
                re.findall("[a-z0-9]+", unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower())
            )[:24]
            plain = plain if plain[:1].isalpha() else f"x{plain}"
            while TAKEN.fullmatch(plain) or plain in found.values():
                plain += "_"
            found[name] = plain
        return found

    def writer(self, language: Language) -> Writer:
        return Writer(language, self.names, self.withheld, self.data.columns)

    def preparation(self, writer: Writer) -> Iterator[str]:
        made = new_columns(self.data.steps)
        dataset = prepare(self.read, {name: each for name, each in self.data.columns.items() if name not in made}, [])
        for name in (name for name in self.names if name not in made):
            yield from _read(writer.language, self.names[name], self.read.column(name))
            yield from _unfilled_forms(writer.language, self.names[name], self.read.column(name))
            yield from writer.changes(self.read.column(name), dataset.column(name))
        for index in range(len(self.data.steps)):
            step, dataset = fit_step(dataset, self.data.columns, self.data.steps[index:], self.data.validation_rows)
            before, after = dataset, step.apply(dataset, self.data.columns)
            dataset = declaring(step, after, self.data.columns)
            if step.losses or step.output in self.names:
                yield from step.script(writer, before, after)
            for name in new_columns([step]) & set(self.names):
                yield from writer.changes(after.column(name), dataset.column(name))


def _read(language: Language, name: str, column: Column) -> Iterator[str]:
    source = column.source
    assert source
    text = language.text(source.position, source.marks)
    if column.kind != "number":
        labels = {
            code: level
            for code, level in zip(column.codes, column.levels, strict=False)
            if isinstance(code, str) and code != level
        }
        for pairs in () if tells_patients_apart(column) else (source.respelled, labels):
            text = language.recode(text, dict(pairs.items()), True) if pairs else text
        yield language.assign(name, text)
        return
    if column.strays:
        yield language.assign(f"{name}_text", text)
        text = language.column(f"{name}_text")
    number = language.number(text, source.decimal, source.suffix)
    yield language.assign(name, language.to_seven_digits(number) if source.single else number)


def _unfilled_forms(language: Language, name: str, column: Column) -> Iterator[str]:
    if column.source and (places := column.source.blank_if_zero):
        tests = (language.condition(language.text(at, ()), "is", ["0", "0.0", UNTICKED, INCOMPLETE]) for at in places)
        yield language.set_where(name, " & ".join(f"({test})" for test in tests), None)


def dropped_rows(read: Dataset) -> list[int]:
    """Blank rows and repeated headers between the first and last row of data."""
    return np.setdiff1d(np.arange(read.rows[0], read.rows[-1] + 1), read.rows, assume_unique=True).tolist()
