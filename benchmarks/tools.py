"""Simulated data, clocks, and the way to R."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit

ROOT = Path(__file__).resolve().parents[1]
SEED = int(os.environ.get("BENCHMARK_SEED", "2027"))
_folder = tempfile.TemporaryDirectory()
FOLDER = Path(_folder.name)


def registry(rows: int, predictors: int, plain: bool = False, missing: float = 0) -> pd.DataFrame:
    """Correlated numbers, Yes/No columns and four-level categories with a rare level. `plain` has no categories."""
    random = np.random.default_rng(SEED)
    shared, columns, log_odds = random.normal(size=rows), {}, np.full(rows, -1.0)
    for at in range(predictors):
        latent = 0.55 * shared + 0.83 * random.normal(size=rows)
        effect = random.normal(0, 1 / np.sqrt(predictors)) * (at % 3 != 2)
        if at % 7 == 6 and not plain:
            level = np.digitize(latent, [-0.3, 0.8, 2.1 if rows < 50_000 else 2.8])
            columns[f"x{at}"] = pd.Categorical.from_codes(level, ["low", "middle", "high", "rare"])
            log_odds += effect * level / 2
        elif at % 4 == 3:
            columns[f"x{at}"] = pd.Categorical.from_codes((latent > 0.5).astype(int), ["No", "Yes"])
            log_odds += effect * (latent > 0.5)
        else:
            columns[f"x{at}"] = np.round(np.exp(latent / 2) if at % 5 == 4 else 150 + 12 * latent, 1 + at % 3)
            log_odds += effect * latent
    table = pd.DataFrame({"y": (random.random(rows) < expit(log_odds)).astype(int), **columns})
    for name in list(columns)[:4] if missing else ():
        table.loc[random.random(rows) < missing, name] = np.nan
    return table


def analysis_of(table: pd.DataFrame, **keys: object) -> dict[str, object]:
    return {"outcome": {"column": "y"}, "predictors": list(table.columns[1:]), **keys}


def saved(table: pd.DataFrame, name: str, **keys: object) -> tuple[Path, Path]:
    """The table as CSV, and an analysis file for it."""
    data, analysis = FOLDER / f"{name}.csv", FOLDER / f"{name}.json"
    pyarrow.csv.write_csv(
        pa.Table.from_pandas(table, preserve_index=False), data, pyarrow.csv.WriteOptions(quoting_style="none")
    )
    analysis.write_text(json.dumps(analysis_of(table, **keys)))
    return data, analysis


def seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The median, after a first run that loads libraries."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def process(*arguments: object, repeats: int = 3) -> tuple[float, float]:
    """A Python process's median seconds and peak megabytes."""
    # A child's peak counts its parent's memory at the fork, so a small go-between starts it.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter(); "
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", watcher, sys.executable, *map(str, arguments)]
    runs = [subprocess.check_output(command, cwd=ROOT).split() for _ in range(repeats)]
    took, memory = np.median(np.array(runs, float), axis=0)
    return float(took), float(memory)


@cache
def rscript_with(package: str) -> str | None:
    """RSCRIPTS may list several installations, since no one source has every peer."""
    for rscript in os.environ.get("RSCRIPTS", "Rscript").split(os.pathsep):
        try:
            if not subprocess.run([rscript, "-e", f"library({package})"], capture_output=True, check=False).returncode:
                return rscript
        except FileNotFoundError:
            continue
    return None


def in_r(package: str, data: Path, code: str) -> list[float] | None:
    """The numbers that `code` prints, with the data as `d` and a median timer as `seconds`. None without the
    package."""
    if not (rscript := rscript_with(package)):
        return None
    script = FOLDER / "peer.R"
    script.write_text(
        f"suppressMessages(library({package})); d <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, "
        "na.strings = '')\n"
        f"seconds <- function(job, n = 3) median(replicate(n, system.time(job())[['elapsed']]))\n{code}\n"
    )
    return [float(word) for word in subprocess.check_output([rscript, script, data], stderr=subprocess.DEVNULL).split()]
