"""Real processes, really killed."""

import signal
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from sqlalchemy import select

from resweep.store import sweeps, tables
from resweep.store.database import open_database
from resweep.store.submission import submit
from tests.dispatch.bench import Bench, machine
from tests.dispatch.serving import Service, alive, wait_for
from tests.dispatch.sweeps import endless, finish, flat, narma, rows, run, sweep_row

# At this size, states travel through the object store.
SPEC = narma(candidates=12, units=150, steps=6000)


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    database = open_database(f"sqlite:///{tmp_path_factory.mktemp('calm')}/resweep.db")
    with Bench(machine("a")).dispatching(database):
        id = submit(database, SPEC).id
        return finish(database, id), sweep_row(database, id).train_steps


@pytest.fixture
def on_one_cpu(calm):
    return calm[0]


@pytest.fixture
def stored(service):
    database = open_database(f"sqlite:///{service.home}/resweep.db")
    yield database
    database.close()


def training(service):
    """The workers that are inside a slice: Ray names a process after its task."""
    found = []
    for process in service.descendants():
        with suppress(psutil.Error):
            if "ray::run_job_slice" in " ".join(process.cmdline()):
                found.append(process)
    return found


def scratch_of(processes):
    words = (word for process in processes for word in process.cmdline())
    return Path(next(word for word in words if "resweep-ray-" in word))


def test_a_killed_worker_changes_no_result(service, stored, on_one_cpu):
    id = submit(stored, SPEC).id
    wait_for(lambda: training(service))[0].kill()
    assert finish(stored, id) == on_one_cpu


def test_survivors_go_on_from_states_in_the_object_store(stored, calm):
    id = submit(stored, SPEC).id
    assert (finish(stored, id), sweep_row(stored, id).train_steps) == calm


def test_cancelling_frees_the_workers_and_the_next_sweep_runs(service, stored):
    id = submit(stored, endless()).id
    wait_for(lambda: sweep_row(stored, id).train_steps)
    sweeps.cancel(stored, id)
    wait_for(lambda: not training(service), 20)
    assert run(stored, flat(3))["counts"] == {"completed": 3}
    assert sweep_row(stored, id).candidate_counts == {"cancelled": 4}


def test_ray_listens_only_on_loopback(service, stored):
    run(stored, flat(1))
    listening = set()
    for process in service.descendants():
        with suppress(psutil.NoSuchProcess):
            listening |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    assert listening
    assert listening <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_killed_server_leaves_nothing_and_goes_on_when_restarted(
    tmp_path, on_one_cpu, monkeypatch
):
    monkeypatch.setenv("PGPASSWORD", "secret")
    with Service(tmp_path) as first:
        database = open_database(f"sqlite:///{tmp_path}/resweep.db")
        id = submit(database, SPEC).id
        wait_for(lambda: rows(database, tables.trials, id))
        children = first.descendants()
        scratch = scratch_of(children)
        [raylet] = [child for child in alive(children) if child.name() == "raylet"]
        assert "PGPASSWORD" not in raylet.environ()  # Every worker inherits from it.
        first.process.kill()
        wait_for(lambda: not alive(children), 20)
    assert not scratch.exists()
    assert sweep_row(database, id).status == "running"

    with Service(tmp_path, cpus=1) as second:
        wait_for(lambda: sweep_row(database, id).stage_index > 3)
        listed = tables.dispatchers.c
        with database.read() as connection:
            pid = connection.scalar(select(listed.pid).order_by(listed.expires_at.desc()))
        next(child for child in second.descendants() if child.pid == pid).kill()
        assert finish(database, id) == on_one_cpu
        children = second.descendants()
        second.process.send_signal(signal.SIGINT)
        second.process.wait(30)
        assert alive(children) == []
    database.close()
