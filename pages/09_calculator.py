"""What is this patient's risk?"""

import math
from collections.abc import Mapping
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from core.data.options import Cell
from core.data.steps.log import Log
from core.design.coding import Values, Variable
from core.errors import InputError, listed
from core.present.blocks import Bullets, Text
from core.present.numbers import level_text
from core.render.calculator.page import calculator_html
from core.render.scored import clash_note, scored_csv
from core.sections.equation import EquationSection, full_equation
from core.sections.prediction.bedside import BedsideSection
from core.sections.prediction.calculator import (
    RESEARCH_ONLY,
    contributions,
    input_step,
    measured_label,
    measured_title,
    patient_blocks,
    rounded_text,
    scoring_answer,
    what_if,
)
from core.sections.prediction.final import risk_model, shrinking_seconds
from core.sections.prediction.fitted import fitted_model
from core.sections.prediction.nomogram import NomogramSection, nomogram_chart
from core.sections.prediction.risk_model import RiskModel
from core.sections.prediction.scoring import score, without_logarithm
from core.sections.prediction.shrinkage import ShrinkageSection
from pages.display import jobs, needs, placing, show
from pages.display.frame import Halt, download, md, note, refusal
from pages.inputs.second_file import second_file
from pages.session import files, looking, state, work


def chosen_model() -> RiskModel:
    workspace = state.workspace()
    sources = {"live": "The current model", "saved": "The saved model"}
    ask = partial(state.choice, st.segmented_control, "Model", "calculator model", "saved", options=sources)
    if workspace.model and (not workspace.upload or ask(required=True) == "saved"):
        return workspace.model
    try:
        analysis = needs.analysis_ready()
        needs.allowed(partial(fitted_model, analysis))
        if model := jobs.compute("shrinkage", partial(risk_model, analysis), shrinking_seconds(analysis)):
            return model
        raise Halt
    except Halt:
        open_saved("Or open a saved model (.json); it needs no data")
        raise


def open_saved(label: str) -> None:
    state.file_input(label, "model file", files.open_model)


def value_input(place: Any, model: RiskModel, variable: Variable, key: str, start: Any) -> Cell | None:
    """None for a box that was emptied."""
    # The key holds the range, so that a value does not outlive a change of unit or of model.
    key = f"{key} {variable.name} {list(map(float, variable.span))}"
    if variable.levels:
        return state.choice(place.selectbox, md(variable.title), key, start, options=variable.levels)
    if variable.name in model.date_inputs:
        start = None if start is None else date.fromisoformat(start)
        ends = {"min_value": date(1900, 1, 1), "max_value": date(2100, 1, 1)}
        day = state.choice(place.date_input, md(variable.title), key, start, value=None, format="YYYY-MM-DD", **ends)
        return day and day.isoformat()
    # Without value=None, Streamlit puts a default back into an emptied box.
    box = partial(state.choice, place.number_input, value=None, placeholder="Enter a value")
    # The clinician has the measurement, not its logarithm. A model of release 0.1 names it only in its steps.
    if not model.inputs and (logarithm := model.logarithm(variable.name)):
        source, base = logarithm
        shown = None if start is None else float(f"{base**start:.6g}")
        title = measured_label(variable) if variable.logarithm_of else source
        entered = box(md(title), key, shown, format="%.6g")
        if entered is not None and entered <= 0:
            place.error("It must be above 0.")
            return None
        return start if entered == shown else None if entered is None else math.log(entered, base)
    return box(md(variable.axis_title), key, start, step=input_step(variable), format="%.10g")


def patient(model: RiskModel, key: str, start: Mapping[str, Cell | None]) -> dict[str, Cell | None]:
    entered, asked = {}, model.asked
    for first in range(0, len(asked), 2):
        for place, variable in zip(st.columns(2, vertical_alignment="bottom"), asked[first : first + 2], strict=False):
            entered[variable.name] = value_input(place, model, variable, key, start[variable.name])
    return entered


def risk_of(model: RiskModel, entered: Mapping[str, Cell | None]) -> Values | None:
    """Show a patient's risk, or why there is none."""
    if empty := [measured_title(each) for each in model.asked if entered[each.name] is None]:
        st.info(md(f"Enter {listed(empty)} to see the risk."))
        return None
    try:
        values = model.encode([entered])
    except InputError as error:
        refusal(error)
        return None
    show.blocks(patient_blocks(model, values))
    titles = [each.title for each in model.asked]
    if computed := [
        each for each in model.coding.variables if each.name not in entered and measured_title(each) not in titles
    ]:
        shown = (f"{measured_title(each)} {rounded_text(each, values[each.name][0])}" for each in computed)
        note(f"Computed: {listed(shown, 20)}.")
    return values


