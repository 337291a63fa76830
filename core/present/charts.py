"""A chart described once, for Plotly to draw on screen and Matplotlib to draw in files."""

import math
import textwrap
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..common import Array

Tone = Literal["main", "second", "third", "muted", "ink"]
Symbol = Literal["circle", "square", "diamond", "tick"]
Side = Literal["above", "below", "left", "right", "centre"]
Dash = Literal["solid", "dash", "dot"]
Series = Sequence[float] | Array

# From Okabe and Ito's colour-blind-safe set. Series differ in symbol or dash too, so they read in grey.
# .streamlit/config.toml holds the same five for the screen, and their dark-theme partners.
COLOURS: dict[Tone, str] = {
    "main": "#0b66a3",
    "second": "#c85200",
    "third": "#00795c",
    "muted": "#7b8794",
    "ink": "#1f2933",
}
LINE_STYLES: tuple[tuple[Tone, Dash], ...] = (("main", "solid"), ("second", "dash"), ("third", "dot"))
MOST_POINTS = 2500
BLURRED_STEPS = 200
FRAME, TABLE_FRAME = 110, 50  # pixels around a chart's rows, and more for the headings of a table


@dataclass(frozen=True, eq=False)
class Points:
    x: Series
    y: Series
    name: str = ""  # in the legend, if any
    tone: Tone = "main"
    symbol: Symbol = "circle"
    hollow: bool = False
    size: float = 9
    opacity: float = 1
    hover: Sequence[str] = ()
    # What a click on a point stands for, on screen: a spreadsheet row, a named group of rows, or a predictor.
    rows: Series = ()
    group: Callable[[int], tuple[str, Array]] | None = None
    predictors: Sequence[str] = ()

    @property
    def is_linked(self) -> bool:
        return bool(len(self.rows) or self.group or self.predictors)


@dataclass(frozen=True, eq=False)
class Line:
    """NaN lifts the pen."""

    x: Series
    y: Series
    name: str = ""
    tone: Tone = "main"
    dash: Dash = "solid"
    width: float = 2


@dataclass(frozen=True, eq=False)
class Band:
    x: Series
    low: Series
    high: Series
    name: str = ""
    tone: Tone = "main"


@dataclass(frozen=True, eq=False)
class Labels:
    x: Series
    y: Series
    texts: Sequence[str]
    side: Side = "above"
    tone: Tone = "ink"


@dataclass(frozen=True)
class Rule:
    """A reference line across the chart."""

    axis: Literal["x", "y"]
    at: float


Mark = Points | Line | Band | Labels | Rule


@dataclass(frozen=True)
class Axis:
    title: str = ""
    span: tuple[float, float] | None = None
    log: bool = False
    percent: bool = False
    ticks: Sequence[tuple[float, str]] | None = None  # a line break in a label is "\n"
    hidden: bool = False
    on_top: bool = False  # on screen, for a chart that scrolls


@dataclass(frozen=True)
class TextColumn:
    heading: str
    cells: Sequence[tuple[float, str]]  # each at its place on the y scale


@dataclass(frozen=True)
class Margins:
    """The table that a forest plot stands in. The first column holds the rows' labels."""

    left: Sequence[TextColumn]
    right: Sequence[TextColumn]
    bold: Collection[float] = ()
    sides: tuple[str, str] = ("", "")  # what it means to lie left and right of the reference line


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str  # what is shown: the figure legend, and the text alternative
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    height: int = 420  # pixels on screen
    right: Axis | None = None  # labels beside each row, on the y scale
    everyone: Points | None = None  # where each row lies, if only some are drawn
    event: str = ""  # if it may not be the current analysis's, as for a saved model
    margins: Margins | None = None  # drawn in place of the y axis and `right`
    is_wide: bool = False  # in print
    advice: str = ""  # on how to read it, for the screen alone


def row_axis(labels: Sequence[str], width: int = 38) -> Axis:
    """One labelled row for each, from the top, at y = 0, 1, 2 and so on."""
    return Axis(span=(len(labels) - 0.4, -0.6), ticks=[(at, wrapped(label, width)) for at, label in enumerate(labels)])


def rows_height(axis: Axis, least: int = 30) -> int:
    lines = max((label.count("\n") + 1 for _, label in axis.ticks or ()), default=1)
    return FRAME + len(axis.ticks or ()) * max(least, 17 * lines + 6)


def wrapped(label: str, width: int, most: int = 3) -> str:
    """A label that is too long loses its middle, since its end holds the level or the unit."""
    lines = []
    for part in label.split("\n"):
        own = textwrap.wrap(part, width)
        if len(own) > most:
            ending = textwrap.wrap(part[::-1], width)[: most - 1]
            own = [f"{own[0]}…", *(line[::-1] for line in reversed(ending))]
        lines += own
    return "\n".join(lines)


