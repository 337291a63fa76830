"""Internal validation, and each of some groups left out in turn."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, Self

import numpy as np
from pydantic import Field

from ... import limits
from ...analysis import Analysis
from ...data.options import Name
from ...errors import counted
from ...present.blocks import Block, Number, Row, Table, Text
from ...present.charts import Chart, Line, Mark
from ...present.numbers import count, fixed, level_text
from ...present.prose import cite, mid
from ..performance.section import calibration_frame
from ..section import Paper, Place, Section
from .groups import group_blocks
from .in_turn import by_column
from .internal import VALIDATING, fold_seconds, usual_resamples, validate, validation_seconds
from .measures import Tested, Validation, interval_cell, interval_words

Value = tuple[Validation, dict[str, Tested]]


def _estimate(checked: Validation, name: str, level: float | None = None) -> str:
    extra = int(name != "slope")
    return (
        interval_words(own, extra, level) if (own := checked.interval(name)) else fixed(getattr(checked, name), extra)
    )


def validated_answer(analysis: Analysis, checked: Validation) -> Text:
    area, apparent = _estimate(checked, "auc", analysis.model.level), fixed(checked.apparent_auc, 1)
    lead = "In the clusters that were left out" if checked.folds else "After correction for optimism"
    paper = f"{lead}, the AUC was {area}, against an apparent {apparent}"
    paper += "." if checked.slope is None else f", and the calibration slope was {_estimate(checked, 'slope')}."
    answer = f"In new patients like these, expect the AUC to be about {area}, not the apparent {apparent}."
    if checked.slope is not None:
        meaning = "the fitted model's risks are too extreme" if checked.slope < 0.9 else "there is little overfitting"
        answer += f" The calibration slope is {fixed(checked.slope)}, so {meaning}."
    return Text(answer, "answer", paper)


def _repeated(analysis: Analysis, checked: Validation) -> list[str]:
    return ["selection"] * bool(checked.selection) + ["imputation"] * analysis.is_imputed


def _notes(analysis: Analysis, checked: Validation) -> Iterator[str]:
    each = "fold" if checked.folds else "resample"
    source = (
        f"{checked.folds} folds of whole clusters"
        if checked.folds
        else counted(checked.resamples, "bootstrap resample")
    )
    yield f"From {source}, before any shrinkage. Optimism is how much better a model looks on its own patients."
    yield from (f"The {what} was repeated in each {each}." for what in _repeated(analysis, checked))
    troubles = (
        (checked.separated, "that were separated, and fitted by Firth's method"),
        (checked.lost_level, "that lost a level, and were fitted without it"),
        (checked.unusable, "that could not be fitted, and were left out"),
    )
    yield from (f"{each.capitalize()}s {what}: {count(times)}." for times, what in troubles if times)


def _table(analysis: Analysis, checked: Validation) -> Table:
    def row(title: str, name: str, apparent: float | None, ideal: str) -> Row:
        corrected, interval = getattr(checked, name), checked.interval(name)
        gap = None if apparent is None or corrected is None else apparent - corrected
        *others, bare = (Number(fixed(value, 1), (value,)) for value in (apparent, gap, corrected))
        return Row([title, *others, interval_cell(interval, int(name != "slope")) if interval else bare, ideal])

    rows = [
        row("AUC", "auc", checked.apparent_auc, "1; chance is 0.5"),
        row("Brier score", "brier", checked.apparent_brier, "0"),
        row("Calibration slope", "slope", None, "1"),
    ]
    header = ["Measure", "Apparent", "Optimism", f"Corrected ({level_text(analysis.model.level)} CI)", "Ideal"]
    notes = list(_notes(analysis, checked))
    return Table("Apparent and optimism-corrected performance", header, rows, notes, explained=True)


def _curves(checked: Validation) -> list[Chart]:
    if not checked.curve or checked.corrected_curve is None:
        return []
    x, known = checked.curve.predicted, ~np.isnan(checked.corrected_curve)
    marks: list[Mark] = [
        Line(x, checked.curve.observed, "Apparent", "second", "dot"),
        Line(x[known], checked.corrected_curve[known], "Corrected"),
    ]
    caption = "The corrected curve is the calibration to expect in new patients like these, before any shrinkage."
    top = max(x[-1], checked.curve.observed.max())
    return [calibration_frame("Calibration, corrected for optimism", caption, marks, top)]


class ValidationSection(Section):
    name, title, needs, usual_for = "validation", "Internal validation", VALIDATING, "prediction"
    model_role = "prediction"
    resamples: int | None = Field(default=None, ge=20, le=limits.RESAMPLES)
    by: Name | None = None

    def compute(self, analysis: Analysis) -> Value:
        groups = by_column(analysis, self.by) if self.by else {}
        return validate(analysis, self.resamples or usual_resamples(analysis)), groups

    def blocks(self, analysis: Analysis, value: Value) -> list[Block]:
        checked, groups = value
        own: list[Block] = [validated_answer(analysis, checked), _table(analysis, checked), *_curves(checked)]
        return [*own, *(group_blocks(analysis, self.by, groups) if self.by else ())]

    def results(self, analysis: Analysis, value: Value, paper: Paper) -> list[str]:
        checked, (first, *others) = value[0], super().results(analysis, value, paper)
        separated = (
            f"Of the {count(checked.resamples)} resamples, {count(checked.separated)} were separated, and were fitted "
            "by Firth's method."
        )
        return [first, *[separated] * bool(checked.separated), *others]

    def abstract(self, analysis: Analysis, value: Value) -> list[str]:
        return [validated_answer(analysis, value[0]).paper]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        leading = ("table1", "figure1", "figure2") if analysis.question.kind == "prediction" else ()
        return dict.fromkeys(leading, "manuscript")

    def methods(self, analysis: Analysis) -> str:
        checked = self.compute(analysis)[0]
        again = "".join(f", with the {what} repeated in each" for what in _repeated(analysis, checked))
        if checked.folds:
            said = (
                f"The model was validated by leaving out whole clusters, in {checked.folds} folds{again}; intervals "
                "were by the jackknife over folds, allowing for each fold's approximate effect on the other folds' "
                "models, and the Brier score's was widened by a tenth to keep its coverage."
            )
        else:
            said = (
                f"Optimism was estimated from {count(checked.resamples + checked.unusable)} bootstrap resamples"
                f"{again}{cite('harrell96')}; intervals were from its spread over the resamples, widened by a "
                "quarter to keep their coverage."
            )
        if self.by:
            title = mid(analysis.dataset.column(self.by).title)
            said += f" Each {title} was also left out in turn, to test a model built on the others{cite('steyerberg')}."
        return said

    def to_json(self, analysis: Analysis, value: Value) -> Any:
        checked, groups = value
        whole = {name: own for name, own in vars(checked).items() if "curve" not in name and name != "limits"}
        for name in ("auc", "brier", "slope"):
            whole[f"{name}_low"], whole[f"{name}_high"] = checked.limits.get(name, (None, None))
        return whole | {"groups": {level: each.to_json() for level, each in groups.items()} or None}

    def seconds(self, analysis: Analysis) -> float:
        groups = len(analysis.dataset.column(self.by).levels) or 10 if self.by else 0
        return validation_seconds(analysis, self.resamples or usual_resamples(analysis)) + groups * fold_seconds(
            analysis
        )

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self | None:
        return self.model_copy(update={"by": None}) if self.by and is_lost(self.by) else self
