"""The results as plain JSON values. docs/command-line.md describes each key."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..analysis import Analysis
from ..estimators.effects import effects
from ..sections.estimates import EstimatesSection
from ..sections.fit.section import FitSection
from ..sections.pseudo_r2 import PseudoR2Section
from ..sections.section import only
from ..study.study import Report
from ..values import Value


def results(analysis: Analysis, report: Report) -> dict[str, Any]:
    result, dataset = analysis.result, analysis.dataset
    read, keys = dataset.rows_read, ("code", "severity", "columns", "message", "remedy", "facts")
    answers = {name: section.answer(analysis) for name, section in report.asked_by(analysis.plan).items()}
    findings = [finding for each in answers.values() for finding in each.section.findings(each.value)]
    whole = {
        "rows": {"read": read, "used": len(result.sample.events), "excluded": read - len(dataset.rows)},
        "question": analysis.question.kind,
        "event": analysis.event,
        "patients": result.sample.patients,
        "events": result.sample.event_count,
        "link": result.link,
        "method": result.method,
        "engine": result.engine,
        "intervals": result.intervals,
        "imputations": len(result.parts) if analysis.is_imputed else None,
        "defaults_applied": analysis.fitted.applied,
        "reading": dataset.reading,
        "findings": [only(finding, *keys) for finding in (*analysis.findings, *findings, *dataset.notes)],
        **EstimatesSection().to_json(analysis, effects(result)),
        **dict.fromkeys(("fit", "patterns", "hosmer_lemeshow", "pseudo_r2", "shrinkage")),
    }
    # These are the reported model's own, or null: complete cases do not stand in here.
    if result.provides(*FitSection.needs):
        whole |= FitSection().answer(analysis).to_json()
    if result.provides(*PseudoR2Section.needs):
        whole["pseudo_r2"] = PseudoR2Section().answer(analysis).to_json()
    return plain(whole | {name: each.to_json() for name, each in answers.items()})


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.where(np.isfinite(value), value, None).tolist()  # type: ignore[call-overload]
    if isinstance(value, Value):
        return value.model_dump(mode="json")
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {":".join(key) if isinstance(key, tuple) else key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
