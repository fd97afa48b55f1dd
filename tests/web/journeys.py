"""What a user does in the dashboard, from a file to a download, on any server with workers."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.web.browser import in_chart, saved_rows, upload

SHOPS = [*"abcdefg", "<b>h</b>"]
DAYS = pd.date_range("2026-01-05", periods=127)


def start_sweep(page, **fields):
    for label, text in {"Units": "20", "Candidates in a round": "4", **fields}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Start sweep").click()
    expect(page.locator(".title .status")).to_have_text("succeeded")


def tick(page, group, name):
    page.get_by_role("group", name=group).get_by_label(name).check()


def forecast_the_last_shop(page):
    """Shop number n sells 100 n a day, and half as much again on a day with an offer."""
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product([SHOPS, DAYS], names=["shop", "day"]).to_frame(index=False)
    table["offer"] = (rng.random(len(table)) < 0.3).astype(int)
    usual = 100 * (1 + table.shop.factorize()[0]) * (1 + table.offer / 2)
    table["sales"] = usual * rng.normal(1, 0.02, len(table))
    past, coming = table[table.day < DAYS[120]], table[table.day >= DAYS[120]]
    page.goto("/#/new")
    upload(page, past.to_csv(index=False))
    page.get_by_label("Series", exact=True).select_option("shop")
    tick(page, "Columns to forecast", "sales")
    tick(page, "Known in advance", "offer")
    start_sweep(page, **{"Steps ahead": "7"})

    page.get_by_role("link", name="Forecast").click()
    forecast, backtest = (page.locator(f"[data-view={name}]") for name in ("forecast", "backtest"))
    expect(forecast).to_contain_text("needs the next 7 values of offer")
    upload(page, coming.drop(columns="sales").to_csv(index=False), "File of coming values")
    expect(forecast).to_contain_text("Error of sales of series 'a' on test data")
    page.get_by_label("Series").select_option(SHOPS[-1])
    page.get_by_label("Interval").select_option("95")
    page.reload()
    expect(forecast).to_contain_text(
        "7 steps of shop <b>h</b>, from 2026-05-05 to 2026-05-11. The band is the 95%"
    )
    expect(forecast).to_contain_text("Error of sales of series '<b>h</b>' on test data")
    canvas = forecast.locator("canvas")
    ahead, history = in_chart(canvas, "chart.data.datasets.map(each => each.data)")
    drawn = [point["y"] for point in ahead]
    assert drawn == pytest.approx(coming.sales[-7:].tolist(), rel=0.15)
    assert history[-1]["y"] == pytest.approx(past.sales.iloc[-1])
    assert "2026-05-04" in in_chart(canvas, "chart.scales.x.ticks.flatMap(each => each.label)")

    rows = saved_rows(page, "Download forecast")
    assert list(rows[0]) == ["shop", "time", "sales", "sales_lo_95", "sales_hi_95"]
    assert len(rows) == 7 * len(SHOPS)
    assert [float(row["sales"]) for row in rows[-7:]] == pytest.approx(drawn)
    expect(forecast.get_by_role("status")).to_contain_text("Error of sales of series 'b'")

    expect(backtest).to_contain_text("5 windows of shop <b>h</b>")
    rows = pd.DataFrame(saved_rows(page, "Download backtest"))
    actual, predicted = (rows[f"sales_{name}"].astype(float) for name in ("actual", "forecast"))
    truth = in_chart(backtest.locator("canvas"), "chart.data.datasets.at(-1).data.map(at => at.y)")
    assert truth == pytest.approx(past.sales[-35:].tolist())
    mae = backtest.get_by_role("row", name="forecast").get_by_role("cell").nth(1).inner_text()
    assert float(mae) == pytest.approx((actual - predicted).abs().mean(), rel=1e-3)
