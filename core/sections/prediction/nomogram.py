"""The model as scales of points that can be added up by hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ... import limits
from ...analysis import Analysis
from ...common import Array
from ...design.coding import Coding, Variable
from ...errors import InputError
from ...estimators.effects import Setting
from ...estimators.estimator import RISK
from ...present.blocks import Block
from ...present.charts import Axis, Chart, Labels, Line, Mark, Points, Side, round_ticks, row_axis, rows_height, wrapped
from ...present.numbers import fixed, number
from ...present.wording import setting
from ..section import Section, needing, only
from .calculator import measured_label
from .final import risk_model, shrinking_seconds
from .risk_model import RiskModel


@dataclass(frozen=True, eq=False)
class Scale:
    variable: Variable
    where: Setting  # with interactions, a patient reads only the scale that matches them
    values: Array
    points: Array


@dataclass(frozen=True, eq=False)
class Nomogram:
    scales: list[Scale]
    highest_total: float
    eta_at_zero: float
    eta_per_point: float


def nomogram(model: RiskModel) -> Nomogram:
    coding, estimates = model.coding, np.array(model.estimates)
    typical = float((coding.matrix(coding.typical(1), 1) @ estimates)[0])
    families: list[list[Scale]] = []
    for members in _families(coding):
        lead, *others = sorted(members, key=lambda each: (bool(each.levels), -len(each.levels)))
        choices = [range(len(each.levels)) if each.levels else sorted({*each.span, each.typical}) for each in others]
        if prod(map(len, choices)) + sum(map(len, families)) > limits.NOMOGRAM_SCALES:
            raise InputError(
                "limit",
                f"This model needs more than {limits.NOMOGRAM_SCALES} scales, too many for a nomogram.",
                "Use the calculator or the equation.",
            )
        values = np.arange(len(lead.levels), dtype=float) if lead.levels else np.linspace(*lead.span, 401)
        scales = []
        for settings in product(*choices):
            where = tuple(zip(others, map(float, settings), strict=True))
            rows = {
                **coding.typical(len(values)),
                lead.name: values,
                **{each.name: np.full(len(values), at) for each, at in where},
            }
            if not coding.supported(rows, len(values)).all():
                raise InputError(
                    "empty_cell",
                    "An interaction has a combination with no patients, which a nomogram cannot show.",
                    "Remove it, or merge levels.",
                )
            scales.append(Scale(lead, where, values, coding.matrix(rows) @ estimates - typical))
        families.append(scales)
    lows = [min(scale.points.min() for scale in family) for family in families]
    reaches = [max(scale.points.max() for scale in family) - low for family, low in zip(families, lows, strict=True)]
    if not max(reaches, default=0) > 1e-9:
        raise InputError(
            "no_predictor", "No predictor changes the risk, so there is nothing to draw.", "Add a predictor."
        )
    unit = max(reaches) / 100
    scales = [
        Scale(each.variable, each.where, each.values, (each.points - low) / unit)
        for family, low in zip(families, lows, strict=True)
        for each in family
    ]
    return Nomogram(scales, float(sum(reaches) / unit), typical + sum(lows), unit)


def _families(coding: Coding) -> list[list[Variable]]:
    """Predictors that interactions join."""
    family = {name: name for name in coding.by_name}
    for first, second in coding.interactions:
        family = {name: family[first] if head == family[second] else head for name, head in family.items()}
    return [[each for each in coding.variables if family[each.name] == head] for head in dict.fromkeys(family.values())]


RISK_TICKS = (0.5, 0.1, 0.9, 0.01, 0.99, 0.3, 0.7, 0.05, 0.95, 0.2, 0.8, 0.001, 0.4, 0.6, 0.02, 0.005, 0.0001)


def _useful_totals(model: RiskModel, drawn: Nomogram) -> tuple[float, float]:
    """Totals whose risk is all but 0 or 1 would squeeze the rest of the scale."""
    etas = np.array([model.linear_predictor_for(risk) for risk in (0.0009, 0.991)])
    lowest, highest = np.clip((etas - drawn.eta_at_zero) / drawn.eta_per_point, 0, drawn.highest_total).tolist()
    return (lowest, highest) if highest - lowest > drawn.highest_total / 20 else (0, drawn.highest_total)


def nomogram_chart(model: RiskModel) -> Chart:
    drawn = nomogram(model)
    lowest, highest = _useful_totals(model, drawn)
    totals, stretch = round_ticks(lowest, highest, 10), 100 / (highest - lowest)
    least, most = model.risk(drawn.eta_at_zero + drawn.eta_per_point * np.array([lowest, highest]))
    # Where the model spans few of the usual risks, finer ones fill the scale.
    risks = {
        risk: ((model.linear_predictor_for(risk) - drawn.eta_at_zero) / drawn.eta_per_point - lowest) * stretch
        for risk in (*RISK_TICKS, *round_ticks(least, most, 5), *round_ticks(least, most, 12))
        if 0 < risk < 1
    }
    rulers = [
        ("Points", (0.0, 100.0), [(float(at), str(at)) for at in range(0, 101, 10)]),
        *(ruler for scale in drawn.scales for ruler in _rulers(scale)),
        ("Total points", (0.0, 100.0), [((total - lowest) * stretch, f"{total:g}") for total in totals]),
        (
            f"Risk of {model.event}",
            (0.0, 100.0),
            _spaced([(at, f"{100 * risk:.4g}%") for risk, at in risks.items() if 0 <= at <= 100]),
        ),
    ]
    marks: list[Mark] = []
    for y, (_, ends, ticks) in enumerate(rulers):
        ticks = sorted(ticks)
        crowded = len(_spaced(ticks)) < len(ticks)
        marks += [
            Line(ends, [y, y], tone="ink", width=1.2),
            Points([at for at, _ in ticks], [y] * len(ticks), tone="ink", symbol="tick", size=7),
        ]
        sides: dict[Side, list[tuple[float, str]]] = (
            {"above": ticks[::2], "below": ticks[1::2]} if crowded else {"above": ticks}
        )
        for side, shown in sides.items():
            marks.append(
                Labels(
                    [at for at, _ in shown],
                    [y + (0.08 if side == "below" else -0.08)] * len(shown),
                    [text for _, text in shown],
                    side,
                )
            )
    caption = "Read each value's points on the top scale, add them, and read the risk under the total."
    caption += (
        " Of a predictor's several scales, use the one that matches the patient."
        if len(rulers) - 3 > len({scale.variable.name for scale in drawn.scales})
        else ""
    )
    caption += " A total below the scale has a risk under 0.1%." * (lowest > 0)
    caption += " A total above the scale has a risk over 99%." * (highest < drawn.highest_total)
    caption += f" The effects are shrunk by {fixed(model.shrinkage)}." * (model.shrinkage not in (None, 1))
    axis = row_axis([label for label, _, _ in rulers], 26)
    return Chart(
        "Nomogram", caption, Axis(span=(-7, 107), hidden=True), axis, marks, rows_height(axis, 52), event=model.event
    )


def _rulers(scale: Scale) -> Iterator[tuple[str, tuple[float, float], list[tuple[float, str]]]]:
    variable, points = scale.variable, scale.points
    label = measured_label(variable) + (f", if {setting(scale.where)}" if scale.where else "")
    if variable.levels:
        yield (
            label,
            (points.min(), points.max()),
            [(at, wrapped(level, 18)) for at, level in zip(points.tolist(), variable.levels, strict=True)],
        )
        return
    # A curve that turns back gets a scale for each stretch.
    turns = np.flatnonzero(np.diff(np.diff(points) > 0)) + 1 if variable.knots else np.zeros(0, int)
    for start, end in zip([0, *turns], [*turns, len(points) - 1], strict=True):
        values: Array = variable.measured(scale.values[start : end + 1])
        coarse, fine = round_ticks(values[0], values[-1], 4), round_ticks(values[0], values[-1], 10)
        if variable.base and values[-1] > 10 * values[0]:
            coarse, fine = (
                [each for each in np.outer(steps, 10.0 ** np.arange(-9, 10)).flat if values[0] <= each <= values[-1]]
                for steps in ([1], [5, 2])
            )
        ticks = [
            (float(np.interp(variable.entered(value), scale.values, points)), f"{value:.10g}")
            for value in dict.fromkeys([*coarse[:1], *coarse[::-1], *fine])
        ]
        stretch = f" ({number(values[0], -2)} to {number(values[-1], -2)})" if len(turns) else ""
        yield label + stretch, (points[start], points[end]), _spaced(ticks, always=2)


def _spaced(ticks: Sequence[tuple[float, str]], always: int = 0) -> list[tuple[float, str]]:
    """Ticks in order of preference, without those whose label would touch an earlier one's."""
    kept = list(ticks[:always])
    for at, text in ticks[always:]:
        if all(abs(at - other) > 1.8 + 0.9 * (len(text) + len(label)) for other, label in kept):
            kept.append((at, text))
    return kept


class NomogramSection(Section):
    name, title, needs, usual_for = "nomogram", "Nomogram", needing(RISK), "prediction"
    model_role = "prediction"

    def compute(self, analysis: Analysis) -> Chart:
        return nomogram_chart(risk_model(analysis))

    def blocks(self, analysis: Analysis, chart: Chart) -> list[Block]:
        return [chart]

    def to_json(self, analysis: Analysis, chart: Chart) -> Any:
        drawn = nomogram(risk_model(analysis))
        return only(drawn, "highest_total", "eta_at_zero", "eta_per_point")

    def seconds(self, analysis: Analysis) -> float:
        return shrinking_seconds(analysis)
