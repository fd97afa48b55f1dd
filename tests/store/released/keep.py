"""Keep this version's database and model file, for every later version to open.

Run it for each release that changes either: python -m tests.store.released.keep
"""

import json
import sqlite3
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np

from resweep import load_model
from resweep.store import sweeps, tables
from resweep.store.candidates import read_best, read_model
from resweep.store.database import open_database
from resweep.store.datasets import store_dataset
from resweep.store.submission import submit
from tests.data.tables import table_from_array
from tests.dispatch.bench import Bench, SilenceError, machine
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import finish, narma, rows
from tests.store.released.keep_kinds import keep_kinds


def fill(database):
    """One sweep that has succeeded, and the same one paused in the middle of a stage."""
    series = store_dataset(database, table_from_array(np.sin(0.3 * np.arange(300)) ** 3))
    experiment = {
        "kind": "forecast",
        "data": {"dataset": series.id},
        "reservoir": {"units": 12, "density": 0.5},
    }
    spec = narma(candidates=3, experiment=experiment)
    with Bench(machine("a")).dispatching(database):
        done = submit(database, spec).id
        finish(database, done)

    def stall(*_):
        if len(bench.slices) > 1:
            raise SilenceError

    bench = Bench(machine("a"), fault=stall)
    with bench.dispatching(database):
        paused = submit(database, spec).id
        wait_for(lambda: rows(database, tables.trials, paused))
        sweeps.pause(database, paused)
    return done, paused


def keep(folder, path):
    database = open_database(f"sqlite:///{path}")
    done, paused = fill(database)
    folder.mkdir()
    (folder / "model.npz").write_bytes(read_model(database, done))
    expected = {
        "done": done,
        "paused": paused,
        "best": read_best(database, done).model_dump(mode="json"),
        "forecast": load_model(folder / "model.npz").forecast(5).tolist(),
    }
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    with closing(sqlite3.connect(path)) as connection:
        (folder / "database.sql").write_text("\n".join(connection.iterdump()) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        here, release = Path(__file__).parent, version("resweep")
        keep(here / release, Path(scratch, "resweep.db"))
        keep_kinds(here / f"{release}-kinds", Path(scratch, "kinds.db"))
