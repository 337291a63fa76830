"""McFadden (1974), Cox and Snell (1989), Nagelkerke (1991), Efron (1978) and Tjur (2009), all over patients."""

from dataclasses import astuple, dataclass

import numpy as np

from ..analysis import Analysis
from ..common import Array, remembered
from ..errors import counted
from ..estimators.estimator import ROW_FIT
from ..estimators.fit import Fit
from ..estimators.result import Result
from ..present.blocks import Block, Number, Row, Table, Text
from ..present.charts import Axis, Chart, Labels, Mark, Points, row_axis, segments
from ..present.numbers import fixed
from .fit.goodness import goodness
from .section import Paper, Place, Section, needing

READINGS = {
    "mcfadden": (
        "McFadden",
        "The share by which the predictors improve the log-likelihood. It runs low: 0.2 to 0.4 is already strong.",
    ),
    "cox_snell": (
        "Cox-Snell",
        "Based on the likelihood ratio per patient. It cannot pass its ceiling, which depends on the event rate.",
    ),
    "nagelkerke": (
        "Nagelkerke",
        "Cox-Snell divided by its ceiling, so that it can reach 1. The one that journals most often print.",
    ),
    "efron": (
        "Efron",
        "The share of the outcome's variance that the fitted probabilities account for, as in linear regression.",
    ),
    "tjur": ("Tjur", "The mean fitted probability of patients with the event, less that of patients without it."),
}


@dataclass(frozen=True)
class PseudoR2:
    mcfadden: float
    cox_snell: float
    cox_snell_ceiling: float
    nagelkerke: float
    efron: float
    tjur: float


def brier_score(events: Array, trials: Array, p: Array) -> Array:
    """The mean squared error over patients, along the last axis."""
    return (np.vecdot(events, 1 - 2 * p) + np.vecdot(trials, p * p)) / trials.sum(axis=-1)


@remembered
def pseudo_r2(fit: Fit) -> PseudoR2:
    measures, sample = goodness(fit), fit.sample
    events, trials = sample.weighted(sample.events), sample.weighted(sample.trials)
    cox_snell = -float(np.expm1(-measures.g / sample.patients))
    ceiling = -float(np.expm1(2 * measures.null_log_likelihood / sample.patients))
    return PseudoR2(
        mcfadden=1 - measures.log_likelihood / measures.null_log_likelihood,
        cox_snell=cox_snell,
        cox_snell_ceiling=ceiling,
        nagelkerke=cox_snell / ceiling,
        efron=1 - float(brier_score(events, trials, fit.p)) / (sample.event_rate * (1 - sample.event_rate)),
        tjur=float(np.average(fit.p, weights=events) - np.average(fit.p, weights=trials - events)),
    )


def average_pseudo_r2(result: Result) -> PseudoR2:
    """Return each measure's mean over the imputed sets, or the measures of a single fit."""
    return PseudoR2(*np.mean([astuple(pseudo_r2(fit)) for fit in result.parts], axis=0).tolist())


class PseudoR2Section(Section):
    name, title, needs = "pseudo_r2", "Pseudo-R²", needing(ROW_FIT)
    in_paper, part = "unless left out", "fit"

    has_key = False

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "neither"}

    def compute(self, analysis: Analysis) -> PseudoR2:
        return average_pseudo_r2(analysis.result)

    def blocks(self, analysis: Analysis, r2: PseudoR2) -> list[Block]:
        values, y = np.array([getattr(r2, key) for key in READINGS]), np.arange(len(READINGS))
        names, ceiling = [name for name, _ in READINGS.values()], r2.cox_snell_ceiling
        reach = np.where(y == 1, ceiling, 1.0)
        marks: list[Mark] = [
            segments(np.zeros(len(y)), reach, y, y, "muted", 1),
            segments(np.zeros(len(y)), values, y, y, "main", 20),
            Points(reach, y, tone="muted", symbol="tick", size=16),
            Points(
                values,
                y,
                size=20,
                opacity=0,
                hover=[f"{name}: {fixed(value, 2)}" for name, value in zip(names, values, strict=True)],
            ),
            Labels([ceiling], [1], [f"  ceiling {fixed(ceiling)}"], "right", "muted"),
        ]
        caption = "Each bar is one measure, on a line that ends at the highest value it can take."
        averaging = analysis.result.describe_averaging()
        caption += f" Each is {averaging}." if averaging else ""
        averaged = averaging and f", {averaging}"
        beside = Axis(ticks=[(at, fixed(value, 1)) for at, value in enumerate(values)])
        chart = Chart(
            "Pseudo-R²",
            caption,
            Axis("Pseudo-R² (0 is no better than the event rate)", (min(0, values.min()) - 0.01, 1.02)),
            row_axis(names),
            marks,
            310,
            beside,
            advice="They measure different things, so compare like with like.",
        )
        rows = [
            Row([name, Number(fixed(value, 2), (value,)), reading])
            for (name, reading), value in zip(READINGS.values(), values, strict=True)
        ]
        answer = (
            f"On average, the fitted probability is {counted(round(100 * r2.tjur), 'percentage point')} higher in "
            "patients with the event than in those without it. The five measures run from "
            f"{fixed(values.min())} to {fixed(values.max())}{averaged}."
        )
        paper = f"Nagelkerke's R² was {fixed(r2.nagelkerke)} and McFadden's {fixed(r2.mcfadden)}{averaged}."
        notes = [f"The ceiling of Cox-Snell is {fixed(ceiling, 2)}. None of these measures is a test of fit."]
        table = Table("Pseudo-R² measures", ["Measure", "Value", "How to read it"], rows, notes, explained=True)
        return [Text(answer, "answer", paper), chart, table]
