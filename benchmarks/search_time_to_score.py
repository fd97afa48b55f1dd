"""How soon the default search reaches the best validation score of ReservoirPy with Optuna.

OPENBLAS_NUM_THREADS=1 python benchmarks/search_time_to_score.py

Both sides get the same rows. The peer runs 200 TPE trials on one seed and one thread, and is
given a perfect scale-out over the cores. resweep's score is the mean over its default seeds, and
its time is the sweep's own clock, which leaves out starting the service. The peer's best score is
partly the luck of its seed, so the time to what its settings score on new seeds is shown too.
"""

import argparse
import math
import os
import statistics

from reservoirpy import datasets
from search_peer import Task, ahead, laser, tune
from search_sweeps import Result, run

from resweep_core.randomness import TrialSeed
from resweep_core.systems.narma import narma

LEAST_RATIO = 10


def tasks() -> dict[str, Task]:
    inputs, outputs = narma(TrialSeed(0), "data", 4100, 10)
    return {
        "NARMA10": Task(inputs[:, None], outputs[:, None], 200, 2000),
        "Lorenz-63, 10 ahead": ahead(datasets.lorenz(7200, h=0.02), 10, 300, 5000),
        "Mackey-Glass, 84 ahead": ahead(datasets.mackey_glass(5200, seed=0), 84, 200, 3000),
        "laser": laser(),
    }


def seconds_to(target: float, result: Result) -> float:
    return min((at for at, score in result.completed if score <= target), default=math.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep-seeds", type=int, default=10)
    parser.add_argument("--cores", type=int, default=os.cpu_count(), help="that resweep runs on")
    options = parser.parse_args()
    print(
        "| task | peer, s | to its best, s | sooner | to its score on new seeds, s | sooner "
        "| peer's test nmse | resweep's |\n" + "|---" * 8 + "|"
    )
    ratios = []
    for name, task in tasks().items():
        rows = []
        for seed in range(options.sweep_seeds):
            peer, ours = tune(task, seed), run(task.spec() | {"seed": seed})
            times = (seconds_to(score, ours) for score in (peer.validation, peer.confirmed))
            rows.append((peer.cpu_seconds / options.cores, *times, peer.test, ours.test.mean))
        theirs, *mine, their_test, my_test = map(statistics.median, zip(*rows, strict=True))
        ratios.append(theirs / mine[0])
        cells = " | ".join(f"{seconds:.2f} | {theirs / seconds:.1f}x" for seconds in mine)
        print(f"| {name} | {theirs:.1f} | {cells} | {their_test:.2g} | {my_test:.2g} |", flush=True)
    raise SystemExit(min(ratios) < LEAST_RATIO)


if __name__ == "__main__":
    main()
