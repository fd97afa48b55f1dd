"""Sweeps on real processes, local ones and those of a Ray cluster, some of which are killed."""

import os
import signal
import time
from contextlib import closing, suppress
from typing import NamedTuple

import psutil
import pytest
from pydantic_core import to_jsonable_python
from sqlalchemy import select

import resweep
from resweep.dispatch.dispatcher import _SUSPENDED_AFTER
from resweep.store import sweeps, tables
from resweep.store.database import Database, open_database
from resweep.store.overview import read_cluster
from resweep.store.submission import submit
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec
from tests.cli.commands import RESWEEP
from tests.dispatch.bench import Bench, machine
from tests.dispatch.serving import Service, alive, free_port, is_busy, local_workers, wait_for
from tests.dispatch.sweeps import endless, finish, flat, narma, results, rows, run, sweep_row
from tests.web.browser import chromium, watched_page
from tests.web.journeys import forecast_the_last_shop

# At this size, states travel apart from the reports: on Ray, through the object store.
SPEC = narma(candidates=9, units=150, steps=6000)
SPEC["search"] |= {"rounds": 3, "lag": 1}
SECRETS = {"RESWEEP_RAY_TOKEN": "a secret", "PGPASSWORD": "a secret"}


class Engine(NamedTuple):
    """A server's database, and a function that lists the processes which run its slices."""

    database: Database
    workers: object


def database_in(home):
    return closing(open_database(f"sqlite:///{home}/resweep.db"))


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    """The results and the training steps of SPEC, with no fault and no other process."""
    home = tmp_path_factory.mktemp("calm")
    with database_in(home) as database, Bench(machine("a")).dispatching(database):
        id = submit(database, SPEC).id
        return finish(database, id), sweep_row(database, id).train_steps


@pytest.fixture(scope="module")
def head():
    """The process of `resweep worker --head`, and its address."""
    port = str(free_port())
    options = ["--head", "--node-address", "127.0.0.1", "--ray-port", port, "--cpus", "2"]
    with psutil.Popen([*RESWEEP, "worker", *options], env=os.environ | SECRETS) as process:
        yield process, f"127.0.0.1:{port}"
        process.terminate()


@pytest.fixture(scope="module")
def on_ray(head, tmp_path_factory):
    def workers():
        found = []
        for child in head[0].children(recursive=True):
            with suppress(psutil.Error):
                if " ".join(child.cmdline()).startswith(("ray::IDLE", "ray::run_job_slice")):
                    found.append(child)
        return found

    home = tmp_path_factory.mktemp("home")
    with (
        Service(home, "--ray-address", head[1], env=os.environ | SECRETS),
        database_in(home) as database,
    ):
        yield Engine(database, workers)


@pytest.fixture
def on_local_workers(service):
    with database_in(service.home) as database:
        yield Engine(database, lambda: local_workers(service.process.pid))


@pytest.fixture(params=["on_local_workers", "on_ray"])
def engine(request):
    return request.getfixturevalue(request.param)


def with_a_worker_killed(engine):
    """All workers are frozen until they hold slices, so that the kill cannot miss."""
    database = engine.database
    run(database, flat(2))
    wait_for(lambda: not any(node.busy_cpus for node in read_cluster(database).nodes))
    victim, *others = wait_for(lambda: len(found := engine.workers()) >= 2 and found)
    for worker in (victim, *others):
        worker.suspend()
    id = submit(database, SPEC).id
    wait_for(lambda: sum(node.busy_cpus for node in read_cluster(database).nodes) == 2)
    victim.kill()
    for worker in others:
        worker.resume()
    return finish(database, id)


