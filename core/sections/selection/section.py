"""A search through the models, and how stable its choice is."""

from collections.abc import Callable, Collection
from typing import Any, Self

import numpy as np

from ...analysis import Analysis
from ...design.model import SELECTION_NAMES, SelectionOptions
from ...errors import counted, listed
from ...estimators.estimator import REFIT
from ...estimators.fit import Fit
from ...present.blocks import Block, Number, Row, Table, Text
from ...present.charts import Axis, Chart, Line, Mark, Points, row_axis, rows_height, segments
from ...present.numbers import count, fixed, percent
from ...present.wording import term_title
from ..compare.rivals import COMPARING
from ..section import Section
from .search import Selection, search_seconds, select


def _blocks(fit: Fit, options: SelectionOptions, selection: Selection) -> list[Block]:
    criterion = options.criterion.upper()
    best, stepwise = selection.best, options.method != "best_subsets"

    def titles(terms: tuple[tuple[str, ...], ...]) -> list[str]:
        return [term_title(fit.coding, term) for term in terms]

    answer, paper = (
        f"By {criterion}, {SELECTION_NAMES[options.method]} {verb} "
        f"{listed(titles(best.terms), 12) or 'no predictor'} ({criterion} {fixed(best.value)})."
        for verb in ("keeps", "kept")
    )
    rows, sizes, values = [], [len(each.terms) for each in selection.path], [each.value for each in selection.path]
    for at, each in enumerate(selection.path):
        words = ", ".join(titles(each.terms)) or "No predictors"
        if stepwise:
            change = titles(tuple(set(each.terms) ^ set(selection.path[at - 1].terms)))
            words = f"{'Add' if options.method == 'forward' else 'Remove'} {change[0]}" if at else f"Start: {words}"
        gap = each.value - best.value
        rows.append(
            Row(
                [
                    Number(str(sizes[at]), (sizes[at],)),
                    words,
                    Number(fixed(each.value), (each.value,)),
                    Number(fixed(gap), (gap,)),
                ]
            )
        )
    marks: list[Mark] = [
        Line(sizes, values),
        Points(sizes, values, hover=[f"{row.cells[1]}\n{criterion} {row.cells[2]}" for row in rows]),
        Points([len(best.terms)], [best.value], "Selected", "second", hollow=True, size=18),
    ]
    title = "The path of the search" if stepwise else "The best model of each size"
    ticks = [(size, str(size)) for size in sorted(sizes)[:: 1 + len(sizes) // 25]]
    notes = [f"All on the same {count(fit.sample.patients)} patients. Models within 2 of the best are about as good."]
    notes += [*fit.notes_for("selection"), *fit.notes_for("comparison")]
    if options.resamples and not selection.chosen_share:
        notes.append(f"Its stability is not checked with {fit.estimator.name}.")
    blocks: list[Block] = [
        Text(answer, "answer", paper),
        Chart(
            title, f"Lower {criterion} is better.", Axis("Terms in the model", ticks=ticks), Axis(criterion), marks, 320
        ),
        Table(title, ["Terms", "Step" if stepwise else "Model", criterion, "Above the best"], rows, notes),
    ]
    if selection.chosen_share:
        ranked = tuple(sorted(selection.chosen_share, key=lambda term: -selection.chosen_share[term]))
        shares, y, axis = (
            np.array([selection.chosen_share[term] for term in ranked]),
            np.arange(len(ranked)),
            row_axis(titles(ranked)),
        )
        kept = np.array([term in best.terms for term in ranked])
        bars = [
            segments(0 * y[kept], shares[kept], y[kept], y[kept], "main", 14, "Selected"),
            segments(0 * y[~kept], shares[~kept], y[~kept], y[~kept], "muted", 7, "Not selected"),
        ]
        caption = (
            f"The search was repeated in {counted(options.resamples, 'bootstrap resample')}. A term chosen about "
            "half the time is a matter of chance."
        )
        beside = Axis(ticks=[(at, percent(share, 0)) for at, share in enumerate(shares)])
        blocks.append(
            Chart(
                "How often each term is chosen",
                caption,
                Axis("Share of resamples", (0, 1.02), percent=True),
                axis,
                bars,
                rows_height(axis),
                beside,
            )
        )
    return blocks


class SelectionSection(Section, SelectionOptions):
    name, title, needs, has_key, in_paper = "selection", "Selection", COMPARING, True, "if asked"
    of_complete_cases = True

    def compute(self, analysis: Analysis) -> Selection:
        options = self if analysis.fit.provides(REFIT) else self.model_copy(update={"resamples": 0})
        return select(analysis.fit, options, analysis.model.seed)

    def blocks(self, analysis: Analysis, selection: Selection) -> list[Block]:
        return _blocks(analysis.fit, self, selection)

    def methods(self, analysis: Analysis) -> str:
        return f"As a further analysis, we ran {SELECTION_NAMES[self.method]} with {self.criterion.upper()}."

    def to_json(self, analysis: Analysis, selection: Selection) -> Any:
        best, *path = (
            {"selected": list(map(":".join, each.terms)), "value": each.value}
            for each in (selection.best, *selection.path)
        )
        return {**best, "path": path, "chosen_share": selection.chosen_share or None}

    def seconds(self, analysis: Analysis) -> float:
        return search_seconds(analysis, self, self.resamples)

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self:
        return self.model_copy(update={"forced": tuple(name for name in self.forced if name in predictors)})
