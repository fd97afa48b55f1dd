"""`resweep.run(spec, trial=function)`, on real workers."""

import math
import signal
import subprocess
import sys
import threading
from collections import Counter
from functools import partial
from typing import get_args

import pytest

import resweep
from resweep.cli.report import print_report
from resweep.client.connection import connect
from resweep.client.errors import ConflictError, InvalidInputError, ResweepError
from resweep.client.fingerprint import fingerprint
from resweep.views.names import ViewName
from tests.cli.commands import resweep as command
from tests.dispatch.serving import Service, wait_for

UNIT = {"low": 0, "high": 1}
ONCE = {"seeds": 1, "confirm": None}


@pytest.fixture
def run(tmp_path):
    return partial(resweep.run, home=tmp_path / "home", cpus=1, progress=False)


def test_a_closure_is_searched_in_stages_and_shown_everywhere(run, tmp_path):
    best, calls = 0.3, tmp_path / "calls"

    def fitness(params, seed, share):
        with calls.open("a") as file:
            print(share, seed, file=file)
        return {"size": params["a.n"], "fitness": share - (params["x"] - best) ** 2}

    spec = {
        "space": {"x": UNIT, "a.n": {"low": 1, "high": 9, "integer": True}},
        "objective": "fitness",
        "direction": "max",
        "search": {"candidates": 27, "rounds": 1, "discard": {"stages": [0.1, 0.5]}},
        "confirm": {"finalists": 2, "seeds": 3},
    }
    done = run(spec, trial=fitness)

    shares, seeds = zip(*map(str.split, calls.read_text().splitlines()), strict=True)
    assert Counter(shares) == {"0.1": 27 * 2, "0.5": 9 * 2, "1.0": 3 * 2 + 2 * 3}
    assert len(set(seeds)) == 2 + 3
    table = done.dataframe()
    assert done.best.candidate.id == table.id[(table.x - best).abs().idxmin()]
    assert done.best.confirm_score == pytest.approx(1, abs=0.001)
    assert done.best.test is None
    assert (table.size_mean == table["a.n"]).all()
    assert table["a.n"].dtype == int
    usage = done.sweep.usage
    assert usage.train_steps_without_discard / usage.train_steps == pytest.approx(27 / 10.2)

    with connect(home=tmp_path / "home") as client:
        of_models = {"winner", "confusion", "trace", "forecast", "backtest"}
        for view in set(get_args(ViewName)) - {"curves", "cells", *of_models}:
            assert client.view(done.sweep, view).charts, view
        assert "no trace" in client.view(done.sweep, "trace").caption
        with pytest.raises(ConflictError, match="no trace"):
            client.trace(done.sweep, 0)
        with pytest.raises(InvalidInputError, match=r"only through resweep\.run"):
            client.submit(done.sweep.spec)
    report = command("show", done.sweep.id, "--home", tmp_path / "home").stdout
    assert "higher fitness is better" in report
    assert "2.6x less" in report
    assert "test data" not in report


def test_each_bad_result_ends_its_candidate_with_its_reason(run, tmp_path):
    calls = tmp_path / "calls"

    def loss(params, seed):
        with calls.open("a") as file:
            file.write("x")
        results = [{"loss": 1}, {"loss": math.nan}, {"loss": "low"}, {"cost": 1}, None]
        return results[params["case"]]

    spec = {"space": {"case": {"values": [0, 1, 2, 3, 4, 5]}}, "objective": "loss"} | ONCE
    table = run(spec, trial=loss).dataframe()

    assert list(table.status) == ["completed", "diverged", *["failed"] * 4]
    for words, reason in zip(
        ["loss is not finite", "not a number: 'low'", "cost, and no loss", "dict", "IndexError"],
        table.reason[1:],
        strict=True,
    ):
        assert words in reason
    assert "(in loss, line" in table.reason[5]
    assert calls.read_text() == "x" * 6


@pytest.mark.parametrize(
    ("final", "is_warned"), [("reversed", True), ("level", False), ("same", False)]
)
def test_a_stage_that_misleads_is_named_unless_its_survivors_are_nearly_equal(
    run, tmp_path, capsys, final, is_warned
):
    def loss(params, seed, share):
        x = params["x"]
        return x if share < 1 else {"reversed": 1 - x, "level": 1 - x / 100, "same": x}[final]

    search = {"candidates": 27, "rounds": 1, "discard": {"stages": [0.2]}}
    sweep = run({"space": {"x": UNIT}, "search": search} | ONCE, trial=loss).sweep

    assert sweep.stages[1].rank_correlation == pytest.approx(1 if final == "same" else -1)
    assert [each.startswith("Stage 1 misleads") for each in sweep.warnings] == [True] * is_warned
    with connect(home=tmp_path / "home") as client:
        print_report(client, sweep)
    assert ("raise search.discard.keep" in capsys.readouterr().out) == is_warned


def test_a_misleading_stage_is_named_though_each_default_round_has_one_survivor(run):
    def loss(params, seed, share):
        return params["x"] if share < 1 else 1 / params["x"]

    sweep = run({"space": {"x": UNIT}} | ONCE, trial=loss).sweep
    assert {each.candidates for each in sweep.stages if each.stage == 4} == {1}
    assert [each[:16] for each in sweep.warnings] == ["Stage 3 misleads"]


