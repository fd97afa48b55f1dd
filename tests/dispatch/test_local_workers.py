"""Local worker processes: what they see, how long they live, and what they need installed."""

import gc
import json
import os
import subprocess
import sys
import time
from contextlib import closing
from unittest.mock import Mock

import numpy as np
import psutil
import pytest

from resweep.dispatch.local_link import LocalLink
from resweep.store.database import open_database
from resweep.store.submission import submit
from resweep_core.datasets.dataset import Dataset
from resweep_core.execution.requests import TrialRequest
from resweep_core.io.table import Table
from resweep_workers import task
from resweep_workers.messages import SliceRequest
from resweep_workers.processes import Child
from tests.cli.commands import resweep
from tests.data.tables import table_from_array
from tests.dispatch.serving import Service, alive, is_busy, local_workers, wait_for
from tests.dispatch.sweeps import endless, flat, sweep_row

SMALL = flat(4, steps=300)


def python(script, folder, **variables):
    """Start a script that has no `__main__` guard, with pipes to talk to it."""
    (folder / "script.py").write_text(f"import resweep\n{script}")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    options = {"cwd": folder, "env": os.environ | variables, "start_new_session": True}
    return psutil.Popen([sys.executable, "script.py"], text=True, **options, **pipes)


def first_slice(spec, stop, seconds=60, datasets=None):
    trials = [TrialRequest(0, 0, stop)]
    return SliceRequest(json.dumps(spec), datasets or {}, trials, [{}], [None], seconds, 0)


def next_call(link):
    """The calls in these tests have `lambda call: call` as their callback."""
    return link.inbox.get(timeout=120)()


def test_python_keeps_its_workers_and_takes_no_sweep_between_calls(tmp_path):
    script = f"""
for home, cpus in [("a", 1), ("b", 2), ("a", 2), ("b", 1)]:
    print(resweep.run({SMALL}, home=home, cpus=cpus, progress=False).sweep.status, flush=True)
    input()
"""
    workers = []
    with python(script, tmp_path) as process:
        for call in range(4):
            assert process.stdout.readline() == "succeeded\n"
            workers.append(set(local_workers(process.pid)))
            if call == 3:
                with closing(open_database(f"sqlite:///{tmp_path}/b/resweep.db")) as database:
                    id = submit(database, SMALL).id
                    time.sleep(0.3)  # A dispatcher would have polled six times.
                    assert sweep_row(database, id).status == "queued"
                children = process.children()
            print(file=process.stdin, flush=True)
        assert (process.wait(30), process.stderr.read()) == (0, "")
    assert len(workers[0]) == 1
    assert workers[0] < workers[1]
    assert workers[3] <= workers[2]
    assert workers[2] & workers[1]
    wait_for(lambda: not alive(children), 5)


def test_a_forked_daemonic_process_starts_workers_of_its_own(tmp_path):
    script = f"""
from multiprocessing import get_context
def score(home):
    return resweep.run({SMALL}, home=home, cpus=1, progress=False).best.candidate.score
first = score("a")
with get_context("fork").Pool(2) as pool:
    print(len({{first, *pool.map(score, "bc"), score("a")}}))
"""
    with python(script, tmp_path) as process:
        assert process.communicate(timeout=120)[0] == "1\n"


def test_workers_see_no_secret_and_no_file_of_the_users_and_die_with_their_parent(tmp_path):
    # The script has these modules already, so only other processes could import the files.
    script = f"""
import random, numpy, threadpoolctl
for name in ("random", "numpy", "threadpoolctl"):
    open(name + ".py", "w").write("raise SystemExit('a file of the user has run')")
resweep.run({SMALL}, home="home", cpus=2, progress=False)
print("done", flush=True)
resweep.run({endless()}, cpus=2, progress=False)
"""
    database = f"sqlite:///{tmp_path}/secret.db"
    secrets = {"RESWEEP_TOKEN": "secret", "PGPASSWORD": "secret", "RESWEEP_DATABASE_URL": database}
    with python(script, tmp_path, RESWEEP_HOME=str(tmp_path), **secrets) as process:
        assert process.stdout.readline() == "done\n"
        children, workers = process.children(), local_workers(process.pid)
        variables = [worker.environ() for worker in workers]
        assert wait_for(lambda: all(map(is_busy, workers)))
        process.kill()
        wait_for(lambda: not alive(children), 10)
        assert process.stderr.read() == ""
    assert len(variables) == 2
    for each in variables:
        assert not any(each.get(name) for name in secrets)
        assert each["OPENBLAS_NUM_THREADS"] == each["VECLIB_MAXIMUM_THREADS"] == "1"


