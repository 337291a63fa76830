"""Replay the user's cleaning on a dataset. The dataset as read is never changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..common import remembered
from ..errors import InputError
from ..values import Value
from .dataset import Column, Dataset
from .development import build_order_error, find_development_rows
from .kinds import as_category, as_numbers, with_default_kind
from .options import RESCALINGS, Cell, ColumnOptions, Name, Reading
from .private import private_in_cleaning, refuse_withheld
from .recoding import filled, holds, replaced, rescaled, with_grades_in_order
from .steps.collapse import Collapse
from .steps.conditions import Filter
from .steps.join import Join, with_joins
from .steps.log import without_refusal
from .steps.registry import AnyStep
from .steps.step import Derivation, Options, Step
from .words import as_number, as_text, spelling_key

DEFAULT = ColumnOptions()


def prepare(
    dataset: Dataset, options: Options, steps: Sequence[Step], validation_rows: Filter | None = None
) -> Dataset:
    """Missing codes and types first, then the steps in order. No step learns from rows that meet `validation_rows`."""
    origin, dataset = dataset, with_joins(dataset, steps)
    for step in steps:
        step.check(dataset)
    columns = dict(dataset.columns)
    for name in {*options, *(name for step in steps for name in step.inputs)} - new_columns(steps) - set(columns):
        # A saved model's spelling of a name wins over a new file's.
        column = dataset.column(name)
        columns = {name if spelling_key(old) == spelling_key(name) else old: kept for old, kept in columns.items()}
        columns[name] = column
    dataset = replace(dataset, columns={name: _declared(column, options) for name, column in columns.items()})
    declared = {
        number: name for name, each in options.items() for code in each.missing or () if (number := as_number(code))
    }
    dataset = replace(dataset, file_rows=dataset.rows, missing_codes={**dataset.missing_codes, **declared})
    private, idle, remarks, settled = [], set[object](), [], []
    for at, step in enumerate(steps):
        private += step.with_values(refuse_withheld).private(dataset)
        idle |= {at} if step.is_idle(dataset) else set()
        fitted, dataset = fit_step(replace(dataset, remark=""), options, steps[at:], validation_rows)
        dataset = declaring(fitted, fitted.apply(dataset, options), options)
        remarks.append(dataset.remark)
        settled.append(fitted)
    for name, chosen in options.items():
        codes = [refuse_withheld(name, code) for code in (*(chosen.missing or ()), *chosen.real)]
        private += private_in_cleaning(columns.get(name) or dataset.column(name), codes)
        idle |= {(name, code) for code in chosen.missing or () if name in columns and not holds(columns[name], code)}
    return replace(
        dataset,
        origin=origin,
        private=tuple(dict.fromkeys(private)),
        idle=frozenset(idle),
        remarks=tuple(remarks),
        settled_steps=tuple(settled),
    )


def fit_step(
    dataset: Dataset, options: Options, remaining_steps: Sequence[Step], validation_rows: Filter | None
) -> tuple[Step, Dataset]:
    """Return `remaining_steps[0]` with its parameters estimated, and `dataset` with the record of that estimation."""
    step = remaining_steps[0]
    if not step.learns_from_data:
        return step, dataset
    development = validation_rows and _select_development_rows(dataset, options, remaining_steps, validation_rows)
    try:
        fitted = step.settled(development or dataset)
    except InputError as error:
        raise step.find_input_doubt(dataset, options) or error from None  # a code such as −9 is the likelier cause
    if not development:
        return fitted, replace(dataset, remark=step.describe_parameters(fitted))
    remark = f"{step.describe_parameters(fitted)}, from the development rows only"
    outputs = dataset.learned_in_development | new_columns([step])
    return fitted, replace(dataset, remark=remark, learned_in_development=outputs)


def _select_development_rows(
    dataset: Dataset, options: Options, remaining_steps: Sequence[Step], validation_rows: Filter
) -> Dataset | None:
    """Return the inputs of `remaining_steps[0]` in the development rows, or None if that step is to use every row.

    It uses every row if `validation_rows` is defined from its own output, or is invalid. `for_development` refuses the
    latter, so that the data can still be shown and corrected.
    """
    step, *later_steps = remaining_steps
    id_columns = [later.by for later in later_steps if isinstance(later, Collapse)]
    defining_steps, sources = steps_for(remaining_steps, [validation_rows.column, *id_columns])
    if step in defining_steps:
        return None
    try:
        source_dataset = _select_columns(dataset, sources)
    except InputError:
        return None

    def apply_step(later: Step, current: Dataset) -> Dataset:
        return declaring(later, without_refusal(later.settled(current)).apply(current, options), options)

    required_steps = [later for later in later_steps if later in defining_steps or isinstance(later, Collapse)]
    try:
        is_development = find_development_rows(source_dataset, required_steps, validation_rows, apply_step)
    except InputError as error:
        skipped_filters = [later for later in later_steps if later.losses and later not in required_steps]
        if required_steps and skipped_filters:
            raise build_order_error(step, error) from None
        return None
    if not is_development.any():
        return None
    return _select_columns(dataset, step.inputs).keeping(is_development)


def _select_columns(dataset: Dataset, names: Iterable[str]) -> Dataset:
    return replace(dataset, columns={name: dataset.column(name) for name in names})


def new_columns(steps: Iterable[Step]) -> set[str]:
    return {step.name for step in steps if isinstance(step, Derivation)}


def declaring(step: Step, dataset: Dataset, options: Options) -> Dataset:
    """With the options of the column that a step has just made, if it made one."""
    if not isinstance(step, Derivation):
        return dataset
    return dataset.with_column(_declared(dataset.columns[step.name], options))


def _declared(column: Column, options: Mapping[str, ColumnOptions]) -> Column:
    chosen = options.get(column.name, DEFAULT)
    if chosen.blank is not None:
        column = filled(column, chosen.blank)
    for key, limit in chosen.rescalings.items():
        column = rescaled(as_numbers(column), RESCALINGS[key], limit, chosen.missing or ())
    if chosen.missing or chosen.type:
        column = _typed(column, chosen.missing or (), chosen.type)
    else:
        column = _as_read(column) or column
    column = with_grades_in_order(column)
    if chosen.label is None and chosen.unit is None:
        return column
    return replace(
        column, label=column.label if chosen.label is None else chosen.label, unit=chosen.unit or column.unit
    )


@remembered
def _as_read(column: Column) -> Column | None:
    typed = with_default_kind(column)
    return None if typed is column else typed  # remembering the column itself would keep it alive


def _typed(column: Column, missing: Sequence[Cell], kind: str | None) -> Column:
    if missing:
        column = replaced(column, {as_text(code): None for code in missing})
    if kind is None:
        return with_default_kind(column)
    return as_numbers(column) if kind == "number" else as_category(column)


def steps_for[StepType: Step](
    steps: Sequence[StepType], names: Iterable[str], present: Iterable[str] = ()
) -> tuple[list[StepType], list[str]]:
    """The steps that make or change some columns, and the columns that they start from. `present` need no making."""
    needed, have, chosen = list(names), set(map(spelling_key, present)), []
    for step in reversed(steps):
        if step.output in needed and not (isinstance(step, Derivation) and spelling_key(step.name) in have):
            needed = [source for name in needed for source in (step.inputs if name == step.output else [name])]
            chosen.append(step)
    return chosen[::-1], list(dict.fromkeys(needed))


class Preparation(Value):
    """How a file becomes the study's table."""

    reading: Reading = Reading()
    columns: dict[Name, ColumnOptions] = {}
    steps: tuple[AnyStep, ...] = ()
    validation_rows: Filter | None = None  # derived from the question by `with_validation_rows`, and never saved

    def options(self, column: str) -> ColumnOptions:
        return self.columns.get(column, DEFAULT)

    @property
    def conditions(self) -> list[Step]:
        """The inclusions and exclusions that other patients can be put to, which those by row cannot."""
        return [step for step in self.steps if step.losses and step.inputs]

    def apply(self, dataset: Dataset) -> Dataset:
        return prepare(dataset, self.columns, self.steps, self.validation_rows)

    def with_validation_rows(self, exclusion: Filter) -> Preparation:
        """Return a copy whose steps do not learn from rows that meet `exclusion`; `self` if no step learns."""
        if not any(step.learns_from_data for step in self.steps):
            return self
        return self.model_copy(update={"validation_rows": exclusion})

    def adding(self, new: Step) -> list[Step]:
        """The steps with one more. A value is put right before anything is made from its column."""
        steps = list(self.steps)
        for at, step in enumerate(steps):
            if joined := step.joined(new):
                return [*steps[:at], joined, *steps[at + 1 :]]
        if isinstance(new, Join):
            steps.insert(sum(isinstance(step, Join) for step in steps), new)
            return steps
        if (name := new.output) is None or name not in new.inputs:
            return [*steps, new]
        made = next((at + 1 for at, step in enumerate(steps) if name in new_columns([step])), 0)
        uses = (at for at, step in enumerate(steps) if at >= made and step.uses(name) and step.output != name)
        steps.insert(next(uses, len(steps)), new)
        return steps
