"""Who the patients are that the user has clicked on."""

import numpy as np

from ..analysis import Analysis
from ..common import Array
from ..errors import rows_named
from ..present.numbers import count, percent

MOST_VALUES = 12


def who(analysis: Analysis, name: str, rows: Array) -> str | None:
    """`name` is a group's. None if the model has none of the rows."""
    fit, dataset = analysis.fit, analysis.dataset
    inside = np.isin(dataset.rows[fit.sample.positions], rows)
    if not inside.any():
        return None
    trials, positions = fit.sample.trials[inside], fit.sample.positions[inside]
    events, fitted = fit.sample.events[inside].sum(), percent(float(np.average(fit.p[inside], weights=trials)), 0)
    name = name or rows_named(dataset.rows[positions]).capitalize()
    if len(positions) == 1:
        columns = map(dataset.column, list(fit.coding.by_name)[:MOST_VALUES])
        values = ", ".join(f"{each.title} {each.texts(positions)[0]} {each.unit}".strip() for each in columns)
        name = f"Row {dataset.rows[positions[0]]} ({values})"
    if trials.sum() == 1:
        return f"{name} {'had' if events else 'did not have'} the event; the model gave {fitted}."
    observed = f"{count(events)} of {count(trials.sum())} ({percent(events / trials.sum(), 0)})"
    return f"{name}: {observed} had the event; the model gave {fitted}."
