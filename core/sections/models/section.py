"""The named models and the further outcomes, beside the main model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...analysis import Analysis
from ...design.further import MAIN
from ...design.plan import Plan
from ...errors import Finding, listed
from ...estimators.inference import TermTest
from ...estimators.result import Result
from ...present.blocks import Block, Details, Row, Table, Text
from ...present.cells import p_cell
from ...present.numbers import DASH, fixed, p_phrase
from ...present.prose import cite, event_words, mid, opening, titles
from ...present.wording import effect_name, gap
from ..compare.side_by_side import compute_scaled_aic, estimates_side_by_side, statistics_table
from ..cost import fitting, new_models
from ..exposure.comparisons import Scale
from ..exposure.section import comparison_json
from ..exposure.table import (
    cited_methods,
    compared_in,
    exposure_forest,
    exposure_of,
    exposure_table,
    method_notes,
    outcome_title,
)
from ..exposure.words import main_sentences, stated
from ..section import ImpliedSection, Paper, Place, Redone, Refit, needing
from .comparing import compare_models
from .fitting import CRUDE, OutcomeModels, all_models, holm

CLEAR_AIC = 2
MOST_SPELT_OUT = 4  # outcomes or models that get a sentence of their own


def model_json(result: Result) -> dict[str, Any]:
    sample = result.sample
    return {
        "patients": sample.patients,
        "events": sample.event_count,
        "method": result.method,
        "coefficients": result.coefficients,
    }


def _describe_test(test: TermTest) -> str:
    if test.lr is not None:
        return (
            f"The likelihood-ratio test of the extra terms gives χ² = {fixed(test.lr)} on {test.df} df, "
            f"{p_phrase(test.p)}."
        )
    return f"The Wald test of the extra terms, on {test.df} df, gives {p_phrase(test.p)}."


def _fit_compared(analysis: Analysis) -> list[Block]:
    """Return a sentence on the main model against the one before it, and a table of all the models."""
    if not (comparison := compare_models(analysis)):
        return []
    fits, other, sentences = comparison.fits, comparison.models[-2], []
    titles = [model.title for model in comparison.models]
    if other.key:
        name = other.title
    elif not other.result.coding.variables:
        name = "one with no predictors"
    else:
        name = f"the one {mid(other.title)}" if other.result.centres_title else "the unadjusted one"
    cells = [p_cell(test.p) if test else DASH for test in comparison.tests]
    tests_row = Row(["p, against the main model", *cells, ""])
    kinds = dict.fromkeys("likelihood-ratio" if test.lr is not None else "Wald" for test in comparison.tests if test)
    notes = (
        [f"p is from the {' or '.join(kinds)} test of the extra terms, where one model holds the other."]
        if kinds
        else []
    )
    if "Wald" in kinds:
        notes += analysis.result.notes_for("wald_test")
    if fits:
        patients = fits[-1].sample.patients
        is_subset = patients < analysis.result.sample.patients
        among = f"In the {fits[-1].counted(patients)} who have every value of these models, by" if is_subset else "By"
        dispersion = max(fits, key=lambda fit: len(fit.solution)).dispersion
        gap = compute_scaled_aic(fits[-2], dispersion) - compute_scaled_aic(fits[-1], dispersion)
        sentences.append(
            f"{among} AIC the main model is {fixed(abs(gap), -1)} {'better' if gap > 0 else 'worse'} than {name}"
            + (", which is a tie." if abs(gap) < CLEAR_AIC else ".")
        )
        if is_subset:
            notes.append(f"The statistics of fit are of the {fits[-1].counted(patients)} who have every value.")
        table = statistics_table(
            "Fit of the models", titles, fits, [*notes, *fits[-1].notes_for("comparison")], dispersion
        )
        table = replace(table, rows=[*table.rows, tests_row])
    else:
        sentences.append(f"The main model is compared with {name}. {comparison.refusal}")
        table = Table("Fit of the models", ["Statistic", *titles], [tests_row], notes)
    if test := comparison.tests[-1]:
        sentences.append(_describe_test(test))
    return [Text(" ".join(sentences), "answer"), table]


def _all_predictors(outcomes: Sequence[OutcomeModels]) -> list[Block]:
    """A column for each model; or, with the main model alone, for each outcome."""
    fitted = [each for each in outcomes if each.models]
    notes, name = list(method_notes(outcomes)), effect_name(outcomes[0].models[0].result).capitalize()
    if len(outcomes[0].models) == 1 and len(outcomes) > 1:
        results = {outcome_title(each): each.models[0].result for each in fitted}
        return estimates_side_by_side(f"{name}s for each outcome", results, notes)
    return [
        block
        for each in fitted
        for block in estimates_side_by_side(
            f"{name}s for {mid(outcome_title(each))} in each model",
            {own.title: own.result for own in each.models},
            notes,
        )
    ]


class ModelsSection(ImpliedSection):
    name, title, needs, in_paper = "models", "Models and outcomes", needing(), "always"
    model_role = "inference"
    has_key, is_main = False, True

    @classmethod
    def is_implied(cls, plan: Plan) -> bool:
        return bool(plan.further.models or plan.further.outcomes)

    def compute(self, analysis: Analysis) -> list[OutcomeModels]:
        return all_models(analysis)

    def blocks(self, analysis: Analysis, outcomes: list[OutcomeModels]) -> list[Block]:
        fit = _fit_compared(analysis)
        if not analysis.question.exposure:
            return [*fit[:1], *_all_predictors(outcomes), *fit[1:]]
        # A model is chosen for its confounders and not for its fit, which therefore comes last.
        exhibits: list[Block] = [
            exposure_forest(analysis, outcomes),
            exposure_table(analysis, outcomes, holm(analysis)),
        ]
        return [*exhibits, *([Details("Fit of the models", fit)] if fit else [])]

    def findings(self, outcomes: list[OutcomeModels]) -> list[Finding]:
        """The review is of the primary outcome alone."""
        return [
            replace(finding, message=f"For the secondary outcome {event_words(own)}, {finding.message}", fixes=())
            for own in (each.analysis for each in outcomes[1:] if each.analysis)
            for finding in own.findings
            if finding.code == "few_events"
        ]

    def results(self, analysis: Analysis, outcomes: list[OutcomeModels], paper: Paper) -> list[str]:
        (primary, *secondary), said = outcomes, []
        if not analysis.question.exposure:
            what = ["in each model"] * (len(primary.models) > 1) + ["for each secondary outcome"] * bool(secondary)
            return [f"The associations were also estimated {listed(what)}."] * (analysis.question.kind != "prediction")
        scale: Scale = "risk_difference" if analysis.question.is_trial and analysis.has_risks else "odds_ratio"
        named = [each for each in primary.models[:-1] if each.key != CRUDE and each.result is not analysis.result]
        for model in named if len(named) <= MOST_SPELT_OUT else ():
            others = [each for each in model.result.coding.variables if each.name != analysis.question.exposure]
            if others and len(own := compared_in(analysis, model)) == 1 and own[0].on(scale):
                said.append(f"With adjustment for {titles(others)}, {stated(own[0], scale)}.")
        adjusted = holm(analysis)
        for each in secondary if len(secondary) <= MOST_SPELT_OUT and exposure_of(analysis).width == 1 else ():
            own_words = main_sentences(each.analysis, (scale,), each is not secondary[0])[0] if each.analysis else ""
            if own_words.endswith(").") and each.column in adjusted:
                own_words = f"{own_words[:-2]}; Holm-adjusted {p_phrase(adjusted[each.column])})."
            own_words = own_words or f"{opening(each.title)} {each.why_none}."
            said.append(
                f"Of the secondary outcomes, {mid(own_words)}"
                if each is secondary[0] and len(secondary) > 1
                else own_words
            )
        if secondary and (len(secondary) > MOST_SPELT_OUT or exposure_of(analysis).width > 1):
            said.append(f"The secondary outcome{'s were' if len(secondary) > 1 else ' was'} compared in the same way.")
        return said

    def script(self, analysis: Analysis, outcomes: list[OutcomeModels]) -> Redone:
        refits = [
            Refit(f"{outcome_title(outcome)}: {each.title}", each.analysis, each.result, analysis.question.exposure)
            for outcome in outcomes
            for each in outcome.models
        ]
        return Redone(refits, ["Holm's adjustment of the p-values"] * bool(holm(analysis)))

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "manuscript", "table2": "neither"} if analysis.question.exposure else {}

    def methods(self, analysis: Analysis) -> str:
        (primary, *secondary), said = all_models(analysis), []
        exposure, terms = analysis.question.exposure, []
        for model in (each for each in primary.models[:-1] if each.key != CRUDE):
            others = titles(each for each in model.result.coding.variables if each.name != exposure)
            words = (
                f"with {others or 'no predictor'}"
                if not exposure
                else f"adjusted for {others}"
                if others
                else mid(model.result.crude_label)
            )
            remarks = [model.title] * (words.casefold() != model.title.casefold())
            if (patients := model.result.sample.patients) != analysis.result.sample.patients:
                remarks.append(f"in the {model.result.counted(patients)} with every value")
            remarks += [gap("this is the same as the main model; change or remove it.")] * (
                model.result is analysis.result
            )
            terms.append(words + f" ({', '.join(remarks)})" * bool(remarks))
        if terms:
            lead = "further models" if len(terms) > 1 else "a further model"
            is_same = len({each.result.sample.patients for each in primary.models}) == 1
            lead += f" to the same {analysis.result.subjects}" * is_same
            said.append(f"We fitted {lead}{':' if len(terms) > 1 else ','} {'; '.join(terms)}.")
        if secondary:
            names = listed((event_words(each.analysis) if each.analysis else mid(each.title) for each in secondary), 30)
            lead = "The secondary outcomes were" if len(secondary) > 1 else "The secondary outcome was"
            said.append(f"{lead} {names}, analysed with the same terms.")
        said += cited_methods([primary, *secondary])
        if len(secondary) > 1:
            method = (
                f"were adjusted by Holm's method{cite('holm')}"
                if holm(analysis)
                else "were not adjusted for multiplicity"
            )
            said.append(
                f"The secondary outcomes' p-values {method}"
                f"{', and their confidence intervals were not' * bool(holm(analysis))}."
            )
        return " ".join(said)

    def to_json(self, analysis: Analysis, outcomes: list[OutcomeModels]) -> Any:
        adjusted, whole = holm(analysis), dict[str, Any]()
        for outcome in outcomes:
            models = {each.key: each for each in outcome.models if each.key != CRUDE}
            whole[outcome.column] = {key: model_json(each.result) for key, each in models.items()} or None
            for key, model in models.items() if analysis.question.exposure else ():
                own = [comparison_json(analysis, each) for each in compared_in(analysis, model)]
                whole[outcome.column][key] |= {
                    "exposure": own,
                    "holm_p": adjusted.get(outcome.column) if key == MAIN else None,
                }
        return whole

    def seconds(self, analysis: Analysis) -> float:
        further = analysis.plan.further
        others = len(further.outcomes) * fitting(analysis.dataset, analysis.plan)
        return others + new_models(analysis, (1 + len(further.outcomes)) * (1 + len(further.models)))
