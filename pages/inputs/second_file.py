"""Another file for a fitted model: upload it, and match its columns and levels to the model's."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from core import limits
from core.data.dataset import Column, Dataset
from core.data.kinds import as_category
from core.data.words import as_number, as_text, spelling_key
from core.design.coding import Variable
from core.design.plan import Plan
from core.design.question import Outcome
from core.errors import Fix, counted, listed
from core.present.data import reading_summary
from core.sections.prediction.risk_model import RiskModel
from core.sections.prediction.scoring import categories_in, matched, needed_columns, unseen_levels
from core.sections.validation.cohorts import as_applied
from core.study.study import Study

from ..display import jobs, show
from ..display.frame import md, note
from ..session import state, work
from ..session.workspace import Upload

LEAVE_OUT = " leave out"  # no level starts with a space


@dataclass
class SecondFile:
    upload: Upload
    choices: Plan = field(default_factory=Plan)  # how it is read and cleaned, and its outcome
    sources: dict[str, str] = field(default_factory=dict)
    study_outcome: Outcome | None = None  # for which this file's outcome was chosen
    matched: dict[str, str] = field(default_factory=dict)  # `sources`, with those that were guessed
    with_conditions: bool = True

    def apply(self, fix: Fix) -> None:
        self.choices = self.choices.fixed(fix)

    def take_from(self, name: str, source: str) -> None:
        """What was said of the values of one column does not hold for another."""
        self.sources[name] = source
        self.choices = self.choices.changed(**self.choices.without([name]))

    def keep_choices_for(self, names: Collection[str]) -> None:
        """The model may have lost a predictor since this file's values were matched to it."""
        if gone := {
            *self.choices.data.columns,
            *(name for step in self.choices.data.steps for name in step.inputs),
        }.difference(names):
            self.choices = self.choices.changed(**self.choices.without(gone))


def second_file(
    model: RiskModel, key: str, label: str, study: Study | None = None
) -> tuple[SecondFile, Dataset, Dataset, Plan] | None:
    """The file, as read, and as `matched` gives it; None until the user has settled everything.

    The matched dataset is the same object until the model, the file or a choice changes, so results can be keyed on it.
    """
    choices = state.workspace().choices
    state.file_input(
        label,
        key,
        lambda name, data: choices.update(
            {key: SecondFile(work.as_upload(name, data), Plan().changed(reading=model.reading))}
        ),
    )
    second: SecondFile | None = choices.get(key)
    if not second or not (
        read := jobs.compute(
            f"{key} reading", lambda: work.read(second.upload, second.choices, key), apply=second.apply
        )
    ):
        return None
    note(f"{read.name}: {counted(len(read.rows), 'row')}. {reading_summary(read)}")
    if len(read.sheets) > 1:
        state.bound(
            st.selectbox,
            "Sheet",
            f"{key} sheet",
            read.reading.sheet,
            lambda new: second.apply(Fix("", {"reading": model.reading.model_copy(update={"sheet": new})})),
            options=read.sheets,
            width=320,
        )
    sources = _column_inputs(model, second, read, key)
    if sources is None:
        st.info("Choose this file's column for each predictor.")
        return None
    second.matched = {name: source for name, source in sources.items() if name != source}
    applied = _as_applied(study, second, key) if study else None
    second.keep_choices_for({*sources, *model.coding.by_name, *read.columns})
    if second.choices.data.steps or second.choices.data.columns:  # first, since one of them may be what fails
        show.fixes([Fix("Undo the changes to this file's values", {"steps": None, "columns": None})], second.apply)
    given = (read, model.to_json(), repr((sources, second.choices, applied)))
    match = partial(matched, model, read, sources, second.choices, applied)
    found = jobs.compute(f"{key} matching", lambda: state.kept(f"{key} matched", given, match), apply=second.apply)
    if not found or not _levels_are_known(model, second, found[0], key):
        return None
    return second, read, *found


def _as_applied(study: Study, second: SecondFile, key: str) -> Plan:
    """The study, without its exclusions if the user says so: one may be what sets the two files apart."""
    if second.study_outcome != study.question.outcome:  # a model of one outcome must never be scored against another
        second.choices, second.study_outcome = second.choices.changed(outcome=None), study.question.outcome
        state.workspace().choices.pop("new outcome draft", None)
    filters = study.data.conditions
    label = md(f"Apply the study's conditions to these patients too ({listed(step.describe() for step in filters)})")
    second.with_conditions = not filters or state.choice(st.checkbox, label, f"{key} exclusions", True)
    return as_applied(work.analysis(), second.with_conditions)


def _column_inputs(model: RiskModel, second: SecondFile, read: Dataset, key: str) -> dict[str, str] | None:
    by_key, needed = {spelling_key(name): name for name in read.columns}, needed_columns(model, read)
    guesses = {name: by_key.get(spelling_key(name)) for name in needed}
    sources = {
        name: second.sources[name] if second.sources.get(name) in read.columns else guess
        for name, guess in guesses.items()
    }
    with st.expander("Match the columns", expanded=None in guesses.values()):
        places = st.columns(3)
        for at, name in enumerate(needed):
            title = model.coding.by_name[name].axis_title if name in model.coding.by_name else name
            state.bound(
                places[at % 3].selectbox,
                md(title),
                f"{key} source {name}",
                sources[name],
                lambda new, name=name: second.take_from(name, new),
                options=list(read.columns),
                index=None,
                required=True,
            )
        note("Numbers must be in the same units as the model's.")
    return None if None in sources.values() else {name: source for name, source in sources.items() if source}


def _levels_are_known(model: RiskModel, second: SecondFile, dataset: Dataset, key: str) -> bool:
    unknown = [variable for variable in categories_in(model, dataset) if unseen_levels(dataset, variable)]
    for variable in unknown:
        _match_levels(second, as_category(dataset.column(variable.name)), variable, key)
    return not unknown


def _match_levels(second: SecondFile, column: Column, variable: Variable, key: str) -> None:
    """Every level is asked about: where 0 and 1 meet a model of 1 and 2, the two 1s are not the same."""
    seen, known = [at for at, count in enumerate(column.counts) if count], variable.as_column()
    if len(seen) > limits.LEVELS:
        st.warning(md(f"The column for {variable.title} has {len(seen):,} different values. Choose another column."))
        return
    st.warning(md(f"This file's levels of {variable.title} are not the model's. Say what each one means."))
    # All at once, because a code that is given a name one at a time could be taken for another code.
    with st.form(f"{key} levels {variable.name}", border=False):
        places, chosen = st.columns(3), {}
        for place, at in enumerate(seen):
            level = column.levels[at]
            # The model's steps may have named a code already, and then the code is what the user knows.
            shown = as_text(column.codes[at]) if column.codes and level not in column.value_labels.values() else level
            chosen[level] = places[place % 3].selectbox(
                md(f"“{shown}” means"),
                [*variable.levels, LEAVE_OUT],
                known.find(level) if as_number(shown) is None else None,
                lambda each: "Leave these rows out" if each == LEAVE_OUT else each,
                placeholder="Choose",
            )
        if st.form_submit_button("Match these levels"):
            if None in chosen.values():
                st.error("Choose a meaning for every level.")
                return
            values = {old: None if new == LEAVE_OUT else new for old, new in chosen.items()}
            second.apply(Fix("", step={"step": "replace", "column": variable.name, "values": values}))
            st.rerun()
