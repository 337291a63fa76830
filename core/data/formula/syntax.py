"""From a formula's text to its tree, and back with some parts changed."""

import difflib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from ... import limits
from ...errors import InputError, listed
from ..words import as_text, tidy

if TYPE_CHECKING:
    import lark

GRAMMAR = r"""
    ?start: "="? comparison
    ?comparison: sum | sum COMPARE sum -> operation
    ?sum: product | sum SIGN product -> operation
    ?product: signed | product TIMES signed -> operation
    ?signed: power | SIGN signed -> sign
    ?power: atom | power POWER exponent -> operation
    ?exponent: atom | SIGN exponent -> sign
    ?atom: NUMBER -> number | TEXT -> text | (NAME | BRACKETED) -> column | "(" comparison ")"
         | NAME "(" (comparison (("," | ";") comparison)*)? ")" -> call
    COMPARE: "<=" | ">=" | "<>" | "<" | ">" | "=" | "≤" | "≥" | "≠"
    SIGN: "+" | "-" | "−"
    TIMES: "*" | "/" | "×"
    POWER: "^"
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?/
    TEXT: /"([^"]|"")*"|“[^”]*”/
    NAME: /[^\W\d][\w.]*/
    BRACKETED: /\[([^\[\]]|\[[^\[\]]*\])+\]/
    %ignore /\s+/
"""
SAME_AS = {"≤": "<=", "≥": ">=", "≠": "<>", "−": "-", "×": "*"}
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
# The fewest and the most parts that each function takes.
FUNCTIONS = {
    **dict.fromkeys(("AND", "OR", "MIN", "MAX"), (1, limits.FORMULA_PARTS)),
    **dict.fromkeys(("NOT", "ISBLANK", "ABS", "SQRT", "LN", "LOG10", "EXP", "YEAR", "MONTH"), (1, 1)),
    "IF": (3, 3),
    "ROUND": (1, 2),
    "DAYS": (2, 2),
    "DATE": (3, 3),
}


@dataclass(frozen=True)
class Node:
    kind: str  # "number", "text", "column", "negative", an operator or a function
    start: int  # in the formula
    end: int
    value: float | str = ""
    parts: tuple[Node, ...] = ()
    nesting: int = 0
    size: int = 1  # in nodes

    def walk(self) -> Iterator[Node]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += reversed(node.parts)


def fault(formula: str, at: int, problem: str, remedy: str) -> InputError:
    before, after = formula[max(at - 25, 0) : at], formula[at : at + 25]
    place = f"{'…' * (at > 25)}{before}▸{after}{'…' * (at + 25 < len(formula))}"
    return InputError("formula", f"In the formula, at ▸ in “{place}”: {problem}.", remedy, position=at)


@cache
def _parser() -> lark.Lark:
    import lark  # slow to import and to build, and most studies have no formula

    return lark.Lark(GRAMMAR, parser="lalr")


def parse(formula: str) -> Node:
    import lark

    if len(formula) > limits.FORMULA_LENGTH:
        raise InputError("limit", f"A formula may have {limits.FORMULA_LENGTH:,} characters.", "Split it into steps.")
    try:
        tree = _parser().parse(formula)
    except lark.UnexpectedInput as error:
        at_end = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        raise _unexpected(formula, len(formula) if at_end else error.pos_in_stream or 0) from None
    built: dict[int, Node] = {}
    for branch in tree.iter_subtrees():  # from the leaves up, so that no depth of brackets can exhaust the stack
        built[id(branch)] = _node(formula, branch.data, [built.get(id(each), each) for each in branch.children])
    return built[id(tree)]


def _unexpected(formula: str, at: int) -> InputError:
    if at == len(formula):
        return fault(formula, at, "it ends too soon", "Close each bracket, and give each operator two sides.")
    if word := re.match(r"(and|or)\b", formula[at:], re.IGNORECASE):
        return fault(formula, at, f"“{word[0]}” cannot stand between two parts", f"Write {word[0].upper()}(a, b).")
    if formula[at] in "<>=≤≥" and formula[:at].rstrip()[-1:] not in "<>=(":
        return fault(formula, at, "two comparisons cannot run together", "Write AND(age > 18, age < 65).")
    remedy = 'Put a name with spaces in square brackets, text in "double quotes", and a point before decimals.'
    return fault(formula, at, f"“{formula[at:].split()[0][:20]}” is not expected", remedy)


