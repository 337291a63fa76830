"""The choices that make a model."""

from collections.abc import Callable, Mapping
from functools import partial
from html import escape
from itertools import combinations, cycle
from typing import Any

import streamlit as st

from core.data.dataset import Column, Dataset
from core.design.coding import Variable
from core.design.model import LINK_NAMES
from core.design.question import Outcome
from core.errors import counted, listed
from core.estimators.registry import METHODS, departures
from core.present.numbers import level_text
from core.sections.overview import better_step
from core.study.study import Study

from ..display import show
from ..display.frame import md, note
from ..session import state, work
from .columns import column_title, identifiers_last, type_input
from .outcome_inputs import outcome_inputs
from .question_inputs import question_inputs

# Each choice's label and help.
CHOICES = {
    "missing": (
        "Missing predictors",
        "Automatic keeps the complete cases if they lose under 5% of "
        "patients and of events. Otherwise it imputes, or in a trial marks "
        "the value as missing.",
    ),
    "confounder_shape": (
        "Numeric confounders",
        "A spline follows a curve, where a straight line can leave confounding.",
    ),
    "cluster_means": ("Cluster means", "They keep differences between centres out of each odds ratio."),
    "method": ("Method", "Firth's method gives finite, less exaggerated estimates when events are few."),
    "intervals": (
        "Intervals",
        "Profile intervals are more exact in small samples, and automatic under Firth's method.",
    ),
    "level": ("Confidence level", "Of every interval for an estimate."),
    "link": ("Link", "Only the logit link gives odds ratios."),
    "dispersion": (
        "Variation between groups",
        "Automatic widens the intervals of grouped counts that vary more than chance.",
    ),
}
MOST_CHIPS = 24
LONGEST_CHIP = 28


def model_bar(dataset: Dataset) -> Callable[[], None]:
    """The model as a row of buttons that unfold. Call what it returns after the fit, which settles the references."""
    study, outcome = work.study(), work.study().question.outcome
    with st.container():  # always there, so that choosing an outcome does not shift the widgets below
        if not outcome:
            outcome_inputs(dataset, None, set_outcome, "outcome")
    names = [name for name in study.model.predictors if name in dataset.columns]
    panels: list[tuple[Any, Callable[[], None]]] = []

    def chip(label: str, key: str, fill: Callable[[], None], **options: Any) -> None:
        panels.append((state.unfolding(st.popover, md(label), key, size="small", **options), fill))

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="bar"):
        with st.container(width="content"):
            if outcome:
                title = _short(
                    dataset.column(outcome.columns[0]).title if outcome.columns[0] in dataset.columns else ""
                )
                chip(
                    f"Outcome: {title}",
                    "outcome",
                    partial(_outcome_panel, dataset, outcome),
                    type="primary",
                )
        chip("Question and design", "question", partial(question_inputs, dataset, study), icon=":material/help:")
        _add_predictors(dataset, study)
        for name in names[:MOST_CHIPS]:
            role = ("Randomised: " if study.question.is_trial else "Exposure: ") * (name == study.question.exposure)
            chip(
                role + _short(dataset.columns[name].title),
                f"predictor {name}",
                partial(_settings, dataset.columns[name]),
            )
        if rest := {name: dataset.columns[name].title for name in names[MOST_CHIPS:]}:
            chip(
                f"{len(rest)} more",
                "more",
                lambda: _settings(dataset.columns[state.view(st.selectbox, "Predictor", "settings of", rest)]),
            )
        chip("Method", "options", partial(model_options, dataset, study), icon=":material/tune:")
        note(_departures(study), "content")  # a button that changed its label would close

    def fill() -> None:
        for place, contents in panels:
            if place:
                with place:
                    contents()

    return fill


def _short(title: str) -> str:
    return title if len(title) <= LONGEST_CHIP else f"{title[: LONGEST_CHIP - 11]}…{title[-10:]}"


def _departures(study: Study) -> str:
    """Whatever departs from the plain model shows without a click."""
    said = [counted(len(study.model.interactions), "interaction")] * bool(study.model.interactions)
    said += departures(study).values()
    return listed(said).capitalize()


def _add_predictors(dataset: Dataset, study: Study) -> None:
    taken = {*study.question.outcome_columns, *study.model.predictors}
    usable = [name for name, column in dataset.columns.items() if column.kind != "date" and name not in taken]
    state.bound(
        st.multiselect,
        "Add predictors",
        "predictors",
        [],
        lambda new: work.change(predictors=list(dict.fromkeys([*work.study().model.predictors, *new]))),
        options=identifiers_last(dataset, usable),
        format_func=column_title(dataset),
        placeholder="Add predictors",
        label_visibility="collapsed",
        width=170 if study.model.predictors else 340,
    )


def _settings(column: Column) -> None:
    study, analysis = work.study(), work.ready_analysis()
    variable = analysis.result.coding.by_name.get(column.name) if analysis else None
    st.html(f'<p class="ob-title">{escape(column.title)}</p>')
    kind, *places = [place for _ in range(2 if column.kind == "number" else 1) for place in st.columns(2)]
    type_input(kind, column, "Type")
    if column.kind == "number":
        _number_settings(places, column, study)
    else:
        _reference_input(places[0], column, study, variable)
    with st.container(horizontal=True):
        if variable and (fix := better_step(variable)):
            show.fix_buttons([fix])
        st.button(
            "Remove from the model",
            on_click=state.guarded(lambda: work.change(**work.study().model.without(column.name))),
        )


