"""Which values are missing together."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..analysis import Analysis
from ..common import remembered
from ..design.sample import in_the_design, missing_by_column
from ..errors import Fix, InputError, counted, listed
from ..estimators.effects import effects
from ..present.blocks import Actions, Block, Number, Row, Table, Text
from ..present.cells import estimate_cell
from ..present.forest import ForestRow, forest
from ..present.numbers import DASH, count, percent
from ..present.prose import opening, share
from ..present.wording import effect_heading, effect_label, gives_odds
from .section import Paper, Place, Section, needing
from .table_one.section import described_table
from .table_one.summaries import TableOne, included_against_excluded

MOST_PATTERNS = 12
HANDLING = {
    "complete": "The model leaves them out.",
    "impute": "Missing predictors are imputed.",
    "indicator": "A missing covariate is marked as such, and its patient is kept.",
}


@remembered
def missing_patterns(analysis: Analysis) -> list[tuple[tuple[str, ...], int]]:
    """The columns that are missing, and in how many rows; the commonest pattern first."""
    names = list(missing_by_column(analysis.dataset, analysis.plan))
    if not names:
        return [((), len(analysis.dataset.rows))]
    rows = in_the_design(analysis.dataset, analysis.plan)
    gaps = {at: ~analysis.dataset.column(name).present[rows] for at, name in enumerate(names)}
    counts = pd.DataFrame(gaps).value_counts()
    return [(tuple(names[at] for at in np.flatnonzero(gaps)), int(rows)) for gaps, rows in counts.items()]


def incomplete_rows(analysis: Analysis) -> int:
    return sum(rows for names, rows in missing_patterns(analysis) if names)


def _beside_complete_cases(analysis: Analysis) -> list[Block]:
    try:
        pooled, complete = analysis.result, analysis.complete_cases.result
    except InputError as error:
        return [Text(f"The complete cases give no model to compare with. {error.problem}", "note")]
    others = {effect_label(effect): effect for effect in effects(complete)}
    pairs = [(effect, others.get(effect_label(effect))) for effect in effects(pooled) if not effect.is_reference]
    names = (
        f"Imputed (n = {count(pooled.sample.patients)})",
        f"Complete cases (n = {count(complete.sample.patients)})",
    )
    rows = [
        Row([effect_label(own), estimate_cell(pooled, own), estimate_cell(complete, other) if other else DASH])
        for own, other in pairs
    ]
    plotted = [ForestRow(effect_label(own), [own.estimate, other.estimate if other else None]) for own, other in pairs]
    caption = "Markers are estimates and lines their confidence intervals."
    title = "Imputed and complete-case estimates"
    notes = [f"{effect_heading(pooled)}. {pooled.describe()}"]
    return [
        forest(title, caption, effect_heading(pooled), plotted, gives_odds(pooled), names),
        Table(title, ["Comparison", *names], rows, notes),
    ]


class MissingSection(Section):
    name, title, needs, in_paper = "missing", "Missing data", needing(), "unless left out"
    model_role = "inference"

    def compute(self, analysis: Analysis) -> TableOne | None:
        return included_against_excluded(analysis)

    def blocks(self, analysis: Analysis, compared: TableOne | None) -> list[Block]:
        dataset = analysis.dataset
        if compared is None:
            return [Text("No value that the model needs is missing.", "answer")]
        patterns, incomplete = missing_patterns(analysis), incomplete_rows(analysis)
        total = sum(rows for _, rows in patterns)
        is_single = analysis.result.sample.patients == len(analysis.result.sample.events)
        method = analysis.fitted.plan.model.missing
        rows = [
            Row(
                [
                    listed(dataset.column(name).title for name in names) or "Nothing",
                    Number(count(n), (n,)),
                    Number(percent(n / total), (n / total,)),
                ]
            )
            for names, n in patterns[:MOST_PATTERNS]
        ]
        notes = [f"The {MOST_PATTERNS} commonest of {len(patterns)} patterns."] if len(patterns) > MOST_PATTERNS else []
        fixes = [fix for finding in analysis.findings if finding.code == "missing_rows" for fix in finding.fixes]
        return [
            Text(
                f"{count(incomplete)} of {counted(total, 'row')} ({percent(incomplete / total, 0)}) lack a value. "
                f"{HANDLING[method]}",
                "answer",
                "At least one value was missing for "
                f"{share(incomplete, total, analysis.result.subjects if is_single else 'rows')}.",
            ),
            Actions(
                [Fix("Use complete cases only", {"missing": "complete"})]
                if analysis.fitted.missing_value_keys
                else fixes
            ),
            *(_beside_complete_cases(analysis) if method == "impute" else []),
            Table("Patterns of missing values", ["Missing", "Rows", "Share"], rows, notes),
            replace(
                described_table(
                    f"{opening(analysis.result.subjects)} with and without complete data",
                    compared,
                    analysis.result.notes_for(self.name),
                ),
                advice="An SMD well above 0.1 suggests that the complete cases are not typical.",
            ),
        ]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"figure1": "neither"}

    def applies(self, analysis: Analysis) -> bool:
        return bool(missing_by_column(analysis.dataset, analysis.plan))

    def to_json(self, analysis: Analysis, compared: TableOne | None) -> Any:
        return [{"columns": names, "rows": rows} for names, rows in missing_patterns(analysis)]
