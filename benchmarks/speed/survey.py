"""Where is resweep slow for its arithmetic? Sizes, kinds, samplers and interfaces, side by side.

    python -m benchmarks speed.survey [sizes] [kinds] [samplers] [interfaces]

A floor is the work's multiply-adds at the speed of one core in a large matrix product. Sparse
products and closed loops wait on memory, so they cannot reach it.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import resweep
from benchmarks.harness import CPUS, print_table, running_server, timed_sweep

SCORED = 500
TANH = 20
# Readout, units, density, steps, variables.
SIZES = [
    ("ridge", 50, 0.2, 500, 1),
    ("ridge", 70, 0.1, 1_000_000, 1),
    ("ridge", 350, 1.0, 5000, 1),
    ("ridge", 350, 0.03, 5000, 100),
    ("ridge", 1500, 1.0, 1000, 1),
    ("ridge", 5000, 0.002, 1000, 1),
    ("ridge by QR", 130, 0.1, 20_000, 7),
    ("ridge by QR", 700, 0.02, 3000, 1),
    ("force", 130, 0.1, 20_000, 7),
    ("force", 700, 0.02, 3000, 1),
    ("force in loop", 70, 0.1, 50_000, 1),
    ("force in loop", 350, 0.03, 5000, 30),
    ("force in loop", 1500, 0.01, 500, 1),
]
# A fit's multiply-adds for one row, in squares of the units.
FITTING = {"ridge": 0.5, "ridge by QR": 1, "force": 1.5, "force in loop": 1.5}
KINDS = {
    "narma": {"kind": "narma"},
    "narma with SAL": {"kind": "narma", "sal": {}},
    "forecast, running free": {
        "kind": "forecast",
        "data": {"system": "lorenz63"},
        "free_run": 1000,
    },
    "memory_capacity": {"kind": "memory_capacity"},
    "pattern, periodic": {"kind": "pattern"},
    "pattern, triggered, noisy": {"kind": "pattern", "task": "triggered", "noise_var": 0.5},
    "assimilation, equations": {"kind": "assimilation"},
    "assimilation, reservoir": {"kind": "assimilation", "model": "reservoir"},
    "delayed_recognition": {"kind": "delayed_recognition"},
}
SMALL = {"kind": "narma", "washout": 50, "train_steps": 500, "validation_steps": 200}
SMALL |= {"reservoir": {"units": 50}}
WARM_UP = {"units": 50, "density": 0.2}
SCALE = {"reservoir.input_scale": {"low": 0.05, "high": 0.5}}


def seconds_of(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def peak_rate():
    """Multiply-adds a second."""
    matrix = np.ones((1500, 1500))
    with threadpool_limits(1):
        return 1500**3 / min(seconds_of(lambda: matrix @ matrix) for _ in range(3))


def flat(experiment, candidates, sampler="sobol", rounds=1):
    search = {"sampler": sampler, "candidates": candidates, "rounds": rounds, "discard": None}
    return {"experiment": experiment, "space": SCALE, "search": search, "seeds": 1, "confirm": None}


def sizes(client, folder):
    rate = peak_rate()

    def row(readout, units, density, steps, variables):
        file = folder / "series.npy"
        np.save(file, np.random.default_rng(0).normal(size=(steps + 2 * SCORED, variables)))
        experiment = {"kind": "forecast", "data": {"file": str(file)}, "washout": 0}
        experiment |= {"train_steps": steps, "validation_steps": SCORED}
        experiment["reservoir"] = {"units": units, "density": density}
        experiment["reservoir"]["feedback_scale"] = 0.1 * (readout == "force in loop")
        penalty = 1e-20 if readout == "ridge by QR" else 1.0
        experiment["readout"] = {"method": readout.split()[0], "regularization": penalty}
        moving = (steps + SCORED) * units * (density * units + 2 * variables + TANH)
        solving = units**3 / 6 if "ridge" in readout else 0
        floor = (moving + steps * FITTING[readout] * units**2 + solving) / rate
        # The first call of a kernel loads it.
        resweep.evaluate(
            experiment | {"train_steps": 20, "reservoir": experiment["reservoir"] | WARM_UP}
        )
        alone = seconds_of(lambda: resweep.evaluate(experiment))
        count = CPUS * (2 if floor > 0.5 else 8 * int(np.clip(0.03 / floor, 1, 32)))
        id, whole = timed_sweep(client, flat(experiment, count))
        searched = max(candidate.scored_after for candidate in client.candidates(id))
        times = (1e3 * each for each in (floor, searched * CPUS / count, alone))
        return readout, units, density, steps, variables, *times, whole - searched

    header = ["readout", "units", "density", "steps", "variables", "floor, ms"]
    print(f"\nOne core does {rate / 1e9:.0f} billion multiply-adds a second.")
    header += ["in a REST sweep", "by `evaluate`", "upload and model, s"]
    print_table(header, (row(*size) for size in SIZES))


def kinds(client, folder):
    def row(name, experiment):
        spec = {"experiment": experiment, "confirm": None}
        resweep.evaluate(experiment)
        timed_sweep(client, spec | {"seeds": CPUS})
        swept = timed_sweep(client, spec | {"seeds": 8 * CPUS, "seed": 1})[1] / 8
        return name, 1e3 * swept, 1e3 * seconds_of(lambda: resweep.evaluate(experiment, 2))

    header = ["a trial at the defaults, ms", "in a REST sweep of seeds", "by `evaluate`"]
    print_table(header, (row(*kind) for kind in KINDS.items()))


def samplers(client, folder):
    shapes = [(1, 1), (32, 4), (1000, 3)]

    def row(sampler):
        timed_sweep(client, flat(SMALL, 8, sampler, 2))
        return sampler, *(timed_sweep(client, flat(SMALL, n, sampler, r))[1] for n, r in shapes)

    header = ["seconds for small trials", *(f"{n:,} candidates × {r}" for n, r in shapes)]
    print_table(header, map(row, ["random", "sobol", "tpe", "cma"]))


def interfaces(client, folder):
    def row(candidates):
        spec, file = flat(SMALL, candidates), folder / "spec.json"
        file.write_text(json.dumps(spec))

        def command(*options):
            arguments = ["resweep", "run", file, "--json", *options]
            return seconds_of(lambda: subprocess.run(arguments, check=True, capture_output=True))

        return (
            candidates,
            timed_sweep(client, spec)[1],
            seconds_of(lambda: resweep.run(spec, server=client.url, progress=False)),
            command("--server", client.url),
            command("--home", folder / "home"),
        )

    header = ["small candidates", "REST, s", "`resweep.run`", "`resweep run`", "with no server"]
    print_table(header, map(row, [1, 100, 10_000]))


def main():
    parts = {part.__name__: part for part in (kinds, sizes, samplers, interfaces)}
    with running_server() as client, tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](client, Path(folder))


if __name__ == "__main__":
    main()
