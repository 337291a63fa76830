"""The model's estimates: the odds-ratio table, its sentences and chart, the coefficients and the equation."""

from dataclasses import replace
from itertools import groupby
from typing import Any

from ..analysis import Analysis
from ..design.model import LINK_NAMES
from ..errors import counted
from ..estimators.effects import Effect, effects
from ..estimators.estimator import LIKELIHOOD, RISK
from ..estimators.result import Result
from ..present.blocks import Block, Cell, Details, Number, Row, Table, Text
from ..present.cells import NOT_ESTIMABLE, estimate_cell, format_counts, get_counts_heading, grouped_rows, p_cell
from ..present.charts import Chart
from ..present.forest import ForestRow, Headings, forest, narrow_rows
from ..present.numbers import count, fixed, level_text, number
from ..present.prose import cite, event_words, opening
from ..present.wording import (
    coefficient_title,
    comparison,
    effect_heading,
    effect_label,
    effect_name,
    gap,
    gives_odds,
    setting,
)
from .associations import paragraph, sentences
from .equation import equation, risk_formula
from .nuisance import list_nuisance_notes
from .section import Paper, Place, Redone, Section, needing, only
from .terms import overall_test, trend, trend_rows

MOST_IN_ABSTRACT = 5
CONFOUNDERS = (
    "The adjustment was chosen for the exposure. The other predictors' estimates may be confounded, and are not to be "
    "read as their effects."
)


def model_notes(analysis: Analysis) -> list[str]:
    result, sample = analysis.result, analysis.result.sample
    events = (
        f"{opening(event_words(analysis))} occurred in {count(sample.event_count)} of {result.counted(sample.patients)}"
    )
    if not analysis.has_risks:
        controls = counted(sample.patients - sample.event_count, "control")
        events = f"There were {counted(sample.event_count, 'case')} and {controls}"
    notes = [f"{events}. {result.describe()} CI, confidence interval.", *list_nuisance_notes(result)]
    if not gives_odds(result):
        notes.append(f"Coefficients are on the {LINK_NAMES[result.link]} scale.")
    notes += result.notes_for("estimates")
    if any(not effect.estimate and not effect.is_reference for effect in effects(result)):
        notes.append(f"{NOT_ESTIMABLE}: one side has no patients, or all on both sides had the same outcome.")
    if any(trend(analysis, name) for name in result.coding.by_name):
        notes.append("The test for trend numbers the ordered groups 0, 1, 2 and so on, in the same adjusted model.")
    if analysis.model.selected_from:
        notes.append("The predictors were selected on these data, which the intervals and p-values do not allow for.")
    return notes


def effects_table(analysis: Analysis) -> Table:
    result = analysis.result

    def cells(effect: Effect) -> list[Cell]:
        return [
            format_counts(analysis, effect),
            estimate_cell(result, effect),
            p_cell(effect.estimate.p) if effect.estimate else "",
        ]

    adjusted = "Adjusted " if len(result.coding.variables) > 1 else ""
    title = f"{adjusted}{effect_name(result)}s for {event_words(analysis)}"
    header = ["Predictor", get_counts_heading(analysis), effect_heading(result), "p"]
    rows: list[Row] = []
    for variable, group in groupby(effects(result), lambda effect: effect.variable):
        rows += grouped_rows(list(group), cells)
        if variable.knots:
            rows.append(Row(["Overall test", "", "", p_cell(overall_test(result, (variable.name,)).p)], "nested"))
        rows += trend_rows(analysis, variable.name, 2)
    confounders = [CONFOUNDERS] * bool(analysis.question.exposure and adjusted)
    return Table(opening(title), header, rows, [*confounders, *model_notes(analysis)])


def effects_forest(analysis: Analysis) -> Chart:
    """The table of estimates, with the plot in it."""
    result, shown = analysis.result, effects(analysis.result)
    # Each row's cell holds its effect's position, by which the estimate is found again.
    positions = {effect: str(at) for at, effect in enumerate(shown)}
    rows = []
    for line in grouped_rows(shown, lambda effect: [positions[effect]]):
        if line.style == "heading":
            rows.append(ForestRow(str(line.cells[0]), style="heading"))
            continue
        effect = shown[int(str(line.cells[1]))]
        counts, remark = [str(format_counts(analysis, effect)).partition(" (")[0]], str(estimate_cell(result, effect))
        estimates, remark = ([effect.estimate], "") if effect.estimate else ([], remark)
        rows.append(
            ForestRow(str(line.cells[0]), estimates, remark, effect.is_reference, style=line.style, counts=counts)
        )
    caption = f"Squares are estimates and lines their {level_text(result.level)} confidence intervals."
    headings = Headings("Predictor", [get_counts_heading(analysis)], sides=("Fewer events", "More events"))
    return forest(
        effects_table(analysis).title, caption, effect_heading(result), rows, gives_odds(result), headings=headings
    )


def interval_rows(result: Result, as_coefficients: bool) -> list[ForestRow]:
    if as_coefficients:
        pairs = zip(result.coding.coefficients, result.coefficients.values(), strict=True)
        return [
            ForestRow(coefficient_title(result.coding, each), [estimate], predictor="".join(each.term[:1]))
            for each, estimate in pairs
        ]
    return [
        ForestRow(
            effect_label(each), [each.estimate], "" if each.estimate else NOT_ESTIMABLE, False, each.variable.name
        )
        for each in effects(result)
        if not each.is_reference
    ]


