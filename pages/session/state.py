"""The only user of st.session_state. The workspace is the truth, and widgets are set from it on every run."""

import gc
import hashlib
import importlib
import secrets
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import streamlit as st

from core.errors import InputError

from .internals import redraw, release_upload, this_tab
from .server import CRASH_MESSAGE, TOKEN, log_crash
from .workspace import COOKIE, KEEP_HOURS, Download, Workspace, workspace_for

MOST_TABS = 4  # whose downloads are kept
LIBRARIES = ("pages.session.work", "pages.display.needs", "clevercsv", "statsmodels.genmod.generalized_linear_model")
_loading = threading.Lock()


def load_libraries() -> None:
    """One thread at a time, because two that import the same packages can each see the other's half done."""
    with _loading:
        _import_once()


@cache
def _import_once() -> None:
    for name in LIBRARIES:
        importlib.import_module(name)
    gc.collect()
    gc.freeze()  # Streamlit collects garbage after every run, and need not walk the libraries each time


def workspace() -> Workspace:
    cookie = st.context.cookies.get(COOKIE)
    if isinstance(cookie, str) and TOKEN.fullmatch(cookie):
        return workspace_for(
            cookie, f"Earlier work is not kept when Oddsboard restarts, or after {KEEP_HOURS:g} idle hours."
        )
    return workspace_for(_tab())  # without cookies, the work lasts as long as the tab's connection


def _tab() -> str:
    return st.session_state.setdefault("tab", secrets.token_hex(12))


def begin_run() -> None:
    st.session_state["keys"] = Counter()
    workspace().tabs.add(this_tab())
    downloads = workspace().downloads
    downloads.pop(_tab(), None)
    downloads[_tab()] = {}
    for old in list(downloads)[:-MOST_TABS]:
        del downloads[old]


def destination() -> str | None:
    """The page that the last click asked for."""
    return st.session_state.pop("go to", None) or workspace().choices.pop("go to", None)


def up_to_date() -> None:
    st.session_state["version"] = workspace().version


def changing() -> None:
    """Refuses a click on a page that another tab has made out of date, since it may undo that tab's work."""
    own = workspace()
    if st.session_state.get("version", own.version) != own.version and own.upload:
        up_to_date()
        raise InputError(
            "out_of_date", "The analysis was changed in another tab.", "This page is now up to date. Choose again."
        )
    own.version += 1
    up_to_date()
    st.session_state["changed"] = True


def update_other_tabs() -> None:
    """After a run that changed the work, so that none of them shows or offers what no longer holds."""
    if st.session_state.pop("changed", False):
        redraw(workspace().tabs - {this_tab()})


def saver(study: Any) -> Callable[[], None]:
    """What a download of the analysis calls, from outside any run, so that the page stops calling it unsaved."""
    own, tab = workspace(), this_tab()

    def saved() -> None:
        was_unsaved, own.saved = own.saved != study, study
        redraw([tab] * was_unsaved)

    return saved


def job_in_hand() -> list[Any]:
    """This tab's long job, while it runs. One that is still there at the next run was interrupted."""
    return st.session_state.setdefault("job", [])


def offer(name: str, make: Callable[[], bytes]) -> str:
    """The relative address at which this browser, and no other, can fetch a file."""
    key = fresh_key(f"download {name}")
    workspace().downloads.setdefault(_tab(), {})[key] = Download(name, make)
    return f"download/{_tab()}-{key}"


def kept[Value](kind: str, key: object, make: Callable[[], Value], most: int = 1) -> Value:
    """A derived result, cached for this browser alone. The oldest of its kind goes before a new one is made."""
    results = workspace().results.setdefault(kind, {})
    found = results.pop(key, None)
    if found is None:
        for old in list(results)[: max(0, len(results) - most + 1)]:
            results.pop(old, None)
        found = make()
    results[key] = found
    return found


def peek(kind: str, key: object) -> Any:
    return workspace().results.get(kind, {}).get(key)


