"""From a file to a downloaded result, in a browser, on a server with workers."""

import csv
import re

import numpy as np
import pytest
from playwright.sync_api import expect

import resweep
from tests.web.browser import in_chart

HOSTILE = "<script>alert(1)</script>"
RECORD_PROGRESS = """() => {
    window.progress = [];
    const record = () => document.querySelectorAll("progress").forEach(e => progress.push(e.value));
    const observer = new MutationObserver(record);
    observer.observe(document, {subtree: true, childList: true, attributes: true});
}"""


@pytest.fixture
def url(service):
    return service.url


def test_a_user_uploads_a_file_follows_its_sweep_and_takes_the_results(page, tmp_path):
    wave = np.sin(np.arange(1500) / 7) + np.sin(np.arange(1500) / 3.1)
    file = tmp_path / "waves.csv"
    np.savetxt(file, np.c_[wave, wave**2], delimiter=",", header=f"{HOSTILE},$x$", comments="")
    page.goto("/")
    page.get_by_role("navigation").get_by_role("link", name="New sweep").click()
    page.get_by_label("File").set_input_files(file)
    expect(page.get_by_text("1,500 rows, 2 columns")).to_be_visible()
    page.get_by_label("Name").fill("=1+1")
    page.get_by_label("Candidates in a round").fill("12")
    page.get_by_label("Units").fill("30")
    page.evaluate(RECORD_PROGRESS)
    page.get_by_role("button", name="Start sweep").click()

    expect(page.get_by_role("heading", name="=1+1")).to_be_visible()
    expect(page.locator(".title .status")).to_have_text("succeeded")
    progress = page.evaluate("progress")
    assert progress[0] < progress[-1] == 1
    columns = in_chart(page.locator("[data-view=winner] canvas"), "chart.scales.x.ticks")
    assert {tick["label"][0] for tick in columns} >= {"winner", "linear", "persistence", "mean"}
    expect(page.locator("[data-view=progress] .legend")).to_contain_text("winner")

    page.get_by_role("link", name=re.compile("Open candidate")).click()
    trace = page.locator("[data-view=trace]")
    for index, name in enumerate([HOSTILE, "$x$"]):
        assert (
            in_chart(trace.locator("canvas").nth(index), "chart.options.scales.y.title.text")
            == name
        )
    page.get_by_label("Data").select_option("test")
    expect(trace.locator(".caption")).to_contain_text("on test data")

    page.get_by_role("link", name="Candidates").click()
    with page.expect_download() as results:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.DictReader(results.value.path().read_text().splitlines()))
    best = min(
        (row for row in rows if row["status"] == "completed"), key=lambda r: float(r["score"])
    )
    expect(page.locator("tbody td").first).to_have_text(best["id"])
    page.get_by_label("Steps ahead").fill("7")
    with page.expect_download() as onward:
        page.get_by_role("button", name="Forecast as CSV").click()
    steps = [row[0] for row in csv.reader(onward.value.path().read_text().splitlines())]
    assert steps == ["step", *"1234567"]
    with page.expect_download() as model:
        page.get_by_role("button", name="Download model").click()
    forecast = resweep.load_model(model.value.path()).predict(np.c_[wave, wave**2])
    assert np.abs(forecast[500:-1, 0] - wave[501:]).max() < 0.2
