"""All that we use of Streamlit and Starlette beyond their documented interfaces."""

from collections.abc import Iterable

import plotly.io
from starlette.formparsers import MultiPartParser
from streamlit import config, runtime
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.web.server import server_util

from core import limits

Place = DeltaGenerator


def keep_uploads_in_memory() -> None:
    """Starlette would write any upload over 1 MB to a temporary file."""
    MultiPartParser.spool_max_size = 2 * limits.FILE_BYTES


def get_startup_url() -> str | None:
    """Return the URL that Streamlit's plain server would open in a browser, or None if it would open none.

    It is also None under an external ASGI server, whose address Streamlit does not know.
    """
    if config.get_option("server.headless") or config._server_mode not in ("starlette-app", "starlette-app-direct"):
        return None
    if config.is_manually_set("browser.serverAddress"):
        return server_util.get_url(config.get_option("browser.serverAddress"))
    return server_util.get_url(server_util.get_display_address(config.get_option("server.address") or "localhost"))


def release_upload(file_id: str) -> None:
    """Streamlit would hold every upload until the tab closes."""
    if context := get_script_run_ctx():
        context.uploaded_file_mgr.remove_file(context.session_id, file_id)  # type: ignore[attr-defined]


def forget_old_widgets() -> None:
    """Streamlit keeps the callback of every widget that it ever drew, and with it the data that the callback holds."""
    if (context := get_script_run_ctx()) and "keys" in context.session_state:  # asking ends a run that is superseded
        known, drawn = (
            context.session_state._state._new_widget_state.widget_metadata,
            context.shared.widget_ids_this_run,
        )
        for old in [each for each in known if each not in drawn]:
            del known[old]


def this_tab() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def is_open(tab: str) -> bool:
    return runtime.exists() and runtime.get_instance().is_active_session(tab)


def idle_tabs() -> set[str]:
    """Those that are connected and have never run a page."""
    tabs = runtime.get_instance()._session_mgr.list_active_sessions() if runtime.exists() else ()
    return {each.session.id for each in tabs if not each.script_run_count and not each.session._scriptrunner}


def redraw(tabs: Iterable[str | None]) -> None:
    """Runs the page that each tab is on, with no click in it."""
    for tab in tabs if runtime.exists() else ():
        server = runtime.get_instance()
        if tab and (found := server._session_mgr.get_active_session_info(tab)):
            session = found.session
            server._get_async_objs().eventloop.call_soon_threadsafe(session.request_rerun, session._client_state)


def theme_colours() -> tuple[str, ...]:
    """Placeholders that the browser swaps for the theme's colours, so that a chart follows light and dark at once."""
    return plotly.io.templates["streamlit"].layout.colorway
