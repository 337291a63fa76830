"""Forms that write a formula, so that the usual ones need none typed."""

import re
from dataclasses import replace
from datetime import date
from itertools import islice

import streamlit as st

from core import limits
from core.data.dataset import Column
from core.data.dates import middle_day
from core.data.formula.syntax import FUNCTIONS, name_text, value_text
from core.data.steps.rows import fingerprint_keys
from core.data.words import yes_no
from core.errors import InputError, listed

from ...display.frame import note
from ...session import work
from ..columns import column_title
from .form import Form, Incomplete, Keys, filled, number
from .of_a_column import condition, condition_keys

DAYS_IN = {"days": 1, "weeks": 7, "months": 30.4375, "years": 365.25}
MOST_CONDITIONS = 8


def _computed(name: str, formula: str, unit: str = "") -> Keys:
    """The unit is the column's and not the step's, and is parted from it when the step is added."""
    return filled(step="compute", name=name, formula=formula) | {"unit": unit or None}


def _typed_formula(form: Form, example: str) -> str:
    typed = st.text_area(
        "Formula", form.old.get("formula", ""), 68, limits.FORMULA_LENGTH, f"{form.key} formula", placeholder=example
    )
    with st.expander("What a formula can hold"):
        note(f"Columns: {listed(map(name_text, form.names()), 60)}.")
        note(f'Numbers, "text", + - * / ^ and = <> < <= > >=. Functions: {listed(sorted(FUNCTIONS), 20)}.')
    return " ".join(typed.split())


def formula(form: Form) -> Keys:
    typed = _typed_formula(form, "[Weight (kg)] / ([Height (cm)] / 100) ^ 2")
    name, described = form.name(), work.study().data.options(form.old.get("name", ""))
    # Another formula may give another unit, so the old one is not kept unasked.
    unit = form.text("Unit", "unit", (described.unit or "") * (typed == form.old.get("formula")))
    return _computed(name, typed, unit)


def time_between(form: Form) -> Keys:
    left, right = st.columns(2)
    dates = form.names(lambda column: column.kind == "date")
    dates.sort(key=lambda name: middle_day(form.dataset.columns[name]))
    form = replace(form, old=dict(zip(("start", "end"), dates[-2:], strict=False)))
    start, end = form.column("From", "date", "start", place=left), form.column("To", "date", "end", place=right)
    unit = form.choice("In", "unit", {each: each.capitalize() for each in DAYS_IN})
    days = f"DAYS({name_text(end.name)}, {name_text(start.name)})"
    return _computed(
        form.name(f"{unit.capitalize()} to {end.name}"), days if unit == "days" else f"{days} / {DAYS_IN[unit]}", unit
    )


def bmi(form: Form) -> Keys:
    (first, second), (third, fourth) = st.columns([3, 1]), st.columns([3, 1])
    weight, height = (
        form.column("Weight", "number", "weight", "weight", first),
        form.column("Height", "number", "height", "height", third),
    )
    tallest = max(height.values[height.present][:1000], default=0)
    in_kg = {"kg": "{}", "lb": "{} * 0.45359237"}
    in_m = {"cm": "({} / 100)", "m": "{}", "in": "({} * 0.0254)"}
    guesses = {
        "weight unit": "lb" if "lb" in weight.unit.casefold() else "kg",
        "height unit": "m" if tallest < 3 else "in" if tallest < 90 else "cm",
    }
    units = replace(form, key=f"{form.key} {weight.name} {height.name}", old=guesses)
    kg = in_kg[units.choice("Weight in", "weight unit", {each: each for each in in_kg}, second)]
    metres = in_m[units.choice("Height in", "height unit", {each: each for each in in_m}, fourth)]
    return _computed(
        form.name("BMI"), f"{kg.format(name_text(weight.name))} / {metres.format(name_text(height.name))} ^ 2", "kg/m²"
    )


def ratio(form: Form) -> Keys:
    left, right = st.columns(2)
    top, bottom = form.column("Divide", "number", "top", place=left), form.column("By", "number", "bottom", place=right)
    name = form.name(f"{top.name} to {bottom.name} ratio")
    if top is bottom:
        raise Incomplete
    return _computed(name, f"{name_text(top.name)} / {name_text(bottom.name)}")


