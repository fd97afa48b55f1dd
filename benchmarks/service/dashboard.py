"""How soon the dashboard opens a large sweep, and how much it slows a running one.

    python -m benchmarks service.dashboard [--candidates 50000] [--repeats 3]

The browser runs on the same CPUs as the workers, which is the worst case.
"""

import argparse
import json
import os
import shutil
import statistics
import time
from typing import Any

from playwright.sync_api import Browser, BrowserContext, Page, sync_playwright

import resweep
from benchmarks.harness import Checks, print_table, running_server

# Each tab, and what shows that it is drawn.
TABS = {
    "overview": ("", "canvas", 3),
    "parameters": ("parameters", "canvas", 7),
    "candidates": ("candidates", "tbody tr", 25),
}


def spec(candidates: int, train_steps: int, units: int) -> dict[str, Any]:
    return {
        "experiment": {
            "kind": "narma",
            "train_steps": train_steps,
            "validation_steps": 200,
            "reservoir": {"units": units},
            "readout": {"method": "force"},
        },
        "space": {
            "reservoir.spectral_radius": {"low": 0.1, "high": 1.4},
            "reservoir.input_scale": {"low": 0.003, "high": 1, "log": True},
            "reservoir.leak_rate": {"low": 0.2, "high": 1},
            "readout.regularization": {"low": 1e-6, "high": 10, "log": True},
        },
        "search": {
            "sampler": "sobol",
            "candidates": candidates,
            "rounds": 1,
            "discard": {"stages": [0.5, 1]},
        },
        "seeds": 1,
    }


def signed_in_page(context: BrowserContext) -> Page:
    token = json.dumps(os.environ.get("RESWEEP_TOKEN", ""))
    context.add_init_script(f"sessionStorage.setItem('resweep-token', {token})")
    return context.new_page()


def seconds_to_open(browser: Browser, url: str, sweep_id: str, tab: str) -> float:
    """With nothing in the browser's cache, until the tab's charts or rows are drawn."""
    path, selector, count = TABS[tab]
    with browser.new_context() as context:
        page = signed_in_page(context)
        began = time.perf_counter()
        page.goto(f"{url}/#/sweeps/{sweep_id}/{path}", wait_until="commit")
        # Checked at every frame; a locator would wait up to half a second between looks.
        drawn = f"() => document.querySelectorAll('{selector}').length >= {count}"
        page.wait_for_function(drawn, timeout=120_000)
        return time.perf_counter() - began


def seconds_to_run(
    client: resweep.Client, browser: Browser, url: str, document: dict[str, Any], tab: str | None
) -> float:
    with browser.new_context() as context:
        page = signed_in_page(context)
        sweep = client.submit(document)
        if tab:
            page.goto(f"{url}/#/sweeps/{sweep.id}/{TABS[tab][0]}")
        return client.wait(sweep, progress=False).usage.wall_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    checks = Checks()
    with running_server() as client, sync_playwright() as playwright:
        url = client.url
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))

        # The server keeps what it has read, so the first opening of each tab is the slowest.
        large = client.wait(client.submit(spec(given.candidates, 400, 10)), progress=False)
        opening = {
            tab: [seconds_to_open(browser, url, large.id, tab) for _ in range(given.repeats)]
            for tab in TABS
        }
        print_table(
            (f"{given.candidates:,} candidates", "first opening (s)", "median (s)"),
            ((tab, times[0], statistics.median(times)) for tab, times in opening.items()),
        )
        for tab, times in opening.items():
            checks.within(f"seconds to open {tab}", max(times), high=2)

        running: dict[str | None, list[float]] = {None: [], "overview": [], "parameters": []}
        document = spec(given.candidates // 10, 4000, 100)
        for _ in range(given.repeats):  # By turns, so that a drift in speed hits all alike.
            for tab, times in running.items():
                times.append(seconds_to_run(client, browser, url, document, tab))
        medians = {tab: statistics.median(times) for tab, times in running.items()}
        slowdowns = {tab: 100 * (median / medians[None] - 1) for tab, median in medians.items()}
        print_table(
            ("open tab", f"a sweep of {given.candidates // 10:,} (s)", "slower by (%)"),
            ((tab or "none", medians[tab], slowdowns[tab]) for tab in running),
        )
        for tab in filter(None, running):
            checks.within(f"slowdown by {tab}, in percent,", slowdowns[tab], high=10)
    checks.finish()


if __name__ == "__main__":
    main()
