"""What people write for yes, no, missing and total, and when two spellings are one word."""

import re
import unicodedata
from collections.abc import Collection, Sequence

YES = {
    *("yes", "true", "oui", "vrai", "ja", "wahr", "waar", "sí", "si", "sì", "sim", "verdadero", "verdadeiro", "vero"),
    *("tak", "kyllä", "ano", "igen", "da", "да", "ναι", "evet", "sant", "sand"),
    *("positive", "pos", "present", "checked", "+", "1"),
}
NO = {
    *("no", "false", "non", "faux", "nein", "falsch", "nee", "onwaar", "não", "nao", "falso"),
    *("nie", "nej", "nei", "ei", "ne", "nem", "nu", "нет", "όχι", "οχι", "hayır", "falskt", "falsk"),
    *("negative", "neg", "absent", "unchecked", "-", "0"),
}
NONE = (NO - {"0", "-", "ne", "nu"}) | {"none", "never", "nil", "aucun", "aucune", "kein", "keine", "geen", "ninguno"}
TICKS = {"x", "y", "✓", "✔", "√", "☑", "*"}
NUMBERED = re.compile(r"(\d{1,2}) ?[_.:=)-] ?(?=[^\W\d])")  # a code before its label, as in 1_yes
# A letter means yes or no only beside its partner: F is false beside T, and female beside M.
LETTER_PAIRS = (("y", "n"), ("j", "n"), ("o", "n"), ("s", "n"), ("t", "f"), ("t", "n"))

MISSING_MARKS = (
    *("", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "missing", ".", "..", "?", "-", "--", "–", "—"),
    *("null", "(null)", "[null]", "<null>", "\\n", "(blank)"),  # from databases and pivot tables
)
ERROR_CELL = r"^(#[\p{L}/0¡¿]+[!?]|#\p{L}/\p{L}|#[Nn][AaVvDd]|Err:5\d\d)$"
_TOTAL = "totals?|totale|totaal|totaux|totalt|sum|suma|somme|summe|summa|gesamt|insgesamt|ergebnis"
TOTAL = re.compile(rf"^(grand |sub[- ]?)?({_TOTAL}|all|overall)\b| ({_TOTAL})$", re.IGNORECASE)

_SPACE = re.compile(r"[^\S\x1f]+")
_INVISIBLE = re.compile("[\x00\u200b\ufeff]")
_JOINER = "\x1f"


def tidy(text: str) -> str:
    """The text with one form for each accent and single spaces."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def tidy_all(texts: Sequence[str]) -> list[str]:
    return [text if text.isascii() and text.isalnum() else tidy(text) for text in texts]


def spelling_key(text: str) -> str:
    """Equal for texts that differ only in case, spaces or the width of their letters."""
    return _SPACE.sub("", unicodedata.normalize("NFKC", text).casefold())


def spelling_keys(tidied: Sequence[str]) -> list[str]:
    """`spelling_key` of many texts in one pass. Tidied text never holds the joiner, which counts as a space."""
    return spelling_key(_JOINER.join(tidied)).split(_JOINER) if tidied else []


def yes_no(levels: Collection[str]) -> list[bool] | None:
    """Whether each level means yes, if they all mean yes or no."""
    if len(levels) > 12:
        return None
    keys = [spelling_key(level[found.end() :] if (found := NUMBERED.match(level)) else level) for level in levels]
    for yes, no in LETTER_PAIRS:
        if all(key in YES or key in NO or key in (yes, no) for key in keys):
            return [key in YES or key == yes for key in keys]
    return None


def number_text(number: float) -> str:
    """A number as a person would type it: 2, not 2.0."""
    return str(int(number)) if float(number).is_integer() and abs(number) < 1e16 else f"{number:.12g}"


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return number_text(value) if isinstance(value, int | float) else tidy(str(value))


def as_number(value: object) -> float | None:
    try:
        number = float(as_text(value) if isinstance(value, bool) else value)  # type: ignore[arg-type]
    except TypeError, ValueError:
        return None
    return number if abs(number) < float("inf") else None


def natural_order(text: str) -> list[tuple[int, float, str]]:
    """Sorts '9 mg' before '10 mg', and '<65' before both '65-80' and '>80'."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", text.casefold().lstrip("<>≤≥= "))
    side = 0 if text[:1] in "<≤" else 2 if text[:1] in ">≥" else 1
    keyed = [(0, float(part), "") if index % 2 else (1, 0.0, part) for index, part in enumerate(parts) if part]
    return [*keyed, (-1, side, "")]


_ROMAN = ("0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii")
_GRADE = re.compile(rf"(.*?)(?<![a-z0-9])({'|'.join(_ROMAN)})(\s?[a-e][0-9]?|\s?[-–/+(:].*|\s(?:or|and|to)\s.*)?")


def roman_order(levels: Sequence[str]) -> list[int] | None:
    """The order of levels such as I, II and IIIa, or Grade I and Grade II, if that is what they are.

    A level that means none comes first, and another word, such as Unknown, last.
    """
    folded = [unicodedata.normalize("NFKC", level).casefold() for level in levels]
    grades = {at: match for at, text in enumerate(folded) if (match := _GRADE.fullmatch(text))}
    # Single letters alone may be initials.
    is_numeral = any(len(match[2]) > 1 for match in grades.values())
    if len(grades) < max(2, len(levels) / 2) or not is_numeral or len({match[1] for match in grades.values()}) > 1:
        return None

    def rank(at: int) -> int:
        return _ROMAN.index(grades[at][2]) if at in grades else -1 if folded[at] in NONE else len(_ROMAN)

    return sorted(range(len(levels)), key=rank)


def roman_value(text: str) -> str | None:
    """'3' for III."""
    return str(_ROMAN.index(text.casefold())) if text.casefold() in _ROMAN[1:] else None
