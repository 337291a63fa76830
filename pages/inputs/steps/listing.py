"""The steps so far, each of which can be edited, moved or removed."""

from collections.abc import Collection
from typing import Any

import streamlit as st

from core.data.dataset import Dataset
from core.data.prepare import new_columns
from core.data.steps.join import Join
from core.data.steps.rows import ByRow
from core.errors import InputError, listed, rows_named
from core.present.data import answers, declarations
from core.study.study import Study

from ...display.frame import note
from ...session import state, work


def steps_taken(study: Study, dataset: Dataset | None) -> None:
    lines: list[tuple[str, int | dict[str, Any] | None]] = [
        (words, {"columns": {name: {key: None}}})
        for (name, key), words in (declarations(study) | answers(study)).items()
    ]
    lines += [(_in_words(study, dataset, at), at) for at in range(len(study.data.steps))]
    # What was just removed keeps its place, so that a second click does not land on the next step's button.
    version, place, words = state.workspace().choices.get("removed", (None, 0, ""))
    if version == state.workspace().version:
        lines.insert(place, (words, None))
    if not lines:
        note("None yet. Steps are saved with the analysis, and your file is never changed.")
    number = 0
    for words, what in lines:
        with st.container(gap=None):
            st.text(words if what is None else f"{number + 1}. {words}", width="stretch")
            with st.container(horizontal=True, gap="small"):
                _buttons(study, dataset, words, what, number)
        number += what is not None


def _in_words(study: Study, dataset: Dataset | None, at: int) -> str:
    """The report does not give row numbers, but the screen may."""
    step = study.data.steps[at]
    words = f"{step.describe()}: {rows_named(step.rows)}" if isinstance(step, ByRow) else step.describe()
    remark = (
        "" if not dataset else "There is nothing to change in this file" if at in dataset.idle else dataset.remarks[at]
    )
    return f"{words}. {remark}" if remark else words


def _buttons(study: Study, dataset: Dataset | None, words: str, what: int | dict[str, Any] | None, place: int) -> None:
    def button(label: str, *action: Any, disabled: bool = False, **look: Any) -> None:
        key = state.fresh_key(f"{label} {words}")
        st.button(
            label,
            key,
            on_click=state.guarded(*action),
            disabled=disabled,
            **{"type": "tertiary", "size": "small", **look},
        )

    if not isinstance(what, int):
        button("Remove" if what else "Removed", _remove, place, words, what, disabled=not what)
        return
    steps, choices = study.data.steps, state.workspace().choices
    changes = study.without(_joined_columns(study, dataset, what), what)
    if lost := _goes_too(study, changes, what):
        with st.popover("Remove…", type="tertiary", size="small", key=state.fresh_key(f"asking {words}")):
            st.text(f"These need it, and will go too: {listed(lost, 8)}.")
            button("Remove them all", _remove, place, words, changes, type="primary")
    else:
        button("Remove", _remove, place, words, changes)
    button("Edit", choices.update, {"editing": (what, steps[what])})
    for label, other in (("Move up", what - 1), ("Move down", what + 1)):
        is_fixed = not 0 <= other < len(steps) or any(isinstance(steps[at], Join) for at in (what, other))
        button(label, _swap, min(what, other), disabled=is_fixed)


def _joined_columns(study: Study, dataset: Dataset | None, at: int) -> Collection[str]:
    """Those that a join brings. While it fails nobody knows, and they are asked about once it has gone."""
    step = study.data.steps[at]
    return (
        next((each.columns for each in dataset.joins if each.title == step.title), ())
        if dataset and isinstance(step, Join)
        else ()
    )


def _goes_too(study: Study, changes: dict[str, Any], at: int) -> list[str]:
    after = study.changed(**changes)
    later = [step for place, step in enumerate(study.data.steps) if place != at and step not in after.data.steps]
    return [
        *(f"“{step.describe()}”" for step in later),
        *(f"{name} in the model" for name in study.required if name not in after.required),
    ]


def _remove(place: int, words: str, changes: dict[str, Any]) -> None:
    work.change(**changes)
    state.workspace().choices["removed"] = (state.workspace().version, place, words)


def _swap(first: int) -> None:
    study = work.study()
    earlier, later = study.data.steps[first : first + 2]
    if needed := new_columns([earlier]) & set(later.inputs):
        raise InputError(
            "needed", f"The later step needs {listed(needed)}, which the earlier one makes.", "They stay in order."
        )
    steps = study.to_keys()["steps"]
    steps[first : first + 2] = steps[first + 1], steps[first]
    work.prepared(new := study.changed(steps=steps))  # an order that cannot be taken is refused
    work.set_study(new)
