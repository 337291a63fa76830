"""The patients who were clicked on: who they are, what they do to the estimates, and leaving them out."""

from html import escape

import streamlit as st

from core import limits
from core.analysis import Analysis
from core.errors import InputError
from core.estimators.estimator import ROW_FIT
from core.present.blocks import Block
from core.sections import cost
from core.sections.compare.side_by_side import estimates_side_by_side
from core.sections.marked import who

from ..session import state, work
from . import jobs, show
from .frame import note

MOST_SHOWN = 500


def marked_patients(analysis: Analysis) -> bool:
    """Whether there are any."""
    choices = state.workspace().choices
    marked = choices.get("marked")
    if not marked or not (basis := analysis.diagnostic_basis).result.provides(ROW_FIT):
        return False
    if not (said := who(basis, marked.name, marked.rows)):
        del choices["marked"]
        return False
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="marked"):
        st.html(f'<p class="ob-marked">{escape(said)}</p>')
        asked = {"what if left out": True}
        st.button("What if they were left out?", on_click=choices.update, args=(asked,), size="small")
        if place := state.unfolding(st.popover, "Show the rows", "marked rows", size="small"):
            with place:
                dataset, required = analysis.dataset, analysis.plan.required
                others = [name for name in list(dataset.columns)[:30] if name not in required]
                rows = [row for row in marked.rows[:MOST_SHOWN].tolist() if row in dataset.rows]
                show.rows(dataset, rows, [*required, *others], "The selected rows")
        st.button("Unmark", type="tertiary", on_click=choices.pop, args=("marked", None), size="small")
    if choices.get("what if left out"):
        with st.container(border=True):
            _what_if(analysis, marked.rows.tolist())
    return True


def _what_if(analysis: Analysis, rows: list[int]) -> None:
    if len(rows) > limits.LISTED_ROWS:
        note(f"That is more than {limits.LISTED_ROWS:,} rows. Exclude them by a condition, on the Data page.")
        return

    def compare() -> list[Block]:
        try:
            without = work.analysis(work.excluding(rows, ""))
        except InputError as error:
            raise InputError(error.code, "Without them there is no model.", error.problem) from None
        both = {"With them": analysis.result, "Without them": without.result}
        return estimates_side_by_side("Estimates side by side", both)[-1:]

    left, right = st.columns([2, 1], gap="large")
    with left:
        is_shown = jobs.section("what if", compare, cost.fitting(analysis.dataset, analysis.plan))
    with right:
        if is_shown:
            _reason_form(rows)
        st.button("Keep them", on_click=state.workspace().choices.update, args=({"what if left out": False},))


def _reason_form(rows: list[int]) -> None:
    with st.form("leave out", border=False):
        note("A poor fit is no reason to leave a true record out. Undo takes the step back.")
        label = "Why? The paper will print this, so do not name a patient"
        reason = st.text_input(label, placeholder="Such as: entered twice", max_chars=200)
        if st.form_submit_button("Leave them out", type="primary"):
            state.guarded(_leave_out, rows, reason)()
            st.rerun()


def _leave_out(rows: list[int], reason: str) -> None:
    if not reason.strip():
        raise InputError("incomplete", "Readers must be told why patients were left out.", "Give a reason first.")
    work.set_study(work.excluding(rows, reason))
    del state.workspace().choices["marked"]
