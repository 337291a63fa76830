"""Choosing the outcome, in any of its layouts."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import streamlit as st

from core.data.dataset import Column, Dataset
from core.data.kinds import as_category
from core.design.outcome import MOST_OUTCOME_LEVELS, event_position
from core.design.question import Outcome
from core.errors import InputError

from ..session import state
from .columns import column_title

# Each layout's keys in the analysis file, with the label of each.
LAYOUTS = {
    "One patient": {"column": "Outcome"},
    "Events of a total": {"events": "Events", "trials": "Total"},
    "Events and non-events": {"events": "Events", "non_events": "Non-events"},
    "An outcome and its count": {"column": "Outcome", "count": "Count"},
}


def outcome_inputs(
    dataset: Dataset, outcome: Outcome | None, change: Callable[[Outcome | None], object], key: str
) -> None:
    """Until every box is filled there is no outcome, and the partial choice is held as a draft."""
    choices = state.workspace().choices
    given = outcome.model_dump(exclude_none=True) if outcome else choices.get(f"{key} draft", {})
    layout = next((name for name, keys in LAYOUTS.items() if set(keys) == set(given) - {"event"}), "One patient")

    def update(new: dict[str, Any]) -> None:
        columns = [value for field, value in new.items() if field != "event"]
        is_whole = all(columns) and len(set(columns)) == len(columns)
        choices[f"{key} draft"] = {} if is_whole else new
        change(Outcome(**new) if is_whole else None)

    places = iter(st.columns(4 if "count" in given else 3))
    state.bound(
        next(places).selectbox,
        "Each row holds",
        f"{key} layout",
        layout,
        lambda new: update({field: given.get(field) for field in LAYOUTS[new]}),
        options=list(LAYOUTS),
        help="Most files have a row for each patient. The other three are tables of counts.",
    )
    # Columns with two values come first, since one of them is nearly always the outcome.
    names = sorted(
        (name for name, column in dataset.columns.items() if column.kind != "date"),
        key=lambda name: (len(dataset.columns[name].levels) == 2) != ("column" in LAYOUTS[layout]),
    )
    for field, label in LAYOUTS[layout].items():
        options = list(dict.fromkeys([*names, *filter(None, [given.get(field)])]))
        others = {each: given.get(each) for each in LAYOUTS[layout]} if field == "column" else given
        state.bound(
            next(places).selectbox,
            label,
            f"{key} {field}",
            given.get(field),
            lambda new, field=field, others=others: update({**others, field: new}),
            options=options,
            index=None,
            required=True,
            format_func=column_title(dataset),
            placeholder="Choose a column",
        )
    if outcome and outcome.column and outcome.column in dataset.columns:
        _event_input(
            next(places),
            dataset,
            dataset.columns[outcome.column],
            outcome,
            lambda new: update({**given, "event": new}),
            key,
        )


def _event_input(
    place: Any, dataset: Dataset, column: Column, outcome: Outcome, change: Callable[[str], object], key: str
) -> None:
    levels, event = as_category(column), None
    if len(levels.levels) <= MOST_OUTCOME_LEVELS:
        with suppress(InputError):  # the fit says why below
            event = levels.levels[event_position(dataset, levels, outcome)]
        state.bound(
            place.selectbox,
            "The event is",
            f"{key} event",
            event,
            change,
            options=levels.levels,
            index=None,
            required=True,
            placeholder="Choose the event",
        )
