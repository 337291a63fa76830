"""A chart on screen, its files, and what a click on it does."""

from dataclasses import dataclass
from functools import partial
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from core.common import Array
from core.errors import listed
from core.present.charts import COLOURS, Chart, Points, ringed
from core.render.interactive import CONFIG, plotly_figure, traced
from core.sections.residuals.residuals import whole_patterns

from ..session import state, work
from ..session.internals import theme_colours
from .frame import download_html, file_name, md

NARROWEST_PLOT = 220  # pixels
# Streamlit sets the size, and Plotly would draw again to do the same.
SCREEN_CONFIG = {
    **CONFIG,
    "responsive": False,
    "modeBarButtonsToRemove": [*CONFIG["modeBarButtonsToRemove"], "toImage"],
}


@dataclass(frozen=True, eq=False)
class Marked:
    """The patients that the user has clicked on, who are ringed in every chart."""

    name: str  # of a group; empty for single rows
    rows: Array  # of the spreadsheet


def draw(chart: Chart) -> None:
    with st.container(gap="xsmall"):
        st.html(f'<p class="ob-title">{escape(chart.title)}</p>')
        plot(chart)
        hint = " Click a point to see who it is, or use the toolbar to drag a box." * is_linked(chart)
        caption = f'<p class="ob-note">{escape(f"{chart.caption} {chart.advice}".strip() + hint)}</p>'
        st.html(f'<div class="ob-files">{caption}<span>{file_links(chart)}</span></div>')


def is_linked(chart: Chart) -> bool:
    return any(isinstance(mark, Points) and mark.is_linked for mark in chart.marks)


def plot(chart: Chart, small: bool = False) -> None:
    """A small chart, or one inside a table, has no toolbar, which would cover its words and is slow to draw."""
    linked, key = is_linked(chart), state.fresh_key(chart.title)
    if linked and (marked := state.workspace().choices.get("marked")):
        chart = ringed(chart, marked.rows)
    colours = dict(zip(COLOURS, theme_colours(), strict=False))
    figure = plotly_figure(chart, colours, 12 if small else 13)
    place = _with_room(key, figure["layout"]["margin"]) if chart.margins else st
    place.plotly_chart(
        go.Figure(figure, _validate=False),
        height=chart.height,
        key=key,
        on_select=state.on_event(key, partial(_clicked, chart)) if linked else "ignore",
        selection_mode=("points", "box"),
        config={**SCREEN_CONFIG, "displayModeBar": False if small or chart.margins else "hover"},
        alt=md(f"{chart.title}. {chart.caption}"),
    )


def _with_room(key: str, margin: dict[str, int]) -> Any:
    """On a narrow screen, a plot inside a table scrolls sideways before the table squeezes it to nothing."""
    width = margin["l"] + NARROWEST_PLOT + margin["r"]
    place = st.container(key=f"wide-{key}", gap=None)
    st.html(
        f"<style>.st-key-wide-{key} > * {{ min-width: {width}px }} "
        f"@container (width < {width}px) {{ .st-key-wide-{key}::before {{ display: block }} }}</style>"
    )
    return place


def _clicked(chart: Chart, event: Any) -> None:
    marks, choices = traced(chart), state.workspace().choices
    names, rows = list[str](), list[int]()
    for point in event["selection"]["points"]:
        mark, at = marks[point["curve_number"]], point["point_index"]
        if not isinstance(mark, Points):
            continue
        if mark.predictors and mark.predictors[at]:
            choices["fit view"] = mark.predictors[at]
        elif mark.group:
            name, members = mark.group(at)
            names, rows = [*names, name], [*rows, *members.tolist()]
        elif len(mark.rows):
            rows.append(int(mark.rows[at]))
    if rows:
        choices["marked"] = Marked(listed(names, 2), whole_patterns(work.analysis().diagnostic_basis, rows))
        choices["what if left out"] = False


def file_links(chart: Chart) -> str:
    event = chart.event or (analysis.event if (analysis := work.ready_analysis()) else "")
    heading = chart.title if event in chart.title else f"{chart.title}. Event: {event}"
    name = file_name(heading.replace(". Event:", ""))
    return "".join(
        download_html(kind.upper(), f"{name}.{kind}", partial(_file, chart, kind, heading), "small", chart.title)
        for kind in ("svg", "png")
    )


def _file(chart: Chart, kind: str, heading: str) -> bytes:
    from core.render.still import figure_files  # Matplotlib is slow to import

    return figure_files(chart, [kind], heading)[kind]
