"""Keep a database with a sweep of each stored form, and what the API answers about them.

It has every type of model, a comparison, an extension, and a sweep paused in a stage by size.
`keep` calls it.
"""

import itertools
import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd

from resweep.store import sweeps, tables
from resweep.store.database import open_database
from resweep.store.extending import extend
from resweep.store.submission import submit
from tests.api.stored import api_for
from tests.dispatch.bench import Bench, SilenceError, machine
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import finish, rows

SMALL = {"reservoir": {"units": 6, "density": 0.6}}
FEW = {"seeds": 1, "confirm": {"finalists": 1, "seeds": 2}}
AUTO = {"space": "auto", "search": {"candidates": 3, "rounds": 1}, **FEW}
NARMA = {"kind": "narma", "train_steps": 200, "validation_steps": 60, "test_steps": 60}
PAUSED = {
    # With a tiny penalty, the scores would depend on how the CPU rounds.
    "experiment": NARMA | {"reservoir": {"units": 100}, "readout": {"regularization": 1e-4}},
    "space": "auto",
    "search": {"candidates": 12, "rounds": 2, "lag": 1, "discard": {"sizes": [0.5]}},
    **FEW,
}
WAVE = np.round(np.sin(0.3 * np.arange(40)), 3)[:, None].tolist()
PREDICTIONS = {
    "direct": {"steps": 3, "level": [80]},
    "recursive": {"steps": 3},
    "deep": {"inputs": WAVE},
    "ngrc": {"inputs": WAVE},
    "classifier": {"inputs": WAVE},
    "filter": {"inputs": WAVE},
}


def finished_specs(api):
    def upload(**columns):
        content = pd.DataFrame(columns).to_csv(index=False, float_format="%.3f")
        return {"dataset": api.post("/v1/datasets", content=content).json()["id"]}

    at = np.arange(480)
    days = np.datetime64("2024-01-01") + at[:200] % 100
    load = 20 + at[:200] % 7 + np.sin(at[:200])
    shops = upload(day=days, shop=np.repeat(["north", "south"], 100), load=load)
    wave = upload(level=np.sin(0.3 * at[:200]) ** 3)
    pace = at // 20 % 2
    runs = upload(run=at // 20, signal=np.sin(at * (0.3 + pace)), pace=np.array(["a", "b"])[pace])
    experiments = {
        "direct": {"kind": "forecast", "data": shops | {"series": "shop"}, "steps": 3, **SMALL},
        "recursive": {"kind": "forecast", "data": wave, **SMALL},
        "deep": NARMA | {"reservoir": SMALL["reservoir"] | {"layers": 2}},
        "ngrc": NARMA | {"reservoir": None, "ngrc": {"delays": 3}},
        "classifier": {
            "kind": "classification",
            "data": runs | {"series": "run"},
            "label": "pace",
            "reservoir": {"units": 16},
        },
        "filter": {"kind": "assimilation", "data": wave, "filter": {"particles": 10}, **SMALL},
    }
    specs = {name: {"experiment": each, **AUTO} for name, each in experiments.items()}
    compare = {"reservoir.topology": ["random", "ring"]}
    return specs | {"comparison": {"experiment": NARMA | SMALL, "compare": compare, **AUTO}}


def fill(database, specs):
    ids, slices = {}, itertools.count()
    with Bench(machine("a")).dispatching(database):
        for name, spec in specs.items():
            ids[name] = submit(database, spec).id
            wait_for(lambda name=name: sweeps.read_sweep(database, ids[name]).ended_at, 200)
        ids["extension"] = extend(database, ids["recursive"], {"search": {"rounds": 2}}).id
        finish(database, ids["extension"])

    def stall(*_):
        if next(slices):
            raise SilenceError

    with Bench(machine("a"), fault=stall).dispatching(database):
        ids["paused"] = submit(database, PAUSED).id
        wait_for(lambda: rows(database, tables.trials, ids["paused"]))
        sweeps.pause(database, ids["paused"])
    return ids


def keep_kinds(folder, path):
    database = open_database(f"sqlite:///{path}")
    api = api_for(database)
    ids = fill(database, finished_specs(api))
    routes = ("", "/candidates", "/trials", "/best")
    paths = [f"/v1/sweeps/{id}{route}" for id in ids.values() for route in routes]
    paths += ["/v1/datasets", f"/v1/sweeps/{ids['comparison']}/cells"]
    answers = {path: answer.json() for path in paths if (answer := api.get(path)).is_success}
    predictions = {
        name: {
            "request": request,
            "answer": api.post(f"/v1/sweeps/{ids[name]}/predict", json=request)
            .raise_for_status()
            .json(),
        }
        for name, request in PREDICTIONS.items()
    }
    folder.mkdir()
    with closing(sqlite3.connect(path)) as connection:
        (folder / "database.sql").write_text("\n".join(connection.iterdump()) + "\n")
    sweeps.resume(database, ids["paused"])
    with Bench(machine("a")).dispatching(database):
        scores = [each["score"] for each in finish(database, ids["paused"])["candidates"]]
    recorded = {"ids": ids, "answers": answers, "predictions": predictions, "scores": scores}
    (folder / "recorded.json").write_text(json.dumps(recorded) + "\n")
