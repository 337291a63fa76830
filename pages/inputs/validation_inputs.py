"""Choosing the patients who test the final model: some of this file's, or another file's."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from core import limits
from core.analysis import Analysis
from core.data.checks.identifiers import names_a_group
from core.data.kinds import as_category
from core.design.centres import count_centres
from core.design.further import ValidationFile
from core.design.question import Outcome
from core.errors import Finding, Fix
from core.present.blocks import Block
from core.render.calculator.page import calculator_html
from core.sections.prediction.final import shrinking_seconds
from core.sections.prediction.fitted import fitted_model
from core.sections.prediction.scoring import outcome_for
from core.sections.table_one.summaries import can_describe
from core.sections.validation.cohorts import WITHOUT_FILE, file_cohort, new_patients
from core.sections.validation.external import InOtherPatients, NewPatientsSection
from core.study.project import joined_files

from ..display import jobs, needs, placing, show
from ..display.frame import download, note
from ..session import looking, state, work
from .outcome_inputs import outcome_inputs
from .second_file import SecondFile, second_file

KEY = "validation file"
RECALIBRATIONS = {"": "Leave the model as it is", "intercept": "Its intercept", "slope": "Its intercept and slope"}


def groupings(analysis: Analysis, chosen: str | None) -> dict[str, str]:
    """The columns that could part the patients into centres or periods."""
    dataset, taken = work.prepared(), analysis.question.outcome_columns

    def few_valued() -> set[str]:
        names = (name for name, column in dataset.columns.items() if can_describe(column) or names_a_group(name))
        return {name for name in names if 1 < count_centres(dataset, name) <= limits.LEVELS}

    offered = state.kept("groupings", dataset, few_valued).difference(taken) | {chosen}
    return {name: column.title for name, column in dataset.columns.items() if name in offered}


def validation_rows(analysis: Analysis) -> None:
    rows, choices = analysis.question.validation_rows, state.workspace().choices
    names = groupings(analysis, rows.column if rows else None)
    name = rows.column if rows else choices.get("test set by", "")

    def choose(new: str) -> None:
        choices["test set by"] = new
        work.change(validation_rows=None)

    def keep_out(levels: list[str]) -> None:
        choices["test set by"] = name
        # Knots that were saved from all the patients would let the test set into the fit.
        unsettled = {each: {"knots": None, "quartiles": None} for each in analysis.model.settled}
        kept_out = {"column": name, "values": levels} if levels else None
        work.apply(Fix("", {"validation_rows": kept_out, "settled": unsettled}))

    with st.container(horizontal=True):
        name = name if name in names else ""
        state.bound(
            st.selectbox,
            "Keep some patients out, by",
            "test set by",
            name,
            choose,
            options={"": "Nothing", **names},
            width=280,
        )
        if name:
            column = as_category(work.prepared().column(name))
            kept = [column.levels[column.position(each)] for each in (rows.values if rows else ())]
            state.bound(
                st.multiselect,
                "Those with",
                "test set",
                kept,
                keep_out,
                options=column.levels,
                select_all=False,
                wrap=True,
            )
    if rows:
        _tested(looking.options("external"))
    else:
        note("Later years or other hospitals make a good test. They are then kept out of every fit, on every page.")


def _tested(section: InOtherPatients) -> None:
    state.bound(
        st.selectbox,
        "Recalibrate to these patients",
        f"recalibrate {section.name}",
        section.recalibrate or "",
        lambda new: looking.change(section.name, recalibrate=new or None),
        options=RECALIBRATIONS,
        width=280,
    )
    placing.offer(section, "Use this in the paper")
    if not (answer := needs.answered(section, draw=False)):
        return
    every = answer.blocks()
    *others, calibration, decisions, roc = every
    placing.blocks(answer, every, others)
    if updated := answer.value.updated:
        with st.container(horizontal=True):
            download("Save the recalibrated model", "recalibrated-model.json", updated.to_json)
            download("Its calculator (HTML)", "recalibrated-calculator.html", partial(calculator_html, updated))
    for column, chart in zip(show.halves(), (calibration, roc), strict=True):
        with column:
            placing.blocks(answer, every, [chart])
    placing.blocks(answer, every, [decisions])


def validation_file(analysis: Analysis) -> None:
    needs.allowed(lambda: NewPatientsSection().basis(analysis))
    if given := analysis.plan.further.validation_file:
        note(f"{given.file} is part of the study: the project holds it, and the paper reports it.")
        if analysis.plan.data.conditions:
            state.bound(
                st.checkbox,
                "Apply the study's inclusions and exclusions to these patients too",
                "validation conditions",
                given.conditions,
                lambda new: work.change(validation_file={"conditions": new}),
            )
        if jobs.compute("validation file", partial(new_patients, analysis)):
            show.fixes([WITHOUT_FILE])
            _tested(looking.options("new_patients"))
        return
    study, label = work.study(), "A file of new patients, with the same predictors and their outcomes"
    if not (found := second_file(fitted_model(analysis), KEY, label, study)):
        return
    second, read, dataset, choices = found
    if is_own := (read.digest, read.reading.sheet) == (work.read().digest, work.read().reading.sheet):
        st.warning("This is the file that the model was fitted to, so it is no test on new patients.")
    own, is_choosing = study.question.outcome, "new outcome draft" in state.workspace().choices
    outcome = choices.question.outcome or (
        outcome_for(analysis.dataset, own, dataset) if own and not is_choosing else None
    )
    outcome_inputs(dataset, outcome, lambda new: second.apply(Fix("", {"outcome": new})), "new outcome")
    if not outcome:
        note(f"Choose the column that says whether these patients had the event ({analysis.event_noun}).")
        return

    def fix_outcome(fix: Fix) -> None:
        second.apply(Fix("", {"outcome": outcome}))
        second.apply(fix)

    section = NewPatientsSection()

    def test() -> Any:
        basis = analysis.prediction_basis
        return section.tested_in(basis, file_cohort(basis, dataset, choices.changed(outcome=outcome)))

    def build_blocks() -> list[Block]:
        blocks = section.blocks(analysis.prediction_basis, state.kept("external", (analysis, dataset, outcome), test))
        return [replace(block, fixes=()) if isinstance(block, Finding) else block for block in blocks]

    if blocks := jobs.compute("external", build_blocks, shrinking_seconds(analysis), fix_outcome):
        st.button(
            "Make this file part of the study", type="primary", on_click=_adopt, args=(second, outcome), disabled=is_own
        )
        note("The project then holds it, the paper reports it, and the model can be recalibrated to it.")
        show.blocks(blocks)


def _adopt(second: SecondFile, outcome: Outcome) -> None:
    workspace, name = state.workspace(), second.upload.name
    if name in (work.upload().name, *joined_files(work.study())):
        name = f"validation {name}"
    workspace.beside[name] = second.upload
    given = ValidationFile(
        file=name,
        sources=second.matched,
        keys=second.choices.changed(outcome=outcome).to_keys(),
        outcome_for=work.study().question.outcome,
        conditions=second.with_conditions,
    )
    workspace.results.clear()  # another file may have had this name
    work.change(validation_file=given)
