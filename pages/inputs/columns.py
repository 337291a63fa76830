"""The column review: a line for each column, its problems, and its label, type and missing codes."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import streamlit as st

from core.common import remembered
from core.data.checks.identifiers import is_identifier
from core.data.checks.problems import column_problems
from core.data.dataset import Column, Dataset
from core.data.recoding import holds
from core.data.words import as_text
from core.design.not_patients import row_question
from core.errors import Finding, InputError, quoted
from core.present.data import column_summary

from ..display import show
from ..display.frame import note
from ..session import state, work
from ..session.internals import Place

SHOWN_PROBLEMS, MOST_PROBLEMS = 6, 60


def problems(dataset: Dataset) -> list[Finding]:
    """Those that block a column first."""
    study, found = work.study(), list(_column_problems(dataset))
    if question := row_question(dataset, study):
        found.insert(0, Finding("unsettled", "caution", (), question.problem, question.remedy, question.fixes))
    return sorted(found, key=lambda finding: finding.severity == "note")


@remembered
def _column_problems(dataset: Dataset) -> list[Finding]:
    # The prepared dataset is made anew whenever the options that matter here change.
    return list(column_problems(dataset, work.study().data.columns))


def column_review(dataset: Dataset) -> None:
    found = problems(dataset)
    questions = [finding for finding in found if finding.severity == "caution"]
    show.blocks(questions[:SHOWN_PROBLEMS])
    if len(questions) > SHOWN_PROBLEMS:
        with st.expander(f"{len(questions) - SHOWN_PROBLEMS} more to look at"):
            show.blocks(questions[SHOWN_PROBLEMS:MOST_PROBLEMS])
    show.blocks(found[len(questions) :][:SHOWN_PROBLEMS])
    columns = list(dataset.columns.values())
    summaries = [column_summary(column) for column in columns]
    lines: dict[str, list[Any]] = {
        "Column": [column.name for column in columns],
        "Type": [column.kind + " with text" * bool(column.strays) for column in columns],
        "Label": [column.label for column in columns],
        "Unit": [column.unit for column in columns],
        "Missing": [column.missing for column in columns],
        "Distribution": [bars for _, bars in summaries],
        "Range or levels": [words for words, _ in summaries],
    }
    bars = st.column_config.BarChartColumn(y_min=0, width="small", color="#4b90c0")
    st.dataframe(
        lines,
        hide_index=True,
        height=min(38 + 35 * len(columns), 530),
        column_config={"Distribution": bars},
        alt="The columns",
    )
    show.grid_file("The columns", {title: cells for title, cells in lines.items() if title != "Distribution"})
    st.header("Describe a column")
    places = st.columns([3, 2, 3, 2, 3])
    names = identifiers_last(dataset, dataset.columns)
    name = state.choice(places[0].selectbox, "Column", "described column", names[0], options=names)
    column, codes = dataset.columns[name], work.study().data.options(name).missing or ()
    type_input(places[1], column, "Type")
    state.bound(
        places[2].text_input,
        "Label",
        f"label {name}",
        column.label,
        lambda new: work.change_column(name, label=new.strip()),
    )
    state.bound(
        places[3].text_input,
        "Unit",
        f"unit {name}",
        column.unit,
        lambda new: work.change_column(name, unit=new.strip() or None),
    )
    state.bound(
        places[4].multiselect,
        "Codes that mean missing",
        f"missing {name}",
        [as_text(code) for code in codes],
        partial(_set_missing, column),
        options=list(dict.fromkeys([*map(as_text, codes), *column.levels[:100]])),
        accept_new_options=True,
        select_all=False,
        wrap=True,
        placeholder="Such as 999",
    )
    note("Labels and units appear in every table and chart.")


def _set_missing(column: Column, typed: list[str]) -> None:
    """A code that matches nothing is refused, since it would be reported as done."""
    name, read = column.name, work.read().columns.get(column.name)
    declared = [as_text(code) for code in work.study().data.options(name).missing or ()]
    is_known = partial(holds, column)
    codes = [
        part
        for text in typed
        for part in ([text] if text in declared or is_known(text) else re.split("[,;]? +|[,;]", text))
    ]
    new = [code for code in codes if code not in declared]
    if absent := [code for code in new if not is_known(code)]:
        raise InputError("idle", f"“{name}” holds no {quoted(absent)}.", "Type the code as the column has it.")
    # Codes apply before the steps, so a level that a step made needs a step.
    made = [code for code in new if read and not holds(read, code)]
    study = work.study().changed(columns={name: {"missing": [code for code in codes if code not in made] or None}})
    step = {"step": "replace", "column": name, "values": dict.fromkeys(made)}
    work.set_study(study.with_step(step) if made else study)


def type_input(place: Place, column: Column, label: str, **options: object) -> None:
    """The other type's settings go with it."""

    def change(new: str) -> None:
        changed = work.study().changed(
            columns={column.name: {"type": new, "reference": None, "per": None, "knots": None}}
        )
        work.prepared(changed)  # dates cannot become numbers
        work.set_study(changed)

    kinds = list(dict.fromkeys(["number", "category", column.kind]))
    state.bound(
        place.selectbox,
        label,
        f"type {column.name}",
        column.kind,
        change,
        options=kinds,
        format_func=str.capitalize,
        **options,
    )


def identifiers_last(dataset: Dataset, names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: is_identifier(dataset.columns[name]))


def column_title(dataset: Dataset) -> Callable[[str], str]:
    def title(name: str) -> str:
        label = dataset.columns[name].label if name in dataset.columns else ""
        if name.startswith(label):  # the label may be the name without its unit
            return name
        return label if label.casefold() == name.casefold().replace("_", " ") else f"{label} ({name})"

    return title
