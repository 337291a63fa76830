"""The same terms under each of the three links."""

from contextlib import suppress
from typing import Any

import numpy as np

from ...analysis import Analysis
from ...common import remembered, tracked
from ...design.model import LINK_NAMES, Link
from ...errors import Fix, InputError
from ...estimators.estimator import COMPARABLE, DEVIANCE, ONE_FIT, ROW_FIT
from ...estimators.fit import Fit
from ...present.blocks import Actions, Block, Cell, Details, Number, Row, Table, Text
from ...present.charts import LINE_STYLES, Axis, Chart, Line, Mark, Points, rows_height, segments
from ...present.forest import STYLES
from ...present.numbers import fixed, percent
from ..cost import new_models
from ..fit.goodness import goodness
from ..models.section import CLEAR_AIC
from ..proportions.charts import observed_hover, observed_marks, pattern_axis, pattern_labels
from ..proportions.groups import along, by_pattern
from ..proportions.section import LINEAR_PREDICTOR, PATTERNS, default_view
from ..section import Section, needing
from .side_by_side import compute_scaled_aic, statistics_table


def _fitted_by_link(analysis: Analysis, fit: Fit, fits: list[Fit], names: list[str]) -> tuple[Chart, Table]:
    view, marks = default_view(fit), list[Mark]()
    share = Axis(f"Proportion with {analysis.event_noun}", percent=True)
    if view == PATTERNS:
        table = by_pattern(fit)
        labels, groups, fitted = pattern_labels(fit, table), table.observed, [by_pattern(each).fitted for each in fits]
        y, x_axis, y_axis = groups.at, share, pattern_axis(labels)
        marks += [
            segments(groups.low, groups.high, y, y, "muted", 1.5),
            Points(groups.observed, y, "Observed", "ink", "tick", size=26, hover=observed_hover(groups)),
        ]
        for offset, name, values, (tone, symbol) in zip((-0.22, 0, 0.22), names, fitted, STYLES, strict=False):
            marks.append(
                Points(values, y + offset, name, tone, symbol, size=8, hover=[f"{name}: {percent(p)}" for p in values])
            )
        height = rows_height(y_axis, 42)
    else:
        predictor = None if view == LINEAR_PREDICTOR else view
        groups, fitted = along(fit, predictor).observed, [along(fit, predictor, each).fitted for each in fits]
        labels, y_axis, height = [f"Group {at + 1}" for at in range(len(groups.at))], share, 440
        x_axis = Axis(
            fit.coding.by_name[predictor].axis_title if predictor else "Linear predictor of the current model"
        )
        marks += observed_marks(groups, tone="ink")
        marks += [
            Line(groups.at, values, name, *style)
            for name, values, style in zip(names, fitted, LINE_STYLES, strict=False)
        ]
    shares = np.column_stack([groups.observed, *fitted])
    rows: list[list[Cell]] = [
        [label, *(Number(percent(p), (p,)) for p in row)] for label, row in zip(labels, shares, strict=True)
    ]
    caption = "Observed proportions with exact intervals, and what each link fits to the same patients."
    return Chart("Fitted proportions under each link", caption, x_axis, y_axis, marks, height), Table(
        "Fitted proportions under each link", ["Group", "Observed", *names], list(map(Row, rows))
    )


LINKS: tuple[Link, ...] = ("logit", "probit", "cloglog")


@remembered
def under_each_link(fit: Fit) -> dict[Link, Fit]:
    """Without a link that does not converge."""
    fits = {}
    for link in tracked(LINKS, "Fitting each link"):
        with suppress(InputError):
            fits[link] = fit if link == fit.link else fit.estimator.changed(link=link).fit(fit.design, fit).parts[0]
    return fits


class LinksSection(Section):
    name, title, needs = "links", "The three links", needing(ONE_FIT, ROW_FIT, DEVIANCE)
    of_complete_cases, has_key, in_paper = True, True, "if asked"

    @property
    def checks_binomial_fit(self) -> bool:
        return False  # it compares models, so any dispersion scales its AIC

    def compute(self, analysis: Analysis) -> dict[Link, Fit]:
        return under_each_link(analysis.fit)

    def blocks(self, analysis: Analysis, fits: dict[Link, Fit]) -> list[Block]:
        fit, dispersion = analysis.fit, min(other.dispersion for other in fits.values())
        names = [LINK_NAMES[link].capitalize() for link in fits]
        aic = {link: compute_scaled_aic(other, dispersion) for link, other in fits.items()}
        best, own = min(aic, key=aic.__getitem__), fit.link
        answer = f"No other link fitted clearly better than the {LINK_NAMES[own]}."
        if aic[own] - aic[best] >= CLEAR_AIC:
            gain = fixed(aic[own] - aic[best], -1)
            answer = f"The {LINK_NAMES[best]} link fitted best, with an AIC {gain} below that of the {LINK_NAMES[own]}."
        answer += "".join(
            f" The {name} link did not converge." for link, name in LINK_NAMES.items() if link not in fits
        )
        if not fit.provides(COMPARABLE):
            answer = f"The links cannot be ranked by AIC with {fit.estimator.name}; their fitted proportions are shown."
        chart, table = _fitted_by_link(analysis, fit, list(fits.values()), names)
        fixes = [Fix(f"Use the {LINK_NAMES[link]} link", {"link": link}) for link in fits if link != fit.link]
        statistics = statistics_table(
            "Fit under each link",
            names,
            list(fits.values()),
            ["Only the logit link gives odds ratios.", *fit.notes_for("comparison")],
            dispersion,
        )
        return [
            Text(answer, "answer", answer),
            chart,
            *([statistics] if fit.provides(COMPARABLE) else []),
            Actions(fixes),
            Details("The fitted proportions", [table]),
        ]

    def methods(self, analysis: Analysis) -> str:
        criterion = "AIC" if analysis.result.provides(COMPARABLE) else "their fitted proportions"
        return f"The logit, probit and complementary log-log links were compared by {criterion}."

    def to_json(self, analysis: Analysis, fits: dict[Link, Fit]) -> Any:
        return {link: goodness(fit) for link, fit in fits.items()}

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, 5)
