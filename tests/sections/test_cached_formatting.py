"""Text does not depend on the digits with which an analysis was formatted before."""

from contextlib import suppress

import pytest

from core.errors import InputError
from core.present.blocks import Chart, unfolded
from core.present.numbers import using_digits
from core.render.paper.documents import documents
from core.sections.fit.verdict import fit_verdict
from core.sections.registry import SECTIONS
from tests.helpers import fitted, patients, simulated, spec_for

CELLS = [("p", 0, 10, 100), ("p", 1, 50, 100), ("q", 0, 50, 100), ("q", 1, 10, 100)]
REQUIRED_OPTIONS = {
    "shapes": {"curve": ("a", 3, 0.0)},
    "shifts": {"predictor": "s"},
    "subgroups": {"factors": ("g",)},
    "predictions": {"at": ({"a": 0.0, "b": 0.0, "g": "p", "s": 1.0},)},
}
STUDIES = {
    "misfit in a group": (simulated(1, 500, lambda frame: 0.7 * frame.a**2), {}),
    "misfit over patterns": (patients(*CELLS, names=["g", "s"]), {}),
    "prediction": (simulated(2, 200), {"question": "prediction", "sections": {"validation": {"resamples": 20}}}),
    "exposure": (simulated(3, 200), {"exposure": "s"}),
}


def render_text(analysis, study, digits):
    """Return the text of every block of the three documents and of every section that the analysis supports."""
    written = documents(analysis, study.changed(report={"digits": digits}))
    blocks = [*written.manuscript.blocks, *written.supplement.blocks, *written.notes.blocks]
    with using_digits(digits):
        for section_type in SECTIONS.values():
            with suppress(InputError):
                section = section_type.model_validate(REQUIRED_OPTIONS.get(section_type.name, {}))
                if section.applies(analysis):
                    blocks += section.answer(analysis).blocks()
    return [(block.title, block.caption) if isinstance(block, Chart) else repr(block) for block in unfolded(blocks)]


@pytest.mark.parametrize("name", STUDIES)
def test_changed_digits_give_the_text_of_a_fresh_analysis(name):
    frame, keys = STUDIES[name]
    analysis, study = fitted(frame, **keys), spec_for(frame, **keys)
    with_two_digits = render_text(analysis, study, 2)
    expected = render_text(fitted(frame, **keys), study, 4)
    assert render_text(analysis, study, 4) == expected
    assert with_two_digits != expected


def test_a_verdict_is_formatted_on_access():
    # Every fitted risk is 0.3 and every gap is 0.2, so the excess gap is √(0.2² − 0.3 × 0.7 / 100 / 4) = 0.198683.
    verdict = fit_verdict(fitted(STUDIES["misfit over patterns"][0]))
    assert "by about 19.9 percentage points" in verdict.said
    with using_digits(4):
        assert "differ by about 19.868 percentage points" in verdict.text.text
        assert "differed by about 19.868 percentage points" in verdict.paper
