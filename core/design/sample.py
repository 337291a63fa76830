"""The rows that an analysis uses, and why the others are left out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..common import Array
from ..data.checks.problems import require_settled
from ..data.dataset import Dataset
from ..data.kinds import as_numbers
from ..data.options import ColumnOptions
from ..errors import Finding, Fix, InputError, counted, listed
from .outcome import Counts, Layout
from .plan import Plan
from .survey import Survey


@dataclass(frozen=True, eq=False)
class Sample:
    positions: Array  # (rows,) in the prepared dataset
    events: Array
    trials: Array  # the denominator of `events`, above 0; a patient row has 1
    values: Mapping[str, Array]  # per predictor
    layout: Layout
    clusters: Array | None = None  # (rows,) numbered from 0
    strata: Array | None = None
    weights: Array | None = None  # how many times each row counts; None for once
    survey: Survey | None = None  # the weights are then its own, and count no patients

    @cached_property
    def patients(self) -> int:
        return int((self.trials if self.survey else self.weighted(self.trials)).sum())

    @cached_property
    def event_count(self) -> int:
        return int((self.events if self.survey else self.weighted(self.events)).sum())

    @property
    def rarer_outcome(self) -> int:
        """The events or, if they are fewer, the patients without one. It limits what a model can learn."""
        return min(self.event_count, self.patients - self.event_count)

    @cached_property
    def event_rate(self) -> float:
        return float(self.weighted(self.events).sum() / self.weighted(self.trials).sum())

    @cached_property
    def telling_sets(self) -> Array:
        """(matched sets,) whether each holds both a case and a control."""
        assert self.strata is not None
        cases = np.bincount(self.strata, self.events)
        return (cases > 0) & (cases < np.bincount(self.strata, self.trials))

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def by_outcome(self) -> Sample:
        """Each row as two, its events and then its non-events, which are single patients weighted by their number."""
        rows, counts = len(self.events), (self.weighted(self.events), self.weighted(self.trials - self.events))
        doubled, events = self.take(np.tile(np.arange(rows), 2)), np.repeat([1.0, 0.0], rows)
        return replace(doubled, events=events, trials=np.ones(2 * rows), weights=np.concatenate(counts))

    def take(self, rows: Array) -> Sample:
        return replace(
            self,
            positions=self.positions[rows],
            events=self.events[rows],
            trials=self.trials[rows],
            values={name: values[rows] for name, values in self.values.items()},
            clusters=None if self.clusters is None else pd.factorize(self.clusters[rows])[0],
            strata=None if self.strata is None else pd.factorize(self.strata[rows])[0],
            weights=None if self.weights is None else self.weights[rows],
            survey=self.survey and self.survey.take(rows),
        )

    def average_by_cluster(self, values: Array) -> Array:
        """Return (rows,) the mean of `values` over the patients of each row's cluster."""
        assert self.clusters is not None
        return (np.bincount(self.clusters, values * self.trials) / np.bincount(self.clusters, self.trials))[
            self.clusters
        ]

    def count_by_cluster(self, groups: Array, group_count: int) -> tuple[Array, Array]:
        """Return the events and the trials, each (clusters, group_count). A row whose group is -1 is left out."""
        assert self.clusters is not None
        is_inside, size = groups >= 0, (self.clusters.max() + 1) * group_count
        cells = self.clusters[is_inside] * group_count + groups[is_inside].astype(np.intp)
        events, trials = (np.bincount(cells, counts[is_inside], size) for counts in (self.events, self.trials))
        return events.reshape(-1, group_count), trials.reshape(-1, group_count)

    def patterns(self, columns: Iterable[Array]) -> Array:
        """(rows,) a number from 0 that is shared by the rows with equal values, in order of first appearance."""
        pattern, count = np.zeros(len(self.events), np.int64), 1
        for column in columns:
            codes, distinct = pd.factorize(column)
            pattern, count = pattern * len(distinct) + codes, count * len(distinct)
            if count > 2**36:
                pattern, count = pd.factorize(pattern)[0], len(pattern)
        return pd.factorize(pattern)[0]

    def pooled(self, pattern: Array) -> Sample:
        """One row for each pattern."""
        first = np.flatnonzero(np.diff(np.maximum.accumulate(pattern), prepend=-1))
        events, trials = (np.bincount(pattern, self.weighted(counts)) for counts in (self.events, self.trials))
        layout: Layout = "groups" if trials.max() > 1 else "patients"
        return replace(self.take(first), events=events, trials=trials, layout=layout, weights=None, survey=None)


