"""The exposure in each model of each outcome, as one table and one forest plot."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ...analysis import Analysis
from ...design.coding import Variable
from ...errors import listed
from ...estimators.effects import effects
from ...estimators.result import Result
from ...present.blocks import Cell, Number, Row, Table
from ...present.cells import NOT_ESTIMABLE, p_cell
from ...present.charts import Chart
from ...present.forest import ForestRow, Headings, forest
from ...present.numbers import count, level_text
from ...present.prose import cite, event_words, group_name, meaning, mid, opening, step_phrase, titles
from ...present.wording import comparison, effect_heading, gives_odds, term_title
from ..models.fitting import Fitted, OutcomeModels
from ..nuisance import list_nuisance_notes
from .allocation import arms
from .comparisons import SCALES, Comparison, comparisons, count_headings, counts_note, scale_heading


@dataclass(frozen=True)
class _Line:
    label: str
    comparison: Comparison | None = None  # None for an outcome's heading
    is_nested: bool = False
    holm: float | None = None


def exposure_of(analysis: Analysis) -> Variable:
    return analysis.result.coding.by_name[analysis.question.exposure or ""]


def compared_in(analysis: Analysis, model: Fitted) -> list[Comparison]:
    return comparisons(model.result, exposure_of(analysis).name, analysis.has_risks)


def outcome_title(outcome: OutcomeModels) -> str:
    return opening(event_words(outcome.analysis).removeprefix("the ")) if outcome.analysis else outcome.title


def _lines(analysis: Analysis, outcomes: Sequence[OutcomeModels], holm: Mapping[str, float]) -> Iterator[_Line]:
    is_single = all(len(each.models) == 1 == len(compared_in(analysis, each.models[0])) for each in outcomes)
    for outcome in outcomes:
        title, adjusted = outcome_title(outcome), holm.get(outcome.column)
        if is_single:
            yield _Line(title, compared_in(analysis, outcome.models[0])[0], holm=adjusted)
            continue
        if len(outcomes) > 1:
            yield _Line(title + ("" if outcome.models else ": not estimable"), holm=adjusted)
        for model in sorted(outcome.models, key=lambda each: len(each.result.coding.variables) > 1):
            for each in (own := compared_in(analysis, model)):
                label = f"{model.title}: {each.label}" if len(own) > 1 else model.title
                yield _Line(label, each, len(outcomes) > 1)


def exhibit_title(analysis: Analysis, variable: Variable, of: str) -> str:
    """`of` is the outcome, or the outcomes."""
    if analysis.question.is_trial and variable.name == analysis.question.exposure:
        return f"{opening(of.removeprefix('the '))}, by treatment group"
    how = comparison(effects(analysis.result, variable.name)[-1])
    is_needed = (
        not variable.knots and variable.width == 1 and not (variable.levels and meaning(variable, variable.level_of(0)))
    )
    return f"Association of {mid(variable.subject)}{f' ({how})' * is_needed} with {of}"


def _title(analysis: Analysis, outcomes: Sequence[OutcomeModels]) -> str:
    of = event_words(analysis) if len(outcomes) == 1 else "the primary and secondary outcomes"
    return exhibit_title(analysis, exposure_of(analysis), of)


def exposure_table(analysis: Analysis, outcomes: Sequence[OutcomeModels], holm: Mapping[str, float]) -> Table:
    result, variable = analysis.result, exposure_of(analysis)
    scales, lines = SCALES if analysis.has_risks else SCALES[:1], list(_lines(analysis, outcomes, holm))
    has_totals = bool(variable.knots) or variable.width > 1  # else the counts add up to each model's N
    header = [
        "Model" if len(outcomes) == 1 and len(lines) > 1 else "Outcome",
        *["N"] * has_totals,
        *count_headings(result, variable) * (not variable.knots),
        scale_heading(result, scales[0]),
        "p",
        *["Holm's p"] * bool(holm),
        *(scale_heading(result, scale) for scale in scales[1:]),
    ]
    rows = []
    for line in lines:
        cells: list[Cell] = [line.label, *[""] * (len(header) - 1)]
        if each := line.comparison:
            patients, estimate = each.result.sample.patients, each.effect.estimate
            cells[1:] = [
                *[Number(count(patients), (patients,))] * has_totals,
                *each.counts * (not variable.knots),
                each.cell(scales[0]),
                p_cell(estimate.p) if estimate else "",
                *[""] * bool(holm),
                *map(each.cell, scales[1:]),
            ]
        if line.holm is not None:
            cells[-len(scales)] = p_cell(line.holm)
        rows.append(Row(cells, "heading" if not each else "nested" if line.is_nested else "plain"))
    return Table(_title(analysis, outcomes), header, rows, list(_notes(analysis, outcomes, holm)))


def _notes(analysis: Analysis, outcomes: Sequence[OutcomeModels], holm: Mapping[str, float]) -> Iterator[str]:
    result, variable = analysis.result, exposure_of(analysis)
    yield from [counts_note(result, " (%)")] * bool(variable.levels)
    for model in outcomes[0].models:
        coding = model.result.coding
        if others := [each for each in coding.variables if each.name != variable.name]:
            pairs = listed(mid(term_title(coding, pair)) for pair in coding.interactions)
            lead = "Adjusted" if model.title == "Adjusted" else f"{model.title}: adjusted"
            yield f"{lead} for {titles(others)}{f', with the interaction {pairs}' * bool(pairs)}."
        elif model.title != result.crude_label:
            yield f"{model.title}: unadjusted."
    yield from list_nuisance_notes(result)
    yield from method_notes(outcomes)
    yield from _uncounted_events(analysis, outcomes)
    if analysis.has_risks:
        step = f", for {step_phrase(variable)} from each one's own value"
        yield (
            f"Risk ratios and differences are standardised to the analysed {result.subjects}"
            f"{step * (not variable.levels and not variable.knots)}."
        )
        results = (model.result for outcome in outcomes for model in outcome.models)
        yield from dict.fromkeys(note for each in results for note in each.notes_for("marginal"))
        yield from (finding.message for finding in analysis.findings if finding.code == "positivity")
    tested = "test of any difference between the groups" if variable.levels and variable.width > 1 else "p-value"
    yield from [
        f"Holm's p is the main model's {tested}, adjusted across {len(outcomes) - 1} secondary outcomes."
    ] * bool(holm)
    yield from [*result.notes_for("estimates"), "CI, confidence interval."]


def _uncounted_events(analysis: Analysis, outcomes: Sequence[OutcomeModels]) -> Iterator[str]:
    """No event of a trial may go unreported because its patient lacked a covariate."""
    said, variable = [], exposure_of(analysis)
    for outcome in outcomes:
        groups = arms(analysis, outcome.column) if outcome.analysis else []
        if outcome.analysis and sum(arm.with_outcome for arm in groups) > outcome.analysis.result.sample.patients:
            counts = listed((f"{count(arm.events)}/{count(arm.with_outcome)}" for arm in groups), 30)
            said.append(f"{counts} for {event_words(outcome.analysis)}")
    if said:
        names = listed((mid(group_name(variable, at)) for at in variable.compared_order), 30)
        yield f"With those who lacked a covariate, the counts for {names} were {'; '.join(said)}."


def other_methods(outcomes: Sequence[OutcomeModels]) -> dict[str, Result]:
    """A sentence for each method that is not the main model's, with a result that has it."""
    main, names, results = outcomes[0].models[-1].result, dict[str, list[str]](), {}
    for outcome in outcomes:
        of, own = mid(outcome_title(outcome)), [model.result.describe_beside(main) for model in outcome.models]
        for model, words in zip(outcome.models, own, strict=True):
            name = (
                model.title
                if model.title.startswith("Model")
                else f"the {mid(model.title.removesuffix(' model'))} model"
            )
            if len(outcomes) > 1:
                name = of if len(set(own)) == 1 else f"{name} of {of}"
            if words:
                names.setdefault(words, []).append(name)
                results[words] = model.result
    return {f"For {listed(dict.fromkeys(own), 30)}, {mid(words)}": results[words] for words, own in names.items()}


