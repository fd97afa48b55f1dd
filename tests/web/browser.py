"""A real Chromium, and a page that records whatever a user would never want of it."""

import csv
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

TOKEN = "a-token-of-some-length"
PATIENCE_SECONDS = int(os.environ.get("BROWSER_PATIENCE", 120))
"""Long enough for workers that compile their kernels first."""

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def not_installed(name):
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    stop(f"{name} is not installed")


@contextmanager
def chromium():
    """The system's if it is on PATH, and otherwise Playwright's own."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        if not path and not Path(playwright.chromium.executable_path).exists():
            not_installed("Chromium")
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def watched_page(browser, url, **options):
    """It must end with no error in its console, and having asked no other host than `url`."""
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with browser.new_context(base_url=url, **options) as context:
        context.set_default_timeout(1000 * PATIENCE_SECONDS)
        page = context.new_page()
        page.faults = Faults(page, url)
        yield page
    assert page.faults == []


class Faults(list):
    """Console errors, broken content policy among them, and requests to other hosts."""

    def __init__(self, page, url):
        own = (f"{url}/", f"blob:{url}/", "data:")
        page.on("pageerror", lambda error: self.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or self.append(sent.url))

    def expect_refusal(self, cause):
        """Chromium logs each refusal, even one that the page explains to its user."""
        refusals = [each for each in self if "Failed to load" in each and str(cause) in each]
        assert refusals
        self[:] = [each for each in self if each not in refusals]


def upload(page, text, label="File", name="a.csv"):
    file = {"name": name, "mimeType": "", "buffer": text.encode()}
    page.get_by_label(label, exact=True).set_input_files(file)


def saved_rows(page, button):
    """The rows of the CSV file that a button downloads."""
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return list(csv.DictReader(download.value.path().read_text().splitlines()))


def in_chart(canvas, expression):
    """The value of an expression in `chart`, the Chart.js chart on a canvas."""
    return canvas.evaluate(f"canvas => (chart => {expression})(Chart.getChart(canvas))")
