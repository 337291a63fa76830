"""The page list, the sidebar, and what is shown when a page fails."""

from contextlib import ExitStack

import streamlit as st

from core.errors import InputError
from pages.display.frame import HERE, PAGES, Halt, apply_style, page, refusal
from pages.session import state
from pages.session.internals import forget_old_widgets
from pages.session.server import report_crash

# Set first: otherwise the browser asks a font host for the current page's icon.
st.set_page_config(page_icon=(HERE / "icon.svg").read_text(encoding="utf-8"), layout="wide", initial_sidebar_state=250)
groups: dict[str, list[st.Page]] = {}
for key, (group, *_) in PAGES.items():
    groups.setdefault(group, []).append(page(key))
current = st.navigation(groups, expanded=True)
st.set_page_config(f"{current.title} · Oddsboard")
apply_style()
state.begin_run()
workspace = state.workspace()
if destination := state.destination():
    st.switch_page(page(destination))

with ExitStack() as around:
    if workspace.upload or current.title != "Data":
        state.load_libraries()
        from core.present.numbers import using_digits
        from pages.display import jobs, show, sidebar
        from pages.session import work

        around.enter_context(using_digits(work.study().report.digits))
    if workspace.upload or workspace.model or workspace.refused:
        status, actions, saving = (
            st.sidebar.empty(),
            st.sidebar.container(horizontal=True),
            st.sidebar.container(gap="xsmall"),
        )
        if workspace.upload:
            status.html(sidebar.status_html())
            with actions:
                sidebar.undo_button()
        with actions.popover("Clear my data", type="tertiary"):
            st.text("This forgets the data and every choice, and cannot be undone.")
            st.button("Clear everything", type="primary", on_click=state.clear)
    with st.container():  # always there, so that a message does not shift the page's widgets
        if workspace.message:
            refusal(workspace.message)
            if workspace.upload:
                show.fixes(workspace.message.fixes)
            st.toast("That could not be done. The reason is at the top of the page.")
            workspace.message = None
        if workspace.ended and not (workspace.upload or workspace.model):
            st.info(f"{workspace.ended} To go on, open your file and its saved analysis.")
        if workspace.upload:
            jobs.tell_of_interruption()
    state.up_to_date()  # clicks have been dealt with, and the page is about to show this version
    try:
        current.run()
    except Halt:
        pass
    except InputError as error:
        refusal(error)
    except Exception as error:  # Streamlit's own handling would log the message, which may quote a cell
        report_crash(error)
    if workspace.upload:
        status.html(sidebar.status_html())
        with saving:
            sidebar.cautions_and_saving()

state.update_other_tabs()
state.load_libraries()  # while the user reads the first screen
if not workspace.upload and current.title == "Data":  # and the browser fetches and compiles Plotly meanwhile
    with st.container(key="preload"):
        st.plotly_chart({"data": [{"type": "scatter"}]}, height=100, alt="Not shown")
forget_old_widgets()
