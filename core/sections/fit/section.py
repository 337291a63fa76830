"""Goodness of fit, with a verdict in words for each statistic."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from ...analysis import Analysis
from ...estimators.estimator import DEVIANCE, INDEPENDENCE, ONE_FIT, RISK, ROW_FIT
from ...estimators.findings import is_overdispersed
from ...estimators.fit import Fit
from ...present.blocks import Block, Number, Row, Table, Text
from ...present.cells import p_cell
from ...present.numbers import DASH, count, fixed, p_phrase, percent
from ...present.prose import cite
from ..section import Paper, Section, needing
from .goodness import Goodness, Patterns, goodness, patterns
from .hosmer_lemeshow import hosmer_lemeshow
from .verdict import FINDINGS, TESTS, fit_verdict

SATURATED = "Nothing to test: the model has a coefficient for every pattern."


def list_complete_case_notes(analysis: Analysis, subject: str = "This shows") -> list[Text]:
    """Return the note for a result that needs a single fit, and so is of an imputed analysis's complete cases."""
    if (complete := analysis.fitted.complete_case_count) is None:
        return []
    return [Text(f"{subject} the model of the {complete:,} complete cases, not the imputed one.", "note")]


def basis_notes(analysis: Analysis, subject: str | None = "This shows") -> list[Block]:
    """What a check of the fit rests on, where that is not simply the reported model.

    `subject` leads the sentence on complete cases; None leaves that sentence out.
    """
    result, of_sample = analysis.result, "a case-control study, proportions describe this sample and are not risks."
    notes = {
        **{note.text: True for note in (list_complete_case_notes(analysis, subject) if subject else ())},
        "The fit is judged against binomial variation, without the dispersion.": result.parts[0].dispersion > 1,
        f"With {result.parts[0].estimator.name}, tests that assume independent patients are left out.": (
            result.provides(ROW_FIT) and not result.provides(INDEPENDENCE)
        ),
        "Fitted proportions and pseudo-R² are those of the model's terms, averaged over the clusters.": bool(
            result.parts[0].intercept_sd
        ),
        f"{'If this is' if analysis.open_design_question else 'In'} {of_sample}": (
            result.provides(RISK) and not analysis.has_risks
        ),
    }
    return [Text(said, "note")] if (said := " ".join(note for note, holds in notes.items() if holds)) else []


def _value(value: float | None, extra: int = 0) -> Number:
    return Number(fixed(value, extra), (value,))


def _df(df: int | None) -> Number:
    return Number(DASH if df is None else count(df), (df,))


def _reading(analysis: Analysis, basis: str | None, p: float | None, untested: str) -> str:
    """Only the test that decides gives a verdict, so that the table cannot contradict itself."""
    verdict = fit_verdict(analysis)
    if p is None or not verdict.basis:
        return untested if p is None else "Not relied on: the groups are too few or too small."
    if verdict.basis != basis:
        return f"For reference; the verdict rests on {TESTS[verdict.basis]}."
    return f"{FINDINGS[verdict.finding][0]}."


def _deviance_rows(analysis: Analysis) -> Iterator[Row]:
    fit = analysis.fit
    whole, pooled = goodness(fit), patterns(fit)
    if whole.deviance is None:
        return

    def pair(of: Goodness | Patterns, basis: str, over: str, untested: str) -> Iterator[Row]:
        for name, value, p, decides in (
            ("Deviance", of.deviance, of.deviance_p, None),
            ("Pearson χ²", of.pearson, of.pearson_p, basis),
        ):
            yield Row([name + over, _value(value, 2), _df(of.df), p_cell(p), _reading(analysis, decides, p, untested)])

    untested = "Not a test: with single patients it does not follow the χ² law."
    if whole.dispersion is not None or not whole.df:
        untested = "Not a test with clustered rows." if whole.df else SATURATED
    repeats_rows = not pooled or pooled.count == len(fit.p)
    yield from pair(whole, "patterns" if pooled and repeats_rows else "rows", "", untested)
    if whole.dispersion is not None:
        excess = "A term is missing, or the groups are overdispersed."
        reading = excess if is_overdispersed(fit) else "About 1 is expected of large groups, and more of small ones."
        yield Row(["Dispersion (deviance/df)", _value(whole.dispersion), "", "", reading])
    if pooled and not repeats_rows:
        untested = "Not tested: the patterns are too thinly filled, or clustered." if pooled.df else SATURATED
        yield from pair(pooled, "patterns", f", over {pooled.count} patterns", untested)


def _hosmer_lemeshow_row(analysis: Analysis) -> Row:
    test, pooled = hosmer_lemeshow(analysis.fit, analysis.model.hosmer_lemeshow_groups), patterns(analysis.fit)
    p, untested = test.p, "Not a test: it assumes independent binomial rows."
    if not test.df:
        untested = "Not computed: fewer than three groups form."
    elif pooled and not pooled.df:
        p, untested = None, SATURATED
    reading = _reading(analysis, None, p, untested)
    return Row(["Hosmer-Lemeshow", _value(test.statistic, 2), _df(test.df), p_cell(p), reading])


