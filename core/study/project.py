"""A project: the data files and their analysis in one zip file."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from .. import limits
from ..data.steps.join import Join
from ..errors import InputError
from ..values import Value
from .study import Study

SUFFIX, MANIFEST, ANALYSIS = ".oddsboard", "oddsboard-project.json", "analysis.json"
WARNING = "This project holds patient data. Keep and share it as you would the spreadsheet itself."


class _Manifest(Value):
    oddsboard_project: Literal[1]  # the file format's version
    warning: str
    data: str


@dataclass(frozen=True)
class Project:
    data: str  # the name of the first file
    files: Mapping[str, bytes]
    study: Study

    def beside(self, name: str) -> bytes:
        if name not in self.files:
            raise InputError("no_such_file", f"The project holds no {name}.", "Add it, or remove the join.", file=name)
        return self.files[name]

    def to_bytes(self) -> bytes:
        manifest, stream = _Manifest(oddsboard_project=1, warning=WARNING, data=self.data), io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))  # first, so that it shows the file's kind
            archive.writestr("HOLDS PATIENT DATA.txt", WARNING)
            archive.writestr(ANALYSIS, self.study.to_json())
            for name, content in self.files.items():
                archive.writestr(f"data/{name}", content)
        return stream.getvalue()


def joined_files(study: Study) -> list[str]:
    """Those beside the first that the study needs."""
    validation = [study.further.validation_file.file] if study.further.validation_file else []
    return [*(step.file for step in study.data.steps if isinstance(step, Join) and step.file), *validation]


def is_project(name: str, content: bytes) -> bool:
    return name.lower().endswith(SUFFIX) or (content.startswith(b"PK") and MANIFEST.encode() in content[:100])


def open_project(name: str, content: bytes) -> Project:
    """Nothing is unpacked to a disk, so no name in it can be a path."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.PROJECT_BYTES:
                problem = f"{name} unpacks to more than {limits.PROJECT_BYTES / 1e9:g} GB, which is the limit."
                raise InputError("limit", problem, "Open its data files and its analysis one by one.")
            manifest = _Manifest.from_json(archive.read(MANIFEST), f"the project {name}")
            study = Study.from_json(archive.read(ANALYSIS), f"the analysis in {name}")
            present = [each for each in joined_files(study) if f"data/{each}" in archive.namelist()]
            return Project(
                manifest.data, {each: archive.read(f"data/{each}") for each in (manifest.data, *present)}, study
            )
    except zipfile.BadZipFile, KeyError, zlib.error, EOFError, RuntimeError:
        raise InputError(
            "unreadable", f"{name} is damaged, incomplete or not a project.", "Use another copy."
        ) from None
