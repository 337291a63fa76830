"""The server opens a browser at startup unless it is headless. BROWSER points to a mock, so Chromium is not needed."""

import os
import shutil
import sys
import time
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.browser.server import ROOT, running_server

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the mocks are POSIX executables")

TIMEOUT_SECONDS = 30
SETTLE_SECONDS = 1.5  # the time allowed for an unexpected call of the mock to be recorded
# The request has no retry, so it succeeds only if the server already accepts connections.
MOCK_BROWSER = """\
import sys
from urllib.request import ProxyHandler, build_opener

try:
    status = build_opener(ProxyHandler({})).open(sys.argv[1], timeout=30).status
except OSError as error:
    status = error
with open(sys.argv[0] + ".log", "a") as log:
    print(sys.argv[1], status, file=log)
"""


def write_executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def wait_until(predicate):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not predicate():
        assert time.monotonic() < deadline, f"the condition was still false after {TIMEOUT_SECONDS} s"
        time.sleep(0.05)


def get_status(url):
    with build_opener(ProxyHandler({})).open(url, timeout=TIMEOUT_SECONDS) as response:
        return response.status


def read_browser_calls(directory, url):
    assert get_status(url) == 200  # the lifespan's startup has then finished
    time.sleep(SETTLE_SECONDS)
    return (directory / "browser.log").read_text().splitlines()


def assert_opened_once(directory, url):
    wait_until((directory / "browser.log").read_text)
    assert read_browser_calls(directory, url) == [f"{url} 200"]


@pytest.fixture
def environment(tmp_path):
    write_executable(tmp_path / "browser", f"#!{sys.executable}\n{MOCK_BROWSER}")
    (tmp_path / "browser.log").touch()
    return {"BROWSER": str(tmp_path / "browser"), "DISPLAY": "", "WAYLAND_DISPLAY": "", "TERM": ""}


@pytest.mark.parametrize("arguments", [("-m", "core"), ("-m", "streamlit", "run", "app.py")], ids=" ".join)
def test_each_entry_point_opens_the_browser_once(arguments, environment, tmp_path):
    with running_server(program=(sys.executable, *arguments), environment=environment, headless=False) as server:
        assert_opened_once(tmp_path, server.url)


def test_the_launcher_opens_the_browser_once_on_a_desktop(environment, tmp_path):
    """uv is a mock, and the launcher's Python is this interpreter, so nothing is downloaded."""
    for name in ("app.py", "core", "pages", ".streamlit"):
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copytree(ROOT / "launch", tmp_path / "launch")
    write_executable(tmp_path / "bin/uv", "#!/bin/sh\n")
    write_executable(tmp_path / ".launcher/python/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    environment |= {"PATH": f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}", "WAYLAND_DISPLAY": "mock"}
    with running_server(
        program=[tmp_path / "launch/Oddsboard.command"], environment=environment, headless=None
    ) as server:
        assert_opened_once(tmp_path, server.url)


def test_the_url_has_the_configured_host_and_base_path(environment, tmp_path):
    flags = ("--browser.serverAddress", "127.0.0.1", "--server.baseUrlPath", "odds")
    with running_server(*flags, environment=environment, headless=False) as server:
        assert_opened_once(tmp_path, f"{server.url.replace('localhost', '127.0.0.1')}/odds")


@pytest.mark.parametrize("headless", [True, None], ids=["flag", "no display"])
def test_a_headless_server_opens_no_browser(headless, environment, tmp_path):
    if headless is None and sys.platform != "linux":
        pytest.skip("Streamlit infers headless mode from the display only on Linux")
    with running_server(environment=environment, headless=headless) as server:
        assert read_browser_calls(tmp_path, server.url) == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a default browser")
def test_the_server_starts_without_a_browser(environment, tmp_path):
    environment |= {"BROWSER": str(tmp_path / "missing")}
    with running_server(environment=environment, headless=False) as server:
        wait_until(lambda: f"Open {server.url} manually" in server.log.read_text())
        assert get_status(server.url) == 200
        assert "Traceback" not in server.log.read_text()
