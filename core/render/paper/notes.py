"""What the author must settle before submitting. None of it is for the journal."""

import re

from ...analysis import Analysis
from ...errors import quoted
from ...present.blocks import Block, Bullets, Text
from ...sections.review.section import review_items, review_table
from ...study.study import Study

# The review says these in its own words.
REVIEWED = ("few_events", "separation", "near_separation", "overdispersion", "missing_rows", "positivity")
LIKE_CODE = re.compile(r"[a-z][\w.]*|.*_.*")  # a name that was not written for readers


def author_notes(analysis: Analysis, study: Study, left_out: list[str]) -> list[Block]:
    items = [item for item in review_items(analysis) if item.applies]
    raised = [
        f"{item.result}: {item.title.lower()}. {item.remark.evidence} {item.remark.remedy}"
        for item in items
        if item.status in ("stop", "look")
    ]
    cautions = (each for each in analysis.findings if each.severity == "caution" and each.code not in REVIEWED)
    raised += [*(f"{each.message} {each.remedy}".strip() for each in cautions), *left_out]
    factors = getattr(study.report.sections.asked.get("subgroups"), "factors", ())
    columns = list(map(analysis.dataset.column, dict.fromkeys([*study.required, *study.further.describe, *factors])))
    wording = ["Fill in or delete each passage that is marked [Author: …]."]
    if bare := [each.name for each in columns if not each.label and LIKE_CODE.fullmatch(each.name)]:
        wording.append(f"The text uses the file's own names for {quoted(bare, 20)}. Give each a label, as a noun.")
    shown = (each for each in columns if each.name in (*study.model.predictors, *study.further.describe, *factors))
    if coded := [each.title for each in shown if each.levels and all(map(str.isdecimal, each.levels))]:
        wording.append(
            f"The levels of {quoted(coded, 20)} are shown as codes. Rename any that a reader would not know."
        )
    blocks: list[Block] = [Text("To settle, the most serious first", "heading")]
    blocks.append(Bullets(raised) if raised else Text("No check that could be made raised anything."))
    blocks += [Text("Wording", "heading"), Bullets(wording)]
    return [
        *blocks,
        review_table([item for item in items if item.status in ("ok", "unchecked")], "Checks that raised nothing"),
    ]
