"""Which patients does the model miss, and which drive it?"""

import streamlit as st

from core.render.tables import rows_csv
from core.sections.fit.section import basis_notes
from core.sections.fit.verdict import fit_verdict
from core.sections.misfit.section import MisfitSection
from core.sections.residuals.half_normal import HalfNormalSection
from core.sections.residuals.plots import (
    FITTED,
    ROW_ORDER,
    BinnedResidualsSection,
    InfluenceSection,
    ResidualPlotSection,
)
from core.sections.residuals.residuals import per_row
from pages.display import needs, show
from pages.display.frame import download, link_to
from pages.display.marking import marked_patients
from pages.session import state

st.title("Residuals")
reported = needs.analysis_ready()
analysis = needs.allowed(lambda: InfluenceSection().basis(reported))
show.blocks(basis_notes(reported))

tab, container = state.tabs("residuals tab", ["Half-normal plot", "Residual plots", "Binned residuals", "Influence"])
with container:
    if tab == "Half-normal plot":
        if analysis.fit.provides(*MisfitSection.needs):
            needs.answered(MisfitSection())
        else:
            show.blocks([fit_verdict(analysis).text])
        marked_patients(reported)
        needs.answered(HalfNormalSection())
    elif tab == "Residual plots":
        axes = {FITTED: "Fitted probability", ROW_ORDER: "Row order", **analysis.fit.coding.titles}
        left, right, _ = st.columns(3)
        kind = state.view(left.selectbox, "Residual", "residual kind", {"deviance": "Deviance", "pearson": "Pearson"})
        against = state.view(right.selectbox, "Against", "residual axis", axes)
        needs.answered(ResidualPlotSection(kind=kind, against=against))
    else:
        needs.answered(BinnedResidualsSection() if tab == "Binned residuals" else InfluenceSection())
    if tab != "Half-normal plot":
        marked_patients(reported)
with st.container(horizontal=True, vertical_alignment="center"):
    download(
        "Results for each row (CSV)",
        "residuals.csv",
        lambda: rows_csv(analysis.dataset, analysis.plan.required, per_row(analysis)),
    )
    link_to("review", "Next: the statistical review")
