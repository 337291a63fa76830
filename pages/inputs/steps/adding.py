"""Adding or editing a step, with a preview of what it will do."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from core.data.dataset import Dataset
from core.data.prepare import new_columns
from core.errors import Fix, InputError
from core.present.preview import step_preview
from core.study.study import Study

from ...display import show
from ...display.frame import md, refusal
from ...session import state, work
from ...session.internals import Place
from . import computing, of_a_column, of_tables
from .form import Form, Incomplete, Keys

# Each action's form, and the kind of step that it edits.
ACTIONS: dict[str, tuple[Callable[[Form], Keys], str]] = {
    "Replace values; rename or merge levels": (of_a_column.replace, "replace"),
    "Put levels in order": (of_a_column.order, "order"),
    "Cut a number into groups": (of_a_column.cut, "cut"),
    "Take a logarithm": (of_a_column.log, "log"),
    "Make a Yes/No column, such as the outcome": (computing.define, "define"),
    "Any of, all of, or how many of": (computing.combination, ""),
    "Time between two dates": (computing.time_between, ""),
    "Body mass index": (computing.bmi, ""),
    "A ratio": (computing.ratio, ""),
    "Compute a column from a formula": (computing.formula, "compute"),
    "Include only rows where…": (partial(computing.filtering, "include"), "include"),
    "Exclude rows where…": (partial(computing.filtering, "exclude"), "exclude"),
    "One row for each patient": (of_tables.collapse, "collapse"),
    "Join another sheet or file": (of_tables.join, "join"),
}


def being_edited() -> int | None:
    at, step = state.workspace().choices.get("editing", (0, None))
    return at if step is not None and work.study().data.steps[at : at + 1] == (step,) else None


def step_form(dataset: Dataset | None) -> None:
    """`dataset` is None if some step fails, and then only editing is possible."""
    study, at = work.study(), being_edited()
    if at is not None:
        old = study.data.steps[at].model_dump(mode="json")
        st.header("Edit the step")
        fill = next(form for form, kind in ACTIONS.values() if kind == old["step"])
        dataset, key = work.prepared(study.up_to(at)), f"edit {study.data.steps[at]!r}"
    elif dataset:
        st.header("Add a step")
        action = state.view(st.selectbox, "What do you want to do?", "action", list(ACTIONS))
        fill, key, old = ACTIONS[action][0], f"{action} {len(study.data.steps)}", {}
    else:
        return
    boxes, buttons, preview = st.container(), st.container(horizontal=True), st.container()
    if at is not None:  # drawn first, so that no fault in the form can take it away
        save, cancel = buttons.container(width="content"), buttons.container(width="content")
        cancel.button("Cancel", on_click=_done)
        buttons = save
    with boxes:
        new = _tried(partial(fill, Form(dataset, key, old)), at, preview)
    with buttons:
        # Not a callback, which would miss text that is typed just before the click.
        if st.button("Add this step" if at is None else "Save the step", type="primary"):
            if new:
                state.guarded(work.set_study, new)()
                _done()
                st.rerun()
            st.info("The step is not ready. Fill in each box, and settle anything above.")


def _done() -> None:
    for key in ("editing", "action"):
        state.workspace().choices.pop(key, None)


def _answer(fix: Fix) -> None:
    work.apply(fix)
    if fix.step and fix.step["step"] == "join":  # the answer was the step itself
        _done()


def _tried(fill: Callable[[], Keys], at: int | None, preview: Place) -> Study | None:
    """The study with the step, whose effect has been shown; or None."""
    keys: Keys = {}
    try:
        keys = fill()
        new = _with(keys, at)
        before = work.study().data.steps
        place = next(
            (place for place, step in enumerate(new.data.steps) if before[place : place + 1] != (step,)), at or 0
        )
        step, after = new.data.steps[place], work.prepared(new.up_to(place + 1))
    except Incomplete:
        return None
    except InputError as error:
        refusal(error)
        show.fixes(error.fixes, _answer)
        return None
    with preview.container(border=True):
        reason = "" if at is None or step == before[at] else getattr(before[at], "reason", "")
        if reason and reason == keys.get("reason"):
            st.warning(md(f"The paper will still give the reason as “{reason}”. Check that it holds."))
        if "formula" in keys:
            st.code(keys["formula"], language=None, wrap_lines=True)
        show.blocks(step_preview(step, after))
    return new


def _with(keys: Keys, at: int | None) -> Study:
    step = {key: value for key, value in keys.items() if key != "unit"}
    if at is None:
        new = work.with_step(step)
    else:
        study = work.study()
        # What was made from a column follows it to its new name.
        for name in new_columns([study.data.steps[at]]) - {step.get("name")}:
            if step["name"] in work.prepared(study.up_to(at)).columns or step["name"] in new_columns(study.data.steps):
                raise InputError("name_taken", f"There is already a column “{step['name']}”.", "Choose another name.")
            study = study.changed(**study.renaming(name, step["name"]))
        steps = study.to_keys()["steps"]
        new = work.keeping_references(study.changed(steps=[*steps[:at], step, *steps[at + 1 :]]))
        work.prepared(new)
    return new.changed(columns={keys["name"]: {"unit": keys["unit"]}}) if "unit" in keys else new
