"""From a file to a downloaded result, in a browser, on a server with workers."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import resweep
from tests.web.browser import in_chart, saved_rows, upload
from tests.web.journeys import forecast_the_last_shop, start_sweep, tick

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
    rows = saved_rows(page, "Download CSV")
    best = min(
        (row for row in rows if row["status"] == "completed"), key=lambda r: float(r["score"])
    )
    expect(page.locator("tbody td").first).to_contain_text(best["id"])
    page.get_by_role("link", name="Forecast").click()
    page.get_by_label("Steps ahead").fill("7")
    assert [row["step"] for row in saved_rows(page, "Download forecast")] == [*"1234567"]
    expect(page.locator("[data-view=forecast] canvas")).to_have_count(2)
    with page.expect_download() as model:
        page.get_by_role("button", name="Download model").click()
    forecast = resweep.load_model(model.value.path()).predict(np.c_[wave, wave**2])
    assert np.abs(forecast[500:-1, 0] - wave[501:]).max() < 0.2


def test_a_user_forecasts_any_series_of_a_file(page):
    forecast_the_last_shop(page)


def test_a_user_classifies_the_cases_of_a_ts_file(page):
    def cases(count):
        waves = [np.sin(np.arange(30) / (1 + n % 2) + n).round(2) for n in range(count)]
        lines = [f"{','.join(map(str, wave))}:{names[n % 2]}" for n, wave in enumerate(waves)]
        return "\n".join(["@problemName waves", "@classLabel true fast slow", "@data", *lines])

    names = ["fast", "slow"]
    page.goto("/#/new")
    upload(page, cases(30), name="train.ts")
    expect(page.get_by_label("Task")).to_have_value("classification")
    upload(page, cases(7), "Test cases", "test.ts")
    expect(page.get_by_text("test.ts", exact=True)).to_be_visible()
    start_sweep(page, Units="64")
    matrix = page.locator("[data-view=confusion] canvas")
    assert in_chart(matrix, "chart.data.datasets[0].texts") == ["3 of 3", "4 of 4"]
    page.get_by_role("link", name="Predict").click()
    upload(page, cases(4))
    expect(page.locator("tbody strong")).to_have_text(names * 2)
    assert [row["label"] for row in saved_rows(page, "Download predictions")] == names * 2


def test_a_user_fits_a_regression_and_applies_it_to_a_new_file(page):
    valve = np.random.default_rng(0).uniform(-1, 1, 600)
    page.goto("/#/new")
    upload(page, "valve,flow\n" + "".join(f"{each},{3 * each + 10}\n" for each in valve))
    page.get_by_label("Task").select_option("regression")
    tick(page, "Columns to predict", "flow")
    start_sweep(page)
    expect(page.locator("[data-view=trace] .caption")).to_contain_text("on test data")
    page.get_by_role("link", name="Predict").click()
    upload(page, "pump\n1.5\n2.5\n")
    expect(page.get_by_role("alert")).to_contain_text("valve")
    upload(page, "valve\n" + "".join(f"{each}\n" for each in valve[:30]))
    expect(page.get_by_text("The first 20 of 30 rows")).to_be_visible()
    flows = [float(row["flow"]) for row in saved_rows(page, "Download predictions")]
    assert flows == pytest.approx(3 * valve[:30] + 10, abs=0.3)
    page.faults.expect_refusal(422)


def test_a_user_reads_a_comparison_and_extends_it(page):
    spec = {
        "experiment": {"kind": "narma", "train_steps": 300},
        "compare": {"reservoir.units": [10, 20]},
        "space": {"reservoir.input_scale": {"values": [0.1, 0.5]}},
        "seeds": 1,
        "confirm": {"seeds": 3},
    }
    old = page.request.post("/v1/sweeps", data=spec).json()["id"]
    page.goto(f"/#/sweeps/{old}")
    expect(page.locator("tbody .status")).to_have_text(["succeeded"] * 2)
    expect(page.get_by_role("link", name="Extend")).to_be_visible()
    page.get_by_label("Metric").select_option("mae")
    page.reload()
    means = [float(row["mae_mean"]) for row in saved_rows(page, "Download CSV")]
    figure = page.locator("[data-view=cells] canvas")
    assert in_chart(figure, "chart.data.datasets[0].data.map(at => at.y)") == means
    shown = page.locator("tbody td:nth-child(3)")
    expect(shown).to_have_count(2)
    assert list(map(float, shown.all_inner_texts())) == pytest.approx(means, rel=0.1)

    page.get_by_role("link", name="Candidates").click()
    expect(page.locator("tbody [data-status=winner]")).to_have_count(2)
    page.get_by_role("row", name="winner").last.get_by_role("link").click()
    expect(page.locator("h2.candidate")).to_contain_text("winner")
    page.get_by_role("link", name=old).click()

    page.get_by_role("link", name="Extend").click()
    expect(page.get_by_label("Changes")).to_have_value(re.compile("seeds: 2"))
    page.get_by_label("Changes").fill("compare: {reservoir.units: [10, 20, 30]}")
    page.get_by_role("button", name="Start the extension").click()
    expect(page.locator("tbody .status")).to_have_text(["succeeded"] * 3)
    expect(page.locator(".title")).to_contain_text(f"extends {old}")
