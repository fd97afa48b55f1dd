"""The script that wrote this folder. It runs only in a checkout of resweep 0.1.0.

It stores sweeps of several kinds, and records what the API answers about them.
"""

import itertools
import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from resweep.store import sweeps, tables
from resweep.store.database import open_database
from resweep.store.submission import submit
from tests.api.stored import api_for
from tests.dispatch.bench import Bench, SilenceError, machine
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import finish, rows

SMALL = {"units": 6, "density": 0.6}
SHORT = {"train_steps": 900, "validation_steps": 60, "test_steps": 60, "reservoir": SMALL}
FEW = {"seeds": 1, "confirm": {"finalists": 1, "seeds": 1}}
AUTO = {"space": "auto", "search": {"candidates": 3, "rounds": 2}, **FEW}
PAUSED = {"experiment": {"kind": "narma", **SHORT}, **AUTO, "seeds": 2}
QUEUED = {
    "experiment": {"kind": "memory_capacity", **SHORT},
    "space": {"sal": {"values": [None, {"steps": 50}]}},
    **FEW,
}


def finished_specs(api):
    days = np.datetime64("2024-01-01") + np.arange(120)
    lines = [f"{day},{20 + at % 7 + np.sin(at):.2f}" for at, day in enumerate(days)]
    dataset = api.post("/v1/datasets", content="\n".join(["day,load", *lines])).json()["id"]
    forecast = {"kind": "forecast", "data": {"dataset": dataset}, "reservoir": SMALL}
    pattern = {"kind": "pattern", "period": 6, "train_cycles": 2, "episodes": 2, "rest": 2}
    return {
        "forecast": {"experiment": forecast, **AUTO},
        "pattern": {"experiment": pattern | {"reservoir": SMALL}, **FEW},
        "study": {
            "experiment": {"kind": "assimilation", "cycles": 30, "burn_in": 10},
            "space": {"system": {"values": ["linear", "kitagawa"]}},
            "seeds": 1,
        },
    }


def fill(database, specs):
    api, ids = api_for(database), {}
    with Bench(machine("a")).dispatching(database):
        for name, spec in specs.items():
            ids[name] = submit(database, spec).id
            finish(database, ids[name])
        trace = f"/v1/sweeps/{ids['forecast']}/candidates/0/trace"
        wait_for(lambda: api.get(trace).status_code == 200)

    slices = itertools.count()

    def stall(*_):
        if next(slices):
            raise SilenceError

    with Bench(machine("a"), fault=stall).dispatching(database):
        ids["paused"] = submit(database, PAUSED).id
        wait_for(lambda: rows(database, tables.trials, ids["paused"]))
        sweeps.pause(database, ids["paused"])
    return ids | {"queued": submit(database, QUEUED).id}, trace


def write(folder, path):
    database = open_database(f"sqlite:///{path}")
    api = api_for(database)
    ids, trace = fill(database, finished_specs(api))
    routes = ("", "/candidates", "/trials", "/best")
    paths = [trace, *(f"/v1/sweeps/{id}{route}" for id in ids.values() for route in routes)]
    recorded = {"ids": ids, "answers": {path: api.get(path).json() for path in paths}}
    forecast = api.post(f"/v1/sweeps/{ids['forecast']}/predict", json={"steps": 3})
    recorded["forecast"] = forecast.json()
    with closing(sqlite3.connect(path)) as connection:
        (folder / "database.sql").write_text("\n".join(connection.iterdump()) + "\n")
    sweeps.resume(database, ids["paused"])
    with Bench(machine("a")).dispatching(database):
        recorded["scores once finished"] = {
            name: [each["score"] for each in finish(database, ids[name])["candidates"]]
            for name in ("paused", "queued")
        }
    (folder / "answers.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(__file__).parent, Path(scratch, "resweep.db"))
