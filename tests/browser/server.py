"""A real Oddsboard server on loopback, and the system's Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    log: Path


def launch_chromium(playwright):
    return playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@contextmanager
def running_server(
    *flags, program=(sys.executable, "-m", "core"), folder=ROOT, environment=None, port=None, headless=True
):
    """With `headless=None`, Streamlit decides from the environment."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = port or probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch, open(Path(scratch, "log"), "w") as log:
        headless_flags = () if headless is None else ("--server.headless", str(headless).lower())
        call = [*program, "--server.port", str(port), *headless_flags, *flags]
        process = subprocess.Popen(call, cwd=folder, stdout=log, stderr=log, env={**os.environ, **(environment or {})})
        try:
            _wait_for(port, process)
            yield Server(f"http://localhost:{port}", process.pid, Path(log.name))
        finally:
            process.kill()
            process.wait()


def _wait_for(port, process):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline and process.poll() is None:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.02)
    raise RuntimeError("the server did not start")
