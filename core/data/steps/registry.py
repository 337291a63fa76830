"""Every kind of step."""

import operator
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, get_args

from pydantic import Discriminator, Tag

from ...common import registered
from .step import Step

STEPS: tuple[type[Step], ...] = registered(
    __package__,
    "replace:Replace",
    "order:Order",
    "cut:Cut",
    "log:Log",
    "conditions:Define",
    "conditions:Filter",
    "rows:ByRow",
    "formulas:Compute",
    "formulas:FilterByFormula",
    "collapse:Collapse",
    "join:Join",
)


def _kind_of(step: Any) -> str | None:
    """Among the kinds that share a `step`, the one that has most of its keys."""
    if not isinstance(step, dict):
        return type(step).__name__.lower()
    kinds = [kind for kind in STEPS if step.get("step") in get_args(kind.model_fields["step"].annotation)]
    return max(kinds, key=lambda kind: len(step.keys() & kind.model_fields)).__name__.lower() if kinds else None


if TYPE_CHECKING:
    AnyStep = Step
else:
    _TAGGED = (Annotated[kind, Tag(kind.__name__.lower())] for kind in STEPS)
    AnyStep = Annotated[reduce(operator.or_, _TAGGED), Discriminator(_kind_of)]
