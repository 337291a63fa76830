"""The manuscript says what the results say, in its own place and no other."""

import math
import re

import pytest

import core
from core.examples import EXAMPLES
from core.present.blocks import Number, Text
from core.present.prose import keeping_capitals, mid
from core.render.paper.documents import documents
from core.render.paper.numbering import REFERENCES, Label, pointer
from core.render.still import height_inches
from core.sections.registry import SECTIONS
from tests.app.driver import Dashboard
from tests.designs import DESIGNS, analysed, study_of
from tests.helpers import ROOT, SAMPLES, example, fitted, simulated
from tests.sections.test_exposure import OF_ARM, TRIAL

NUMBER = re.compile(r"(?<![\w.\[,])−?\d[\d,]*(?:\.\d+)?(?![\d\]])")
POINTER = re.compile(r"(Table|Figure)s? S?\d+((,| and| to) S?\d+)*|\[Author: .*?\]|95%")


def written(analysis):
    return documents(analysis, analysis.plan)


def text_of(document, first="Abstract", last="References"):
    texts = [block.text for block in document.blocks if isinstance(block, Text)]
    return " ".join(texts[texts.index(first) : texts.index(last) if last in texts else None])


def numbers_in(value):
    if isinstance(value, dict | list):
        return [each for part in (value.values() if isinstance(value, dict) else value) for each in numbers_in(part)]
    if isinstance(value, str):
        return [float(each.replace(",", "").replace("−", "-")) for each in NUMBER.findall(value)]
    return [float(value)] if isinstance(value, int | float) else []


@pytest.mark.parametrize("name", [each.name for each in EXAMPLES])
@pytest.mark.parametrize("question", ["factors", "exposure"])
def test_every_number_in_results_is_one_of_the_results(name, question):
    keys = {"exposure": example(name).model.predictors[0] if question == "exposure" else None, "question": question}
    analysis = example(name, **keys)
    pack, asked = written(analysis), {"table_one": {}, "missing": {}}
    found = core.analyse(SAMPLES / f"{name}.csv", SAMPLES / f"{name}.json", **keys, sections=asked).to_dict()
    known = numbers_in(found) + [math.exp(each) for each in numbers_in(found["effects"]) if abs(each) < 30]
    cells = (cell for table in (*pack.public.tables, *pack.notes.tables) for row in table.rows for cell in row.cells)
    known += [
        each for cell in cells for each in numbers_in([*(cell.values if isinstance(cell, Number) else ()), str(cell)])
    ]
    known += numbers_in([each for block in pack.notes.blocks for each in getattr(block, "items", ())])
    known += [each["patients"] - each["events"] for each in found["effects"] if each["patients"]]
    known += [found["events"] / found["patients"], found["patients"] - found["events"], 1]
    for text in NUMBER.findall(POINTER.sub("", text_of(pack.manuscript, "Results"))):
        (value,), step = numbers_in(text.rstrip(",")), 10.0 ** -len(text.partition(".")[2])
        near = [each for each in known if min(abs(each - value), abs(100 * each - value)) <= step / 2 + 1e-9]
        assert near or any(value == math.ceil(each) for each in known) or value == 0.001, text


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("exposure", [None, "s", "g", "a"])
def test_each_design_and_question_points_to_what_it_has(design, exposure):
    study = study_of(design, exposure=exposure)
    pack = documents(analysed(study), study)
    text = text_of(pack.manuscript)
    for exhibit in (*pack.manuscript.tables, *pack.manuscript.charts):
        kind, number = exhibit.title.partition(".")[0].split()
        assert re.search(rf"{kind}s? (\d+(,| and| to) )*{number}\b", text), exhibit.title
    assert len(pack.manuscript.tables) <= 3 and len(pack.manuscript.charts) <= 3
    assert not re.search(r"\ue000| nan|None|\.\.| ,|  |significan", text)
    cited = [int(each) for group in re.findall(r"\[([\d,]+)\]", text) for each in group.split(",")]
    listed = [block for block in pack.manuscript.blocks if isinstance(block, Text) and block.style == "reference"]
    assert list(dict.fromkeys(cited)) == list(range(1, len(listed) + 1))


