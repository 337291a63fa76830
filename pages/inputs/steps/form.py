"""What every step's form is made of."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import streamlit as st

from core.data.dataset import Column, Dataset
from core.data.words import as_number, as_text
from core.errors import InputError

from ..columns import column_title, identifiers_last

Keys = dict[str, Any]
MOST_LEVELS = 1000


class Incomplete(Exception):
    """A box is still empty."""


@dataclass(frozen=True)
class Form:
    dataset: Dataset  # as it is before the step
    key: str  # of its widgets
    old: Mapping[str, Any]  # the step that is being edited; empty for a new one

    def names(self, wanted: Callable[[Column], object] = lambda column: True) -> list[str]:
        return identifiers_last(self.dataset, (name for name, each in self.dataset.columns.items() if wanted(each)))

    def column(
        self, label: str = "Column", kind: str | None = None, field: str = "column", guess: str = "", place: Any = st
    ) -> Column:
        """`guess` is a part of the likeliest name."""
        if not (names := self.names(lambda column: kind in (None, column.kind))):
            raise InputError("wrong_kind", f"No column is a {kind}.", "Check the columns' types under Columns.")
        title = column_title(self.dataset)
        start = self.old.get(field) or next((name for name in names if guess in title(name).casefold()), None)
        at = names.index(start) if start in names else None if guess else 0
        if (name := place.selectbox(label, names, at, title, key=f"{self.key} {field}")) is None:
            raise Incomplete
        return self.dataset.columns[name]

    def choice(self, label: str, field: str, options: Mapping[Any, str], place: Any = st) -> Any:
        at = list(options).index(self.old[field]) if self.old.get(field) in options else 0
        return place.selectbox(label, list(options), at, options.__getitem__, key=f"{self.key} {field} {list(options)}")

    def text(self, label: str, field: str, start: str = "", **options: Any) -> str:
        start = as_text(self.old.get(field) or start)
        return st.text_input(label, start, key=f"{self.key} {field} {start}", **options).strip()

    def name(self, start: str = "") -> str:
        return self.text("Name of the new column", "name", start)

    def values(self, column: Column, label: str, start: Iterable[Any] = (), field: str = "values") -> list[str]:
        chosen = list(map(as_text, start)) if self.old.get("column") == column.name else []
        known = column.levels[:MOST_LEVELS] or (column.strays.texts[:MOST_LEVELS] if column.strays else ())
        return st.multiselect(
            label,
            list(dict.fromkeys([*known, *chosen])),
            chosen,
            key=f"{self.key} {field} {column.name}",
            accept_new_options=column.kind != "category",
            select_all=False,
            placeholder="Choose" if column.levels else "Type a value and press Enter",
        )


def filled(**keys: Any) -> Keys:
    if any(not value or value == [""] for value in keys.values()):
        raise Incomplete
    return keys


def number(text: str) -> float:
    if not text:
        raise Incomplete
    if (found := as_number(text)) is None:  # a comma could be a decimal mark or part two numbers
        raise InputError(
            "invalid", f"“{text}” is not clearly a number.", "Write numbers like 1200 or 2.5, with spaces between them."
        )
    return found
