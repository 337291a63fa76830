"""The analysis as a report may show it: with a placeholder for each value that could identify a patient."""

from collections.abc import Mapping
from typing import Any

from ..analysis import Analysis
from ..data.prepare import Preparation
from ..data.words import as_text
from ..design.further import Sensitivity
from ..sections.sensitivity import sensitivity
from .study import Study


def withheld(analysis: Analysis, study: Study) -> tuple[tuple[str, str], ...]:
    """Each column and value, in the order of their placeholders."""
    every = (analysis, *sensitivity(analysis).values())
    return (
        () if study.report.patient_rows else tuple(dict.fromkeys(each for one in every for each in one.dataset.private))
    )


def for_report(analysis: Analysis, study: Study) -> Study:
    placeholders = {each: f"[withheld {number}]" for number, each in enumerate(withheld(analysis, study), start=1)}
    if not placeholders:
        return study

    def shown(column: str, value: Any) -> Any:
        return placeholders.get((column, as_text(value)), value)

    def cleaning(columns: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: {
                **options,
                **({"missing": [shown(name, code) for code in options["missing"]]} if options.get("missing") else {}),
                "real": [value for value in options.get("real") or () if shown(name, value) == value],
            }
            for name, options in columns.items()
            if options
        }

    def own_keys(part: Preparation | Sensitivity) -> dict[str, Any]:
        keys = part.model_dump(mode="json", exclude_defaults=True, exclude={"validation_rows"})
        keys |= {"columns": cleaning(keys["columns"])} if "columns" in keys else {}
        return keys | {"steps": [step.with_values(shown).model_dump(mode="json") for step in part.steps]}

    return study.changed(**own_keys(study.data), sensitivity=list(map(own_keys, study.further.sensitivity)))
