"""The half-normal plot of groups, with the worst group in the user's words and its remedy."""

from contextlib import suppress
from typing import Any

import numpy as np

from ...analysis import Analysis
from ...common import Array, remembered
from ...design.coding import Coding
from ...errors import Finding, Fix, InputError, counted
from ...estimators.estimator import LIKELIHOOD, ONE_FIT, ROW_FIT
from ...present.blocks import Actions, Block, Text
from ...present.charts import Axis, Band, Chart, Labels, Line, Mark, Points, Side, Symbol, Tone, wrapped
from ...present.numbers import count
from ...present.prose import cite
from ...present.wording import term_title
from ..compare.rivals import gain
from ..cost import new_models
from ..fit.verdict import fit_verdict, tally_words
from ..section import Paper, Section, needing, only
from ..shapes import can_bend, usual_knots
from .residuals import MOST_ROWS, Misfit, misfit

TRIED_GROUPS, HELPS_BELOW = 3, 0.01


@remembered
def misfit_remedies(analysis: Analysis) -> list[Fix]:
    """A curve for a number, or an interaction, that the worst groups point to: those that help, the best first."""
    fit, coding, model = analysis.fit, analysis.fit.coding, analysis.model
    if not fit.provides(LIKELIHOOD) or not (groups := misfit(fit, model.seed)) or not groups.envelope.outside.any():
        return []
    tried: dict[str, tuple[Fix, Coding]] = {}
    for variables in (group.variables for group in (groups.worst.group, *groups.groups[-TRIED_GROUPS:])):
        pair = tuple(name for name in coding.by_name if name in {each.name for each in variables})
        if len(pair) == 2 and set(pair) not in map(set, coding.interactions):
            fix = Fix(f"Add {term_title(coding, pair)}", {"interactions": [*model.interactions, pair]})
            tried[fix.label] = fix, coding.with_interactions([*coding.interactions, pair])
        for variable in (each for each in variables if not each.knots and can_bend(fit, each.name)):
            knots = usual_knots(fit)
            with suppress(InputError):  # it has too few values for the knots
                fix = Fix(f"Use a curve for {variable.title}", {"columns": {variable.name: {"knots": knots}}})
                tried[fix.label] = fix, coding.with_variable(analysis.variable_with(variable.name, knots=knots))
    tests = [(test, fix) for fix, larger in tried.values() if (test := gain(fit, larger))]
    tests.sort(key=lambda each: (each[0].p, -(each[0].lr or 0)))
    return [fix for at, (test, fix) in enumerate(tests[:2]) if not at or (test.p or 0) < HELPS_BELOW]


def _chart(analysis: Analysis, groups: Misfit) -> Chart:
    band, outside, fit = groups.envelope, groups.envelope.outside, analysis.fit
    hover = np.array([wrapped(tally_words(groups.tally(group)), 50, 6) for group in groups.groups])

    def points(chosen: Array, name: str, tone: Tone, symbol: Symbol, size: int) -> Points:
        def members(at: int) -> tuple[str, Array]:
            group = groups.groups[np.flatnonzero(chosen)[at]]
            return f"Those with {group}", analysis.dataset.rows[fit.sample.positions[group.members(fit)]]

        x, y = groups.quantile[chosen], groups.residual[chosen]
        return Points(x, y, name, tone, symbol, size=size, hover=hover[chosen].tolist(), group=members)

    marks: list[Mark] = [
        Band(groups.quantile, band.low, band.high, "95% envelope", "muted"),
        Line(groups.quantile, band.middle, "Expected", "muted", "dash", 1.5),
        points(~outside, "Inside", "main", "circle", 7),
        points(outside, "Outside", "second", "diamond", 10),
    ]
    top = 1.22 * max(groups.residual[-1], band.high[-1])
    if outside.any():  # the name stands above the highest point, where it can hide none
        x = groups.quantile[groups.worst_at]
        along = (x - groups.quantile[0]) / (np.ptp(groups.quantile) or 1)
        side: Side = "left" if along > 0.5 else "right"
        name = wrapped(str(groups.worst.group), int(60 * max(along, 1 - along)), 2)
        top, height = (1.25 * top, 0.86) if "\n" in name else (top, 0.92)
        marks += [
            Line([x, x], [groups.residual[groups.worst_at], 0.96 * top], tone="second", width=1),
            Labels([x], [height * top], [f"\u00a0{name}\u00a0"], side),
        ]
    caption = (
        f"Each point is one of {counted(groups.checked, 'group')} of patients, by a predictor, a pair of them or "
        f"fitted risk: how many standard errors its events lie from those expected. In 95% of "
        f"{groups.simulations} studies simulated from the model, every point stays inside the band."
    )
    caption += " The furthest are all drawn, and some of the rest." * (len(outside) < groups.checked)
    if 0 < groups.predictors_paired < len(fit.coding.variables):
        caption += f" Only {groups.predictors_paired} predictors, the strongest, are paired."
    caption += f" The residuals are those of about {count(MOST_ROWS)} sampled rows." * groups.sampled
    y = Axis("Standard errors from expected", (-0.03 * top, top))
    return Chart("Half-normal plot of groups", caption, Axis("Half-normal quantile"), y, marks, 460)


class MisfitSection(Section):
    name, title, needs = "misfit", "Half-normal plot of groups", needing(ONE_FIT, ROW_FIT, LIKELIHOOD)
    of_complete_cases, has_key, in_paper, part = True, True, "unless left out", "residuals"

    def compute(self, analysis: Analysis) -> Misfit | None:
        return misfit(analysis.fit, analysis.model.seed)

    def blocks(self, analysis: Analysis, groups: Misfit | None) -> list[Block]:
        verdict = fit_verdict(analysis)
        if groups is None:
            return [verdict.text]
        said = verdict.said
        if verdict.basis != "misfit" and verdict.finding != "none":
            stands_out = groups.envelope.outside.any()
            said += f" Worst: {tally_words(groups.worst)}." if stands_out else " No single group stands out."
        return [Text(said, "answer"), Actions(misfit_remedies(analysis)), _chart(analysis, groups)]

    def results(self, analysis: Analysis, groups: Misfit | None, paper: Paper) -> list[str]:
        verdict = fit_verdict(analysis)
        return [verdict.paper] * bool(groups and (verdict.basis == "misfit" or "fit" not in paper.parts))

    def methods(self, analysis: Analysis) -> str:
        if not (groups := self.compute(analysis)):
            return ""
        return (
            "Observed and expected events were compared in groups formed by each predictor, by pairs of predictors and "
            f"by fitted risk, with a global envelope from {groups.simulations} simulations{cite('myllymaki')}."
        )

    def findings(self, groups: Misfit | None) -> list[Finding]:
        if not groups or not groups.envelope.outside.any():
            return []
        worst = groups.worst
        columns = tuple(each.name for each in worst.group.variables)
        facts = only(worst, "patients", "observed", "expected")
        return [Finding("misfit", "caution", columns, f"{tally_words(worst)}.", facts=facts)]

    def to_json(self, analysis: Analysis, groups: Misfit | None) -> Any:
        if groups is None:
            return {"p": None, "outside": 0, "groups": 0, "worst": None}
        worst = {"group": str(groups.worst.group), **only(groups.worst, "patients", "observed", "expected")}
        return {
            "p": groups.envelope.p,
            "outside": groups.envelope.outside.sum(),
            "groups": groups.checked,
            "worst": worst,
        }

    def seconds(self, analysis: Analysis) -> float:
        return 0.3 * (len(analysis.fit.p) > MOST_ROWS) + new_models(analysis, 2)
