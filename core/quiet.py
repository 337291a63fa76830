"""Silencing a library's warnings in one thread.

`warnings.catch_warnings` swaps the filters of the whole process, so two threads can leave every warning off for good.
This adds one filter, which matches only while the current thread is inside `quietly`.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_quiet = ContextVar("is_quiet", default=False)


class _MatchesWhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _is_quiet.get()


class _Silenced(Warning, metaclass=_MatchesWhileQuiet):
    pass


@contextmanager
def quietly() -> Iterator[None]:
    if not warnings.filters or warnings.filters[0][2] is not _Silenced:
        warnings.simplefilter("ignore", _Silenced)
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)
