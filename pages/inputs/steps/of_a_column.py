"""Forms for the steps that read one column."""

from typing import get_args

import streamlit as st

from core.data.dataset import Column
from core.data.recoding import holds
from core.data.steps.conditions import Comparison
from core.data.words import as_text
from core.errors import InputError, quoted

from .form import Form, Keys, filled, number

SIGNS = {"<=": "≤", ">=": "≥"}


def replace(form: Form) -> Keys:
    column, before = form.column(), form.old.get("values", {})
    old = form.values(column, "These values", before)
    if len(set(before.values())) > 1:  # an answer to a question may give each value its own
        new = {each: form.text(f"“{each}” becomes", f"new {each}", as_text(before.get(each) or "")) for each in old}
    else:
        start = next((as_text(each) for each in before.values() if each is not None), "")
        new = dict.fromkeys(old, form.text("Become (leave empty for missing)", "new", start))
    if absent := [each for each in old if not holds(column, each)]:
        raise InputError(
            "idle", f"“{column.name}” holds no {quoted(absent)}.", "Take it out, and enter each value singly."
        )
    return filled(step="replace", column=column.name, values={each: text or None for each, text in new.items()})


def order(form: Form) -> Keys:
    column = form.column(kind="category")
    levels = form.values(column, "Levels in order; the first is the reference", form.old.get("levels", ()))
    return filled(step="order", column=column.name, levels=levels)


def cut(form: Form) -> Keys:
    column = form.column(kind="number")
    ways = {0: "At points that I give", 2: "Halves", 3: "Thirds", 4: "Quarters", 5: "Fifths", 10: "Tenths"}
    ways |= {groups: f"{groups} equal groups" for groups in [form.old.get("groups") or 0] if groups not in ways}
    where: Keys = {"groups": form.choice("Groups", "groups", ways)}
    if not where["groups"]:
        label, start = "Cut points, with spaces between them; each starts a new group", form.old.get("at", ())
        points = form.text(label, "points", " ".join(map(as_text, start)), placeholder="50 65 80")
    name = form.name(f"{column.name} group")
    where = where if where["groups"] else {"at": sorted({number(point.rstrip(",;")) for point in points.split()})}
    return filled(step="cut", column=column.name, **where, name=name)


def log(form: Form) -> Keys:
    column = form.column(kind="number")
    base = form.choice("Base", "base", {"2": "2 (odds ratio per doubling)", "e": "e (natural)", "10": "10"})
    return filled(step="log", column=column.name, base=base, name=form.name(f"log {column.name}"))


def condition(form: Form, column: Column) -> tuple[str, list[str]]:
    """The comparison, and the values as they were typed."""
    whens = [when for when in get_args(Comparison) if column.kind != "category" or when.startswith("is")]
    whens.sort(key=lambda when: when != ("is" if column.kind == "category" else ">="))
    left, right = st.columns([2, 3])
    when, before = (
        form.choice("Condition", "when", {each: SIGNS.get(each, each) for each in whens}, left),
        form.old.get("values", ()),
    )
    with right:
        if "missing" in when:
            return when, []
        if column.kind == "date":
            return when, [form.text("Date", "date", placeholder="2024-12-31")]
        if when.startswith("is"):
            return when, form.values(column, "Any of these", before)
        return when, [form.text("Value", "value", as_text(before[0]) if before else "")]


def condition_keys(column: Column, when: str, values: list[str]) -> Keys:
    if "missing" in when:
        return {"column": column.name, "when": when}
    return filled(
        column=column.name, when=when, values=list(map(number, values)) if column.kind == "number" else values
    )
