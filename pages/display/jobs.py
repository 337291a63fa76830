"""Work that may be slow or refused: it shows progress, can be cancelled, and asks first if it is long."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from core.common import watching
from core.errors import Fix, InputError
from core.present.blocks import Block

from ..session import state, work
from .frame import refusal
from .show import blocks, fixes

QUIET_SECONDS, LONG_SECONDS, ASK_FIRST_SECONDS = 0.5, 3, 20


def compute[Result](
    name: str, make: Callable[[], Result], seconds: float = 0, apply: Callable[[Fix], object] = work.apply
) -> Result | None:
    """Run a job that can be cancelled, and that waits to be started if it is expected to be long.

    None means that the page has said why there is no result.
    """
    workspace = state.workspace()
    job = (name, work.analysis_key() if workspace.upload else None)
    allowed = state.kept("jobs", job, dict[str, Any], most=50)

    def allow(yes: bool) -> None:
        allowed.update(yes=yes, why="Cancelled.")

    if not allowed.get("yes", seconds < ASK_FIRST_SECONDS):
        st.info(allowed.get("why") or f"This takes about {_duration(seconds)}. You can cancel it.")
        st.button("Start", key=state.fresh_key(f"start {name}"), type="primary", on_click=allow, args=(True,))
        return None
    place, bar, started = st.empty(), None, time.monotonic()
    shown, in_hand = started + QUIET_SECONDS - 0.2, state.job_in_hand()

    def listen(task: str, done: float) -> None:
        """Streamlit interrupts a run only when it draws, so this is also where a click on Cancel takes effect."""
        nonlocal bar, shown
        if time.monotonic() - shown < 0.2:
            return
        if bar is None:
            row = place.container(horizontal=True, vertical_alignment="bottom")
            bar = row.empty()
            row.button("Cancel", key=state.fresh_key(f"cancel {name}"), on_click=allow, args=(False,))
        if max(seconds, time.monotonic() - started) > LONG_SECONDS:
            in_hand[:] = task, allowed
        bar.progress(min(done, 1.0), f"{task}…")
        shown = time.monotonic()

    try:
        with watching(listen):
            if seconds > QUIET_SECONDS:
                shown = 0
                listen("Working", 0)
            found = make()
    except InputError as error:
        in_hand.clear()
        place.empty()
        refusal(error)
        fixes(error.fixes, apply)
        return None
    in_hand.clear()
    place.empty()
    return found


def tell_of_interruption() -> None:
    """Any click ends the run that a job is in. A long one then waits to be started again."""
    if in_hand := state.job_in_hand():
        task, allowed = in_hand
        in_hand.clear()
        if allowed.get("yes", True):  # else it was cancelled
            allowed.update(yes=False, why="This was stopped before it finished, because you went on to something else.")
            st.warning(f"Going on to something else stopped a long job ({task.lower()}). Its page can start it again.")


def _duration(seconds: float) -> str:
    return (
        f"{round(seconds, -1):.0f} seconds"
        if seconds < 90
        else f"{seconds / 60:.0f} minutes"
        if seconds < 7200
        else f"{seconds / 3600:,.0f} hours"
    )


def section(name: str, make: Callable[[], Iterable[Block]], seconds: float = 0) -> bool:
    """Compute and show, and say whether there was something to show."""
    found = compute(name, make, seconds)
    blocks(found or ())
    return found is not None


def while_showing[Result](
    name: str,
    make: Callable[[], Result],
    seconds: float,
    meanwhile: Callable[[], Iterable[Block]],
    apply: Callable[[Fix], object] = work.apply,
) -> Result | None:
    """`compute`, with what is known already on screen until a slow job has been done once."""
    done = state.kept("done", (name, work.analysis_key()), dict[str, bool], most=50) if seconds > 1 else {"yes": True}
    job, early = st.container(), st.empty()
    if not done:
        with early.container():
            blocks(meanwhile())
    with job:
        found = compute(name, make, seconds, apply)
    if found is not None:
        done["yes"] = True
        early.empty()
    return found
