"""The Python API, which the command line uses too."""

import json
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import analysis as analysing
from .data.dataset import Dataset
from .data.options import Reading
from .data.read import file_bytes, read_bytes, read_frame, read_path
from .design.plan import Plan
from .errors import Finding, InputError
from .estimators.effects import effects
from .present.wording import comparison, gives_odds, setting
from .render.calculator.page import calculator_html
from .render.files import write_file
from .render.results import plain, results
from .render.summary import summary
from .render.tables import as_text, encodable
from .sections.exposure.comparisons import SCALES
from .sections.exposure.section import ExposureSection
from .sections.exposure.table import compared_in
from .sections.models.fitting import all_models
from .sections.prediction.final import risk_model
from .sections.prediction.risk_model import RiskModel
from .sections.prediction.scoring import matched, score
from .study.project import Project, is_project, joined_files, open_project
from .study.revision import require_whole, revision, stamped
from .study.study import Study

File = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class Results:
    """A fitted analysis. `print` it for a readable summary."""

    _read: Dataset
    _study: Study
    _analysis: analysing.Analysis
    _beside: Callable[[str], bytes] | None = None  # the data files by name; None for a DataFrame

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*self._analysis.findings, *self._analysis.dataset.notes)

    def coefficients(self) -> pd.DataFrame:
        """On the link scale, by name: estimate, se, z, p, low, high."""
        return pd.DataFrame.from_dict(
            {name: vars(each) for name, each in self._analysis.result.coefficients.items()}, orient="index"
        )

    def odds_ratios(self) -> pd.DataFrame:
        """One row for each comparison: predictor, comparison, where, odds_ratio, low, high, p.

        They are those that the paper leads with, which after an adopted search are the model of all candidates'.
        """
        model = self._analysis.inference_basis.result
        if not gives_odds(model):
            raise InputError(
                "no_odds_ratios",
                f"The {model.link} link gives no odds ratios.",
                "Use coefficients(), or the logit link.",
            )
        rows = [
            (
                each.variable.name,
                comparison(each),
                setting(each.where),
                *np.exp([found.estimate, found.low, found.high]),
                found.p,
            )
            for each in effects(model)
            if (found := each.estimate)
        ]
        return pd.DataFrame(rows, columns=["predictor", "comparison", "where", "odds_ratio", "low", "high", "p"])

    def exposure_effects(self) -> pd.DataFrame:
        """One row for each comparison of the exposure, in each model of each outcome."""
        analysis = ExposureSection().answer(self._analysis).analysis  # which refuses if there is none
        rows = [
            {"outcome": outcome.column, "model": model.key or "crude", **plain(each.to_json())}
            for outcome in all_models(analysis)
            for model in outcome.models
            for each in compared_in(analysis, model)
        ]
        for row in rows:
            for measure in (*SCALES, "risk", "reference_risk"):
                own = row.pop(measure) or {}
                row |= {measure: own.get("estimate"), **{f"{measure}_{end}": own.get(end) for end in ("low", "high")}}
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        """What `oddsboard run --json` prints."""
        changes = as_text(revision(self._study, self._read, self._analysis))
        return {**results(self._analysis, self._study.report), "revision": changes or None}

    def predict(self, data: File | pd.DataFrame) -> pd.DataFrame:
        """For each row: risk, low, high, extrapolated."""
        return _predicted(risk_model(self._analysis), data)

    def save_analysis(self, path: File) -> None:
        write_file(Path(path), stamped(self._study, self._read, self._analysis).to_json().encode())

    def save_project(self, path: File) -> None:
        """The data files and the analysis, in one file that holds patient data."""
        if self._beside is None:
            raise InputError(
                "no_such_file", "A project holds data files, and a DataFrame is none.", "Save it as one first."
            )
        files = {name: self._beside(name) for name in (self._read.name, *joined_files(self._study))}
        write_file(
            Path(path), Project(self._read.name, files, stamped(self._study, self._read, self._analysis)).to_bytes()
        )

    def save_model(self, path: File) -> None:
        write_file(Path(path), risk_model(self._analysis).to_json())

    def save_calculator(self, path: File) -> None:
        """One HTML file that works offline."""
        write_file(Path(path), calculator_html(risk_model(self._analysis)))

    def write_pack(self, folder: File, overwrite: bool = False) -> None:
        from .render.pack import (
            build_pack,
            write_pack,  # Matplotlib and Word are slow to import
        )

        write_pack(build_pack(self._read, self._analysis, self._study), Path(folder), overwrite)

    def __repr__(self) -> str:
        study, rows = self._study, len(self._analysis.result.sample.events)
        head = f"{self._read.name}: {rows:,} of {len(self._read.rows):,} rows used."
        blocks = [*revision(study, self._read, self._analysis), *summary(self._analysis, study.report)]
        return encodable(f"{head}\n\n{as_text(blocks)}", getattr(sys.stdout, "encoding", None) or "utf-8")


