"""Hit running sweeps with 300 faults, on one machine and on a cluster, and compare their results.

Run as root, from the project's root: python -m benchmarks cluster.faults
The two run side by side on test hosts, each on half of the CPUs.
"""

import os
import shutil
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import Checks, print_table
from resweep import Client
from tests.cluster.hosts import Network, obstacle
from tests.cluster.lab import Lab, Machine, results
from tests.cluster.storm import ON_A_CLUSTER, ON_ONE_MACHINE, Hit, Storm
from tests.cluster.sweeps import both

TIMES = {
    "one machine": {
        "kill a worker process": 50,
        "fill the database's disk": 45,
        "kill the dispatcher": 6,
        "kill the server": 6,
        "freeze a worker process for 1 s": 45,
        "freeze the server for 1 s": 45,
        "freeze the dispatcher past its lease": 3,
    },
    "cluster": {
        "kill a worker process": 25,
        "fill the database's disk": 8,
        "kill a node": 6,
        "kill the head": 2,
        "kill the dispatcher": 3,
        "kill the API": 8,
        "kill PostgreSQL": 14,
        "freeze a node for 1 s": 15,
        "freeze a node for 15 s": 1,
        "cut a node's link for 1 s": 15,
        "cut a node's link for 15 s": 1,
        "cut the head's link for 15 s": 1,
        "cut the dispatcher's link for 15 s": 1,
    },
}
PLUGIN = {"RESWEEP_PLUGINS": str(Path(__file__).with_name("_fault_plugin.py").absolute())}


class Outcome(NamedTuple):
    hits: dict[str, list[Hit]]
    misses: int
    sweeps: list[tuple[str, dict[str, Any]]]


def specs(client: Client) -> dict[str, dict[str, Any]]:
    """Sweeps of a second or two, each with stages, a confirmation and a model."""
    rng, days = np.random.default_rng(0), np.arange(500)
    sales = [20 + 5 * np.sin(days * 2 * np.pi / 7 + at) + rng.normal(size=500) for at in range(4)]
    dates = np.tile(pd.date_range("2024-01-01", periods=500), 4)
    shops = pd.DataFrame({"shop": np.repeat([*"abcd"], 500), "day": dates, "y": np.ravel(sales)})
    case = np.repeat(np.arange(150), 100)
    noise = rng.normal(size=case.size) * (1 + case % 3 / 8)
    cases = pd.DataFrame({"case": case, "label": case % 3, "x": noise})
    small = {"train_steps": 4000, "reservoir": {"units": 100}}
    forecast = {"kind": "forecast", "steps": 7}
    forecast["data"] = {"dataset": client.upload(shops).id, "series": "shop"}
    labelled = {"dataset": client.upload(cases).id, "series": "case", "label": "label"}
    chaos = {"kind": "forecast", "data": {"system": "lorenz63"}, "free_run": 200, **small}

    def search(experiment: dict[str, Any], candidates: int) -> dict[str, Any]:
        return {
            "experiment": experiment,
            "space": "auto",
            "search": {"candidates": candidates, "rounds": 2},
            "confirm": {"finalists": 2, "seeds": 2},
        }

    return both(client) | {
        "direct forecast": search(forecast, 8),
        "classification": {
            "experiment": {"kind": "classification", "data": labelled},
            "space": {"reservoir.units": {"values": [128, 256, 512, 1024]}},
        },
        "chaotic system": search(chaos, 12),
        "plugin": search({"kind": "delayed_product", **small}, 24) | {"objective": "median_error"},
    }


def run_undisturbed(logs: Path) -> dict[str, dict[str, Any]]:
    with Network(logs) as network:
        client = Machine(network, **PLUGIN).client
        ids = {name: client.submit(spec).id for name, spec in specs(client).items()}
        return {name: results(client, client.wait(id, progress=False)) for name, id in ids.items()}


def run_storm(place: str, faults: list[str], cpus: list[int], seed: int, logs: Path) -> Outcome:
    os.sched_setaffinity(0, cpus)
    random, hits = Random(seed), defaultdict(list)
    random.shuffle(faults)
    with Network(logs) as network:
        if place == "cluster":
            site, known = Lab(network, workers=2, **PLUGIN), ON_A_CLUSTER
        else:
            site, known = Machine(network, **PLUGIN), ON_ONE_MACHINE
        storm = Storm(site, specs(site.client), random)
        for number, fault in enumerate(faults, 1):
            hits[fault].append(hit := storm.strike(known[fault]))
            line = f"{time.strftime('%X')} {place} {number}, {fault}: {hit.seconds:.1f} s"
            print(f"{line}, {' and '.join(hit.specs)}", file=sys.stderr, flush=True)
        return Outcome(hits, storm.misses, storm.results())


def report(outcomes: dict[str, Outcome], undisturbed: dict[str, Any], checks: Checks) -> None:
    header = ["Where", "Fault", "Times", "Overcome after, s: median (worst)"]
    rows = [
        [place, fault, len(seconds), f"{median(seconds):.1f} ({max(seconds):.1f})"]
        for place, outcome in outcomes.items()
        for fault in TIMES[place]
        if (seconds := [hit.seconds for hit in outcome.hits[fault]])
    ]
    print_table(header, rows)
    print()
    for place, outcome in outcomes.items():
        hits = [hit for each in outcome.hits.values() for hit in each]
        struck = Counter(name for hit in hits for name in hit.specs)
        changed = [name for name, found in outcome.sweeps if found != undisturbed[name]]
        print(
            f"{place}: {len(hits)} faults hit running work, and {outcome.misses} more missed it. "
            f"{len(changed)} of {len(outcome.sweeps)} sweeps changed. Hits: {dict(struck)}"
        )
        checks.that(f"{place}: the results of {changed} have changed", not changed)
        if len(hits) == sum(TIMES[place].values()):  # A short run may not reach every spec.
            for name in undisturbed:
                checks.that(f"{place}: no fault hit the {name} sweep", name in struck)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--most", type=int, default=300, help="of each sort, for a short run")
    options, began = parser.parse_args(), time.monotonic()
    logs = Path(tempfile.mkdtemp(prefix="resweep-faults-"))
    print(f"The hosts' logs are in {logs}, and stay there if a check fails", file=sys.stderr)
    undisturbed = run_undisturbed(logs)
    cpus, runs = sorted(os.sched_getaffinity(0)), {}
    with ProcessPoolExecutor(len(TIMES)) as pool:
        for half, (place, times) in enumerate(TIMES.items()):
            faults = [fault for fault, n in times.items() for _ in range(min(n, options.most))]
            (folder := logs / place.replace(" ", "-")).mkdir()
            own = cpus[half::2] or cpus
            runs[place] = pool.submit(run_storm, place, faults, own, options.seed, folder)
    checks = Checks()
    report({place: run.result() for place, run in runs.items()}, undisturbed, checks)
    print(f"It took {(time.monotonic() - began) / 60:.1f} minutes.")
    if not checks.missed:
        shutil.rmtree(logs)
    checks.finish()


if __name__ == "__main__":
    sys.exit(obstacle() or main())