def test_a_trial_is_short_and_says_what_happened():
    pack = written(
        fitted(TRIAL, predictors=["arm"], **OF_ARM, describe=["site"], columns={"y": {"label": "Pancreatitis"}})
    )
    assert (
        "Pancreatitis occurred in 27 of 295 patients (9.2%) in the drug group and in 52 of 307 (16.9%) in the placebo "
        "group (risk difference −7.8 percentage points, 95% CI −13.2 to −2.4; risk ratio 0.54, 0.35 to 0.84; number "
        "needed to treat 13, 8 to 42, for one event fewer; Table 2)."
    ) in text_of(pack.manuscript, "Results")
    assert (len(pack.manuscript.tables), len(pack.manuscript.charts)) == (2, 1)
    assert pack.supplement.tables[-1].title == "CONSORT 2025 checklist"


def test_an_adverse_check_is_in_results_and_an_unchosen_threshold_is_not():
    text = text_of(written(example("bypass_simulated", question="prediction")).manuscript, "Results")
    assert "non-linearity for age (p < 0.001)" in text and "threshold" not in text and "no evidence of lack" not in text
    chosen = example("bypass_simulated", question="prediction", sections={"performance": {"threshold": 0.2}})
    assert "A threshold of 20.0%" in text_of(written(chosen).manuscript, "Results")


def test_a_logarithm_is_spoken_of_as_its_measurement():
    steps = [{"step": "log", "column": "lwt", "name": "log w", "base": "2"}]
    pack = written(example("birthwt", predictors=["log w"], steps=steps, sections={"equation": {}}))
    assert "Each doubling of mother's weight was" in text_of(pack.manuscript)
    assert "log w is the base-2 logarithm of Mother's weight in lb." in [
        note for each in pack.public.tables for note in each.notes
    ]


def test_a_long_forest_plot_continues_on_another_page():
    frame = simulated(1, 2000)
    frame = frame.assign(**{f"c{at}": simulated(at + 2, 2000).g for at in range(14)})
    pages = [each for each in written(fitted(frame)).manuscript.charts if "odds ratios" in each.title]
    labels = [text for each in pages for _, text in each.margins.left[0].cells]
    assert len(pages) > 1 and len(labels) == 2 + 3 + 4 * 15 and max(map(height_inches, pages)) < 8.4


def test_pointers_and_capitals():
    labels = [Label(False, "Table", 6), Label(False, "Table", 7), *(Label(False, "Figure", at) for at in (7, 8, 9))]
    assert pointer(labels) == "Tables 6 and 7; Figures 7 to 9"
    assert [mid(each) for each in ("Age", "BMI", "C-reactive protein", "HbA1c", "Apgar score")] == [
        *("age", "BMI", "C-reactive protein", "HbA1c", "Apgar score")
    ]
    with keeping_capitals(["whipple"]):
        assert mid("Whipple procedure") == "Whipple procedure"


def test_every_citation_has_its_reference_and_every_reference_is_cited():
    code = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "core").rglob("*.py"))
    calls = re.findall(r"(?:cite\(|sources(?:, \w+)? = \(|SOURCES = \()(['\"][^)]*)\)", code)
    assert {key for call in calls for key in re.findall(r"\w+", call)} | {"strobe", "consort", "tripod"} == set(
        REFERENCES
    )


def test_one_exhibit_joins_the_paper_alone_and_takes_its_section_out_again():
    user = Dashboard().example("birthwt")
    before = user.workspace.study
    user.open("compare", "Links").place("links.table1", "manuscript")
    text = user.open("report", "Manuscript").text
    assert (
        "Table 3. Fit under each link" in text
        and "Fitted proportions under" not in user.open("report", "Supplement").text
    )
    assert user.open("report", "Tables and figures").place("links.table1", "neither").workspace.study == before


def test_any_section_can_be_asked_for_or_is_there_already():
    assert all(kind.has_key or kind.in_paper != "if asked" for kind in SECTIONS.values())
