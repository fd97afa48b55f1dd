"""How quickly a busy service answers, cancels and shares, and what its workers' memory does.

python -m benchmarks service.response [PART ...]
The parts are cancel, sharing, clients, history, memory, series and speedup.
"""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
import numpy as np

from benchmarks.harness import Checks, print_table, timed_sweep
from resweep import Client
from resweep.client.errors import ResweepError
from tests.dispatch.serving import Service, is_busy, local_workers, wait_for
from tests.dispatch.sweeps import flat
from tests.store.postgresql import PostgreSQL, find_binaries

Figure = tuple[str, float, str, float]
"""What is measured, its value, and its bound: "at most" or "at least" so much."""


def force(candidates: int, units: int, steps: int) -> dict:
    spec = flat(candidates, units=units, steps=steps)
    spec["experiment"]["readout"] = {"method": "force"}
    return spec


HUGE = {
    "trials of over ten minutes": force(4, 1000, 10_000_000),
    "the set-up of 5,000 units": flat(4, units=5000, steps=1_000_000),
    "100,000 candidates": force(100_000, 200, 50_000),
}


@contextmanager
def serving(database: str = "SQLite", cpus: int = 2) -> Iterator[tuple[Service, Client]]:
    server = PostgreSQL(find_binaries()) if database == "PostgreSQL" else None
    options = ["--database-url", server.new_database()] if server else []
    try:
        with (
            tempfile.TemporaryDirectory() as home,
            Service(home, *options, cpus=cpus) as service,
            Client(service.url, retries=0) as client,
        ):
            for warm_up in (flat(16 * cpus), force(16 * cpus, 16, 2700)):
                timed_sweep(client, warm_up)
            yield service, client
    finally:
        if server:
            server.remove()


def busy_cpus(service: Service) -> int:
    """Count the workers that use CPU time within a tenth of a second."""
    workers = local_workers(service.process.pid)
    with ThreadPoolExecutor(len(workers) or 1) as pool:
        return sum(pool.map(is_busy, workers))


def seconds_until(condition: Callable[[], object]) -> float:
    began = time.perf_counter()
    wait_for(condition)
    return time.perf_counter() - began


@contextmanager
def filling_both_cpus(service: Service, client: Client, spec: dict) -> Iterator[str]:
    id = client.submit(spec).id
    wait_for(lambda: client.sweep(id).progress.phase and busy_cpus(service) >= 2)
    time.sleep(1)
    yield id
    client.cancel(id)
    wait_for(lambda: not busy_cpus(service))
    timed_sweep(client, flat(32))  # Workers that were killed are replaced.


def cancel() -> Iterator[Figure]:
    with serving() as (service, client):
        for name, spec in HUGE.items():
            with filling_both_cpus(service, client, spec) as id:
                took = seconds_until(lambda id=id: client.cancel(id))
                took += seconds_until(lambda: not busy_cpus(service))
            yield f"Cancel {name}: CPUs free after, s", took, "at most", 5


def sharing() -> Iterator[Figure]:
    with serving() as (service, client):
        for name, spec in HUGE.items():
            with filling_both_cpus(service, client, spec):
                small = client.submit(flat(4)).id
                took = seconds_until(lambda id=small: client.sweep(id).usage.train_steps)
            yield f"Behind {name}: a small sweep trains after, s", took, "at most", 5


def clients() -> Iterator[Figure]:
    def use(url: str) -> list[bool]:
        answers = []
        with Client(url, retries=0) as own:
            for seed in range(4):
                id = huge
                for ask in (own.submit, own.sweep, own.best, own.trials, own.candidates) * 2:
                    try:
                        if ask == own.submit:
                            id = own.submit(flat(4, steps=300, seed=seed)).id
                        elif isinstance(answer := ask(id), Iterator):
                            list(answer)
                    except ResweepError as error:
                        print(error, file=sys.stderr)
                        answers.append(False)
                    else:
                        answers.append(True)
        return answers

    for database in ("SQLite", "PostgreSQL"):
        with serving(database) as (service, client):
            with (
                filling_both_cpus(service, client, force(2000, 200, 50_000)) as huge,
                ThreadPoolExecutor(50) as pool,
            ):
                answers = [each for some in pool.map(use, [service.url] * 50) for each in some]
            wait_for(lambda: not any(client.sweeps(["queued", "running"])))
            failed = answers.count(False) + len(list(client.sweeps("failed")))
        yield f"{database}, 50 clients: failures in {len(answers):,} calls", failed, "at most", 0


def history() -> Iterator[Figure]:
    routes = {
        "status": "",
        "best": "/best",
        "100 candidates": "/candidates?limit=100",
        "the failed and diverged": "/candidates?status=failed&status=diverged",
    }
    for database in ("SQLite", "PostgreSQL"):
        with serving(database) as (service, client), httpx.Client(trust_env=False) as http:
            id, _ = timed_sweep(client, flat(100_000, units=8, steps=100))
            for name, route in routes.items():
                url = f"{service.url}/v1/sweeps/{id}{route}"
                times = [http.get(url).raise_for_status().elapsed for _ in range(20)]
                worst = 1000 * max(times).total_seconds()
                yield f"{database}, 100,000 trials: {name}, worst of 20, ms", worst, "at most", 100


def megabytes(service: Service, field: str) -> float:
    [worker] = local_workers(service.process.pid)
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) * 1024 / 1e6


def memory() -> Iterator[Figure]:
    with serving(cpus=1) as (service, client):
        sizes = []
        for seed in range(10):
            timed_sweep(client, flat(30, units=300, steps=5000, seed=seed))
            sizes.append(megabytes(service, "VmRSS"))
        yield (
            "A worker's memory after 300 trials over that after 30",
            sizes[-1] / sizes[0],
            "at most",
            1.1,
        )


def series() -> Iterator[Figure]:
    with serving(cpus=1) as (service, client):
        steps = np.arange(1_020_000)
        values = np.sin(0.2 * steps) + 0.1 * np.random.default_rng(0).normal(size=len(steps))
        experiment = {
            "kind": "forecast",
            "data": {"dataset": client.upload(values).id},
            "train_steps": 1_000_000,
            "reservoir": {"units": 500},
        }
        spec = {"experiment": experiment, "seeds": 1, "confirm": {"finalists": 1, "seeds": 1}}
        timed_sweep(client, spec)
        peak = megabytes(service, "VmHWM")
        yield "1,000,000 uploaded steps, 500 units: a worker's peak, MB", peak, "at most", 1000


def speedup() -> Iterator[Figure]:
    seconds = {}
    for cpus in (1, 2):
        with serving(cpus=cpus) as (_, client):
            spec = force(40, 500, 5000)
            seconds[cpus] = median(timed_sweep(client, spec)[1] for _ in range(3))
    yield "40 trials of 500 units: 2 workers over 1", seconds[1] / seconds[2], "at least", 1.6


def main(names: list[str]) -> None:
    parts = {
        part.__name__: part for part in (cancel, sharing, clients, history, memory, series, speedup)
    }
    os.environ["RESWEEP_LOG_LEVEL"] = "WARNING"
    for name in [name for name in os.environ if name.endswith("_NUM_THREADS")]:
        del os.environ[name]
    checks = Checks()

    def rows() -> Iterator[list[object]]:
        for part in [parts[name] for name in names or parts]:
            for name, value, side, bound in part():
                checks.within(name, value, **{"high" if side == "at most" else "low": bound})
                yield [name, value, f"{side} {bound:,}"]

    print_table(["Measure", "Value", "Bound"], rows())
    checks.finish()


if __name__ == "__main__":
    main(sys.argv[1:])
