"""Pages that come through the sort keys, against a sort and a filter in plain Python."""

import operator
import random
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import delete, insert

from resweep.store import listing, tables
from resweep.store.bulk import put_columns
from resweep.store.candidates import list_candidates, list_trials
from resweep.store.database import open_database
from resweep.store.ending import end_sweep
from resweep.store.filters import Query
from resweep.store.paging import Window
from resweep.store.pieces import read_pieces
from resweep.store.records import candidate_columns
from resweep.store.sort_keys import store_parameters
from resweep.store.submission import submit
from resweep.store.summary import SweepSummary
from resweep_core.search.history import Candidate
from tests.dispatch.bench import Bench
from tests.dispatch.sweeps import finish, narma

# `score` is also the name of a result. Languages order these words in other ways than Python.
VALUES = {
    "x": [0.1, 0.25, 0.5, 0.75, 3, None],
    "word": ["a", "B", "~", "é", "", None],
    "flag": [True, False],
    "score": [1, 2, 3],
}
COMPARE = {"<": operator.lt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}
BOUNDS = {"x": [0.25, 0.3, 9], "word": ["a", "b", "~"], "flag": [1], "score": [2]}
STATUSES = ["completed"] * 4 + ["diverged"]


def stored(database, rng, has_keys, has_ended):
    drawn = [
        Candidate(
            id,
            1,
            {path: rng.choice(values) for path, values in VALUES.items()},
            status=rng.choice(STATUSES),
            stage=1,
            score=rng.randrange(20) / 10,
        )
        for id in range(60)
    ]
    summary = SweepSummary(
        kind="function",
        objective="loss",
        direction="min",
        has_winner=True,
        metrics={"loss": "min", "cost": "min"},
        seeds=2,
        rounds=2,
        stages=1,
        axes={path: {"values": values} for path, values in VALUES.items()},
    )
    key = {"sweep_id": f"{database.engine.url}{has_keys}{has_ended}"}
    trial = {"phase": "search", "stage_index": 1, "stage": 1, "stop": 1, "part": "validation"}
    with database.write() as connection:
        sweep = {
            "id": key["sweep_id"],
            "spec": {},
            "summary": summary.model_dump(),
            "created_at": 0,
        }
        connection.execute(insert(tables.sweeps).values(sweep))
        for some in (drawn[:25], drawn[25:]):
            store_parameters(connection, key["sweep_id"], some)
            columns = candidate_columns(key["sweep_id"], some, "min")
            put_columns(connection, tables.candidates, columns)
        rows = [
            {"candidate": each.id, "trial": number, "status": each.status, "score": each.score}
            | {"metrics": {"cost": each.id}}
            for each in drawn
            for number in range(2)
        ]
        connection.execute(insert(tables.trials).values(key | trial), rows)
        if has_ended:
            end_sweep(connection, key["sweep_id"], "succeeded")
        if not has_keys:
            connection.execute(delete(tables.sort_keys))
    return key["sweep_id"], drawn


def paged(read, database, sweep_id, query):
    items, window = [], Window(7)
    while True:
        page = read(database, sweep_id, query, window)
        items += page.items
        if page.next is None:
            return items
        window = Window(7, page.next)


def expected_ids(drawn, sort, status, conditions):
    def value(candidate):
        return {"rank": candidate.score, "id": candidate.id, **candidate.params}[sort.lstrip("-")]

    found = [
        each
        for each in (drawn[::-1] if sort.startswith("-") else drawn)
        if each.status in (status or STATUSES)
        and all(
            each.params[path] is not None and COMPARE[symbol](each.params[path], bound)
            for path, symbol, bound in conditions
        )
    ]
    known = [each for each in found if value(each) is not None]
    known.sort(key=value, reverse=sort.startswith("-"))
    return [each.id for each in known + [each for each in found if value(each) is None]]


def check_queries(database, has_keys, has_ended):
    rng = random.Random(2 * has_keys + has_ended)
    sweep_id, drawn = stored(database, rng, has_keys, has_ended)
    for sort in (sign + name for name in ("rank", "id", *VALUES) for sign in ("", "-")):
        paths = rng.sample(list(VALUES), rng.randrange(sort.endswith(("rank", "id")), 3))
        conditions = [(path, rng.choice(list(COMPARE)), rng.choice(BOUNDS[path])) for path in paths]
        status = rng.choice([(), (), ["completed"], ["diverged"]])
        where = [f"params.{path}{symbol}{bound}" for path, symbol, bound in conditions]
        expected = expected_ids(drawn, sort, status, conditions)
        query = Query(sort.replace("score", "params.score"), status, where)
        assert [each.id for each in paged(list_candidates, database, sweep_id, query)] == expected
        if "rank" not in sort:
            query = Query(query.sort.replace("id", "candidate"), status, where)
            trials = paged(list_trials, database, sweep_id, query)
            assert [each.candidate for each in trials] == [id for id in expected for _ in "ab"]


@pytest.mark.parametrize(("has_keys", "has_ended"), [(True, True), (True, False), (False, True)])
def test_every_page_is_as_plain_python_has_it(database, monkeypatch, has_keys, has_ended):
    monkeypatch.setattr(listing, "_LONGEST_SHORTLIST", 20)
    check_queries(database, has_keys, has_ended)


def test_the_language_of_postgresql_changes_no_order(postgresql):
    english = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"
    with closing(open_database(postgresql.new_database(english))) as database:
        with database.read() as connection:
            assert connection.exec_driver_sql("SELECT '~' < 'a'").scalar()
        for has_ended in (False, True):
            check_queries(database, True, has_ended)


def test_a_metric_may_go_by_its_own_name(database):
    sweep_id, drawn = stored(database, random.Random(0), True, True)
    found = paged(list_candidates, database, sweep_id, Query("id", where=["loss<0.5"]))
    assert [each.id for each in found] == [each.id for each in drawn if each.score < 0.5]
    found = paged(list_trials, database, sweep_id, Query("-cost", where=["cost<2"]))
    assert [each.candidate for each in found] == [1, 1, 0, 0]


def test_a_dispatcher_stores_the_keys_of_every_round(database):
    sweep_id = submit(database, narma(4, steps=300)).id
    with Bench().dispatching(database):
        finish(database, sweep_id)
    ranked = paged(list_candidates, database, sweep_id, Query("rank"))
    with database.read() as connection:
        scales, ranks = (
            np.frombuffer(read_pieces(connection, tables.sort_keys, sweep_id=sweep_id, name=name))
            for name in ("params.reservoir.input_scale", "rank")
        )
    assert len(scales) == len(ranked) == 8
    for place, each in enumerate(ranked):
        assert (ranks[each.id], scales[each.id]) == (place, each.params["reservoir.input_scale"])
