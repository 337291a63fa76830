"""Each operation on numbers, three times over: for whole columns here, and as the R and Python scripts write it.

A truth is 1 or 0, a date is its days since 1970, and whatever is missing is NaN. The functions that the scripts call
are in render/scripts/formulas.R and formulas.py.txt.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...common import Array
from ..dates import days_from


@dataclass(frozen=True)
class Operation:
    apply: Callable[..., Array]
    r: str  # {0} is the first part, and {all} is all of them
    python: str
    takes: str = "number"
    gives: str = "number"
    can_fail: bool = False  # it has no result for some values


def _or(*truths: Array) -> Array:
    return np.where(reduce(np.fmax, truths) == 1, 1, reduce(np.maximum, truths))


def _and(*truths: Array) -> Array:
    return np.where(reduce(np.fmin, truths) == 0, 0, reduce(np.minimum, truths))


def _round(value: Array, digits: Array) -> Array:
    """Halves go away from zero, as in a spreadsheet. 2.675 is stored as a little less, hence the inner rounding."""
    return np.sign(value) * np.floor(np.round(np.abs(value) * 10**digits, 8) + 0.5) / 10**digits


def _months(days: Array) -> Array:
    months = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
    return months.astype(float) + 0 * days


def _comparison(test: Callable[[Array, Array], Array], sign: str) -> Operation:
    return Operation(
        lambda left, right: test(left, right) + 0 * (left + right),
        f"({{0}} {sign} {{1}})",
        f"compare({{0}}, '{test.__name__}', {{1}})",
        gives="truth",
    )


def _function(apply: Callable[[Array], Array], name: str) -> Operation:
    return Operation(apply, f"finite({name}({{0}}))", f"finite(np.{name}({{0}}))", can_fail=True)


OPERATIONS = {
    "+": Operation(operator.add, "({0} + {1})", "({0} + {1})"),
    "-": Operation(operator.sub, "({0} - {1})", "({0} - {1})"),
    "*": Operation(operator.mul, "({0} * {1})", "({0} * {1})", can_fail=True),
    "/": Operation(operator.truediv, "finite({0} / {1})", "finite(column({0}) / {1})", can_fail=True),
    "^": Operation(lambda base, power: base**power + 0 * (base + power), "power({all})", "power({all})", can_fail=True),
    "negative": Operation(operator.neg, "(-{0})", "(-{0})"),
    "=": _comparison(operator.eq, "=="),
    "<>": _comparison(operator.ne, "!="),
    "<": _comparison(operator.lt, "<"),
    "<=": _comparison(operator.le, "<="),
    ">": _comparison(operator.gt, ">"),
    ">=": _comparison(operator.ge, ">="),
    "AND": Operation(_and, "AND({all})", "AND({all})", "truth", "truth"),
    "OR": Operation(_or, "OR({all})", "OR({all})", "truth", "truth"),
    "NOT": Operation(lambda truth: 1 - truth, "(1 - {0})", "(1 - {0})", "truth", "truth"),
    "MIN": Operation(lambda *parts: reduce(np.minimum, parts), "pmin({all})", "table({all}).min(axis=1, skipna=False)"),
    "MAX": Operation(lambda *parts: reduce(np.maximum, parts), "pmax({all})", "table({all}).max(axis=1, skipna=False)"),
    "ABS": Operation(np.abs, "abs({0})", "abs({0})"),
    "SQRT": _function(np.sqrt, "sqrt"),
    "LN": _function(np.log, "log"),
    "LOG10": _function(np.log10, "log10"),
    "EXP": _function(np.exp, "exp"),
    "ROUND": Operation(_round, "ROUND({all})", "ROUND({all})", can_fail=True),
    "DAYS": Operation(operator.sub, "({0} - {1})", "({0} - {1})", "date"),
    "DATE": Operation(days_from, "DATE({all})", "DATE({all})", gives="date", can_fail=True),
    "YEAR": Operation(lambda days: 1970 + _months(days) // 12, 'date_part({0}, "%Y")', "as_date({0}).dt.year", "date"),
    "MONTH": Operation(lambda days: 1 + _months(days) % 12, 'date_part({0}, "%m")', "as_date({0}).dt.month", "date"),
}
