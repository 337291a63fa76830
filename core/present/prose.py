"""Labels, levels and estimates as parts of a sentence."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, Concatenate

from ..analysis import Analysis
from ..common import remembered
from ..data.words import as_number, yes_no
from ..design.coding import Variable
from ..errors import listed
from ..estimators.effects import Setting
from ..estimators.inference import Estimate
from ..estimators.result import Result
from .numbers import count, level_text, number, percent, ratio_texts
from .wording import gives_odds, level_names, step_text, uncoded, value_text

# Words that keep their capital. The user can name more.
NAMES = re.compile(
    "African|Alzheimer|American|Apgar|Asian|Barthel|Caucasian|Charlson|Chinese|Crohn|Elixhauser|European|Framingham"
    "|Glasgow|Gleason|Hispanic|Hodgkin|Indian|Karnofsky|Killip|Latino|Medicaid|Medicare|Parkinson|Rankin"
)
VAGUE = re.compile(r"(none|other|never|former|current|high|normal|mild|severe|present|absent|positive|negative)$")
# Titles of outcomes that would not do as the subject of a sentence.
EVENT_NOUNS = {
    **dict.fromkeys(("outcome", "event", "events", "y"), "the outcome"),
    **dict.fromkeys(("died", "dead", "deceased"), "death"),
    **dict.fromkeys(("survived", "alive"), "survival"),
    "readmitted": "readmission",
    "admitted": "admission",
    "infected": "infection",
    "relapsed": "relapse",
}
CITATION = re.compile("\ue000([\\w,]+)\ue001")  # characters that no font or keyboard has
_capitals: ContextVar[Collection[str]] = ContextVar("capitals", default=())


@contextmanager
def keeping_capitals(words: Collection[str]) -> Iterator[None]:
    token = _capitals.set({word.casefold() for word in words})
    try:
        yield
    finally:
        _capitals.reset(token)


def memoize_labeled[Owner, **Arguments, Value](
    function: Callable[Concatenate[Owner, Arguments], Value],
) -> Callable[Concatenate[Owner, Arguments], Value]:
    """Memoize like `remembered`, for a result that holds labels from `mid`: the kept capitals are part of the key."""

    @remembered
    @wraps(function)
    def compute(owner: Owner, _: Collection[str], /, *args: Any, **kwargs: Any) -> Value:
        return function(owner, *args, **kwargs)

    return lambda owner, /, *args, **kwargs: compute(owner, frozenset(_capitals.get()), *args, **kwargs)


def mid(label: str) -> str:
    """In mid-sentence, a label loses its capital unless it starts with an abbreviation or a name."""
    label = label.rstrip("?") or label
    first = re.match(r"[^\W_]*", label)[0]  # type: ignore[index]
    is_word = (
        len(first) > 1 and first.isalpha() and first[1:].islower() and (len(first) > 2 or first in ("No", "In", "Op"))
    )
    keeps = NAMES.fullmatch(first) or label in ("Black", "White") or first.casefold() in _capitals.get()
    return label[0].lower() + label[1:] if is_word and not keeps else label


def opening(words: str) -> str:
    """At the start of a sentence. A term such as pH or eGFR stays as it is."""
    first = words.partition(" ")[0]
    return words[:1].upper() + words[1:] if first[1:] == first[1:].lower() else words


def in_words(number: int) -> str:
    return (
        ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")[number]
        if number < 10
        else count(number)
    )


def was(subject: str) -> str:
    """With its verb. Diabetes, sepsis and illness only look plural."""
    return f"{subject} {'were' if re.search('(?<![siu])(?<!ete)s$', subject.partition(' of ')[0]) else 'was'}"


def titles(variables: Iterable[Variable]) -> str:
    return listed((mid(each.logarithm_of[0] if each.logarithm_of else each.title) for each in variables), 1000)


def meaning(variable: Variable, value: float) -> bool | None:
    """Whether a level is the yes or the no of a Yes/No column; None for any other."""
    meanings = yes_no(variable.levels) if len(variable.levels) == 2 else None
    return meanings[int(value)] if meanings and sum(meanings) == 1 else None


def _speak_for_themselves(variable: Variable) -> bool:
    """Placebo and Female do; None, Low, B and 2 need the column's name."""
    words = [level.casefold() for level in level_names(variable.levels)]
    return bool(words) and all(each[0].isalpha() and len(each) > 3 and not VAGUE.match(each) for each in words)


