import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from resweep.addresses import listen
from resweep.settings import Settings
from resweep.store import leases
from resweep.store.database import open_database
from resweep_core.models.base import Model
from tests.api.stored import SPEC, lorenz_model, stored_sweep, succeeded_sweep


@pytest.fixture
def home(cli):
    database = open_database(Settings().prepare_database_url())
    yield database
    database.close()


def numbers(csv):
    return np.loadtxt(io.StringIO(csv), delimiter=",", skiprows=1, ndmin=2)[:, 1:]


def test_inspect_shows_what_is_read(cli):
    Path("a.csv").write_text("[red]t\x1b[2J,rh\n1,-200\n2,40\n6,50\n")
    read = json.loads(cli("inspect", "a.csv", "--missing", "-200", "--json").out)
    assert read["rows"] == 3
    assert [(each["missing"], each["mean"]) for each in read["columns"]] == [(0, 3), (1, 45)]
    shown, advice = cli("inspect", "a.csv")
    assert "--missing VALUE" in advice
    assert "[red]t" in shown
    assert "\x1b" not in shown


def test_a_name_stays_text_in_the_terminal(cli, home):
    name = "[bold]x[/] :smile: \x1b]0;title\x07\x9b\nnext"
    sweep = stored_sweep(home, spec={**SPEC, "name": name})
    for command in (["list"], ["show", sweep]):
        assert r"[bold]x[/] :smile: \x1b]0;title\x07\x9b\nnext" in cli(*command).out
    document = cli("show", sweep, "--json").out
    assert document.isascii()
    assert json.loads(document)["sweep"]["name"] == name


@pytest.mark.parametrize(
    ("baseline", "verdict"),
    [(0.05, "linear baseline wins"), (0.125, "within the spread"), (0.5, "winner beats")],
)
def test_the_report_is_plain_about_the_baseline(cli, home, baseline, verdict):
    shown = cli("show", succeeded_sweep(home, test=0.12, baseline=baseline)).out
    assert verdict in shown
    assert "0.12 ± 0.01" in shown


def test_the_report_names_a_range_that_may_be_too_narrow(cli, home):
    def shown(low):
        space = SPEC["space"] | {"reservoir.input_scale": {"low": low, "high": 1}}
        return cli("show", succeeded_sweep(home, spec=SPEC | {"space": space})).out

    assert "input_scale = 0.1 is at the bottom" in shown(low=0.09)
    assert "at the bottom" not in shown(low=0.01)


@pytest.mark.parametrize("command", ["list", "datasets", "show a", "plot a", "resume a"])
def test_a_mistyped_home_is_refused_and_not_made(cli, command):
    assert "there is no folder typo" in cli(*command.split(), "--home", "typo", status=2).err
    assert not Path("typo").exists()


def test_a_home_wins_over_the_servers_variable(cli, home, monkeypatch):
    sweep = stored_sweep(home)
    monkeypatch.setenv("RESWEEP_SERVER", "ftp://localhost")
    assert "not an http" in cli("list", status=2).err
    assert sweep in cli("list", "--home", "home").out


def test_sweeps_are_steered_with_no_server(cli, home):
    sweep = stored_sweep(home, status="queued")
    assert f"resweep resume {sweep}" in cli("show", sweep).err
    assert "Nothing is running" in cli("show", sweep, "--wait", status=1).err
    assert "is paused" in cli("pause", sweep).out
    assert "is cancelled" in cli("cancel", sweep).out
    assert "has ended" in cli("pause", sweep, status=1).err
    assert "cancelled" in cli("show", sweep, "--wait", status=1).out
    assert "once it has succeeded" in cli("export", sweep, status=2).err
    cli("export", sweep, "-o", "results.csv")
    assert len(Path("results.csv").read_text().splitlines()) == 7
    cli("delete", sweep)
    assert "no sweep" in cli("show", sweep, status=2).err


def test_cluster_lists_each_machine_with_its_state(cli, home):
    assert cli("cluster").out == "0 dispatchers, 0 CPUs ready.\n"
    node = {"host": "m2", "address": "10.0.0.2", "cpus": 4, "busy_cpus": 1, "memory_bytes": 1}
    node |= {"id": "n", "status": "set_aside", "reason": "it runs numpy 1.0", "jobs_done": 7}
    leases.heartbeat(home, "dispatcher", [], [node])
    summary, _, row = cli("cluster").out.splitlines()
    assert summary == "1 dispatcher, 0 CPUs ready."
    assert " ".join(row.split()) == "m2 10.0.0.2 set_aside 4 1 7 it runs numpy 1.0"


