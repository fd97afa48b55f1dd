"""Whatever happens to the workers or the database, a sweep ends with the same results."""

import itertools
import threading
from collections import Counter
from dataclasses import replace

import pytest
from sqlalchemy import event, select

from resweep import evaluate
from resweep.store import sweeps, tables
from resweep.store.database import open_database
from resweep.store.overview import read_cluster
from resweep.store.paging import Window
from resweep.store.submission import submit
from resweep.store.trace_requests import request_trace
from resweep_core.execution import batching
from resweep_core.execution.requests import Outcome
from resweep_core.execution.slices import Progress
from resweep_core.search.decide import Search
from resweep_workers.messages import SliceReport
from resweep_workers.task import run_job_slice
from tests.dispatch.bench import Bench, SilenceError, machine
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import finish, flat, narma, results, rows, run, sweep_row

LONG = flat(4, units=400, steps=500_000)


@pytest.fixture
def sqlite(tmp_path):
    database = open_database(f"sqlite:///{tmp_path}/resweep.db")
    yield database
    database.close()


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    database = open_database(f"sqlite:///{tmp_path_factory.mktemp('calm')}/resweep.db")
    with Bench(machine("a")).dispatching(database):
        return run(database, narma())


def listed_nodes(database):
    with database.read() as connection:
        return {row.id: row for row in connection.execute(select(tables.nodes))}


def crash(*_):
    raise OSError("the worker died")


def fail_all(_, job_slice):
    failed = [Progress(Outcome("failed", reason="bad disk")) for _ in job_slice.trials]
    return SliceReport(failed, 0.0, [], {})


def test_results_and_usage_do_not_depend_on_the_cluster_or_the_database(database, undisturbed):
    with Bench(machine("a", 2), machine("b", 2)).dispatching(database) as bench:
        wait_for(lambda: [node.status for node in listed_nodes(database).values()] == 2 * ["ready"])
        id = submit(database, narma()).id
        assert finish(database, id) == undisturbed
    assert {node for node, _ in bench.slices} == {"a", "b"}
    assert undisturbed["counts"] == Counter(row["status"] for row in undisturbed["candidates"])
    assert undisturbed["counts"]["discarded"] > 0
    assert len(rows(database, tables.models, id)) == 1
    # Survivors went on from their states, and confirmation is not counted.
    stops = [row["stop"] for row in undisturbed["trials"] if row["phase"] == "search"]
    row = sweep_row(database, id)
    fresh = [
        request
        for _, job_slice in bench.slices
        for request, state in zip(job_slice.trials, job_slice.states, strict=True)
        if not state
    ]
    assert (
        len({(request.candidate, request.trial, request.stop) for request in fresh})
        == len(stops) + 4
    )
    assert sum(stops) <= row.train_steps < sum(stops) + 4 * max(stops)
    assert row.train_steps_without_discard == len(stops) * max(stops)


def test_a_staged_trial_in_a_batch_scores_as_it_does_alone(undisturbed):
    winner = undisturbed["candidates"][undisturbed["verdict"]["winner"]]
    experiment = narma()["experiment"]
    experiment["reservoir"]["input_scale"] = winner["params"]["reservoir.input_scale"]
    trial = next(row for row in undisturbed["trials"] if row["candidate"] == winner["id"])
    assert trial["score"] == evaluate(experiment)["nmse"]


def test_a_grid_on_four_workers_trains_each_point_once(sqlite):
    fields = ("input_scale", "leak_rate", "spectral_radius")
    space = {f"reservoir.{field}": {"values": [0.5, 0.9]} for field in fields}
    spec = flat(8, steps=300, space=space) | {"search": {"sampler": "grid"}}
    with Bench(machine("a", 4)).dispatching(sqlite) as bench:
        for id in [submit(sqlite, spec).id for _ in range(20)]:
            done = finish(sqlite, id)
            assert len({tuple(row["params"].values()) for row in done["candidates"]}) == 8
            assert sum(row["phase"] == "search" for row in done["trials"]) == 8
    assert sum(not request.wants_model for request in bench.requests) == 20 * 8


