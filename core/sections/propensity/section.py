"""The exposure's effect by weighting, beside the regression's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...analysis import Analysis
from ...errors import Finding, Fix, InputError
from ...estimators.estimator import INDEPENDENCE, RISK, UNWEIGHTED
from ...estimators.inference import Interval
from ...present.blocks import Block, Cell, Number, Row, Table, Text
from ...present.cells import ratio_cell
from ...present.charts import Axis, Chart, Mark, Points, Rule, row_axis, rows_height
from ...present.histograms import histograms
from ...present.numbers import DASH, count, exponential, fixed, level_text, percent, ratio_texts
from ...present.prose import cite, event_words, figures, group_name, group_phrase, mid, titles
from ...present.wording import coefficient_title, gives_odds
from ..cost import new_models
from ..exposure.comparisons import SCALES, comparisons, points_texts
from ..exposure.table import exposure_of
from ..section import Paper, Redone, Refit, Section, needing
from .weighting import Weighting, Weights, has_grouped_units, weighting

NAMES: dict[Weights, str] = {"overlap": "Overlap weights", "inverse": "Inverse-probability weights"}
POPULATIONS: dict[Weights, str] = {
    "overlap": "the {} who could well have been in either group",
    "inverse": "all the {}, whichever group they were in",
}
POOR_AUC, LEAST_EFFECTIVE, BALANCED = 0.85, 1 / 3, 0.1


def _intervals(weighted: Weighting) -> dict[str, Interval]:
    backs: dict[str, Callable[[float], float]] = {
        "risk_difference": float,
        "risk_ratio": exponential,
        "odds_ratio": exponential,
    }
    return {
        key: Interval(*map(backs[key], (each.estimate, each.low, each.high))) for key, each in weighted.effects.items()
    }


def _cell(key: str, interval: Interval) -> Number:
    points = [100 * end for end in vars(interval).values()]
    return Number.interval(points_texts(*points), points) if key == "risk_difference" else ratio_cell(interval)


def _groups(analysis: Analysis) -> list[str]:
    variable = exposure_of(analysis)
    return [group_name(variable, at) for at in (variable.level_of(0), variable.reference)]


def _scores_chart(analysis: Analysis, weighted: Weighting) -> Chart:
    score, exposed, patients = weighted.scores
    groups = zip(_groups(analysis), (exposed * patients, (1 - exposed) * patients), strict=True)
    marks = histograms(score, np.linspace(0, 1, 26), groups)
    caption = "The probability of the exposure, given the other predictors, in each group."
    axes = Axis("Propensity score", (0, 1), percent=True), Axis("Share of each group", percent=True)
    return Chart(
        "Propensity scores",
        caption,
        *axes,
        marks,
        340,
        advice="Only where both groups have patients can they be compared.",
    )


def _balance_chart(weighted: Weighting) -> Chart:
    labels = [coefficient_title(weighted.coding, each) for each in weighted.coding.coefficients[1:]]
    (before, after), y, axis = np.abs(weighted.balance), np.arange(len(labels)), row_axis(labels)
    marks: list[Mark] = [
        Rule("x", BALANCED),
        Points(before, y, "Before", "second", hollow=True),
        Points(after, y, "After", symbol="square"),
    ]
    top, caption = (
        1.08 * max(before.max(), after.max(), BALANCED),
        f"Absolute standardised differences between the groups. The line is at {BALANCED}.",
    )
    return Chart(
        "Balance before and after weighting",
        caption,
        Axis("Standardised difference", (-0.02 * top, top)),
        axis,
        marks,
        rows_height(axis),
    )


class PropensitySection(Section):
    name, title, needs, is_main = "propensity", "Propensity weighting", needing(INDEPENDENCE, RISK, UNWEIGHTED), True
    model_role = "inference"
    weights: Weights = "overlap"

    def basis(self, analysis: Analysis) -> Analysis:
        analysis = super().basis(analysis)
        name, coding = analysis.question.exposure, analysis.result.coding
        if not name or len(coding.by_name[name].levels) != 2 or len(coding.variables) < 2:
            problem = (
                f"“{self.title}” is not available: it needs an exposure of two levels, and something to adjust for."
            )
            raise InputError("not_provided", problem, "The model's estimates remain valid.")
        return analysis

    def compute(self, analysis: Analysis) -> Weighting:
        return weighting(analysis.result, exposure_of(analysis).name, self.weights)

    def findings(self, weighted: Weighting) -> list[Finding]:
        least, worst = float((weighted.effective / weighted.patients).min()), float(np.abs(weighted.balance[1]).max())
        is_inverse, found = self.weights == "inverse", []
        fixes = (Fix("Use overlap weights", {"sections": {self.name: {"weights": "overlap"}}}),) * is_inverse
        if weighted.auc > POOR_AUC or least < LEAST_EFFECTIVE * is_inverse:
            message = (
                f"The groups overlap poorly: the score tells them apart with an AUC of {fixed(weighted.auc)}, "
                "and after "
                "weighting the "
                f"{'exposed' if least == weighted.effective[0] / weighted.patients[0] else 'unexposed'} count "
                f"as {percent(least, 0)} of their number."
            )
            remedy = (
                "Overlap weights ask only about those who can be compared."
                if is_inverse
                else (
                    "Exclude those who could not have had both, and remove any predictor that decides the exposure "
                    "but not the outcome."
                )
            )
            found.append(
                Finding(
                    "poor_overlap", "caution", (), message, remedy, fixes, {"auc": weighted.auc, "effective": least}
                )
            )
        elif worst > BALANCED:
            message = f"After weighting, a standardised difference of {fixed(worst)} is left."
            found.append(
                Finding(
                    "imbalance",
                    "caution",
                    (),
                    message,
                    "Overlap weights balance every mean.",
                    fixes,
                    {"difference": worst},
                )
            )
        return found

    def blocks(self, analysis: Analysis, weighted: Weighting) -> list[Block]:
        result, own, level = analysis.result, _intervals(weighted), level_text(analysis.model.level)
        regression = comparisons(result, exposure_of(analysis).name, True)[0]
        fitted: list[Cell] = [
            regression.cell(scale) if scale != SCALES[0] or gives_odds(result) else DASH for scale in SCALES
        ]
        rows = [
            Row(["Regression", *fitted]),
            Row([NAMES[self.weights], *(_cell(scale, own[scale]) for scale in SCALES)]),
        ]
        header = [
            "Method",
            f"Odds ratio ({level} CI)",
            f"Risk ratio ({level} CI)",
            f"Risk difference, percentage points ({level} CI)",
        ]
        population = f"The weighted estimates are for {POPULATIONS[self.weights].format(result.subjects)}."
        notes = [
            population,
            "Their odds ratio is between two averaged risks, and so lies nearer to 1 than the regression's "
            "would for the same effect.",
        ]
        sizes = [
            Row([name, *(Number(count(n), (n,)) for n in numbers), Number(percent(risk), (risk,))])
            for name, risk, *numbers in zip(
                _groups(analysis), weighted.risks, weighted.patients, weighted.effective, strict=True
            )
        ]
        return [
            Text(f"{self._sentence(analysis, weighted)} {population}", "answer"),
            *self.findings(weighted),
            Table(f"Regression and propensity weighting for {event_words(analysis)}", header, rows, notes),
            _scores_chart(analysis, weighted),
            _balance_chart(weighted),
            Table("The groups after weighting", ["Group", "N", "Effective sample size", "Weighted risk"], sizes),
        ]

    def _sentence(self, analysis: Analysis, weighted: Weighting) -> str:
        own = _intervals(weighted)
        centre, *limits = points_texts(*(100 * end for end in vars(own["risk_difference"]).values()))
        ratio = ratio_texts(*np.log(list(vars(own["risk_ratio"]).values())))
        measures = figures(
            analysis.model.level, ("risk difference", [f"{centre} percentage points", *limits]), ("risk ratio", ratio)
        )
        variable = exposure_of(analysis)
        levels = (variable.level_of(0), variable.reference)
        risks = (
            f"{percent(risk)} {group_phrase(variable, at)}" for risk, at in zip(weighted.risks, levels, strict=True)
        )
        return f"With {NAMES[self.weights].lower()}, the risk was {' and '.join(risks)} ({measures})."

    def results(self, analysis: Analysis, weighted: Weighting, paper: Paper) -> list[str]:
        sizes = " and ".join(map(count, weighted.effective))
        worst = [fixed(each) for each in np.abs(weighted.balance).max(axis=1)]
        is_poor = any(each.code == "poor_overlap" for each in self.findings(weighted))
        return [
            self._sentence(analysis, weighted),
            f"The effective sample sizes were {sizes}, and the largest standardised difference was {worst[0]} "
            f"before weighting and {worst[1]} after it.",
            *[f"The groups overlapped poorly (AUC of the propensity score {fixed(weighted.auc)})."] * is_poor,
        ]

    def methods(self, analysis: Analysis) -> str:
        others = titles(each for each in analysis.result.coding.variables if each.name != analysis.question.exposure)
        unit = ", and took each group as one unit" if has_grouped_units(analysis.result) else ""
        source = cite("li") if self.weights == "overlap" else ""
        return (
            f"We also used {NAMES[self.weights].lower()}{source} from a logistic model of "
            f"{mid(exposure_of(analysis).title)} "
            f"on {others}, which give the effect in "
            f"{POPULATIONS[self.weights].format(analysis.result.subjects)}. Their "
            f"confidence intervals allowed for the estimation of the score{cite('lunceford')}{unit}."
        )

    def to_json(self, analysis: Analysis, weighted: Weighting) -> Any:
        balance = {
            name: {"before": before, "after": after}
            for name, before, after in zip(weighted.coding.names[1:], *weighted.balance, strict=True)
        }
        described = {"risks": weighted.risks, "effective": weighted.effective, "auc": weighted.auc, "balance": balance}
        return {"weights": self.weights, **_intervals(weighted), **described}

    def script(self, analysis: Analysis, weighted: Weighting) -> Redone:
        return Redone(
            [Refit("The regression, and then propensity weighting", analysis, weighted_by=self.weights)],
            ["the balance and the effective sample sizes"],
        )

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, 2)
