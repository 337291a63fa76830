"""One browser's work. It lives in memory only, is found by that browser's cookie, and is dropped when idle."""

import os
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from core.errors import InputError

from .internals import idle_tabs, is_open, redraw

if TYPE_CHECKING:  # the first screen must not wait for pandas
    from core.sections.prediction.risk_model import RiskModel
    from core.study.study import Study

COOKIE = "oddsboard"
KEEP_HOURS = float(os.environ.get("ODDSBOARD_KEEP_HOURS", "8"))
SERVER_MB = float(os.environ.get("ODDSBOARD_SERVER_MB", "2500"))  # of all the files that all browsers hold
CLOSED_SECONDS = 120  # after which a closed browser's results, which can be worked out again, are let go


@dataclass(frozen=True, eq=False)
class Upload:
    name: str
    data: bytes = field(repr=False)
    digest: str
    origin: str = "file"  # or "example", "pasted" or "typed"


@dataclass(frozen=True)
class Download:
    name: str
    make: Callable[[], bytes]


@dataclass
class Workspace:
    upload: Upload | None = None
    beside: dict[str, Upload] = field(default_factory=dict)  # the files that are joined to it, by name
    study: Study | None = None
    saved: Study | None = None  # as it was last saved or opened
    history: list[Study] = field(default_factory=list)
    previous: tuple[Upload, Study] | None = None  # the work before the current file
    refused: tuple[Upload, Study, InputError] | None = None  # a file that could not be read yet
    waiting: Study | None = None  # a saved analysis that was opened before its data
    model: RiskModel | None = None  # a saved model that was opened
    message: InputError | None = None  # why the last choice was not taken
    ended: str = ""  # why the work that was here has gone
    choices: dict[str, Any] = field(default_factory=dict)  # of tabs, views and the like
    results: dict[str, dict[object, Any]] = field(default_factory=dict)
    downloads: dict[str, dict[str, Download]] = field(default_factory=dict)  # for each open tab
    tabs: set[str] = field(default_factory=set)  # Streamlit's sessions
    version: int = 0  # rises with each change of the file or the analysis
    used: float = field(default_factory=time.monotonic)

    def clear(self) -> None:
        vars(self).update(vars(Workspace(tabs=self.tabs, version=self.version + 1)))

    def end(self, why: str, but: str | None = None) -> None:
        """Takes the results off every screen that shows them, `but` that of the tab which is drawing already."""
        self.clear()
        self.ended = why
        redraw(self.tabs - {but})


_workspaces: dict[str, Workspace] = {}
_uploads: weakref.WeakSet[Upload] = weakref.WeakSet()
_lock = threading.Lock()


def workspace_for(token: str, ended: str = "") -> Workspace:
    """`ended` is said if there is none yet."""
    with _lock:
        found = _workspaces.get(token) or _workspaces.setdefault(token, Workspace(ended=ended))
        found.used = time.monotonic()
        return found


def existing_workspace(token: str) -> Workspace | None:
    return _workspaces.get(token)


def admitted(upload: Upload) -> Upload:
    """Past the server's limit a new file is refused, and nobody's work is dropped to make room."""
    with _lock:
        if upload.origin == "file" and sum(len(each.data) for each in (*_uploads, upload)) > SERVER_MB * 1e6:
            raise InputError(
                "server_full",
                f"{upload.name} was not opened: this server holds {SERVER_MB:,.0f} MB of files at most, and is full.",
                "Clear data that you no longer need, try again later, or ask for the limit to be raised.",
            )
        _uploads.add(upload)
    return upload


def tidy_up() -> None:
    with _lock:
        idle = {token: (each, time.monotonic() - each.used) for token, each in _workspaces.items()}
    for token, (workspace, seconds) in idle.items():
        workspace.tabs = set(filter(is_open, list(workspace.tabs)))
        if seconds > KEEP_HOURS * 3600 and not workspace.tabs:
            _workspaces.pop(token).clear()
        elif seconds > KEEP_HOURS * 3600 and (workspace.upload or workspace.model or workspace.refused):
            workspace.end(f"The data were cleared after {KEEP_HOURS:g} idle hours.")
        elif seconds > CLOSED_SECONDS and not workspace.tabs:
            workspace.results, workspace.downloads = {}, {}


def _silent_tabs() -> set[str]:
    """A tab that was open through a restart connects again without asking for its page, and still shows the old."""
    with _lock:
        known = {tab for each in _workspaces.values() for tab in list(each.tabs)}
    return idle_tabs() - known


def keep_tidy() -> None:
    """For as long as the server runs."""
    silent: set[str] = set()
    while True:
        time.sleep(min(1.5, KEEP_HOURS * 900))
        with suppress(RuntimeError):  # a tab came or went meanwhile, and the next round will do
            tidy_up()
            earlier, silent = silent, _silent_tabs()
            redraw(silent & earlier)
