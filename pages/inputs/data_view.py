"""The Data page once a file is open."""

from contextlib import suppress

import streamlit as st

from core.analysis import Analysis
from core.data.dataset import Dataset
from core.errors import Fix, InputError, counted
from core.present.blocks import Text
from core.present.data import reading_summary
from core.sections import cost
from core.sections.flow import flow_table
from core.study.revision import revision
from core.study.study import Study

from ..display import needs, show
from ..display.frame import link_to, note
from ..session import state, work
from .columns import column_review, problems
from .opening import back_to_previous, open_data
from .reading import how_it_was_read, sheet_input
from .steps.adding import being_edited, step_form
from .steps.listing import steps_taken

PREVIEW_ROWS, PREVIEW_COLUMNS = 200, 100


def data_view() -> None:
    st.title("Data")
    study, read = work.study(), work.read()
    dataset = needs.prepared_dataset()
    if dataset:
        doubts = sum(finding.severity == "caution" for finding in problems(dataset))
        verdict = f"{counted(doubts, 'thing')} to look at." if doubts else "No problem found."
        show.blocks(
            [
                Text(
                    f"{read.name} has {counted(len(read.rows), 'row')} and "
                    f"{counted(len(read.columns), 'column')}. {verdict}",
                    "answer",
                )
            ]
        )
    note(
        " ".join(
            [
                reading_summary(read),
                *(each.message for each in (dataset or read).notes if each.code in ("layout", "join")),
            ]
        )
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sheet_input(read)
        if work.upload().origin == "typed":
            tabs = {"data tab": "Open another file", "way to open": "Type a count table"}
            st.button("Correct the table", on_click=state.workspace().choices.update, args=(tabs,))
        link_to(
            "dashboard", "Go to the dashboard" if study.question.outcome else "Next: choose the outcome and predictors"
        )
    analysis = _fitted_if_possible()
    _revision(study, read, analysis)
    tab, container = state.tabs("data tab", ["Columns", "Preview", "Prepare", "How it was read", "Open another file"])
    with container:
        if tab == "Columns" and dataset:
            column_review(dataset)
        elif tab == "Preview":
            shown = dataset or read
            show.rows(
                shown, shown.rows[:PREVIEW_ROWS].tolist(), list(shown.columns)[:PREVIEW_COLUMNS], "The first rows"
            )
            note(
                f"Up to {PREVIEW_ROWS} rows and {PREVIEW_COLUMNS} columns, after any preparation. Row numbers "
                "are the spreadsheet's."
            )
        elif tab == "How it was read":
            how_it_was_read(read)
        elif tab == "Open another file":
            back_to_previous()
            note("A corrected version of this file keeps the analysis, and shows what changed.")
            open_data()
        else:
            _prepare(dataset, study, analysis)


def _prepare(dataset: Dataset | None, study: Study, analysis: Analysis | None) -> None:
    left, right = show.halves("large")
    with right:
        if (at := being_edited()) is None:
            st.header("Steps so far")
            steps_taken(study, dataset)
            show.blocks([flow_table(dataset, study.data.steps, analysis)] if dataset else ())
        else:  # a long list would keep the page scrolled away from the form
            st.header("The step as it stands")
            st.text(study.data.steps[at].describe())
    with left:
        step_form(dataset)


def _fitted_if_possible() -> Analysis | None:
    with suppress(InputError):  # the Dashboard says why not
        quick = work.study().model.predictors and cost.fitting(work.prepared(), work.study()) < 3
        return work.analysis() if quick else work.ready_analysis()
    return None


def _revision(study: Study, read: Dataset, analysis: Analysis | None) -> None:
    if changes := revision(study, read, analysis):
        with st.container(border=True):
            show.blocks(changes)
            with st.container(horizontal=True):
                show.fix_buttons([Fix("Accept the new file", {"provenance": None})])
                st.button(
                    "Start a new analysis instead",
                    on_click=state.guarded(_start_afresh, read),
                )


def _start_afresh(read: Dataset) -> None:
    work.set_study(Study().changed(reading={"sheet": read.reading.sheet}))
    for looked_at in ("sections", "subgroups of"):
        state.workspace().choices.pop(looked_at, None)