def analyse(data: File | pd.DataFrame, analysis: File | Mapping[str, Any] | None = None, **keys: Any) -> Results:
    """Fit an analysis, given as a file, as a mapping, or as its keys; `keys` override the others.

    `data` may be a project, which brings its own analysis. `outcome` may be just a column's name. Raises InputError
    when no right answer can be given.
    """
    if isinstance(data, pd.DataFrame):
        study = _study(analysis, keys)
        read, beside = read_frame(data, study.data.reading), None
    else:
        name, content = Path(data).name, file_bytes(Path(data))
        project = open_project(name, content) if is_project(name, content) else None
        study = _study(project.study if project and analysis is None else analysis, keys)
        beside = project.beside if project else partial(_file_beside, Path(data))
        name, content = (project.data, beside(project.data)) if project else (name, content)
        read = read_bytes(content, name, study.data.reading, study.required, beside)
        del content  # it is as large as the file
    try:
        require_whole(study, read)
        study = study.spelled_as(read.columns)
        return Results(read, study, analysing.analyse(read, study.plan), beside)
    except InputError as error:
        changes = as_text(revision(study, read, None))
        raise error.again(more=f"\n\n{changes}".rstrip()) from None


def _file_beside(path: Path, name: str) -> bytes:
    return file_bytes(path.parent / name)


def _study(analysis: File | Mapping[str, Any] | Study | None, keys: Mapping[str, Any]) -> Study:
    if analysis is None or isinstance(analysis, Mapping):
        return Study.from_json(json.dumps({**(analysis or {}), **keys}, default=_plain), "the analysis")
    saved = (
        analysis if isinstance(analysis, Study) else Study.from_json(file_bytes(Path(analysis)), Path(analysis).name)
    )
    return saved.changed(**json.loads(json.dumps(keys, default=_plain)))


def predict(model: File, data: File | pd.DataFrame) -> pd.DataFrame:
    """A saved model's risk, low, high and extrapolated for each row."""
    return _predicted(open_model(model), data)


def open_model(path: File) -> RiskModel:
    return RiskModel.from_json(file_bytes(Path(path)), f"the saved model {Path(path).name}")


def scoring_reading(model: RiskModel) -> Reading:
    """Each row gets a risk of its own, so hidden ones do no harm."""
    return model.reading.model_copy(update={"hidden_rows": "keep"})


def _predicted(model: RiskModel, data: File | pd.DataFrame) -> pd.DataFrame:
    read = _dataset(data, scoring_reading(model), model.coding.by_name)
    return pd.DataFrame(
        vars(score(model, *matched(model, read, {}, Plan()))),
        index=data.index if isinstance(data, pd.DataFrame) else pd.Index(read.rows, name="row"),
    )


def _dataset(data: File | pd.DataFrame, reading: Reading, wanted: Collection[str]) -> Dataset:
    return read_frame(data, reading) if isinstance(data, pd.DataFrame) else read_path(Path(data), reading, wanted)


def _plain(value: Any) -> Any:
    """NumPy's and pandas' numbers and lists, which JSON does not know."""
    if not hasattr(value, "tolist"):
        raise InputError(
            "invalid", f"The analysis holds a {type(value).__name__}.", "Use text, numbers, lists and dicts."
        )
    return value.tolist()
