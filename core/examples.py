"""The examples in sample_data/. Light to import, because the first screen lists them."""

import json
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "sample_data"


@dataclass(frozen=True)
class Example:
    name: str
    title: str
    shows: str
    source: str

    @property
    def data(self) -> Path:
        return FOLDER / f"{self.name}.csv"

    @property
    def analysis(self) -> Path:
        return FOLDER / f"{self.name}.json"


EXAMPLES = [Example(**entry) for entry in json.loads((FOLDER / "examples.json").read_text(encoding="utf-8"))]
