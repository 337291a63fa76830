"""The review as a whole, and the robustness table."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...analysis import Analysis
from ...common import tracked
from ...errors import counted, listed
from ...present.blocks import Block, Row, Table, Text
from ...present.prose import mid
from ..cost import new_models
from ..section import Paper, Place, Section, needing, only
from .checks import CHECKS, Status, check
from .remarks import WORDING, Remark

TOLD = ("rows_lost", "selection", "odds_as_risk")  # by the flow, by Methods, and to the author alone
OF_COMPLETE_CASES = ("influence", "lack_of_fit", "overdispersion")
STATUS_WORDS: dict[Status, str] = {
    "stop": "Stop",
    "look": "Look",
    "ok": "No problem found",
    "unchecked": "Could not check",
}


@dataclass(frozen=True)
class Item:
    code: str
    title: str
    status: Status
    remark: Remark
    applies: bool = True

    @property
    def result(self) -> str:
        return STATUS_WORDS[self.status] if self.applies else "Does not apply"


def review_item(analysis: Analysis, code: str) -> Item:
    checked, (title, words) = check(analysis, code), WORDING[code]
    remark = Remark(checked.facts["reason"]) if checked.status == "unchecked" else words(analysis, checked)
    return Item(code, title, checked.status, remark, checked.facts.get("applies", True))


def review_items(analysis: Analysis) -> list[Item]:
    """The most serious first."""
    items = [review_item(analysis, code) for code in tracked(list(CHECKS), "Reviewing")]
    return sorted(items, key=lambda item: (list(STATUS_WORDS).index(item.status), not item.applies))


def adverse_sentences(analysis: Analysis, said: Sequence[str]) -> list[str]:
    """What a reader of Results must know of the checks, unless it has been `said`."""
    raised = (each for each in review_items(analysis) if each.status in ("stop", "look") and each.code not in TOLD)
    sentences = {each.remark.sentence: each.code for each in raised}
    complete = analysis.fitted.complete_case_count
    basis = "" if complete is None else f"Among the {complete:,} complete cases, "
    return [
        basis + mid(each) if basis and code in OF_COMPLETE_CASES else each
        for each, code in sentences.items()
        if each and not any(words.startswith(each[:-2]) for words in said)
    ]


def first_checks(analysis: Analysis) -> list[Block]:
    """Those that need no further fit."""
    items = [review_item(analysis, code) for code in CHECKS if code not in ("nonlinearity", "collinearity")]
    return [review_table(items, "The checks so far")]


def review_answer(items: Sequence[Item]) -> Text:
    items = [item for item in items if item.applies]
    tally = Counter[str](item.status for item in items)
    raised = [
        f"{tally[status]} to {verb}"
        for status, verb in (("stop", "settle before you go on"), ("look", "look at"))
        if tally[status]
    ]
    lead = (
        f"Of {len(items)} objections that a reviewer could raise, there "
        f"{'is' if raised[0][:2] == '1 ' else 'are'} {listed(raised)}"
        if raised
        else "No problem was found in the main model"
    )
    unchecked = f"; {counted(tally['unchecked'], 'check')} could not be made" if tally["unchecked"] else ""
    return Text(f"{lead}{unchecked}.", "answer")


def review_table(items: Sequence[Item], title: str) -> Table:
    rows = [Row([item.title, item.result, item.remark.evidence]) for item in items]
    return Table(title, ["Check", "Result", "Evidence"], rows)


class ReviewSection(Section):
    name, title, needs, has_key, in_paper = "review", "Statistical review", needing(), True, "unless left out"

    def compute(self, analysis: Analysis) -> list[Item]:
        return review_items(analysis)

    def blocks(self, analysis: Analysis, items: list[Item]) -> list[Block]:
        return [review_table([item for item in items if item.applies], self.title)]

    def places(self, analysis: Analysis, paper: Paper) -> dict[str, Place]:
        return {"table1": "neither"}  # the notes for the author have it

    def to_json(self, analysis: Analysis, items: list[Item]) -> Any:
        return {code: only(check(analysis, code), "status", "columns") for code in CHECKS}

    def seconds(self, analysis: Analysis) -> float:
        return new_models(analysis, min(sum(not each.levels for each in analysis.result.coding.variables), 30) + 1)
