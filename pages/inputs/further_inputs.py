"""Named models, further outcomes and sensitivity analyses."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import streamlit as st

from core.analysis import Analysis
from core.data.dataset import Column
from core.data.words import yes_no
from core.design.further import NamedModel
from core.errors import InputError, corrects_data, listed
from core.estimators.estimator import RISK
from core.present.prose import mid

from ..display.frame import md, refusal
from ..session import state, work
from .columns import column_title, identifiers_last
from .steps.computing import filtering
from .steps.form import Form, Incomplete, Keys, filled

MOST_OUTCOME_LEVELS = 5


def _candidates(analysis: Analysis) -> list[str]:
    """The columns that could be adjusted for, the model's own first."""
    dataset, taken = analysis.dataset, {*analysis.question.outcome_columns, analysis.question.exposure}
    usable = identifiers_last(dataset, (name for name, each in dataset.columns.items() if each.kind != "date"))
    return [name for name in dict.fromkeys([*analysis.model.predictors, *usable]) if name not in taken]


def _could_be_outcome(analysis: Analysis, column: Column) -> bool:
    is_free = column.name not in (*analysis.question.outcome_columns, *analysis.model.predictors)
    return is_free and column.kind == "category" and 0 < len(column.levels) <= MOST_OUTCOME_LEVELS


def model_inputs(analysis: Analysis) -> None:
    models, exposure = analysis.plan.further.models, analysis.question.exposure

    def change(at: int, **fields: Any) -> None:
        changed = {**models[at].model_dump(), **fields}
        pairs = changed["interactions"] or ()
        changed["interactions"] = [pair for pair in pairs if set(pair) <= set(changed["predictors"])]
        work.change(models=[*models[:at], changed, *models[at + 1 :]])

    for at, model in enumerate(models):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            rename = partial(lambda at, new: change(at, name=new.strip()), at)
            state.bound(st.text_input, "Name", f"model name {at}", model.name, rename, width=150)
            state.bound(
                st.multiselect,
                "Adjusted for" if exposure else "Predictors",
                f"model terms {at}",
                own := [name for name in model.predictors if name != exposure],
                partial(lambda at, new: change(at, predictors=[*filter(None, [exposure]), *new]), at),
                options=list(dict.fromkeys([*_candidates(analysis), *own])),
                format_func=column_title(analysis.dataset),
                placeholder="Nothing",
                select_all=False,
                wrap=True,
            )
            st.button("Make it the main model", key=f"adopt {at}", on_click=state.guarded(_swap, analysis, model))
            others = partial(work.change, models=[*models[:at], *models[at + 1 :]])
            st.button("Remove", key=f"remove model {at}", type="tertiary", on_click=state.guarded(others))
    name = next(name for number in count(1) if (name := f"Model {number}") not in {each.name for each in models})
    copy = partial(work.change, models=[*models, {"name": name, **_terms(analysis)}])
    hint = "It starts as a copy of the main model. Then change either."
    st.button(f"Add {name}", icon=":material/add:", on_click=state.guarded(copy), help=hint)


def _terms(analysis: Analysis) -> Keys:
    return {"predictors": analysis.model.predictors, "interactions": analysis.model.interactions}


def _swap(analysis: Analysis, model: NamedModel) -> None:
    """The main model takes the other's place and name, so that neither is lost."""
    models = [
        {"name": each.name, **_terms(analysis)} if each is model else each for each in analysis.plan.further.models
    ]
    work.change(predictors=model.predictors, interactions=model.pairs(analysis.model), models=models)


def outcome_inputs(analysis: Analysis) -> None:
    further, dataset = analysis.plan.further, analysis.dataset
    chosen = {each.columns[0]: each for each in further.outcomes}
    possible = [name for name, column in dataset.columns.items() if _could_be_outcome(analysis, column)]
    is_by_row = analysis.result.sample.patients == len(analysis.result.sample.events)
    if not chosen and not (possible and is_by_row and RISK in analysis.result.estimator.provided):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        state.bound(
            st.multiselect,
            "Secondary outcomes",
            "further outcomes",
            list(chosen),
            lambda new: work.change(outcomes=[chosen.get(name, name) for name in new]),
            options=list(dict.fromkeys([*possible, *chosen])),
            format_func=column_title(dataset),
            placeholder="None",
            select_all=False,
            wrap=True,
        )
        if analysis.question.exposure and len(chosen) > 1:
            label = "Adjust their p-values by Holm's method"
            state.bound(st.checkbox, label, "holm", further.holm, lambda new: work.change(holm=new))


