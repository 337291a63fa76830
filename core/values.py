"""Validated values, and plain words for what is wrong with one."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import InputError

TYPE_NAME = re.compile(r"constrained-\w+|tuple\[.*|function-.*|str|float|bool")
REASONS = {
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than": "must be less than {lt:g}",
    "less_than_equal": "must be at most {le:g}",
    "too_short": "must hold at least {min_length}",
    "too_long": "must hold at most {max_length}",
    "string_too_short": "cannot be empty",
    "literal_error": "must be {expected}",
    "extra_forbidden": "is not a known key",
    "missing": "is missing",
    "union_tag_invalid": "is not a known kind of step",
    "union_tag_not_found": "is not a known kind of step",
    "json_invalid": "is not JSON ({error})",
    "value_error": "cannot be used: {error}",
}


class Value(BaseModel):
    """A frozen, JSON-safe value that refuses unknown keys and wrong types."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def from_json(cls, text: str | bytes, source: str) -> Self:
        with checking(source):
            return cls.model_validate_json(decoded(text))


def decoded(text: str | bytes) -> str:
    return text.decode(json.detect_encoding(text), errors="replace") if isinstance(text, bytes) else text


@contextmanager
def checking(source: str | None, key_of: Callable[[Sequence[Any]], Sequence[Any]] = tuple) -> Iterator[None]:
    """Refuses what pydantic does. A fault in a file, which `source` names, is told by its key; a choice's is not."""
    try:
        yield
    except ValidationError as error:
        faults: dict[str, str] = {}
        for each in error.errors()[:5]:
            # pydantic puts the type that it tried into the place, beside the keys.
            keys = (str(key) for key in key_of(each["loc"]) if not TYPE_NAME.fullmatch(str(key)))
            faults.setdefault(".".join(keys), _reason(each))
        if source is None:
            key, reason = next(iter(faults.items()))
            raise InputError("invalid", f"That choice {reason}.", "Choose again.", keys=[key]) from None
        said = "; ".join(f"“{key}” {reason}" if key else f"the whole {reason}" for key, reason in faults.items())
        raise InputError("invalid", f"In {source}, {said}.", "Correct it and try again.", faults=faults) from None


def _reason(fault: Any) -> str:
    if fault["type"] == "too_short" and isinstance(fault["input"], str):
        return REASONS["string_too_short"]
    if fault["type"] in REASONS:
        return REASONS[fault["type"]].format(**fault.get("ctx", {}))
    wanted = re.sub("^Input should be (a valid )?", lambda found: "must be " + "a " * bool(found[1]), fault["msg"])
    return (
        wanted.replace("a array", "a list").replace("a integer", "a whole number").replace("a boolean", "true or false")
    )
