"""Subgroups as a forest plot and a table."""

from collections.abc import Callable, Collection, Iterator
from typing import Any, Literal, Self

from pydantic import Field

from ...analysis import Analysis
from ...data.options import Name
from ...design.model import Model
from ...errors import listed
from ...estimators.estimator import RISK, Capability
from ...present.blocks import Block, Row, Table, Text
from ...present.cells import NOT_ESTIMABLE, p_cell
from ...present.forest import ForestRow, Headings, forest
from ...present.numbers import level_text, p_value
from ...present.prose import cite, event_words, in_words, mid, opening, titles
from ...present.wording import comparison, gap, value_text
from ..cost import fitting
from ..estimates import effect_json
from ..exposure.comparisons import Comparison, Scale, count_headings, counts_note, is_ratio, scale_heading, scale_name
from ..exposure.table import exhibit_title, sides
from ..section import Paper, Place, Redone, Refit, Section, chosen_predictor, needing
from .fitting import Subgroup, is_randomized, subgroups

Value = tuple[list[Comparison], list[Subgroup]]
MOST_SPELT_OUT = 3


def _tests(analysis: Analysis, by_factor: list[Subgroup]) -> dict[str, float | None]:
    return {analysis.dataset.column(each.factor).title: each.p for each in by_factor}


def _exhibits(analysis: Analysis, scale: Scale, overall: list[Comparison], by_factor: list[Subgroup]) -> list[Block]:
    result, variable = analysis.result, overall[0].effect.variable
    counted, rows, plotted = count_headings(result, variable) * (not variable.knots), [], []

    def add(label: str, each: Comparison, style: Literal["plain", "nested"]) -> None:
        label, counts, estimate = (
            label + f": {comparison(each.effect)}" * (len(overall) > 1),
            each.counts,
            each.on(scale),
        )
        cell = each.cell(scale) if estimate else NOT_ESTIMABLE
        rows.append(Row([label, *counts[: len(counted)], cell, ""], style))
        short = [str(own).partition(" (")[0] for own in counts]
        plotted.append(
            ForestRow(label, [estimate], NOT_ESTIMABLE * (not estimate), style=style, counts=short, text=str(cell))
        )

    for each in overall:
        add(f"All {result.subjects}", each, "plain")
    for subgroup in by_factor:
        title, p = opening(analysis.dataset.column(subgroup.factor).title), subgroup.p
        title += ": not estimable" * bool(subgroup.why_none)
        rows.append(Row([title, *[""] * (len(counted) + 1), p_cell(p)], "heading"))
        plotted.append(ForestRow(title, style="heading", p=p_value(p)))
        for each in subgroup.comparisons:
            add(value_text(*each.effect.where[0]), each, "nested")
    title, heading = (
        f"{exhibit_title(analysis, variable, event_words(analysis))}, in subgroups",
        scale_heading(result, scale),
    )
    notes = list(_notes(analysis, overall[0], by_factor))
    caption = f"Squares are estimates and lines their {level_text(result.level)} confidence intervals."
    headings = Headings("Subgroup", counted, "p for interaction", sides(variable))
    return [
        forest(title, " ".join([caption, *notes]), heading, plotted, is_ratio(result, scale), headings=headings),
        Table(title, ["Subgroup", *counted, heading, "p for interaction"], rows, notes),
    ]


def _describe_subgroup_models(analysis: Analysis, exposure: str, by_factor: list[Subgroup]) -> Iterator[str]:
    """Yield how the covariates were adjusted for, and which factors were imputed, for the footnotes and Methods."""

    def format_factors(adjustment: str) -> str:
        names = (subgroup.factor for subgroup in by_factor if subgroup.adjustment == adjustment)
        return listed((mid(analysis.dataset.column(name).title) for name in names), 100)

    if not is_randomized(analysis, exposure):
        if separate := format_factors("separate"):
            yield f"For {separate}, each subgroup had its own covariate effects, and only the exposure's were tested."
        if shared := format_factors("shared"):
            yield (
                f"For {shared}, the data were too sparse for each subgroup's own covariate effects, so these were "
                "shared."
            )
    for subgroup in by_factor:
        crossed = subgroup.crossed
        if not subgroup.why_none and (imputed := crossed.imputed_rows([subgroup.factor])):
            title = opening(analysis.dataset.column(subgroup.factor).title)
            yield (
                f"{title} was missing for {crossed.result.counted(imputed)}, and was imputed "
                f"{len(crossed.result.parts)} times by chained equations."
            )


def _notes(analysis: Analysis, overall: Comparison, by_factor: list[Subgroup]) -> Iterator[str]:
    result, variable = analysis.result, overall.effect.variable
    yield from [counts_note(result)] * bool(variable.levels)
    others = titles(each for each in result.coding.variables if each.name != variable.name)
    yield f"Each factor has a model of its own{f', adjusted for {others}' * bool(others)}."
    if partners := result.coding.partners(variable.name):
        yield f"The interaction of {mid(variable.title)} with {titles(partners)} is set aside."
    yield from _describe_subgroup_models(analysis, variable.name, by_factor)
    for each in by_factor:
        title, own = mid(analysis.dataset.column(each.factor).title), each.crossed.result
        if each.patients != result.sample.patients:
            yield f"The model with {title} has {result.counted(each.patients)}."
        if each.why_none:
            yield (
                f"The subgroups by {title} have no finite estimates, as {each.why_none}. A sparse level can be merged."
            )
        elif own.separation:
            yield f"The model with {title} is {own.separation.word}, and uses Firth's method."
    yield from result.notes_for("estimates")


