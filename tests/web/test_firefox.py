"""A short pass in Firefox, from signing in to a downloaded forecast."""

import numpy as np
import pandas as pd
import pytest

from tests.dispatch.serving import wait_for
from tests.web.firefox import firefox

RECORD_ERRORS = """window.errors = [], ["error", "unhandledrejection", "securitypolicyviolation"]
    .forEach(name => addEventListener(name, event => errors.push(`${event.reason ?? name}`)))"""
FORECAST = "Chart.getChart(document.querySelector('[data-view=forecast] canvas'))"


def test_a_user_gets_a_forecast_in_firefox(private_service, tmp_path):
    days, file = pd.date_range("2026-01-05", periods=140), tmp_path / "weeks.csv"
    noise = np.random.default_rng(0).normal(0, 0.1, 140)
    pd.DataFrame({"day": days, "y": 10 * days.day_of_week + 10 + noise}).to_csv(file, index=False)
    with firefox(tmp_path) as browser:
        browser.open(private_service.address)
        browser.evaluate(RECORD_ERRORS)
        browser.click("//nav/a[.='New sweep']")
        browser.type("//input[@type='file']", file)
        for name, number in {"steps": 7, "units": 20, "candidates": 4}.items():
            browser.type(f"//input[@name='{name}']", number)
        browser.find("//p[.='140 rows, 2 columns']")
        browser.click("//button[.='Start sweep']")
        browser.click("//nav/a[.='Forecast' and not(@hidden)]")
        browser.find("//p[contains(., 'from 2026-05-25 to 2026-05-31')]")
        drawn = browser.evaluate(f"{FORECAST}.data.datasets[0].data.map(each => each.y)")
        assert drawn == pytest.approx(range(10, 80, 10), abs=1)

        browser.click("//button[.='Download forecast']")
        browser.find("//p[starts-with(., 'Saved the forecast')]")
        [saved] = wait_for(
            lambda: [f for f in tmp_path.glob("*-prediction.csv") if f.stat().st_size]
        )
        assert pd.read_csv(saved).y.tolist() == pytest.approx(drawn)

        browser.click("//nav/a[.='Parameters']")
        browser.find("//*[@data-view='parallel']//canvas")
        browser.back()
        browser.find("//*[@data-view='backtest']//td[.='seasonal naive']")
        assert browser.evaluate("window.errors") == []
