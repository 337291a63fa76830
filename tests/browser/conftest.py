import os

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.server import CHROMIUM, launch_chromium, running_server
from tests.browser.user import User


@pytest.fixture(scope="session")
def chromium():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "Chromium is not installed, so the browser tests cannot run."
        )
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture(scope="session")
def server(chromium):
    with running_server() as running:
        yield running


@pytest.fixture
def new_user(chromium, server):
    """Each is a browser of its own, with its own cookies."""
    users = []

    def make(path="", on=server, **options):
        users.append(
            User(chromium.new_context(**{"viewport": {"width": 1280, "height": 900}, **options}), on.url, path)
        )
        return users[-1]

    yield make
    for user in users:
        user.page.context.close()
    assert "Unexpected" not in server.log.read_text()
