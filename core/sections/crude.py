"""Crude estimates on the adjusted model's rows, and which adjustment moves one most."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ..analysis import Analysis
from ..common import remembered, tracked
from ..errors import listed
from ..estimators.effects import Effect, effects
from ..estimators.estimator import LIKELIHOOD
from ..estimators.inference import Estimate
from ..estimators.result import Result
from ..present.blocks import Block, Cell, Row, Table, Text
from ..present.cells import NOT_ESTIMABLE, estimate_cell, format_counts, get_counts_heading, grouped_rows, p_cell
from ..present.forest import ForestRow, forest
from ..present.numbers import level_text
from ..present.prose import event_words, mid
from ..present.wording import effect_heading, effect_label, effect_name, gives_odds, term_title
from .cost import new_models
from .estimates import model_notes
from .models.fitting import crude_model
from .section import Paper, Place, Redone, Refit, Section, needing
from .terms import trend_rows

LARGE_SHIFT = 0.2  # on the link scale: about a fifth of an odds ratio
TableLine = tuple[Effect, Effect | None, Effect | None]


@dataclass(frozen=True)
class Crude:
    coefficients: dict[str, Estimate]
    effects: dict[str, tuple[Effect, ...]]


@remembered
def crude(result: Result) -> Crude:
    coefficients: dict[str, Estimate] = {}
    described = {}
    for name in tracked([term[0] for term in result.coding.terms if len(term) == 1], "Fitting each predictor alone"):
        alone = crude_model(result, name)
        coefficients |= {
            column.name: alone.coefficients[column.name] for column in alone.coding.coefficients if column.term
        }
        described[name] = effects(alone)
    return Crude(coefficients, described)


def _lines(result: Result, each_alone: Crude) -> Iterator[TableLine]:
    """Each row's effect, with its crude and its adjusted form. With an interaction no row has both."""
    for name in result.coding.by_name:
        alone = each_alone.effects.get(name, ())
        adjusted = [each for each in effects(result) if each.variable.name == name]
        if result.coding.partners(name):
            yield from ((effect, effect, None) for effect in alone)
            alone = ()
        by_value = {effect.value: effect for effect in alone}
        yield from ((effect, by_value.get(effect.value), effect) for effect in adjusted)


def _other_methods(result: Result) -> Iterator[str]:
    alone = {name: crude_model(result, name) for name in crude(result).effects}
    if differing := [name for name, own in alone.items() if own.is_penalised != result.is_penalised]:
        titles = listed((mid(result.coding.by_name[name].title) for name in differing), 20)
        yield f"Those of {titles} are by {alone[differing[0]].parts[0].estimates_by}."


def _table(analysis: Analysis, title: str, lines: list[TableLine]) -> Table:
    """A p-value beside an estimate is that estimate's own. A test of several coefficients has a row to itself."""
    result, coding = analysis.result, analysis.result.coding
    forms = {effect: both for effect, *both in lines}
    joint = [term for term in coding.terms if len(term) > 1 or len(coding.involving(term)) > 1]
    tests = dict(zip(joint, result.joint_tests([coding.involving(term) for term in joint]), strict=True))

    def cells(effect: Effect) -> list[Cell]:
        adjusted = forms[effect][1]
        p = p_cell(adjusted.estimate.p) if adjusted and adjusted.estimate else ""
        return [
            format_counts(analysis, effect),
            *(estimate_cell(result, each) if each else "" for each in forms[effect]),
            p,
        ]

    def test_row(label: str, term: tuple[str, ...]) -> list[Cell]:
        return [label, "", "", "", p_cell(tests[term].p)]

    rows: list[Row] = []
    for variable, group in groupby(forms, lambda effect: effect.variable):
        rows += grouped_rows(list(group), cells)
        rows += [Row(test_row("Overall test", (variable.name,)), "nested")] if (variable.name,) in tests else []
        rows += trend_rows(analysis, variable.name, 3)
    rows += [Row(test_row(f"Interaction: {term_title(coding, term)}", term)) for term in tests if len(term) > 1]
    notes = [
        *model_notes(analysis),
        "Crude estimates use the same rows, each in a model of its own.",
        *_other_methods(result),
        "Adjusted ones allow for all the predictors shown, and p is theirs.",
    ]
    if tests:
        kind = "likelihood-ratio" if result.provides(LIKELIHOOD) else "Wald"
        notes.append(f"A row with no estimate is one {kind} test of a whole predictor")
        notes[-1] += " together with its interactions, or of an interaction." if coding.interactions else "."
    estimates = (effect_heading(result, kind) for kind in ("crude", "adjusted"))
    return Table(title, ["Predictor", get_counts_heading(analysis), *estimates, "p"], rows, notes)


class CrudeSection(Section):
    name, title, needs = "crude", "Crude beside adjusted estimates", needing()
    model_role = "inference"
    usual_for = "factors"

    def compute(self, analysis: Analysis) -> Crude:
        return crude(analysis.result)

    def blocks(self, analysis: Analysis, alone: Crude) -> list[Block]:
        result = analysis.result
        if not result.coding.variables:
            return [Text("The model has no predictors.", "answer")]
        lines, title = (
            list(_lines(result, alone)),
            f"Crude and adjusted {effect_name(result)}s for {event_words(analysis)}",
        )
        moved = dict.fromkeys(
            effect.variable.title
            for effect, own, adjusted in lines
            if own and own.estimate and adjusted and (final := adjusted.estimate)
            if abs(own.estimate.estimate - final.estimate) > min(max(LARGE_SHIFT, final.se / 2), final.se)
        )
        lead = "Adjustment"
        if centres := result.centres_title:
            lead = f"The crude estimates already allow for {centres}. Further adjustment"
        answer = f"{lead} leaves the {effect_name(result)}s much as they were."
        if moved:
            answer = f"{lead} moves the {effect_name(result)} of {listed(moved)} noticeably."
        plotted = []
        for effect, own, adjusted in lines:
            label = effect_label(effect) + (
                f"\n{counts}" if effect.variable.levels and (counts := format_counts(analysis, effect)) else ""
            )
            estimates = [] if effect.is_reference else [each.estimate if each else None for each in (adjusted, own)]
            remark = "Reference" if effect.is_reference else "" if any(estimates) else NOT_ESTIMABLE
            plotted.append(ForestRow(label, estimates, remark, effect.is_reference))
        caption = (
            f"Estimates with {level_text(result.level)} confidence intervals, on the same rows. Under each "
            f"level are its {get_counts_heading(analysis).lower()}."
        )
        chart = forest(title, caption, effect_heading(result), plotted, gives_odds(result), ("Adjusted", "Crude"))
        return [Text(answer, "answer"), chart, _table(analysis, title, lines)]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "manuscript" if analysis.question.kind == "factors" else "supplement", "figure1": "neither"}

    def script(self, analysis: Analysis, alone: Crude) -> Redone:
        return Redone([Refit(f"{name} alone", analysis, crude_model(analysis.result, name)) for name in alone.effects])

    def methods(self, analysis: Analysis) -> str:
        return (
            f"Crude {effect_name(analysis.result)}s were estimated on the same {analysis.result.subjects} as the "
            "adjusted ones."
        )

    def to_json(self, analysis: Analysis, alone: Crude) -> Any:
        return alone.coefficients

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, len(analysis.result.coding.variables) / 2)

    def applies(self, analysis: Analysis) -> bool:
        return len(analysis.result.coding.variables) > 1
