"""The default search beside the other samplers, and beside plain random search of equal cost.

python -m benchmarks search.samplers [--sweep-seeds N] [--tasks NAME ...]

Cost is the workers' time, since discarding saves training but adds scoring. Each cell holds two
medians over the sweep seeds: the winner's mean test score, and the seconds until the search had
the score that plain random search typically ends with.
"""

import argparse
import math
from statistics import median

from benchmarks.harness import Checks, print_table
from benchmarks.search._sweeps import Document, Result, run
from benchmarks.search._tasks import laser

FIRST_RANDOM_CANDIDATES = 32
EXPERIMENTS = {
    "narma": {"kind": "narma", "reservoir": {"units": 150}},
    "lorenz": {
        "kind": "forecast",
        "data": {"system": "lorenz63", "dt": 0.02},
        "train_steps": 4000,
        "free_run": 1500,
        "ngrc": None,
        "reservoir": {"units": 120},
    },
    "mackey-glass": {
        "kind": "forecast",
        "data": {"system": "mackey_glass"},
        "horizon": 84,
        "reservoir": {"units": 150},
    },
    "laser": laser().spec()["experiment"],
    "pattern": {"kind": "pattern", "task": "triggered", "episodes": 8, "reservoir": {"units": 100}},
}


def random_for(seconds: float, spec: Document, count: int) -> tuple[Result, int]:
    """A search that costs at least that much, and its candidates."""
    while True:
        result = run(spec | {"search": {"sampler": "random", "candidates": count, "discard": None}})
        if result.busy_seconds >= seconds:
            return result, count
        count = math.ceil(1.1 * count * seconds / result.busy_seconds)


def compare(checks: Checks, name: str, seeds: int) -> list[object]:
    rows, count = [], FIRST_RANDOM_CANDIDATES
    for seed in range(seeds):
        spec = {"experiment": EXPERIMENTS[name], "space": "auto", "seed": seed}
        default = run(spec)
        others = [run(spec | {"search": {"sampler": sampler}}) for sampler in ("tpe", "cma")]
        plain, count = random_for(default.busy_seconds, spec, count)
        rows.append([default, *others, plain])
    columns = list(zip(*rows, strict=True))
    goal = median(result.score for result in columns[-1])
    tests = [median(result.test.mean for result in column) for column in columns]
    times = [median(result.seconds_to(goal) for result in column) for column in columns[:-1]]
    cells = [f"{test:.3g}, {time:.2g} s" for test, time in zip(tests, times, strict=False)]
    checks.that(f"{name}: random search wins", default.sign * (tests[0] - tests[-1]) <= 0)
    return [name, *cells, tests[-1], median(result.seconds for result in columns[-1])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep-seeds", type=int, default=10)
    parser.add_argument("--tasks", nargs="+", choices=list(EXPERIMENTS), default=list(EXPERIMENTS))
    options, checks = parser.parse_args(), Checks()
    rows = (compare(checks, name, options.sweep_seeds) for name in options.tasks)
    print_table(["task", "default", "tpe", "cma", "random", "its seconds"], rows)
    checks.finish()


if __name__ == "__main__":
    main()
