"""What released versions wrote. These files are never changed: a new version must read them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from resweep import load_model
from resweep.results import Best
from resweep.store import sweeps
from resweep.store.candidates import read_best
from resweep.store.database import open_database
from tests.dispatch.bench import Bench
from tests.dispatch.sweeps import finish

KEPT = sorted(path.parent for path in Path(__file__).parent.glob("released/*/expected.json"))


@pytest.fixture(params=KEPT, ids=lambda folder: folder.name)
def kept(request):
    return request.param, json.loads((request.param / "expected.json").read_text())


def test_a_model_file_forecasts_as_it_did(kept):
    folder, expected = kept
    forecast = load_model(folder / "model.npz").forecast(5)
    np.testing.assert_allclose(forecast, expected["forecast"], rtol=0, atol=1e-6)


def test_a_database_is_read_and_its_unfinished_sweep_goes_on(kept, tmp_path):
    folder, expected = kept
    with closing(sqlite3.connect(tmp_path / "resweep.db")) as connection:
        connection.executescript((folder / "database.sql").read_text())
    with closing(open_database(f"sqlite:///{tmp_path}/resweep.db")) as database:
        assert read_best(database, expected["done"]) == Best(**expected["best"])
        assert sweeps.read_sweep(database, expected["done"]).has_model
        assert sweeps.resume(database, expected["paused"]).status == "running"
        with Bench().dispatching(database):
            assert finish(database, expected["paused"])["counts"] == {"completed": 6}
