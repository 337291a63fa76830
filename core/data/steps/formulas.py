"""Steps that are written as a formula: compute a column, or include or exclude rows."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np

from ...errors import counted
from ..checks.codes import MANY_VALUES, tallied
from ..checks.identifiers import is_identifier
from ..checks.problems import require_settled
from ..dataset import Column, Dataset
from ..formula.evaluation import Evaluation
from ..formula.syntax import Formula, compared_values, names_in, with_values
from ..options import ColumnOptions
from ..private import Private, as_private, has_many_values
from .conditions import Filtering
from .step import Change, Derivation, Options, Step
from .writer import Writer


class ByFormula(Step):
    formula: Formula
    needs_formulas: ClassVar[bool] = True

    @property
    def inputs(self) -> tuple[str, ...]:
        return names_in(self.formula)

    def with_values(self, change: Change) -> Self:
        return self.model_copy(update={"formula": with_values(self.formula, change)})

    def private(self, dataset: Dataset) -> list[Private]:
        found = []
        for name, comparison, value in compared_values(self.formula):
            column = dataset.column(name)
            if is_identifier(column) or (comparison in ("=", "<>") and has_many_values(column)):
                found += as_private(column, [value.value])
        return found


class Compute(Derivation, ByFormula):
    step: Literal["compute"]

    def make(self, dataset: Dataset, options: Options) -> Dataset:
        evaluation = Evaluation(self.formula, dataset, options)
        column = evaluation.column(self.name)[0]
        failed = int((evaluation.failed & ~column.present).sum())
        remark = f"It has no value, as after a division by zero, in {counted(failed, 'row')}" * bool(failed)
        return replace(dataset.with_column(column), remark=remark)

    def converts_units(self, made: Column) -> bool:
        """As IF(creatinine < 15, creatinine * 88.4, creatinine) does."""
        is_measurement = made.kind == "number" and len(tallied(made)[0]) > MANY_VALUES
        return is_measurement and len(set(self.inputs)) == 1 and any(compared_values(self.formula))

    def describe(self) -> str:
        return f"{self.name} was computed as {self.formula.removeprefix('=').strip()}"

    def in_methods(self, title: Callable[[str], str], dataset: Dataset) -> str:
        words = re.sub(r"\[([^\]]+)\]", r"\1", self.describe())
        return re.sub(r" ?\^ ?2(?![\d.])", "²", words).replace(" * ", " × ")

    def expression(self, writer: Writer, dataset: Dataset) -> str:
        return Evaluation(self.formula, dataset, writer.options, writer).column(self.name)[1]


class FilterByFormula(Filtering, ByFormula):
    def __str__(self) -> str:
        return self.formula.removeprefix("=").strip()

    def apply(self, dataset: Dataset, options: Options) -> Dataset:
        for name in self.inputs:
            require_settled(dataset, dataset.column(name), options.get(name) or ColumnOptions())
        truth = np.broadcast_to(Evaluation(self.formula, dataset, options).truth().values, len(dataset.rows))
        return self.filtered(dataset, truth == 1, np.isnan(truth))

    def script(self, writer: Writer, before: Dataset, after: Dataset) -> Iterable[str]:
        return [self.keeping(writer, f"{Evaluation(self.formula, before, writer.options, writer).truth().code} == 1")]
