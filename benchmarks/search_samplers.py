"""The default search beside the other samplers, and beside plain random search of equal cost.

python benchmarks/search_samplers.py
"""

import argparse
import math
import statistics

from harness import example
from search_peer import laser
from search_sweeps import Document, Result, run

FIRST_RANDOM_CANDIDATES = 64


def tasks() -> dict[str, Document]:
    mackey_glass = {"kind": "forecast", "data": {"system": "mackey_glass"}, "horizon": 84}
    return {
        "narma": example("narma"),
        "lorenz": example("lorenz"),
        "mackey-glass": {"experiment": mackey_glass, "space": "auto"},
        "laser": laser().spec(),
        "pattern": {"experiment": {"kind": "pattern", "task": "triggered"}, "space": "auto"},
    }


def random_for(seconds: float, spec: Document) -> Result:
    """Cost is the workers' time, since discarding saves training but adds scoring."""
    count = FIRST_RANDOM_CANDIDATES
    while True:
        result = run(spec | {"search": {"sampler": "random", "candidates": count, "discard": None}})
        if result.busy_seconds >= seconds:
            return result
        count = math.ceil(1.1 * count * seconds / result.busy_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep-seeds", type=int, default=10)
    parser.add_argument("--tasks", nargs="+", choices=list(tasks()), default=list(tasks()))
    options = parser.parse_args()
    print(
        "Medians over sweep seeds of the winner's mean test score (and of the seconds of work).\n"
    )
    print("| task | default | tpe | cma | random |\n|---|---|---|---|---|")
    for name in options.tasks:
        rows = []
        for seed in range(options.sweep_seeds):
            spec = tasks()[name] | {"seed": seed}
            default = run(spec)
            others = [run(spec | {"search": {"sampler": sampler}}) for sampler in ("tpe", "cma")]
            rows.append([default, *others, random_for(default.busy_seconds, spec)])
        cells = (
            f"{statistics.median(result.test.mean for result in column):.3g} "
            f"({statistics.median(result.busy_seconds for result in column):.0f})"
            for column in zip(*rows, strict=True)
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