def test_predict_gives_the_models_own_numbers(cli):
    model = Model.from_bytes(lorenz_model())
    model.save("model.npz")
    onward = cli("predict", "model.npz", "--steps", 30).out
    np.testing.assert_array_equal(numbers(onward), model.forecast(30))
    Path("new.csv").write_text(onward)
    further = cli("predict", "model.npz", "new.csv", "--steps", 2).out
    np.testing.assert_array_equal(numbers(further), model.forecast(2, numbers(onward)))
    cli("predict", "model.npz", "new.csv", "-o", "out.csv")
    np.testing.assert_array_equal(
        numbers(Path("out.csv").read_text()), model.predict(numbers(onward))
    )
    cli("predict", "model.npz", "--steps", 30, "-o", "out.parquet")
    written = pd.read_parquet("out.parquet").set_index("step")
    assert list(written.index) == list(range(1, 31))
    np.testing.assert_array_equal(written, numbers(onward))
    assert "overwrite" in cli("predict", "model.npz", "new.csv", "-o", "new.csv", status=2).err
    assert "not a resweep model" in cli("predict", "new.csv", "--steps", 1, status=2).err


def test_predict_names_each_recording(cli):
    model = Model.from_bytes(lorenz_model())
    model.save("model.npz")
    values = model.forecast(3)
    frame = pd.DataFrame(np.vstack([values, values]), columns=model.input_names)
    frame.assign(run=list("aaabbb")).to_csv("new.csv", index=False)
    printed = pd.read_csv(
        io.StringIO(cli("predict", "model.npz", "new.csv", "--series", "run").out)
    )
    assert list(printed.run) == list("aaabbb")
    assert list(printed.step) == [2, 3, 4] * 2
    np.testing.assert_array_equal(printed.iloc[3:, 2:], printed.iloc[:3, 2:])


def test_examples_and_the_schema_are_printed(cli):
    assert "first-sweep" in cli("example").out
    assert "experiment:" in cli("example", "first-sweep").out
    assert "first-sweep" in cli("example", "../README", status=2).err
    assert "resweep example narma >" in cli("run", "examples/narma.yaml", status=2).err
    assert "experiment" in json.loads(cli("schema").out)["properties"]


def test_serve_refuses_to_start_unsafely_or_on_a_taken_port(cli, monkeypatch):
    with listen("127.0.0.1", 0) as taken:
        port = taken.getsockname()[1]
        assert "already in use" in cli("serve", "--port", port, status=1).err
    monkeypatch.setattr("resweep.addresses.listen", lambda *_: pytest.fail("it listened"))
    assert "RESWEEP_TOKEN" in cli("serve", "--host", "0.0.0.0", status=2).err
    monkeypatch.setenv("RESWEEP_TOKEN", "secret")
    assert "--no-token" in cli("serve", "--host", "0.0.0.0", "--no-token", status=2).err
    assert "port" in cli("serve", "--port", 70000, status=2).err


def test_inspect_shows_the_series_the_interval_and_the_parts_in_dates(cli):
    days = pd.date_range("2024-01-01", periods=111)
    frame = pd.DataFrame({"day": days.repeat(2), "site": ["a", "b"] * 111, "x": np.sin(range(222))})
    frame.to_excel("sites.xlsx", index=False)
    assert "probably 'site'" in " ".join(cli("inspect", "sites.xlsx").out.split())
    shown = cli("inspect", "sites.xlsx", "--series", "site").out
    assert "Series: 2 in site (a, b), of 111 steps." in shown
    assert "Interval: 1 day, from 2024-01-01 to 2024-04-20." in shown
    assert "Test: 26 steps of 2 series, from 2024-04-08 to 2024-04-20." in shown
    assert "Test: 40 steps" in cli("inspect", "sites.xlsx", "--series", "site", "--steps", 20).out
    assert "--time: there is no column" in cli("inspect", "sites.xlsx", "--time", "y", status=2).err
