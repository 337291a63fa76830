"""Performance in each group that was left out, as a forest plot and a table."""

from dataclasses import replace

import numpy as np

from ...analysis import Analysis
from ...estimators.inference import Estimate
from ...present.blocks import Block, Number, Row, Table, Text
from ...present.charts import Axis, Chart, Rule
from ...present.forest import ForestRow, Headings, forest
from ...present.numbers import DASH, count, fixed, level_text
from ...present.prose import mid, opening
from ...present.wording import uncoded
from ..prediction.fitted import own_patients
from .measures import Tested, interval_cell


def _counts(group: Tested) -> Number:
    own = (group.events, group.ranking.patients)
    return Number("/".join(map(count, own)), own, ("events", "patients"))


def _forest(title: str, heading: str, label: str, groups: dict[str, Tested], measure: str) -> Chart:
    rows, ideal = [], 0.5 if measure == "auc" else 1
    for level, group in groups.items():
        own, counts = getattr(group, measure), [_counts(group).text]
        if own and np.isfinite(own.low):
            estimate = Estimate(own.estimate, np.nan, np.nan, np.nan, own.low, own.high)
            rows.append(ForestRow(level, [estimate], counts=counts, text=str(interval_cell(own, measure == "auc"))))
        else:
            rows.append(ForestRow(level, remark="Not estimable", counts=counts))
    caption = "Each was predicted by a model that was built on the others, before any shrinkage."
    chart = forest(title, caption, heading, rows, False, headings=Headings(label, ["Events/N"]))
    ends = [ideal, *(end for row in rows for each in row.estimates if each for end in (each.low, each.high))]
    span = (min(ends) - 0.03, max(ends) + 0.03)
    return replace(chart, x=Axis(heading, span), marks=[Rule("x", ideal), *chart.marks[1:]])


def _span(groups: dict[str, Tested], measure: str) -> str:
    found = [own.estimate for each in groups.values() if (own := getattr(each, measure))]
    return " to ".join(fixed(end, measure == "auc") for end in (min(found), max(found))) if found else DASH


def group_blocks(analysis: Analysis, name: str, groups: dict[str, Tested]) -> list[Block]:
    title, level = mid(analysis.dataset.column(name).title), level_text(analysis.model.level)
    groups = {uncoded(own): each for own, each in groups.items()}
    said = (
        f"With each {title} left out in turn, the AUC ranged from {_span(groups, 'auc')}, the calibration slope from "
        f"{_span(groups, 'slope')} and the calibration intercept from {_span(groups, 'intercept')}."
    )
    headings = [f"{measure} ({level} CI)" for measure in ("AUC", "Calibration slope", "Calibration intercept")]
    rows = [
        Row(
            [
                own,
                _counts(each),
                interval_cell(each.auc, 1),
                *map(interval_cell, (each.slope, each.intercept)),
                Number(fixed(each.brier, 1), (each.brier,)),
            ]
        )
        for own, each in groups.items()
    ]
    notes = ["An intercept above 0 means that risks were underestimated."]
    notes += ["Only those with every predictor were predicted."] * (
        len(own_patients(analysis).events) < len(analysis.result.sample.events)
    )
    header, label = [opening(title), f"Events/{analysis.result.subjects}", *headings, "Brier score"], opening(title)
    return [
        Text(said, "answer", said),
        _forest(f"Discrimination in each {title}", headings[0], label, groups, "auc"),
        _forest(f"Calibration slope in each {title}", headings[1], label, groups, "slope"),
        Table(f"Performance in each {title}", header, rows, notes),
    ]
