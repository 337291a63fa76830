"""The tables and figures of the paper, led by its question."""

from typing import Any

import streamlit as st

from core.design.sample import missing_by_column
from core.present.blocks import Block
from core.sections import cost
from core.sections.centres import CentresSection
from core.sections.crude import CrudeSection
from core.sections.estimates import EstimatesSection, effects_table
from core.sections.exposure.comparisons import SCALES, scale_name
from core.sections.exposure.section import ExposureSection
from core.sections.marginal.section import MarginalSection
from core.sections.missing import MissingSection
from core.sections.propensity.section import NAMES
from core.sections.shapes import ShapesSection, bendable, usual_knots
from core.sections.shifts import ShiftsSection, most_moved
from core.sections.subgroups.section import SubgroupsSection
from core.sections.table_one.summaries import MOST_GROUPS, can_describe, usual_columns
from pages.display import needs, placing
from pages.display.frame import findings_title, link_to, note
from pages.inputs.columns import column_title
from pages.session import looking, state, work

st.title(findings_title())
analysis = needs.allowed(lambda: needs.analysis_ready().inference_basis)
study, dataset, variables = work.study(), analysis.dataset, analysis.result.coding.by_name
exposure, taken = study.question.exposure, study.question.outcome_columns
factors = [
    name
    for name, column in dataset.columns.items()
    if 1 < len(column.levels) <= 20 and column.kind == "category" and name not in taken
]
numbers = [name for name, variable in variables.items() if not variable.levels]


def predictor(label: str, key: str, names: list[str], place: Any = st) -> str:
    return state.view(place.selectbox, label, key, {name: variables[name].title for name in names}, width=320)


def adjusted() -> list[Block]:
    return [effects_table(analysis)]


def table_one() -> None:
    section = looking.options("table_one")
    groupings = {"": "The exposure" if exposure else "The outcome", " none": "Nothing: all patients"}
    groupings |= {
        name: column_title(dataset)(name)
        for name in factors
        if len(dataset.columns[name].levels) <= MOST_GROUPS or name == section.by
    }
    describable = [name for name, column in dataset.columns.items() if can_describe(column) and name != exposure]
    described = list(study.further.describe) or [name for name in usual_columns(analysis.plan) if name != exposure]
    state.bound(
        st.multiselect,
        "Columns to describe",
        "describe",
        described,
        lambda new: work.change(describe=new),
        options=list(dict.fromkeys([*describable, *described])),
        format_func=column_title(dataset),
        placeholder="The model's predictors",
    )
    by, summary, extras = st.columns([2, 2, 3], vertical_alignment="bottom")
    state.bound(
        by.selectbox,
        "Group by",
        "table by",
        " none" if section.overall_only else section.by if section.by in groupings else "",
        lambda new: looking.change(
            "table_one", by=new if new != " none" and new else None, overall_only=new == " none"
        ),
        options=groupings,
    )
    forms = {"median": "Median (IQR)", "mean": "Mean (SD)"}
    looking.control(summary.selectbox, "Numbers as", section, "summary", options=forms)
    with extras.container(horizontal=True):
        looking.control(st.checkbox, "Standardised differences", section, "differences")
        if not study.question.is_trial:
            looking.control(st.checkbox, "p-values", section, "p_values")
    needs.answered(section)


def what_changed() -> None:
    name = exposure
    if not name:
        first = [most_moved(analysis.result)] if cost.new_models(analysis, len(variables) / 2) < 1 else []
        label = "Why did the estimate for this predictor change?"
        name = predictor(label, "shift of", [*dict.fromkeys([*first, *variables])])
    needs.answered(ShiftsSection(predictor=name), adjusted)


def risks_tab() -> None:
    section = looking.options("marginal")
    if len(numbers) > 1:
        state.bound(
            st.selectbox,
            "Risk curve for",
            "risk curve of",
            section.curve if section.curve in numbers else numbers[0],
            lambda new: looking.change("marginal", curve=None if new == numbers[0] else new),
            options={name: variables[name].title for name in numbers},
            width=320,
        )
    needs.answered(section)