def cited_methods(outcomes: Sequence[OutcomeModels]) -> list[str]:
    main, sentences = outcomes[0].models[-1].result, []
    for sentence, result in other_methods(outcomes).items():
        if result.has_method_of(main):
            sentences.append(sentence)
            continue
        reason = ", because the data were sparse or separated" if result.separation else ""
        sentences.append(f"{sentence[:-1]}{reason}{cite(*result.sources)}.")
    return sentences


def method_notes(outcomes: Sequence[OutcomeModels]) -> Iterator[str]:
    """The method of each model, and whatever else its numbers cannot show."""
    yield from [outcomes[0].models[-1].result.describe(), *other_methods(outcomes)]
    for outcome in outcomes:
        if not outcome.analysis:
            yield f"{opening(outcome.title)} {outcome.why_none}."
            continue
        yield from (each.message for each in outcome.analysis.findings if each.code == "outcome_levels")
        for few in (each.facts for each in outcome.analysis.findings if each.code == "few_events"):
            if outcome is not outcomes[0] and len(outcome.analysis.result.coding.variables) > 1:
                yield (
                    f"For {event_words(outcome.analysis)}, the main model has {few['coefficients']} coefficients, and "
                    f"only {few['events']} had the rarer outcome, so its adjusted estimate may be exaggerated."
                )
    if any(len({each.result.sample.patients for each in outcome.models}) > 1 for outcome in outcomes):
        yield "A model with a predictor that the main one lacks leaves out those with no value for it."


def sides(variable: Variable) -> tuple[str, str]:
    if variable.levels and variable.width == 1:
        name = group_name(variable, variable.level_of(0))
        words = mid(name) if name.startswith("With") else f"with {mid(name)}"
        return f"Fewer events {words}", f"More events {words}"
    return "Fewer events", "More events"


def exposure_rows(analysis: Analysis, outcomes: Sequence[OutcomeModels]) -> list[ForestRow]:
    rows = []
    for line in _lines(analysis, outcomes, {}):
        if not (each := line.comparison):
            rows.append(ForestRow(line.label, style="heading"))
        elif not each.is_average:
            estimate, counts = each.effect.estimate, [str(cell).partition(" (")[0] for cell in each.counts]
            style: Literal["plain", "nested"] = "nested" if line.is_nested else "plain"
            rows.append(ForestRow(line.label, [estimate], NOT_ESTIMABLE * (not estimate), style=style, counts=counts))
    return rows


def exposure_forest(analysis: Analysis, outcomes: Sequence[OutcomeModels]) -> Chart:
    result, variable = analysis.result, exposure_of(analysis)
    counts = count_headings(result, variable) * (not variable.knots)
    caption = f"Squares are estimates and lines their {level_text(result.level)} confidence intervals."
    caption += f" {counts_note(result)}" * bool(variable.levels)
    headings = Headings("Model" if len(outcomes) == 1 else "Outcome", counts, sides=sides(variable))
    rows = exposure_rows(analysis, outcomes)
    return forest(
        _title(analysis, outcomes), caption, effect_heading(result), rows, gives_odds(result), headings=headings
    )
