"""The model and its four views, on one screen."""

from functools import partial
from html import escape

import streamlit as st

from core.analysis import Analysis
from core.errors import Finding, counted
from core.estimators.default_findings import APPLIED_CODE
from core.sections.fit.section import basis_notes
from core.sections.lead import lead, main_tables
from core.sections.overview import Overview, figures, overview, unreadable_steps
from pages.display import jobs, needs, show
from pages.display.frame import HERE, Halt, link_to
from pages.display.marking import marked_patients
from pages.display.views import four_views
from pages.inputs.model_inputs import model_bar
from pages.session import state, work

ROUTINE = ("missing_rows", "few_events", "few_clusters")  # cautions that need not stand above the views


def earlier(analysis: Analysis) -> Overview | None:
    """The model that was on this screen before the last change, if it was of the same event and on the same scale."""
    choices, key, now = state.workspace().choices, work.analysis_key(), overview(analysis)
    seen_key, seen = choices.get("seen", (key, None))
    if seen_key != key:
        choices["seen before"] = seen
    choices["seen"], before = (key, now), choices.get("seen before")
    return before if before and (before.event, before.link) == (now.event, now.link) else None


def strip(analysis: Analysis, before: Overview | None, pressing: list[Finding], notices: list[Finding]) -> None:
    """With the findings that are neither `pressing` nor `notices` folded away."""
    items = "".join(
        f"<li><b>{escape(figure)}</b> {escape(what)}{f' <i>{escape(move)}</i>' * bool(move)}</li>"
        for figure, what, move in figures(analysis, before)
    )
    if before and before.rows != overview(analysis).rows:
        items += "<li><i>Other rows than before</i></li>"
    st.html(f'<ul class="ob-strip">{items}</ul>')
    if folded := [each for each in analysis.findings if each not in (*pressing, *notices)]:
        cautions, noun = sum(each.severity == "caution" for each in folded), "more caution" if pressing else "caution"
        label, icon = (counted(cautions, noun), "warning") if cautions else (counted(len(folded), "note"), "info")
        with st.popover(label, icon=f":material/{icon}:", size="small"):
            show.blocks(folded)


st.html(HERE / "dashboard.css")
head = st.container(horizontal=True, vertical_alignment="center", key="head")
head.title("Dashboard", width="content")
dataset, study = needs.dataset_ready(), work.study()
fill_controls, fitted = model_bar(dataset), None
if not study.question.outcome:
    st.info("Choose the outcome: the column that says whether the event happened.")
elif study.question.kind == "exposure" and not study.question.exposure:
    st.info("Choose the treatment or exposure, under Question and design.")
elif not study.model.predictors and not study.model.selected_from:
    st.info("Choose one or more predictors.")
else:
    fitted = needs.fitted(dataset)
fill_controls()
if fitted is None or not (said := jobs.compute("estimates", partial(lead, fitted))):
    raise Halt

analysis, before = fitted, earlier(fitted)
pressing = [each for each in analysis.findings if each.severity == "caution" and each.code not in ROUTINE]
notices = [finding for finding in analysis.findings if finding.code in (APPLIED_CODE, "after_selection")]
with head:
    strip(analysis, before, pressing, notices)
with st.container(gap="xsmall", key="said"):
    if not marked_patients(analysis):
        show.blocks([said])
    show.blocks([*pressing, *notices, *unreadable_steps(analysis), *basis_notes(analysis, None)])
four_views(analysis, before)
show.blocks(main_tables(analysis))
link_to("review", "Next: the statistical review")
