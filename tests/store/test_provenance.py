"""What a stored sweep says of its spec, and of the workers that ran it."""

import json
import platform
from dataclasses import replace

import numba
from sqlalchemy import update

from resweep.store import tables
from resweep.store.submission import submit
from resweep.store.sweeps import read_sweep
from resweep_workers.task import run_job_slice
from tests.dispatch.bench import Bench, machine
from tests.dispatch.sweeps import finish, narma


def test_each_kind_of_worker_is_listed_once(database):
    def as_another_cpu(name, job_slice):
        report, _ = run_job_slice(job_slice, bytes)
        if name == "b":
            return replace(report, environment=report.environment | {"cpu": "other"})
        return report

    sweep = submit(database, narma())
    assert sweep.environments == []
    with Bench(machine("a"), machine("b"), fault=as_another_cpu).dispatching(database):
        finish(database, sweep.id)
    found = read_sweep(database, sweep.id).environments
    own, other = sorted(found, key=lambda each: each["cpu"] == "other")
    assert other == own | {"cpu": "other"} != own
    assert (own["python"], own["numba"]) == (platform.python_version(), numba.__version__)
    assert own["instruction_set"].startswith(platform.machine())


def test_workers_get_the_resolved_spec_and_the_submitted_one_is_kept(database):
    sweep = submit(database, narma(candidates=2), "key")
    resolved = sweep.resolved_spec
    assert (sweep.spec, resolved["experiment"]["washout"]) == (narma(candidates=2), 500)
    resolved["experiment"]["washout"] = 77  # As if it were stored under another default.
    with database.write() as connection:
        connection.execute(update(tables.sweeps).values(resolved_spec=resolved))
    with Bench().dispatching(database) as bench:
        finish(database, sweep.id)
    assert {json.loads(sent.spec)["experiment"]["washout"] for _, sent in bench.slices} == {77}
    assert submit(database, narma(candidates=2), "key").resolved_spec == resolved
