"""Would other terms, another link or another method do better?"""

import streamlit as st

from core.design.model import SELECTION_NAMES
from core.errors import Fix
from core.estimators.estimator import REFIT
from core.estimators.findings import undo_selection
from core.present.wording import coefficient_title
from core.sections.bayes.posterior import BOOK_PRIOR_SD
from core.sections.bayes.section import BayesSection, density_and_trace
from core.sections.compare.interactions import InteractionsSection
from core.sections.compare.links import LinksSection
from core.sections.estimates import effects_table
from core.sections.fit.section import basis_notes, goodness_table, list_complete_case_notes
from core.sections.models.section import ModelsSection
from core.sections.selection.adoption import adoption
from core.sections.selection.all_candidates import AllCandidatesSection
from core.sections.selection.section import SelectionSection
from pages.display import needs, show
from pages.display.frame import note
from pages.inputs.further_inputs import model_inputs, outcome_inputs
from pages.session import looking, state, work

st.title("Compare")
analysis = needs.analysis_ready()
study, coding = work.study(), analysis.result.coding


def models_tab() -> None:
    model_inputs(analysis)
    outcome_inputs(analysis)
    needs.answered(ModelsSection(), lambda: [effects_table(analysis)])


def render_interactions() -> None:
    show.blocks(list_complete_case_notes(analysis, "This ranking uses"))
    needs.answered(InteractionsSection(), lambda: [goodness_table(analysis.diagnostic_basis)])


def links_tab() -> None:
    show.blocks(basis_notes(analysis))
    needs.answered(LinksSection())


def selection() -> None:
    section = looking.options("selection").among(coding.by_name, bool)
    if study.model.selected_from:
        st.info("The current model was adopted from a selection.")
        show.fixes([undo_selection(study.model)])
        needs.answered(AllCandidatesSection())
        return
    basis = needs.allowed(lambda: section.basis(analysis))
    show.blocks(list_complete_case_notes(analysis, "The search uses"))
    search, by, keep, stability = st.columns([3, 2, 4, 3])
    names = {key: name.capitalize() for key, name in SELECTION_NAMES.items()}
    counts = {
        count: f"In {count} resamples" if count else "No" for count in sorted({0, 100, 200, 500, section.resamples})
    }
    looking.control(search.selectbox, "Search", section, "method", options=names)
    looking.control(
        by.selectbox, "By", section, "criterion", options={"aic": "AIC", "bic": "BIC"}, help="BIC keeps fewer terms."
    )
    looking.control(
        keep.multiselect, "Always keep", section, "forced", options=coding.titles, placeholder="None", wrap=True
    )
    if basis.result.provides(REFIT):
        looking.control(stability.selectbox, "Check its stability", section, "resamples", options=counts)
    if (answer := needs.answered(section)) and answer.value.best.terms:
        note("The selected model serves for prediction. Odds ratios are still reported from all the candidates.")
        adopting = {**adoption(analysis, section, answer.value), "sections": {"selection": None}}
        show.fixes([Fix("Adopt the selected model", adopting)])


def bayesian() -> None:
    options = looking.options("bayes")
    needs.allowed(lambda: options.basis(analysis))
    show.blocks(list_complete_case_notes(analysis, "The Bayesian fit uses"))
    priors = {"Weakly informative": None, "Flat (SD 316, as in Vidakovic)": BOOK_PRIOR_SD, "A chosen SD": 10.0}
    prior = next((name for name, sd in priors.items() if sd == options.prior_sd), "A chosen SD")

    left, right, _ = st.columns(3)
    state.bound(
        left.selectbox,
        "Prior",
        "prior",
        prior,
        lambda new: looking.change("bayes", prior_sd=priors[new]),
        options=list(priors),
        help="What is believed before seeing the data. The default rules out only implausibly large effects.",
    )
    if prior == "A chosen SD":
        limits = {"min_value": 0.001, "max_value": 10_000.0, "step": 1.0, "format": "%g"}
        looking.control(right.number_input, "SD of each effect", options, "prior_sd", **limits)
    if answer := needs.answered(options):
        sampled = answer.analysis.result.coding
        titles = {at: coefficient_title(sampled, each) for at, each in enumerate(sampled.coefficients)}
        position = state.choice(st.selectbox, "Look at", "posterior of", len(titles) - 1, options=titles, width=420)
        show.in_columns(density_and_trace(answer.analysis, answer.value, position))


# Each tab, and whether this study has a use for it. An exposure's link and confounders are not chosen by their fit, and
# a trial's interactions are its planned subgroups.
every = {
    "Models and outcomes": (models_tab, True),
    "Interactions": (
        render_interactions,
        len(coding.variables) > 1 and not study.question.is_trial and needs.applies(InteractionsSection()),
    ),
    "Links": (links_tab, not study.question.exposure and needs.applies(LinksSection())),
    "Selection": (
        selection,
        study.model.selected_from or (not study.question.exposure and needs.applies(SelectionSection())),
    ),
    "Bayes": (bayesian, needs.applies(BayesSection())),
}
views = {label: view for label, (view, is_useful) in every.items() if is_useful}
tab, container = state.tabs("compare tab", list(views))
with container:
    views[tab]()
