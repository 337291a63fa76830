"""What a chart says in its labels and in its downloads."""

import pytest

from core.present.charts import row_axis
from core.render.fonts import families_for
from core.render.still import figure_files
from core.sections.estimates import interval_charts
from tests.helpers import fitted, simulated


def test_a_long_name_never_pushes_the_level_out():
    name = "Did the patient report any of the following in the twelve months before admission to hospital " * 3
    labels = [label for _, label in row_axis([f"{name}: {level} vs Never" for level in ("Often", "Rarely")]).ticks]
    assert [" ".join(label.split()[-3:]) for label in labels] == ["Often vs Never", "Rarely vs Never"]
    assert all(label.startswith("Did the patient") and label.count("\n") < 3 for label in labels)


@pytest.mark.parametrize("name", ["年龄", "ねんれい", "वजन"])
def test_other_scripts_are_drawn_with_the_system_s_fonts(name):
    if len(families_for(name)) == 1:
        pytest.skip("this system has no font for the script")
    (chart,) = interval_charts(fitted(simulated(1)))
    # Boxes would look the same in either order.
    forward, backward = (figure_files(chart, ["png"], heading)["png"] for heading in (name, name[::-1]))
    assert forward != backward
