"""What a step will do, before it is added."""

import numpy as np

from ..data.dataset import Column, Dataset
from ..data.steps.step import Step
from ..errors import counted
from .blocks import Block, Row, Table, Text
from .charts import Axis, Chart, segments
from .data import BARS, column_summary
from .numbers import count

SHOWN_ROWS, SHOWN_INPUTS = 5, 4


def step_preview(step: Step, after: Dataset) -> list[Block]:
    """`after` is prepared up to and with the step."""
    said = [f"{after.remarks[-1]}."] * bool(after.remarks[-1])
    if step.losses:
        lost = zip(step.losses, after.removed[-len(step.losses) :], strict=True)
        said += [
            f"{counted(len(after.rows), 'row')} will stay.",
            *(f"{why}: {count(rows)}." for why, rows in lost if rows),
        ]
    if after.joins and said and not step.losses and not step.output:
        said = [next(each.message for each in reversed(after.notes) if each.code == "join")]
    if not step.output:
        return [Text(" ".join(said), "note")] * bool(said)
    column = after.column(step.output)
    said.insert(
        0, f"{column_summary(column)[0]}. Missing in {count(column.missing)} of {counted(len(after.rows), 'row')}."
    )
    if column.kind == "number" and "DAYS(" in step.describe() and (negative := (column.values < 0).sum()):
        said.append(f"It is negative in {counted(int(negative), 'row')}: check the order of the dates.")
    # The first rows, and the first that has no result.
    at = np.union1d(np.arange(min(SHOWN_ROWS - 1, len(after.rows))), np.flatnonzero(~column.present)[:1]).astype(int)
    columns = [after.column(name) for name in dict.fromkeys([*step.inputs[:SHOWN_INPUTS], step.output])]
    cells = zip(map(str, after.rows[at]), *(_short_texts(each, at) for each in columns), strict=True)
    table = Table("Preview", ["Row", *(each.title for each in columns)], [Row(list(row)) for row in cells])
    return [table, Text(" ".join(said), "note"), *_histogram(column)]


def _short_texts(column: Column, at: np.ndarray) -> list[str]:
    texts = column.texts(at)
    is_long = column.kind == "number" and not column.strays
    return [f"{float(text):.6g}" if is_long and "." in text else text or "missing" for text in texts]


def _histogram(column: Column) -> list[Chart]:
    if column.kind != "number" or not column.present.any() or not np.ptp(values := column.values[column.present]):
        return []
    counts, edges = np.histogram(values, BARS)
    middles = (edges[1:] + edges[:-1]) / 2
    bars = segments(middles, middles, 0 * counts, counts, "main", 14)
    return [
        Chart(
            f"Distribution of {column.title}",
            "",
            Axis(column.title),
            Axis("Rows", (0, 1.05 * counts.max())),
            [bars],
            170,
        )
    ]
