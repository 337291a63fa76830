"""What a page needs before it can go on. Each says what is lacking, and links to the remedy."""

from collections.abc import Callable, Iterable
from functools import partial

import streamlit as st

from core.analysis import Analysis
from core.data.dataset import Dataset
from core.data.steps.rows import fingerprint_keys
from core.errors import Fix, InputError, listed, quoted
from core.present.blocks import Block
from core.sections import cost
from core.sections.section import Answer, Section
from core.study.project import joined_files
from core.study.revision import gone_columns, renamings

from ..inputs.model_inputs import model_bar
from ..session import files, looking, state, work
from . import placing
from .frame import Halt, link_to, md, refusal
from .jobs import compute, while_showing
from .show import fixes


def prepared_dataset() -> Dataset | None:
    if gone := gone_columns(work.study(), work.read()):
        refusal(
            InputError(
                "no_such_column",
                f"The analysis uses {quoted(gone)}, which this file does not have.",
                "Say what it is called now, open the right file, or go on without it.",
            )
        )
        remove = Fix("Remove from the analysis", work.study().without(gone))
        fixes([*renamings(work.study(), work.read(), gone[0]), remove], lambda fix: work.change(**fix.changes))
        return None
    dataset = compute("data", _prepared)
    for name in (name for name in joined_files(work.study()) if name not in state.workspace().beside):
        state.file_input(md(f"{name}, or the file that takes its place"), f"beside {name}", partial(_add_as, name))
    return dataset


def _add_as(name: str, _: str, data: bytes) -> None:
    files.add_beside(name, data)


def _prepared() -> Dataset:
    try:
        return work.prepared()
    except InputError as error:
        if error.code == "rows_moved":
            steps = work.study().data.steps
            at, keys = steps.index(error.facts["step"]), work.study().to_keys()["steps"]
            keys[at] |= {} if error.facts["absent"] else fingerprint_keys(work.read(), keys[at]["rows"])
            same = [] if error.facts["absent"] else [Fix("They are the same patients", {"steps": keys})]
            error.fixes = (Fix("Remove that step", work.study().without((), at)), *same)
        raise


def dataset_ready() -> Dataset:
    if not state.workspace().upload:
        st.info("Open a file or an example first.")
    elif dataset := prepared_dataset():
        return dataset
    link_to("data")
    raise Halt


def fitted(dataset: Dataset) -> Analysis | None:
    return work.ready_analysis() or compute("model", work.analysis, cost.fitting(dataset, work.study()))


def analysis_ready() -> Analysis:
    """With the model's controls folded away above it."""
    dataset, study, analysis = dataset_ready(), work.study(), None
    is_whole = study.question.outcome and (study.model.predictors or study.model.selected_from)
    titles = listed((dataset.column(name).title for name in study.model.predictors), 5)
    label = md(f"Change the model: {titles}") if titles else "Choose the model"
    fill = None
    if place := state.unfolding(st.expander, label, "model", icon=":material/tune:"):
        with place:
            fill = model_bar(dataset)
    if is_whole:
        analysis = fitted(dataset)
    else:
        st.info("Choose an outcome and some predictors first.")
    if fill:
        fill()
    if analysis:
        return analysis
    link_to("dashboard")
    raise Halt


def allowed[Result](check: Callable[[], Result]) -> Result:
    """Step aside, with the reason, where the study design rules a page out."""
    try:
        return check()
    except InputError as error:
        st.info(md(f"{error.problem} {error.remedy}"))
        fixes(error.fixes)
        link_to("dashboard", "Back to the dashboard")
        raise Halt from None


def applies(section: Section) -> bool:
    """Whether the study's design allows it, so that its tab is worth showing."""
    try:
        return bool(section.basis(work.analysis()))
    except InputError as error:
        return error.facts.get("keys") == ["design"]  # a question is open, which the tab then asks


def answered(section: Section, meanwhile: Callable[[], Iterable[Block]] = tuple, draw: bool = True) -> Answer | None:
    """Compute a section and draw it. None means that the page has said why there is no result."""
    analysis = work.analysis()
    basis = allowed(lambda: section.basis(analysis))

    def make() -> tuple[Answer, list[Block]]:
        answer = section.answer(analysis)
        return answer, answer.blocks() if draw else []

    made = while_showing(repr(section), make, section.seconds(basis), meanwhile, looking.apply)
    if made and draw:
        placing.blocks(*made)
    return made[0] if made else None
