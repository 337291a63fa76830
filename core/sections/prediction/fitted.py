"""An analysis's model as it was fitted, and its risks for rows that are prepared as its own were."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...analysis import Analysis
from ...common import Array, remembered
from ...data.dataset import Dataset
from ...data.kinds import as_numbers
from ...data.prepare import new_columns, steps_for
from ...data.steps.collapse import Collapse
from ...data.steps.conditions import Define
from ...data.steps.formulas import Compute
from ...data.steps.log import Log
from ...data.steps.replace import Replace
from ...data.steps.step import Step
from ...design.coding import Coding, Values, Variable
from ...design.outcome import Counts, outcome_counts
from ...design.variables import coded
from ...estimators.estimator import RISK
from ...estimators.result import Result
from ...numerics.likelihood import SMALLEST_P
from ...numerics.mixed import mean_risk
from ...numerics.sandwich import Satterthwaite, nested
from ...present.prose import event_words
from .inputs import as_input, can_be_asked
from .risk_model import RiskModel, SavedColumn

MOST_SOURCE_LEVELS = 20  # past this a new level, such as one more diagnosis, is to be expected


@remembered
def fitted_model(analysis: Analysis) -> RiskModel:
    analysis.require([RISK], "A patient's risk")
    analysis = analysis.prediction_basis
    result, plan = analysis.result.risk_result, analysis.plan
    steps, sources = steps_for(analysis.dataset.settled_steps, result.coding.by_name)
    needed = {*result.coding.by_name, *sources, *(name for step in steps for name in step.inputs)}
    defining = {step.column for step in steps if isinstance(step, Define) and step.when in ("is", "is not")}
    computing = [analysis.dataset.column(name) for step in steps if isinstance(step, Compute) for name in step.inputs]
    defining |= {each.name for each in computing if each.kind == "category" and (each.value_labels or not each.codes)}
    defining -= new_columns(steps)
    inputs = [analysis.dataset.column(name) for name in sources] if computing else []
    summarising = (step for step in plan.data.steps if isinstance(step, Collapse) and needed & set(step.summaries))
    # A column that was changed again afterwards no longer shows the levels that the step saw.
    defining -= {step.column for step in plan.data.steps if isinstance(step, Replace) and step not in steps}
    df = result.parts[0].saved_degrees_of_freedom()
    return RiskModel(
        oddsboard_model=1,
        event=analysis.event_noun if (words := event_words(analysis)) == "the outcome" else words,
        patients=result.sample.patients,
        events=result.sample.event_count,
        link=result.link,
        method=result.method,
        level=result.level,
        df=None if isinstance(df, Satterthwaite) else df,
        satterthwaite=df if isinstance(df, Satterthwaite) else None,
        intercept_sd=_intercept_sd(result),
        coding=_as_measured(analysis, steps),
        columns={name: SavedColumn(**each.cleaning) for name, each in plan.data.columns.items() if name in needed},
        steps=tuple(steps),
        sources=tuple(
            Variable(name=column.name, title=column.title, levels=column.levels, codes=column.codes)
            for column in map(analysis.dataset.column, sorted(defining - set(result.coding.by_name)))
            if 0 < len(column.levels) <= MOST_SOURCE_LEVELS
        ),
        inputs=tuple(as_input(analysis, column) for column in inputs) if can_be_asked(inputs, plan.data.steps) else (),
        date_inputs=tuple(column.name for column in inputs if column.kind == "date"),
        one_row_for=next((step.by for step in summarising), None),
        unfilled_forms=plan.data.reading.unfilled_forms,
        estimates=tuple(result.estimates.tolist()),
        covariance=nested(result.covariance),
    )


def _as_measured(analysis: Analysis, steps: Sequence[Step]) -> Coding:
    """A risk model shows a logarithm as its measurement, with that one's unit and median."""
    coding = analysis.result.coding
    variables = dict(coding.by_name)
    for step in (step for step in steps if isinstance(step, Log) and step.name in variables):
        measured, logged = as_input(analysis, as_numbers(analysis.dataset.column(step.column))), variables[step.name]
        typical = np.clip(logged.entered(measured.typical), *logged.span) if measured.typical > 0 else logged.typical
        variables[step.name] = logged.model_copy(update={"unit": measured.unit, "typical": float(typical)})
    return coding.with_fields(variables=tuple(variables.values()), aliases=coding.aliases)


def _intercept_sd(result: Result) -> float:
    return float(np.mean([part.intercept_sd for part in result.parts]))


def values_in(coding: Coding, dataset: Dataset) -> dict[str, Array]:
    """A level that the model never saw counts as missing."""
    columns = {name: dataset.column(name) for name in coding.by_name}
    return {name: coded(coding.by_name[name], column, column.values) for name, column in columns.items()}


def risks_in(result: Result, dataset: Dataset) -> Array:
    """(rows,) NaN where the model gives none."""
    result = result.risk_result
    values, rows = values_in(result.coding, dataset), len(dataset.rows)
    eta = np.where(result.coding.supported(values, rows), result.coding.matrix(values, rows) @ result.estimates, np.nan)
    return np.clip(mean_risk(result.link, eta, _intercept_sd(result)), SMALLEST_P, 1 - SMALLEST_P)


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows of a dataset that have an outcome and all that a model needs."""

    dataset: Dataset
    used: Array  # (rows of the dataset,)
    values: Values  # this and the rest are of the rows used
    events: Array
    trials: Array

    @classmethod
    def of(cls, dataset: Dataset, counts: Counts, coding: Coding, values: Values, usable: Array | bool = True) -> Self:
        used = usable & ~np.isnan(counts.events) & (counts.trials > 0) & coding.supported(values, len(dataset.rows))
        for name in coding.by_name:
            used &= ~np.isnan(values[name])
        own = {name: each[used] for name, each in values.items()}
        return cls(dataset, used, own, counts.events[used], counts.trials[used])

    def eta(self, model: RiskModel) -> Array:
        return model.coding.matrix(self.values, len(self.events)) @ model.estimates

    def risks(self, model: RiskModel) -> Array:
        return np.clip(model.risk(self.eta(model)), SMALLEST_P, 1 - SMALLEST_P)


@remembered
def own_patients(analysis: Analysis) -> Cohort:
    """The model's own, but for any whose values were imputed."""
    dataset, coding, analysed = analysis.dataset, analysis.result.coding, analysis.analysed_rows()
    return Cohort.of(dataset, outcome_counts(dataset, analysis.plan), coding, values_in(coding, dataset), analysed)
