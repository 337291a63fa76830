"""Every page and tab, for every example, under every method and design: a result or a reason, never a crash."""

import pytest

from core.examples import EXAMPLES
from tests.app.driver import TABS, Dashboard

GROUPING = {
    "birthwt": "ftv",
    "bypass_simulated": "bypass_time",
    "caesarean": "total",
    "endometrial": "PI",
    "infert": "stratum",
    "menarche": "Total",
    "pima": "npreg",
    "trial_simulated": "age",
}
PLAIN = {"strata": None, "missing": None, "undeclared_groups": "ignore"}
VARIANTS = {
    "as it opens": lambda group: {},
    "firth": lambda group: {**PLAIN, "method": "firth"},
    "profile": lambda group: {"missing": None, "intervals": "profile"},
    "probit": lambda group: {**PLAIN, "link": "probit"},
    "cloglog": lambda group: {**PLAIN, "link": "cloglog"},
    "quasi": lambda group: {**PLAIN, "dispersion": "quasi"},
    "imputed": lambda group: {**PLAIN, "missing": "impute"},
    "case-control": lambda group: {"design": "case_control"},
    "clustered": lambda group: {**PLAIN, "cluster": group},
    "matched": lambda group: {**PLAIN, "strata": group},
}


# Every error box that may appear. A page that a design rules out says so in a calmer box.
NO_MODEL = {
    **{
        (name, "quasi"): "only be used with grouped counts"
        for name in GROUPING
        if name not in ("caesarean", "menarche")
    },
    **{(name, "imputed"): "a row for each patient" for name in ("caesarean", "menarche")},
    ("caesarean", "matched"): "No predictor varies",
    ("endometrial", "clustered"): "separated",
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("example", [example.name for example in EXAMPLES])
def test_every_page_answers(example, variant):
    dashboard = (
        Dashboard()
        .example(example)
        .change(**VARIANTS[variant](GROUPING[example]), sections={"validation": {"resamples": 20}})
    )
    if example == "trial_simulated" and variant in ("case-control", "matched"):
        dashboard.change(outcomes=None, holm=None)  # which sampling by the outcome rules out
    no_model = NO_MODEL.get((example, variant))
    for page, (_, tabs) in TABS.items():
        if page == "report" and not dashboard.open("performance", "Validation").app.get("segmented_control"):
            dashboard.change(sections={"validation": None})  # a report that asks for what the design lacks is refused
        # The data and a refusal look the same under every method, so one tab of them is enough.
        for tab in tabs if not no_model and (page != "data" or variant == "as it opens") else tabs[:1]:
            app, expected = dashboard.open(page, tab).app, no_model if page != "data" else None
            assert len(app.error) == bool(expected) and (expected or "") in dashboard.text, (page, tab)
            assert app.main.html or app.info or app.error or app.button, (page, tab)
            assert " nan" not in dashboard.text
    dashboard.workspace.clear()
