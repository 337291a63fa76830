"""What has changed since an analysis was saved."""

import math
from difflib import SequenceMatcher
from importlib.metadata import version
from platform import python_version

from .. import __version__
from ..analysis import Analysis
from ..data.dataset import Dataset
from ..data.kinds import with_default_kind
from ..data.prepare import new_columns
from ..data.private import tells_patients_apart
from ..data.steps.join import Join, with_joins
from ..data.words import spelling_key
from ..errors import Fix, InputError, counted, quoted
from ..estimators.effects import effects
from ..present.blocks import Block, Bullets, Row, Table, Text
from ..present.numbers import DASH, count, using_digits
from ..present.wording import effect_label, effect_name, effect_number
from .study import Provenance, Study

MOST_LEVELS = 100


def _levels(read: Dataset, study: Study) -> dict[str, tuple[str, ...]]:
    """Of the categories that the analysis uses, as read. Clusters and sets are left out: their levels are IDs."""
    used = {*study.required, *(name for step in study.data.steps if not step.losses for name in step.inputs)}
    used -= set(study.question.grouping)
    columns = (with_default_kind(column) for name, column in read.columns.items() if name in used)
    return {
        column.name: column.levels
        for column in columns
        if column.kind == "category" and len(column.levels) <= MOST_LEVELS and not tells_patients_apart(column)
    }


def _estimates(analysis: Analysis) -> dict[str, float]:
    return {effect_label(effect): effect.estimate.estimate for effect in effects(analysis.result) if effect.estimate}


def stamped(study: Study, read: Dataset, analysis: Analysis | None) -> Study:
    """The study as it is saved: with its sheet, its seed, and what it gave."""
    provenance = Provenance(
        data=read.name,
        digest=read.digest,
        versions=versions(),
        patients=analysis.result.sample.patients if analysis else None,
        columns=tuple(read.columns),
        levels=_levels(read, study),
        estimates=_estimates(analysis) if analysis else {},
    )
    study = study.changed(settled=analysis.settled) if analysis else study
    return study.changed(provenance=provenance, reading={"sheet": read.reading.sheet})


def revision(study: Study, read: Dataset, analysis: Analysis | None) -> list[Block]:
    """Nothing, unless the file is another than the one that the analysis was saved with."""
    saved = study.provenance
    if saved is None or saved.digest == read.digest:
        return []
    now, changes = _levels(read, study), []
    compared = [
        ("Columns", saved.columns, tuple(read.columns)),
        *((f"Levels of {name}", old, now[name]) for name, old in saved.levels.items() if name in now),
    ]
    for what, old, new in compared:
        for verb, these, those in (("gone", old, new), ("appeared", new, old)):
            if only := [item for item in these if item not in those]:
                changes.append(f"{what} that have {verb}: {quoted(only, 20)}.")
    blocks: list[Block] = [Text(f"This is not the file that the analysis was saved with ({saved.data}).", "subheading")]
    if analysis and saved.patients not in (None, analysis.result.sample.patients):
        changes.append(
            f"The model had {count(saved.patients or 0)} patients and now has {count(analysis.result.sample.patients)}."
        )
    blocks.append(Bullets(changes or ["Its columns and levels are the same."]))
    if analysis is None or not saved.estimates:
        return blocks
    before, after = saved.estimates, _estimates(analysis)
    moved = [
        label
        for label in {**before, **after}
        if not math.isclose(before.get(label, math.nan), after.get(label, math.nan), rel_tol=1e-6)
    ]
    if not moved:
        return [*blocks, Text("No estimate has moved.")]
    with using_digits(max(3, study.report.digits)):
        rows = [
            Row(
                [
                    label,
                    *(
                        effect_number(analysis.result, found[label]) if label in found else DASH
                        for found in (before, after)
                    ),
                ]
            )
            for label in moved
        ]
    return [
        *blocks,
        Table(f"{counted(len(moved), effect_name(analysis.result))} moved", ["Comparison", "Saved", "Now"], rows),
    ]


def gone_columns(study: Study, read: Dataset) -> list[str]:
    """Those that the analysis names and the file lacks."""
    try:
        read = with_joins(read, study.data.steps)
    except InputError:  # which is told in its turn, and until then nobody knows what the other table holds
        return [
            step.by
            for step in study.data.steps[:1]
            if isinstance(step, Join) and spelling_key(step.by) not in map(spelling_key, read.columns)
        ]
    present = set(map(spelling_key, [*read.columns, *new_columns(study.data.steps)]))
    named = dict.fromkeys(
        [
            *study.required,
            *study.described,
            *study.further.inputs,
            *(name for step in study.data.steps for name in step.inputs),
        ]
    )
    return [name for name in named if spelling_key(name) not in present]


def require_whole(study: Study, read: Dataset) -> None:
    """The last row of the file that an analysis was saved with must not cut new patients off a longer one."""
    last, saved = study.data.reading.last_row, study.provenance
    if last and read.rows_below and saved and saved.digest != read.digest:
        raise InputError(
            "unclear_rows",
            f"The analysis reads down to row {last}, as it did in {saved.data}. In this file that leaves out "
            f"{counted(read.rows_below, 'row')}.",
            "Say where the table ends now.",
            [
                Fix("Read to the end", {"reading": {"last_row": None}}),
                Fix(f"It ends at row {last}", {"provenance": None}),
            ],
            keys=["reading.last_row", "provenance"],
        )


def renamings(study: Study, read: Dataset, gone: str) -> list[Fix]:
    """The columns that a gone one may have become: that in its place first, then those of the most alike names."""
    before = study.provenance.columns if study.provenance else ()
    taken, now = {*before, *study.required, *study.described, *study.further.inputs}, list(read.columns)

    def likeness(name: str) -> float:
        same_place = gone in before and before.index(gone) == now.index(name)
        return same_place + SequenceMatcher(None, gone.casefold(), name.casefold()).ratio()

    # Where many have gone, a name that merely resembles nothing else is no guess.
    is_another_table = len(gone_columns(study, read)) > 3
    best = sorted((name for name in now if name not in taken), key=likeness, reverse=True)[:3]
    return [
        Fix(f"“{gone}” is now “{name}”", study.renaming(gone, name))
        for name in best
        if likeness(name) > max(likeness(best[0]) - 0.5, 0.6 * is_another_table)
    ]


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("statsmodels", "numpy", "scipy", "pandas")}
    return {"oddsboard": __version__, "python": python_version(), **libraries}
