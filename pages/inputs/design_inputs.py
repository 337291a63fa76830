"""How the patients came to be in the study, asked in the user's words."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from core.data.dataset import Dataset
from core.design.centres import KEYS, WAYS, Way, allowing_for, get_centres, recommended
from core.design.survey import design_columns
from core.study.study import Study

from ..display.frame import note
from ..session import state, work
from .columns import column_title

DESIGNS = {
    "": "Not stated",
    "cohort": "Whatever their outcome: a cohort",
    "trial": "Randomised: a trial",
    "case_control": "By their outcome: cases and controls",
}


def design_inputs(dataset: Dataset, study: Study) -> None:
    question, title = study.question, column_title(dataset)
    names = [name for name in (*dataset.columns, *study.required) if name not in question.outcome_columns]

    def column(
        label: str, key: str, chosen: str | None, change: Callable[[str | None], object], none: str = "No"
    ) -> None:
        taken = set(study.model.predictors) - {chosen} if key == "weights" else ()
        options = {"": none, **{name: title(name) for name in names if name not in taken}}
        state.bound(st.selectbox, label, key, chosen or "", lambda new: change(new or None), options=options)

    def named(key: str, new: str | None) -> None:
        work.change(**{key: new})

    state.bound(
        st.selectbox,
        "How were the patients chosen?",
        "design",
        question.design or "",
        lambda new: named("design", new or None),
        options=DESIGNS,
    )
    if question.design == "case_control" or question.strata:
        column("Were they matched? The column of their sets", "strata", question.strata, partial(named, "strata"))
    if not question.survey_columns and not question.strata:
        centre, way = get_centres(study) or (None, None)
        label = "Do patients come from several centres, or have several rows each?"
        column(label, "centres", centre, partial(_set_centre, dataset))
        if centre and way and centre in dataset.columns:
            _way_input(dataset, study, centre, way)
    if not question.strata:
        column(
            "Is this a weighted survey? The column of its weights",
            "weights",
            question.weights,
            partial(_set_weights, dataset),
        )
    if question.survey_columns:
        column("Its strata", "sampling strata", question.sampling_strata, partial(named, "sampling_strata"), "None")
        column(
            "Its sampling units (PSU)",
            "sampling units",
            question.cluster,
            partial(named, "cluster"),
            "Single participants",
        )


def _set_centre(dataset: Dataset, name: str | None) -> None:
    study = work.study()
    work.change(**allowing_for(study, name, recommended(dataset, study, name)[0] if name else "category"))


def _way_input(dataset: Dataset, study: Study, centre: str, current: Way) -> None:
    best, reason = recommended(dataset, study, centre)

    def change(way: Way) -> None:
        work.change(**allowing_for(work.study(), centre, way))

    ways = {way: words + " (recommended)" * (way == best) for way, words in WAYS.items()}
    state.bound(st.selectbox, "To allow for that", "way of allowing", current, change, options=ways)
    note(reason)


def _set_weights(dataset: Dataset, name: str | None) -> None:
    """The strata and the units are filled in where their names are plain."""
    question, choices = work.study().question, state.workspace().choices
    if name is None:
        work.change(
            weights=None,
            sampling_strata=None,
            **choices.pop("before the survey", {"cluster": None}),
            columns={question.weights: {"ordinary": True}} if question.weights else {},
        )
    elif question.weights:
        work.change(weights=name)
    else:
        choices["before the survey"] = {key: getattr(question, key) for key in KEYS.values()}
        stratum, unit = design_columns(dataset)
        work.change(
            weights=name,
            sampling_strata=stratum,
            cluster=unit or question.cluster or question.random_intercept,
            random_intercept=None,
            centres=None,
        )
