"""A plan's rows and their coding, from a prepared dataset."""

import numpy as np

from ..common import Array, side_by_side
from ..data.dataset import Dataset
from ..errors import Fix, InputError, corrects_data
from .coding import MISSING_LEVEL, Coding, Variable, get_indicator_name
from .outcome import Counts
from .plan import Plan
from .sample import Sample, group_numbers, usable_rows
from .survey import with_survey
from .variables import check_predictor, coded, make_variable


def check_columns(dataset: Dataset, plan: Plan, counts: Counts) -> None:
    """Raise InputError if a predictor, or the column of centres, cannot enter a model."""
    for name in plan.model.predictors:
        check_predictor(dataset, plan, name, counts.layout == "patients")
    if not (centres := plan.question.centres):
        return
    fixes = [Fix(f"Make no allowance for {centres} as centres", {"centres": None})]
    if centres in (*plan.model.predictors, *plan.question.grouping):
        problem = f"“{centres}” names the centres, and is also a predictor or the clusters."
        raise InputError("combination", problem, "Use it in one role only.", fixes, keys=["centres"])
    try:
        check_predictor(dataset, plan, centres, counts.layout == "patients")
    except InputError as error:
        error.fixes = (*filter(corrects_data, error.fixes), *fixes)
        raise


def _fill_covariate(variable: Variable, values: Array, trials: Array) -> tuple[Variable, dict[str, Array]]:
    """Give the missing `values` a level of their own, or the mean and an indicator (White and Thompson, 2005)."""
    name, is_missing = variable.name, np.isnan(values)
    if not variable.levels:
        mean = np.average(values[~is_missing], weights=trials[~is_missing])
        return variable, {name: np.where(is_missing, mean, values), get_indicator_name(name): 1.0 * is_missing}
    if MISSING_LEVEL not in variable.levels:
        variable = variable.model_copy(update={"levels": (*variable.levels, MISSING_LEVEL), "codes": ()})
    return variable, {name: np.where(is_missing, variable.levels.index(MISSING_LEVEL), values)}


def sample_and_coding(dataset: Dataset, plan: Plan, counts: Counts) -> tuple[Sample, Coding, Array]:
    """`plan` has no `auto` in `missing`, and its columns have passed `check_columns`.

    The third value is (rows of the dataset,): whether each is used.
    """
    used = usable_rows(dataset, plan, counts)
    rows = slice(None) if used.all() else used
    events, trials, study_patients = counts.events[rows], counts.trials[rows], counts.patients
    if not 0 < events.sum() < trials.sum():
        raise InputError(
            "one_outcome",
            f"{'All' if events.any() else 'None'} of the {trials.sum():,.0f} patients with complete values had the "
            f"event ({counts.event}).",
            "A model needs patients with and without it. Check the outcome, the exclusions and the missing values.",
        )

    def predictor(name: str) -> tuple[Variable, dict[str, Array]]:
        column = dataset.column(name)
        variable = make_variable(column, plan, study_patients, rows)
        values = coded(variable, column, column.values[rows])
        if plan.model.missing == "indicator" and np.isnan(values).any():
            return _fill_covariate(variable, values, trials)
        return variable, {name: values}

    question, predictors = plan.question, side_by_side(predictor, plan.model.predictors, len(trials))
    centres, values = predictor(question.centres) if question.centres else (None, {})
    for _, columns in predictors:
        values |= columns
    groupings = (question.random_intercept or question.cluster, question.strata)
    weights, survey = with_survey(dataset, plan, used) if question.survey_columns else (None, None)
    clusters, strata = (survey.units, None) if survey else (group_numbers(dataset, name, used) for name in groupings)
    sample = Sample(np.flatnonzero(used), events, trials, values, counts.layout, clusters, strata, weights, survey)
    coding = Coding(
        variables=tuple(variable for variable, _ in predictors),
        interactions=plan.model.interactions,
        intercept=strata is None,
        centres=centres,
        missing_indicators=tuple(variable.name for variable, columns in predictors if len(columns) > 1),
    )
    return sample, coding, used
