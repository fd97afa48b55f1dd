"""One forecaster of three shops, through Python, the command line and HTTP."""

import io
import json
import re
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest

import resweep
from resweep_core.models.base import Model
from tests.cli.conftest import cli  # noqa: F401
from tests.forecast.tuning import dated, noise, weekly

SIZES = {"north": 1000, "south": 10, "=east": 1}


def shop(name, seed):
    offer = (np.random.default_rng(seed).random(214) < 0.2).astype(int)
    sales = SIZES[name] * (20 + weekly(214) + 10 * offer + noise(214, 0.2, seed))
    return dated(shop=name, sales=sales.round(3), offer=offer)


ALL = pd.concat([shop(name, seed) for seed, name in enumerate(SIZES)])
OLD, NEW = ALL.loc[ALL.index < 200], ALL.loc[(ALL.index >= 200) & (ALL.index < 207)]
COMING = ALL.loc[ALL.index >= 207]
FUTURE = COMING.drop(columns="sales")
BOUNDS = ["sales", "sales_lo_80", "sales_hi_80"]


@pytest.fixture(scope="module")
def tuned(service):
    options = {"series": "shop", "known": "offer", "units": 10, "name": "shops"}
    model = resweep.tune(OLD, steps=7, server=service.url, progress=False, **options)
    with resweep.Client(service.url) as client:
        sweep = next(each for each in client.sweeps() if each.name == "shops")
    return model.to_bytes(), sweep.id


@pytest.fixture
def model(tuned):
    return Model.from_bytes(tuned[0])


@pytest.fixture
def command(cli, model):  # noqa: F811
    model.save("m.npz")
    for name, frame in {"new": NEW, "future": FUTURE, "all": ALL}.items():
        frame.to_csv(f"{name}.csv", sep=";", decimal=",", index=False)
    return cli


@pytest.fixture
def post(service, tuned):
    def call(route, status=200, **body):
        answer = httpx.post(f"{service.url}/v1/sweeps/{tuned[1]}/{route}", json=body, timeout=60)
        assert answer.status_code == status, answer.text
        return answer

    return call


def records(frame):
    return frame.assign(time=frame.time.dt.strftime("%Y-%m-%d")).to_dict("records")


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_every_shop_gets_the_same_forecast_from_each_interface(model, command, post):
    found = model.labelled(NEW, steps=7, future=FUTURE, level=80).dataframe()
    truth = COMING.set_index(["shop", "time"]).sales
    np.testing.assert_allclose(found.sales, truth[found.index], rtol=0.05)

    options = ("--steps", 7, "--future", "future.csv", "--level", 80)
    printed = table(command("predict", "m.npz", "new.csv", *options).out)
    assert list(printed) == ["shop", "time", *BOUNDS]
    assert set(printed.shop) == {"north", "south", "'=east"}
    np.testing.assert_allclose(printed[BOUNDS], found)

    body = {"inputs": records(NEW)[::-1], "future": records(FUTURE), "steps": 7, "level": 80}
    answer = post("predict", **body).json()
    sent = pd.DataFrame(answer["outputs"], [answer["series"], pd.to_datetime(answer["times"])])
    np.testing.assert_allclose(sent.loc[found.index], found)


def test_the_views_draw_one_shop_as_the_model_gives_it(service, tuned, model, command):
    with resweep.Client(service.url) as client:
        future = client.upload(NEW.drop(columns="sales")).id
        ahead = client.view(tuned[1], "forecast", series="south", future=future, level=95)
        past = client.view(tuned[1], "backtest", series="south")
        with pytest.raises(resweep.ResweepError, match="has no series 'west'"):
            client.view(tuned[1], "forecast", series="west")
    expected = model.labelled(steps=7, future=NEW, level=95).dataframe().loc["south"]
    history, line = ahead.charts[0].series
    np.testing.assert_allclose(np.c_[line.y, line.low, line.high], expected)
    assert list(pd.to_datetime(line.x, unit="D")) == list(expected.index)
    np.testing.assert_allclose(history.y, OLD[OLD.shop == "south"].sales[-len(history.y) :])
    assert sorted(ahead.choices["series"]) == sorted(SIZES)
    windows = np.concatenate([each.y for each in past.charts[0].series[1:]])
    np.testing.assert_allclose(windows, model.backtest().dataframe().loc["south"].sales_forecast)
    options = ("--series", "south", "--server", service.url, "-o", "past.svg")
    assert "windows of shop south" in command("plot", tuned[1], "backtest", *options).out