def interval_charts(
    analysis: Analysis, as_coefficients: bool = False, rows: list[ForestRow] | None = None
) -> list[Chart]:
    """The second chart, if there is one, enlarges the narrow intervals. Only `rows` that are given answer a click."""
    result = analysis.result
    ratios, level = gives_odds(result) and not as_coefficients, level_text(result.level)
    rows = rows or [replace(row, predictor="") for row in interval_rows(result, as_coefficients)]
    if not rows:
        return []
    name = "Odds ratio" if ratios else "Coefficient"
    axis = f"{name} ({level} CI)" + ("" if ratios else f" on the {LINK_NAMES[result.link]} scale")
    caption = f"Squares are estimates and lines their {level} confidence intervals."
    chart = forest(f"{name}s for {event_words(analysis)}", caption, axis, rows, ratios)
    charts = [replace(chart, advice=f"An interval that crosses {int(ratios)} is inconclusive.")]
    if narrow := narrow_rows(rows):
        charts.append(
            forest(
                f"{name}s with narrow intervals, enlarged",
                "The same estimates on a scale of their own.",
                axis,
                narrow,
                ratios,
            )
        )
    return charts


def coefficient_table(analysis: Analysis) -> Table:
    result = analysis.result
    by_profile = result.intervals == "profile"  # b/SE would be the statistic of another test than the p-value's
    rows = [
        Row(
            [
                coefficient_title(result.coding, coefficient),
                Number(number(each.estimate, 2), (each.estimate,)),
                Number(number(each.se, 2), (each.se,)),
                *([] if by_profile else [Number(fixed(each.z), (each.z,))]),
                p_cell(each.p),
                Number(f"{number(each.low, 2)} to {number(each.high, 2)}", (each.low, each.high), ("lower", "upper")),
            ]
        )
        for coefficient, each in zip(result.coding.coefficients, result.coefficients.values(), strict=True)
    ]
    ratio = [] if by_profile else ["Wald z" if result.provides(LIKELIHOOD) else "Wald statistic"]
    defined = f"; {ratio[0]} = b/SE" if ratio else ""
    notes = [f"b is on the {LINK_NAMES[result.link]} scale; SE, standard error{defined}.", result.describe()]
    if RISK not in result.estimator.provided and result.coding.intercept:
        notes.append("In a case-control study the intercept reflects the sampling, not the risk.")
    return Table("Coefficients", ["Term", "b", "SE", *ratio, "p", f"{level_text(result.level)} CI"], rows, notes)


class EstimatesSection(Section):
    name, title, needs, in_paper = "estimates", "Estimates", needing(), "always"
    model_role = "inference"
    has_key, is_main, shown_in = False, True, "crude"

    def compute(self, analysis: Analysis) -> tuple[Effect, ...]:
        return effects(analysis.result)

    def blocks(self, analysis: Analysis, value: tuple[Effect, ...]) -> list[Block]:
        result, event = analysis.result, analysis.event if analysis.has_risks else None
        formula = risk_formula(result.link, result.parts[0].intercept_sd)
        return [
            *([effects_forest(analysis)] if value else []),
            *interval_charts(analysis)[1:],
            effects_table(analysis),
            Details("Each one in words", sentences(analysis)),
            *interval_charts(analysis, as_coefficients=True),
            coefficient_table(analysis),
            Text("The model's equation", "subheading"),
            *equation(result.coding, result.risk_result.estimates.tolist(), formula, event),
            *(Text(note, "note") for note in result.notes_for("marginal") if event),
        ]

    def results(self, analysis: Analysis, value: tuple[Effect, ...], paper: Paper) -> list[str]:
        if analysis.question.kind == "factors":
            return paragraph(analysis)
        return []

    def abstract(self, analysis: Analysis, value: tuple[Effect, ...]) -> list[str]:
        if analysis.question.kind != "factors":
            return []
        few = sum(bool(each.estimate) for each in value) <= MOST_IN_ABSTRACT
        return paragraph(analysis) if few else [gap("give the associations that the study set out to examine.")]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        places: dict[str, Place] = {f"figure{number}": "neither" for number in range(1, 5)}
        if analysis.question.kind == "factors":
            return places | {"figure1": "manuscript", "table1": "neither" if "crude" in paper.parts else "manuscript"}
        alone = analysis.question.exposure and len(analysis.result.coding.variables) == 1
        return places | {"table1": "neither"} if alone else places | {"figure1": "supplement"}

    def methods(self, analysis: Analysis) -> str:
        has_trend = any(trend(analysis, name) for name in analysis.result.coding.by_name)
        said = ["A trend across ordered groups was tested by entering their rank as a number."] * has_trend
        if analysis.question.exposure and not analysis.question.is_trial and len(analysis.result.coding.variables) > 1:
            said.append(f"The confounders' own estimates were not interpreted{cite('westreich')}.")
        return " ".join(said)

    def script(self, analysis: Analysis, value: tuple[Effect, ...]) -> Redone:
        coding = analysis.result.coding
        joint = any(len(coding.involving(term)) > 1 for term in coding.terms)
        return Redone(omitted=["the tests of whole predictors, of interactions and of trend"] * joint)

    def to_json(self, analysis: Analysis, value: tuple[Effect, ...]) -> Any:
        return {"coefficients": analysis.result.coefficients, "effects": list(map(effect_json, value))}


def effect_json(effect: Effect) -> dict[str, Any]:
    words = {
        "predictor": effect.variable.name,
        "comparison": comparison(effect),
        "where": setting(effect.where) or None,
    }
    return {**words, **only(effect, "is_reference", "events", "patients", "estimate")}
