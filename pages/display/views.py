"""The Dashboard's four views, each in its place."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from html import escape
from itertools import pairwise
from typing import Any

import streamlit as st

from core.analysis import Analysis
from core.errors import InputError
from core.estimators.inference import Estimate
from core.present.blocks import Actions, Text
from core.present.charts import Band, Chart, Labels, wrapped
from core.present.forest import ForestRow, forest
from core.present.numbers import fixed
from core.present.wording import comparison, effect_heading, effect_label, effect_name, gives_odds
from core.sections.added_r2 import AddedR2Section
from core.sections.centres import CentresSection
from core.sections.estimates import interval_charts, interval_rows
from core.sections.exposure.table import compared_in, exposure_forest, exposure_rows
from core.sections.fit.verdict import fit_verdict
from core.sections.misfit.section import MisfitSection
from core.sections.models.fitting import of_outcome
from core.sections.overview import Overview, overview
from core.sections.proportions.charts import short_pattern_axis
from core.sections.proportions.section import BY_CONSTRUCTION, PATTERNS, ProportionsSection, views
from core.sections.pseudo_r2 import PseudoR2Section
from core.sections.residuals.half_normal import HalfNormalSection

from ..session import state
from ..session.internals import Place
from . import jobs, show
from .drawing import file_links, plot
from .frame import findings_title, note

HEIGHT = 260  # of a chart, in pixels, so that all four fit a window 800 high
STRETCH = 40  # a chart grows by this much before it scrolls
LABEL_WIDTH, MOST_BARS = 44, 8


def four_views(analysis: Analysis, before: Overview | None) -> None:
    with st.container(gap="xsmall", key="views"):
        (first, second), (third, fourth) = show.halves(), show.halves()
    # The half-normal plot takes the longest, so it is drawn last.
    with _view(first, "intervals") as head:
        _intervals(analysis, before, head)
    with _view(second, "proportions") as head:
        _proportions(analysis, head)
    with _view(fourth, "pseudo r2") as head:
        _pseudo_r2(analysis, head)
    with _view(third, "half normal") as head:
        _half_normal(analysis, head)


@contextmanager
def _view(column: Place, key: str) -> Iterator[Place]:
    """A view that the design rules out says why, and leaves the others alone."""
    with column.container(border=True, height="stretch", gap=None, key=f"view {key}"):
        try:
            yield st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False)
        except InputError as error:
            note(error.problem)


def _title(head: Place, title: str) -> None:
    head.html(f'<p class="ob-title">{escape(title)}</p>', width="content")


def _ends(head: Place, chart: Chart, page: str, tab_key: str, tab: str) -> None:
    head.html(f'<p class="ob-links">{file_links(chart)}</p>', width="content")
    destination, choices = {"go to": page, tab_key: tab}, state.workspace().choices
    head.button(
        "Open",
        key=f"open {tab}",
        icon=":material/open_in_full:",
        type="tertiary",
        size="small",
        on_click=choices.update,
        args=(destination,),
    )


def _fitted_in(chart: Chart, height: int = HEIGHT) -> None:
    """A chart with a row for each term scrolls within its place when there are many."""
    needed = 0
    if chart.y.ticks:
        width = LABEL_WIDTH if max(len(label) for _, label in chart.y.ticks) <= LABEL_WIDTH else 3 * LABEL_WIDTH // 4
        ticks = [(at, wrapped(label.replace("\n", " "), width, 2)) for at, label in chart.y.ticks]
        chart = replace(chart, y=replace(chart.y, ticks=ticks))
        lines = [1 + label.count("\n") for _, label in ticks]
        needed = 75 + len(ticks) * (3 + 7 * max(map(sum, pairwise([1, *lines]))))  # two neighbours must not touch
    if needed <= height + STRETCH:
        plot(replace(chart, height=max(height, needed)), small=True)
        return
    with st.container(height=height - 20, border=False):
        plot(replace(chart, height=needed, x=replace(chart.x, on_top=True)), small=True)
    note(f"Scroll for all {len(ticks)} rows.")


def _intervals(analysis: Analysis, before: Overview | None, head: Place) -> None:
    selected, analysis = analysis, analysis.inference_basis
    result = analysis.result
    kinds = {"exposure": findings_title()} if analysis.question.exposure else {}
    kinds |= {"effects": "Odds ratios" if gives_odds(result) else "Comparisons", "coefficients": "Coefficients"}
    if selected is not analysis:
        kinds |= {"effects": "All candidates", "selected": "Selected"}
    kind = _switch(head, "Intervals of", f"interval kind {list(kinds)}", kinds)
    if kind == "exposure":
        _exposure(analysis, before, head)
        return
    if kind == "selected":  # the faint marks are then the estimates with all the candidates
        analysis, result, before = selected, selected.result, overview(selected)
    coefficients = kind == "coefficients"
    if not (rows := jobs.compute("intervals", partial(interval_rows, result, coefficients))):
        note("The model has no predictors.")
        return
    earlier = before.estimates if before else {}
    rows = [
        replace(row, earlier=earlier.get(row.label)) if _moved(row, earlier.get(row.label)) else row for row in rows
    ]
    _ends(
        head,
        interval_charts(analysis, coefficients)[0],
        "risk-factors",
        "risk factors tab",
        "Whole model" if analysis.question.exposure else "Intervals",
    )
    chart, focus = interval_charts(analysis, coefficients, rows)[0], state.workspace().choices.get("fit view")
    chosen = [at for at, row in enumerate(rows) if row.predictor == focus]
    bands = [Band(chart.x.span or (), [at - 0.5] * 2, [at + 0.5] * 2, tone="muted") for at in chosen]
    _fitted_in(replace(chart, marks=[*bands, *chart.marks]))


def _exposure(analysis: Analysis, before: Overview | None, head: Place) -> None:
    """Its estimate as the adjustment grows."""
    if not (outcome := jobs.compute("exposure", partial(of_outcome, analysis))):
        return
    rows, earlier = exposure_rows(analysis, [outcome]), before.estimates if before else {}
    main = outcome.models[-1]
    compared = [each.effect for each in compared_in(analysis, main) if not each.is_average]
    old = {id(each.estimate): earlier.get(effect_label(each)) for each in compared if each.estimate}
    rows = [replace(row, earlier=last) if _moved(row, last := old.get(id(row.estimates[0]))) else row for row in rows]
    whole, result = exposure_forest(analysis, [outcome]), analysis.result
    _ends(head, whole, "risk-factors", "risk factors tab", "Effect")
    rows = [replace(row, predictor=compared[0].variable.name) for row in rows]
    axis = (
        f"{effect_name(result).capitalize()}, {comparison(compared[0])}"
        if len(compared) == 1
        else effect_heading(result)
    )
    _fitted_in(forest(whole.title, whole.caption, axis, rows, gives_odds(result)))


def _moved(row: ForestRow, old: Estimate | None) -> bool:
    new = row.estimates[0]
    return not (old and new) or abs(old.low - new.low) + abs(old.high - new.high) > 1e-4 * (new.high - new.low)


def _switch(head: Place, label: str, key: str, options: dict[Any, str]) -> Any:
    with head:
        return state.view(st.segmented_control, label, key, options, required=True, label_visibility="collapsed")


def _describe_complete_cases(analysis: Analysis) -> str:
    """Return the caption of a view that needs a single fit; empty unless the analysis is imputed."""
    complete = analysis.fitted.complete_case_count
    return "" if complete is None else f"Of the {complete:,} complete cases."


def _proportions(analysis: Analysis, head: Place) -> None:
    _title(head, "Observed and fitted")
    fit = ProportionsSection().basis(analysis).fit
    view = state.view(head.selectbox, "Show against", "fit view", views(fit), label_visibility="collapsed")
    said, chart, *_ = ProportionsSection(view=view).answer(analysis).blocks()
    assert isinstance(chart, Chart) and isinstance(said, Text)
    _ends(head, chart, "fit", "fit tab", "Observed and fitted")
    forced = said.text == BY_CONSTRUCTION
    caption = " ".join(filter(None, [_describe_complete_cases(analysis), said.text if forced else ""]))
    _fitted_in(
        replace(chart, y=short_pattern_axis(fit)) if view == PATTERNS else chart, HEIGHT - 24 if caption else HEIGHT
    )
    if caption:
        note(caption)


def _half_normal(analysis: Analysis, head: Place) -> None:
    if analysis.question.random_intercept:
        _centres(analysis, head)
        return
    _title(head, "Half-normal plot")
    basis = HalfNormalSection().basis(analysis)
    plots = {"groups": "Groups", "rows": "Patients" if basis.fit.sample.patients == len(basis.fit.p) else "Rows"}
    groups = MisfitSection().compute(basis) if basis.fit.provides(*MisfitSection.needs) else None
    section = (
        MisfitSection()
        if groups and _switch(head, "Residuals of", "residuals of", plots) == "groups"
        else HalfNormalSection()
    )
    if not (blocks := jobs.compute(section.name, lambda: section.answer(analysis).blocks(), section.seconds(basis))):
        return
    said, chart = blocks[0], next(block for block in blocks if isinstance(block, Chart))
    assert isinstance(said, Text)
    _ends(head, chart, "residuals", "residuals tab", "Half-normal plot")
    fixes = [fix for block in blocks if isinstance(block, Actions) for fix in block.fixes]
    _fitted_in(chart, HEIGHT - 44)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False):
        verdict = said.text if groups else f"{fit_verdict(basis).said} {said.text}"
        note(f"{_describe_complete_cases(analysis)} {verdict}".strip())
        show.fix_buttons(fixes[:1], size="small")


def _centres(analysis: Analysis, head: Place) -> None:
    _title(head, "The clusters")
    said, chart, *_ = CentresSection().answer(analysis).blocks()
    assert isinstance(said, Text)
    if isinstance(chart, Chart):
        _ends(head, chart, "risk-factors", "risk factors tab", "Centres")
        plot(replace(chart, height=HEIGHT - 44), small=True)
    note(f"{said.text} A half-normal plot does not apply, as the rows of a cluster share an intercept.")


def _pseudo_r2(analysis: Analysis, head: Place) -> None:
    _title(head, "Pseudo-R²")
    answer = PseudoR2Section().answer(analysis)
    chart = next(block for block in answer.blocks() if isinstance(block, Chart))
    _ends(head, chart, "fit", "fit tab", "Pseudo-R²")
    left, right = st.columns(2)
    with left:
        axis_title = (
            "Mean over the imputed sets" if analysis.result.describe_averaging() else "Lines end at each ceiling"
        )
        marks = [mark for mark in chart.marks if not isinstance(mark, Labels)]  # there is no room for them
        _fitted_in(replace(chart, marks=marks, x=replace(chart.x, title=axis_title)))
    with right:
        section = AddedR2Section()
        if added := jobs.compute(
            section.name, lambda: section.answer(analysis).value, section.seconds(answer.analysis)
        ):
            titles, largest = answer.analysis.result.coding.titles, max(added.values()) or 1
            bars = "".join(
                f'<tr><th scope="row" title="{escape(titles[name])}">{escape(titles[name])}</th>'
                f'<td><span style="width:{100 * value / largest:.0f}%"></span></td><td>{fixed(value, 1)}</td></tr>'
                for name, value in list(added.items())[:MOST_BARS]
            )
            which = f"the top {MOST_BARS} add" if len(added) > MOST_BARS else "each adds"
            st.html(f'<table class="ob-bars"><caption>What {which} to Nagelkerke’s</caption>{bars}</table>')
