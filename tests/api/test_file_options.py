"""The options, calendars and series of a user's file, through the client and a real service."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from resweep import Client
from resweep.client.errors import InvalidInputError
from tests.cli.commands import resweep

DAYS = pd.bdate_range(end="2024-03-01", periods=300)
SHOPS = pd.concat(
    pd.DataFrame({"shop": shop, "day": DAYS, "sales": 10.125 * (DAYS.day_of_week + 1)})
    for shop in ("Malmö", "Köln")
)
OPTIONS = {"encoding": "cp1252", "decimal": ",", "date_format": "%m/%d/%Y"}
FEW = {"space": "auto", "search": {"candidates": 4, "rounds": 1}, "seeds": 1, "confirm": None}


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as client:
        yield client


def saved(frame, path):
    frame.to_csv(path, sep=";", index=False, **OPTIONS)
    return path


def test_a_file_is_read_by_its_options_and_each_series_is_forecast_with_its_dates(client, tmp_path):
    data = {"file": saved(SHOPS, tmp_path / "shops.csv.gz"), "series": "shop", **OPTIONS}
    experiment = {"kind": "forecast", "data": data, "steps": 2}
    sweep = client.wait(client.submit({"experiment": experiment, **FEW}), progress=False)
    assert sweep.data["calendar"]["interval"] == "1 working day"
    assert [part["series"] for part in sweep.data["parts"]] == [2, 2, 2]
    described = client.dataset(sweep.data["dataset"], series="shop")
    assert (described.parts, described.series) == (sweep.data["parts"], sweep.data["series"])

    client.model(sweep).save(tmp_path / "model.npz")
    new = saved(SHOPS, tmp_path / "new.csv")
    printed = resweep("predict", tmp_path / "model.npz", new, "--steps", 2).stdout
    assert printed.startswith("shop,time,sales\nMalmö,03/04/2024,10.1")
    stored = {each.id for each in client.datasets()}
    for history in (new, SHOPS.set_index(["shop", "day"]), pl.from_pandas(SHOPS)):
        found = client.predict(sweep, history, steps=2)
        assert found.series == ["Malmö", "Malmö", "Köln", "Köln"]
        assert found.times == ["03/04/2024", "03/05/2024"] * 2
        assert np.ravel(found.outputs) == pytest.approx([10.125, 20.25] * 2, abs=0.1)
    assert {each.id for each in client.datasets()} == stored


def test_a_refusal_names_the_option_that_settles_it(client, tmp_path):
    with pytest.raises(InvalidInputError, match="as `decimal`"):
        client.upload(saved(SHOPS.assign(sales=1.125), tmp_path / "shops.csv"))
    twice = client.upload(pd.concat([SHOPS[:300], SHOPS[299:300].assign(sales=7)]))

    def submit(**data):
        experiment = {"kind": "forecast", "data": {"dataset": twice.id, **data}}
        return client.submit({"experiment": experiment | {"reservoir": {"units": 9}}, **FEW})

    for data, path in (({}, "time"), ({"time": "none", "sheet": "May"}, "sheet")):
        with pytest.raises(InvalidInputError) as refusal:
            submit(**data)
        assert refusal.value.errors[0].path == f"experiment.data.{path}"
    assert client.wait(submit(time="none"), progress=False).data["calendar"] is None