def test_a_run_ends_with_the_reason_if_workers_cannot_import_a_library(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nif '--process-name' in sys.orig_argv: sys.modules['numpy'] = None\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    with python(f"resweep.run({SMALL}, home='home', cpus=1)", tmp_path, PYTHONPATH=path) as process:
        said = process.communicate(timeout=120)[1]
    assert "UnavailableError: the workers cannot run: import of numpy halted" in said


def test_ctrl_c_does_not_reach_workers_that_are_starting(tmp_path):
    script = """
import os, signal, time
from resweep_workers.local import Worker
signal.signal(signal.SIGINT, lambda *_: None)
worker = Worker()
for _ in range(100):
    os.killpg(0, signal.SIGINT)
    time.sleep(0.005)
worker.call("check_worker", False, {})
"""
    with python(script, tmp_path) as process:
        assert (*process.communicate(timeout=120), process.returncode) == ("", "", 0)


def test_the_default_number_of_workers_heeds_the_affinity(tmp_path):
    script = """
import os
from resweep_workers.local import start_workers
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(start_workers(None))
"""
    with python(script, tmp_path) as process:
        assert process.communicate(timeout=120) == ("1\n", "")


def test_killing_one_call_spares_the_other_and_frees_its_cpu():
    link = LocalLink(2)
    [machine] = link.machines()
    long = first_slice(endless(), 2_000_000, seconds=600)
    killed = link.run(machine, long, 0, lambda call: call)
    spared = link.run(machine, first_slice(endless(), 2_000_000, 2), 0, lambda call: call)
    wait_for(lambda: link._open[killed])
    queued = link.run(machine, first_slice(SMALL, 300), 0, lambda call: call)
    killed.kill()
    assert {next_call(link) for _ in range(3)} == {killed, spared, queued}
    assert (killed.error, spared.error, queued.error) == ("the worker process died", None, None)
    assert spared.result.progress[0].steps > 0


def test_a_child_that_dies_in_the_middle_of_a_message_is_noticed():
    child = Child(lambda parent: parent.send(bytes(50 << 20)), {})
    assert child.connection.poll(120)
    child.process.terminate()
    with pytest.raises((EOFError, OSError)):
        child.receive()
    child.close()


def test_messages_of_any_size_arrive_whole_and_in_turn():
    def echo(parent):
        for message in [parent.receive() for _ in range(4)]:
            parent.send(message)

    noise = np.random.default_rng(0).bytes(3_000_001)
    messages = ["", [noise, None, noise[:70_000]], list(range(100_000)), "last"]
    child = Child(echo, {})
    for message in messages:
        child.send(message)
    assert [child.receive() for _ in messages] == messages
    child.close()


def test_a_worker_is_sent_a_dataset_once():
    table = table_from_array(np.sin(np.arange(500) / 7))
    experiment = {"kind": "forecast", "data": {"dataset": table.id}, "reservoir": {"units": 20}}
    link, content = LocalLink(1), Mock(side_effect=table.to_bytes)
    for _ in range(3):
        datasets = {table.id: link.share(table.id, content)}
        request = first_slice({"experiment": experiment}, 200, datasets=datasets)
        link.run(link.machines()[0], request, 0, lambda call: call)
        assert next_call(link).result.progress[0].outcome.status == "completed"
    assert content.call_count == 1


@pytest.fixture
def bare(tmp_path):
    """An environment in which no Python process finds fcntl, fork or `resweep[cluster]`."""
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "sys.modules.update(fcntl=None, ray=None, psycopg=None)\n"
        "del os.fork, os.getsid, os.setsid, os.killpg, os.sched_getaffinity\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": path, "RESWEEP_HOME": str(tmp_path / "home")}


def test_one_machine_needs_neither_ray_nor_fcntl(bare, tmp_path):
    spec = tmp_path / "spec.json"
    spec.write_text(json.dumps(SMALL))
    first = json.loads(resweep("run", spec, "--json", env=bare).stdout)
    with Service(tmp_path / "home", env=bare) as service:
        second = json.loads(
            resweep("run", spec, "--server", service.url, "--json", env=bare).stdout
        )
        listed = json.loads(resweep("list", "--server", service.url, "--json", env=bare).stdout)
    assert [sweep["status"] for sweep in listed] == ["succeeded"] * 2
    assert first["best"]["candidate"]["score"] == second["best"]["candidate"]["score"]


@pytest.mark.parametrize(
    "command",
    [
        "worker --head",
        "dispatcher --ray-address 127.0.0.1:1",
        "dispatcher --database-url postgresql://127.0.0.1:1/resweep",
        "serve --port 0 --ray-address 127.0.0.1:1",
        "serve --port 0 --api-only --database-url postgresql://127.0.0.1:1/resweep",
    ],
)
def test_a_command_that_needs_the_cluster_extra_says_how_to_get_it(bare, command):
    assert 'pip install "resweep[cluster]"' in resweep(*command.split(), status=1, env=bare).stderr


def test_a_worker_forgets_the_data_of_an_idle_sweep():
    fetch = Mock(return_value=table_from_array(np.sin(np.arange(613))).to_bytes())
    experiment = {"kind": "forecast", "data": {"dataset": "d"}, "reservoir": {"units": 20}}
    request = first_slice({"experiment": experiment}, 100, datasets={"d": "d"})

    def copies():
        gc.collect()
        return sum(
            type(each) in (Table, Dataset) and len(each.values) == 613 for each in gc.get_objects()
        )

    for _ in range(2):
        task.run_job_slice(request, fetch)
        task.forget_idle_sweeps(1000)
    assert (fetch.call_count, copies() > 0) == (1, True)
    task.forget_idle_sweeps(0)
    assert copies() == 0
