"""A database of 0.1.0 with sweeps of several kinds, opened on SQLite and on PostgreSQL."""

import io
import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import (
    LargeBinary,
    MetaData,
    Table,
    column,
    func,
    select,
    table,
    update,
)

from resweep.store import sweeps, tables
from resweep.store.candidates import read_model
from resweep.store.database import Database, open_database
from resweep.store.datasets import load_table
from resweep.store.extending import extend
from resweep_core.models.base import Model
from tests.api.stored import api_for
from tests.dispatch.bench import Bench
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import finish, rows, sweep_row
from tests.store.dumps import restore
from tests.store.files import stored_bytes

FOLDER = Path(__file__).parent / "released/0.1.0-kinds"
RECORDED = json.loads((FOLDER / "answers.json").read_text())
IDS = RECORDED["ids"]
OLD_DATASETS = table("datasets", column("content", LargeBinary))


@pytest.fixture
def released(database_url):
    """The URL of a database at revision 0001 that holds the recorded rows."""
    return restore(FOLDER, database_url)


@pytest.fixture
def upgraded(released):
    with closing(open_database(released)) as database:
        yield database


def change(database, name, **columns):
    with database.write() as connection:
        its_row = tables.sweeps.c.id == IDS[name]
        connection.execute(update(tables.sweeps).where(its_row).values(columns))


def assert_answers_as_before(api, *names):
    for path, before in RECORDED["answers"].items():
        if any(IDS[name] in path for name in names):
            answer = api.get(path).json()
            if "progress" in before:  # It has gained fields, as the answer itself has.
                answer["progress"] = {name: answer["progress"][name] for name in before["progress"]}
            assert {field: answer[field] for field in before} == before, path


def test_every_answer_is_as_it_was(upgraded):
    api = api_for(upgraded)
    assert_answers_as_before(api, *IDS)
    paused, queued = (sweeps.read_sweep(upgraded, IDS[name]) for name in ("paused", "queued"))
    assert (paused.results_revision, paused.environments) == (2, [{"resweep": "0.1.0"}])
    assert paused.resolved_spec["experiment"]["washout"] == 500
    assert (queued.environments, queued.resolved_spec["defaults"]["sal.rate"]) == ([], 1e-4)


@pytest.mark.parametrize(("sampler", "revision"), [("sobol", 2), ("random", 1)])
def test_only_rounds_that_are_still_screened_go_on(released, sampler, revision):
    with closing(Database(released)) as database:
        spec = {"experiment": {"kind": "narma"}, "search": {"sampler": sampler, "rounds": 2}}
        change(database, "queued", spec=spec)
        with database.write() as connection:
            old = Table("sweeps", MetaData(), autoload_with=connection)
            its_row = old.c.id == IDS["queued"]
            outline = connection.scalar(select(old.c.outline).where(its_row)) | {"rounds": 2}
            connection.execute(update(old).where(its_row).values(outline=outline))
    with closing(open_database(released)) as database:
        row = sweep_row(database, IDS["queued"])
    assert row.results_revision == revision
    assert row.resolved_spec["search"]["sampler"] == ("gp" if revision == 2 else "random")


@pytest.mark.parametrize(
    ("fields", "space", "revision"),
    [
        ({"model": "reservoir", "data_noise_var": 0}, {}, 2),
        ({"model": "reservoir", "data_noise_var": 2}, {}, 1),
        ({"model": "reservoir"}, {"data_noise_var": {"values": [0, 2]}}, 1),
        ({"system": "kitagawa", "reservoir": {}}, {}, 2),
        ({"system": "kitagawa"}, {"model": {"values": ["equations", "reservoir"]}}, 1),
    ],
)
def test_a_filter_that_now_scores_differently_keeps_its_revision(released, fields, space, revision):
    spec = {"experiment": {"kind": "assimilation", **fields}, "space": space}
    with closing(Database(released)) as database:
        change(database, "queued", spec=spec)
    with closing(open_database(released)) as database:
        assert sweep_row(database, IDS["queued"]).results_revision == revision


def test_the_stored_model_has_its_dates(upgraded):
    [stored] = rows(upgraded, tables.models, IDS["forecast"])
    with np.load(io.BytesIO(stored.content)) as archive:
        assert json.loads(archive["header"].item())["format_version"] == 1
    before = RECORDED["forecast"]
    assert Model.from_bytes(stored.content).labelled(steps=3).stamps() == before["times"]
    answer = api_for(upgraded).post(f"/v1/sweeps/{IDS['forecast']}/predict", json={"steps": 3})
    assert answer.json()["times"][0].startswith("2024-04-30")
    np.testing.assert_allclose(answer.json()["outputs"], before["outputs"], rtol=1e-9)


def test_a_damaged_model_does_not_stop_the_upgrade(released):
    with closing(Database(released)) as database, database.write() as connection:
        connection.execute(update(tables.models).values(content=b"damaged"))
    with closing(open_database(released)) as database:
        assert_answers_as_before(api_for(database), "forecast")


def test_a_large_model_is_cut_into_pieces(released):
    content = bytes(range(251)) * 70_000
    with closing(Database(released)) as database, database.write() as connection:
        connection.execute(update(tables.models).values(content=content))
    with closing(open_database(released)) as database:
        assert read_model(database, IDS["forecast"]) == content
        with database.read() as connection:
            assert (
                connection.scalar(select(func.max(func.length(tables.models.c.content)))) == 2**24
            )


