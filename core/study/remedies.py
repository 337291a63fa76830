"""A remedy is offered only if the study that it leads to is valid."""

from collections.abc import Iterable
from contextlib import suppress

from ..analysis import Analysis, analyse_prepared
from ..common import remembered
from ..design.outcome import Layout
from ..design.plan import Plan
from ..design.question import Question
from ..errors import Fix, InputError, listed
from ..estimators.registry import estimator_for
from ..sections.cost import fitting
from ..sections.section import Section
from .study import Study

TRIAL_SECONDS = 0.004  # a remedy is fitted before it is offered, if that takes no longer


def workable(study: Study, analysis: Analysis | None, fixes: Iterable[Fix]) -> list[Fix]:
    """`analysis` is the study's, or None while that is refused: a remedy may then uncover a second fault."""
    offered = []
    for fix in fixes:
        with suppress(InputError):
            if (changed := study.fixed(fix)) != study:
                offered += _keeping_valid(study, analysis, fix, changed) if analysis else [fix]
    return offered


def _keeping_valid(study: Study, analysis: Analysis, fix: Fix, changed: Study) -> list[Fix]:
    """Where the report could no longer have a section, the remedy leaves it out and says so."""
    layout, before, after = analysis.result.sample.layout, study.report.sections.asked, changed.report.sections.asked
    if changed.question.outcome != study.question.outcome or changed.data != study.data:
        return [fix]  # it corrects the data, which no model may stand in the way of
    try:
        estimator_for(changed, layout)
    except InputError as error:
        # A fact about the patients is never withheld: the choice of method that clashes with it gives way.
        others = [each for each in error.fixes if each.changes.keys().isdisjoint(fix.changes)]
        if fix.changes.keys().isdisjoint(Question.model_fields) or not others:
            raise
        both = Fix(f"{fix.label}, and t{others[0].label[1:]}", {**fix.changes, **others[0].changes})
        return _keeping_valid(study, analysis, both, study.fixed(both))
    if changed.plan != study.plan and not is_answer(fix) and not _may_fit(analysis, changed.plan.model_dump_json()):
        return []
    blocked = {name: None for name, section in after.items() if not _is_provided(section, changed, layout)}
    if not set(blocked) <= set(before):
        return []
    on_purpose = fix.changes.get("sections", {})
    lost = [each.title for name, each in before.items() if name in blocked or name not in {*after, *on_purpose}]
    label = f"{fix.label}, and leave {listed(lost)} out of the report" if lost else fix.label
    return [Fix(label, {**fix.changes, "sections": {**on_purpose, **blocked}} if blocked else fix.changes)]


def is_answer(fix: Fix) -> bool:
    """To the question of how the patients were chosen, which must stand even if no model follows from it."""
    return "design" in fix.changes


def _is_provided(section: Section, plan: Plan, layout: Layout) -> bool:
    basis = plan.changed(missing="complete") if section.of_complete_cases else plan
    if section.checks_binomial_fit:
        basis = basis.changed(dispersion="binomial")
    return section.suits(plan.model) and section.needs_in(plan.model) <= estimator_for(basis, layout).provided


@remembered
def _may_fit(analysis: Analysis, plan_json: str) -> bool:
    plan = Plan.from_json(plan_json, "the remedy")
    try:
        return fitting(analysis.dataset, plan) > TRIAL_SECONDS or bool(
            analyse_prepared(analysis.dataset, plan, analysis)
        )
    except InputError:
        return False
