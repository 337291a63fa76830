"""One predictor's effect under each other analysis that a reviewer might ask for."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from ..analysis import Analysis, with_rows
from ..common import tracked
from ..data.options import Name
from ..design.centres import centre_fix
from ..design.model import LINK_NAMES
from ..errors import InputError
from ..estimators.effects import Effect, effects
from ..estimators.estimator import DEVIANCE, INDEPENDENCE, LIKELIHOOD, MAXIMUM, ONE_FIT, ROW_FIT
from ..estimators.result import Result
from ..present.blocks import Block, Number, Row, Table
from ..present.cells import NOT_ESTIMABLE, estimate_cell, get_counts_heading, p_cell
from ..present.forest import ForestRow, Headings, forest
from ..present.numbers import count, level_text
from ..present.prose import memoize_labeled, mid, opening
from ..present.wording import effect_heading, effect_label, gives_odds
from .cost import fitting, new_models
from .estimates import effect_json
from .residuals.influence import influential_rows
from .residuals.residuals import residuals
from .review.checks import check
from .section import Paper, Place, Section, chosen_predictor, needing
from .sensitivity import sensitivity
from .shapes import can_bend, usual_knots

MOST_SPLINES = 10


@dataclass(frozen=True)
class Alternative:
    label: str
    result: Result | None = None
    effects: tuple[Effect, ...] = ()
    refusal: str = ""


@memoize_labeled
def robustness(analysis: Analysis, name: str) -> list[Alternative]:
    tried = []
    for label, make in tracked(list(_alternatives(analysis, name)), "Trying other analyses"):
        try:
            other = make()
            own = other.question.exposure if name == analysis.question.exposure else name
            tried.append(Alternative(label, other.result, effects(other.result, own)))
        except InputError as error:
            tried.append(Alternative(label, refusal=error.problem))
    return tried


def _alternatives(analysis: Analysis, name: str) -> Iterator[tuple[str, Callable[[], Analysis]]]:
    plan, result = analysis.plan, analysis.result
    yield "As reported", lambda: analysis
    for label, varied in sensitivity(analysis).items():
        yield label, partial(lambda each: each, varied)
    if result.provides(MAXIMUM) and analysis.allows(method="firth"):
        yield "Firth's method", partial(analysis.changed, method="firth")
    if analysis.fitted.missing_value_keys and analysis.fitted.missing_values:
        yield "Complete cases only", partial(analysis.changed, missing="complete")
    elif missing := analysis.fitted.missing_values:
        label = "Missing values imputed" if missing.method == "impute" else "With missing indicators"
        yield label, partial(analysis.changed, missing=missing.method)
    if "confounder_shape" in analysis.fitted.applied:
        yield "Straight lines for the confounders", partial(analysis.changed, confounder_shape="linear")
    straight = [
        other
        for other, each in result.coding.by_name.items()
        if other != name and not each.knots and not result.coding.partners(other)
    ]
    if bendable := [other for other in straight if can_bend(result, other)][:MOST_SPLINES]:
        knots = 3 if len(bendable) > 3 else usual_knots(result)
        yield (
            "Splines for the other numbers",
            partial(analysis.changed, columns={other: {"knots": knots} for other in bendable}),
        )
    if result.provides(ONE_FIT, ROW_FIT, DEVIANCE) and analysis.fit.checked is analysis.fit:
        fit = analysis.fit
        rows = influential_rows(fit)
        if not len(rows) and result.sample.layout == "patients":
            rows = np.argpartition(-np.nan_to_num(residuals(fit).cook), min(2, len(fit.p) - 1))[:3]
        if len(rows):
            kept = np.ones(len(analysis.dataset.rows), bool)
            kept[fit.sample.positions[rows]] = False
            yield (
                f"Without the {len(rows)} most influential rows"
                if len(rows) > 1
                else "Without the most influential row",
                partial(with_rows, analysis, kept),
            )
    for column in check(analysis, "centres").columns:
        changes = {**centre_fix(analysis.dataset, plan, column).changes, "method": None, "intervals": None}
        yield f"Allowing for {mid(analysis.dataset.column(column).title)}", partial(analysis.changed, **changes)
    for column in check(analysis, "repeated_ids").columns[:1] if result.provides(LIKELIHOOD, INDEPENDENCE) else ():
        yield f"Clustered by {column}", partial(analysis.changed, cluster=column, method=None, intervals=None)


class RobustnessSection(Section):
    name, title, needs, has_key, in_paper = "robustness", "Robustness", needing(), True, "if asked"
    model_role = "inference"
    usual_for = "exposure"
    predictor: Name | None = None  # by default the exposure, or else the first

    def compute(self, analysis: Analysis) -> list[Alternative]:
        return robustness(analysis, chosen_predictor(analysis, self.predictor))

    def blocks(self, analysis: Analysis, tried: list[Alternative]) -> list[Block]:
        result, rows, plotted = analysis.result, list[Row](), list[ForestRow]()
        by_comparison: dict[str, list[tuple[str, Result, Effect]]] = {}
        for each in tried:
            for effect in (effect for effect in each.effects if not effect.is_reference):
                assert each.result
                other_scale = f", as a {LINK_NAMES[each.result.link]} coefficient" * (each.result.link != result.link)
                by_comparison.setdefault(effect_label(effect) + other_scale, []).append(
                    (each.label, each.result, effect)
                )
        for heading, members in by_comparison.items():
            on_scale = members[0][1].link == result.link
            rows.append(Row([heading, "", "", ""], "heading"))
            plotted += [ForestRow(heading, style="heading")] * on_scale
            for label, own, effect in members:
                events, patients, estimate = own.sample.event_count, own.sample.patients, effect.estimate
                pair = (events, patients if analysis.has_risks else patients - events)
                names = ("events", "patients") if analysis.has_risks else ("cases", "controls")
                counts = Number("/".join(map(count, pair)), pair, names)
                rows.append(
                    Row([label, counts, estimate_cell(own, effect), p_cell(estimate.p if estimate else None)], "nested")
                )
                remark = NOT_ESTIMABLE * (not estimate)
                plotted += [ForestRow(label, [estimate], remark, style="nested", counts=[counts.text])] * on_scale
        variable, counted = tried[0].effects[0].variable, get_counts_heading(analysis)
        title = f"{opening(variable.title)} under other analyses"
        notes = [f"{each.label}: not shown. {each.refusal}" for each in tried if each.refusal]
        notes += [f"{each.label}: {variable.title} is not in it." for each in tried if each.result and not each.effects]
        notes += [
            f"{each.label}: by Firth's method, as the data are {separation.word}."
            for each in tried
            if each.result and (separation := each.result.separation)
        ]
        notes += result.notes_for("design")
        caption = f"Squares are estimates and lines their {level_text(result.level)} confidence intervals."
        headings = Headings("Analysis", [counted], sides=("Fewer events", "More events"))
        chart = forest(title, caption, effect_heading(result), plotted, gives_odds(result), headings=headings)
        return [chart, Table(title, ["Analysis", counted, effect_heading(result), "p"], rows, notes)]

    def methods(self, analysis: Analysis) -> str:
        title = mid(analysis.result.coding.by_name[chosen_predictor(analysis, self.predictor)].title)
        return f"The estimate for {title} was found again under other plausible analyses, each with one change."

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"figure1": "neither"}

    def to_json(self, analysis: Analysis, tried: list[Alternative]) -> Any:
        return {
            each.label: each.result
            and {"patients": each.result.sample.patients, "effects": list(map(effect_json, each.effects))}
            for each in tried
        }

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self | None:
        return self if self.predictor in (None, *predictors) else None

    def seconds(self, analysis: Analysis) -> float:
        lacks_values = any(finding.code == "missing_rows" for finding in analysis.findings)
        return new_models(analysis, 15) + lacks_values * fitting(
            analysis.dataset, analysis.plan.changed(missing="impute")
        )
