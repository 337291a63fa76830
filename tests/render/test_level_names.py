"""Levels and outcomes as a reader sees them."""

import pytest

import core
from core.data.checks.spellings import near_duplicates
from core.data.read import read_frame
from core.present.blocks import Table
from core.present.prose import event_words
from core.present.wording import knot_places, level_names
from core.sections.exposure.section import ExposureSection
from core.sections.table_one.section import TableOneSection
from tests.helpers import fitted, simulated


@pytest.mark.parametrize(
    ("levels", "shown"),
    [
        (("no", "Y"), ("No", "Yes")),
        (("0_placebo", "1_indomethacin"), ("placebo", "indomethacin")),
        (("1_other", "2_other"), ("1_other", "2_other")),
        (("3-monthly", "5-FU", "None", "t(4;14)"), ("3-monthly", "5-FU", "None", "t(4;14)")),
        (("N", "S", "Y"), ("N", "S", "Y")),
    ],
)
def test_codes_and_letters_become_words_where_they_stay_distinct(levels, shown):
    assert level_names(levels) == shown


def test_a_comparison_shows_no_code():
    frame = simulated(1).assign(s=lambda each: each.s.map({0: "0_placebo", 1: "1_drug"}))
    assert core.analyse(frame, outcome="y", predictors=["s"]).odds_ratios().comparison.tolist() == ["drug vs placebo"]


def test_a_letter_joins_its_word_even_where_it_is_the_commoner():
    frame = simulated(1, 40).assign(sex=["F"] * 15 + ["Female"] * 5 + ["M"] * 4 + ["Male"] * 16)
    assert near_duplicates(read_frame(frame).column("sex")) == {"F": "Female", "M": "Male"}


def test_an_outcome_that_is_a_verb_is_told_as_a_noun():
    assert (
        event_words(fitted(simulated(1).rename(columns={"y": "Died?"}), outcome="Died?", predictors=["a"])) == "death"
    )


@pytest.mark.parametrize("treated", ["Aspirin", "Warfarin"])
def test_the_treated_stand_first_in_both_tables(treated):
    frame = simulated(1).assign(s=lambda each: each.s.map({0: "Placebo", 1: treated}))
    analysis = fitted(frame, exposure="s", design="trial")
    baseline, effect = (
        next(block for block in section.answer(analysis).blocks() if isinstance(block, Table))
        for section in (TableOneSection(), ExposureSection())
    )
    own = frame[frame.s == treated]
    assert baseline.header[2] == f"{treated} (n = {len(own)})" and effect.header[1].startswith(treated)
    assert baseline.rows[0].cells[2].values[0] == pytest.approx(own.a.median())


def test_a_grade_in_both_numerals_is_one_level():
    frame = simulated(1, 40).assign(asa=["I", "II", "III", "II"] * 9 + ["1", "2", "2", "3"])
    assert near_duplicates(read_frame(frame).column("asa")) == {"1": "I", "2": "II", "3": "III"}


def test_a_word_does_not_join_its_spoilt_copy():
    frame = simulated(1, 40).assign(answer=["Yes"] * 20 + ["No"] * 19 + ["Yes</b>"])
    assert near_duplicates(read_frame(frame).column("answer")) == {"Yes</b>": "Yes"}


def test_knots_keep_the_digits_that_tell_them_apart():
    assert knot_places((0.5, 2.5, 10, 110)) == "0.5, 2.5, 10 and 110"
    assert knot_places((7.2512, 7.3849, 7.4503)) == "7.251, 7.385 and 7.45"
