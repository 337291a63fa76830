"""Put a category's levels in order. The first becomes its reference."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, Self

from pydantic import Field

from ...errors import InputError, listed
from ..dataset import Dataset
from ..options import Cell
from ..private import Private, private_in_cleaning, typed
from ..recoding import reordered
from .step import Change, OneColumn, Options
from .writer import Writer


class Order(OneColumn):
    step: Literal["order"]
    levels: tuple[Cell, ...] = Field(min_length=1)

    def apply(self, dataset: Dataset, options: Options) -> Dataset:
        column = dataset.column(self.column)
        if column.kind != "category":
            raise InputError("wrong_kind", f"“{column.name}” has no levels to order.", "Make it a category first.")
        first = [position for level in self.levels if (position := column.find(level)) is not None]
        order = list(dict.fromkeys([*first, *range(len(column.levels))]))
        return dataset.with_column(replace(reordered(column, order), ordered=True))

    def describe(self) -> str:
        return f"The levels of {self.column} were ordered {listed(map(typed, self.levels), 12)}"

    def script(self, writer: Writer, before: Dataset, after: Dataset) -> Iterable[str]:
        return ()  # a script names each predictor's levels where it fits

    def with_values(self, change: Change) -> Self:
        return self.model_copy(update={"levels": tuple(change(self.column, each) for each in self.levels)})

    def private(self, dataset: Dataset) -> list[Private]:
        return private_in_cleaning(dataset.column(self.column), self.levels)
