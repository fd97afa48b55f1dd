"""Each stored form of the releases from 0.2.0 on, opened on SQLite and on PostgreSQL."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from resweep.store import sweeps
from resweep.store.database import open_database
from tests.api.stored import api_for
from tests.dispatch.bench import Bench
from tests.dispatch.sweeps import finish
from tests.store.dumps import restore

KEPT = sorted(path.parent for path in Path(__file__).parent.glob("released/*/recorded.json"))


def assert_holds(now, before, where, tolerance=0.0):
    """An answer may gain fields, but keeps all that it had."""
    if isinstance(before, dict):
        for name, value in before.items():
            assert_holds(now[name], value, f"{where}.{name}", tolerance)
    elif isinstance(before, list):
        for found, value in zip(now, before, strict=True):
            assert_holds(found, value, where, tolerance)
    elif isinstance(before, float):
        assert now == pytest.approx(before, rel=tolerance, abs=tolerance), where
    else:
        assert now == before, where


@pytest.mark.parametrize("folder", KEPT, ids=lambda folder: folder.name)
def test_sweeps_and_models_answer_as_they_did_and_a_paused_sweep_goes_on(folder, database_url):
    recorded = json.loads((folder / "recorded.json").read_text())
    ids = recorded["ids"]
    with closing(open_database(restore(folder, database_url))) as database:
        api = api_for(database)
        for path, before in recorded["answers"].items():
            assert_holds(api.get(path).json(), before, path)
        for name, kept in recorded["predictions"].items():
            answer = api.post(f"/v1/sweeps/{ids[name]}/predict", json=kept["request"]).json()
            kept["answer"].pop("notes", None)
            # The classifier computes in 32 bits, and rounding differs between CPUs.
            assert_holds(answer, kept["answer"], name, 1e-4)
        sweeps.resume(database, ids["paused"])
        with Bench().dispatching(database):
            scores = [each["score"] for each in finish(database, ids["paused"])["candidates"]]
        assert_holds(scores, recorded["scores"], "the resumed sweep", 1e-4)
