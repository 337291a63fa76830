"""What was decided in reading the file, and the controls that override it."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core.data.dataset import Dataset
from core.data.encoding import ENCODINGS
from core.data.options import Reading
from core.errors import Fix
from core.present.data import SEPARATOR_NAMES

from ..display import show
from ..display.frame import download, note, refusal
from ..session import files, state, work

DECIMALS = {".": "Point (1,234.5)", ",": "Comma (1.234,5)"}
MOST_NOTES = 40


def reading_inputs(key: str, told: Reading, change: Callable[..., object], dataset: Dataset | None) -> None:
    """Each box is empty unless overridden, and shows what was decided in grey."""
    decided = dataset.reading if dataset else Reading()

    def pick(place: Any, label: str, field: str, names: dict[str, str]) -> None:
        value, found = getattr(told, field), getattr(decided, field)
        options = list(dict.fromkeys([*names, *([value] if value else [])]))
        state.bound(
            place.selectbox,
            label,
            f"{key} {field}",
            value,
            lambda new: change(**{field: new}),
            options=options,
            index=None,
            format_func=lambda each: names.get(each, each),
            placeholder=names.get(found, "Automatic"),
        )

    if not dataset or dataset.format == "text":
        first, second, third = st.columns(3)
        pick(first, "Cells are parted by", "separator", SEPARATOR_NAMES)
        pick(second, "Encoding", "encoding", {**ENCODINGS, "mac_roman": "Mac Roman"})
        pick(third, "Decimal mark", "decimal", DECIMALS)
    elif dataset.format == "workbook":
        pick(st.columns(3)[0], "Decimal mark of numbers typed as text", "decimal", DECIMALS)
    else:
        if dataset.format != "parquet":
            pick(st.columns(3)[0], "Encoding", "encoding", ENCODINGS)
        return
    rows = (
        ("Row of column names (0 for none)", "header_row", 0),
        ("First row of data", "first_row", 1),
        ("Last row of data", "last_row", 1),
    )
    for column, (label, field, lowest) in zip(st.columns(3), rows, strict=True):
        found = getattr(decided, field)
        state.bound(
            column.number_input,
            label,
            f"{key} {field}",
            getattr(told, field),
            lambda new, field=field: change(**{field: new}),
            min_value=lowest,
            step=1,
            placeholder="Automatic" if found is None else str(found),
            value=None,
        )


def sheet_input(dataset: Dataset) -> None:
    if len(dataset.sheets) > 1:
        state.bound(
            st.selectbox,
            "Sheet",
            "sheet",
            dataset.reading.sheet,
            lambda new: work.change(reading=Reading(sheet=new)),
            options=dataset.sheets,
            width=320,
        )


def how_it_was_read(dataset: Dataset) -> None:
    show.blocks(dataset.notes[:MOST_NOTES])
    if len(dataset.notes) > MOST_NOTES:
        note(f"There are {len(dataset.notes) - MOST_NOTES:,} more notes of this kind.")
    reading_inputs("reading", work.study().data.reading, lambda **fields: work.change(reading=fields), dataset)
    if work.study().data.reading != Reading(sheet=dataset.reading.sheet):
        show.fixes([Fix("Undo all overrides", {"reading": Reading(sheet=dataset.reading.sheet)})])
    if (file := work.upload()).origin in ("typed", "pasted"):
        download("Save these data as a file", file.name, lambda: file.data)


def refused_file() -> None:
    workspace = state.workspace()
    if not workspace.refused:
        return
    file, start, error = workspace.refused
    refusal(error)
    show.fixes(error.fixes, lambda fix: files.open_file(file, start.fixed(fix)))
    with st.expander("Tell Oddsboard how to read this file"):
        reading_inputs(
            "refused", start.data.reading, lambda **fields: files.open_file(file, start.changed(reading=fields)), None
        )
        if file.data[:2] in (b"PK", b"\xd0\xcf"):
            state.bound(
                st.text_input,
                "Sheet name",
                "refused sheet",
                start.data.reading.sheet or "",
                lambda new: files.open_file(file, start.changed(reading={"sheet": new or None})),
            )
    st.button("Dismiss", on_click=setattr, args=(workspace, "refused", None))
