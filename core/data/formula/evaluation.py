"""A formula on a dataset's whole columns and, when a script is being written, in its language."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...common import Array
from ...errors import quoted
from ..dataset import Column, Dataset, looked_up
from ..dates import date_column, days_in, read_dates
from ..kinds import as_numbers, level_sizes
from ..options import ColumnOptions
from ..steps.writer import Constant, Writer
from ..words import spelling_key, yes_no
from .operations import OPERATIONS
from .syntax import COMPARISONS, Node, fault, is_chain, parse

IN_WORDS = {"number": "a number", "truth": "a Yes or No", "date": "a date", "category": "text"}
HINTS = {
    "number": "Use DAYS for the time between dates, and a comparison to turn a level into 1 or 0.",
    "truth": 'Write a comparison, such as age >= 65 or sex = "Female".',
    "date": "Use a column of dates, or write one as DATE(2024, 12, 31).",
    "category": "Make both results text, or both numbers.",
}


@dataclass(frozen=True, eq=False)
class Term:
    kind: str  # one of IN_WORDS
    values: Array  # (rows,), or one for all; a category's are positions in its column's levels
    code: str = ""  # in the script's language
    column: Column | None = None  # of a category


@dataclass
class Evaluation:
    formula: str
    dataset: Dataset
    options: Mapping[str, ColumnOptions]
    writer: Writer | None = None
    failed: Array = field(default_factory=lambda: np.zeros((), bool))  # where some part had no result

    def column(self, name: str) -> tuple[Column, str]:
        """The result, and the script's expression for it."""
        term = self._whole()
        values = np.broadcast_to(term.values, len(self.dataset.rows))
        if term.kind == "truth":
            return Column(name, "category", values.astype(np.float32), ("No", "Yes")), self._recode(
                term, {0: "No", 1: "Yes"}
            )
        if term.kind == "date":
            return date_column(name, values), self._code("date_text({0})", "as_date({0}).dt.strftime('%Y-%m-%d')", term)
        if term.column:
            return Column(name, "category", values.astype(np.float32), term.column.levels), term.code
        return Column(name, "number", values.astype(float)), term.code

    def truth(self) -> Term:
        return self._as("truth", self._whole(), parse(self.formula))

    def _whole(self) -> Term:
        with np.errstate(all="ignore"):
            return self._term(parse(self.formula))

    def _term(self, node: Node) -> Term:
        if node.kind == "column":
            return self._read(self.dataset.column(str(node.value)))
        if node.kind == "number":
            return Term("number", np.array(node.value), self._literal(node.value))
        if node.kind == "text":  # "" is a missing value
            values, levels = np.array(0.0 if node.value else np.nan), (str(node.value),) * bool(node.value)
            return Term("category", values, self._literal(node.value or None), Column("", "category", values, levels))
        parts = [self._term(part) for part in node.parts]
        if node.kind == "ISBLANK":
            return Term(
                "truth", 1.0 * np.isnan(parts[0].values), self._code("is.na({0})", "(1.0 * pd.isna({0}))", *parts)
            )
        if node.kind == "IF":
            return self._choice(node, *parts)
        if node.kind in COMPARISONS:
            return self._apply(node, self._comparable(node, *parts))
        return self._calculation(node, parts)

    def _read(self, column: Column) -> Term:
        code = self.writer.column(column.name) if self.writer else ""
        if column.kind != "date":
            return Term(column.kind, column.values, code, column if column.kind == "category" else None)
        options = self.options.get(column.name) or ColumnOptions()
        days = days_in(self.dataset, column, options)
        return Term("date", days, self.writer.days(column, read_dates(column, options.dates)) if self.writer else "")

    def _calculation(self, node: Node, parts: list[Term]) -> Term:
        kinds, takes, gives = [part.kind for part in parts], OPERATIONS[node.kind].takes, None
        wanted = [takes] * len(parts)
        if node.kind in ("MIN", "MAX", "-") and set(kinds) == {"date"}:
            wanted, gives = kinds, "number" if node.kind == "-" else "date"
        elif node.kind in ("+", "-") and kinds[0] == "date":  # so many days later or earlier
            wanted, gives = ["date", "number"], "date"
        parts = list(map(self._as, wanted, parts, node.parts, strict=False))
        if node.kind == "ROUND" and len(parts) == 1:
            parts.append(Term("number", np.array(0.0), "0"))
        if is_chain(node.kind, node.parts[0].kind):  # R can read only fifty brackets deep
            parts[0] = replace(parts[0], code=parts[0].code[1:-1])
        term = self._apply(node, parts)
        return replace(term, kind=gives or term.kind)

    def _apply(self, node: Node, parts: list[Term]) -> Term:
        operation = OPERATIONS[node.kind]
        values = np.asarray(operation.apply(*(part.values for part in parts)), float)
        if operation.can_fail and not (is_finite := np.isfinite(values)).all():
            self.failed = self.failed | (~is_finite & ~np.isnan(sum(part.values for part in parts)))
            values = np.where(is_finite, values, np.nan)
        return Term(operation.gives, values, self._code(operation.r, operation.python, *parts))

    def _as(self, kind: str, term: Term, node: Node) -> Term:
        if term.kind == kind or (kind, term.kind) == ("number", "truth"):
            return term
        if kind != "category" and np.isnan(term.values).all():  # a column of blanks has no kind of its own
            return Term(kind, term.values, self._literal(None))
        if term.column and (yes_no(term.column.levels) if kind == "truth" else kind == "number"):
            if (sizes := level_sizes(term.column)) is not None:
                return self._by_level(kind, term, sizes)
        elif kind == "truth" and term.kind == "number" and np.isin(term.values[~np.isnan(term.values)], (0, 1)).all():
            return term
        raise fault(
            self.formula, node.start, f"{IN_WORDS[kind]} is needed, and this is {IN_WORDS[term.kind]}", HINTS[kind]
        )

    def _by_level(self, kind: str, term: Term, sizes: Array) -> Term:
        assert term.column
        code = self._recode(term, dict(zip(term.column.levels, sizes.tolist(), strict=True)))
        return Term(kind, looked_up(sizes, np.asarray(term.values)), code)

    def _comparable(self, node: Node, left: Term, right: Term) -> list[Term]:
        for empty in (part for part in node.parts if (part.kind, part.value) == ("text", "")):
            raise fault(self.formula, empty.start, "a missing value equals nothing", "Use ISBLANK.")
        for step in (1, -1):
            (own, other), (own_node, other_node) = (left, right)[::step], node.parts[::step]
            if own.column and own_node.kind != "text" and (pair := self._with_level(node, own, other, other_node)):
                return pair[::step]
        kind = "date" if "date" in (left.kind, right.kind) else "number"
        parts = list(map(self._as, [kind] * 2, (left, right), node.parts, strict=False))
        for at, (typed, beside) in enumerate((node.parts, node.parts[::-1])):  # a record number is not printed
            if self.writer and (typed.kind, beside.kind) == ("number", "column"):
                parts[at] = replace(parts[at], code=self._literal(self.writer.hidden(str(beside.value), typed.value)))
        return parts

    def _with_level(self, node: Node, own: Term, other: Term, other_node: Node) -> list[Term] | None:
        """A category beside a level, a code or another category. None if they are to be compared as numbers."""
        column, is_equality = own.column, node.kind in ("=", "<>")
        assert column
        if other_node.kind == "number" and column.codes and not as_numbers(column).strays:
            return [self._by_level("number", own, np.array(column.codes, float)), other]
        if other.column is None and other_node.kind != "number":
            return None
        typed = other_node.kind in ("text", "number")
        levels = other.column.levels if other.column else (other_node.value,)
        places = [column.find(level) for level in levels]
        if typed and places[0] is None:
            remedy = f"Its levels are {quoted(column.levels, 12)}."
            raise fault(self.formula, other_node.start, f"“{column.name}” has no such level", remedy)
        if not is_equality and not (typed and column.ordered):
            return None
        at = np.array([-1 if place is None else place for place in places], float)
        values = at[0] if typed else looked_up(at, np.asarray(other.values))
        if not is_equality:
            return [
                self._by_level("number", own, np.arange(len(column.levels), dtype=float)),
                Term("number", values, f"{at[0]:g}"),
            ]
        same = {level: column.levels[place] for level, place in zip(levels, places, strict=True) if place is not None}
        if typed:
            level = same[levels[0]]
            return [
                own,
                Term("number", values, self._literal(self.writer.hidden(column.name, level) if self.writer else level)),
            ]
        return [
            own,
            Term("number", values, self._recode(other, {old: new for old, new in same.items() if old != new}, True)),
        ]

    def _choice(self, node: Node, test: Term, yes: Term, no: Term) -> Term:
        test, column = self._as("truth", test, node.parts[0]), None
        kinds = {each.kind for each in (yes, no) if not each.column or each.column.levels}
        if kinds == {"category"} and yes.column and no.column:
            first = {spelling_key(level): level for level in reversed((*yes.column.levels, *no.column.levels))}
            levels, kind = (
                tuple(dict.fromkeys(first[spelling_key(each)] for each in (*yes.column.levels, *no.column.levels))),
                "category",
            )
            names = {level: first[spelling_key(level)] for level in no.column.levels}
            places = np.array([levels.index(name) for name in names.values()], float)
            code = self._recode(no, {old: new for old, new in names.items() if old != new}, True)
            no, column = (
                Term(kind, looked_up(places, np.asarray(no.values)), code),
                Column("", "category", places, levels),
            )
        else:
            kind = next(each for each in ("date", "number", "truth") if each in kinds or each == "truth")
            yes, no = self._as(kind, yes, node.parts[1]), self._as(kind, no, node.parts[2])
        values = np.where(test.values == 1, yes.values, no.values) + 0 * test.values
        return Term(kind, values, self._code("IF({all})", "IF({all})", test, yes, no), column)

    def _code(self, r: str, python: str, *parts: Term) -> str:
        codes = [part.code for part in parts]
        return self.writer.either(r, python).format(*codes, all=", ".join(codes)) if self.writer else ""

    def _literal(self, value: Constant) -> str:
        return self.writer.language.literal(value) if self.writer else ""

    def _recode(self, term: Term, pairs: dict[Constant, Constant], keep_others: bool = False) -> str:
        if not self.writer or (keep_others and not pairs):
            return term.code
        return self.writer.language.recode(self._code("{0}", "column({0})", term), pairs, keep_others)
