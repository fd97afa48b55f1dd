"""A real Chromium, and a page that records whatever a user would never want of it."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """The system's if it is on PATH, and otherwise Playwright's own."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        if not path and not Path(playwright.chromium.executable_path).exists():
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop("Chromium is not installed")
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


class Faults(list):
    """Console errors, broken content policy among them, and requests to other hosts."""

    def __init__(self, page, url):
        own = (f"{url}/", f"blob:{url}/", "data:")
        page.on("pageerror", lambda error: self.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or self.append(sent.url))

    def expect_refusal(self, status):
        """Chromium logs each refusal, even one that the page explains to its user."""
        refusals = [each for each in self if f"status of {status}" in each]
        assert refusals
        self[:] = [each for each in self if each not in refusals]


def in_chart(canvas, expression):
    """The value of an expression in `chart`, the Chart.js chart on a canvas."""
    return canvas.evaluate(f"canvas => (chart => {expression})(Chart.getChart(canvas))")
