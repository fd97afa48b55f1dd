"""What is deleted is gone from the disk and from the caches."""

import gc
import sqlite3
import weakref
from contextlib import closing

import numpy as np
from sqlalchemy import insert

from resweep.client.startup import open_store, read_settings
from resweep.store import erasure, sweeps, tables
from resweep.store.datasets import delete_dataset, store_dataset
from resweep_core.io.reading import read_table
from tests.api.stored import SPEC, stored_sweep
from tests.store.files import stored_bytes


def test_a_deletion_leaves_no_trace_and_gives_the_space_back(database):
    noise = np.random.default_rng(0).normal(size=(2, 60_000))
    kept = stored_sweep(database, spec=SPEC | {"name": "kept-name"})
    empty = len(stored_bytes(database))
    table = read_table("\n".join(["secret-column", *map(repr, noise[0].tolist())]).encode())
    dataset = store_dataset(database, table, "secret-file.csv").id
    sweep = stored_sweep(database, spec=SPEC | {"name": "secret-sweep"})
    with database.write() as connection:
        connection.execute(insert(tables.models).values(sweep_id=sweep, content=noise[1].tobytes()))
    cached = weakref.ref(table)
    del table
    marks = [
        b"secret-column",
        b"secret-file",
        b"secret-sweep",
        *(row[500].tobytes() for row in noise),
    ]
    full = stored_bytes(database)
    assert all(mark in full for mark in marks)
    assert cached()

    sweeps.delete(database, sweep)
    delete_dataset(database, dataset)
    left = stored_bytes(database)
    assert [mark for mark in marks if mark in left] == []
    assert len(left) < empty + (len(full) - empty) / 4
    assert sweeps.read_sweep(database, kept).name == "kept-name"
    gc.collect()
    assert cached() is None


def test_an_erasure_that_was_held_up_is_finished_by_the_next_command(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(erasure, "_READER_SECONDS", 0)
    settings = read_settings(home=tmp_path)
    with closing(open_store(settings)) as database:
        sweep = stored_sweep(database, spec=SPEC | {"name": "secret-sweep"})
        with closing(sqlite3.connect(tmp_path / "resweep.db")) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM sweeps")
            sweeps.delete(database, sweep)
        assert "not yet erased" in caplog.text
        assert b"secret-sweep" in stored_bytes(database)
        with closing(open_store(settings)):
            assert b"secret-sweep" not in stored_bytes(database)