def test_each_dispatcher_goes_on_where_the_last_one_stopped(database, undisturbed):
    id = submit(database, narma()).id
    takeovers = 0
    while sweep_row(database, id).ended_at is None:
        slices = itertools.count()
        stored = {(r.candidate, r.trial, r.stop, r.part) for r in rows(database, tables.trials, id)}

        def fall_silent(*_, slices=slices):
            if next(slices) >= 3:
                raise SilenceError

        with Bench(machine("a"), fault=fall_silent).dispatching(database) as bench:
            wait_for(lambda b=bench: len(b.requests) > 3 or sweep_row(database, id).ended_at)
        assert not stored & {(o.candidate, o.trial, o.stop, o.part) for o in bench.requests}
        takeovers += 1
    assert takeovers > 3
    assert results(database, id) == undisturbed


def test_a_later_round_may_overtake_and_changes_no_result(database):
    spec = narma(search={"sampler": "sobol", "candidates": 6, "rounds": 4, "lag": 1})
    with Bench(machine("a")).dispatching(database):
        expected = run(database, spec)
    id = submit(database, spec).id

    def hold_up_round_one(_, job_slice):
        if job_slice.trials[0].candidate < 6:
            raise SilenceError

    with Bench(machine("a", 32), fault=hold_up_round_one).dispatching(database):
        wait_for(lambda: sweep_row(database, id).candidate_counts.get("completed"))
    assert {row.round for row in rows(database, tables.candidates, id)} == {1, 2}
    with Bench().dispatching(database):
        assert finish(database, id) == expected


def test_a_large_cluster_gets_wide_rounds_that_the_resolved_spec_repeats(sqlite):
    def submitted(*machines):
        with Bench(*machines).dispatching(sqlite):
            wait_for(lambda: read_cluster(sqlite).cpus == sum(each.cpus for each in machines))
            spec = narma(search={"discard": None}, seeds=2)
            spec["experiment"] = {
                "kind": "narma",
                "train_steps": 1_000_000,
                "reservoir": {"units": 50},
            }
            return sweeps.cancel(sqlite, submit(sqlite, spec).id)

    usual, wide = submitted(machine("a", 128)), submitted(machine("a", 64), machine("b", 64))
    assert (usual.resolved_spec["search"]["lag"], usual.warnings) == (0, [])
    assert "128 CPUs, this sweep has search.candidates: 64," in wide.warnings[0]
    again = submit(sqlite, wide.resolved_spec)
    assert (again.resolved_spec, again.warnings) == (wide.resolved_spec, [])


def test_time_in_which_any_worker_compiles_is_counted_once(sqlite):
    def compile_at_first(_, job_slice):
        if len(bench.slices) <= 2:
            if job_slice is bench.slices[0][1]:
                threading.Event().wait(0.3)
            return replace(run_job_slice(job_slice, bytes)[0], seconds=0.3, compile_seconds=0.3)
        return None

    bench = Bench(fault=compile_at_first)
    with bench.dispatching(sqlite):
        id = submit(sqlite, flat(2, steps=300)).id
        finish(sqlite, id)
    assert 0.3 <= sweep_row(sqlite, id).compile_seconds < 0.55


def test_two_dispatchers_share_a_database_and_train_nothing_twice(database):
    with Bench().dispatching(database) as one, Bench().dispatching(database) as other:
        ids = [submit(database, flat(5, steps=300)).id for _ in range(10)]
        done = [finish(database, id) for id in ids]
    assert all(each == done[0] for each in done)
    assert len(one.requests) + len(other.requests) == 10 * (5 + 1)


def test_crashes_and_silence_cost_nothing(database, undisturbed):
    slices = itertools.count()

    def fault(*_):
        number = next(slices)
        if number in (1, 5, 11):
            crash()
        if number == 8:
            raise SilenceError

    with Bench(fault=fault).dispatching(database, job_timeout=0.2):
        assert run(database, narma()) == undisturbed


