"""The patients who built a prediction model, beside those who tested it."""

from dataclasses import replace

import numpy as np

from ...analysis import Analysis
from ...common import Array
from ...data.dataset import Column, Dataset, looked_up
from ...data.kinds import as_category, as_numbers
from ...present.prose import event_words, memoize_labeled, opening
from ..validation.cohorts import cohorts
from .summaries import TableOne, TableOneOptions, columns_to_describe, describe

DEVELOPMENT = "Development"


def _like(column: Column, dataset: Dataset) -> Array:
    """Another dataset's values of a column, as positions in this one's levels."""
    if column.name not in dataset.columns:
        return np.full(len(dataset.rows), np.nan)
    if column.kind == "number":
        return as_numbers(dataset.columns[column.name]).values
    other = as_category(dataset.columns[column.name])
    return looked_up(np.array([column.find(level) for level in other.levels], float), other.values)


@memoize_labeled
def by_cohort(analysis: Analysis, options: TableOneOptions) -> TableOne:
    """Each row stands twice, for its patients with the event and for those without."""
    sample, others = analysis.result.sample, cohorts(analysis)
    events = np.concatenate([sample.events, *(each.events for each in others.values())])
    trials = np.concatenate([sample.trials, *(each.trials for each in others.values())])

    def stacked(column: Column) -> Column:
        parts = [column.values[sample.positions], *(_like(column, each.dataset)[each.used] for each in others.values())]
        return replace(column.take(sample.positions[:0]), values=np.tile(np.concatenate(parts), 2))

    outcome = Column(opening(event_words(analysis)), "category", np.repeat([1.0, 0.0], len(events)), ("No", "Yes"))
    patients, sizes = (
        np.append(events, trials - events),
        [len(sample.events), *(len(each.events) for each in others.values())],
    )
    cohort = np.tile(np.repeat(np.arange(len(sizes)), sizes), 2)
    groups = {name: patients * (cohort == at) for at, name in enumerate((DEVELOPMENT, *others))}
    columns = [*map(stacked, columns_to_describe(analysis)), outcome]
    return describe(columns, np.arange(len(patients)), patients, groups, options)
