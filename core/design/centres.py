"""Columns that say where or by whom a patient was treated, and the way to allow for one that suits it."""

import re
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..data.dataset import Dataset
from ..errors import Fix, counted
from .plan import Plan

Way = Literal["category", "random_intercept", "cluster"]
WAYS: dict[Way, str] = {
    "category": "Adjust for it as a category",
    "random_intercept": "Give each a random intercept",
    "cluster": "Use cluster-robust errors",
}
KEYS: dict[Way, str] = {"random_intercept": "random_intercept", "cluster": "cluster", "category": "centres"}
CENTRE_NAME = re.compile(
    r"((study|trial|recruiting|treating)[ _.-]?)?(cent(re|er|ro)|site|hosp(ital)?|clinic|practice|surgeon|ward|facility"
    r"|institution|provider|zentrum|klinik)([ _.-]?(id|name|no|nr|num|number|code))?",
    re.IGNORECASE,
)
FEW_CENTRES = 10


def count_centres(dataset: Dataset, name: str) -> int:
    column = dataset.column(name)
    return len(pd.unique(column.values[column.present]))


def ignored_centres(dataset: Dataset, plan: Plan) -> Iterator[str]:
    for name in filter(CENTRE_NAME.fullmatch, dataset.columns):
        column, is_free = dataset.columns[name], name not in plan.required and not plan.data.options(name).ordinary
        is_measure = column.kind == "date" or (column.values % 1 > 0).any()
        if is_free and not is_measure and 1 < count_centres(dataset, name) <= len(dataset.rows) / 2:
            yield name


def get_centres(plan: Plan) -> tuple[str, Way] | None:
    """Return the column of centres that the design names, and how it is allowed for."""
    return next(((name, way) for way, key in KEYS.items() if (name := getattr(plan.question, key))), None)


def allowing_for(plan: Plan, name: str | None, way: Way) -> dict[str, Any]:
    """The changes that allow for a column in one way, and in no other, in every model."""
    changes: dict[str, Any] = {"random_intercept": None, "centres": None}
    if not plan.question.survey_columns:
        changes["cluster"] = None
    if name is None:
        return changes
    changes[KEYS[way]] = name
    if way == "category":
        changes["columns"] = {name: {"type": "category", "per": None, "knots": None}}
    if name in plan.model.predictors:
        changes |= plan.model.without(name)
    if (search := plan.model.selected_from) and name in search.predictors:
        changes["selected_from"] = search.drop_candidates([name])
    if any(name in model.predictors for model in plan.further.models):
        changes["models"] = [model.drop_predictor(name) for model in plan.further.models]
    return changes


def recommended(dataset: Dataset, plan: Plan, name: str) -> tuple[Way, str]:
    """With the reason."""
    centres, of_row = count_centres(dataset, name), dataset.column(name).values
    lead = f"With {counted(centres, 'group')}"
    if plan.question.kind == "prediction" and centres >= 3:
        return (
            "random_intercept",
            "A random intercept lets the model give risks in other centres, which a category would not.",
        )
    for other in (each for each in plan.model.predictors if each != name and centres < FEW_CENTRES):
        if np.nanmax(pd.Series(dataset.column(other).values).groupby(of_row).nunique()) == 1:
            return "random_intercept", (
                f"{dataset.column(other).title} is the same throughout each group, so the groups cannot be "
                "adjusted for as a category. "
                f"{lead}, honest intervals for it are wide."
            )
    if centres >= FEW_CENTRES:
        return (
            "random_intercept",
            f"{lead}, a random intercept allows for them at the cost of one parameter, and says how much they differ.",
        )
    return "category", f"{lead}, adjust for them as a category: so few say almost nothing about how much groups vary."


def centre_fix(dataset: Dataset, plan: Plan, name: str) -> Fix:
    way, title = recommended(dataset, plan, name)[0], dataset.column(name).title
    label = {
        "category": "Adjust for {}",
        "random_intercept": "Give each {} a random intercept",
        "cluster": "Cluster by {}",
    }[way]
    return Fix(label.format(title), allowing_for(plan, name, way))