def test_a_job_that_needs_longer_than_the_timeout_gets_it(sqlite, monkeypatch):
    monkeypatch.setattr(batching, "SLICE_SECONDS", 0.01)
    with Bench(machine("a"), fault=lambda *_: threading.Event().wait(0.4) or None).dispatching(
        sqlite, job_timeout=0.02
    ) as bench:
        assert run(sqlite, flat(1, steps=300))["counts"] == {"completed": 1}
    assert len(bench.slices) > 2


def test_only_the_trial_that_keeps_killing_its_worker_fails(sqlite):
    def poison(_, job_slice):
        if any(request.candidate == 5 for request in job_slice.trials):
            crash()

    with Bench(machine("a"), machine("b"), fault=poison).dispatching(sqlite):
        done = run(sqlite, flat(40, steps=300))
    assert done["counts"] == {"completed": 39, "failed": 1}
    assert "the worker died" in done["candidates"][5]["reason"]


@pytest.mark.parametrize(("fault", "reason"), [(crash, "worker died"), (fail_all, "bad disk")])
def test_a_node_that_fails_everything_is_named_and_costs_no_candidate(
    sqlite, undisturbed, fault, reason
):
    def on_bad(node, job_slice):
        return fault(node, job_slice) if node == "bad" else None

    with Bench(machine("bad", 2), machine("good"), fault=on_bad).dispatching(sqlite):
        assert run(sqlite, narma()) == undisturbed
        wait_for(lambda: listed_nodes(sqlite)["bad"].status == "set_aside", 10)
        assert reason in listed_nodes(sqlite)["bad"].reason


def test_a_node_with_another_version_is_named_and_given_nothing(sqlite):
    with Bench(machine("old"), machine("new"), builds={"old": ("resweep 0.0",)}).dispatching(
        sqlite
    ) as bench:
        assert run(sqlite, flat(20, steps=300))["counts"] == {"completed": 20}
        assert "0.0" in wait_for(lambda: listed_nodes(sqlite)["old"].reason)
    assert {node for node, _ in bench.slices} == {"new"}


def test_a_node_leaves_with_its_job_and_another_joins(sqlite, undisturbed):
    def leave(node, _):
        if node == "first" and len(bench.slices) == 4:
            bench.cluster = [machine("second")]
            raise SilenceError

    bench = Bench(machine("first"), fault=leave)
    with bench.dispatching(sqlite):
        assert run(sqlite, narma()) == undisturbed


def test_a_trial_that_fits_no_node_says_so(sqlite):
    space = {"reservoir.units": {"values": [16, 3000]}}
    spec = flat(2, steps=300, space=space) | {"search": {"sampler": "grid"}}
    with Bench(machine("a", memory=50 << 20)).dispatching(sqlite):
        small, large = run(sqlite, spec)["candidates"]
    assert (small["status"], large["status"]) == ("completed", "failed")
    assert "GB" in large["reason"]


def test_a_trial_waits_for_the_only_node_that_is_large_enough(sqlite, caplog):
    small, large = machine("small", memory=1000), machine("large")
    with Bench(small).dispatching(sqlite, absence=60) as bench:
        id = submit(sqlite, flat(2, steps=300)).id
        wait_for(lambda: "waits for a node" in caplog.text, 20)
        bench.cluster = [small, large]
        assert finish(sqlite, id)["counts"] == {"completed": 2}


