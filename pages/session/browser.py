"""Opens the dashboard in the default browser at startup, which Streamlit does not do for an `st.App`."""

import logging
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from .internals import get_startup_url


@asynccontextmanager
async def open_browser_on_startup(_app: st.App) -> AsyncIterator[None]:
    """The app's lifespan. Streamlit's socket is already listening on its final port, so no request is refused."""
    if url := get_startup_url():
        # webbrowser.open can block until the browser exits, so it must not run on the event loop.
        threading.Thread(target=_open_browser, args=(url,), name="open browser", daemon=True).start()
    yield


def _open_browser(url: str) -> None:
    try:
        is_open = webbrowser.open(url)
    except webbrowser.Error, OSError, ValueError:  # ValueError: BROWSER is not a valid command line
        is_open = False
    if not is_open:
        logging.getLogger("oddsboard").warning("Could not start a browser. Open %s manually.", url)
