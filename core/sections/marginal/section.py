"""Absolute risks."""

from itertools import groupby
from typing import Any

import numpy as np

from ...analysis import Analysis
from ...data.options import Name
from ...errors import InputError
from ...estimators.estimator import RISK
from ...present.blocks import Block, Bullets, Details, Number, Row, Table, Text
from ...present.cells import in_hundred, ratio_cell, risk_cell
from ...present.charts import Axis, Band, Chart, Line, Mark, Points, Rule, row_axis, rows_height, segments
from ...present.numbers import count, fixed, level_text, measure
from ...present.prose import cite, event_words, mid
from ...present.wording import equals, value_text
from ..section import Paper, Place, Section, needing, only
from .derived import number_needed
from .standardising import CURVE_ROWS, LevelRisk, level_risks, risk_curve

INTERVAL_NOTE = "A risk has Wilson's interval, a difference has MOVER limits, and a ratio is by the delta method."


def describe_standardization(analysis: Analysis, measures: str) -> str:
    """Return the Methods sentence on how `measures` were standardized, and on their intervals."""
    penalty = ""
    if analysis.result.risk_result is not analysis.result:
        penalty = f" For risks, the intercept of Firth's model was fitted again by maximum likelihood{cite('puhr')}."
    return (
        f"{measures} were standardised to the analysed {analysis.result.subjects}{cite('muller')}, with variances that "
        "allowed for the sampling of the covariates; confidence limits were by the delta method for ratios, and by "
        f"the method of variance estimates recovery (MOVER) for differences{cite('zou')}.{penalty}"
    )


def _by_level(analysis: Analysis, levels: list[LevelRisk]) -> list[Block]:
    level = level_text(analysis.model.level)
    rows, sentences = [], []
    for variable, group in groupby(levels, lambda row: row.variable):
        base, *others = group
        rows += [
            Row([variable.title, "", "", ""], "heading"),
            Row([value_text(variable, base.level), risk_cell(base.risk), "Reference", "Reference"], "nested"),
        ]
        for row in others:
            if not (row.risk and base.risk and row.risk_difference and row.risk_ratio):
                rows.append(
                    Row(
                        [value_text(variable, row.level), risk_cell(row.risk), "Not estimable", "Not estimable"],
                        "nested",
                    )
                )
                continue
            ends = (row.risk_difference.estimate, row.risk_difference.low, row.risk_difference.high)
            points = Number.interval([fixed(100 * end, -1) for end in ends], [100 * end for end in ends])
            rows.append(
                Row(
                    [value_text(variable, row.level), risk_cell(row.risk), points, ratio_cell(row.risk_ratio)], "nested"
                )
            )
            risk, usual = row.risk.estimate, base.risk.estimate
            own, other = (equals(variable.title, value_text(variable, each.level)) for each in (row, base))
            words = f"{in_hundred(risk, usual)} with {own}, against {in_hundred(usual, risk)} with {other}."
            sentences.append((abs(ends[0]), words))
    if not sentences:
        return [Text("No difference in risk can be estimated: the groups lack patients or events.", "answer")]
    shown = [(row, row.risk) for row in levels if row.risk]
    y, labels = (
        np.arange(len(shown)),
        [f"{row.variable.title}: {value_text(row.variable, row.level)}" for row, _ in shown],
    )
    risk, low, high = np.array([(each.estimate, each.low, each.high) for _, each in shown]).T
    texts = [str(risk_cell(each)) for _, each in shown]
    is_base = np.array([row.level == row.variable.reference for row, _ in shown])
    marks: list[Mark] = [
        Rule("x", analysis.result.sample.event_rate),
        segments(low, high, y, y),
        Points(risk[is_base], y[is_base], "Reference level", symbol="square", hollow=True),
        Points(risk[~is_base], y[~is_base], "Other levels", symbol="square"),
    ]
    note = (
        "A standardised risk is the model's average for these patients, had they all been at that level and "
        "otherwise as they are."
    )
    axis = Axis(
        f"Standardised risk of {event_words(analysis)} ({level} CI)", (0, min(1.02, 1.08 * high.max())), percent=True
    )
    chart = Chart(
        "Standardised risks",
        f"{note} The vertical line is the overall rate.",
        axis,
        row_axis(labels),
        marks,
        rows_height(row_axis(labels)),
        Axis(ticks=list(enumerate(texts))),
    )
    header = [
        "Predictor",
        f"Risk ({level} CI)",
        f"Difference, percentage points ({level} CI)",
        f"Risk ratio ({level} CI)",
    ]
    table = Table(
        f"Standardised risks of {event_words(analysis)}",
        header,
        rows,
        [f"{note} {INTERVAL_NOTE}", *analysis.result.notes_for("marginal"), *analysis.result.notes_for("design")],
    )
    return [
        Text(f"Against a reference level, the adjusted risk differs most here: {max(sentences)[1]}", "answer"),
        chart,
        table,
        Details("In words", [Bullets([words for _, words in sentences])]),
    ]


def risk_chart(analysis: Analysis, name: str) -> Chart:
    variable, curve = analysis.result.coding.by_name[name], risk_curve(analysis.result, name, analysis.model.seed)
    risk, low, high = np.array([(each.estimate, each.low, each.high) for each in curve.risks]).T
    hover = [
        f"{variable.title} {measure(at, float(np.ptp(curve.at)) / 10)}: {risk_cell(each)}"
        for at, each in zip(curve.at, curve.risks, strict=True)
    ]
    caption = (
        f"The model's average risk for these patients at each value, with a {level_text(analysis.model.level)} "
        "confidence band."
    )
    caption += f" It is estimated from a random sample of {count(CURVE_ROWS)} rows." if curve.sampled else ""
    y = Axis(f"Risk of {event_words(analysis)}", (0, min(1.02, 1.1 * high.max())), percent=True)
    return Chart(
        f"Adjusted risk by {mid(variable.title)}",
        caption,
        Axis(variable.axis_title),
        y,
        [Band(curve.at, low, high), Line(curve.at, risk), Points(curve.at, risk, opacity=0, hover=hover)],
        380,
    )


class MarginalSection(Section):
    name, title, needs, has_key, in_paper = "marginal", "Absolute risks", needing(RISK), True, "if asked"
    model_role = "inference"
    curve: Name | None = None  # the number whose risk curve is drawn; by default the first

    def compute(self, analysis: Analysis) -> list[LevelRisk]:
        return level_risks(analysis.result)

    def blocks(self, analysis: Analysis, levels: list[LevelRisk]) -> list[Block]:
        curves = Text("The model has no categories, so each predictor's risk is a curve.", "answer")
        numbers = [each.name for each in analysis.result.coding.variables if not each.levels]
        shown = [self.curve] if self.curve in numbers else numbers[:1]
        blocks = _by_level(analysis, levels) if levels else [curves]
        try:
            return [*blocks, *(risk_chart(analysis, name) for name in shown)]
        except InputError as error:
            return [*blocks, Text(error.problem, "note")]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        """An exposure has its own risks, and its confounders' are not to be interpreted."""
        return dict.fromkeys(("table1", "figure1", "figure2"), "neither") if analysis.question.exposure else {}

    def methods(self, analysis: Analysis) -> str:
        return describe_standardization(analysis, "Absolute risks")

    def to_json(self, analysis: Analysis, levels: list[LevelRisk]) -> Any:
        measures = ("risk", "risk_difference", "risk_ratio")
        return {
            f"{row.variable.name}={row.variable.levels[row.level]}": {
                **only(row, *measures),
                "number_needed": row.risk_difference and number_needed(row.risk_difference),
            }
            for row in levels
        }