def _g_verdict(fit: Fit) -> str:
    measures = goodness(fit)
    if not measures.g_df:
        return "Not a test: the model has no predictors."
    if measures.g_p is None:
        return f"Not a test with {fit.estimator.name}."
    return f"{'Together' if measures.g_p < 0.05 else 'Inconclusive whether'} the predictors do better than none."


def goodness_table(analysis: Analysis) -> Table:
    fit, matched = analysis.fit, not analysis.fit.provides(ROW_FIT)
    measures = goodness(fit)
    untested = (
        (
            "Log-likelihood",
            _value(measures.log_likelihood, 2),
            "Nearer 0 is better. It never falls when a term is added.",
        ),
        (
            "Log-likelihood, no predictors",
            _value(measures.null_log_likelihood, 2),
            "The baseline, on the same patients.",
        ),
        ("AIC", _value(measures.aic), "Lower is better among models of the same patients; under 2 apart is a tie."),
        ("BIC", _value(measures.bic), "Like AIC, but stricter with extra terms."),
    )
    rows = [
        *_deviance_rows(analysis),
        *([] if matched else [_hosmer_lemeshow_row(analysis)]),
        Row(
            [
                "G (against no predictors)",
                _value(measures.g, 2),
                _df(measures.g_df),
                p_cell(measures.g_p),
                _g_verdict(fit),
            ]
        ),
        *(Row([name, value, "", "", reading]) for name, value, reading in untested),
    ]
    notes = ["df, degrees of freedom."]
    if measures.deviance_p is not None:
        notes.append("The deviance's p-value is too small when groups are many and small, so fit is not judged by it.")
    notes += fit.notes_for("fit")
    return Table("Goodness of fit", ["Statistic", "Value", "df", "p", "Verdict"], rows, notes, explained=True)


def hosmer_lemeshow_table(analysis: Analysis, asked: int) -> Table:
    test = hosmer_lemeshow(analysis.fit, asked)
    rows = [
        Row(
            [
                str(at + 1),
                Number(percent(highest), (highest,)),
                *(Number(count(n), (n,)) for n in (patients, observed)),
                _value(expected, -1),
                Number(count(patients - observed), (patients - observed,)),
                _value(patients - expected, -1),
            ]
        )
        for at, (highest, patients, observed, expected) in enumerate(
            zip(test.highest, test.patients, test.observed, test.expected, strict=True)
        )
    ]
    notes = (
        [f"Patients with equal fitted probabilities are never split, so {len(rows)} groups formed, not {asked}."]
        if len(rows) < asked
        else []
    )
    if asked != analysis.model.hosmer_lemeshow_groups and test.p is not None:
        notes.append(
            f"With these groups the statistic is {fixed(test.statistic, 2)} on {test.df} df, {p_phrase(test.p)}."
        )
    header = [
        "Group",
        "Fitted, up to",
        "Patients",
        "Events observed",
        "Events expected",
        "Non-events observed",
        "Non-events expected",
    ]
    return Table("Hosmer-Lemeshow groups", header, rows, notes)


class FitSection(Section):
    name, title, needs = "fit", "Goodness of fit", needing(ONE_FIT, DEVIANCE)
    of_complete_cases, has_key, in_paper = True, False, "unless left out"

    def compute(self, analysis: Analysis) -> Goodness:
        return goodness(analysis.fit)

    def blocks(self, analysis: Analysis, value: Goodness) -> list[Block]:
        return [*([fit_verdict(analysis).text] if analysis.fit.provides(ROW_FIT) else []), goodness_table(analysis)]

    def results(self, analysis: Analysis, value: Goodness, paper: Paper) -> list[str]:
        is_told = "misfit" in paper.parts and fit_verdict(analysis).basis == "misfit"  # beside its own figure
        return [] if is_told else super().results(analysis, value, paper)

    def methods(self, analysis: Analysis) -> str:
        if not analysis.fit.provides(ROW_FIT):
            return "Fit was assessed by the conditional likelihood."
        return (
            "Observed proportions were compared with fitted ones, and fit was summarised by pseudo-R² "
            f"measures{cite('vidakovic')}."
        )

    def to_json(self, analysis: Analysis, value: Goodness) -> Any:
        fit = analysis.fit
        test = hosmer_lemeshow(fit, analysis.model.hosmer_lemeshow_groups) if fit.provides(ROW_FIT) else None
        return {"fit": value, "patterns": patterns(fit), "hosmer_lemeshow": test if test and test.df else None}


class HosmerLemeshowSection(Section):
    name, title, needs = "risk_groups", "Hosmer-Lemeshow groups", needing(ONE_FIT, ROW_FIT, DEVIANCE)
    of_complete_cases = True
    groups: int | None = Field(default=None, ge=3, le=100)  # by default the analysis's

    def compute(self, analysis: Analysis) -> Any:
        return hosmer_lemeshow(analysis.fit, self.groups or analysis.model.hosmer_lemeshow_groups)

    def blocks(self, analysis: Analysis, test: Any) -> list[Block]:
        return [hosmer_lemeshow_table(analysis, self.groups or analysis.model.hosmer_lemeshow_groups)]
