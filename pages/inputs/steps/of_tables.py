"""Forms for the steps that reshape the table: one row for each patient, and a join."""

import json

import streamlit as st

from core.data.checks.identifiers import is_identifier
from core.data.options import Reading
from core.data.steps.collapse import WORDS
from core.data.words import spelling_key

from ...display.frame import md, note
from ...session import files, state, work
from ..columns import column_title
from .form import Form, Incomplete, Keys


def _likeliest_id(form: Form) -> str:
    return next((name.casefold() for name, column in form.dataset.columns.items() if is_identifier(column)), "")


def collapse(form: Form) -> Keys:
    by, before = form.column("The patient's ID", field="by", guess=_likeliest_id(form)), form.old.get("summaries", {})
    fill_down = st.checkbox(
        "A row with no ID belongs to the patient above", form.old.get("fill_down", False), f"{form.key} fill"
    )
    others, title = form.names(lambda column: column.name != by.name), column_title(form.dataset)
    label, start = "Columns that change within a patient", [name for name in before if name in others]
    chosen = st.multiselect(label, others, start, title, f"{form.key} varying {by.name}", select_all=False)
    each = Form(form.dataset, form.key, before)
    summaries = {name: each.choice(md(f"Of {title(name)}, use the"), name, WORDS) for name in chosen}
    note("Any other column takes the patient's one value. First and last are by the order of the file.")
    return {"step": "collapse", "by": by.name, "summaries": summaries, "fill_down": fill_down}


def join(form: Form) -> Keys:
    read = work.read()
    state.file_input("Add a file to join", "file to join", files.add_beside)
    tables: dict[tuple[str | None, str | None], str] = {
        (name, None): name for name in reversed(state.workspace().beside)
    }
    tables |= {(None, sheet): f"The sheet “{sheet}”" for sheet in read.sheets if sheet != read.reading.sheet}
    if not tables:
        raise Incomplete
    start = {"table": (form.old.get("file"), None if form.old.get("file") else form.old.get("sheet"))}
    file, sheet = Form(read, form.key, start).choice("Table", "table", tables)
    by = Form(read, form.key, form.old).column("The ID in this table", field="by", guess=_likeliest_id(form))
    own = dict(form.old) if (file, sheet) == start["table"] else {}
    step = {**own, "step": "join", "by": by.name, "file": file, "sheet": own.get("sheet") or sheet}
    open_table = read.open_table
    assert open_table
    told = Reading.from_json(json.dumps(own.get("reading", {})), "the step")
    reading = told.model_copy(update={"sheet": step["sheet"], "hidden_rows": "keep"})  # for its columns' names
    other = state.kept("other table", (file, reading), lambda: open_table(file, reading, by.name))
    if file and len(other.sheets) > 1:
        sheets = {each: each for each in other.sheets}
        step["sheet"] = Form(other, form.key, {"sheet": other.reading.sheet}).choice("Its sheet", "sheet", sheets)
        reading = reading.model_copy(update={"sheet": step["sheet"]})
        other = state.kept("other sheet", (file, reading), lambda: open_table(file, reading, by.name))
    same = next((name for name in other.columns if spelling_key(name) == spelling_key(by.name)), None)
    theirs = Form(other, f"{form.key} {file} {step['sheet']} {by.name}", {"other_by": own.get("other_by") or same})
    name = theirs.column("The ID in that table", field="other_by", guess=_likeliest_id(theirs)).name
    return {**step, "other_by": None if name == same else name}
