"""Table 1, and the description of missing data."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, Self

import numpy as np

from ...analysis import Analysis
from ...data.words import yes_no
from ...design.plan import Plan
from ...estimators.estimator import INDEPENDENCE, UNWEIGHTED
from ...present.blocks import Block, Cell, Number, Row, Table, Text
from ...present.cells import p_cell
from ...present.numbers import DASH, count, fixed, measure, percent
from ...present.prose import mid, opening
from ...present.wording import level_names, uncoded
from ..section import Paper, Place, Redone, Section, needing, only
from .cohorts import DEVELOPMENT, by_cohort
from .summaries import Described, TableOne, TableOneOptions, table_one


def described_table(title: str, table: TableOne, notes: list[str]) -> Table:
    options, by_mean = table.options, table.options.summary == "mean"
    header = [
        "Characteristic",
        *(
            f"{name} (n = {count(n)})"
            for name, n in zip(["All", *(table.headings or table.groups)], table.patients, strict=True)
        ),
    ]
    header += ["SMD"] * options.differences + ["p"] * options.p_values
    forms = {
        "number": "mean (SD)" if by_mean else "median (lower to upper quartile)",
        "category": "n (% of those with a value)",
    }
    shown = [form for kind, form in forms.items() if any(each.column.kind == kind for each in table.rows)]
    notes = [f"Values are {' or '.join(shown)}.", *notes]
    if options.differences:
        notes.append(
            "SMD, absolute standardised mean difference"
            + (", averaged over pairs of groups." if len(table.groups) > 2 else ".")
        )
    if options.p_values:
        test = "Welch's test" if by_mean else "the Wilcoxon rank-sum or Kruskal-Wallis test"
        notes.append(
            f"p-values are from {test} for numbers, and from Pearson's χ² test for categories (Fisher's exact "
            "test where an expected count is under 5)."
        )
    return Table(title, header, [row for each in table.rows for row in _rows(each, options)], notes)


def _rows(described: Described, options: TableOneOptions) -> Iterator[Row]:
    column = described.column
    tests: list[Cell] = [Number(fixed(described.difference), (described.difference,))] * options.differences
    tests += [p_cell(described.p)] * options.p_values
    if column.kind == "number":
        by_mean = options.summary == "mean"
        spread = described.summary[0, 1] if by_mean else described.summary[0, 2] - described.summary[0, 1]
        whole = not by_mean and not np.nan_to_num(described.summary % 1).any()
        cells: list[Cell] = []
        for values in described.summary:
            texts = [fixed(value, -4) if whole else measure(value, spread or 1) for value in values]
            cells.append(
                Number(f"{texts[0]} ({texts[1]})", tuple(values[:2]), ("mean", "SD"))
                if by_mean
                else Number(
                    "{} ({} to {})".format(*texts), tuple(values), ("median", "lower quartile", "upper quartile")
                )
            )
        yield Row([f"{column.title}, {column.unit}" if column.unit else column.title, *cells, *tests])
    else:
        meanings = yes_no(column.levels)

        def shares(at: int) -> Iterator[Cell]:
            for n, own in zip(described.summary[:, at], described.shares[:, at], strict=True):
                yield DASH if np.isnan(own) else Number(f"{count(n)} ({percent(own)})", (n, own), ("n", "share"))

        if meanings and sorted(meanings) == [False, True]:
            yield Row([column.title, *shares(meanings.index(True)), *tests])
        else:
            yield Row([column.title, *[""] * len(described.summary), *tests], "heading")
            for at in np.flatnonzero(described.summary[0]).tolist():
                yield Row([level_names(column.levels)[at], *shares(at), *[""] * len(tests)], "nested")
    if described.missing.any():
        yield Row(["Missing", *(Number(count(n), (n,)) for n in described.missing), *[""] * len(tests)], "nested")


def _exposed_first(analysis: Analysis, table: TableOne) -> TableOne:
    """So that its columns stand as in the table of the exposure's effect."""
    exposure = analysis.result.coding.by_name.get(analysis.question.exposure or "")
    if not exposure or table.by != exposure.name or len(exposure.levels) != 2:
        return table
    named = [f"{exposure.title}: {exposure.levels[at]}" for at in exposure.compared_order]
    places = {name: place for place, name in enumerate(named)}
    return table.reordered(sorted(range(len(table.groups)), key=lambda at: places.get(table.groups[at], 2)))


