"""How soon the default search reaches the score of ReservoirPy after 200 of Optuna's TPE trials.

python -m benchmarks search.time_to_score [--sweep-seeds N]

Both sides get the same rows and the same number of units. The peer runs on one thread, and is
given a perfect scale-out over the cores. Our time starts before the data is uploaded.

The peer's best score comes from one reservoir and is partly luck, so the race is between scores
on ten new reservoirs. Ours counts from when every later leader is as good as the peer's best
settings. The peer is charged for all its trials. All figures are medians over the sweep seeds.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from benchmarks.harness import CPUS, Checks, arm, print_table, sweep
from benchmarks.search._peer import NEW_SEEDS, tune
from benchmarks.search._sweeps import client, run
from benchmarks.search._tasks import shared_tasks

LEAST_RATIO, LEAST_WHOLE_RATIO = 40, 10
OTHER_SEED = 10**6


def seconds_to_honest(score, task, leaders):
    spec = task.spec() | {"space": [arm(each.params) for each in leaders], "confirm": None}
    again = sweep(client(), spec | {"seeds": NEW_SEEDS, "seed": OTHER_SEED})
    short = [c.id for c in again.candidates if c.score is None or c.score > score]
    lasting = leaders[max(short, default=-1) + 1 :]
    return lasting[0].seconds if lasting else math.inf


def race(checks, name, task, seeds):
    with ProcessPoolExecutor(CPUS) as pool:
        peers = list(pool.map(tune, [task] * len(seeds), seeds))
    run(task.spec() | {"search": {"candidates": 16, "rounds": 2}, "seed": OTHER_SEED})
    ours = [run(task.spec() | {"seed": seed}) for seed in seeds]
    pairs = zip(peers, ours, strict=True)
    theirs, whole = (
        median(each.cpu_seconds for each in peers) / CPUS,
        median(o.seconds for o in ours),
    )
    times = [seconds_to_honest(peer.confirmed, task, own.leaders) for peer, own in pairs]
    tests = median(peer.test for peer in peers), median(own.test.mean for own in ours)
    checks.within(f"{name}: the ratio to its score", theirs / median(times), LEAST_RATIO)
    checks.within(f"{name}: the ratio of the whole sweep", theirs / whole, LEAST_WHOLE_RATIO)
    checks.within(f"{name}: our test error", tests[1], high=tests[0])
    to_score = f"{theirs / median(times):.1f}x ({sum(map(math.isfinite, times))} of {len(seeds)})"
    return name, theirs, to_score, whole, f"{theirs / whole:.1f}x", *tests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep-seeds", type=int, default=10)
    seeds, checks = range(parser.parse_args().sweep_seeds), Checks()
    header = [
        "task",
        "peer, s",
        "to its score",
        "our whole sweep, s",
        "ratio",
        "its test nmse",
        "ours",
    ]
    print_table(header, (race(checks, *task, seeds) for task in shared_tasks().items()))
    checks.finish()


if __name__ == "__main__":
    main()