def one_patient(model: RiskModel) -> None:
    compared = state.choice(st.toggle, "What if? Compare with a second patient", "what if", False)
    top, (left, right) = st.container(), show.halves("large")
    with left:
        show.blocks([Text("First patient", "heading")] * compared)
        first = patient(model, "patient", model.typical_patient)
    with left if compared else right:
        values = risk_of(model, first)
    if compared:
        with right:
            show.blocks([Text("Second patient", "heading")])
            other = risk_of(model, patient(model, "second patient", first))
        if values and other:
            with top:
                show.blocks([what_if(model, values, other)])
    if values:
        show.blocks([contributions(model, values)])


def whole_file(model: RiskModel) -> None:
    if not (found := second_file(model, "file to score", "A file with a column for each predictor")):
        return
    second, read, dataset, choices = found
    scoring = partial(score, model, dataset, choices)
    if risks := jobs.compute("scoring", lambda: state.kept("scores", dataset, scoring), apply=second.apply):
        show.blocks([scoring_answer(risks, read.rows, without_logarithm(model, dataset))])
        note(
            f"Your columns come back as they are, followed by each risk and its {level_text(model.level)} limits. "
            "A cell that a spreadsheet would run as a formula gets an apostrophe before it."
        )
        if clash := clash_note(read):
            note(clash)
        download(
            "The file with its risks (CSV)",
            "scored.csv",
            partial(scored_csv, second.upload.data, read, risks),
            "primary",
        )


def equation_tab(model: RiskModel) -> None:
    if is_live and work.study().question.kind == "prediction":
        state.bound(
            st.toggle,
            "Shrink the effects, to allow for overfitting",
            "shrinkage",
            work.study().model.shrinkage != "none",
            lambda new: work.change(shrinkage=None if new else "none"),
        )
        if ShrinkageSection().applies(work.analysis()):
            needs.answered(ShrinkageSection())
    made = [f"{step.describe()}." for step in model.steps if not isinstance(step, Log)]  # which the equation gives
    show.blocks([*full_equation(model), *[Bullets(made)] * bool(made)])
    if is_live:
        needs.answered(EquationSection())


def bedside() -> None:
    section: BedsideSection = looking.options("score")
    needs.allowed(lambda: section.basis(work.analysis()))
    choices = sorted({2, 3, 4, 5, 7, 10, section.most_points})
    looking.control(
        st.selectbox, "Points for the strongest predictor", section, "most_points", options=choices, width=280
    )
    placing.offer(section, "Put this score in the paper")
    if answer := needs.answered(section, draw=False):
        said, *tables = every = answer.blocks()
        show.blocks([said])
        for column, table in zip(show.halves("large"), tables, strict=True):
            with column:
                placing.blocks(answer, every, [table])


def save_or_open(model: RiskModel) -> None:
    note("Both files hold the coefficients and each predictor's levels and range, but no patient's row.")
    if page := jobs.compute("offline calculator", partial(calculator_html, model)):
        download(
            "A calculator to hand out (one HTML file, which works offline)", "calculator.html", lambda: page, "primary"
        )
    download("Save this model", "model.json", model.to_json)
    open_saved("Open a saved model (.json)")


st.title("Calculator")
model = chosen_model()
is_live = model is not state.workspace().model
note(f"{model.origin} {RESEARCH_ONLY}")
if is_live and any(getattr(each, "recalibrate", None) for each in work.study().report.sections.asked.values()):
    st.info("These are the risks before recalibration. The recalibrated model and its calculator are on Performance.")
views = {
    "A patient": lambda: one_patient(model),
    **({"Bedside score": bedside} if is_live else {}),
    "Nomogram": lambda: (
        needs.answered(NomogramSection()) if is_live else jobs.section("nomogram", lambda: [nomogram_chart(model)])
    ),
    "Equation": lambda: equation_tab(model),
    "Score a file": lambda: whole_file(model),
    "Save or open": lambda: save_or_open(model),
}
tab, container = state.tabs("calculator tab", list(views))
with container:
    views[tab]()
