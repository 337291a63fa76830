"""Refusals and cautions as data, so that the page, the report and the JSON say the same."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Fix:
    """A remedy that a button can apply: keys to merge into the analysis, or a preparation step to add."""

    label: str
    changes: Mapping[str, Any] = field(default_factory=dict)
    step: Mapping[str, Any] | None = None


def corrects_data(fix: Fix) -> bool:
    """Such a remedy serves whichever model met the fault. Any other would change the main one."""
    return bool(fix.step) or set(fix.changes) == {"columns"}


@dataclass(frozen=True)
class Finding:
    """Something the user should know about a result that is still right."""

    code: str
    severity: Literal["note", "caution"]
    columns: tuple[str, ...]
    message: str
    remedy: str = ""
    fixes: tuple[Fix, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)  # the message's numbers


class InputError(Exception):
    """No right answer can be given. Names the cause and what to do about it, in words that suit any front end.

    `code` is the kind of fault. Among the `facts`, "keys" are those of the analysis file that would settle it.
    """

    def __init__(self, code: str, problem: str, remedy: str, fixes: Iterable[Fix] = (), **facts: Any) -> None:
        hint = f"In an analysis file, see {quoted(facts['keys'])}." if "keys" in facts else ""
        super().__init__(" ".join(filter(None, (problem, remedy, hint))))
        self.code, self.problem, self.remedy, self.fixes, self.facts = code, problem, remedy, tuple(fixes), facts

    def again(self, lead: str = "", more: str = "") -> InputError:
        """With words before and after, and without the traceback, which would keep the data alive."""
        copy = InputError(self.code, lead + self.problem, self.remedy, self.fixes, **self.facts)
        copy.remedy, copy.args = self.remedy + more, (f"{lead}{self}{more}",)
        return copy


def listed(items: Iterable[object], most: int = 6) -> str:
    """'a, b and c', cut short when there are many."""
    words = list(items)
    if len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return (
        " and ".join([", ".join(map(str, words[:-1])), str(words[-1])]) if len(words) > 1 else "".join(map(str, words))
    )


def quoted(items: Iterable[object], most: int = 6) -> str:
    return listed((f"“{item}”" for item in items), most)


def rows_named(numbers: Collection[object]) -> str:
    """'rows 4, 9 and 12'."""
    return f"row{'' if len(numbers) == 1 else 's'} {listed(numbers, 5)}"


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"
