"""What surrounds every page, light enough for the first screen: page addresses, style and safe text."""

import re
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Literal

import streamlit as st

import core
from core.analysis import QUESTION_CODES
from core.errors import InputError

from ..session import state

HERE = Path(__file__).parent
# Each page's group, file, title and icon. Its address is its key.
PAGES = {
    "data": ("Start", "01_data.py", "Data", "table"),
    "dashboard": ("Start", "02_dashboard.py", "Dashboard", "dashboard"),
    "fit": ("Check", "03_fit.py", "Fit", "show_chart"),
    "residuals": ("Check", "04_residuals.py", "Residuals", "scatter_plot"),
    "review": ("Check", "05_review.py", "Review", "fact_check"),
    "risk-factors": ("Explore", "06_risk_factors.py", "Risk factors", "list_alt"),
    "compare": ("Explore", "07_compare.py", "Compare", "compare_arrows"),
    "performance": ("Predict", "08_performance.py", "Performance", "speed"),
    "calculator": ("Predict", "09_calculator.py", "Calculator", "calculate"),
    "report": ("Share", "10_report.py", "Report", "description"),
}


class Halt(Exception):
    """The page has said why it cannot go on. Unlike st.stop, this lets the sidebar finish."""


def page(key: str) -> st.Page:
    """The study's question names one page, and keeps those of prediction out of the way."""
    (group, file, title, icon), own = PAGES[key], state.workspace()
    is_hidden = group == "Predict" and not own.model and not (own.study and own.study.predicts)
    return st.Page(
        HERE.parent / file,
        title=findings_title() if key == "risk-factors" else title,
        icon=f":material/{icon}:",
        url_path=key,
        default=key == "data",
        visibility="hidden" if is_hidden else "visible",
    )


def findings_title() -> str:
    study = state.workspace().study
    if not study or study.question.kind == "factors":
        return "Risk factors"
    return "Treatment" if study.question.is_trial else "Exposure" if study.question.kind == "exposure" else "Predictors"


def link_to(key: str, label: str = "") -> None:
    st.page_link(page(key), label=label or f"Go to {page(key).title}", icon=":material/arrow_forward:")


def apply_style() -> None:
    sheets = (Path(core.__file__).parent / "render" / "blocks.css", HERE / "style.css")
    st.html(f"<style>{''.join(sheet.read_text(encoding='utf-8') for sheet in sheets)}</style>")
    with st.container(key="script"):
        scripts = "".join((HERE / name).read_text(encoding="utf-8") for name in ("copy.js", "touch.js"))
        st.html(f"<script>{scripts}</script>", unsafe_allow_javascript=True)


def md(text: str) -> str:
    """Text that stays text where Streamlit reads Markdown."""
    # An invisible joiner also defeats the emoji, icon, arrow and link rules, which run after escapes are undone.
    joined = re.sub(r":(?=\S)|@|(?<=www)(?=\.)|(?<=[<>~-])(?=[-=>])", "\\g<0>\u2060", text)
    return re.sub(r"[\\`*_\[\]<>$~|#&]|^[-+]|(?<=\d)[.)](?= )", r"\\\g<0>", joined)


def note(text: str, width: Literal["stretch", "content"] = "stretch") -> None:
    st.html(f'<p class="ob-note">{escape(text)}</p>', width=width)


def download_html(label: str, name: str, make: Callable[[], bytes], style: str = "button", described: str = "") -> str:
    about = f' aria-label="{escape(f"{label}: {described}")}"' if described else ""
    return f'<a class="ob-{style}" href="{state.offer(name, make)}" download{about}>{escape(label)}</a>'


def download(label: str, name: str, make: Callable[[], bytes], style: str = "button") -> None:
    st.html(download_html(label, name, make, style), width="content")


def refusal(error: InputError) -> None:
    box, icon = (st.warning, "help") if error.code in QUESTION_CODES else (st.error, "block")
    box(f"**{md(error.problem)}** {md(error.remedy)}", icon=f":material/{icon}:")


def file_name(title: str) -> str:
    """Short enough for any disk. A long title loses its middle, since its end tells it from its like."""
    name = "-".join(re.findall(r"\w+", title.lower()))
    return (name if len(name) <= 80 else f"{name[:45]}-{name[-34:]}") or "oddsboard"
