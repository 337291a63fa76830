"""The ways to open data. This is the first screen, so nothing slow is imported until it is used."""

import csv
import io
from types import ModuleType
from typing import Any

import streamlit as st

from core.errors import InputError
from core.examples import EXAMPLES, Example

from ..display.frame import md, note
from ..session import state
from ..session.workspace import KEEP_HOURS

MOST_FACTORS = 6


def _files() -> ModuleType:
    state.load_libraries()
    from ..session import files

    return files


def open_data() -> None:
    workspace = state.workspace()
    if workspace.waiting:
        st.info("The saved analysis is ready. Now open its data file.")
    tab, container = state.tabs("way to open", ["Upload a file", "Paste cells", "Type a count table"])
    with container:
        if tab == "Upload a file":
            label = "Excel, CSV, SPSS, Stata, SAS, ODS or Parquet; or a saved project, analysis or model"
            state.file_input(label, "data file", lambda name, data: _files().receive(name, data))
        elif tab == "Paste cells":
            _paste()
        else:
            _count_table()
    note(
        "Your data stay in this computer's memory, for this browser only, until you clear them or after "
        f"{KEEP_HOURS:g} idle hours."
    )
    if workspace.refused:
        state.load_libraries()
        from .reading import refused_file

        refused_file()
    st.header("Or open an example")
    for start in range(0, len(EXAMPLES), 3):
        for column, example in zip(st.columns(3), EXAMPLES[start : start + 3], strict=False):
            with column.container(border=True, height="stretch", gap="xsmall"):
                st.button(example.title, on_click=state.guarded(_open_example, example), width="stretch")
                st.text(example.shows)
                note(example.source)


def _open_example(example: Example) -> None:
    _files().open_example(example)
    state.workspace().choices["go to"] = "dashboard"


def _open_pasted(text: str) -> None:
    files = _files()
    files.open_corrected(files.as_upload("pasted.tsv", text.encode(), "pasted"))


def _paste() -> None:
    with st.form("paste", border=False):
        text = st.text_area(
            "Copy the cells in your spreadsheet, with their column names, and paste them here", height=180
        )
        if st.form_submit_button("Use these cells", type="primary"):
            state.guarded(_open_pasted, text)()
            st.rerun()


def _count_table() -> None:
    state.load_libraries()
    left, right = st.columns(2)
    event = state.choice(left.text_input, "What is the event?", "typed event", "Events").strip() or "Events"
    named = state.choice(right.text_input, "Factors, with commas between them", "typed factors", "Group")
    factors = [name.strip() for name in named.split(",") if name.strip()][:MOST_FACTORS] or ["Group"]
    names = [*factors, event, "Patients"]
    # A column's key does not depend on its name, so that renaming it keeps its cells.
    titles: dict[str, Any] = {f"factor {at}": st.column_config.TextColumn(name) for at, name in enumerate(factors)}
    for key, name in (("events", event), ("patients", "Patients")):
        titles[key] = st.column_config.NumberColumn(name, min_value=0, step=1)
    note("One row for each group of patients. Add rows at the foot of the grid.")
    options = {"num_rows": "dynamic", "hide_index": True, "placeholder": "", "alt": "Count table"}
    rows = state.grid("typed counts", list(titles), names, column_config=titles, **options)
    if st.button("Use this table", type="primary"):
        state.guarded(open_count_table, names, rows)()
        st.rerun()


def open_count_table(names: list[str], rows: list[list[Any]]) -> None:
    filled = [["" if cell is None or cell != cell else cell for cell in row] for row in rows]  # a blank number is NaN
    filled = [row for row in filled if any(cell != "" for cell in row)]
    if len(filled) < 2 or any("" in row for row in filled):
        raise InputError(
            "incomplete", "The table needs two or more rows, with every cell filled.", "Complete it and try again."
        )
    text = io.StringIO()
    csv.writer(text).writerows([names, *filled])
    reading = {"separator": ",", "header_row": 1, "last_row": len(filled) + 1}
    files, workspace = _files(), state.workspace()
    is_correction = workspace.upload and workspace.upload.origin == "typed" and list(files.read().columns) == names
    model = {"outcome": {"events": names[-2], "trials": names[-1]}, "predictors": names[:-2]}
    start = files.study() if is_correction else files.Study().changed(**model)
    files.open_file(
        files.as_upload("counts.csv", text.getvalue().encode(), "typed"),
        start.changed(reading=reading, provenance=None),
    )
    if not workspace.refused:
        workspace.choices["go to"] = "dashboard"


def back_to_previous() -> None:
    if previous := state.workspace().previous:
        st.button(
            md(f"Back to {previous[0].name}"),
            icon=":material/history:",
            on_click=state.guarded(_files().open_file, *previous),
        )
