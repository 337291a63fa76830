"""Observed and fitted proportions, drawn."""

from collections.abc import Callable

import numpy as np

from ...analysis import Analysis
from ...common import Array
from ...design.model import LINK_NAMES
from ...estimators.fit import Fit
from ...present.charts import Axis, Chart, Line, Mark, Points, Tone, blurred, row_axis, rows_height, segments, thinned
from ...present.numbers import count, level_text, percent
from ...present.prose import event_words
from ...present.wording import value_text
from ..performance.ranking import Proportions
from .groups import Comparison, PatternTable, by_pattern

# A view is a predictor's name or one of these, which no tidied name can equal.
PATTERNS, LINEAR_PREDICTOR = " patterns", " linear predictor"
WHOLE_RANGE = (-0.04, 1.04)


def pattern_labels(fit: Fit, table: PatternTable) -> list[str]:
    return [
        " · ".join(
            f"{variable.title}: {value_text(variable, table.values[variable.name][at])}"
            for variable in fit.coding.variables
        )
        for at in range(len(table.fitted))
    ]


def pattern_axis(labels: list[str]) -> Axis:
    """Lines break between predictors only, and are short enough to leave the chart room on a tablet."""
    unbroken = [label.replace(" ", "\u00a0").replace("·\u00a0", "· ") for label in labels]
    return row_axis(unbroken, max(38, max(map(len, labels)) // 2))


def short_pattern_axis(fit: Fit) -> Axis:
    """For a small space: the predictors are named once, above their values."""
    table, variables = by_pattern(fit), fit.coding.variables
    labels = [
        " · ".join(value_text(each, table.values[each.name][at]) for each in variables)
        for at in range(len(table.fitted))
    ]
    return Axis(
        span=(len(labels) - 0.4, -1.4),
        ticks=list(enumerate([" · ".join(each.title for each in variables), *labels], -1)),
    )


def observed_hover(groups: Proportions) -> list[str]:
    return [
        f"Observed {count(events)} of {count(trials)}: {percent(share)} ({percent(low)} to {percent(high)})"
        for events, trials, share, low, high in zip(
            groups.events, groups.trials, groups.observed, groups.low, groups.high, strict=True
        )
    ]


def observed_marks(
    groups: Proportions,
    name: str = "Observed",
    tone: Tone = "main",
    group: Callable[[int], tuple[str, Array]] | None = None,
) -> list[Mark]:
    return [
        segments(groups.at, groups.at, groups.low, groups.high, tone, 1.5),
        Points(groups.at, groups.observed, name, tone, "square", hover=observed_hover(groups), group=group),
    ]


def _linked(
    analysis: Analysis, compared: Comparison, labels: list[str], lead: str = ""
) -> Callable[[int], tuple[str, Array]]:
    positions = analysis.fit.sample.positions
    return lambda at: (lead + labels[at], analysis.dataset.rows[positions[compared.group_of_row == at]])


def _share_axis(analysis: Analysis, span: tuple[float, float]) -> Axis:
    return Axis(
        f"Proportion with {event_words(analysis)}" + ("" if analysis.has_risks else ", in this sample"),
        span,
        percent=True,
    )


def _intervals(analysis: Analysis) -> str:
    level = level_text(analysis.model.level)
    if analysis.fit.sample.survey:
        return f"the survey's weights and {level} intervals"
    return f"{level} intervals that allow for the clusters" if analysis.fit.is_clustered else f"exact {level} intervals"


def by_row(analysis: Analysis, compared: Comparison, labels: list[str], by: str) -> Chart:
    groups, y = compared.observed, np.arange(len(labels))
    lead = "" if isinstance(compared, PatternTable) else f"{by} = "
    hover = [f"{label}\n{text}" for label, text in zip(labels, observed_hover(groups), strict=True)]
    fitted_hover = [f"{label}\nFitted {percent(p)}" for label, p in zip(labels, compared.fitted, strict=True)]
    marks: list[Mark] = [
        segments(groups.low, groups.high, y, y, "main", 1.5),
        Points(
            groups.observed,
            y,
            "Observed",
            "main",
            "square",
            hover=hover,
            group=_linked(analysis, compared, labels, lead),
        ),
        Points(compared.fitted, y, "Fitted", "second", hollow=True, size=13, hover=fitted_hover),
    ]
    beside = [
        (at, f"{count(groups.events[at])}/{count(groups.trials[at])}" if groups.trials[at] else "no patients")
        for at in y.tolist()
    ]
    top = min(1.0, 1.1 * max(np.nanmax(groups.high), np.nanmax(compared.fitted)))
    y_axis = pattern_axis(labels)
    caption = (
        f"Squares are observed proportions, with {_intervals(analysis)} and "
        "events/patients at the right. Circles are the model's."
    )
    title = f"Observed and fitted proportions by {by}"
    return Chart(
        title,
        caption,
        _share_axis(analysis, (-0.03 * top, 1.03 * top)),
        y_axis,
        marks,
        rows_height(y_axis, 34),
        Axis(ticks=beside),
    )


def along_axis(analysis: Analysis, compared: Comparison, labels: list[str], name: str | None, name_rows: bool) -> Chart:
    fit = analysis.fit
    rows, everyone = fit.checked, None
    x, share = rows.eta if name is None else rows.sample.values[name], rows.sample.events / rows.sample.trials
    single = rows.sample.layout == "patients"
    x = blurred(x) if single and not name_rows else x
    marks: list[Mark] = []
    caption = f"Squares are observed proportions in groups, with {_intervals(analysis)}."
    # A predictor's values are patients' values, so only the screen shows them.
    if len(compared.fitted) < len(x) and (name is None or name_rows):
        shown = thinned(x, share)
        shown = shown[np.lexsort((share[shown], x[shown]))]
        numbers = analysis.dataset.rows[rows.sample.positions[shown]] if name_rows else ()
        what = "Patients (0 or 1)" if single else "Rows"
        marks.append(
            Points(
                x[shown],
                share[shown],
                what,
                "muted",
                "tick" if single else "circle",
                size=9 if single else 5,
                opacity=0.6,
                hover=[f"Row {row}" for row in numbers],
                rows=numbers,
            )
        )
        everyone = Points(x, share, rows=analysis.dataset.rows[rows.sample.positions]) if name_rows else None
        caption += " Ticks are single patients' outcomes." if single else " Dots are the file's rows."
    grid = np.linspace(x.min(), x.max(), 150)
    if name is None or (len(fit.coding.variables) == 1 and not fit.coding.has_nuisance):
        eta = grid if name is None else fit.coding.matrix({name: grid}) @ fit.risk_result.estimates
        marks.append(Line(grid, fit.risk(eta), "Fitted", "second"))
        caption += " The curve is the model."
    else:
        hover = [f"Fitted {percent(p)}" for p in compared.fitted]
        marks += [
            Line(compared.observed.at, compared.fitted, tone="second", width=1),
            Points(compared.observed.at, compared.fitted, "Fitted", "second", hollow=True, size=13, hover=hover),
        ]
        caption += " Circles are the mean fitted probability of the same patients."
    title = (
        fit.coding.by_name[name].axis_title
        if name
        else f"Linear predictor ({'log odds' if fit.link == 'logit' else LINK_NAMES[fit.link]})"
    )
    against = fit.coding.by_name[name].title if name else "the linear predictor"
    return Chart(
        f"Observed and fitted proportions against {against}",
        caption,
        Axis(title),
        _share_axis(analysis, WHOLE_RANGE),
        [*marks, *observed_marks(compared.observed, group=_linked(analysis, compared, labels))],
        460,
        everyone=everyone,
    )