def test_what_the_release_stored_is_erased_when_it_is_deleted(upgraded):
    api = api_for(upgraded)
    [dataset] = api.get("/v1/datasets").json()["items"]
    assert IDS["forecast"] in dataset["sweeps"]
    marks = [dataset["id"].encode()]
    if upgraded.is_sqlite:  # PostgreSQL compresses the values, and keeps dead rows of scores.
        marks += [
            load_table(upgraded, dataset["id"]).values[:8].tobytes(),
            IDS["forecast"].encode(),
        ]
    assert all(mark in stored_bytes(upgraded) for mark in marks)
    for sweep_id in dataset["sweeps"]:
        api.delete(f"/v1/sweeps/{sweep_id}")
    assert api.delete(f"/v1/datasets/{dataset['id']}").status_code == 204
    assert [mark for mark in marks if mark in stored_bytes(upgraded)] == []
    assert_answers_as_before(api, "pattern")


def test_a_sweep_of_the_release_is_extended_from_its_trials(upgraded):
    old = sweeps.read_sweep(upgraded, IDS["forecast"])
    with Bench().dispatching(upgraded):
        new = extend(upgraded, old.id, {"search": {"rounds": 3}})
        scores = [each["score"] for each in finish(upgraded, new.id)["candidates"]]
    assert scores[:6] == [each.score for each in rows(upgraded, tables.candidates, old.id)]
    assert len(scores) == 9
    assert 2 * sweeps.read_sweep(upgraded, new.id).usage.train_steps == old.usage.train_steps


def test_unfinished_sweeps_go_on_to_the_scores_of_the_release(upgraded):
    sweeps.resume(upgraded, IDS["paused"])
    with Bench().dispatching(upgraded):
        for name, scores in RECORDED["scores once finished"].items():
            found = [each["score"] for each in finish(upgraded, IDS[name])["candidates"]]
            assert found == pytest.approx(scores, rel=1e-6)
    before, now = sweep_row(upgraded, IDS["paused"]).environments
    assert (before, now["numpy"]) == ({"resweep": "0.1.0"}, np.__version__)


@pytest.mark.parametrize("cause", ["results are of revision 0", "experiment.colour"])
def test_what_cannot_run_unchanged_ends_with_its_results_and_stays_readable(upgraded, cause):
    for name, sweep_id in IDS.items():
        spec = sweep_row(upgraded, sweep_id).resolved_spec
        spec["experiment"]["colour"] = "red"
        outdated = {"resolved_spec": spec} if "colour" in cause else {"results_revision": 0}
        change(upgraded, name, **outdated)
    api, trials = api_for(upgraded), rows(upgraded, tables.trials, IDS["paused"])
    trace = f"/v1/sweeps/{IDS['pattern']}/candidates/0/trace"
    with Bench().dispatching(upgraded):
        refusal = wait_for(lambda: (answer := api.get(trace)).status_code != 202 and answer)
        for name in ("paused", "queued"):
            wait_for(lambda name=name: sweep_row(upgraded, IDS[name]).ended_at)
            sweep = sweeps.read_sweep(upgraded, IDS[name])
            assert sweep.status == "failed"
            assert cause in sweep.error
            assert "submit its spec as a new sweep" in sweep.error
    assert (refusal.status_code, cause in refusal.json()["detail"]) == (409, True)
    assert rows(upgraded, tables.trials, IDS["paused"]) == trials != []
    assert_answers_as_before(api, "forecast", "pattern", "study")
    for route in ("views/winner", "views/parameters", "results.csv", "model"):
        assert api.get(f"/v1/sweeps/{IDS['forecast']}/{route}").status_code == 200


DAYS = 86_400.0 * np.arange(100)


@pytest.mark.parametrize(
    ("clock", "is_dated", "data", "revision"),
    [
        (DAYS, True, {}, 2),
        (np.delete(DAYS, 50)[::-1], True, {}, 2),
        (DAYS[:0], False, {}, 2),
        (DAYS, True, {"series": 1}, 1),
        (DAYS[::-1], False, {}, 1),
        (DAYS[np.arange(100) % 7 < 5], True, {}, 1),
        (np.append(DAYS, DAYS[-1]), True, {}, 1),
    ],
    ids=["days", "newest first", "undated", "series", "countdown", "working days", "a repeat"],
)
def test_only_a_sweep_whose_steps_are_unchanged_is_carried_to_revision_2(
    released, clock, is_dated, data, revision
):
    with closing(Database(released)) as database, database.write() as connection:
        stored = dict(np.load(io.BytesIO(connection.scalar(select(OLD_DATASETS.c.content)))))
        header = json.loads(stored["header"].tobytes())
        header["columns"][0]["in_seconds"] = is_dated
        stored["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        np.savez(
            content := io.BytesIO(), **stored | {"clock": clock, "values": np.c_[clock, clock]}
        )
        connection.execute(update(OLD_DATASETS).values(content=content.getvalue()))
        its_row = tables.sweeps.c.id == IDS["forecast"]
        spec = connection.scalar(select(tables.sweeps.c.spec).where(its_row))
        spec["experiment"]["data"] |= data
        connection.execute(update(tables.sweeps).where(its_row).values(spec=spec))
    with closing(open_database(released)) as database:
        assert sweeps.read_sweep(database, IDS["forecast"]).results_revision == revision
        assert sweeps.read_sweep(database, IDS["pattern"]).results_revision == 2
