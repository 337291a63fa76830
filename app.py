"""Oddsboard's entry point: `streamlit run app.py`."""

import streamlit as st

from pages.session.browser import open_browser_on_startup
from pages.session.server import MIDDLEWARE, report_crash

app = st.App(
    "pages/navigation.py", lifespan=open_browser_on_startup, middleware=MIDDLEWARE, on_script_error=report_crash
)
