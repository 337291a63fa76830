"""Signs that cases and controls were sampled apart, in which case the file says nothing of absolute risk."""

import re

import numpy as np
import pandas as pd

from ..common import Array
from ..data.dataset import Column, Dataset
from ..errors import Finding, Fix, quoted
from .outcome import Counts
from .plan import Plan
from .question import Outcome

CASE = re.compile(r"(?<![^\W_])(cases?|cas|casos?|casi|fall|fälle|случа\w+)(?![^\W_])|病例", re.IGNORECASE)
CONTROL = re.compile(r"(?<![^\W_])(contr[oô]l|ctrl|kontrol|témoin|temoin|контрол)|对照", re.IGNORECASE)
# In an outcome's name: “case” as a word of its own, or an abbreviation of “case-control”, but not a case fatality.
CASE_STATUS = re.compile(r"\b(?:(?:is)?(?:cases?|casos?)(?:status)?|cc|caco|casec(?:on)?tro?l)\b(?! fatal)|病例")
WORD_BOUNDARY = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z])")
FEWEST_SETS, REGULAR_SHARE = 10, 0.9
SCREENED_ROWS = 200


def design_question(dataset: Dataset, plan: Plan, counts: Counts) -> Finding | None:
    """Asked until the design is stated, and of an unmatched case-control study whose file seems to hold sets."""
    if plan.question.design in ("cohort", "trial") or plan.question.strata or not plan.question.outcome:
        return None
    sets = find_matched_sets(dataset, counts)
    words = None if plan.question.design else _case_and_control(dataset, plan.question.outcome)
    if sets:
        evidence = f"Each value of “{sets}” has one case and some controls, as matched sets do."
    elif words:
        evidence = f"The outcome is {quoted(words)}, as in a case-control study."
    else:
        return None
    fixes = [make_matching_fix(sets)] if sets else []
    if plan.question.design:
        return Finding(
            "design",
            "caution",
            (sets or "",),
            evidence,
            "Matching must be allowed for.",
            tuple(fixes),
            {"matched_by": sets},
        )
    fixes += [
        Fix("Cases and controls were chosen separately", {"design": "case_control"}),
        Fix("It is a cohort or a cross-section", {"design": "cohort"}),
    ]
    columns = (sets,) if sets else tuple(plan.question.outcome.columns)
    remedy = "Say how the patients were chosen. Until then no absolute risk is given."
    return Finding("design", "caution", columns, evidence, remedy, tuple(fixes), {"matched_by": sets})


def make_matching_fix(name: str) -> Fix:
    """Return the remedy that analyses the column `name` as matched sets."""
    return Fix(f"They were matched by “{name}”", {"strata": name, "cluster": None, "design": "case_control"})


def _case_and_control(dataset: Dataset, outcome: Outcome) -> list[str] | None:
    """The levels or the names that say so."""
    names = [dataset.column(name).title for name in outcome.columns]
    for texts in (dataset.column(outcome.column).levels if outcome.column else (), names):
        cases, controls = ([text for text in texts if pattern.search(text)] for pattern in (CASE, CONTROL))
        if cases and controls:
            return list(dict.fromkeys([*cases, *controls]))
    if not outcome.column:  # grouped counts of “cases” out of a population are a cohort's
        return None
    column = dataset.column(outcome.column)
    named = (text for text in (column.title, column.name) if CASE_STATUS.search(WORD_BOUNDARY.sub(" ", text).lower()))
    return next(([text] for text in named), None)


def find_matched_sets(dataset: Dataset, counts: Counts) -> str | None:
    """Return the column, if any, of which nearly every value has one case and some controls."""
    if counts.layout != "patients":
        return None
    cases, controls = np.flatnonzero(counts.events == 1), np.flatnonzero(counts.events == 0)
    if len(cases) < FEWEST_SETS:
        return None
    return next((name for name, column in dataset.columns.items() if _forms_sets(column, cases, controls)), None)


def _forms_sets(column: Column, cases: Array, controls: Array) -> bool:
    """Nearly every value must be one case's and some controls'; an exclusion may have broken a few sets."""
    some = column.values[cases[:SCREENED_ROWS]]
    if column.kind == "date" or np.any(some % 1 > 0) or len(pd.unique(some)) < REGULAR_SHARE * len(some):
        return False
    # A column of IDs gets this far, and is turned away by a few controls that share their value with no case.
    if np.isin(column.values[controls[:: 1 + len(controls) // 20]], column.values[cases]).mean() < 0.5:
        return False
    sets, values = pd.factorize(column.values[np.concatenate([cases, controls])])
    own, others = (np.bincount(part[part >= 0], minlength=len(values)) for part in np.split(sets, [len(cases)]))
    return bool(((own == 1) & (others > 0)).sum() >= max(FEWEST_SETS, REGULAR_SHARE * len(cases)))