def _outcome_panel(dataset: Dataset, outcome: Outcome) -> None:
    outcome_inputs(dataset, outcome, set_outcome, "outcome")
    name = outcome.columns[0]
    state.bound(
        st.text_input,
        "What the paper calls it",
        f"outcome label {name}",
        work.study().data.options(name).label or "",
        lambda new: work.change_column(name, label=new.strip() or None),
        placeholder="A noun, such as Death or Readmission",
    )


def set_outcome(outcome: Outcome | None) -> None:
    study, taken = work.study(), outcome.columns if outcome else []
    search = study.model.selected_from
    predictors = [name for name in study.model.predictors if name not in taken]
    # A secondary outcome that becomes the primary one changes places with it, so that neither leaves the paper.
    swapped = (study.question.outcome if each.columns[0] in taken else each for each in study.further.outcomes)
    others = [each for each in swapped if each and each.columns[0] not in taken]
    work.change(
        outcome=outcome,
        predictors=predictors,
        outcomes=others,
        selected_from=search and search.drop_candidates(taken),
    )


def _reference_input(place: Any, column: Column, study: Study, variable: Variable | None) -> None:
    told = study.model.entry(column.name).reference
    found = None if told is None else column.find(told)
    level = variable.levels[variable.reference] if variable else None if found is None else column.levels[found]
    state.bound(
        place.selectbox,
        "Reference level",
        f"reference {column.name}",
        level,
        lambda new: work.change_column(column.name, reference=new),
        options=variable.levels if variable else column.levels[:1000],
        index=None,
        required=True,
        placeholder="Automatic",
    )


def _number_settings(places: list[Any], column: Column, study: Study) -> None:
    name, options = column.name, study.model.entry(column.name)
    state.bound(
        places[1].number_input,
        "Per",
        f"per {name}",
        float(options.per),
        lambda new: work.change_column(name, per=new),
        step=1.0,
        format="%g",
        help="The step for one odds ratio: 10 gives “per 10 years”.",
    )
    state.bound(
        places[2].text_input,
        "Unit",
        f"unit {name}",
        column.unit,
        lambda new: work.change_column(name, unit=new.strip() or None),
    )
    question, shapes = study.question, dict[object, str]()
    has_default = (
        question.exposure not in (None, name) and not question.is_trial and study.model.confounder_shape == "spline"
    )
    if has_default:
        shapes["auto"] = "Automatic"
    shapes[0] = "Straight line"
    shapes |= {knots: f"Spline, {knots} knots" for knots in range(3, 8)}
    shapes.setdefault(options.knots or 0, "Spline, own knots")
    state.bound(
        places[0].selectbox,
        "Shape",
        f"knots {name}",
        "auto" if has_default and options.knots is None else options.knots or 0,
        lambda new: work.change_column(name, knots=None if new == "auto" or not (new or has_default) else new),
        options=shapes,
    )


def model_options(dataset: Dataset, study: Study) -> None:
    title = column_title(dataset)
    taken = list(map(set, study.model.interactions))
    pairs = [
        *study.model.interactions,
        *(pair for pair in combinations(study.model.predictors, 2) if set(pair) not in taken),
    ]
    state.bound(
        st.multiselect,
        "Interactions",
        "interactions",
        list(study.model.interactions),
        lambda new: work.change(interactions=new),
        options=pairs,
        format_func=lambda pair: " × ".join(map(title, pair)),
        placeholder="None",
        select_all=False,
        help="An interaction lets one predictor's odds ratio differ with another's value.",
    )

    offered: dict[str, Mapping[Any, str]] = {
        "missing": {"auto": "Automatic", "complete": "Leave those rows out", "impute": "Multiple imputation"}
        | ({"indicator": "Missing indicator"} if study.question.is_trial or study.model.missing == "indicator" else {}),
        "confounder_shape": {"spline": "Splines", "linear": "Straight lines"},
        "cluster_means": {True: "Adjust for them", False: "Leave them out"},
        "method": {method: kind.name[0].upper() + kind.name[1:] for method, kind in METHODS.items()},
        "intervals": {"": "Automatic", "wald": "Wald", "profile": "Profile likelihood"},
        "level": {level: level_text(level) for level in sorted({0.8, 0.9, 0.95, 0.99, study.model.level})},
        "link": {link: name.capitalize() for link, name in LINK_NAMES.items()},
        "dispersion": {"auto": "Automatic", "binomial": "Binomial", "quasi": "Quasi-binomial"},
    }
    question = study.question
    applies = {
        "confounder_shape": question.exposure and not question.is_trial,
        "cluster_means": question.random_intercept and not question.is_trial and question.kind != "prediction",
        "dispersion": (question.outcome and not question.outcome.column) or study.model.dispersion == "quasi",
    }
    shown = [key for key in CHOICES if applies.get(key, True)]
    for container, key in zip(cycle(st.columns(3)), shown):
        (label, hint), value = CHOICES[key], getattr(study.model, key)
        change = partial(lambda key, new: work.change(**{key: None if new == "" else new}), key)
        state.bound(
            container.selectbox, label, key, "" if value is None else value, change, options=offered[key], help=hint
        )
    if analysis := work.ready_analysis():
        note(analysis.result.describe())
