"""The current file and analysis: changing them, and deriving results from them."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from core.analysis import QUESTION_CODES, Analysis, analyse_prepared
from core.data.dataset import Dataset
from core.data.read import read_bytes
from core.data.steps.rows import fingerprint_keys
from core.design.plan import Plan
from core.errors import Fix, InputError
from core.sections.cost import fitting
from core.study.remedies import is_answer, workable
from core.study.revision import require_whole
from core.study.study import Study

from . import state
from .workspace import Upload, admitted

MOST_UNDO = 100
CHECKED_SECONDS = 3
LARGE_ROWS = 100_000  # past this only one analysis is kept in memory


def study() -> Study:
    return state.workspace().study or Study()


def upload() -> Upload:
    if found := state.workspace().upload:
        return found
    raise InputError("no_file", "No file is open.", "Open one on the Data page.")


def as_upload(name: str, data: bytes, origin: str = "file") -> Upload:
    return admitted(Upload(name, data, hashlib.sha256(data).hexdigest(), origin))


def read(file: Upload | None = None, of: Plan | None = None, kind: str = "read") -> Dataset:
    """The file as read, before any preparation."""
    file, of = file or upload(), of or study()
    key = (file.name, file.digest, of.data.reading)
    if found := state.peek(kind, key):
        return found
    beside = partial(_file_beside, state.workspace().beside)
    # Before the old one goes, in case it is refused.
    fresh = read_bytes(file.data, file.name, of.data.reading, of.required, beside)
    return state.kept(kind, key, lambda: fresh)


def _file_beside(files: dict[str, Upload], name: str) -> bytes:
    if name not in files:
        raise InputError("no_such_file", f"The analysis uses {name}, which is not open.", "Add it here.", file=name)
    return files[name].data


def prepared(of: Study | None = None) -> Dataset:
    of = of or study()
    key = (upload().name, upload().digest, of.data.model_dump_json())
    require_whole(of, read(of=of))
    return state.kept(
        "prepared", key, lambda: of.data.apply(read(of=of)), most=4 if len(read(of=of).rows) < LARGE_ROWS else 2
    )


def analysis_key(of: Study | None = None) -> tuple[str, str, str]:
    return upload().name, upload().digest, (of or study()).plan.model_dump_json()


def analysis(of: Study | None = None) -> Analysis:
    plan, dataset = (of or study()).plan, prepared(of)
    most = 4 if len(dataset.rows) < LARGE_ROWS else 2 if of else 1
    return state.kept("analysis", analysis_key(of), lambda: analyse_prepared(dataset, plan), most)


def ready_analysis() -> Analysis | None:
    """The analysis if it has been fitted already."""
    return state.peek("analysis", analysis_key()) if state.workspace().upload else None


def set_study(new: Study) -> None:
    workspace = state.workspace()
    try:
        new = new.spelled_as(read(of=new).columns)
    except InputError as error:  # the reading stays as it was, so an answer must bring along what was tried
        tried = dict(new.data.reading)
        error.fixes = tuple(
            Fix(each.label, {"reading": tried | dict(each.changes.get("reading", {}))}) for each in error.fixes
        )
        sheet = new.data.reading.sheet
        raise error.again(f"The sheet “{sheet}” is not open yet. " * (sheet != study().data.reading.sheet)) from None
    if new != study():
        state.changing()
        workspace.history = [*workspace.history[-MOST_UNDO:], study()]
        workspace.study = new


def has_choices(of: Study) -> bool:
    return not set(of.to_keys()) <= {"reading"}


def is_unsaved() -> bool:
    return has_choices(study()) and study() != state.workspace().saved


def change(**changes: Any) -> None:
    set_study(study().changed(**changes))


def change_column(name: str, **options: Any) -> None:
    change(columns={name: options})


def offered(fixes: Iterable[Fix]) -> list[Fix]:
    return workable(study(), ready_analysis(), fixes)


def apply(fix: Fix) -> None:
    """A remedy that would cost the model is not taken, where that is quick to find out."""
    new = study().fixed(fix)
    is_of_model = ready_analysis() and new.data == study().data and not is_answer(fix)
    if is_of_model and fitting(prepared(), new) < CHECKED_SECONDS:
        try:
            analysis(new)
        except InputError as error:
            if error.code not in QUESTION_CODES:  # the page asks those
                raise error.again("Nothing was changed, because that would leave no model. ") from None
    set_study(new)


def with_step(step: dict[str, Any]) -> Study:
    """A step that cannot be taken is refused, not recorded."""
    new = study().with_step(step)
    try:
        prepared(new)
    except InputError:  # a later step names a level that this one renames, so it must come after that
        new = new.changed(steps=[*study().to_keys().get("steps", ()), step])
        prepared(new)
    return keeping_references(new) if step["step"] in ("include", "exclude") else new


def keeping_references(new: Study) -> Study:
    if fitted := ready_analysis():
        # Leaving rows out may change the commonest level, and must not turn an odds ratio over.
        references = {name: {"reference": each.reference} for name, each in fitted.settled.items() if each.reference}
        new = new.changed(settled=references)
    return new


def excluding(rows: Sequence[int], reason: str) -> Study:
    return with_step(
        {"step": "exclude", "rows": list(rows), "reason": reason.strip(), **fingerprint_keys(read(), rows)}
    )


def undo() -> None:
    workspace = state.workspace()
    if workspace.history:
        state.changing()
        workspace.study = workspace.history.pop()
