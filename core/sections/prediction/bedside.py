"""The final model as whole points that can be added up at the bedside (Sullivan and others, 2004)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pydantic import Field

from ...analysis import Analysis
from ...common import Array, remembered
from ...data.words import number_text
from ...design.coding import Variable
from ...design.model import Model
from ...design.variables import quantiles
from ...errors import InputError, listed
from ...estimators.estimator import RISK, UNWEIGHTED
from ...present.blocks import Block, Number, Row, Table, Text
from ...present.charts import round_ticks
from ...present.numbers import DASH, count, fixed, percent
from ...present.prose import cite, event_words, mid, opening
from ...present.wording import level_names
from ..performance.discrimination import discrimination
from ..performance.ranking import rank
from ..section import Paper, Place, Section, needing
from .calculator import measured_title
from .final import recalibration, risk_model, shrinking_seconds
from .fitted import Cohort, own_patients

MOST_BANDS = 6


@dataclass(frozen=True, eq=False)
class Score:
    points: dict[str, dict[str, int]]  # by predictor, and by its level or band
    risks: Array  # for each total from 0
    events: Array
    patients: Array
    auc: float
    model_auc: float


def _bands(variable: Variable, patients: Cohort) -> tuple[list[str], Array]:
    """Their names, and each row's. A number is cut at round values of what the user measures."""
    values = patients.values[variable.name]
    if variable.levels:
        return list(level_names(variable.levels)), values.astype(int)
    measured = np.array([float(f"{each:.12g}") for each in variable.measured(np.unique(values))])
    measured = measured[np.unique(values, return_inverse=True)[1]]
    if len(distinct := np.unique(measured)) <= MOST_BANDS:
        cuts = distinct[1:].tolist()
    elif variable.base:
        cuts = [float(f"{each:.1g}") for each in quantiles(measured, patients.trials, (0.1, 0.3, 0.5, 0.7, 0.9))]
    else:
        low, high = quantiles(measured, patients.trials, (0.04, 0.96))
        cuts = round_ticks(low, high, MOST_BANDS - 1)
    cuts = sorted({cut for cut in cuts if distinct[0] < cut <= distinct[-1]}) or distinct[-1:].tolist()
    texts = list(map(number_text, cuts))
    names = [f"< {texts[0]}", *(f"{low} to < {high}" for low, high in pairwise(texts)), f"≥ {texts[-1]}"]
    return names, np.searchsorted(cuts, measured, side="right")


@remembered
def bedside_score(analysis: Analysis, most: int) -> Score:
    model, patients = risk_model(analysis), own_patients(analysis)
    coding, trials, effects, bands = model.coding, patients.trials, dict[str, Array](), {}
    if coding.interactions:
        problem = "With an interaction, a predictor's points would depend on another's value."
        raise InputError("combination", problem, "Remove the interaction, or use the nomogram.")
    for (name,), columns in coding.terms.items():
        names, band = bands[name] = _bands(coding.by_name[name], patients)
        own = coding.matrix(patients.values, None, [coding.coefficients[at] for at in columns]) @ np.take(
            model.estimates, columns
        )
        sizes, totals = (np.bincount(band, each, len(names)) for each in (trials, trials * own))
        # A band's effect is its patients' mean; one that holds nobody lies between its neighbours.
        means = np.interp(np.arange(len(names)), np.flatnonzero(sizes), totals[sizes > 0] / sizes[sizes > 0])
        effects[name] = means - means.min()
    if (unit := max((each.max() for each in effects.values()), default=0) / most) < 1e-9:
        raise InputError(
            "no_predictor", "No predictor changes the risk, so there is nothing to score.", "Add a predictor."
        )
    points = {name: np.round(each / unit).astype(int) for name, each in effects.items()}
    total, risks = np.sum([own[bands[name][1]] for name, own in points.items()], axis=0), patients.risks(model)
    totals = np.arange(sum(own.max() for own in points.values()) + 1)
    # Fitted to the final model's risks and not to the outcomes, so that its shrinkage is kept.
    intercept, slope = recalibration(model, total, risks * trials, trials, None)
    areas = (discrimination(rank(each, patients.events, trials), model.level).auc for each in (1.0 * total, risks))
    return Score(
        {name: _merged(bands[name][0], own, bool(coding.by_name[name].levels)) for name, own in points.items()},
        model.risk(intercept + slope * totals),
        np.bincount(total, patients.events, len(totals)),
        np.bincount(total, trials, len(totals)),
        *areas,
    )


def _merged(names: list[str], points: Array, is_category: bool) -> dict[str, int]:
    """Neighbouring bands of a number that have the same points become one."""
    if is_category:
        return dict(zip(names, points.tolist(), strict=True))
    merged = {}
    for run in np.split(np.arange(len(names)), np.flatnonzero(np.diff(points)) + 1):
        low, high = names[run[0]].removeprefix("≥ ").partition(" ")[0], names[run[-1]].rpartition(" ")[2]
        is_first, is_last = run[0] == 0, run[-1] == len(names) - 1
        name = (
            "Any"
            if is_first and is_last
            else f"< {high}"
            if is_first
            else f"≥ {low}"
            if is_last
            else f"{low} to < {high}"
        )
        merged[name] = int(points[run[0]])
    return merged


class BedsideSection(Section):
    name, title, needs = "score", "Bedside score", needing(RISK, UNWEIGHTED)
    model_role = "prediction"
    most_points: int = Field(default=5, ge=1, le=20)  # for the strongest predictor

    def suits(self, model: Model) -> bool:
        return not model.interactions

    def compute(self, analysis: Analysis) -> Score:
        return bedside_score(analysis, self.most_points)

    def blocks(self, analysis: Analysis, score: Score) -> list[Block]:
        rows, idle = [], []
        for name, points in score.points.items():
            variable = risk_model(analysis).coding.by_name[name]
            title = opening(measured_title(variable)) + f", {variable.unit}" * bool(variable.unit)
            if not any(points.values()):
                idle.append(mid(measured_title(variable)))
                continue
            rows.append(Row([title, ""], "heading"))
            rows += [Row([band, Number(str(own), (own,))], "nested") for band, own in points.items()]
        totals = [
            Row(
                [
                    str(total),
                    Number(percent(risk), (risk,)),
                    Number(f"{count(events)}/{count(n)}", (events, n), ("events", "patients")) if n else DASH,
                ]
            )
            for total, (risk, events, n) in enumerate(zip(score.risks, score.events, score.patients, strict=True))
        ]
        said = (
            f"A score of 0 to {len(totals) - 1} points had an apparent AUC of {fixed(score.auc, 1)}, against "
            f"{fixed(score.model_auc, 1)} for the model in the same patients."
        )
        notes = ["Add one value for each predictor.", *[f"No points are given for {listed(idle, 100)}."] * bool(idle)]
        header = ["Total", "Predicted risk", f"Events/{analysis.result.subjects}"]
        return [
            Text(said.replace(" had ", " has "), "answer", said),
            Table("Points of the bedside score", ["Predictor", "Points"], rows, notes),
            Table(f"Risk of {event_words(analysis)} for each total of points", header, totals),
        ]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "manuscript"}

    def methods(self, analysis: Analysis) -> str:
        return (
            "A bedside score was made by grouping each number and rounding the final model's "
            f"effects{cite('sullivan')}."
        )

    def seconds(self, analysis: Analysis) -> float:
        return shrinking_seconds(analysis)
