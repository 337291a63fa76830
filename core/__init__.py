"""Oddsboard's Python API. docs/python-api.md describes it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import Results, analyse, predict
    from .errors import Finding, InputError

__version__ = "0.3.0"
__all__ = ["Finding", "InputError", "Results", "analyse", "predict"]


def __getattr__(name: str) -> Any:
    """The API loads on first use, so that the dashboard's first screen does not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".errors" if name in ("Finding", "InputError") else ".api", __name__), name)
