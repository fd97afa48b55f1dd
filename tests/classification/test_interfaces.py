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
        block = np.array([case[:, :25] for case in NEW])
        for cases in (NEW, block, pd.Series(NEW)):
            found = client.predict(sweep, cases).outputs
            np.testing.assert_allclose(found, model.predict_proba(cases))
        with pytest.raises(InvalidInputError, match="have 1 channels, and not 2"):
            client.predict(sweep, block[:, 0])
        assert client.view(sweep, "confusion").charts[0].cells.text[2] == ["2 of 2", None, None]
        assert client.view(sweep, "trace").charts
    body = {"inputs": new.to_dict("records")}
    answer = httpx.post(f"{service.url}/v1/sweeps/{sweep.id}/predict", json=body, timeout=60).json()
    assert (answer["series"], answer["labels"]) == (frame.index.tolist(), EXPECTED)
    np.testing.assert_allclose(answer["outputs"], frame.iloc[:, 1:])
    body = {"inputs": [case.tolist() for case in NEW]}
    answer = httpx.post(f"{service.url}/v1/sweeps/{sweep.id}/predict", json=body, timeout=60).json()
    assert answer["labels"] == EXPECTED
    assert "no column 'rec', so all rows" in model.labelled(new.drop(columns="rec")).notes[-1]
    model.reset(to="rest")
    assert model.weights["readout"].shape[1] == len(LABELS)


def test_tune_takes_arrays_and_refuses_the_options_of_another_kind(service):
    cases, labels = tones([-1, 1])
    options = {"units": 256, "server": service.url, "progress": False}
    model = resweep.tune(
        cases, label=np.c_[labels], group=list("abc") * 20, balanced=True, **options
    )
    assert np.sum(model.about["confusion"]["counts"]) == 20
    assert model.predict(tones([-1, 1], 4, seed=1)[0]).tolist() == [-1, 1, -1, 1]
    with pytest.raises(InvalidInputError, match="steps: belongs to a forecast, but label asks"):
        resweep.tune(cases, label=labels, steps=3, **options)
    with pytest.raises(InvalidInputError, match="label: must name a column"):
        resweep.tune(long_table(cases, labels), label=labels, series="rec", **options)


def test_none_is_a_label_and_a_class_of_one_case_is_named(cli, service):  # noqa: F811
    cases, labels = tones(["none", "worn"], 20)
    long_table(cases, [*labels[1:], "odd"]).to_csv("cases.csv", index=False)
    options = ["--label", "state", "--series", "rec", "--units", 64, "--server", service.url]
    printed = cli("tune", "cases.csv", *options)
    assert "none (9), odd (1), worn (10)" in printed.out
    assert "Classes with only one case: 'odd'." in printed.out + printed.err


def test_a_readout_alone_is_not_called_a_useless_reservoir(cli, service):  # noqa: F811
    x = np.random.default_rng(0).normal(size=400)
    pd.DataFrame({"x": x, "y": x + np.roll(x, 1)}).to_csv("states.csv", index=False)
    printed = cli("tune", "states.csv", "--target", "y", "--units", 0, "--server", service.url)
    assert "it also reads earlier rows" in " ".join(printed.out.split())
