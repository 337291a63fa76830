"""Always in view: the file, the event, the rows used and the open cautions."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from html import escape
from pathlib import Path

import streamlit as st

from core.analysis import Analysis
from core.data.dataset import Dataset
from core.errors import InputError, counted
from core.study.project import SUFFIX, Project, joined_files
from core.study.revision import stamped
from core.study.study import Study

from ..session import state, work
from .frame import download_html, file_name, md, note


def status_html() -> str:
    lines = [f"<b>{escape(work.upload().name)}</b>"]
    if analysis := work.ready_analysis():
        sample = analysis.result.sample
        lines.append(escape(f"{analysis.event}: {sample.event_count:,} of {sample.patients:,}"))
        lines.append(f"{len(sample.events):,} of {counted(analysis.dataset.rows_read, 'row')} used")
    else:
        lines.append("No model fitted")
    return f'<div class="ob-status">{"".join(f"<p>{line}</p>" for line in lines)}</div>'


def cautions_and_saving() -> None:
    analysis = work.ready_analysis()
    if cautions := [finding for finding in (analysis.findings if analysis else ()) if finding.severity == "caution"]:
        with st.popover(counted(len(cautions), "caution"), icon=":material/warning:"):
            for finding in cautions:
                st.markdown(md(f"{finding.message} {finding.remedy}"))
    with suppress(InputError):
        study, file, beside = work.study(), work.upload(), state.workspace().beside
        saving = partial(_saving, study, work.read(), analysis, state.saver(study))
        files = {file.name: file.data, **{name: beside[name].data for name in joined_files(study) if name in beside}}
        name = f"{file_name(Path(file.name).stem)}-with-patient-data{SUFFIX}"
        links = (
            download_html("Save project", name, lambda: Project(file.name, files, saving()).to_bytes()),
            download_html("Save analysis", "analysis.json", lambda: saving().to_json().encode(), "small"),
        )
        st.html('<div class="ob-saving">{}<p>It holds patient data. {} for the choices alone.</p></div>'.format(*links))
    if work.is_unsaved():
        note("Not saved yet" if state.workspace().saved is None else "Changed since it was saved")


def _saving(study: Study, read: Dataset, analysis: Analysis | None, saved: Callable[[], None]) -> Study:
    saved()
    return stamped(study, read, analysis)


def undo_button() -> None:
    st.button(
        "Undo",
        icon=":material/undo:",
        type="tertiary",
        on_click=state.guarded(work.undo),
        disabled=not state.workspace().history,
        help="Take back the last change to the analysis.",
    )
