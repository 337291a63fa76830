"""Replace values, which also renames and merges levels."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field

from ...errors import listed
from ..dataset import Dataset
from ..kinds import with_default_kind
from ..options import Cell
from ..private import LONG_NUMBER, Private, private_in_cleaning, typed
from ..recoding import holds, replaced, with_grades_in_order
from ..words import as_text
from .step import Change, OneColumn, Options
from .writer import Writer


class Replace(OneColumn):
    step: Literal["replace"]
    values: dict[str, Cell | None] = Field(min_length=1)  # None makes a value missing

    @property
    def output(self) -> str:
        return self.column

    def apply(self, dataset: Dataset, options: Options) -> Dataset:
        column = replace(replaced(dataset.column(self.column), self.values), is_replaced=True)
        has_type = self.column in options and options[self.column].type
        return dataset.with_column(with_grades_in_order(column if has_type else with_default_kind(column)))

    def is_idle(self, dataset: Dataset) -> bool:
        return not any(holds(dataset.column(self.column), old) for old in self.values)

    def describe(self) -> str:
        changes = (
            f"{typed(old)} became {'missing' if new is None else typed(new)}" for old, new in self.values.items()
        )
        return f"In {self.column}, {listed(changes)}"

    def script(self, writer: Writer, before: Dataset, after: Dataset) -> Iterable[str]:
        return writer.changes(before.column(self.column), after.column(self.column))

    def with_values(self, change: Change) -> Self:
        pairs = {change(self.column, old): change(self.column, new) for old, new in self.values.items()}
        return self.model_copy(update={"values": pairs})

    def private(self, dataset: Dataset) -> list[Private]:
        # What a record number is corrected to is one too, but the group that a name is put into is not.
        changed = (each for old, each in self.values.items() if each is not None and old[:1] not in "<>≤≥")
        new = [each for each in changed if LONG_NUMBER.search(as_text(each))]
        return private_in_cleaning(dataset.column(self.column), [*self.values, *new])
