"""Small tools that every layer uses: the array type, remembered results, progress and threads."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from pkgutil import resolve_name
from typing import Any, Concatenate

from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Array = NDArray[Any]
Listener = Callable[[str, float], None]
PARALLEL_ROWS, PARTS = 100_000, 4
REMEMBERED = 32  # results kept for each function and object

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def remembered[Owner, **Arguments, Result](
    function: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Result]:
    """Keep a function's latest results on its first argument, so that they live and die with that frozen object."""
    slot = f"{function.__module__}.{function.__qualname__}"

    @wraps(function)
    def recall(owner: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        results: dict[Any, Result] = vars(owner).setdefault(slot, {})
        key = (args, tuple(kwargs.items()))
        if key in results:
            return results[key]
        result = results[key] = function(owner, *args, **kwargs)
        if len(results) > REMEMBERED:
            del results[next(iter(results))]
        return result

    return recall


@contextmanager
def watching(listener: Listener | None) -> Iterator[None]:
    """Tell `listener` the task and share done as slow work goes on. An exception from it cancels the work."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report_progress(task: str, done: float) -> None:
    if listener := _listener.get():
        listener(task, done)


def tracked[Result](items: Sequence[Result], task: str) -> Iterator[Result]:
    for position, item in enumerate(items):
        report_progress(task, position / len(items))
        yield item


def blocks(length: int, size: int) -> list[slice]:
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def side_by_side[Owner, Result](function: Callable[[Owner], Result], items: Iterable[Owner], rows: int) -> list[Result]:
    """`function` of each item, on several cores when the items have enough rows. NumPy and Arrow release the GIL."""
    if rows < PARALLEL_ROWS:
        return list(map(function, items))
    # BLAS's own threads would fight these for the same cores.
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(min(PARTS, os.cpu_count() or 1)) as pool:
        return list(pool.map(function, items))


def registered(package: str | None, *names: str) -> tuple[Any, ...]:
    """The classes that a registry lists, each as "module:Class" within its package."""
    return tuple(resolve_name(f"{package}.{name}") for name in names)
