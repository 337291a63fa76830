"""What will a statistical reviewer object to, and what do I do about it?"""

import streamlit as st

from core.errors import rows_named
from core.present.blocks import Details, Text
from core.sections.fit.section import basis_notes
from core.sections.models.section import ModelsSection
from core.sections.review.section import STATUS_WORDS, Item, ReviewSection, first_checks, review_answer, review_table
from core.sections.robustness import RobustnessSection
from core.sections.section import chosen_predictor
from pages.display import needs, show
from pages.display.frame import Halt, link_to, md, note
from pages.inputs.further_inputs import sensitivity_inputs
from pages.session import state, work

# Where to go on from each check, if no button settles it.
PAGES = {"sparse_cells": "data", "influence": "residuals", "lack_of_fit": "compare"}
PAGES |= {"rows_lost": "risk-factors", "selection": "performance", "odds_as_risk": "risk-factors"}


def objection(item: Item) -> None:
    remark = item.remark
    with st.container(border=True, gap="xsmall"):
        st.markdown(
            f":{'red' if item.status == 'stop' else 'orange'}-badge[{STATUS_WORDS[item.status]}] **{item.title}**"
        )
        st.markdown(
            md(
                " ".join(
                    [remark.evidence, *([f"See {rows_named(remark.rows)}."] if remark.rows else []), remark.remedy]
                )
            )
        )
        if remark.sentence:
            note(f"For the paper: {remark.sentence}")
        with st.container(horizontal=True, vertical_alignment="center"):
            show.fix_buttons(remark.fixes)
            if item.code in PAGES:
                link_to(PAGES[item.code])


st.title("Review")
analysis = needs.analysis_ready()
if not (review := needs.answered(ReviewSection(), lambda: first_checks(analysis), draw=False)):
    raise Halt

items: list[Item] = review.value
show.blocks([review_answer(items), *basis_notes(analysis, "The checks of fit and influence use")])
# The checks are of the main model, and these parts of the study raise their own cautions.
further = [
    work.study().report.sections.asked.get("propensity"),
    ModelsSection() if analysis.plan.further.outcomes else None,
]
for section in further:
    if section and needs.applies(section) and (answer := needs.answered(section, draw=False)):
        show.blocks(section.findings(answer.value))
for item in items:
    if item.status in ("stop", "look"):
        objection(item)
unchecked = [item for item in items if item.status == "unchecked" and item.applies]
show.blocks([Text(f"{item.title}: not checked. {item.remark.evidence}", "note") for item in unchecked])
if others := [item for item in items if item.status == "ok" or not item.applies]:
    show.blocks([Details("The checks that raised nothing", [review_table(others, "The other checks")])])

if titles := analysis.inference_basis.result.coding.titles:
    st.header("Does a finding hold up?")
    usual = chosen_predictor(analysis.inference_basis, None)
    name = (
        usual
        if analysis.question.exposure
        else state.view(st.selectbox, "Predictor", "robustness of", titles, width=320)
    )
    sensitivity_inputs(analysis)
    needs.answered(RobustnessSection(predictor=None if name == usual else name))
link_to("risk-factors", "Next: the tables for a paper")
