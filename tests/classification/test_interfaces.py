"""One classifier through Python, the command line and HTTP."""

import io

import httpx
import numpy as np
import pandas as pd
import pytest

import resweep
from resweep.client.errors import InvalidInputError
from tests.classification.cases import long_table, tones
from tests.cli.conftest import cli  # noqa: F401

LABELS = ["=low", "mid", "high"]
NEW, EXPECTED = tones(LABELS, 6, seed=1)


def test_every_interface_gives_the_same_labels(cli, service):  # noqa: F811
    long_table(*tones(LABELS)).to_csv("cases.csv", index=False)
    new = long_table(NEW, EXPECTED)
    new.to_csv("test.csv", index=False)
    new.drop(columns="state").to_csv("new.csv", index=False)
    options = ["--label", "state", "--series", "rec", "--test", "test.csv", "--units", 256]
    printed = cli("tune", "cases.csv", *options, "-o", "m.npz", "--server", service.url)
    assert "Classes in state: =low (20), high (20), mid (20)." in printed.out
    assert printed.out.split("true \\ predicted")[1].split()[3:7] == ["=low", "2", "0", "0"]

    model = resweep.load_model("m.npz")
    frame = model.labelled("new.csv").dataframe()
    assert frame.state.tolist() == model.predict(NEW).tolist() == EXPECTED
    written = pd.read_csv(io.StringIO(cli("predict", "m.npz", "new.csv").out))
    assert list(written) == ["rec", "state", "p_=low", "p_high", "p_mid"]
    assert written.state.tolist()[:2] == ["'=low", "mid"]
    np.testing.assert_allclose(written.iloc[:, 2:], frame.iloc[:, 1:])
    assert "classifier" in cli("predict", "m.npz", "new.csv", "--steps", 3, status=2).err

    with resweep.Client(service.url) as client:
        sweep = next(each for each in client.sweeps() if each.name == "cases.csv")
        assert client.predict(sweep, "new.csv").labels == EXPECTED
        assert client.view(sweep, "confusion").charts[0].cells.text[2] == ["2 of 2", None, None]
        assert client.view(sweep, "trace").charts
    body = {"inputs": new.to_dict("records")}
    answer = httpx.post(f"{service.url}/v1/sweeps/{sweep.id}/predict", json=body, timeout=60).json()
    assert (answer["series"], answer["labels"]) == (frame.index.tolist(), EXPECTED)
    np.testing.assert_allclose(answer["outputs"], frame.iloc[:, 1:])


def test_tune_takes_arrays_and_refuses_the_options_of_another_kind(service):
    cases, labels = tones([-1, 1])
    options = {"units": 256, "server": service.url, "progress": False}
    model = resweep.tune(cases, label=labels, balanced=True, **options)
    assert model.predict(tones([-1, 1], 4, seed=1)[0]).tolist() == [-1, 1, -1, 1]
    with pytest.raises(InvalidInputError, match="steps: belongs to a forecast, but label asks"):
        resweep.tune(cases, label=labels, steps=3, **options)
