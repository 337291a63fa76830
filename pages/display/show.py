"""Blocks on screen."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any, Literal

import streamlit as st

from core.data.dataset import Dataset
from core.errors import Finding, Fix
from core.present.blocks import Actions, Block, Details, Exhibit, Row, Table
from core.present.charts import Chart
from core.present.data import cells
from core.render.tables import table_csv
from core.render.web import block_html

from ..session import looking, state, work
from ..session.internals import Place
from .drawing import draw
from .frame import download_html, file_name, md, note


def blocks(items: Iterable[Block], below: Callable[[Exhibit], None] | None = None) -> None:
    """`below` draws something under each table and figure."""
    for block in items:
        if isinstance(block, Chart):
            draw(block)
        elif isinstance(block, Table):
            _table(block)
        elif isinstance(block, Finding):
            finding(block)
        elif isinstance(block, Actions):
            fixes(block.fixes)
        elif isinstance(block, Details):
            with st.expander(block.title):
                blocks(block.blocks, below)
        else:
            st.html(block_html(block))
        if below and isinstance(block, Chart | Table):
            below(block)


def _table(table: Table) -> None:
    file = download_html("CSV", f"{file_name(table.title)}.csv", partial(table_csv, table), "small", table.title)
    copy = f'<button class="ob-copy" aria-label="{escape(f"Copy for Word: {table.title}")}">Copy for Word</button>'
    st.html(f'<div class="ob-with-file">{block_html(table)}<span>{copy}{file}</span></div>')


def rows(dataset: Dataset, numbers: Sequence[int], names: Sequence[str], title: str) -> None:
    """Spreadsheet rows. The columns go by position, since a name could mean something to the grid."""
    found = cells(dataset, numbers, names)
    grid = {"row": list(numbers), **{f"c{at}": values for at, values in enumerate(found.values())}}
    titles = {
        "row": st.column_config.NumberColumn("Row", pinned=True),
        **{f"c{at}": st.column_config.TextColumn(name) for at, name in enumerate(found)},
    }
    st.dataframe(grid, hide_index=True, column_config=titles, alt=title)
    grid_file(title, {"Row ": numbers, **found})  # no column's name ends in a space


def grid_file(title: str, columns: Mapping[str, Sequence[object]]) -> None:
    def make() -> bytes:
        lines = zip(*columns.values(), strict=True)
        return table_csv(Table(title, list(columns), [Row(list(map(str, line))) for line in lines]))

    st.html(f'<p class="ob-grid-file">{download_html("CSV", f"{file_name(title)}.csv", make, "small", title)}</p>')


def finding(found: Finding) -> None:
    is_a_look = all(set(fix.changes) == {"sections"} for fix in found.fixes)
    apply = looking.apply if is_a_look else work.apply
    found = found if is_a_look else replace(found, fixes=tuple(work.offered(found.fixes)))
    text = f"{found.message} {found.remedy}".strip()
    if found.severity == "note" and not found.fixes:
        note(text)
        return
    row = st.container(
        horizontal=len(found.fixes) == 1,
        vertical_alignment="center",
        gap="xsmall",
        key=f"finding {state.fresh_key('finding')}",
    )
    with row:
        if found.severity == "note" and len(found.fixes) == 1:  # one low line, so that the views stay in sight
            note(text, width="content")
            fix_buttons(found.fixes, apply, size="small")
            return
        if found.severity == "note":
            note(text)
        else:
            st.warning(md(text), icon=":material/warning:")
        (fix_buttons if len(found.fixes) == 1 else fixes)(found.fixes, apply)


def fixes(offered: Sequence[Fix], apply: Callable[[Fix], object] = work.apply) -> None:
    if offered:
        with st.container(horizontal=True):
            fix_buttons(offered, apply)


def fix_buttons(offered: Sequence[Fix], apply: Callable[[Fix], object] = work.apply, **look: Any) -> None:
    for fix in work.offered(offered) if apply is work.apply else offered:
        st.button(md(fix.label), key=state.fresh_key(repr(fix)), on_click=state.guarded(apply, fix), **look)


def halves(gap: Literal["small", "large"] = "small") -> Sequence[Place]:
    """Two columns where there is room, and otherwise one above the other."""
    return st.container(key=f"halves {state.fresh_key('halves')}").columns(2, gap=gap)


def in_columns(items: Sequence[Block]) -> None:
    for column, each in zip(halves(), items, strict=True):
        with column:
            blocks([each])
