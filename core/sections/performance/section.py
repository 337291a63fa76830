"""How well predicted risks do: discrimination, calibration and usefulness."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from ...analysis import Analysis
from ...common import Array, remembered
from ...estimators.estimator import LIKELIHOOD, ONE_FIT, RISK, ROW_FIT, UNWEIGHTED
from ...estimators.fit import Fit
from ...present.blocks import Block, Number, Row, Table, Text
from ...present.cells import ratio_cell, risk_cell
from ...present.charts import Axis, Band, Chart, Line, Mark, Points, Rule
from ...present.histograms import histograms
from ...present.numbers import count, fixed, level_text, percent
from ...present.prose import cite
from ..prediction.final import is_to_shrink, risk_model, shrinking_seconds
from ..prediction.fitted import own_patients
from ..proportions.charts import observed_marks
from ..section import Paper, Place, Section, needing
from .calibration import calibration_curve
from .discrimination import at_threshold, discrimination, net_benefit, positives
from .ranking import Ranking, bin_count, binned, rank, ranked

UNIT = (-0.02, 1.02)
MEASURES = {
    "sensitivity": ("Sensitivity", "Of patients with the event, the share who test positive"),
    "specificity": ("Specificity", "Of patients without it, the share who test negative"),
    "ppv": ("Positive predictive value", "Of those who test positive, the share with the event"),
    "npv": ("Negative predictive value", "Of those who test negative, the share without it"),
    "lr_positive": ("Positive likelihood ratio", "A positive result multiplies the odds by this"),
    "lr_negative": ("Negative likelihood ratio", "A negative result multiplies the odds by this"),
}


def auc_words(ranking: Ranking, level: float, independent: bool) -> str:
    measures = discrimination(ranking, level, independent)
    interval = (
        ""
        if measures.auc_low is None
        else f" ({level_text(level)} CI {fixed(measures.auc_low, 1)} to {fixed(measures.auc_high, 1)})"
    )
    return f"{fixed(measures.auc, 1)}{interval}"


def roc_points(ranking: Ranking) -> tuple[Array, Array, Array]:
    """1 − specificity, sensitivity and the threshold, thinned for drawing."""
    true, false = positives(ranking)
    x, y = false / false[0], true / true[0]
    shown = np.unique(np.searchsorted(-(x + y), np.linspace(-2, 0, 600))) if len(x) > 600 else np.arange(len(x))
    return x[shown], y[shown], np.append(ranking.score, 1)[shown]


def roc_chart(ranking: Ranking, level: float, independent: bool) -> Chart:
    x, y, thresholds = roc_points(ranking)
    hover = [
        f"Threshold {percent(t)}\nSensitivity {percent(a)}, specificity {percent(1 - b)}"
        for t, a, b in zip(thresholds, y, x, strict=True)
    ]
    marks: list[Mark] = [
        Line([0, 1], [0, 1], "Chance", "muted", "dash", 1),
        Line(x, y, f"AUC {auc_words(ranking, level, independent)}"),
        Points(x, y, opacity=0, hover=hover),
    ]
    caption = "Sensitivity against false positives at every threshold. AUC is the area under the curve" + (
        ", with DeLong's interval." if independent else "."
    )
    return Chart(
        "ROC curve",
        caption,
        Axis("1 − specificity", UNIT, percent=True),
        Axis("Sensitivity", UNIT, percent=True),
        marks,
    )


def spread_chart(ranking: Ranking) -> Chart:
    edges = np.linspace(0, min(1, np.ceil(ranking.score[-1] * 20) / 20), 21)
    marks = histograms(ranking.score, edges, [("No event", ranking.trials - ranking.events), ("Event", ranking.events)])
    caption = "The share of those with and without the event at each predicted risk."
    return Chart(
        "Predicted risk by outcome",
        caption,
        Axis("Predicted risk", percent=True),
        Axis("Share of each group", percent=True),
        marks,
    )


def discrimination_answer(analysis: Analysis) -> Text:
    ranking, fit = ranked(analysis.fit), analysis.fit
    measures, rate = discrimination(ranking, fit.level, fit.provides(LIKELIHOOD)), ranking.event_rate
    area = auc_words(ranking, fit.level, fit.provides(LIKELIHOOD))
    return Text(
        f"In {count(100 * measures.auc)} of 100 pairs, the patient with the event has the higher predicted risk: AUC "
        f"{area}. The Brier score is {fixed(measures.brier, 1)}, against {fixed(rate * (1 - rate), 1)} with no "
        "predictors. On the model's own patients both flatter it.",
        "answer",
        f"The apparent AUC was {area} and the Brier score {fixed(measures.brier, 1)}.",
    )


def threshold_blocks(ranking: Ranking, threshold: float, fit: Fit) -> list[Block]:
    level, independent = fit.level, fit.provides(LIKELIHOOD)
    accuracy = at_threshold(ranking, threshold, level)

    def counts(label: str, events: float, others: float) -> Row:
        return Row([label, *(Number(count(n), (n,)) for n in (events, others, events + others))])

    cut = percent(threshold)
    cells = [
        counts(f"Positive: risk ≥ {cut}", accuracy.true_positive, accuracy.false_positive),
        counts(f"Negative: risk < {cut}", accuracy.false_negative, accuracy.true_negative),
    ]
    rows = []
    for key, (name, meaning) in MEASURES.items():
        value = accuracy.measures[key]
        cell = ratio_cell(value) if value and key.startswith("lr") else risk_cell(value)
        rows.append(
            Row(
                [
                    name,
                    cell if independent or not value else Number(str(cell).partition(" (")[0], (value.estimate,)),
                    meaning,
                ]
            )
        )
    flagged = (
        f"{count(accuracy.true_positive)} of the "
        f"{count(accuracy.true_positive + accuracy.false_negative)} patients with the event, and "
        f"{count(accuracy.false_positive)} of the {count(accuracy.false_positive + accuracy.true_negative)} without it."
    )
    notes = [
        "Intervals are exact for shares, and on the log scale for ratios."
        if independent
        else "Intervals assume independent patients, and are left out."
    ]
    return [
        Text(f"At {cut}, the model flags {flagged}", "answer", f"A threshold of {cut} flagged {flagged}"),
        Table(f"Patients at a threshold of {cut}", ["Result", "Event", "No event", "All"], cells),
        Table(
            f"Accuracy at a threshold of {cut}",
            ["Measure", f"Estimate ({level_text(level)} CI)" if independent else "Estimate", "Meaning"],
            rows,
            notes,
            explained=True,
        ),
    ]


def calibration_frame(title: str, caption: str, marks: list[Mark], top: float) -> Chart:
    top = min(1, 1.1 * top)
    span = (-0.02 * top, 1.02 * top)
    return Chart(
        title,
        caption,
        Axis("Predicted risk", span, percent=True),
        Axis("Observed proportion", span, percent=True),
        [Line([0, 1], [0, 1], "Ideal", "muted", "dash", 1), *marks],
    )


def calibration_chart(ranking: Ranking, level: float, independent: bool) -> Chart:
    """The intervals hold only for `independent` patients, and are omitted otherwise."""
    curve = calibration_curve(ranking, level)
    groups = binned(ranking, ranking.groups(bin_count(ranking.patients)), level)
    caption = "Observed proportions in groups of predicted risk, and a smooth curve"
    marks: list[Mark] = []
    if independent:
        caption += f", with {level_text(level)} confidence intervals"
        highest = max(groups.high.max(), curve.high.max() if curve else 0)
        marks += [Band(curve.predicted, curve.low, curve.high, tone="second")] if curve else []
        group_marks = observed_marks(groups, "Groups")
    else:
        highest = max(groups.observed.max(), curve.observed.max() if curve else 0)
        group_marks = [Points(groups.at, groups.observed, "Groups", "main", "square")]
    marks += [Line(curve.predicted, curve.observed, "Smooth curve", "second")] if curve else []
    top = max(highest, curve.predicted[-1] if curve else groups.at[-1])
    return calibration_frame("Calibration", f"{caption}.", [*marks, *group_marks], top)


def decision_chart(ranking: Ranking, threshold: float | None = None) -> Chart:
    rate = ranking.event_rate
    thresholds = np.linspace(0, min(0.95, max(ranking.score[-1], 2 * rate)), 121)[1:]
    marks: list[Mark] = [
        Line(thresholds, rate - (1 - rate) * thresholds / (1 - thresholds), "Treat all", "second", "dash"),
        Line(thresholds, 0 * thresholds, "Treat none", "muted", "dot"),
        Line(thresholds, net_benefit(ranking, thresholds), "Model"),
        *([Rule("x", threshold)] if threshold else []),
    ]
    caption = "Net benefit is true positives less weighted false positives, per patient."
    return Chart(
        "Decision curve",
        caption,
        Axis("Threshold for acting", percent=True),
        Axis("Net benefit", (-0.2 * rate, 1.1 * rate)),
        marks,
        advice="The model is useful at thresholds where its line is highest.",
    )


@remembered
def _final_ranking(analysis: Analysis) -> Ranking:
    patients = own_patients(analysis)
    return rank(patients.risks(risk_model(analysis)), patients.events, patients.trials)


class PerformanceSection(Section):
    name, title, needs = "performance", "Performance", needing(ONE_FIT, ROW_FIT, RISK, UNWEIGHTED)
    model_role = "prediction"
    of_complete_cases, has_key, in_paper = True, True, "if asked"
    usual_for = "prediction"
    threshold: float | None = Field(default=None, gt=0, lt=1)

    def compute(self, analysis: Analysis) -> Ranking:
        """By the final model's risks, since those are what a threshold will be applied to."""
        if not is_to_shrink(analysis.plan):
            return ranked(analysis.fit)
        return _final_ranking(analysis)

    def seconds(self, analysis: Analysis) -> float:
        return shrinking_seconds(analysis)

    def blocks(self, analysis: Analysis, ranking: Ranking) -> list[Block]:
        level, independent = analysis.fit.level, analysis.fit.provides(LIKELIHOOD)
        fitted = ranked(analysis.fit)
        charts = (
            roc_chart(fitted, level, independent),
            calibration_chart(fitted, level, independent),
            replace(decision_chart(ranking), title="Decision curve in the model's own patients"),
        )
        accuracy = threshold_blocks(ranking, self.threshold or ranking.event_rate, analysis.fit)
        return [discrimination_answer(analysis), *charts, spread_chart(ranking), *accuracy]

    def results(self, analysis: Analysis, ranking: Ranking, paper: Paper) -> list[str]:
        """A threshold that the user did not choose is not reported."""
        apparent, at_threshold = super().results(analysis, ranking, paper)
        return [*[apparent] * ("validation" not in paper.parts), *[at_threshold] * bool(self.threshold)]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        table: Place = "supplement" if self.threshold else "neither"
        curve: Place = "manuscript" if analysis.question.kind == "prediction" else "supplement"
        return {
            "figure2": "neither" if "validation" in paper.parts else curve,
            "figure3": curve,
            "figure4": "neither",
            "table1": table,
            "table2": table,
        }

    def methods(self, analysis: Analysis) -> str:
        return (
            "Predictions were assessed by the area under the receiver operating characteristic curve "
            f"(AUC){cite('delong')}, "
            f"the Brier score, a calibration curve and a decision curve{cite('vickers')}."
        )

    def to_json(self, analysis: Analysis, ranking: Ranking) -> Any:
        level, independent = analysis.fit.level, analysis.fit.provides(LIKELIHOOD)
        cut = vars(at_threshold(ranking, self.threshold or ranking.event_rate, level)).copy()
        intervals = cut.pop("measures")
        cut |= {name: interval and interval.estimate for name, interval in intervals.items()}
        threshold = {**cut, "intervals": intervals if independent else None}
        measures = vars(discrimination(ranked(analysis.fit), level, independent))
        return {**measures, "patients": analysis.fit.sample.patients, "threshold": threshold}
