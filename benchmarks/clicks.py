"""From a click to the Dashboard's four drawn charts, by Chromium's own clock."""

import sys
from collections.abc import Iterator

import numpy as np
from playwright.sync_api import Locator, sync_playwright

from tests.browser.server import launch_chromium, running_server
from tests.browser.user import User

from .peers import Result
from .tools import registry, saved

LAPTOP = {"width": 1440, "height": 900}
READING_MS = 3000  # a person looks at the first screen before choosing an example

# Ends at the frame after the one in which all four charts hold new values.
STOPWATCH = """() => {
    const drawn = () => [...document.querySelectorAll('.st-key-views .js-plotly-plot')]
        .filter(chart => chart._fullData && chart.querySelector('.trace'))
        .map(chart => JSON.stringify(chart._fullData.map(trace => [trace.x?.slice(0, 9), trace.y?.slice(0, 9)])));
    const before = drawn();
    window.took = new Promise(done => document.addEventListener('pointerdown', () => {
        const start = performance.now();
        const look = () => drawn().filter(each => !before.includes(each)).length === 4
            ? requestAnimationFrame(() => done(performance.now() - start)) : requestAnimationFrame(look);
        look();
    }, {once: true, capture: true}));
}"""


def _seconds(user: User, target: Locator) -> float:
    target.wait_for()
    user.page.evaluate(STOPWATCH)
    target.click()
    return user.page.evaluate("window.took") / 1000


def _added(user: User, name: str) -> float:
    box = user.page.get_by_role("combobox", name="Add predictors")
    box.click()
    box.fill(name)
    user.page.wait_for_timeout(500)
    took = _seconds(user, user.page.get_by_role("option", name=name, exact=True))
    user.settle()
    return took


def clicks() -> Iterator[Result]:
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)

        def arrived(url: str) -> User:
            user = User(browser.new_context(viewport=LAPTOP), url).sees("Or open an example")
            user.page.wait_for_timeout(READING_MS)
            return user

        times = []
        for _ in range(5):
            with running_server(program=(sys.executable, "-m", "core")) as server:
                user = arrived(server.url)
                times.append(_seconds(user, user.page.get_by_role("button", name="Bypass surgery")))
                user.page.context.close()
        yield Result("The first example after a start, click to four charts", np.median(times), "the 1 s budget", 1, 1)

        with running_server() as server:
            for rows, columns in ((1000, 12), (10_000, 12), (10_000, 20)):
                table, user = registry(rows, columns), arrived(server.url)
                names = list(table.columns[1:])
                for path in reversed(saved(table, "clicks", predictors=names[:-5])):
                    user.upload(path.name, path.read_bytes())
                user.go("Dashboard").sees("Half-normal plot")
                took = float(np.median([_added(user, name) for name in names[-5:]]))
                job = f"An added predictor, {rows:,} × {columns}, click to four charts"
                yield Result(job, took, "the 0.5 s budget", 0.5, 1)
                user.page.context.close()
