"""What every way of fitting declares. Whatever it does not declare is refused."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Self, get_args

from ..design.coding import Coding
from ..design.matrix import Design, identified_design
from ..design.model import Model
from ..design.outcome import Layout
from ..design.plan import Plan
from ..design.question import Question
from ..design.sample import Sample
from ..errors import Fix

if TYPE_CHECKING:
    from .result import Result


class Capability(Enum):
    """What an estimator may provide and a section may need."""

    ONE_FIT = "a single fit to the rows as they are"
    ROW_FIT = "a fitted probability for each patient"
    LIKELIHOOD = "the likelihood of independent binomial rows"
    MAXIMUM = "estimates that maximise such a likelihood"
    INDEPENDENCE = "patients who are independent of one another"
    REFIT = "a model that can be fitted again to resampled or simulated rows"
    RISK = "a model of each patient's own risk"
    UNWEIGHTED = "patients who each count once"
    DEVIANCE = "rows whose residuals and deviance each stand on their own"
    COMPARABLE = "a likelihood by which models can be compared"


ONE_FIT, ROW_FIT, LIKELIHOOD, MAXIMUM, INDEPENDENCE, REFIT, RISK, UNWEIGHTED, DEVIANCE, COMPARABLE = Capability


@dataclass(frozen=True)
class Estimator(ABC):
    question: Question
    model: Model
    inner: Estimator | None = None  # for one that wraps another

    key: ClassVar[str] = "method"  # the analysis file's key that asks for it
    method: ClassVar[str] = "ml"  # the value of “method” that describes it
    name: ClassVar[str]  # in a sentence
    provides: ClassVar[frozenset[Capability]] = frozenset()
    reasons: ClassVar[Mapping[Capability, str]] = {}  # why it lacks one, where that is worth saying
    accepts: ClassVar[frozenset[str]] = frozenset()  # the keys of the other choices that it can be combined with
    layouts: ClassVar[tuple[Layout, ...]] = get_args(Layout)
    wraps: ClassVar[bool] = False
    off_value: ClassVar[str | None] = None  # of `key`, where its default would not turn the estimator off

    @classmethod
    def is_asked(cls, plan: Plan) -> bool:
        return plan.model.method == cls.method

    @abstractmethod
    def fit(self, design: Design, near: Result | None = None) -> Result:
        """`near` is a similar model's result. It gives a start, and marks this as one refit among many."""

    def estimate(self, sample: Sample, coding: Coding) -> Result:
        """The fit that an analysis reports."""
        return self.fit(identified_design(sample, coding))

    def fits_worth(self, width: int, missing_shares: Sequence[float]) -> float:
        """Roughly how many plain fits `estimate` costs, with `width` coefficients and those gaps in its predictors."""
        return 3 + 10 * width * (self.intervals == "profile")

    @property
    def intervals(self) -> str:
        return self.model.intervals or ("profile" if self.model.method == "firth" else "wald")

    @property
    def provided(self) -> frozenset[Capability]:
        """In this study. Sampling by the outcome leaves no absolute risk, whatever the method."""
        return self.provides - {RISK} if self.question.design == "case_control" else self.provides

    def changed(self, **choices: Any) -> Self:
        return replace(
            self, model=self.model.model_copy(update=choices), inner=self.inner and self.inner.changed(**choices)
        )

    def with_method(self, method: str) -> Estimator:
        """Return the estimator of the same design for `method`: “ml” or “firth”."""
        return self.changed(method=method)

    @classmethod
    def turning_off(cls) -> Fix:
        return Fix(f"Turn off {cls.name}", {cls.key: cls.off_value})