def with_server_and_dispatcher_killed(home, *options):
    with Service(home, *options, env=os.environ | SECRETS) as first, database_in(home) as database:
        id = submit(database, SPEC).id
        wait_for(lambda: rows(database, tables.trials, id))
        children = first.descendants()
        first.process.kill()
        wait_for(lambda: not alive(children), 20)
        assert sweep_row(database, id).status == "running"

        with Service(home, *options, cpus=1, env=os.environ | SECRETS) as second:
            stage = sweep_row(database, id).stage_index
            wait_for(lambda: sweep_row(database, id).stage_index > stage)
            listed = tables.dispatchers.c
            with database.read() as connection:
                pid = connection.scalar(select(listed.pid).order_by(listed.expires_at.desc()))
            children = second.descendants()
            next(child for child in children if child.pid == pid).kill()
            assert sweep_row(database, id).status == "running"
            done = finish(database, id)
            children += second.descendants()
            second.process.send_signal(signal.SIGINT)
            assert second.process.wait(30) == 0
            wait_for(lambda: not alive(children), 5)
        return done


def through_python(home, cpus):
    id = resweep.run(SPEC, home=home, cpus=cpus, progress=False).sweep.id
    with database_in(home) as database:
        return results(database, id)


def test_a_sweep_gives_the_same_bits_however_it_is_run(calm, on_local_workers, on_ray, tmp_path):
    expected, in_process = calm[0], run_sweep(parse_spec(SPEC))
    assert [
        (each.params, each.status, list(each.stage_scores))
        for each in in_process.candidates.values()
    ] == [(row["params"], row["status"], row["stage_scores"]) for row in expected["candidates"]]
    assert to_jsonable_python(in_process.verdict) == expected["verdict"]
    assert through_python(tmp_path / "one", cpus=1) == expected
    assert through_python(tmp_path / "two", cpus=2) == expected
    assert with_a_worker_killed(on_local_workers) == expected
    assert with_server_and_dispatcher_killed(tmp_path) == expected
    assert run(on_ray.database, SPEC) == expected


def test_a_suspend_uses_up_no_time_budget(service):
    with database_in(service.home) as database:
        id = submit(database, endless() | {"time_budget": 600}).id
        wait_for(lambda: sweep_row(database, id).stage_index)
        began, before = time.monotonic(), sweep_row(database, id)
        processes = service.descendants()
        for process in processes:
            process.suspend()
        time.sleep(_SUSPENDED_AFTER + 1)
        frozen = sweep_row(database, id)
        for process in processes:
            process.resume()
        wait_for(lambda: sweep_row(database, id).train_steps > frozen.train_steps)
        after, elapsed = sweep_row(database, id), time.monotonic() - began
        sweeps.cancel(database, id)
    assert after.wall_seconds - before.wall_seconds < elapsed - _SUSPENDED_AFTER
    assert after.busy_seconds <= after.offered_seconds


def test_a_killed_ray_worker_changes_no_result(on_ray, calm):
    assert with_a_worker_killed(on_ray) == calm[0]


def test_survivors_go_on_from_their_large_states(engine, calm):
    id = submit(engine.database, SPEC).id
    assert (finish(engine.database, id), sweep_row(engine.database, id).train_steps) == calm


def test_cancelling_frees_the_workers_and_the_next_sweep_runs(engine):
    database = engine.database
    id = submit(database, endless()).id
    wait_for(lambda: sweep_row(database, id).train_steps)
    assert wait_for(lambda: any(map(is_busy, engine.workers())), 20)
    sweeps.cancel(database, id)
    wait_for(lambda: not any(map(is_busy, engine.workers())), 20)
    assert run(database, flat(3))["counts"] == {"completed": 3}
    assert sweep_row(database, id).candidate_counts == {"cancelled": 4}


def test_a_ray_node_has_no_secret_of_the_service(head, on_ray):
    run(on_ray.database, flat(1))
    [raylet] = [child for child in alive(head[0].children(True)) if child.name() == "raylet"]
    assert not set(SECRETS) & set(raylet.environ())  # Every worker inherits from it.


def test_the_dashboard_works_on_postgresql_with_ray(head, postgresql, tmp_path):
    options = ["--ray-address", head[1], "--database-url", postgresql.new_database()]
    with (
        Service(tmp_path, *options, env=os.environ | SECRETS) as service,
        chromium() as browser,
        watched_page(browser, service.url) as page,
    ):
        forecast_the_last_shop(page)


def test_a_killed_server_on_ray_leaves_nothing_and_goes_on_when_restarted(head, tmp_path, calm):
    assert with_server_and_dispatcher_killed(tmp_path, "--ray-address", head[1]) == calm[0]