class TableOneSection(Section, TableOneOptions):
    name, title, needs, has_key, in_paper = "table_one", "Table 1", needing(), True, "unless left out"
    model_role = "inference"
    is_main = True

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return bool(plan.further.describe)

    def compute(self, analysis: Analysis) -> TableOne:
        options = self.model_copy(update={"p_values": self.p_values and not self._untested(analysis)})
        is_tested = analysis.question.validation_rows or analysis.plan.further.validation_file
        is_grouped = self.by or self.overall_only or analysis.question.exposure
        can_test = analysis.has_risks and analysis.result.provides(UNWEIGHTED)
        return (by_cohort if is_tested and can_test and not is_grouped else table_one)(analysis, options)

    def _untested(self, analysis: Analysis) -> str:
        """Why there are no p-values, if there can be none."""
        if analysis.question.is_trial and self.by in (None, analysis.question.exposure):
            return "any baseline difference between randomised groups is by chance"
        return "" if analysis.result.provides(INDEPENDENCE) else "they assume independent patients"

    def blocks(self, analysis: Analysis, table: TableOne) -> list[Block]:
        if not table.rows:
            return [Text("Choose the columns that Table 1 describes.", "answer")]
        lead = "Baseline characteristics" if analysis.question.is_trial else "Characteristics"
        by = (
            mid(analysis.dataset.column(table.by).title)
            if table.by
            else "cohort"
            if DEVELOPMENT in table.groups
            else "outcome"
        )
        by = "treatment group" if analysis.question.is_trial and table.by == analysis.question.exposure else by
        title = f"{lead} of the {analysis.result.subjects}" + f", by {by}" * (not self.overall_only)
        notes = [f"There are no p-values, since {self._untested(analysis)}."] * (
            self.p_values != table.options.p_values
        )
        notes += ["The model was tested only on those with every predictor."] * (DEVELOPMENT in table.groups)
        table = _exposed_first(analysis, table)
        return [described_table(title, table, [*notes, *analysis.result.notes_for(self.name)])]

    def results(self, analysis: Analysis, table: TableOne, paper: Paper) -> list[str]:
        """Age and sex, by which readers first know a study's patients."""
        said, at = list[str](), int(DEVELOPMENT in table.groups)  # of the model's own patients
        for each in table.rows:
            column, whole = each.column, each.summary[at]
            women = [
                place
                for place, level in enumerate(column.levels)
                if uncoded(level).casefold() in ("female", "woman", "women")
            ]
            if column.kind == "number" and column.title.casefold() == "age":
                centre, _, spread = str(next(_rows(each, table.options)).cells[1 + at]).partition(" (")
                name = "SD" if self.summary == "mean" else "interquartile range"
                said.insert(0, f"the {self.summary} age was {f'{centre} {column.unit}'.strip()} ({name} {spread}")
            elif len(women) == 1 and column.title.casefold() in ("sex", "gender") and each.shares[at, women[0]] < 1:
                said.append(f"{count(whole[women[0]])} ({percent(each.shares[at, women[0]])}) were female")
        words = ", and ".join(said)
        return [f"{opening(words) if words[0].isalpha() else f'In all, {words}'}."] if said else []

    def script(self, analysis: Analysis, table: TableOne) -> Redone:
        return Redone(omitted=["Table 1's tests and standardised differences"] * (self.p_values or self.differences))

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "manuscript"}

    def to_json(self, analysis: Analysis, table: TableOne) -> Any:
        rows = {
            row.column.name: {
                "levels": row.column.levels or None,
                **only(row, "summary", "missing", "difference", "p"),
                "shares": row.shares if row.column.levels else None,
            }
            for row in table.rows
        }
        return {"groups": ["All", *table.groups], "patients": table.patients, "predictors": rows}

    def applies(self, analysis: Analysis) -> bool:
        return bool(analysis.result.coding.variables or analysis.plan.further.describe)

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self:
        return self.model_copy(update={"by": None}) if self.by and is_lost(self.by) else self
