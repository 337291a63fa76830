"""For each objection of the review: its evidence, a remedy and a sentence for the paper."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...analysis import Analysis
from ...design.centres import allowing_for, centre_fix, count_centres, recommended
from ...design.model import SELECTION_NAMES
from ...errors import Fix, counted, listed
from ...estimators.estimator import MAXIMUM
from ...estimators.findings import FIRTH
from ...present.numbers import count, fixed, p_phrase, percent, ratio_texts
from ...present.prose import in_words, mid, opening, spoken, where_phrase
from ...present.wording import effect_label, setting
from ..misfit.section import misfit_remedies
from ..missing import incomplete_rows
from ..shapes import bend_words
from .checks import HIGH_VIF, SPARSE_BELOW, Check


@dataclass(frozen=True)
class Remark:
    evidence: str
    sentence: str = ""  # for the paper
    remedy: str = ""
    fixes: Sequence[Fix] = ()
    rows: Sequence[int] = ()  # spreadsheet rows, which only the screen shows


def _titles(analysis: Analysis, names: Sequence[str]) -> str:
    return listed(analysis.dataset.column(name).title for name in names)


def _removals(analysis: Analysis, names: Sequence[str]) -> list[Fix]:
    return [
        Fix(f"Remove {_titles(analysis, [name])}", analysis.model.without(name))
        for name in names[:4]
        if name != analysis.question.exposure
    ]


def _events(analysis: Analysis, check: Check) -> Remark:
    facts, result = check.facts, analysis.result
    kind = "candidate coefficient" if analysis.model.selected_from else "coefficient"
    figures = (
        f"{counted(facts['events'], 'event' if facts['events'] == result.sample.event_count else 'non-event')} for "
        f"{counted(facts['coefficients'], kind)} ({fixed(facts['each'], -1)} each)"
    )
    remedy = "Reviewers expect 10 each. Drop predictors on clinical grounds; Firth's method lessens the exaggeration."
    sentence = f"There were {figures}{', so the estimates may be exaggerated' * (check.status != 'ok')}."
    return Remark(f"{figures}.", sentence, remedy, [FIRTH] if result.provides(MAXIMUM) else [])


def _sparse_cells(analysis: Analysis, check: Check) -> Remark:
    if separation := check.facts.get("separation"):
        used = ", so Firth's penalised likelihood was used" * bool(analysis.result.separation)
        return Remark(
            f"The data are {separation.word}: {separation.cause}.",
            f"The data were {separation.word} ({spoken(separation.cause)}){used}.",
            "Report the counts beside the estimate, or merge the level with another.",
            [fix for finding in analysis.findings if finding.code == "near_separation" for fix in finding.fixes],
        )
    if not check.columns:
        levels = f", and each level has at least {SPARSE_BELOW} patients with and without the event"
        return Remark(f"No separation{levels * check.facts['has_levels']}.", "There was no separation.")
    cells = listed(
        (f"{setting(cell)} ({count(events)}/{count(n)})" for cell, (events, n) in check.facts["cells"].items()), 4
    )
    groups = listed(
        (
            f"{where_phrase(cell)} ({counted(events, 'event')} in {count(n)})"
            for cell, (events, n) in check.facts["cells"].items()
        ),
        4,
    )
    sentence = (
        f"Events or non-events were few among {analysis.result.subjects} {groups}, so those estimates are imprecise."
    )
    if (exposure := analysis.question.exposure) and exposure not in check.columns:  # no estimate of theirs is reported
        sentence = (
            f"Some levels of {listed(mid(_titles(analysis, [name])) for name in check.columns)} had few events or "
            "non-events."
        )
    return Remark(
        f"Fewer than {SPARSE_BELOW} events or non-events in {cells}.",
        sentence,
        "Merge sparse levels where that makes clinical sense.",
    )


def _collinearity(analysis: Analysis, check: Check) -> Remark:
    inflation = check.facts["vif"]
    largest = f"The largest variance inflation factor was {fixed(max(inflation.values(), default=1), -1)}"
    evidence = f"{largest.replace(' was ', ' is ')}" + (
        f"; it is above {HIGH_VIF:g} for {_titles(analysis, check.facts['high'])}." if check.facts["high"] else "."
    )
    evidence += (
        f" {_titles(analysis, check.facts['aliased'])} adds nothing and is left out." if check.facts["aliased"] else ""
    )
    return Remark(
        evidence,
        f"{largest}{', so some predictors could not be told apart' * bool(check.facts['high'])}.",
        "Predictors that say much the same cannot be told apart. Keep one.",
        _removals(analysis, check.columns),
    )


def _nonlinearity(analysis: Analysis, check: Check) -> Remark:
    tested, result = check.facts["p"], analysis.result
    raised = [*check.columns, *check.facts["doubtful"]]
    said = [bend_words(result, name, tested[name]) for name in raised]
    if check.columns:
        curved = listed(f"{mid(_titles(analysis, [name]))} ({p_phrase(tested[name])})" for name in check.columns)
        adverse = (
            f"Tests against restricted cubic splines showed non-linearity for {curved}, which the model fitted as "
            f"{'straight lines' if len(check.columns) > 1 else 'a straight line'}."
        )
    if rest := [name for name in tested if name not in raised]:
        words = (
            f"for {listed(mid(_titles(analysis, [name])) for name in rest)} (smallest "
            f"{p_phrase(min(tested[name] for name in rest))})."
        )
        said.append((f"There is no evidence of a curve {words}", f"There was no evidence of non-linearity {words}"))
    untested = [f"Not tested: {_titles(analysis, check.facts['untested'])}."] if check.facts["untested"] else []
    fixes = [
        Fix(f"Use a curve for {_titles(analysis, [name])}", {"columns": {name: {"knots": check.facts["knots"]}}})
        for name in check.columns[:4]
    ]
    return Remark(
        " ".join([*(screen for screen, _ in said), *untested]),
        adverse if check.columns else " ".join(paper for _, paper in said),
        "One estimate per unit misdescribes a curve.",
        fixes,
    )


def _influence(analysis: Analysis, check: Check) -> Remark:
    unit = "observation" if analysis.result.sample.layout == "patients" else "group"
    if not (rows := check.facts["rows"]):
        return Remark(
            "No row is both badly fitted and influential.", f"No single {unit} had undue influence on the estimates."
        )
    sentence = (
        f"The estimates were strongly influenced by {in_words(len(rows))} {unit}{'s' * (len(rows) > 1)}, which "
        "stayed in the analysis."
    )
    return Remark(
        f"Strong influence from {counted(len(rows), 'row')}.",
        sentence,
        "Check the values against the records, and see the robustness table.",
        rows=rows,
    )


def _lack_of_fit(analysis: Analysis, check: Check) -> Remark:
    verdict, fixes = (
        check.facts["verdict"],
        misfit_remedies(analysis.diagnostic_basis) if check.status == "look" else [],
    )
    return Remark(verdict.said, verdict.paper, "See whether a curve, an interaction or another link helps.", fixes)


def _overdispersion(analysis: Analysis, check: Check) -> Remark:
    figures = f"Pearson χ²/df was {fixed(check.facts['ratio'])}" + (
        ", which the intervals allow for" if check.facts["allowed"] else ""
    )
    fixes = [fix for finding in analysis.findings if finding.code == "overdispersion" for fix in finding.fixes]
    return Remark(
        f"{figures.replace(' was ', ' is ')}.",
        f"{figures}.",
        "The groups vary more than the model allows, so the intervals are too narrow.",
        fixes,
    )


def _rows_lost(analysis: Analysis, check: Check) -> Remark:
    lost, rows = check.facts["lost"], check.facts["rows"]
    if not lost and analysis.imputed_rows(analysis.result.coding.by_name):
        incomplete = incomplete_rows(analysis)
        figures = f"{count(incomplete)} of {count(rows)} rows ({percent(incomplete / rows)})"
        action = analysis.fitted.fill_action
        return Remark(f"None is left out: values are {action} in {figures}.", f"Values were {action} in {figures}.")
    if not lost:
        return Remark("No row is left out for missing values.", "No patient was excluded for missing data.")
    figures = f"{count(lost)} of {count(rows)} rows ({percent(lost / rows)})"
    evidence = f"{figures} are left out, for {_titles(analysis, check.columns)}."
    return Remark(
        evidence,
        f"{figures} were excluded for missing data.",
        "Complete cases may not be typical.",
        check.facts["fixes"],
    )


def _repeated_ids(analysis: Analysis, check: Check) -> Remark:
    if name := check.facts.get("grouped_by"):
        return Remark(
            f"The analysis allows for rows that share their {name}.", f"The analysis allowed for grouping by {name}."
        )
    if sets := check.facts.get("sets"):
        return Remark(sets.message, "The analysis did not allow for matching.", sets.remedy, sets.fixes)
    if not check.columns:
        return Remark(
            f"No value of {listed(check.facts['repeats'])} repeats.", "Each patient contributed one observation."
        )
    repeats = listed(f"{name} repeats in {counted(check.facts['repeats'][name], 'row')}" for name in check.columns)
    fixes = [Fix(f"Treat rows as clustered by {name}", {"cluster": name}) for name in check.columns]
    return Remark(
        f"{repeats}.",
        "Some observations were not independent, which the intervals do not allow for.",
        "Remove double entries from the file, or allow for them.",
        fixes,
    )


def _centres(analysis: Analysis, check: Check) -> Remark:
    if not check.columns:
        return Remark(f"Every model allows for {check.facts['allowed']}.")
    dataset, (name,) = analysis.dataset, check.columns
    groups, title = count_centres(dataset, name), _titles(analysis, [name])
    if models := check.facts.get("models"):
        return Remark(
            f"The main model adjusts for “{title}”, which is missing from {listed(models)}.",
            f"{opening(listed(models))} did not allow for {mid(title)}.",
            "Make it part of the design, so that it holds for every model.",
            [Fix(f"Adjust every model for {title}", allowing_for(analysis.plan, name, "category"))],
        )
    return Remark(
        f"“{title}” has {groups:,} values, and the model ignores it. Patients of one centre tend to be alike.",
        f"The {analysis.result.subjects} fell into {in_words(groups)} groups by {mid(title)}, which the main "
        "model did not allow for.",
        recommended(dataset, analysis.plan, name)[1],
        [
            centre_fix(dataset, analysis.plan, name),
            Fix(f"Make no allowance for {title}", {"columns": {name: {"ordinary": True}}}),
        ],
    )


def _giveaway(analysis: Analysis, check: Check) -> Remark:
    areas = check.facts["auc"]
    if not check.columns:
        return Remark(f"The strongest single predictor has an AUC of {fixed(max(areas.values(), default=0.5))}.")
    telling = listed(f"{_titles(analysis, [name])} (AUC {fixed(areas[name])})" for name in check.columns)
    remedy = "Remove it if it defines the outcome, follows from it, or was recorded afterwards."
    return Remark(
        f"{telling} alone all but tells the outcome.",
        f"{opening(telling)} almost determined the outcome.",
        remedy,
        _removals(analysis, check.columns),
    )


def _selection(analysis: Analysis, _: Check) -> Remark:
    if not (used := analysis.model.selected_from):
        return Remark(
            "No automatic selection was adopted. If you tried several models by hand, say so.",
            "No automatic selection of predictors was used.",
        )
    how = (
        f"{SELECTION_NAMES[used.method]} with {used.criterion.upper()} among "
        f"{counted(len(used.predictors), 'candidate')}"
    )
    handling = "Validation repeats the search"
    if analysis.inference_basis is not analysis:
        handling = "The reported estimates are from the model of all of them"
    return Remark(f"The choice of predictors followed {how}. {handling}.", f"The choice of predictors followed {how}.")


def _describe_positivity(_: Analysis, check: Check) -> Remark:
    if not (findings := check.facts["findings"]):
        return Remark("Every sizeable level of each categorical covariate holds all the exposure's groups.")
    cells = "; ".join(finding.facts["cells"] for finding in findings)
    return Remark(
        " ".join(finding.message for finding in findings),
        f"The groups did not overlap fully ({cells}), so the standardised risks rested on extrapolation.",
        findings[0].remedy,
        [fix for finding in findings for fix in finding.fixes],
    )


def _describe_defaults(_: Analysis, check: Check) -> Remark:
    findings = check.facts["findings"]
    fixes = [fix for finding in findings for fix in finding.fixes]
    return Remark(" ".join(finding.message for finding in findings), fixes=fixes)


def _odds_as_risk(_: Analysis, check: Check) -> Remark:
    label, (odds, risk) = effect_label(check.facts["effect"]), (ratio_texts(log)[0] for log in check.facts["logs"])
    if check.status == "ok":
        return Remark(f"Each is within a tenth of its risk ratio. The furthest is {odds} against {risk} ({label}).")
    return Remark(
        f"An odds ratio of {odds} goes with a risk ratio of {risk} ({label}).",
        "Odds ratios lay further from 1 than the corresponding risk ratios, and should not be read as such.",
        "Write “odds”, not “risk” or “times as likely”, and give absolute risks.",
        [Fix("Add absolute risks to the report", {"sections": {"marginal": {}}})],
    )


WORDING: dict[str, tuple[str, Callable[[Analysis, Check], Remark]]] = {
    "events": ("Events per coefficient", _events),
    "sparse_cells": ("Sparse cells and separation", _sparse_cells),
    "collinearity": ("Collinearity", _collinearity),
    "nonlinearity": ("Non-linearity", _nonlinearity),
    "influence": ("Influential rows", _influence),
    "lack_of_fit": ("Lack of fit", _lack_of_fit),
    "overdispersion": ("Overdispersion", _overdispersion),
    "rows_lost": ("Rows lost", _rows_lost),
    "repeated_ids": ("Repeated patients", _repeated_ids),
    "centres": ("Centres", _centres),
    "positivity": ("Overlap of the groups", _describe_positivity),
    "defaults": ("Defaults that are turned off", _describe_defaults),
    "giveaway": ("A predictor that gives the outcome away", _giveaway),
    "selection": ("Selection of predictors", _selection),
    "odds_as_risk": ("Odds ratios read as risk ratios", _odds_as_risk),
}