def test_a_forecast_without_its_known_inputs_is_refused(command, post):
    words = "needs the next 7 values of offer"
    assert words in command("predict", "m.npz", "--steps", 7, status=2).err
    [error] = post("predict", 422, steps=7).json()["errors"]
    assert error["path"] == "future"
    assert words in error["message"]


def test_a_figure_is_drawn_by_plot_and_never_by_output(command):
    options = ("predict", "m.npz", "new.csv", "--steps", 7, "--future", "future.csv")
    assert "--plot" in command(*options, "-o", "f.png", status=2).err
    assert not Path("f.png").exists()
    assert list(table(command(*options, "--plot", "f.png").out)) == ["shop", "time", "sales"]
    assert Path("f.png").read_bytes().startswith(b"\x89PNG")


def test_a_backtest_is_the_same_from_each_interface(model, command, post):
    found = model.backtest(ALL, 2)
    assert len(found.dataframe()) == 3 * 2 * 7
    assert found.summary["forecast"]["mase"] < 0.3 * found.summary["seasonal_naive"]["mase"]
    printed = command("backtest", "m.npz", "all.csv", "--windows", 2, "--json").out
    for answer in (json.loads(printed), post("backtest", inputs=records(ALL), windows=2).json()):
        assert answer["summary"] == {k: pytest.approx(v) for k, v in found.summary.items()}


def test_an_update_remarks_on_a_misspelt_series_and_on_another_unit(model, command):
    update = ("update", "m.npz", "new.csv", "-o", "updated.npz")
    assert not re.search("has not seen|Check its unit", command(*update).err)
    wrong = NEW.replace({"shop": {"north": "North"}}).assign(sales=NEW.sales / 1000)
    wrong.to_csv("new.csv", sep=";", decimal=",", index=False)
    said = command(*update).err
    assert "has not seen these series before: 'North'." in said
    assert re.search("series 'south' .* Check its unit", said)
    assert any("before: 'North'." in note for note in model.labelled(wrong).notes)


def test_the_option_series_does_not_pass_for_a_choice_of_series(command):
    refused = command("predict", "m.npz", "--steps", 2, "--series", "north", status=2)
    assert "names a column of FILE" in refused.err


def test_an_update_is_the_same_from_each_interface(model, command, post):
    command("update", "m.npz", "new.csv", "-o", "m.npz")
    served = Model.from_bytes(post("update", inputs=records(NEW)).content)
    expected = model.update(NEW).labelled(steps=7, future=FUTURE)
    assert expected.stamps()[0].startswith(str(COMING.time.iloc[0].date()))
    for each in (resweep.load_model("m.npz"), served):
        np.testing.assert_allclose(each.forecast(7, future=FUTURE), expected.values)


def test_a_spike_is_detected_in_each_interface(model, command, post):
    spiked = NEW.assign(sales=NEW.sales.mask((NEW.shop == "south") & (NEW.index == 203), 900.0))
    spiked.to_csv("spiked.csv", index=False)
    assert model.detect(spiked, 99.9).dataframe().sales.tolist() == [900]
    printed = command("detect", "m.npz", "spiked.csv", "--level", 99.9).out
    assert table(printed)[["shop", "sales"]].to_numpy().tolist() == [["south", 900]]
    assert post("detect", inputs=records(spiked), level=99.9).json()["series"] == ["south"]
