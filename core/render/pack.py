"""The manuscript pack: every file from one analysis."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..analysis import Analysis
from ..common import tracked
from ..data.dataset import Dataset
from ..data.steps.join import with_joins
from ..errors import InputError, quoted
from ..estimators.estimator import DEVIANCE, ROW_FIT
from ..sections.prediction.final import risk_model
from ..sections.residuals.residuals import per_row
from ..study.revision import stamped
from ..study.study import Study
from ..study.withholding import for_report, withheld
from .calculator.page import calculator_html
from .files import replace_files
from .paper.documents import documents
from .scripts.python import python_script
from .scripts.r import r_script
from .scripts.work import Work
from .still import figure_files
from .tables import rows_csv, workbook
from .web import report_html
from .word import report_docx

MANIFEST = ".oddsboard-pack.json"


def build_pack(read: Dataset, analysis: Analysis, study: Study) -> dict[str, bytes]:
    """Each file's bytes by its path in the pack. `read` is the dataset before preparation."""
    written, files, pictures = documents(analysis, study), dict[str, bytes](), {}
    for chart in tracked(written.public.charts, "Drawing the figures"):
        drawn = figure_files(chart, ("png", "svg"))
        pictures[chart.title] = drawn["png"]
        files |= {f"figures/{_figure_name(chart.title)}.{kind}": content for kind, content in drawn.items()}
    files |= {
        "report.docx": report_docx(written.manuscript, pictures),
        "supplement.docx": report_docx(written.supplement, pictures),
        "notes.docx": report_docx(written.notes, pictures),
        "report.html": report_html(written.public),
        "tables.xlsx": workbook(written.public.tables),
        "analysis.json": for_report(analysis, stamped(study, read, analysis)).to_json().encode(),
    }
    if read.format != "frame":  # a DataFrame leaves no file for a script to read
        with suppress(InputError):  # the scripts fit the complete cases, which may be too few for a model
            work = Work.of(with_joins(read, study.data.steps), analysis, withheld(analysis, study), written.parts)
            files |= {"reproduce.R": r_script(work).encode(), "reproduce.py": python_script(work).encode()}
    if study.question.kind == "prediction" and analysis.has_risks:
        with suppress(InputError):  # the Calculator page says why there can be none
            files["calculator.html"] = calculator_html(risk_model(analysis))
    with suppress(InputError):
        if study.report.patient_rows and analysis.diagnostic_basis.result.provides(ROW_FIT, DEVIANCE):
            files["rows.csv"] = rows_csv(analysis.dataset, study.required, per_row(analysis.diagnostic_basis))
    return files


def _figure_name(title: str) -> str:
    """'figure-S2', or 'figure-1-part-2'."""
    part = re.search(r"\(continued, part (\d+)\)$", title)
    return title.partition(".")[0].replace("Figure ", "figure-") + (f"-part-{part[1]}" if part else "")


def zipped(files: Mapping[str, bytes]) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def write_pack(files: Mapping[str, bytes], folder: Path, overwrite: bool = False) -> None:
    """An earlier pack is replaced, but a file that someone has edited or put there is not."""
    try:
        written = _manifest(folder)
        untouched = {
            name
            for name, digest in written.items()
            if (folder / name).is_file() and _digest((folder / name).read_bytes()) == digest
        }
        at_risk = [name for name in files if (folder / name).exists() and name not in untouched]
        if at_risk and not overwrite:
            raise InputError(
                "file_exists",
                f"{folder} holds {quoted(at_risk)}, which was edited or was not written by Oddsboard.",
                "Choose another folder, or pass --overwrite to replace it.",
            )
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            "cannot_write",
            f"{error.filename or folder} cannot be written: {error.strerror}.",
            "Close it if it is open, or choose another folder.",
        ) from None
    manifest = json.dumps({name: _digest(content) for name, content in files.items()}).encode()
    replace_files(
        {folder / name: content for name, content in {**files, MANIFEST: manifest}.items()},
        [folder / name for name in untouched - set(files)],  # an old figure must not pass for part of this report
    )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _manifest(folder: Path) -> dict[str, str]:
    try:
        listed = dict(json.loads((folder / MANIFEST).read_text()))
    except FileNotFoundError, TypeError, ValueError:
        return {}
    return {name: digest for name, digest in listed.items() if re.fullmatch(r"(figures/)?[\w-]+\.\w+", name)}
