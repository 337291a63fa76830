"""Take a number's logarithm."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from ...errors import InputError
from ..dataset import Column, Dataset
from ..recoding import numbers_of
from .step import Derivation, OneColumn, Step
from .writer import Writer

LOGARITHMS = {"e": np.log, "2": np.log2, "10": np.log10}


def logarithm_name(base: str) -> str:
    return f"{'natural' if base == 'e' else f'base-{base}'} logarithm"


class Log(Derivation, OneColumn):
    step: Literal["log"]
    base: Literal["e", "2", "10"] = "e"
    not_positive: Literal["refuse", "missing"] = "refuse"

    def derive(self, dataset: Dataset) -> Column:
        numbers = numbers_of(dataset.column(self.column))
        if self.not_positive == "missing":
            numbers = np.where(numbers > 0, numbers, np.nan)
        if (numbers <= 0).any():
            raise InputError(
                "no_logarithm",
                f"“{self.column}” is zero or negative in {dataset.where(numbers <= 0)}, where it has no logarithm.",
                "Replace or exclude those values first, or use a spline.",
            )
        source = dataset.column(self.column).title
        return Column(self.name, "number", LOGARITHMS[self.base](numbers), logarithm_of=(source, self.base))

    def describe(self) -> str:
        return f"{self.name} is the {logarithm_name(self.base)} of {self.column}"

    def in_methods(self, title: Callable[[str], str], dataset: Dataset) -> str:
        return f"{title(self.column)} was analysed as its {logarithm_name(self.base)}"

    def expression(self, writer: Writer, dataset: Dataset) -> str:
        value = writer.numbers(dataset.column(self.column))
        if self.not_positive == "missing":
            value = writer.either(r=f"replace({value}, {value} <= 0, NA)", python=f"{value}.where({value} > 0)")
        call = f"log{self.base.strip('e')}({value})"
        return writer.either(r=call, python=f"np.{call}")


def without_refusal(step: Step) -> Step:
    """For scoring, where a value of 0 costs its own patient a risk, and not the whole file."""
    return step.model_copy(update={"not_positive": "missing"}) if isinstance(step, Log) else step