def side_words(words: str, is_right: int) -> str:
    lines = wrapped(words, max(20, len(words) // 2), 3)
    return f"{lines} →" if is_right else f"← {lines}"


def ringed(chart: Chart, rows: Array) -> Chart:
    """With a ring around some spreadsheet rows, or around the groups that mostly hold the same patients."""
    places = []
    for mark in (chart.everyone, *chart.marks):
        if isinstance(mark, Points) and len(mark.rows) and chart.everyone in (None, mark):
            places.append(np.array([mark.x, mark.y], float)[:, np.isin(mark.rows, rows)])
    grouped = [] if places else [mark for mark in chart.marks if isinstance(mark, Points) and mark.group]
    groups = [
        (mark.x[at], mark.y[at], mark.group(at)[1]) for mark in grouped if mark.group for at in range(len(mark.x))
    ]
    same = [each for each in groups if np.array_equal(each[2], rows)]
    for x_at, y_at, members in same or groups:
        if 2 * np.isin(members, rows).sum() > min(len(members), len(rows)):
            places.append(np.array([[x_at], [y_at]]))
    x, y = np.hstack([np.zeros((2, 0)), *places])
    shown, size = thinned(x, y), 17 if len(rows) < 10 or len(x) < 10 else 8
    rings = Points(x[shown], y[shown], "Selected", "third", hollow=True, size=size)
    return replace(chart, marks=[*chart.marks, rings]) if len(x) else chart


def anonymous(chart: Chart) -> Chart:
    """Without what leads from a point back to its row."""
    marks = [
        replace(mark, x=blurred(np.asarray(mark.x)), y=blurred(np.asarray(mark.y)), hover=(), rows=())
        if isinstance(mark, Points) and len(mark.rows)
        else mark
        for mark in chart.marks
    ]
    return replace(chart, marks=marks, everyone=None)


def paged(chart: Chart, tallest: int) -> list[Chart]:
    """A chart with a row for each term, in parts of at most `tallest` pixels. No part ends on a heading."""
    rows = len(chart.y.ticks or ())
    if chart.height <= tallest or chart.y.log or rows < 2:
        return [chart]
    frame = FRAME + TABLE_FRAME * bool(chart.margins)
    each, parts, start = (chart.height - frame) / rows, list[Chart](), 0
    most = max(int((tallest - frame) / each), 2)
    while start < rows:
        end = min(start + math.ceil((rows - start) / math.ceil((rows - start) / most)), rows)
        end -= bool(chart.margins and end - 1 in chart.margins.bold and start + 1 < end < rows)
        parts.append(replace(_rows_of(chart, start, end), height=int(frame + each * (end - start))))
        start = end
    return parts


def _rows_of(chart: Chart, start: int, end: int) -> Chart:
    def within(cells: Sequence[tuple[float, str]] | None) -> list[tuple[float, str]]:
        return [cell for cell in cells or () if start - 0.5 <= cell[0] < end - 0.5]

    def columns(own: Sequence[TextColumn]) -> list[TextColumn]:
        return [replace(each, cells=within(each.cells)) for each in own]

    def hidden(mark: Mark) -> Mark:
        if isinstance(mark, Rule | Band):
            return mark
        y = np.asarray(mark.y, float)
        return replace(mark, y=np.where((y >= start - 0.5) & (y < end - 0.5), y, np.nan))

    margins = chart.margins and replace(
        chart.margins, left=columns(chart.margins.left), right=columns(chart.margins.right)
    )
    return replace(
        chart,
        y=replace(chart.y, span=(end - 0.4, start - 0.6), ticks=within(chart.y.ticks)),
        right=chart.right and replace(chart.right, ticks=within(chart.right.ticks)),
        margins=margins,
        marks=list(map(hidden, chart.marks)),
    )


def segments(
    x0: Series, x1: Series, y0: Series, y1: Series, tone: Tone = "main", width: float = 2, name: str = ""
) -> Line:
    gaps = np.full(len(x0), np.nan)
    return Line(
        np.column_stack([x0, x1, gaps]).ravel(), np.column_stack([y0, y1, gaps]).ravel(), name, tone, width=width
    )


def log_axis(title: str, values: Series) -> Axis:
    """A log axis that takes in 1 and `values`, with round ticks."""
    low, high = math.log10(min(*values, 1)), math.log10(max(*values, 1))
    margin = 0.06 * (high - low) or 0.1
    low, high = low - margin, high + margin
    if high - low < 0.35:
        ticks = round_ticks(10**low, 10**high, 6)
    else:
        steps = (1, 1.5, 2, 3, 5, 7) if high - low < 1.3 else (1, 2, 5) if high - low < 3.1 else (1,)
        ticks = [step * 10.0**power for power in range(math.floor(low), math.ceil(high) + 1) for step in steps]
    labelled = [(tick, f"{tick:,.12g}") for tick in ticks if tick > 0 and low <= math.log10(tick) <= high]
    return Axis(title, (10**low, 10**high), log=True, ticks=labelled)


def round_ticks(low: float, high: float, most: int) -> list[float]:
    rough = (high - low) / most or 1
    step = next(
        size * 10 ** math.floor(math.log10(rough))
        for size in (1, 2, 5, 10)
        if size * 10 ** math.floor(math.log10(rough)) >= rough
    )
    return [float(f"{index * step:.12g}") for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def blurred(values: Array) -> Array:
    """To a round step of their range. Beside the coefficients, exact scores would give back each patient's values."""
    step = round_ticks(0, float(np.ptp(values)) or 1, BLURRED_STEPS)[1]
    return np.round(values / step) * step


def thinned(x: Array, y: Array) -> Array:
    """Which points to draw: all of a few thousand, else one for each cell of a fine grid, so that every outlier
    stays."""
    if len(x) <= MOST_POINTS:
        return np.arange(len(x))
    chosen = np.arange(len(x))
    for cells in (256, 128, 64, 48):
        column, row = (((v[chosen] - v.min()) * ((cells - 1e-6) / (np.ptp(v) or 1))).astype(np.intp) for v in (x, y))
        occupant = np.full(cells * cells, -1)
        occupant[column * cells + row] = chosen
        chosen = occupant[occupant >= 0]
        if len(chosen) <= MOST_POINTS:
            break
    largest = np.argpartition(-np.abs(y), 30)[:30]
    return np.unique(np.concatenate([chosen, largest, [x.argmin(), x.argmax(), y.argmin(), y.argmax()]]))
