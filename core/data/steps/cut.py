"""Cut a number into ordered groups."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ...common import Array
from ...errors import InputError, listed
from ..dataset import Column, Dataset
from ..recoding import numbers_of
from ..words import number_text
from .step import Derivation, OneColumn
from .writer import Writer


class Cut(Derivation, OneColumn):
    step: Literal["cut"]
    at: tuple[float, ...] = Field(default=(), max_length=50)  # each point starts a new group
    groups: int | None = Field(default=None, ge=2, le=20)  # of equal size, where the points are not given

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if bool(self.at) == bool(self.groups):
            raise ValueError("give either “at” or “groups”")
        if any(low >= high for low, high in pairwise(self.at)):
            raise ValueError("the cut points must rise")
        return self

    @property
    def learns_from_data(self) -> bool:
        return self.groups is not None

    def settled(self, dataset: Dataset) -> Self:
        if not self.groups:
            return self
        numbers = numbers_of(dataset.column(self.column))
        numbers = numbers[~np.isnan(numbers)]
        points = np.quantile(numbers, np.arange(1, self.groups) / self.groups) if len(numbers) else numbers
        # Ties can make two quantiles one, or leave nobody below the first.
        if not (at := tuple(_short(point, numbers) for point in np.unique(points).tolist() if point > numbers.min())):
            raise InputError(
                "too_few_values",
                f"“{self.column}” has too few different values for {self.groups} groups.",
                "Give the cut points.",
            )
        return self.model_copy(update={"at": at, "groups": None})

    def describe_parameters(self, fitted: Self) -> str:
        description = f"The cut points were {listed(map(number_text, fitted.at), 20)}"
        if len(fitted.levels) < (self.groups or 0):
            description += f", and ties left {len(fitted.levels)} groups"
        return description

    @property
    def levels(self) -> tuple[str, ...]:
        texts = [number_text(point) for point in self.at]
        return (f"< {texts[0]}", *(f"{low} to < {high}" for low, high in pairwise(texts)), f"≥ {texts[-1]}")

    def derive(self, dataset: Dataset) -> Column:
        numbers = numbers_of(dataset.column(self.column))
        values = np.where(np.isnan(numbers), np.nan, np.searchsorted(self.at, numbers, side="right"))
        return Column(self.name, "category", values.astype(np.float32), self.levels, ordered=True)

    def describe(self) -> str:
        where = (
            f"into {self.groups} groups at its quantiles"
            if self.groups
            else f"at {listed(map(number_text, self.at), 12)}"
        )
        return f"{self.column} was cut {where} to make {self.name}"

    def in_methods(self, title: Callable[[str], str], dataset: Dataset) -> str:
        unit, points = f" {dataset.column(self.column).unit}".rstrip(), list(map(number_text, self.at))
        if len(points) == 1:
            return f"{title(self.column)} was grouped as under {points[0]}{unit} or {points[0]} and over"
        where = f"into {self.groups} groups at its quantiles" if self.groups else f"at {listed(points, 50)}{unit}"
        if self.name in dataset.learned_in_development:
            where += " in the development cohort, and the validation cohort at the same points"
        return f"{title(self.column)} was divided {where}"

    def expression(self, writer: Writer, dataset: Dataset) -> str:
        value = writer.numbers(dataset.column(self.column))
        points, levels = writer.language.vector(self.at), writer.language.vector(self.levels)
        return writer.either(
            r=f"{levels}[findInterval({value}, {points}) + 1]",
            python=f"pd.cut({value}, [-np.inf, *{points}, np.inf], right=False, labels={levels}).astype(object)",
        )


def _short(point: float, numbers: Array) -> float:
    """With as few digits, from four up, as part these patients in the same way."""
    below = np.count_nonzero(numbers < point)
    rounded = (float(f"{point:.{digits}g}") for digits in range(4, 12))
    return next((each for each in rounded if np.count_nonzero(numbers < each) == below), point)
