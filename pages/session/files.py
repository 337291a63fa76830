"""Opening a file, an example, a saved analysis or a saved model, without losing the work in hand."""

from contextlib import suppress

from core.errors import InputError
from core.examples import Example
from core.sections.prediction.risk_model import RiskModel
from core.study.project import is_project, joined_files, open_project
from core.study.revision import gone_columns, stamped
from core.study.study import Study

from . import state
from .work import as_upload, has_choices, read, ready_analysis, set_study, study
from .workspace import Upload

MOST_ANALYSIS_BYTES = 20 * 2**20
KEPT_FOR_A_STUDY = ("validation file", "file to score", "sections")  # when its file is corrected
KEPT_ALWAYS = ("typed event", "typed factors", "typed counts", "set aside")


def open_file(file: Upload, start: Study) -> None:
    """A file that cannot be read waits beside the current work, so that the user can settle it."""
    workspace = state.workspace()
    has_work = bool(workspace.upload and workspace.upload.origin != "example" and has_choices(study()))
    set_aside = _in_hand() if has_work else workspace.choices.get("set aside")
    try:
        dataset = read(file, start)
        start = start.spelled_as(dataset.columns)
    except InputError as error:
        workspace.refused = (file, start, error.again())
        return
    # An example, or a file that was opened by mistake, does not take the place of earlier work.
    earlier = workspace.previous
    is_worth_more = earlier and earlier[0].origin != "example" and has_choices(earlier[1]) and not has_work
    previous = earlier if is_worth_more else (workspace.upload, study()) if workspace.upload else None
    same_study = start.question.outcome and start.question.outcome == study().question.outcome
    keys = (*KEPT_ALWAYS, *(KEPT_FOR_A_STUDY if same_study else ()))
    choices, model = {key: workspace.choices[key] for key in keys if key in workspace.choices}, workspace.model
    is_saved = start == workspace.waiting or file.origin == "example"
    beside = workspace.beside  # the same dictionary, which what has just been read refers to
    wanted = {*joined_files(start), *(joined_files(previous[1]) if previous else ())}
    for name in set(beside) - wanted:
        del beside[name]
    workspace.clear()
    workspace.beside = beside
    workspace.upload, workspace.previous, workspace.model = file, previous, model
    workspace.choices = {**choices, "calculator model": "live", "set aside": set_aside}
    workspace.study = start.changed(reading={"sheet": dataset.reading.sheet})
    workspace.saved = workspace.study if is_saved else None
    state.kept("read", (file.name, file.digest, workspace.study.data.reading), lambda: dataset)
    state.up_to_date()


def _in_hand() -> Study:
    """With the columns of its file, by which a corrected one is known."""
    with suppress(InputError):
        if not gone_columns(study(), read()):
            return stamped(study(), read(), ready_analysis())
    return study()


def open_corrected(file: Upload) -> None:
    open_file(file, state.workspace().waiting or carried_over(file))


def carried_over(file: Upload) -> Study:
    """A corrected file keeps the analysis of the last one like it. Any other file starts afresh."""
    workspace = state.workspace()
    has_work = workspace.upload and workspace.upload.origin != "example" and has_choices(study())
    for earlier in filter(None, (_in_hand() if has_work else None, workspace.choices.get("set aside"))):
        if start := _if_like(earlier, file):
            return start
    return Study()


def _if_like(earlier: Study, file: Upload) -> Study | None:
    old = set(earlier.provenance.columns if earlier.provenance else earlier.required)
    # Row numbers and separators belong to the old file.
    own = dict.fromkeys(("encoding", "separator", "decimal", "header_row", "first_row", "last_row", "hidden_rows"))
    start = earlier.changed(reading=own)
    any_sheet = start.changed(reading={"sheet": None})
    for attempt in [any_sheet] if start == any_sheet else [start, any_sheet]:
        with suppress(InputError):
            return attempt if len(old & set(read(file, attempt).columns)) >= len(old) / 2 else None
    return any_sheet  # it cannot be read yet, and settling that must not cost the analysis


def open_example(example: Example) -> None:
    file = as_upload(example.data.name, example.data.read_bytes(), "example")
    open_file(file, Study.from_json(example.analysis.read_bytes(), example.analysis.name))


def receive(name: str, data: bytes) -> None:
    """Take whatever was dropped on the Data page: data, a saved analysis or a saved model."""
    workspace = state.workspace()
    if is_project(name, data):
        project = open_project(name, data)
        uploads = {each: as_upload(each, content) for each, content in project.files.items()}
        workspace.beside |= {each: file for each, file in uploads.items() if each != project.data}
        workspace.results.clear()
        workspace.waiting = project.study
        open_file(uploads[project.data], workspace.waiting)
    elif name in joined_files(study()):
        add_beside(name, data)
    elif not name.lower().endswith(".json") or len(data) > MOST_ANALYSIS_BYTES:
        open_corrected(as_upload(name, data))
    elif b'"oddsboard_model"' in data:
        open_model(name, data)
        workspace.choices["go to"] = "calculator"
    else:
        saved = workspace.waiting = Study.from_json(data, name)
        with suppress(InputError):  # if it is not an analysis of the open file, it waits for its own
            if workspace.upload and len(gone_columns(saved, read(of=saved))) < max(1, len(saved.required) / 2):
                set_study(saved)
                workspace.waiting, workspace.saved = None, study()
                workspace.choices.pop("sections", None)  # the screen then shows the saved analysis's own


def add_beside(name: str, data: bytes) -> None:
    """A file to join, or a corrected copy of one."""
    workspace = state.workspace()
    workspace.beside[name] = as_upload(name, data)
    workspace.results.clear()
    if name in joined_files(study()):
        workspace.saved = None
        state.changing()


def open_model(name: str, data: bytes) -> None:
    state.workspace().model = RiskModel.from_json(data, f"the saved model {name}")
    state.workspace().choices["calculator model"] = "saved"
