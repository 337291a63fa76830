"""Does the model reproduce what was observed?"""

import streamlit as st

from core.errors import Fix
from core.sections.added_r2 import AddedR2Section
from core.sections.fit.section import FitSection, HosmerLemeshowSection, basis_notes
from core.sections.fit.verdict import fit_verdict
from core.sections.proportions.section import ProportionsSection, views
from core.sections.pseudo_r2 import PseudoR2Section
from pages.display import needs, placing, show
from pages.display.frame import link_to
from pages.display.marking import marked_patients
from pages.session import state

st.title("Fit")
reported = needs.analysis_ready()
if not reported.result.provides(*PseudoR2Section.needs):
    show.blocks(basis_notes(reported))
    needs.answered(FitSection())
    needs.allowed(lambda: ProportionsSection().basis(reported))
notes = st.container()
tabs = ["Observed and fitted", *["Goodness of fit"] * needs.applies(FitSection()), "Pseudo-R²"]
tab, container = state.tabs("fit tab", tabs)
with notes:
    show.blocks(basis_notes(reported, None if tab == "Pseudo-R²" else "This shows"))
with container:
    if tab == "Observed and fitted":
        analysis = needs.allowed(lambda: ProportionsSection().basis(reported))
        top, axes = st.container(gap=None), views(analysis.fit)
        view = state.view(st.selectbox, "Show against", "fit view", axes, width=320)
        answer = ProportionsSection(view=None if view == next(iter(axes)) else view).answer(reported)
        every = answer.blocks()
        with top:
            show.blocks([fit_verdict(analysis).text, every[0]])
        placing.blocks(answer, every, every[1:2])
        marked_patients(reported)
        placing.blocks(answer, every, every[2:])
    elif tab == "Goodness of fit":
        needs.answered(FitSection())
        usual = reported.model.hosmer_lemeshow_groups
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = "Groups for the Hosmer-Lemeshow test"
            groups = state.choice(st.number_input, label, "groups", usual, min_value=3, max_value=100, width=320)
            if groups != usual:
                show.fix_buttons([Fix(f"Use {groups} groups in the analysis", {"hosmer_lemeshow_groups": groups})])
        needs.answered(HosmerLemeshowSection(groups=None if groups == usual else groups))
    else:
        needs.answered(PseudoR2Section())
        needs.answered(AddedR2Section())
with st.container(horizontal=True):
    link_to("residuals", "Next: look at the residuals")
    link_to("compare", "Try an interaction or another link")
