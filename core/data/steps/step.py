"""What every preparation step can do."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from ...common import Array
from ...errors import InputError
from ...values import Value
from ..checks.problems import doubt
from ..dataset import Column, Dataset
from ..options import ColumnOptions, Name
from ..private import Private
from .writer import Writer

Options = Mapping[str, ColumnOptions]
Change = Callable[[str, Any], Any]  # of a column's name and a value that was typed for it


class Step(Value):
    """Its fields are its keys in the analysis file."""

    step: str
    needs_formulas: ClassVar[bool] = False  # its script calls the functions of the formula language

    @property
    @abstractmethod
    def inputs(self) -> tuple[str, ...]:
        """The columns that it reads."""

    @property
    def output(self) -> str | None:
        """The column whose values it makes or changes."""
        return None

    @property
    def losses(self) -> tuple[str, ...]:
        """Each reason for which it removes rows. `apply` adds a count of each to the dataset's `removed`."""
        return ()

    def uses(self, column: str) -> bool:
        return column in self.inputs

    def is_idle(self, dataset: Dataset) -> bool:
        """Whether it finds nothing to change, and so is not to be described as done."""
        return False

    @property
    def learns_from_data(self) -> bool:
        """Whether `settled` estimates parameters from the rows. `prepare` applies the step that `settled` returns."""
        return False

    def describe_parameters(self, fitted: Self) -> str:
        """Return a sentence, without its full stop, on the parameters of `fitted`, which `settled` returned."""
        return ""

    def settled(self, dataset: Dataset) -> Self:
        """With whatever it takes from these patients written down, so that it treats any others alike."""
        return self

    def find_input_doubt(self, dataset: Dataset, options: Options) -> InputError | None:
        """Return the first unanswered question about the values of its input columns."""
        doubts = (doubt(dataset, dataset.column(name), options.get(name) or ColumnOptions()) for name in self.inputs)
        return next(filter(None, doubts), None)

    def joined(self, later: Step) -> Self | None:
        """Itself with the other's choices added, if the two are to be one step."""
        return None

    def check(self, read: Dataset) -> None:
        """Refuses if it cannot be meant for this file, which is as read."""

    @abstractmethod
    def apply(self, dataset: Dataset, options: Options) -> Dataset: ...

    @abstractmethod
    def describe(self) -> str:
        """A sentence, without its full stop."""

    def in_methods(self, title: Callable[[str], str], dataset: Dataset) -> str:
        """The same for the manuscript, where it defines one of the model's columns. `dataset` is prepared."""
        return ""

    @abstractmethod
    def script(self, writer: Writer, before: Dataset, after: Dataset) -> Iterable[str]:
        """The lines that do the same in R or Python."""

    def with_values(self, change: Change) -> Self:
        """With each cell value that the user typed into it changed, as when a report withholds some."""
        return self

    def private(self, dataset: Dataset) -> list[Private]:
        """Those of its values that could identify a patient."""
        return []


class Derivation(Step):
    """A step that makes a new column."""

    name: Name

    @property
    def output(self) -> str:
        return self.name

    def in_methods(self, title: Callable[[str], str], dataset: Dataset) -> str:
        return self.describe()

    def converts_units(self, made: Column) -> bool:
        """Whether it may have put a column of two units on one scale. What it made is then judged afresh."""
        return False

    def derive(self, dataset: Dataset) -> Column:
        raise NotImplementedError

    def expression(self, writer: Writer, dataset: Dataset) -> str:
        """The new column, in R or Python."""
        raise NotImplementedError

    def make(self, dataset: Dataset, options: Options) -> Dataset:
        """In place of `derive`, for a step that needs the columns' options or has something to remark."""
        return dataset.with_column(self.derive(dataset))

    def apply(self, dataset: Dataset, options: Options) -> Dataset:
        if self.name in dataset.columns:
            raise InputError(
                "name_taken", f"There is already a column “{self.name}”.", "Give the new column another name."
            )
        inherited = self.find_input_doubt(dataset, options)
        try:
            made = self.make(dataset, options)
            column = made.columns[self.name]
            is_answered = inherited and inherited.facts.get("two_units") and self.converts_units(column)
            return made.with_column(replace(column, inherited_doubt=None if is_answered else inherited))
        except InputError as error:
            raise inherited or error from None  # a code such as −9 is the likelier cause

    def script(self, writer: Writer, before: Dataset, after: Dataset) -> Iterable[str]:
        return [writer.language.assign(writer.names[self.name], self.expression(writer, before))]


class OneColumn(Step):
    """A step that reads one column."""

    column: Name

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.column,)


def quick_to_hash(ids: Array) -> Array:
    """IDs as integers, if they are all whole and none is missing."""
    return ids.astype(np.int64) if np.array_equal(np.floor(ids), ids) else ids