def _excluding(form: Form, _: Analysis) -> tuple[str, Keys]:
    step = filtering("exclude", form)
    return f"Excluding: {step['reason']}" * bool(step["reason"]), {"steps": [step]}


def _adding(form: Form, analysis: Analysis) -> tuple[str, Keys]:
    others = [name for name in _candidates(analysis) if name not in analysis.model.predictors]
    names = st.multiselect(
        "Columns", others, format_func=column_title(form.dataset), key=f"{form.key} add", select_all=False, wrap=True
    )
    return f"Also adjusted for {_titles(analysis, names)}", filled(add=names)


def _removing(form: Form, analysis: Analysis) -> tuple[str, Keys]:
    own = [name for name in analysis.model.predictors if name != analysis.question.exposure]
    names = st.multiselect(
        "Predictors", own, format_func=column_title(form.dataset), key=f"{form.key} remove", select_all=False, wrap=True
    )
    return f"Not adjusted for {_titles(analysis, names)}", filled(remove=names)


def _other_outcome(form: Form, analysis: Analysis) -> tuple[str, Keys]:
    names = form.names(partial(_could_be_outcome, analysis))
    name = st.selectbox("Outcome", names, None, column_title(form.dataset), key=f"{form.key} outcome")
    levels = form.dataset.column(filled(name=name)["name"]).levels
    meanings = yes_no(levels) or []
    event = st.selectbox(
        "The event is", levels, meanings.index(True) if True in meanings else None, key=f"{form.key} {name}"
    )
    return f"With {_titles(analysis, [name or ''])} as the outcome", {"outcome": filled(column=name, event=event)}


def _titles(analysis: Analysis, names: list[str]) -> str:
    return listed(mid(analysis.dataset.column(name).title) for name in names)


CHANGES: dict[str, Callable[[Form, Analysis], tuple[str, Keys]]] = {
    "Leave some patients out": _excluding,
    "Adjust for more": _adding,
    "Adjust for less": _removing,
    "Use another definition of the outcome": _other_outcome,
}


def sensitivity_inputs(analysis: Analysis) -> None:
    asked = analysis.plan.further.sensitivity
    with st.container(horizontal=True):
        for each in asked:
            others = partial(work.change, sensitivity=[other for other in asked if other is not each])
            st.button(md(f"Remove “{each.name}”"), type="tertiary", on_click=state.guarded(others))
    label, key = "Add a sensitivity analysis", f"sensitivity {len(asked)}"
    if place := state.unfolding(st.expander, label, key, icon=":material/add:"):
        with place:
            _sensitivity_form(analysis, key)


def _sensitivity_form(analysis: Analysis, key: str) -> None:
    change = st.selectbox("The one change", list(CHANGES), key=f"{key} change", width=360)
    form = Form(analysis.dataset, f"{key} {change}", {})
    try:
        start, keys = CHANGES[change](form, analysis)
    except Incomplete:
        start, keys = "", {}
    except InputError as error:
        refusal(error)
        return
    name = form.text("Its name, as the paper will print it", "name", start * bool(keys), max_chars=100)
    if not st.button("Add this analysis", type="primary"):  # not a callback, which would miss text just typed
        return
    if not (keys and name):
        st.info("Fill in each box first.")
        return
    state.guarded(_add, analysis, {"name": name, **keys})()
    st.rerun()


def _add(analysis: Analysis, keys: Keys) -> None:
    """One that cannot be run is refused, not recorded."""
    new = work.study().changed(sensitivity=[*analysis.plan.further.sensitivity, keys])
    try:
        analysis.varied(new.further.sensitivity[-1])
    except InputError as error:
        refused = error.again("That analysis was not added. ")
        refused.fixes = tuple(filter(corrects_data, error.fixes))
        raise refused from None
    work.set_study(new)
