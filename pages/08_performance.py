"""How well does the model predict, here and in new patients?"""

import streamlit as st

from core.estimators.estimator import RISK
from core.sections.fit.section import basis_notes
from core.sections.performance.added_value import AddedValueSection
from core.sections.performance.section import PerformanceSection, decision_chart
from core.sections.sample_size import SampleSizeSection
from core.sections.table_one.summaries import can_describe
from core.sections.validation.internal import usual_resamples
from core.sections.validation.section import ValidationSection
from pages.display import needs, placing, show
from pages.display.frame import link_to, note
from pages.inputs.further_inputs import model_inputs
from pages.inputs.validation_inputs import groupings, validation_file, validation_rows
from pages.session import looking, state, work

st.title("Performance")
analysis = needs.analysis_ready()
needs.allowed(lambda: analysis.require([RISK], "Performance"))
study = work.study()


def overview() -> None:
    # A threshold that is being tried changes nothing here.
    section = study.report.sections.asked.get("performance") or PerformanceSection()
    if answer := needs.answered(section, draw=False):
        every = answer.blocks()
        show.blocks(every[:1])
        for first in (1, 3):
            for column, chart in zip(show.halves(), every[first : first + 2], strict=True):
                with column:
                    placing.blocks(answer, every, [chart])


def threshold() -> None:
    section = looking.options("performance")
    if not (answer := needs.answered(section, draw=False)):
        return
    ranking = answer.value
    cut = section.threshold or ranking.event_rate
    top, step = (99.9, 0.1) if ranking.event_rate > 0.02 or cut > 0.2 else (20.0, 0.01)
    state.bound(
        st.slider,
        "Act when the predicted risk is at least",
        "threshold",
        min(max(100 * cut, step), top),
        lambda new: looking.change("performance", threshold=round(new / 100, 6)),
        min_value=step,
        max_value=top,
        step=step,
        format="%.1f%%" if step == 0.1 else "%.2f%%",
        help="It starts at the event rate. Choose it from the harm of a missed event against that of a false alarm.",
    )
    every = answer.blocks()
    placing.blocks(answer, every, every[5:])
    show.blocks([decision_chart(ranking, cut)])


def validation() -> None:
    section = looking.options("validation")
    needs.allowed(lambda: section.basis(analysis))
    with st.container(horizontal=True):
        if not analysis.result.is_clustered:
            usual = usual_resamples(analysis)
            state.bound(
                st.selectbox,
                "Bootstrap resamples",
                "resamples",
                section.resamples or usual,
                lambda new: looking.change("validation", resamples=None if new == usual else new),
                options=sorted({200, 500, 1000, 2000, usual, section.resamples or usual}),
                width=200,
            )
        state.bound(
            st.selectbox,
            "Also leave out each centre or period in turn",
            "validation by",
            section.by or "",
            lambda new: looking.change("validation", by=new or None),
            options={"": "No", **groupings(analysis, section.by)},
            width=340,
        )
    if section.by:
        placing.offer(section, "Put this in the paper")
    needs.answered(section)


def added_value() -> None:
    section, dataset = looking.options("added_value"), analysis.dataset
    needs.allowed(lambda: section.basis(analysis))
    model_inputs(analysis)
    scores = (
        name
        for name, column in dataset.columns.items()
        if name not in study.question.outcome_columns
        and (column.kind == "number" or column.ordered)
        and can_describe(column)
    )
    state.bound(
        st.selectbox,
        "An existing score to compare with",
        "existing score",
        section.score or "",
        lambda new: looking.change("added_value", score=new or None),
        options={
            "": "None",
            **{name: dataset.column(name).title for name in (*scores, *filter(None, [section.score]))},
        },
        width=340,
    )
    if not section.applies(analysis):
        note("To see what a marker adds, put it in the main model, and add a model without it or choose a score.")
        return
    placing.offer(section, "Put this comparison in the paper")
    needs.answered(section)


def sample_size() -> None:
    top = st.container()
    expected = state.choice(
        st.number_input,
        "Cox-Snell R² expected from earlier studies, if known",
        "expected r2",
        None,
        min_value=0.001,
        max_value=0.75,
        value=None,
        step=0.01,
        format="%g",
        width=380,
    )
    with top:
        needs.answered(SampleSizeSection(cox_snell=expected))


can_validate, can_rank = needs.applies(ValidationSection()), needs.applies(PerformanceSection())
# Each tab, and whether this study has a use for it.
every = {
    "Validation": (validation, can_validate),
    "Overview": (overview, True),
    "Test set": (lambda: validation_rows(analysis), can_validate or study.question.validation_rows),
    "New patients": (lambda: validation_file(analysis), can_validate or study.further.validation_file),
    "Added value": (added_value, needs.applies(AddedValueSection())),
    "Threshold": (threshold, can_rank),
    "Sample size": (sample_size, needs.applies(SampleSizeSection())),
}
views = {label: view for label, (view, is_useful) in every.items() if is_useful}
if study.question.kind != "prediction":
    views = {"Overview": overview} | views
tab, container = state.tabs("performance tab", list(views))
with container:
    show.blocks(basis_notes(analysis) if tab in ("Overview", "Added value", "Threshold", "Sample size") else ())
    views[tab]()
link_to("calculator", "Next: the calculator")
