"""Levels that may be one: M and Male, or Hisspanic and Hispanic."""

import difflib
import re
from itertools import combinations

import numpy as np

from ...common import remembered
from ..dataset import Column
from ..words import roman_value, spelling_key

SLIPS = ".,;:`'\"!"
MARKUP = re.compile(r"</\w+>|\*\*|\x1b")  # left over from a web page or a terminal
ROMAN = re.compile(r"(^|stage|grade|class|type|[\W_])[ivx]+[a-e]?$")
SLIP_SHARE = 0.15  # a misspelling is rare beside its word, where hypotension and hypertension are both common


@remembered
def near_duplicates(column: Column) -> dict[str, str]:
    """Each such level, and the one that it should join."""
    if column.kind != "category" or not 2 < len(column.levels) <= 30 or column.codes:
        return {}
    uses = {
        column.levels[at]: column.counts[at] for at in np.argsort(column.counts, kind="stable") if column.counts[at]
    }
    alike = {
        rare: common
        for rare, common in combinations(uses, 2)
        if _alike(spelling_key(rare), spelling_key(common), uses[rare] <= max(2, SLIP_SHARE * uses[common]))
    }
    # ASA 2 beside ASA II. A lone I or V may be an initial.
    numerals = {level: digits for level in uses if (digits := roman_value(level))}
    if any(len(level) > 1 for level in numerals) and (
        both := {new: old for old, new in numerals.items() if new in uses}
    ):
        return alike | both
    # B is not short for Both where C is short for nothing.
    if any(len(level) == 1 and level not in {*alike, *alike.values()} for level in uses):
        alike = {rare: common for rare, common in alike.items() if min(len(rare), len(common)) > 1}
    merges = {rare: alike.get(common, common) for rare, common in alike.items()}
    # F joins Female, even where it is the commoner.
    words = {
        common: rare
        for rare, common in merges.items()
        if rare.isalpha() and len(common.rstrip(".")) <= 3 and len(rare) > 1 + len(common)
    }
    return {old: words.get(new, new) for old, new in merges.items() if old != words.get(new)} | words


def _alike(rare: str, common: str, is_rare: bool) -> bool:
    short, long = sorted((rare, common), key=len)
    graded = re.search(r"[0-9+<>]", short + long) or all(ROMAN.search(each) for each in (short, long))
    if short.strip(SLIPS) == long.strip(SLIPS) or (
        is_rare and len(common) > 2 and common in rare and MARKUP.search(rare)
    ):
        return True
    if graded or long.endswith(short):  # "stage 2" and "stage 3"; "male" and "female"
        return False
    if len(short.rstrip(".")) <= 3:
        return (
            long.startswith(short.rstrip("."))
            and len(long) > len(short.rstrip(".")) + 1 + (len(short) > 1)
            and short not in ("no", "not", "non")
        )
    same_ending = short[-1] == long[-1] and not short.endswith("i")
    return is_rare and same_ending and difflib.SequenceMatcher(None, short, long).ratio() > 0.87
