"""Every estimator against every section: it answers, or it refuses with a reason."""

import json
import re
from functools import cache

import pytest

from core.errors import InputError
from core.estimators.registry import ESTIMATORS, asked_for
from core.present.blocks import keyed
from core.render.results import plain
from core.render.tables import as_text
from core.sections.registry import SECTIONS
from core.sections.section import Paper
from tests.designs import DESIGNS, OPTIONS, analysed, study_of
from tests.helpers import ROOT

# y answers; c answers of the complete cases; b answers of the binomial model; . refuses.
CONTRACT = """
                  auto ml firth clustered quasi imputed matched mixed survey imputed-mixed case-control
flow              y    y  y     y         y     y       y       y     y      y             y
table_one         y    y  y     y         y     y       y       y     y      y             y
exposure          y    y  y     y         y     y       y       y     y      y             y
models            y    y  y     y         y     y       y       y     y      y             y
crude             y    y  y     y         y     y       y       y     y      y             y
estimates         y    y  y     y         y     y       y       y     y      y             y
all_candidates    y    y  y     y         y     y       y       y     y      y             y
random_intercept  .    .  .     .         .     .       .       y     .      y             .
propensity        y    y  y     .         y     y       .       .     .      .             .
terms             y    y  y     y         y     y       y       y     y      y             y
splines           y    y  y     y         y     y       y       y     y      y             y
shapes            y    y  y     y         y     y       y       y     y      y             y
shifts            y    y  y     y         y     y       y       y     y      y             y
marginal          y    y  y     y         y     y       .       y     y      y             .
subgroups         y    y  y     y         y     y       y       y     y      y             y
sensitivity       y    y  y     y         y     y       y       y     y      y             y
robustness        y    y  y     y         y     y       y       y     y      y             y
validation        y    y  y     y         y     y       .       y     .      y             .
external          y    y  y     y         y     y       .       y     .      y             .
new_patients      .    .  .     .         .     .       .       .     .      .             .
performance       y    y  y     y         y     c       .       y     .      c             .
added_value       y    y  y     .         y     c       .       .     .      .             .
shrinkage         y    y  y     y         y     y       y       y     y      y             y
equation          y    y  y     y         y     y       .       y     y      y             .
score             y    y  y     y         y     y       .       y     .      y             .
nomogram          y    y  y     y         y     y       .       y     y      y             .
sample_size       y    y  y     y         y     c       .       y     .      c             .
predictions       y    y  y     y         y     y       .       y     y      y             .
missing           y    y  y     y         y     y       y       y     y      y             y
proportions       y    y  y     y         b     c       .       y     y      c             y
fit               y    y  y     y         b     c       y       .     .      .             y
risk_groups       y    y  y     y         b     c       .       .     .      .             y
pseudo_r2         y    y  y     y         y     y       .       y     y      y             y
added_r2          y    y  y     y         y     y       .       y     y      y             y
misfit            y    y  y     .         b     c       .       .     .      .             y
residuals         y    y  y     y         b     c       .       .     .      .             y
residual_plot     y    y  y     y         b     c       .       .     .      .             y
binned_residuals  y    y  y     y         b     c       .       .     .      .             y
influence         y    y  y     y         b     c       .       .     .      .             y
interactions      y    y  y     .         y     c       y       .     .      .             y
links             y    y  y     y         y     c       .       .     .      .             y
bayes             y    y  y     .         y     c       .       .     .      .             y
selection         y    y  y     .         y     c       y       .     .      .             y
review            y    y  y     y         y     y       y       y     y      y             y
"""
IMPLIED_BY = {
    "exposure": {"exposure": "s"},
    "models": {"exposure": "s", "models": [{"name": "Model 1", "predictors": ["s", "a"]}]},
    "sensitivity": {"exposure": "s", "sensitivity": [{"name": "Less", "remove": ["g"]}]},
    "propensity": {"exposure": "s"},
    "added_value": {"models": [{"name": "Model 1", "predictors": ["s", "a"]}]},
    "external": {"validation_rows": {"column": "site_id", "values": list(range(0, 50, 4))}},
    "shrinkage": {"question": "prediction", "resamples": 20},
    "all_candidates": {"predictors": ["a", "s"], "selected_from": {"predictors": ["a", "b", "g", "s"]}},
    "splines": {"columns": {"a": {"knots": 3}}},
}
HEADER, *ROWS = (line.split() for line in CONTRACT.strip().splitlines())
PAIRS = [(design, name, verdict) for name, *row in ROWS for design, verdict in zip(HEADER, row, strict=True)]


@cache
def analysis_of(design, name=None):
    return analysed(study_of(design, **IMPLIED_BY.get(name, {})))


def test_the_table_is_whole():
    assert [name for name, *_ in ROWS] == list(SECTIONS) and list(DESIGNS) == HEADER
    assert {asked_for(study_of(design))[0] for design in DESIGNS} == set(ESTIMATORS)


@pytest.mark.parametrize(("design", "name", "verdict"), PAIRS)
def test_each_pair(design, name, verdict):
    analysis, section = (
        analysis_of(design, name if name in IMPLIED_BY else None),
        SECTIONS[name].from_json(json.dumps(OPTIONS.get(name, {})), name),
    )
    if verdict == ".":
        with pytest.raises(InputError) as refused:
            section.answer(analysis)
        assert refused.value.code == "not_provided" and section.title in refused.value.problem
        assert re.search("it needs|set by the design", refused.value.problem)
        return
    answer = section.answer(analysis)
    model = analysis.prediction_basis if section.model_role == "prediction" else analysis
    expected_basis = {"y": model, "c": model.complete_cases, "b": model.diagnostic_basis}[verdict]
    assert answer.analysis is expected_basis and (expected_basis is model) == (verdict == "y")
    assert section.seconds(answer.analysis) >= 0
    paper = Paper((), False, ())
    assert answer.blocks() and " nan" not in as_text(answer.blocks())
    # A choice of place that is made on screen must mean the same table or figure in the paper.
    assert list(section.exhibits(answer.analysis, answer.value, paper)) == list(keyed(answer.blocks()))
    assert all(each.endswith((".", "]")) for each in section.results(answer.analysis, answer.value, paper))
    assert not (section.has_key or section.is_implied(analysis.plan)) or json.loads(
        json.dumps(plain(answer.to_json()), allow_nan=False)
    )


def test_few_lines_ask_which_method_is_in_use():
    """Elsewhere, code asks what a result provides. The form in which a design is chosen must know them all."""
    asking = re.compile(
        r"\.(strata|clusters?|is_imputed|is_penalised)\b|\.layout [!=]=|model\.(missing|method|dispersion)\b"
        r"|question\.design\b|if .*\.grouping|estimator\.(method|key) [!=]=|isinstance\(.*(Fit|Pooled)\)"
    )
    sources = [path for folder in ("core", "pages") for path in (ROOT / folder).rglob("*.py")]
    lines = [
        f"{path.name}: {line.strip()}"
        for path in sources
        if not {"estimators", "design", "design_inputs.py"} & set(path.relative_to(ROOT).parts)
        for line in path.read_text(encoding="utf-8").splitlines()
        if asking.search(line) and "import " not in line
    ]
    assert len(lines) < 33, "\n".join(lines)
