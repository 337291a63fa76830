"""Under each table and figure, the choice of where in the paper it goes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

import streamlit as st

from core.analysis import Analysis
from core.present.blocks import Block, Exhibit, keyed
from core.render.paper.parts import paper_of
from core.sections.registry import SECTIONS
from core.sections.section import Answer, Place, Section

from ..session import looking, state, work
from . import show
from .frame import md, note

PLACES: dict[Place, str] = {"manuscript": "Manuscript", "supplement": "Supplement", "neither": "Neither"}


def blocks(answer: Answer, every: Sequence[Block], shown: Iterable[Block] | None = None) -> None:
    """`every` is all of the answer's blocks, of which some may be `shown`."""
    exhibits, section, study = keyed(every), answer.section, work.study()
    in_report = study.report.section(section.name, study.question.kind)
    usual = usual_places(answer.analysis, section)
    lead = "In the paper"
    if in_report not in (None, section):
        lead = "The paper does not use the settings that you are trying here."
    elif usual.get("table1") == "neither" and section.shown_in:
        lead = f"The paper has these rows under “{SECTIONS[section.shown_in].title}”. On their own"

    def choice(exhibit: Exhibit) -> None:
        key = next(key for key, each in exhibits.items() if each is exhibit)
        # With other settings it may be in the paper in another form, so no place is shown as its own.
        place = study.report.place(section, key, usual) if in_report == section else None if in_report else "neither"
        with st.container(horizontal=True, vertical_alignment="center", key=f"placing {state.fresh_key('placing')}"):
            note(lead if key == "table1" or in_report != section else "In the paper", "content")
            control(section, key, exhibit.title, place, exhibits, usual, in_report == section)

    show.blocks(every if shown is None else shown, choice if section.applies(answer.analysis) else None)


def usual_places(analysis: Analysis, section: Section) -> Mapping[str, Place]:
    return section.places(analysis, paper_of(work.analysis(), work.study()))


def control(
    section: Section,
    key: str,
    title: str,
    place: Place | None,
    keys: Collection[str],
    usual: Mapping[str, Place],
    is_in: bool = True,
) -> None:
    """A look at other settings has a widget of its own, so that its “Neither” cannot pass for a choice."""
    state.bound(
        st.segmented_control,
        md(f"Place of {title}"),
        f"{'place' if is_in else 'offer'} {section.name}.{key}",
        place,
        partial(_move, section, key, keys, usual),
        options=PLACES,
        required=True,
        label_visibility="collapsed",
    )


def _move(section: Section, key: str, keys: Collection[str], usual: Mapping[str, Place], place: Place) -> None:
    """A section joins the paper with the one exhibit that was chosen, and leaves it with its last."""
    study, name = work.study(), section.name
    before = study.report.section(name, study.question.kind)
    places = {each: study.report.place(section, each, usual) if before else "neither" for each in keys} | {key: place}
    left_out = [each for each in study.report.leave_out if each not in (name, section.part)]
    holds_others = any(kind.part == name for kind in SECTIONS.values())
    if set(places.values()) == {"neither"} and section.in_paper != "always" and not holds_others:
        looking.keep(section)
        without = study.changed(
            sections={name: None}, report={"places": {f"{name}.{each}": None for each in keys}, "leave_out": left_out}
        )
        is_usual = without.report.section(name, study.question.kind)
        work.set_study(without.changed(report={"leave_out": [*left_out, name]}) if is_usual else without)
        return
    own = {f"{name}.{each}": None if at == usual.get(each, "supplement") else at for each, at in places.items()}
    asked = {name: section} if section != before and section.has_key else {}
    work.change(sections=asked, report={"places": own, "leave_out": left_out})
    looking.follow_report(name)


def offer(section: Section, label: str) -> None:
    """For a section that is planned, not just looked at: one click puts what is on screen into the paper."""
    if work.study().report.section(section.name, work.study().question.kind) != section:
        st.button(label, type="primary", on_click=_adopt, args=(section,))


def _adopt(section: Section) -> None:
    work.change(sections={section.name: section})
    looking.follow_report(section.name)
