"""What a page or a report is made of. All text in these is plain; each renderer escapes it in its own way."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from ..errors import Finding, Fix
from .charts import Chart


@dataclass(frozen=True)
class Number:
    """A cell's text, and the unrounded values behind it for spreadsheets."""

    text: str
    values: tuple[float | None, ...]
    parts: tuple[str, ...] = ("",)  # what each value is

    @classmethod
    def interval(cls, texts: Sequence[str], values: Iterable[float | None]) -> Number:
        text = texts[0] if set(texts) == {"–"} else f"{texts[0]} ({texts[1]} to {texts[2]})"
        return cls(text, tuple(values), ("estimate", "lower", "upper"))

    def __str__(self) -> str:
        return self.text


Cell = str | Number


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    style: Literal["plain", "heading", "nested"] = "plain"


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    explained: bool = False  # the last column is for the author, and stays out of the paper
    advice: str = ""  # on how to read it, for the screen alone

    def for_paper(self) -> Table:
        end = -1 if self.explained else None
        return Table(self.title, self.header[:end], [Row(row.cells[:end], row.style) for row in self.rows], self.notes)

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row.cells[column], Number) for row in self.rows)


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["answer", "plain", "note", "heading", "subheading", "formula", "reference"] = "plain"
    paper: str = ""  # an answer as a Results section would put it


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Actions:
    """Buttons on screen; nothing in a report."""

    fixes: Sequence[Fix]


@dataclass(frozen=True)
class Details:
    """Folded away on screen."""

    title: str
    blocks: Sequence[Block]


Block = Text | Bullets | Table | Chart | Finding | Actions | Details
Exhibit = Table | Chart


def unfolded(blocks: Iterable[Block]) -> list[Block]:
    return [part for block in blocks for part in (unfolded(block.blocks) if isinstance(block, Details) else [block])]


def keyed(blocks: Iterable[Block]) -> dict[str, Exhibit]:
    """The tables and the figures, as "table1", "figure1", "table2" and so on."""
    exhibits, seen = {}, Counter[str]()
    for block in unfolded(blocks):
        if isinstance(block, Table | Chart):
            kind = "table" if isinstance(block, Table) else "figure"
            seen[kind] += 1
            exhibits[f"{kind}{seen[kind]}"] = block
    return exhibits
