"""What the command line prints."""

from ..analysis import Analysis
from ..present.blocks import Block, Details, Text
from ..present.numbers import using_digits
from ..sections.estimates import coefficient_table, effects_table
from ..sections.fit.section import FitSection
from ..sections.lead import lead
from ..sections.pseudo_r2 import PseudoR2Section
from ..sections.section import Section, describe_basis
from ..study.study import Report


def _label_blocks(analysis: Analysis, section: Section) -> list[Block]:
    """Return the section's blocks, led by whose results they are if not the reported model's."""
    answer = section.answer(analysis)
    basis = describe_basis(analysis, answer)
    return [*([Text(f"{section.title}, in {basis}", "subheading")] if basis else []), *answer.blocks()]


def summary(analysis: Analysis, report: Report) -> list[Block]:
    """The answer to the question, the fit, and each section that was asked for."""
    asked = report.asked_by(analysis.plan)
    own = [each for each in (FitSection(), PseudoR2Section()) if analysis.result.provides(*each.needs)]
    with using_digits(report.digits):
        if exposure := asked.pop("exposure", None):
            said, *tables = exposure.answer(analysis).blocks()
        else:
            said, tables = lead(analysis), [effects_table(analysis.inference_basis)]
        blocks: list[Block] = [said, *analysis.findings, *analysis.dataset.notes, *tables]
        further = [block for section in asked.values() for block in _label_blocks(analysis, section)]
        model = [
            coefficient_table(analysis.inference_basis),
            *(block for each in own for block in _label_blocks(analysis, each)),
        ]
    blocks += [*further, *model] if exposure else [*model, *further]
    return [block for block in blocks if not isinstance(block, Details)]