def shapes() -> None:
    left, middle, right = st.columns(3)
    variable = variables[predictor("Predictor", "shape of", bendable(analysis.result), left)]
    usual = len(variable.knots) or usual_knots(analysis.result)
    knots = state.choice(
        middle.selectbox,
        "Knots",
        f"knots to try {variable.name}",
        usual,
        options=list(range(3, 8)),
        help="More knots allow more bends.",
    )
    reference = state.choice(
        right.number_input,
        "Reference value",
        f"reference value {variable.name} {variable.span}",
        variable.typical,
        min_value=variable.span[0],
        max_value=variable.span[1],
        step=1.0,
        format="%g",
    )
    needs.answered(ShapesSection(curve=(variable.name, knots, float(reference))))


def propensity() -> None:
    section = looking.options("propensity")
    needs.allowed(lambda: section.basis(analysis))
    looking.control(st.selectbox, "Weight by the propensity score, with", section, "weights", options=NAMES, width=320)
    placing.offer(section, "Put this weighting in the paper")
    needs.answered(section)


def subgroups() -> None:
    asked, choices = looking.options("subgroups"), state.workspace().choices
    held = (asked.exposure, asked.scale) if asked else choices.get("subgroups of", (None, "odds_ratio"))
    name = held[0] if held[0] in variables else exposure or next(iter(variables))
    scale: Any = held[1] if analysis.has_risks else "odds_ratio"
    chosen = [each for each in (asked.factors if asked else ()) if each in factors and each != name]

    def change(new_name: str, new_factors: list[str], new_scale: str) -> None:
        choices["subgroups of"] = own, _ = None if new_name == exposure else new_name, new_scale
        if others := [each for each in new_factors if each != new_name]:
            looking.change("subgroups", exposure=own, factors=others, scale=new_scale)
        else:
            looking.forget("subgroups")

    with st.container(horizontal=True):
        if name != exposure:
            titles = analysis.result.coding.titles
            state.bound(
                st.selectbox,
                "Exposure",
                "exposure",
                name,
                lambda new: change(new, chosen, scale),
                options=titles,
                width=240,
            )
        state.bound(
            st.multiselect,
            "Within the levels of",
            "subgroup factors",
            chosen,
            lambda new: change(name, new, scale),
            options=[each for each in factors if each != name],
            format_func=column_title(dataset),
            select_all=False,
            wrap=True,
        )
        if analysis.has_risks:
            scales = {each: scale_name(analysis.result, each).capitalize() for each in SCALES}
            state.bound(
                st.selectbox, "Scale", "scale", scale, lambda new: change(name, chosen, new), options=scales, width=200
            )
    if chosen:
        own = asked.exposure if asked.exposure or exposure else name
        section = SubgroupsSection(exposure=own, factors=tuple(chosen), scale=scale)
        placing.offer(section, "Put these subgroups in the paper")
        needs.answered(section)
    else:
        note("Choose the subgroups that you planned in advance. A number can be cut into groups on the Data page.")


of_factors, is_adjusted = study.question.kind == "factors", len(variables) > 1
# Each tab, and whether this study has a use for it.
every = {
    "Effect": (lambda: needs.answered(ExposureSection()), exposure),
    "Crude and adjusted": (lambda: needs.answered(CrudeSection(), adjusted), of_factors and is_adjusted),
    "Intervals": (lambda: needs.answered(EstimatesSection()), not exposure),
    "Table 1": (table_one, True),
    "Why it changed": (
        what_changed,
        is_adjusted and study.question.kind != "prediction" and not study.question.is_trial,
    ),
    "Absolute risks": (risks_tab, of_factors and variables and needs.applies(MarginalSection())),
    "Shapes": (shapes, bendable(analysis.result)),
    "Subgroups": (subgroups, variables and study.question.kind != "prediction" and factors),
    "Weighting": (
        propensity,
        is_adjusted and exposure and len(variables[exposure].levels) == 2 and not study.question.is_trial,
    ),
    "Centres": (lambda: needs.answered(CentresSection()), study.question.random_intercept),
    "Whole model": (lambda: needs.answered(EstimatesSection()), exposure),
    "Missing data": (lambda: needs.answered(MissingSection()), missing_by_column(dataset, study)),
}
views = {label: view for label, (view, is_useful) in every.items() if is_useful}
tab, container = state.tabs("risk factors tab", list(views))
with container:
    views[tab]()
link_to("report", "Next: the report")
