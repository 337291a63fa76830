"""Observed and fitted proportions."""

from collections.abc import Callable, Collection
from typing import Self

import numpy as np

from ...analysis import Analysis
from ...estimators.estimator import ONE_FIT, ROW_FIT
from ...estimators.fit import Fit
from ...present.blocks import Block, Details, Exhibit, Number, Row, Table, Text, keyed
from ...present.numbers import DASH, count, level_text, measure, percent
from ...present.wording import value_text
from ..section import Paper, Place, Section, needing
from .charts import along_axis, by_row, pattern_labels
from .groups import MOST_PATTERNS, Comparison, PatternTable, along, by_pattern

# A view is a predictor's name or one of these, which no tidied name can equal.
PATTERNS, LINEAR_PREDICTOR = " patterns", " linear predictor"
BY_CONSTRUCTION = "These agree by construction, since the model has a term for each, and so say nothing of its fit."
SMALLEST_GROUP = 3


def views(fit: Fit) -> dict[str, str]:
    """Each view's title, the most telling first."""
    variables = fit.coding.variables
    titles = {LINEAR_PREDICTOR: "The linear predictor", **{variable.name: variable.title for variable in variables}}
    if len(variables) == 1 and not variables[0].levels:
        return {variables[0].name: variables[0].title, **titles}
    if not variables or fit.coding.has_nuisance or not (fit.design.all_categories or fit.sample.layout == "groups"):
        return titles
    patterns = {PATTERNS: "Covariate patterns"}
    return {**patterns, **titles} if by_pattern(fit).total <= MOST_PATTERNS else {**titles, **patterns}


def default_view(fit: Fit, name_rows: bool = False) -> str:
    view = next(iter(views(fit)))
    if name_rows or view == LINEAR_PREDICTOR or fit.sample.layout == "groups":
        return view
    # A group of one or two would print those patients' values.
    groups = (by_pattern(fit) if view == PATTERNS else along(fit, view)).observed.trials
    return view if groups[groups > 0].min() >= SMALLEST_GROUP else LINEAR_PREDICTOR


def observed_and_fitted(analysis: Analysis, view: str | None = None, name_rows: bool = False) -> list[Block]:
    """Without `name_rows`, nothing in it leads back to a patient."""
    fit = analysis.fit
    view = view or default_view(fit, name_rows)
    compared: Comparison
    if view == PATTERNS:
        compared = by_pattern(fit)
        labels = pattern_labels(fit, compared)
        chart = by_row(analysis, compared, labels, "covariate pattern")
    else:
        name = None if view == LINEAR_PREDICTOR else view
        compared, variable = along(fit, name), fit.coding.by_name[name] if name else None
        if variable and variable.levels:
            labels = [value_text(variable, round(at)) for at in compared.observed.at]
            chart = by_row(analysis, compared, labels, variable.title)
        else:
            labels = [
                (
                    f"{variable.title if variable else 'Linear predictor'} ≈ "
                    f"{measure(at, float(np.ptp(compared.observed.at)) / 3)}"
                )
                for at in compared.observed.at
            ]
            chart = along_axis(analysis, compared, labels, name, name_rows)
    groups, worst = compared.observed, compared.worst
    gap = (
        "The clearest gap is in "
        f"{f'group {worst + 1} of {len(labels)} from the left' if view == LINEAR_PREDICTOR else f'“{labels[worst]}”'}: "
        f"{count(groups.events[worst])} of {count(groups.trials[worst])} "
        f"({'weighted ' * (groups.weighted is not None)}{percent(groups.observed[worst], 0)}) observed, "
        f"{percent(compared.fitted[worst], 0)} fitted."
    )
    # The fit makes the two agree, or all but agree, in any group that has a coefficient of its own.
    is_category = view in fit.coding.by_name and bool(fit.coding.by_name[view].levels)
    forced = is_category or np.nanmax(np.abs(groups.observed - compared.fitted)) < 1e-6
    blocks: list[Block] = [Text(BY_CONSTRUCTION if forced else gap, "answer"), chart]
    if isinstance(compared, PatternTable) and compared.total > MOST_PATTERNS:
        blocks.append(Text(f"These are the {MOST_PATTERNS} largest of {count(compared.total)} patterns.", "note"))
    return [*blocks, Details("The numbers behind the chart", [_table(fit, compared, labels)])]


def _table(fit: Fit, compared: Comparison, labels: list[str]) -> Table:
    groups, rows = compared.observed, []
    for at, label in enumerate(labels):
        ends = (groups.observed[at], groups.low[at], groups.high[at])
        observed = Number.interval([percent(end) for end in ends], ends) if groups.trials[at] else DASH
        counts = Number(
            f"{count(groups.events[at])}/{count(groups.trials[at])}",
            (groups.events[at], groups.trials[at]),
            ("events", "patients"),
        )
        rows.append(Row([label, counts, observed, Number(percent(compared.fitted[at], 2), (compared.fitted[at],))]))
    sample_size = ", at each group's effective sample size under the design" if fit.is_clustered else ""
    header = ["Group", "Events/patients", f"Observed ({level_text(fit.level)} CI)", "Fitted"]
    return Table(
        "Observed and fitted proportions",
        header,
        rows,
        [f"Intervals are exact (Clopper-Pearson){sample_size}."],
    )


class ProportionsSection(Section):
    name, title, needs = "proportions", "Observed and fitted proportions", needing(ONE_FIT, ROW_FIT)
    of_complete_cases, in_paper, part = True, "unless left out", "fit"
    view: str | None = None

    def compute(self, analysis: Analysis) -> str:
        return self.view if self.view in views(analysis.fit) else default_view(analysis.fit, name_rows=True)

    def blocks(self, analysis: Analysis, view: str) -> list[Block]:
        return observed_and_fitted(analysis, view, name_rows=True)

    def exhibits(self, analysis: Analysis, view: str, paper: Paper) -> dict[str, Exhibit]:
        return keyed(observed_and_fitted(analysis, view if view == self.view else None, paper.patient_rows))

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "neither"}

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self:
        return self if self.view in predictors else self.model_copy(update={"view": None})
