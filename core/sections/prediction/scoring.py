"""An unchanged model on another file: its columns are matched to the model's, and each row gets a risk."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...common import Array
from ...data.checks.problems import require_settled
from ...data.dataset import Column, Dataset, looked_up
from ...data.kinds import as_category, as_numbers, regrouped
from ...data.options import ColumnOptions
from ...data.prepare import Preparation, steps_for
from ...data.steps.cut import Cut
from ...data.steps.log import Log, without_refusal
from ...data.words import spelling_key
from ...design.coding import Variable
from ...design.plan import Plan
from ...design.question import Outcome
from ...errors import Fix, InputError, quoted
from .risk_model import Predictions, RiskModel, beyond_range

ABSURD_RANGES = 10  # a value this many of the model's ranges beyond it, such as an age of 999, gets no risk
FEWEST_TO_JUDGE = 10  # rows, to tell another unit from a few unusual patients


def needed_columns(model: RiskModel, dataset: Dataset) -> list[str]:
    return steps_for(model.steps, model.coding.by_name, dataset.columns)[1]


def matched(
    model: RiskModel, dataset: Dataset, sources: Mapping[str, str], choices: Plan, study: Plan | None = None
) -> tuple[Dataset, Plan]:
    """The file under the model's column names, and prepared as the model's was.

    `sources` names the file's column where it differs, and `choices` holds the user's own cleaning of this file.
    The outcome is made as in `study`, if the file has what it is made from, and the study's exclusions are repeated.
    """
    dataset = replace(
        dataset,
        columns={
            **dataset.columns,
            **{name: replace(dataset.column(source), name=name) for name, source in sources.items()},
        },
    )
    dataset = _with_known_levels(dataset, model)
    filters = study.data.conditions if study else []
    for_study = [
        *(_outcome_to_make(study, dataset) if study else ()),
        *(name for step in filters for name in step.inputs),
    ]
    recipe = study.data if study and for_study else model
    steps, needed = steps_for(recipe.steps, [*model.coding.by_name, *for_study], dataset.columns)
    # Groups of equal size keep the cut points of the model's own patients.
    settled = {step.output: step for step in model.steps if isinstance(step, Cut)}
    steps = [*(settled.get(step.output, step) if isinstance(step, Cut) else step for step in steps), *filters]
    steps = list(map(without_refusal, steps))
    carried = {
        name: ColumnOptions(**each.cleaning)
        for name, each in recipe.columns.items()
        if name in {*needed, *(name for step in steps for name in step.inputs)}
    }
    own = choices.to_keys()
    own_steps = own.pop("steps", [])
    plan = Plan(data=Preparation(columns=carried, steps=tuple(steps))).changed(**own)
    for step in own_steps:
        plan = plan.fixed(Fix("", step=step))
    return plan.data.apply(dataset), plan


def _outcome_to_make(study: Plan, dataset: Dataset) -> Sequence[str]:
    """The study's outcome columns, if the file has all that they are made from."""
    columns = study.question.outcome_columns
    return columns if set(steps_for(study.data.steps, columns, dataset.columns)[1]) <= set(dataset.columns) else []


def _with_known_levels(dataset: Dataset, model: RiskModel) -> Dataset:
    """So that “sex is Male” can be judged in a file of women, and in one that has only the codes."""
    columns = dict(dataset.columns)
    by_key = {spelling_key(name): name for name in columns}
    for source in model.sources:
        if name := by_key.get(spelling_key(source.name)):
            column, known = as_category(columns[name]), source.as_column()
            places = [known.find(level) for level in column.levels]
            if source.codes and None not in places:
                at = [place for place in places if place is not None]
                column = regrouped(column, [source.levels[each] for each in at], [source.codes[each] for each in at])
            absent = [at for at, level in enumerate(source.levels) if column.find(level) is None]
            codes = (*column.codes, *((source.codes or source.levels)[at] for at in absent)) if column.codes else ()
            columns[name] = replace(column, levels=(*column.levels, *(source.levels[at] for at in absent)), codes=codes)
    return replace(dataset, columns=columns)


def unseen_levels(dataset: Dataset, variable: Variable) -> list[str]:
    column, known = as_category(dataset.column(variable.name)), variable.as_column()
    return [
        level for level, count in zip(column.levels, column.counts, strict=True) if count and known.find(level) is None
    ]


def _level_positions(dataset: Dataset, column: Column, variable: Variable) -> Array:
    if len(column.levels) > 1000 or (unseen := unseen_levels(dataset, variable)):
        unseen = list(column.levels) if len(column.levels) > 1000 else unseen
        where = dataset.where(np.isin(column.values, list(map(column.levels.index, unseen[:1000]))))
        raise InputError(
            "unseen_level",
            f"In {dataset.name}, “{column.name}” has {quoted(unseen)} ({where}), which the model has never seen.",
            f"The model knows {quoted(variable.levels, 12)}. Recode the whole column to those, since a code that both "
            "use may not mean the same, or leave those rows out.",
            column=column.name,
        )
    # A labelled level is matched by its label alone, since another file may use the same codes otherwise.
    known = variable.as_column()
    return looked_up(np.array([known.find(level) for level in column.levels], float), column.values)