def _node(formula: str, rule: str, children: list[Any]) -> Node:
    token = children[1 if rule == "operation" else 0]
    text, start, end = str(token), token.start_pos, token.end_pos
    if rule == "number":
        return Node(rule, start, end, float(text))
    if rule == "text":
        return Node(rule, start, end, tidy(text[1:-1].replace('""', '"')))
    if rule == "column":
        return Node(rule, start, end, tidy(text[1:-1] if text[0] == "[" else text))
    kind, parts = SAME_AS.get(text, text.upper()), tuple(each for each in children if isinstance(each, Node))
    if rule == "sign":
        if kind == "+":
            return parts[0]
        kind = "negative"
    if rule == "call":
        _check_call(formula, start, text, len(parts))
    nesting = max(each.nesting + (not (each is parts[0] and is_chain(kind, each.kind))) for each in parts)
    size = 1 + sum(each.size for each in parts)
    if nesting > limits.FORMULA_NESTING or size > limits.FORMULA_PARTS:
        raise fault(formula, start, "it is nested too deeply, or has too many parts", "Split it into steps.")
    return Node(kind, start, end, "", parts, nesting, size)


def is_chain(kind: str, before: str) -> bool:
    """Whether one operation follows the other without brackets."""
    return {kind, before} <= {"+", "-"} or kind == before == "*"


def _check_call(formula: str, at: int, name: str, count: int) -> None:
    if name.upper() not in FUNCTIONS:
        near = difflib.get_close_matches(name.upper(), FUNCTIONS, 2)
        remedy = f"Did you mean {' or '.join(near)}?" if near else f"The functions are {listed(sorted(FUNCTIONS), 20)}."
        raise fault(
            formula, at, f"there is no function “{name}”", f"{remedy} A name with brackets goes in [square ones]."
        )
    fewest, most = FUNCTIONS[name.upper()]
    if not fewest <= count <= most:
        wanted = str(fewest) if fewest == most else f"{fewest} to {most}"
        raise fault(
            formula, at, f"{name.upper()} takes {wanted} in its brackets, not {count}", "Part them with commas."
        )


def names_in(formula: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(node.value) for node in parse(formula).walk() if node.kind == "column"))


def compared_values(formula: str) -> Iterator[tuple[str, str, Node]]:
    """Each typed value that is compared with a column: the column, the comparison and the value."""
    for node in (node for node in parse(formula).walk() if node.kind in COMPARISONS):
        for column, value in (node.parts, node.parts[::-1]):
            if column.kind == "column" and value.kind in ("number", "text"):
                yield str(column.value), node.kind, value


def name_text(name: str) -> str:
    """A column, as a formula names it."""
    return name if re.fullmatch(r"[^\W\d][\w.]*", name) else f"[{name}]"


def value_text(value: object) -> str:
    return '"{}"'.format(value.replace('"', '""')) if isinstance(value, str) else as_text(value)


def rewritten(formula: str, changes: dict[Node, str]) -> str:
    for node in sorted(changes, key=lambda node: -node.start):
        formula = formula[: node.start] + changes[node] + formula[node.end :]
    return formula


def with_values(formula: str, change: Callable[[str, Any], Any]) -> str:
    changed = {node: change(column, node.value) for column, _, node in compared_values(formula)}
    return rewritten(formula, {node: value_text(new) for node, new in changed.items() if new != node.value})


def _checked(formula: str, info: ValidationInfo) -> str:
    """The context, if any, gives a file's own spelling of a name."""
    if not names_in(formula := formula.strip()):
        raise fault(formula, 0, "it names no column", "Use at least one.")
    columns = (node for node in parse(formula).walk() if node.kind == "column" and info.context)
    spelled = {node: info.context(node.value) for node in columns}  # type: ignore[misc]
    return rewritten(formula, {node: name_text(name) for node, name in spelled.items() if name != node.value})


Formula = Annotated[str, AfterValidator(_checked)]