def test_a_stage_by_size_is_judged_only_in_the_rounds_that_it_cut_by_score(run):
    experiment = {"kind": "narma", "train_steps": 500, "reservoir": {"units": 128}}
    spec = {"experiment": experiment, "space": "auto", "search": {"candidates": 64, "rounds": 4}}
    report = run(spec | ONCE)
    for round, is_by_score in enumerate([True, True, False, False], 1):
        own = [each for each in report.candidates if each.round == round]
        best = sorted(own, key=lambda each: each.stage_scores[0])[:4]
        assert all(each.status == "completed" for each in best) == is_by_score
        assert report.sweep.is_cut_by_score(round, 1) == is_by_score


@pytest.mark.parametrize("discard", [None, {"stages": [0.1], "keep": 0.1}])
def test_training_that_was_lost_is_not_saved(run, discard):
    def loss(params, seed, share):
        return 1 / 0 if params["n"] > 14 else math.nan if params["n"] > 9 else params["n"]

    search = {"sampler": "grid", "discard": discard}
    spec = {"space": {"n": {"values": list(range(20))}}, "search": search} | ONCE
    usage = (sweep := run(spec, trial=loss).sweep).usage

    # Ten could be trained fully. With discarding, twenty had a tenth and two of them the whole.
    ratio = 10 / (20 * 0.1 + 2) if discard else 1
    assert usage.train_steps_without_discard / usage.train_steps == pytest.approx(ratio)
    assert sweep.saving == (pytest.approx(ratio) if discard else None)


def test_a_function_that_always_raises_fails_its_sweep(run):
    with pytest.raises(ResweepError, match=r"failed: No candidate .* ZeroDivisionError"):
        run({"space": {"x": {"values": [1, 2]}}} | ONCE, trial=lambda params, seed: 1 / 0)


def test_parameters_may_have_the_names_of_fields_and_columns(run):
    names = ["kind", "file", "id", "score", "params", "reservoir.units"]
    space = {name: {"values": [10 * place + 5]} for place, name in enumerate(names)}
    done = run({"space": space} | ONCE, trial=lambda params, seed: {"sum": sum(params.values())})

    [row] = done.dataframe().to_dict("records")
    assert (row["id"], row["score"], row["sum_mean"]) == (0, 180, 180)
    assert (row["params.id"], row["params.score"], row["file"]) == (25, 35, 15)


_LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("spec", "options", "words"),
    [
        ({}, {"server": "http://127.0.0.1:1"}, "not on a server"),
        ({"experiment": {"kind": "narma"}}, {}, "leave it out"),
        ({"direction": "up"}, {}, "direction"),
        ({"space": "auto"}, {}, "no `auto`"),
        ({"space": {"n": {"low": 0.5, "high": 2, "integer": True}}}, {}, "whole numbers"),
        ({}, {"trial": lambda params: 0}, r"\(params, seed\)"),
        ({}, {"trial": lambda params, seed: _LOCK}, "cannot be sent"),
    ],
)
def test_what_cannot_run_is_refused(run, spec, options, words):
    with pytest.raises(InvalidInputError, match=words):
        run(spec, **{"trial": lambda params, seed: 0} | options)


SCRIPT = """
import logging, sys, time
from pathlib import Path
import numpy as np
import resweep

OFFSET = np.array([float(sys.argv[1])])

class Bowl:
    def height(self, x):
        return (x - OFFSET[0]) ** 2 + ("a" in {"b", "c", "d"})

def loss(params, seed):
    with open("calls", "a") as file:
        print(params["x"], file=file)
    while params["x"] > 3 and Path("hold").exists():
        time.sleep(0.05)
    time.sleep(0.3)
    return {"loss": Bowl().height(params["x"])}

spec = {"space": {"x": {"values": [0, 1, 2, 3, 4, 5]}}, "seeds": 1, "confirm": None}
done = resweep.run(spec, trial=loss, home="home", cpus=1, progress=False)
print(done.sweep.id, done.best.candidate.params["x"])
"""


def test_a_killed_script_goes_on_and_a_server_leaves_its_sweep_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tune.py").write_text(SCRIPT)
    (tmp_path / "hold").touch()

    def script(offset):
        return subprocess.run([sys.executable, "tune.py", offset], capture_output=True, text=True)

    with Service(tmp_path / "home", cpus=1) as service, resweep.Client(service.url) as client:
        with subprocess.Popen([sys.executable, "tune.py", "2"]) as first:
            wait_for(
                lambda: any(each.progress.candidates.get("completed") for each in client.sweeps())
            )
            first.send_signal(signal.SIGKILL)
        [stopped] = client.sweeps()
        finished = [
            str(each.params["x"]) for each in client.candidates(stopped, status="completed")
        ]
        (tmp_path / "hold").unlink()

        # This takes about as long as the lease lasts, so the server has its chance to claim.
        other = script("5")
        assert other.stdout.split()[1] == "5"
        assert f"sweep {stopped.id} has this spec" in other.stderr
        refused = command("resume", stopped.id, "--home", "home", status=2)
        assert "needs the function loss" in refused.stderr
        assert client.sweep(stopped).status == "running"

        (tmp_path / "calls").unlink()
        (tmp_path / "tune.py").write_text("# The lines move.\n" + SCRIPT)
        assert script("2").stdout.split() == [stopped.id, "2"]
    assert not set(finished) & set((tmp_path / "calls").read_text().split())
    assert not any(b"Bowl" in file.read_bytes() for file in (tmp_path / "home").glob("resweep.db*"))


def test_a_private_constant_or_method_of_a_class_changes_the_fingerprint():
    def of(rate, scale):
        class Loss:
            _RATE = rate
            _scaled = staticmethod(lambda x: scale * x)

        return fingerprint(lambda params, seed: Loss._scaled(Loss._RATE))

    assert of(1, 2) == of(1, 2)
    assert len({of(1, 2), of(3, 2), of(1, 3)}) == 3