def guarded(action: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """A widget's callback, whose refusal is shown on the next run and changes nothing."""

    def run() -> None:
        try:
            action(*arguments)
        except InputError as error:
            workspace().message = error.again()
        except Exception as error:
            log_crash(error)
            workspace().message = InputError("crash", CRASH_MESSAGE, "")

    return run


def bound(
    widget: Callable[..., Any], label: Any, key: str, value: Any, change: Callable[..., object], /, **options: Any
) -> Any:
    """A widget that shows `value`, and calls `change` with what the user makes of it.

    `options` may map each choice to its label.
    """
    if isinstance(names := options.get("options"), Mapping):
        options |= {"options": list(names), "format_func": names.get}
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    return widget(label, key=key, on_change=guarded(lambda: change(st.session_state[key])), **options)


def choice(widget: Callable[..., Any], label: Any, key: str, default: Any, /, **options: Any) -> Any:
    """A widget for a choice of view, which survives a change of page and a reload."""
    choices = workspace().choices
    value = choices.get(key, default)
    if "options" in options and isinstance(value, list):
        value = [each for each in value if each in options["options"]]
    elif "options" in options and value not in options["options"]:
        value = default
    return bound(widget, label, key, value, lambda new: choices.update({key: new}), **options)


def view(widget: Callable[..., Any], label: str, key: str, options: Collection[Any], **more: Any) -> Any:
    """A `choice` among some options, of which the first is the default."""
    return choice(widget, label, key, next(iter(options)), options=options, **more)


def tabs(key: str, labels: list[str]) -> tuple[str, Any]:
    """The open tab's label and container. Only its code needs to run."""
    choices = workspace().choices
    current = choices[key] if choices.get(key) in labels else labels[0]
    # The browser keeps the open tab's position, so other tabs must be another widget.
    containers = bound(st.tabs, labels, f"{key} {labels}", current, lambda new: choices.update({key: new}))
    return current, containers[labels.index(current)]


def unfolding(widget: Callable[..., Any], label: str, key: str, **options: Any) -> Any:
    """A popover or an expander, if it is open. Only then does its code need to run."""
    place = widget(label, key=f"unfolded {key}", on_change="rerun", **options)
    return place if place.open else None


def on_event(key: str, action: Callable[[Any], object]) -> Callable[[], None]:
    """The callback of a chart with that key."""
    return guarded(lambda: action(st.session_state[key]))


def file_input(label: str, key: str, receive: Callable[[str, bytes], object], **options: Any) -> None:
    """An uploader that hands its file over and then lets go of it."""
    turn = st.session_state.setdefault(f"{key} turn", 0)

    def take() -> None:
        if file := st.session_state[f"{key} {turn}"]:
            st.session_state[f"{key} turn"] += 1
            release_upload(file.file_id)
            receive(file.name, file.getvalue())

    st.file_uploader(label, key=f"{key} {turn}", on_change=guarded(take), **options)


def grid(key: str, columns: list[str], version: object, **options: Any) -> list[list[Any]]:
    """An editable table whose rows outlast a reload and a change of its headings, which `version` stands for."""
    choices, own = workspace().choices, f"{key} {version}"
    if own not in st.session_state:  # the widget is new, and keeps its edits as changes to these rows
        rows = choices.get(key) or [{}] * 4
        st.session_state[f"{key} start"] = {name: [row.get(name) for row in rows] for name in columns}
    cells = st.data_editor(st.session_state[f"{key} start"], key=own, **options)
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    choices[key] = [dict(zip(columns, row, strict=True)) for row in rows]
    return rows


def clear() -> None:
    workspace().end("The data were cleared, as you asked.", but=this_tab())
    for key in [key for key in st.session_state if key != "tab"]:
        del st.session_state[key]
    st.session_state["go to"] = "data"  # this tab alone
    gc.collect()


def fresh_key(about: str) -> str:
    """A key for a widget that may appear more than once in a run, and the same key again on the next run."""
    times = st.session_state["keys"]
    times[about] += 1
    return hashlib.sha256(f"{about} {times[about]}".encode()).hexdigest()[:20]
