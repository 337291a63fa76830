"""One patient's risk, what makes it, and the nomogram."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...common import Array
from ...design.coding import Values, Variable
from ...errors import Finding, counted, rows_named
from ...present.blocks import Block, Text
from ...present.cells import in_hundred
from ...present.charts import Axis, Chart, Mark, Points, Rule, row_axis, rows_height, segments
from ...present.numbers import count, level_text, number, percent
from ...present.prose import opening
from ...present.wording import value_text
from .risk_model import Predictions, RiskModel, beyond_range

RESEARCH_ONLY = "This is a research tool: a model needs validation before any clinical use."


def patient_blocks(model: RiskModel, values: Values) -> list[Block]:
    predicted = model.predict(values, 1)
    risk = float(predicted.risk[0])
    answer = (
        f"The risk of {model.event} is {percent(risk)} ({level_text(model.level)} CI {percent(predicted.low[0])} "
        f"to {percent(predicted.high[0])}): "
        f"{'about ' * in_hundred(risk)[0].isdigit()}{in_hundred(risk)} patients like this."
    )
    beyond = (each for each in model.ranged(values) if beyond_range(each, values[each.name])[0])
    cautions = list({measured_title(each): range_warning(each) for each in reversed(list(beyond))}.values())[::-1]
    warning = (
        [Finding("extrapolation", "caution", (), f"Extrapolation. {' '.join(cautions)}", "The risk may be far off.")]
        if cautions
        else []
    )
    return [Text(answer, "answer"), *warning, replace(hundred_figures(risk), event=model.event)]


def hundred_figures(risk: float) -> Chart:
    people, affected = np.arange(100), round(100 * risk)
    x, y = people % 20, people // 20
    marks: list[Mark] = [
        Points(x[:affected], y[:affected], f"Event ({affected})", "second", size=14),
        Points(x[affected:], y[affected:], f"No event ({100 - affected})", "muted", hollow=True, size=13),
    ]
    caption = f"Of 100 such patients, {affected or 'fewer than one'} would be expected to have the event."
    return Chart(
        "100 patients like this",
        caption,
        Axis(span=(-0.7, 19.7), hidden=True),
        Axis(span=(4.7, -0.7), hidden=True),
        marks,
        190,
    )


def contributions(model: RiskModel, values: Values) -> Block:
    """A walk from the typical patient's risk to this patient's, the largest step first."""
    coding, shares = model.coding, model.contributions(values)
    names = sorted((name for name in shares if shares[name]), key=lambda name: -abs(shares[name]))
    if not names:
        return Text("This is the typical patient. Change a value to see what it adds.", "note")
    start = float((coding.matrix(model.typical_values, 1) @ model.estimates)[0])
    risks = model.risk(start + np.cumsum([0, *(shares[name] for name in names)]))
    labels = [
        "Typical patient",
        *(
            f"{measured_title(coding.by_name[name])}: {rounded_text(coding.by_name[name], values[name][0])}"
            for name in names
        ),
        "This patient",
    ]
    y, rises = np.arange(1, len(risks)), np.diff(risks) > 0
    marks: list[Mark] = [
        Rule("x", float(risks[0])),
        segments(risks[:-1][rises], risks[1:][rises], y[rises], y[rises], "second", 14, "Raises the risk"),
        segments(risks[:-1][~rises], risks[1:][~rises], y[~rises], y[~rises], "main", 8, "Lowers it"),
        Points(risks[[0, -1]], [0, len(risks)], tone="ink", symbol="diamond", size=12),
    ]
    beside = [
        percent(risks[0]),
        *(f"{100 * change:+.1f} in 100".replace("-", "−") for change in np.diff(risks)),
        percent(risks[-1]),
    ]
    caption = (
        "The typical patient has the median of each number and the commonest level of each category. Each step "
        "in risk depends on those before it."
    )
    axis = Axis("Predicted risk", (0, min(1.02, 1.15 * risks.max())), percent=True)
    return Chart(
        "What each factor adds",
        caption,
        axis,
        row_axis(labels),
        marks,
        rows_height(row_axis(labels)),
        Axis(ticks=list(enumerate(beside))),
        event=model.event,
    )


def measured_title(variable: Variable) -> str:
    return variable.logarithm_of[0] if variable.logarithm_of else variable.title


def measured_label(variable: Variable) -> str:
    return measured_title(variable) + f" ({variable.unit})" * bool(variable.unit)


def range_warning(variable: Variable) -> str:
    span = " to ".join(rounded_text(variable, end) for end in variable.span)
    return f"{opening(measured_title(variable))} is outside the data's range ({span})."


def rounded_text(variable: Variable, value: float) -> str:
    """As the user knows it: a logarithm as its measurement, and with no more digits than anyone measured."""
    value = float(variable.measured(value))
    return value_text(variable, float(f"{value:.4g}") if value % 1 else value)


def input_step(variable: Variable) -> float:
    """A round step for a form."""
    return float(10 ** np.floor(np.log10((variable.span[1] - variable.span[0]) / 15 or 1)))


def scoring_answer(predicted: Predictions, file_rows: Array, without_logarithm: Mapping[str, Array]) -> Text:
    known = ~np.isnan(predicted.risk)
    said, left = [f"{count(int(known.sum()))} of {counted(len(known), 'row')} got a risk."], ~known
    for why, rows in (
        *(
            (f"{title} is 0 or less, and the model takes its logarithm", own)
            for title, own in without_logarithm.items()
        ),
        ("a value lies far beyond the model's data", predicted.extrapolated),
        ("a value is missing, or the model never saw that combination", ~known),
    ):
        said += [f"No risk where {why}: {rows_named(file_rows[left & rows])}."] if (left & rows).any() else []
        left = left & ~rows
    if (marked := known & predicted.extrapolated).any():
        said.append(f"Marked as extrapolated, for a value outside the model's data: {rows_named(file_rows[marked])}.")
    return Text(" ".join(said), "answer")


def what_if(model: RiskModel, first: Values, second: Values) -> Text:
    one, other = (float(model.predict(values, 1).risk[0]) for values in (first, second))
    if one == other:
        return Text("The two patients have the same risk. Change a value for the second.", "answer")
    size = f"{number(100 * abs(other - one), -1)} percentage points {'higher' if other > one else 'lower'}"
    return Text(
        f"The second patient's risk is {size}: {percent(other)} against {percent(one)}. That compares two "
        "patients; it is not the effect of a treatment.",
        "answer",
    )