def usable_rows(dataset: Dataset, plan: Plan, counts: Counts) -> Array:
    """Rows with patients and all that the model needs."""
    used = ~np.isnan(counts.events) & (counts.trials > 0)
    for name in _indispensable(plan):
        used &= dataset.column(name).present
    if not used.any():
        raise InputError(
            "no_rows",
            f"No row of {dataset.name} has a value in every column of the model "
            f"({listed(f'“{name}” lacks {count:,}' for name, count in missing_by_column(dataset, plan).items())}).",
            "Remove the predictors that are mostly missing.",
        )
    return used


def group_numbers(dataset: Dataset, name: str | None, used: Array) -> Array | None:
    """(rows used,) each row's cluster or matched set, numbered from 0."""
    if name is None:
        return None
    column = dataset.column(name)
    require_settled(dataset, column, ColumnOptions(missing=()))
    return pd.factorize(column.values[used])[0]


def was_matched_on(sample: Sample, name: str) -> bool:
    """Whether a predictor has one value within each matched set."""
    if sample.strata is None:
        return False
    values, first = sample.values[name], np.unique(sample.strata, return_index=True)[1]
    return bool((values == values[first][sample.strata]).all())


def in_the_design(dataset: Dataset, plan: Plan) -> Array | slice:
    """All the rows but those with a sampling weight of 0, whose gaps cost nothing."""
    return as_numbers(dataset.column(plan.question.weights)).values != 0 if plan.question.weights else slice(None)


def missing_by_column(dataset: Dataset, plan: Plan) -> dict[str, int]:
    rows, columns = in_the_design(dataset, plan), map(dataset.column, plan.required)
    counts = {each.name: int((~each.present[rows]).sum()) for each in columns if each.missing}
    return {name: count for name, count in counts.items() if count}


def list_fillable_columns(plan: Plan) -> list[str]:
    """Return the columns whose missing values `plan.model.missing` fills in, so that they cost no row."""
    if plan.model.missing not in ("impute", "indicator"):
        return []
    arm = plan.question.exposure if plan.model.missing == "indicator" else None
    return [name for name in plan.model.candidate_predictors if name != arm]


def _indispensable(plan: Plan) -> list[str]:
    """The columns without which a row is left out."""
    optional = {*list_fillable_columns(plan), *(set(plan.question.survey_columns) - set(plan.model.predictors))}
    return [name for name in plan.required if name not in optional]


def causes_of_loss(dataset: Dataset, plan: Plan) -> dict[str, int]:
    return {name: count for name, count in missing_by_column(dataset, plan).items() if name in _indispensable(plan)}


def row_findings(dataset: Dataset, plan: Plan, counts: Counts, used: Array, fix: Fix | None) -> Iterator[Finding]:
    """`fix` fills in the missing predictors, if the design allows that."""
    empty = counts.trials == 0
    if lost := int((~used & ~empty).sum()):
        causes = causes_of_loss(dataset, plan)
        yield Finding(
            "missing_rows",
            "caution" if lost > 0.05 * len(used) else "note",
            tuple(causes),
            f"{counted(lost, 'row')} of {len(used):,} {'is' if lost == 1 else 'are'} left out for missing values: "
            f"{listed((f'{count:,} in “{dataset.column(name).title}”' for name, count in causes.items()), 10)}.",
            fixes=(fix,) if fix else (),
            facts={"lost": lost, "rows": len(used)},
        )
    if empty.any() and plan.question.weights:
        yield Finding(
            "empty_group",
            "note",
            (),
            f"With a weight of 0, {counted(int(empty.sum()), 'row')} add nothing, and are not counted.",
        )
    elif empty.any() and counts.layout != "frequencies":
        message = f"{dataset.where(empty).capitalize()}: no patients. Such a group is predicted, but not fitted."
        yield Finding("empty_group", "note", (), message)