def group_name(variable: Variable, value: float) -> str:
    """For the head of a column: 'Placebo', 'With diabetes', 'Stage 2'."""
    if (is_yes := meaning(variable, value)) is not None:
        return f"{'With' if is_yes else 'Without'} {mid(variable.title)}"
    level = value_text(variable, value)
    if _speak_for_themselves(variable):
        return opening(level)
    return opening(
        f"{variable.title} “{level}”" if level[0].isalpha() and not level.isupper() else f"{variable.title} {level}"
    )


def group_phrase(variable: Variable, value: float) -> str:
    """After 'patients': 'with diabetes', 'in the placebo group', 'with age < 45'."""
    name = group_name(variable, value)
    if meaning(variable, value) is not None:
        return mid(name)
    return f"in the {mid(name)} group" if _speak_for_themselves(variable) else f"with {mid(name)}"


def where_phrase(where: Setting) -> str:
    """After 'patients', for the values at which an estimate holds."""
    return " and ".join(
        group_phrase(variable, value)
        if variable.levels
        else f"with {mid(variable.title)} {value_text(variable, value)}"
        for variable, value in where
    )


def step_phrase(variable: Variable) -> str:
    """'each rise of 10 years in age', 'each doubling of CRP'."""
    step, subject = step_text(variable), mid(variable.subject)
    if variable.logarithm_of:
        return f"each {step} {'of' if step == 'doubling' else 'in'} {subject}"
    return f"each rise of {step} in {subject}"


def event_words(analysis: Analysis) -> str:
    """'atrial fibrillation' for a Yes/No outcome, and otherwise the level in quotation marks."""
    outcome = analysis.question.outcome
    assert outcome
    title = analysis.dataset.column(outcome.columns[0]).title
    level = analysis.event.removeprefix(title).removeprefix(" = ")
    if not level or yes_no([level]) == [True]:
        title = title.rstrip("?")
        return EVENT_NOUNS.get(title.casefold()) or mid(title)
    return f"{mid(title)} {level}" if as_number(level) is not None else f"{mid(title)} “{uncoded(level)}”"


def share(events: float, patients: float, subjects: str = "", weighted: float | None = None) -> str:
    """'27 of 295 patients (9.2%)'."""
    figure = percent(events / patients) if weighted is None else f"weighted {percent(weighted)}"
    return f"{f'{count(events)} of {count(patients)} {subjects}'.strip()} ({figure})"


def effect_texts(result: Result, estimate: Estimate) -> list[str]:
    ends = (estimate.estimate, estimate.low, estimate.high)
    return ratio_texts(*ends) if gives_odds(result) else list(map(number, ends))


def figures(level: float, *measures: tuple[str, list[str]]) -> str:
    """'risk ratio 0.54, 95% CI 0.35 to 0.84; odds ratio 0.49, 0.30 to 0.81': the level is named once."""
    return "; ".join(
        f"{name} {centre}, {f'{level_text(level)} CI ' * (not at)}{low} to {high}"
        for at, (name, (centre, low, high)) in enumerate(measures)
    )


def cite(*keys: str) -> str:
    """Marks that the paper turns into the numbers of its reference list."""
    return f"\ue000{','.join(keys)}\ue001" * bool(keys)


def spoken(words: str) -> str:
    """'with Fever = Yes' as 'with fever'."""
    yes = re.sub(r"\bwith ([^=]+) = Yes\b(?! and)", lambda found: f"with {mid(found[1])}", words)
    return re.sub(r"\bwith ([^=]+) = No\b(?! and)", lambda found: f"without {mid(found[1])}", yes)