def categories_in(model: RiskModel, dataset: Dataset) -> list[Variable]:
    """Those that may have no new level. A file that has a Yes/No predictor need not have what it was made from."""
    return [each for each in model.categories if each not in model.sources or each.name in dataset.columns]


def _refuse_another_unit(dataset: Dataset, column: Column, variable: Variable, options: ColumnOptions) -> None:
    values, (low, high) = column.values[column.present], variable.span
    if options.unit or not len(values) or low < 0:
        return
    # One unit has many spellings, so the numbers must disagree too.
    renamed = column.unit and variable.unit and spelling_key(column.unit) != spelling_key(variable.unit)
    if renamed and not variable.typical / 1.5 <= np.median(values) <= variable.typical * 1.5:
        problem = f"is in {column.unit}, and the model's is in {variable.unit}"
    elif len(values) >= FEWEST_TO_JUDGE and (values.max() < low / 2 or values.min() > 2 * high):
        problem = f"lies far outside the model's range ({low:g} to {high:g}) in every row, as if in another unit"
    else:
        return
    fix = Fix("The unit is the same", {"columns": {variable.name: {"unit": variable.unit or "units"}}})
    raise InputError(
        "another_unit", f"In {dataset.name}, “{column.name}” {problem}.", "Convert it to the model's unit.", [fix]
    )


def _logged_measurements(model: RiskModel, dataset: Dataset, others: Collection[str]) -> Iterator[Variable]:
    """Those that the file has, but for `others`, each with its own unit and range."""
    for logged in model.coding.variables:
        source, _ = model.logarithm(logged.name) or ("", 0)
        if logged.base and source in dataset.columns and source not in others:
            low, high, typical = logged.measured(np.array([*logged.span, logged.typical])).tolist()
            yield Variable(name=source, title=source, unit=logged.unit, span=(low, high), typical=typical)


def without_logarithm(model: RiskModel, dataset: Dataset) -> dict[str, Array]:
    """For each measurement whose logarithm the model takes, the rows where it is 0 or less."""
    names = (step.column for step in model.steps if isinstance(step, Log) and step.column in dataset.columns)
    return {dataset.column(name).title: as_numbers(dataset.column(name)).values <= 0 for name in names}


def score(model: RiskModel, dataset: Dataset, plan: Plan) -> Predictions:
    """`dataset` and `plan` are as `matched` returns them."""
    values, absurd = model_values(model, dataset, plan)
    predictions = model.predict(values, len(dataset.rows))
    predictions.extrapolated[np.isnan(predictions.risk) & ~absurd] = False  # it has no risk for another reason
    for risks in (predictions.risk, predictions.low, predictions.high):
        risks[absurd] = np.nan
    return predictions


def model_values(model: RiskModel, dataset: Dataset, plan: Plan) -> tuple[dict[str, Array], Array]:
    """The second marks the rows with an absurd value."""
    ids = dataset.columns.get(model.one_row_for or "")
    if ids and len(np.unique(ids.values[ids.present])) < ids.present.sum():
        problem = f"The model is of one row for each {ids.name}, and {dataset.name} has several."
        raise InputError("not_patients", problem, "Give each patient one row, with the summaries that the model uses.")
    values, absurd = {}, np.zeros(len(dataset.rows), bool)
    for variable in categories_in(model, dataset):
        require_settled(dataset, replace(dataset.column(variable.name), strays=None), ColumnOptions(missing=()))
        values[variable.name] = _level_positions(dataset, as_category(dataset.column(variable.name)), variable)
    # A height in metres must not hide in the top group of BMI.
    measured = {each.name: each for each in model.measurements if each.name in dataset.columns}
    for variable in _logged_measurements(model, dataset, measured):
        column = as_numbers(dataset.column(variable.name))
        _refuse_another_unit(dataset, column, variable, plan.data.options(variable.name))
    for name, variable in (measured | model.coding.by_name).items():
        if variable.levels:
            continue
        column = as_numbers(dataset.column(name))
        seen_before = not beyond_range(variable, column.values).any()  # a 99 within the model's range is no code
        require_settled(dataset, column, ColumnOptions(missing=()) if seen_before else plan.data.options(name))
        _refuse_another_unit(dataset, column, variable, plan.data.options(name))
        values[name], (low, high) = column.values, variable.span
        absurd |= np.abs(column.values - np.clip(column.values, low, high)) > ABSURD_RANGES * (high - low)
    return values, absurd


def outcome_for(study: Dataset, outcome: Outcome, dataset: Dataset) -> Outcome | None:
    """The study's outcome, for another file that has its columns. The event carries over only with the same coding."""
    if not set(outcome.columns) <= set(dataset.columns):
        return None
    if outcome.column is None:
        return outcome
    own, other = (as_category(each.column(outcome.column)) for each in (study, dataset))
    same = all(own.find(level) is not None for level, count in zip(other.levels, other.counts, strict=True) if count)
    return outcome if same else outcome.model_copy(update={"event": None})
