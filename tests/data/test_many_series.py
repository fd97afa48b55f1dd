"""Several series and text inputs, from a long table to a model's predictions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from resweep_core.errors import InputError
from resweep_core.evaluate import evaluate
from resweep_core.io.reading import read_data
from resweep_core.models.base import Model
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec
from tests.core.trials import trained
from tests.data.tables import read, select

SMALL = {"units": 30}
DAYS = pd.date_range("2024-01-01", periods=250)


def model_of(frame, data=(), **experiment):
    table = read_data(frame)
    document = {"kind": "forecast", "data": {"dataset": table.id, **dict(data)}, "reservoir": SMALL}
    trial, state = trained(document | experiment, {table.id: table})
    model = Model.from_bytes(trial.model(state, "test").to_bytes())
    if "steps" not in experiment:  # Take the scored fit, which has not seen the test part.
        model.readout = trial.esn.readout(state)
    return model, trial.score(state, "test")


def sites(starts=(0, 0, 0, 0, 0)):
    """White noise that all the sites share, and a wind that sets `y`."""
    rng = np.random.default_rng(0)
    noise, wind = rng.normal(size=250), rng.choice(["N", "E", "S"], 250)
    one = pd.DataFrame({"date": DAYS, "noise": noise, "wind": wind, "y": 5.0 * (wind == "E")})
    return pd.concat(
        [one[at:].assign(site=f"s{n}") for n, at in enumerate(starts)], ignore_index=True
    )


def test_white_noise_that_sites_share_cannot_be_forecast():
    large = {"reservoir": {"units": 200, "input_scale": 1}, "readout": {"regularization": 1e-3}}
    honest, leaked = (
        model_of(sites(), {"series": "site", "hold_out": hold_out}, columns="noise", **large)[1]
        for hold_out in ("time", "series")
    )
    assert honest["r2"] < 0.05 < 0.5 < leaked["r2"]


def test_white_noise_that_sites_share_is_not_forecast_by_the_direct_method():
    data = {"file": sites(), "series": "site"}
    large = {"reservoir": {"units": 200}, "readout": {"regularization": 1e-3}}
    scores = evaluate({"kind": "forecast", "data": data, "columns": "noise", "steps": 1, **large})
    assert scores["r2"] < 0.1


@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("forecast", {"inputs": "wind"}),
        ("forecast", {"inputs": "wind", "steps": 7}),
        ("forecast", {"known": "wind", "steps": 7}),
        ("assimilation", {"readout": {"passes": 1}}),
    ],
)
def test_the_test_rows_of_any_series_change_no_score_and_no_choice(kind, own):
    frame = sites((0, 40, 100, 240))

    def sweep(frame):
        table = read_data(frame)
        data = {"dataset": table.id, "series": "site"}
        experiment = {"kind": kind, "data": data, "columns": "noise", "reservoir": SMALL, **own}
        few = {"search": {"candidates": 3, "rounds": 1}, "confirm": {"finalists": 2, "seeds": 2}}
        spec = parse_spec({"experiment": experiment, "space": "auto", "seeds": 1, **few})
        done = run_sweep(spec, {table.id: table})
        scores = [each.score for each in done.candidates.values()]
        first = spec.experiment.describe_data({table.id: table})["parts"][2]["first"]
        return (scores, done.verdict.winner, done.verdict.confirm_score), done.verdict.test, first

    choices, test, first = sweep(frame)
    frame.loc[frame.date >= first, ["noise", "wind"]] = 9.0, "W"
    frame.loc[frame.date == DAYS[-2], "noise"] = 3.0
    again = sweep(frame)
    assert again[0] == choices
    assert again[1]["rmse"] != test["rmse"]


@pytest.mark.parametrize("kind", ["regression", "forecast"])
def test_recordings_that_were_held_out_get_the_error_that_was_claimed(kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"run": np.repeat(range(20), 30), "x": rng.normal(size=600)})
    frame["y"] = frame.groupby("run").x.cumsum()
    own = {"targets": "y"} if kind == "regression" else {"columns": "y", "inputs": "x"}
    options = {"series": "run", "hold_out": "series"}
    model, claimed = model_of(frame, options, kind=kind, washout=0, **own)
    held, lead = frame[frame.run >= 16], model.horizon
    outputs = model.predict(held).reshape(4, 30)
    errors = outputs[:, : 30 - lead] - held.y.to_numpy().reshape(4, 30)[:, lead:]
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(claimed["rmse"])
    first = held[list(model.input_names)].to_numpy()[:30]
    in_pieces = np.vstack([model.predict(first[:9]), model.predict(first[9:])])
    np.testing.assert_allclose(in_pieces[:, 0], outputs[0])


def test_each_series_of_new_data_has_its_name_and_its_dates():
    frame = sites((0, 40))
    model, _ = model_of(frame, {"series": "site"}, columns="noise")
    found = model.labelled(frame[:-10], steps=2)
    assert [row[:2] for row in found.rows()] == [
        *(["site", "time"], ["s0", "2024-09-07"], ["s0", "2024-09-08"]),
        *(["s1", "2024-08-28"], ["s1", "2024-08-29"]),
    ]
    assert found.dataframe().index.names == ["site", "time"]


def test_a_text_input_is_learned_and_an_unseen_category_is_named():
    frame = sites((0,)).drop(columns="site")
    model, claimed = model_of(frame, kind="regression", targets="y", inputs="wind")
    assert (model.input_names, claimed["r2"] > 0.99) == (("wind=E", "wind=N", "wind=S"), True)
    new = pd.DataFrame({"wind": ["S", "E", "SW", None]})
    np.testing.assert_array_equal(
        model.read(new).values, [[0, 0, 1], [1, 0, 0], [0, 0, 0], [np.nan] * 3]
    )
    found = model.labelled(new)
    assert found.values[:2, 0] == pytest.approx([0, 5], abs=0.3)
    assert "holds 'SW', unseen in training" in found.notes[0]


@pytest.mark.parametrize("field", ["inputs", "known"])
def test_a_direct_model_has_no_category_that_only_its_test_part_holds(field):
    frame = sites((0,)).drop(columns="site")
    frame.loc[245, "wind"] = "Calm"
    model, _ = model_of(frame, columns="y", steps=2, **{field: "wind"})
    assert model.input_names == ("y", "wind=E", "wind=N", "wind=S")
    found = model.labelled(frame, steps=2, future=pd.DataFrame({"wind": ["E", "S"]}))
    assert "holds 'Calm', unseen in training" in " ".join(found.notes)
    assert field == "inputs" or found.values[:, 0] == pytest.approx([5, 0], abs=0.5)


def test_text_is_no_target_and_free_text_is_no_input():
    frame = sites((0,)).assign(remark=[f"remark {at}" for at in range(250)])
    with pytest.raises(InputError, match="holds text"):
        model_of(frame, columns="wind")
    with pytest.raises(InputError, match="250 different texts"):
        model_of(frame, columns="y", inputs="remark")


def test_frames_of_any_library_are_taken_by_name():
    frame = sites((0,))[["noise", "y"]]
    model, _ = model_of(frame)
    swapped = pl.from_pandas(frame[["y", "noise"]])
    np.testing.assert_array_equal(model.forecast(2, swapped), model.forecast(2, frame.to_numpy()))
    scores = [
        evaluate({"kind": "forecast", "data": {"file": data}, "columns": 0, "reservoir": SMALL})
        for data in (frame, frame.to_numpy(), pl.from_pandas(frame), pl.Series(frame.noise))
    ]
    assert scores == scores[:1] * 4


@pytest.mark.parametrize(
    "labels", [["007", "012"], ["12345678901234567891", "12345678901234567892"]]
)
def test_series_keep_the_names_that_the_file_gives_them(labels):
    rows = [f"{label},{at % 3}.5" for at, label in enumerate(labels * 5)]
    assert select(read("\n".join(["id,x", *rows])), series="id").labels == tuple(labels)


def test_a_files_valid_time_is_in_lyapunov_times_if_its_exponent_is_given():
    data = {"file": np.sin(np.arange(900) / 4)}
    steps, scaled = (
        evaluate({"kind": "forecast", "data": each, "free_run": 50, "reservoir": SMALL})
        for each in (data, data | {"dt": 0.02, "lyapunov": 0.9})
    )
    assert scaled["valid_time"] == pytest.approx(steps["valid_time"] * 0.018) != 0


def test_predict_goes_on_within_a_series_and_starts_afresh_for_another():
    frame = sites((0, 0))
    model, _ = model_of(frame, {"series": "site"}, columns="noise")
    whole = model.predict(frame)
    pieces = [model.predict(frame[first:stop]) for first, stop in ((0, 9), (9, 250), (250, 500))]
    np.testing.assert_allclose(np.vstack(pieces), whole)
    assert "starts from rest" in model.labelled(frame[:3], steps=1).notes[0]


def test_a_column_of_row_ids_names_no_series():
    frame = sites((0,)).assign(unique_id=range(250))
    assert select(read_data(frame)).series_name is None
    with pytest.raises(InputError, match="does not tell series apart"):
        model_of(frame, {"series": "unique_id"})


@pytest.mark.parametrize("name", ["ds", "cycle"])
def test_a_count_of_each_series_steps_is_no_measurement(name):
    counts = {"unique_id": np.repeat([1, 2], 125), name: np.tile(np.arange(125), 2)}
    assert select(read_data(sites((0,))[["noise"]].assign(**counts))).names == ("noise",)
