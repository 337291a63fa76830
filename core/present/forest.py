"""Estimates with their intervals, one row each."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..common import Array
from ..estimators.inference import Estimate
from .charts import (
    TABLE_FRAME,
    Axis,
    Chart,
    Labels,
    Margins,
    Mark,
    Points,
    Rule,
    Symbol,
    TextColumn,
    Tone,
    log_axis,
    row_axis,
    rows_height,
    segments,
    wrapped,
)
from .numbers import number, p_phrase, ratio_texts

STYLES: tuple[tuple[Tone, Symbol], ...] = (("main", "square"), ("second", "circle"), ("third", "diamond"))
INDENT = "\u00a0" * 3
WIDEST_LOG = np.log(1000)  # past this an interval is cut off, and marked with an arrow


@dataclass(frozen=True)
class ForestRow:
    label: str
    estimates: Sequence[Estimate | None] = ()  # one for each series; none for a heading or a reference
    remark: str = ""  # shown in place of estimates
    is_reference: bool = False
    predictor: str = ""  # that a click on the row stands for
    earlier: Estimate | None = None  # drawn faintly
    style: Literal["plain", "heading", "nested"] = "plain"
    counts: Sequence[str] = ()  # a cell for each column of counts
    p: str = ""
    text: str = ""  # of the estimate, if not the usual one


@dataclass(frozen=True)
class Headings:
    """Of the columns around a forest plot."""

    label: str
    counts: Sequence[str] = ()
    p: str = ""
    sides: tuple[str, str] = ("", "")


def forest(
    title: str,
    caption: str,
    axis_title: str,
    rows: Sequence[ForestRow],
    ratios: bool,
    series: Sequence[str] = ("",),
    headings: Headings | None = None,
) -> Chart:
    """`ratios` shows the exponentials on a log axis. With `headings` it is a table with the plot in it."""
    ends = [end for row in rows for each in (*row.estimates, row.earlier) if each for end in (each.low, each.high)]
    ends = ends or [0.0]
    if ratios:
        centres = [abs(each.estimate) for row in rows for each in row.estimates if each]
        reach = min(max(WIDEST_LOG, 1.2 * max(centres, default=0)), 25)
        x = log_axis(f"{axis_title}, log scale", np.exp(np.clip(ends, -reach, reach)))
    else:
        reach, margin = np.inf, 0.06 * float(np.ptp([*ends, 0])) or 1
        x = Axis(axis_title, (min(*ends, 0) - margin, max(*ends, 0) + margin))

    def place(values: ArrayLike) -> Array:
        return np.exp(np.clip(np.asarray(values), -reach, reach)) if ratios else np.asarray(values)

    marks: list[Mark] = [Rule("x", 1 if ratios else 0)]
    beside = [(float(at), row.remark) for at, row in enumerate(rows) if row.remark]
    if before := [
        (at - 0.27, each.estimate, each.low, each.high) for at, row in enumerate(rows) if (each := row.earlier)
    ]:
        y, centre, low, high = np.array(before).T
        marks += [
            segments(place(low), place(high), y, y, "muted", 1),
            Points(place(centre), y, "Before the last change", "muted", hollow=True, size=6, opacity=0.7),
        ]
    for index, (name, (tone, symbol)) in enumerate(zip(series, STYLES, strict=False)):
        shown = [(at, row, each) for at, row in enumerate(rows) if row.estimates and (each := row.estimates[index])]
        y = np.array([at for at, _, _ in shown]) + (index - (len(series) - 1) / 2) * 0.8 / len(series)
        centre, low, high = np.array([(each.estimate, each.low, each.high) for _, _, each in shown]).reshape(-1, 3).T
        texts = [row.text or _text(each, ratios) for _, row, each in shown]
        hover = [
            f"{row.label}\n{name + ': ' if name else ''}{text}"
            + (f", {p_phrase(each.p)}" if np.isfinite(each.p) else "")
            for (_, row, each), text in zip(shown, texts, strict=True)
        ]
        names = [row.predictor for _, row, _ in shown] * any(row.predictor for row in rows)
        marks += [
            segments(place(low), place(high), y, y, tone),
            Points(place(centre), y, name, tone, symbol, hover=hover, predictors=names),
        ]
        if names:  # the whole interval answers a click
            along = place(np.linspace(low, high, 7)).ravel()
            marks.append(Points(along, np.tile(y, 7), opacity=0, size=14, hover=hover * 7, predictors=names * 7))
        for cut, end, arrow in ((low < -reach, low, "◄"), (high > reach, high, "►")):
            if cut.any():
                marks.append(Labels(place(end[cut]), y[cut], [arrow] * int(cut.sum()), "centre", tone))
        beside += zip(y.tolist(), texts, strict=True)
    if references := [at for at, row in enumerate(rows) if row.is_reference]:
        marks.append(
            Points([float(ratios)] * len(references), references, tone="muted", symbol="square", hollow=True, size=7)
        )
    y_axis = row_axis([row.label for row in rows], 28 if headings else 38)
    height = rows_height(y_axis, (6 if headings else 10) + 18 * len(series))
    chart = Chart(title, caption, x, y_axis, marks, height, Axis(ticks=sorted(beside)))
    if not headings:
        return chart
    estimates = TextColumn(wrapped(axis_title.replace(" (", "\n("), 20), sorted(beside))
    return replace(chart, height=height + TABLE_FRAME, margins=_margins(rows, headings, y_axis, estimates))


def _margins(rows: Sequence[ForestRow], headings: Headings, y_axis: Axis, estimates: TextColumn) -> Margins:
    def column(heading: str, texts: Iterable[str]) -> TextColumn:
        heading = re.sub(r"^(\w+/)(?=\w{5})", "\\1\n", heading)  # as in Events/patients
        width = min(max(11, *map(len, re.split(r"[\s-]", heading))), 24)  # so that no word is cut
        return TextColumn(wrapped(heading, width, 4), [(at, text) for at, text in enumerate(texts) if text])

    indents = [INDENT * (row.style == "nested") for row in rows]
    labels = (
        indent + label.replace("\n", f"\n{indent}")
        for indent, (_, label) in zip(indents, y_axis.ticks or (), strict=True)
    )
    counts = (
        column(heading, (row.counts[at] if row.counts else "" for row in rows))
        for at, heading in enumerate(headings.counts)
    )
    tests = [column(headings.p, (row.p for row in rows))] * bool(headings.p)
    bold = [at for at, row in enumerate(rows) if row.style == "heading"]
    return Margins([column(headings.label, labels), *counts], [estimates, *tests], bold, headings.sides)


def _text(estimate: Estimate, ratios: bool) -> str:
    ends = (estimate.estimate, estimate.low, estimate.high)
    return "{} ({} to {})".format(*(ratio_texts(*ends) if ratios else map(number, ends)))


def narrow_rows(rows: Sequence[ForestRow]) -> list[ForestRow]:
    """The rows that the widest intervals squeeze into a dot beside the line of no effect."""
    estimated = [(row, each) for row in rows for each in row.estimates[:1] if each]
    span = np.ptp([0, *(end for _, each in estimated for end in (each.low, each.high))])
    squeezed = [each for _, each in estimated if each.high - each.low < span / 20]
    reach = max((size for each in squeezed if (size := max(-each.low, each.high)) < span / 8), default=0)
    return [row for row, each in estimated if max(-each.low, each.high) <= reach]