def test_a_small_sweep_passes_a_huge_one_which_can_be_paused_and_cancelled(sqlite):
    with Bench(machine("a"), slice_seconds=0).dispatching(sqlite):
        huge = submit(sqlite, LONG).id
        wait_for(lambda: sweep_row(sqlite, huge).train_steps)
        assert run(sqlite, flat(3, steps=300))["counts"] == {"completed": 3}
        sweeps.pause(sqlite, huge)
        paused_at = sweep_row(sqlite, huge).train_steps
        run(sqlite, flat(3, steps=300))
        assert sweep_row(sqlite, huge).train_steps == paused_at
        sweeps.resume(sqlite, huge)
        wait_for(lambda: sweep_row(sqlite, huge).train_steps > paused_at)
        sweeps.cancel(sqlite, huge)
    assert sweep_row(sqlite, huge).candidate_counts == {"cancelled": 4}


def test_a_small_sweep_does_not_wait_for_a_slice_that_overruns(sqlite):
    def overrun(_, job_slice):
        if job_slice is bench.slices[0][1]:
            raise SilenceError

    bench = Bench(machine("a"), fault=overrun)
    with bench.dispatching(sqlite, job_timeout=600):
        huge = submit(sqlite, flat(1)).id
        wait_for(lambda: bench.slices)
        assert run(sqlite, flat(3, steps=300))["counts"] == {"completed": 3}
        assert sweep_row(sqlite, huge).train_steps == 0


def test_the_time_budget_ends_with_the_best_so_far(sqlite):
    search = {"sampler": "sobol", "candidates": 8, "rounds": 1000, "lag": 1}
    with Bench().dispatching(sqlite):
        done = run(sqlite, narma(search=search, time_budget=1.5))
    assert len(done["candidates"]) < 8000
    assert done["verdict"]["test"]["nmse"]["n"] == 2
    assert not {"queued", "running"} & set(done["counts"])
    assert "time budget" in sweeps.list_sweeps(sqlite, (), Window(1, None)).items[0].warnings[0]


def test_a_slow_or_broken_decision_holds_up_no_other_sweep(sqlite, monkeypatch):
    decide, release = Search.decide, threading.Event()

    def stall(search, history):
        if search.candidates == 7:
            release.wait(60)
            raise ZeroDivisionError("no luck")
        return decide(search, history)

    monkeypatch.setattr(Search, "decide", stall)
    with Bench().dispatching(sqlite):
        stalled = submit(sqlite, flat(7)).id
        run(sqlite, flat(3))
        assert sweep_row(sqlite, stalled).status == "running"
        release.set()
        assert wait_for(lambda: sweep_row(sqlite, stalled).error) == "ZeroDivisionError: no luck"


def test_a_trace_is_replayed_for_a_discarded_candidate(database):
    with Bench().dispatching(database):
        id = submit(database, narma()).id
        trial = min(finish(database, id)["trials"], key=lambda row: row["stop"])
        trace = wait_for(lambda: request_trace(database, id, trial["candidate"], 0, "validation"))
    assert {line.role for line in trace.panels[0].lines} == {"target", "output"}
    assert rows(database, tables.traces, id)[0].stop == trial["stop"]


def test_work_goes_on_after_postgresql_restarts(postgresql, undisturbed, caplog):
    database, stopped = open_database(postgresql.new_database()), threading.Event()
    id = submit(database, narma()).id

    def stop_the_server(*_):
        if len(bench.slices) == 3:
            postgresql.stop()
            stopped.set()

    bench = Bench(machine("a"), fault=stop_the_server)
    with bench.dispatching(database):
        wait_for(stopped.is_set)
        try:
            wait_for(lambda: "the database is unavailable" in caplog.text)
        finally:
            postgresql.start()
        assert finish(database, id) == undisturbed
    database.close()


def test_work_goes_on_once_a_full_disk_has_room(sqlite, undisturbed, caplog):
    id = submit(sqlite, narma()).id
    most_pages = [1]  # SQLite raises this to the file's size, and then reports a full disk.

    @event.listens_for(sqlite.engine, "checkout")
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {most_pages[0]}")

    with Bench().dispatching(sqlite):
        wait_for(lambda: "disk is full" in caplog.text)
        most_pages[0] = 1 << 30
        assert finish(sqlite, id) == undisturbed