class SubgroupsSection(Section):
    name, title, needs, has_key, in_paper = "subgroups", "Subgroups", needing(), True, "if asked"
    model_role = "inference"
    is_main = True
    exposure: Name | None = None  # by default the study's
    factors: tuple[Name, ...] = Field(min_length=1)
    scale: Scale = "odds_ratio"

    def needs_in(self, model: Model) -> frozenset[Capability]:
        return needing() if self.scale == "odds_ratio" else needing(RISK)

    def compute(self, analysis: Analysis) -> Value:
        return subgroups(analysis, chosen_predictor(analysis, self.exposure), self.factors, self.scale)

    def blocks(self, analysis: Analysis, value: Value) -> list[Block]:
        tests = {title: p for title, p in _tests(analysis, value[1]).items() if p is not None}
        name = scale_name(analysis.result, self.scale)
        # Among several factors, one small p-value is to be expected.
        if differing := [title for title, p in tests.items() if p < 0.05 / len(tests)]:
            answer = f"The {name} seems to differ by {listed(differing)}."
        elif doubtful := [title for title, p in tests.items() if p < 0.05]:
            answer = f"The {name} may differ by {listed(doubtful)}, which among {len(tests)} factors may be chance."
        else:
            answer = f"It is inconclusive whether the {name} differs between these subgroups."
        advice = "Subgroups differ by the p for interaction, not by whether one interval crosses the line."
        return [Text(answer, "answer"), *_exhibits(analysis, self.scale, *value), Text(advice, "note")]

    def results(self, analysis: Analysis, value: Value, paper: Paper) -> list[str]:
        tests = {mid(title): p for title, p in _tests(analysis, value[1]).items() if p is not None}
        of = f" of {mid(value[0][0].effect.variable.title)}" * (
            value[0][0].effect.variable.name != analysis.question.exposure
        )
        name = scale_name(analysis.result, self.scale) + of.replace(" of ", " for ", 1)
        if not tests:
            return ["Differences between the subgroups could not be tested."]
        if len(tests) == 1:
            return [f"The p-value for interaction{of} with {title} was {p_value(p)}." for title, p in tests.items()]
        (lowest, low), *_, (_, high) = sorted(tests.items(), key=lambda pair: pair[1])
        if low >= 0.05:
            factors = (
                " or ".join(listed(tests).rsplit(" and ", 1))
                if len(tests) <= MOST_SPELT_OUT
                else f"any of the {in_words(len(tests))} subgroup factors"
            )
            least = f"smallest p for interaction {p_value(low)}"
            return [f"There was no evidence that the {name} differed by {factors} ({least})."]
        span = f"from {p_value(low)}, for {lowest}, to {p_value(high)}"
        return [
            f"The p-values for interaction{of} with the {in_words(len(tests))} subgroup factors, not corrected "
            f"for multiplicity, ranged {span}."
        ]

    def script(self, analysis: Analysis, value: Value) -> Redone:
        name, on_odds = value[0][0].effect.variable.name, self.scale == "odds_ratio"
        refits = [
            Refit(f"Subgroups by {each.factor}", each.crossed, about=name, tested=(name, each.factor) * on_odds)
            for each in value[1]
            if not each.why_none
        ]
        return Redone(refits, ["the tests of interaction between risks"] * (not on_odds))

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"figure1": "manuscript", "table1": "neither"}

    def methods(self, analysis: Analysis) -> str:
        factors = listed((mid(analysis.dataset.column(name).title) for name in self.factors), 100)
        overall, by_factor = self.compute(analysis)
        name, subject = scale_name(analysis.result, self.scale), mid(overall[0].effect.variable.title)
        said = [
            f"The {name} for {subject} was compared between subgroups by {factors}, with tests of interaction "
            "on that scale."
        ]
        said += _describe_subgroup_models(analysis, overall[0].effect.variable.name, by_factor)
        if separated := [
            each for each in by_factor if each.crossed.result.separation and not analysis.result.separation
        ]:
            names = listed(mid(analysis.dataset.column(each.factor).title) for each in separated)
            said.append(
                f"For {names}, sparse data called for Firth's method{cite(*separated[0].crossed.result.sources)}."
            )
        return " ".join([*said, gap("say whether the subgroups were prespecified.")])

    def to_json(self, analysis: Analysis, value: Value) -> Any:
        return {
            each.factor: {
                "effects": list(map(effect_json, each.effects)),
                "comparisons": [own.to_json() for own in each.comparisons],
                "interaction": each.interaction,
                "patients": each.patients,
                "adjustment": each.adjustment,
                "method": each.crossed.result.method,
            }
            for each in value[1]
        }

    def seconds(self, analysis: Analysis) -> float:
        return len(self.factors) * fitting(analysis.dataset, analysis.plan)

    def among(self, predictors: Collection[str], is_lost: Callable[[str], bool]) -> Self | None:
        factors = tuple(name for name in self.factors if not is_lost(name))
        return (
            self.model_copy(update={"factors": factors}) if factors and self.exposure in (None, *predictors) else None
        )
