"""What leads the Dashboard and the command line's text, which the study's question decides."""

from contextlib import suppress

from ..analysis import Analysis
from ..errors import InputError
from ..present.blocks import Block, Details, Text
from .associations import headline, sentences
from .estimates import effects_table
from .exposure.section import ExposureSection
from .exposure.table import exposure_table
from .exposure.words import main_sentences
from .performance.section import PerformanceSection, discrimination_answer
from .selection.all_candidates import AllCandidatesSection
from .validation.section import ValidationSection, validated_answer

PROMPT_SECONDS = 1


def lead(analysis: Analysis) -> Text:
    kind, analysis = analysis.question.kind, analysis.inference_basis
    if kind == "exposure":
        return Text(" ".join(main_sentences(analysis)), "answer")
    if kind == "prediction" and analysis.has_risks:
        return _performance(analysis)
    return headline(analysis)


def _performance(analysis: Analysis) -> Text:
    """Validated, unless that would keep the page waiting."""
    section = ValidationSection()
    with suppress(InputError):
        if section.seconds(basis := section.basis(analysis)) < PROMPT_SECONDS:
            return validated_answer(basis, section.compute(basis)[0])
    try:
        return discrimination_answer(PerformanceSection().basis(analysis))
    except InputError:
        return headline(analysis)


def main_tables(analysis: Analysis) -> list[Block]:
    section, reported = AllCandidatesSection(), analysis.inference_basis
    beside = section.answer(analysis).blocks() if section.applies(analysis) else []
    if not analysis.question.exposure:
        return [effects_table(reported), Details("Each one in words", sentences(reported)), *beside]
    table = exposure_table(reported, [ExposureSection().compute(reported)], {})
    others = Details("The other predictors", [effects_table(reported)])
    return [table, *[others] * (len(reported.result.coding.variables) > 1), *beside]
