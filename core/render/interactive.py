"""A Chart as a Plotly figure, in its plain JSON form."""

import html
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..present.charts import (
    COLOURS,
    Axis,
    Band,
    Chart,
    Labels,
    Line,
    Margins,
    Mark,
    Rule,
    Series,
    TextColumn,
    Tone,
    side_words,
    wrapped,
)

SYMBOLS = {"circle": "circle", "square": "square", "diamond": "diamond", "tick": "line-ns-open"}
SIDES = {
    "above": "top center",
    "below": "bottom center",
    "left": "middle left",
    "right": "middle right",
    "centre": "middle center",
}
CHARACTER = 0.56  # an average width, as a share of the size of the type
GRID = "rgba(128, 138, 150, 0.18)"
CONFIG: dict[str, Any] = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "modeBarButtonsToRemove": ["zoomIn2d", "zoomOut2d", "autoScale2d", "pan2d"],
    "toImageButtonOptions": {"scale": 4},
}


def plotly_figure(chart: Chart, colours: Mapping[Tone, str] = COLOURS, size: int = 13) -> dict[str, Any]:
    """`size` is that of the text."""
    traces = [_trace(mark, colours) for mark in traced(chart)]
    by_row = chart.y.ticks is not None and not chart.y.log
    legend = any(trace["showlegend"] for trace in traces)
    layout: dict[str, Any] = {
        "height": chart.height,
        "margin": {"l": 10, "r": 20, "t": 3 * size - 3 if legend else 4 * size - 38, "b": 10, "pad": 4},
        "font": {"size": size, "color": colours["ink"]},
        "xaxis": _axis(chart.x, colours, size, 70),
        "yaxis": {
            **_axis(chart.y, colours, size, chart.height // (size - 4)),
            **({"showgrid": False, "showline": False, "ticks": "", "fixedrange": True} if by_row else {}),
        },
        "showlegend": legend,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": size}},
        "hovermode": "closest",
        "hoverlabel": {"align": "left"},
        "dragmode": "zoom",
        "shapes": [_rule(mark, colours) for mark in chart.marks if isinstance(mark, Rule)],
    }
    if chart.x.on_top:  # the legend then stands above the axis
        layout["legend"] |= {"yref": "container", "yanchor": "top"}
    if chart.margins:
        layout |= _table_around(chart, chart.margins, layout)
    elif chart.right:
        beside = {
            "overlaying": "y",
            "side": "right",
            "showgrid": False,
            "showline": False,
            "ticks": "",
            "fixedrange": True,
        }
        layout["yaxis2"] = {**_axis(Axis(span=chart.y.span, ticks=chart.right.ticks), colours, size, 0), **beside}
        traces.append(
            {"type": "scatter", "x": [None], "y": [None], "yaxis": "y2", "showlegend": False, "hoverinfo": "skip"}
        )  # an axis with no trace is not drawn
    return {"data": traces, "layout": layout}


def _table_around(chart: Chart, margins: Margins, layout: dict[str, Any]) -> dict[str, Any]:
    """Plotly cannot measure text beforehand, so each column's width is reckoned from its characters."""
    size, notes, widths = layout["font"]["size"] - 1, [], []
    font = {"size": size, "color": layout["font"]["color"]}

    def width(column: TextColumn) -> int:
        texts = [column.heading, *(text for _, text in column.cells)]
        return 14 + int(CHARACTER * size * max(len(line) for text in texts for line in text.split("\n")))

    for edge, columns in enumerate((margins.left, margins.right)):
        widths.append(sum(map(width, columns)))
        shift = 12 if edge else -widths[0]
        for column in columns:
            place = {"xref": "paper", "x": edge, "xshift": shift, "xanchor": "left", "align": "left"}
            notes.append(
                {**place, "text": f"<b>{_text(column.heading)}</b>", "yref": "paper", "y": 1, "yanchor": "bottom"}
            )
            for at, text in column.cells:
                is_bold = at in margins.bold and column is margins.left[0]
                notes.append({**place, "text": f"<b>{_text(text)}</b>" if is_bold else _text(text), "y": at})
            shift += width(column)
    for edge, words in enumerate(margins.sides):
        # On a log axis too, 0 is the line of no effect.
        place = {
            "x": 0,
            "xshift": 8 if edge else -8,
            "xanchor": "left" if edge else "right",
            "yanchor": "top",
            "yshift": -48,
        }
        notes += [
            {**place, "align": place["xanchor"], "text": _text(side_words(words, edge)), "yref": "paper", "y": 0}
        ] * bool(words)
    lines = max(column.heading.count("\n") + 1 for column in (*margins.left, *margins.right))
    side_lines = max((side_words(words, 0).count("\n") + 1 for words in margins.sides if words), default=0)
    top = 8 + 17 * lines + 24 * layout["showlegend"]
    return {
        "annotations": [{**note, "showarrow": False, "font": font} for note in notes],
        "margin": {"l": widths[0], "r": widths[1] + 12, "t": top, "b": 56 + 16 * side_lines},
        "yaxis": {**layout["yaxis"], "visible": False, "automargin": False},
        "xaxis": {**layout["xaxis"], "automargin": False},
        "legend": {**layout["legend"], "x": 0.5, "xanchor": "center"},
    }


def traced(chart: Chart) -> list[Mark]:
    """The marks that become traces, in their order."""
    return [mark for mark in chart.marks if not isinstance(mark, Rule) and len(mark.x)]


def _text(text: str) -> str:
    """Plotly reads labels as HTML."""
    return html.escape(text, quote=False).replace("\n", "<br>")


def _values(series: Series) -> list[float | None]:
    return [float(f"{value:.9g}") if math.isfinite(value) else None for value in np.asarray(series, float).tolist()]


def _trace(mark: Mark, colours: Mapping[Tone, str]) -> dict[str, Any]:
    assert not isinstance(mark, Rule)
    colour, name = colours[mark.tone], "" if isinstance(mark, Labels) else mark.name
    trace = {"type": "scatter", "name": _text(name), "showlegend": bool(name), "hoverinfo": "skip"}
    if isinstance(mark, Band):
        x, y = [*mark.x, *mark.x[::-1]], [*mark.high, *mark.low[::-1]]
        return {
            **trace,
            "x": _values(x),
            "y": _values(y),
            "mode": "none",
            "fill": "toself",
            "fillcolor": colour,
            "opacity": 0.22,
        }
    trace |= {"x": _values(mark.x), "y": _values(mark.y)}
    if isinstance(mark, Line):
        return {
            **trace,
            "mode": "lines",
            "line": {"color": colour, "width": mark.width, "dash": mark.dash, "simplify": False},
        }
    if isinstance(mark, Labels):
        return {
            **trace,
            "mode": "text",
            "text": list(map(_text, mark.texts)),
            "textposition": SIDES[mark.side],
            "textfont": {"color": colour, "size": 12},
        }
    outlined = mark.hollow or mark.symbol == "tick"
    marker = {
        "color": colour,
        "size": mark.size,
        "opacity": mark.opacity,
        "symbol": SYMBOLS[mark.symbol] + "-open" * mark.hollow,
        "line": {"width": (2 if mark.hollow else 1.3) * outlined},
    }
    trace |= {"mode": "markers", "marker": marker}
    trace |= {"hoverinfo": "text", "hovertext": list(map(_text, mark.hover))} if len(mark.hover) else {}
    return trace | ({"unselected": {"marker": {"opacity": mark.opacity}}} if mark.is_linked else {})


def _axis(axis: Axis, colours: Mapping[Tone, str], size: int, title_width: int) -> dict[str, Any]:
    found: dict[str, Any] = {
        "type": "log" if axis.log else "linear",
        "visible": not axis.hidden,
        "fixedrange": axis.hidden,
        "title": {
            "text": _text(wrapped(axis.title, title_width)) if axis.title else "",
            "standoff": size - 5,
            "font": {"size": size, "color": colours["ink"]},
        },
        "tickfont": {"size": size, "color": colours["ink"]},
        "automargin": True,
        "zeroline": False,
        "showgrid": True,
        "gridcolor": GRID,
        "showline": True,
        "linecolor": colours["muted"],
        "ticks": "outside",
        "tickcolor": colours["muted"],
        "exponentformat": "power",
    }
    if axis.on_top:
        found["side"] = "top"
    if axis.span:
        found["range"] = [math.log10(end) if axis.log else float(end) for end in axis.span]
    if axis.percent:
        found["tickformat"] = ".3~%"
    if axis.ticks is not None:
        found |= {
            "tickmode": "array",
            "tickvals": [float(at) for at, _ in axis.ticks],
            "ticktext": [_text(label) for _, label in axis.ticks],
        }
    return found


def _rule(rule: Rule, colours: Mapping[Tone, str]) -> dict[str, Any]:
    other = "y" if rule.axis == "x" else "x"
    ends = {
        f"{rule.axis}0": float(rule.at),
        f"{rule.axis}1": float(rule.at),
        f"{other}0": 0,
        f"{other}1": 1,
        f"{other}ref": "paper",
    }
    return {"type": "line", **ends, "layer": "below", "line": {"color": colours["muted"], "width": 1.2, "dash": "dot"}}
