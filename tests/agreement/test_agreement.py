import pytest

from tests.agreement.cases import CASES, compared


@pytest.mark.parametrize("title", CASES)
def test_agrees_with_its_reference(title):
    assert max(compared(CASES[title])) < CASES[title]["tolerance"]