def combination(form: Form) -> Keys:
    ways = {"OR": "Yes if any of these is Yes", "AND": "Yes if all of these are Yes", "+": "How many of these are Yes"}
    way, names = form.choice("The new column says", "way", ways), form.names(lambda column: yes_no(column.levels))
    chosen = st.multiselect(
        "Yes/No columns", names, None, column_title(form.dataset), f"{form.key} parts", select_all=False
    )
    parts, name = list(map(name_text, chosen)), form.name()
    if len(parts) < 2:
        raise Incomplete
    return _computed(name, " + ".join(parts) if way == "+" else f"{way}({', '.join(parts)})")


def _as_formula(column: Column, when: str, values: list[str]) -> str:
    name = name_text(column.name)
    if "missing" in when:
        return f"ISBLANK({name})" if when == "is missing" else f"NOT(ISBLANK({name}))"
    typed = filled(values=values)["values"]
    written = [
        _date(each) if column.kind == "date" else value_text(number(each) if column.kind == "number" else each)
        for each in typed
    ]
    tests = [f"{name} {({'is': '=', 'is not': '<>'}).get(when, when)} {each}" for each in written]
    return tests[0] if len(tests) == 1 else f"{'OR' if when == 'is' else 'AND'}({', '.join(tests)})"


def _date(text: str) -> str:
    try:
        day = date.fromisoformat(text)
    except ValueError:
        raise InputError("invalid", f"“{text}” is not clearly a date.", "Write it like 2024-12-31.") from None
    return f"DATE({day.year}, {day.month}, {day.day})"


Conditions = list[tuple[Column, str, list[str]]]


def _conditions(form: Form) -> tuple[Conditions, str]:
    """One or more, and whether they are joined by AND or OR."""
    found, joiner = Conditions(), "AND"
    ways = {"": "Nothing more", "AND": "And…", "OR": "Or…"}
    while joiner and len(found) < MOST_CONDITIONS:
        own = replace(form, key=f"{form.key} {len(found)}", old={} if found else form.old)
        found.append((column := own.column(), *condition(replace(own, key=f"{own.key} {column.name}"), column)))
        # One list is all “and” or all “or”, so that it needs no brackets.
        last, offered = joiner, ways if len(found) == 1 else {each: ways[each] for each in ("", joiner)}
        joiner = own.choice("Another condition", "more", offered)
    return found, last


def _condition_keys(conditions: Conditions, joiner: str) -> Keys:
    if len(conditions) == 1 and conditions[0][0].kind != "date":
        return condition_keys(*conditions[0])
    tests = [_as_formula(*each) for each in conditions]
    return {"formula": tests[0] if len(tests) == 1 else f"{joiner}({', '.join(tests)})"}


def define(form: Form) -> Keys:
    conditions, name = _conditions(form), form.name()
    keys = _condition_keys(*conditions)
    return filled(step="compute" if "formula" in keys else "define", **keys, name=name)


def _reason(form: Form) -> str:
    return form.text(
        "Why the rows are left out, for the paper", "reason", placeholder="Such as: under 18", max_chars=200
    )


def filtering(step: str, form: Form) -> Keys:
    ways = {"conditions": "Conditions", "formula": "A formula", "rows": "Row numbers"}
    start = next((each for each in ways if each in form.old), "conditions")
    way = replace(form, old={"way": start}).choice("Chosen by", "way", ways)
    if way == "conditions":
        conditions, reason = _conditions(form), _reason(form)
        return {"step": step, **_condition_keys(*conditions), "reason": reason}
    if way == "formula":
        typed, reason = _typed_formula(form, "AND(age >= 18, Admitted >= DATE(2024, 7, 1))"), _reason(form)
        return {**filled(step=step, formula=typed), "reason": reason}
    typed = form.text(
        "Spreadsheet rows, with spaces between them", "numbers", " ".join(map(str, form.old.get("rows", ())))
    )
    reason = _reason(form)
    if not re.fullmatch(r"([0-9]{1,8}(-[0-9]{1,8})?([,; ]+|$))*", typed):
        raise InputError("invalid", f"“{typed[:40]}” is not a list of rows.", "Write it like 5 23 40-45.")
    spans = ((int(first), int(last or first)) for first, last in re.findall(r"([0-9]+)-?([0-9]*)", typed))
    rows = list(islice((row for first, last in spans for row in range(first, last + 1)), limits.LISTED_ROWS + 1))
    known = [row for row in rows if row in work.read().rows]  # the step names any other
    return {**filled(step=step, rows=rows, reason=reason), **fingerprint_keys(work.read(), known)}
