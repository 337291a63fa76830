"""A survey's weights, strata and sampling units. Rows that an analysis leaves out stay in the design."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..common import Array, remembered
from ..data.checks.problems import require_settled
from ..data.dataset import Dataset
from ..data.kinds import as_numbers
from ..data.options import ColumnOptions
from ..data.prepare import Preparation, new_columns, prepare, steps_for
from ..data.words import number_text
from ..errors import Fix, InputError, counted
from .plan import Plan

# A patient's own weight is none of these.
WEIGHT_NAME = re.compile(
    r"(sampl\w*|survey|svy|design|final|person|probability|post.?strat\w*|p)[ _.-]?(weights?|wg?t)\d*"
    r"|wt(mec|int|saf|dr)\w*|_?(llcp|disc|trend|per|pat)(wt|weight)\w*|wtfa\w*",
    re.IGNORECASE,
)
BARE_WEIGHT = re.compile(r"w|wg?t|weights?", re.IGNORECASE)
STRATUM_NAME = re.compile(r"(\w*[ _.])?(strat(a|um)\w*|sdmvstra|ststr|pstrat)", re.IGNORECASE)
UNIT_NAME = re.compile(r"\w*psu\w*", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Survey:
    units: Array  # (rows used,) each one's sampling unit
    stratum_of_unit: Array
    units_in_stratum: Array  # in the whole file

    def take(self, rows: Array) -> Survey:
        return replace(self, units=self.units[rows])

    @cached_property
    def sizes(self) -> tuple[int, int]:
        """The units and the strata that hold an analysed row."""
        present = np.flatnonzero(np.bincount(self.units))
        return len(present), len(np.unique(self.stratum_of_unit[present]))

    @property
    def df(self) -> int:
        return self.sizes[0] - self.sizes[1]

    def covariance(self, contributions: Array) -> Array:
        """Of the column totals of (rows used, m), for units drawn with replacement within strata."""
        sizes, strata = self.units_in_stratum, self.stratum_of_unit
        totals = np.array([np.bincount(self.units, column, len(strata)) for column in contributions.T])
        of_strata = np.array([np.bincount(strata, own, len(sizes)) for own in totals])
        return totals * (sizes / (sizes - 1))[strata] @ totals.T - of_strata / (sizes - 1) @ of_strata.T


def sampling_weights(dataset: Dataset, name: str) -> Array:
    column = as_numbers(dataset.column(name))
    require_settled(dataset, column, ColumnOptions(missing=()))
    if (negative := column.values < 0).any():
        value = number_text(column.values[negative.argmax()])
        problem = f"In {dataset.name}, the weight “{name}” is {value} in {dataset.where(negative)}."
        raise InputError("impossible_weight", problem, "A sampling weight cannot be below 0. Correct the file.")
    return column.values.astype(float)


def with_survey(dataset: Dataset, plan: Plan, used: Array) -> tuple[Array, Survey]:
    """The weights of the rows used, with a mean of 1, and their design."""
    question = plan.question
    for name in question.survey_columns:
        if (lacking := used & ~dataset.column(name).present).any():
            step = {"step": "exclude", "column": name, "when": "is missing", "reason": "not in the survey's design"}
            problem = (
                f"In {dataset.name}, “{name}” is missing in {dataset.where(lacking)}, and the survey's design needs it."
            )
            raise InputError(
                "no_design", problem, "Fill it in, or leave those rows out.", [Fix("Leave them out", step=step)]
            )
    weights = sampling_weights(dataset, question.weights)[used] if question.weights else np.ones(int(used.sum()))
    names = (question.sampling_strata, question.cluster)
    whole, read = dataset, dataset.origin
    if read and len(read.rows) > len(dataset.rows):
        whole = _before_exclusions(read, plan.data.model_dump_json(), names)
    return weights / weights.mean(), _design(whole, pd.Index(whole.rows).get_indexer(dataset.rows[used]), *names)


@remembered
def _before_exclusions(read: Dataset, preparation: str, names: tuple[str | None, ...]) -> Dataset:
    data = Preparation.model_validate_json(preparation)
    making = steps_for(data.steps, filter(None, names))[0]
    steps = [step for step in data.steps if step in making or step.step in ("join", "collapse")]
    unmade = new_columns(data.steps) - new_columns(steps)
    return prepare(read, {name: each for name, each in data.columns.items() if name not in unmade}, steps)


def _design(whole: Dataset, positions: Array, strata: str | None, cluster: str | None) -> Survey:
    rows = len(whole.rows)
    stratum = pd.factorize(whole.column(strata).values)[0] if strata else np.zeros(rows, int)
    cluster_of_row = pd.factorize(whole.column(cluster).values)[0] if cluster else np.arange(rows)
    # The numbers of the units may start again in each stratum.
    unit, distinct = pd.factorize(
        np.where((stratum < 0) | (cluster_of_row < 0), np.nan, stratum * float(rows) + cluster_of_row)
    )
    stratum_of_unit = (distinct // rows).astype(int)
    sizes = np.bincount(stratum_of_unit)
    if (lonely := sizes[stratum[positions]] == 1).any():
        where = (
            f"Stratum {whole.column(strata).texts(positions[lonely][:1])[0]} of “{strata}”" if strata else "The file"
        )
        problem = f"{where} has a single sampling unit, from which no variance can be found."
        raise InputError("lone_cluster", problem, "Merge it with a like stratum, or open the survey's whole file.")
    survey = Survey(unit[positions], stratum_of_unit, np.maximum(sizes, 2))
    if survey.df < 1:
        problem = f"The analysed rows lie in {counted(survey.sizes[0], 'sampling unit')}, one to a stratum."
        raise InputError("few_clusters", problem, "That leaves no degrees of freedom. Analyse a wider group.")
    return survey


def unused_weights(dataset: Dataset, plan: Plan) -> list[str]:
    """The columns that look like a sampling weight, if the plan names none."""
    has_units = any(map(UNIT_NAME.fullmatch, dataset.columns))
    named = (
        name for name in dataset.columns if WEIGHT_NAME.fullmatch(name) or (has_units and BARE_WEIGHT.fullmatch(name))
    )
    columns = (dataset.columns[name] for name in named if name not in plan.required and not plan.question.weights)
    return [each.name for each in columns if each.kind == "number" and np.nanmax(each.values, initial=0) > 0]


def design_columns(dataset: Dataset) -> tuple[str | None, ...]:
    """Those that are named like a survey's strata, and like its sampling units."""
    return tuple(next(filter(form.fullmatch, dataset.columns), None) for form in (STRATUM_NAME, UNIT_NAME))


def survey_question(dataset: Dataset, plan: Plan) -> InputError | None:
    """Of a file that has the look of a weighted survey."""
    weights = unused_weights(dataset, plan)
    if not weights or any(plan.data.options(name).ordinary for name in weights):
        return None
    stratum, unit = design_columns(dataset)
    design = {
        "sampling_strata": stratum or plan.question.sampling_strata,
        "random_intercept": None,
        "cluster": unit or plan.question.cluster,
    }
    rest = f", strata “{stratum}”" * bool(stratum) + f", units “{unit}”" * bool(unit)
    fixes = [Fix(f"It is a survey: weights “{name}”{rest}", {"weights": name, **design}) for name in weights[:3]]
    return InputError(
        "survey",
        f"In {dataset.name}, “{weights[0]}” looks like a survey's sampling weight.",
        "Without its weights, an analysis describes the sample and not the population. Say which is meant.",
        [*fixes, Fix("Analyse it unweighted", {"columns": {weights[0]: {"ordinary": True}}})],
        keys=["weights", f"columns.{weights[0]}.ordinary"],
        column=weights[0],
    )
