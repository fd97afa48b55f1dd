"""How soon the default search reaches the score of ReservoirPy after 200 of Optuna's TPE trials.

python -m benchmarks.search_time_to_score [--sweep-seeds N]

Both sides get the same rows and the same number of units. The peer runs on one thread, and is
given a perfect scale-out over the cores. Our time starts before the data is uploaded.

The peer's best score comes from one reservoir and is partly luck, while ours is a mean over the
default seeds. So the race is also run like for like, twice: with `seeds: 1`, and between scores on
ten new reservoirs, where ours counts from when every later leader is as good as the peer's best
settings. The peer is charged for all its trials. All figures are medians over the sweep seeds.
"""

import argparse
import math
from concurrent.futures import ProcessPoolExecutor
from statistics import median

from benchmarks.harness import CPUS, Checks, arm, print_table, sweep
from benchmarks.search_peer import NEW_SEEDS, tune
from benchmarks.search_sweeps import client, run
from benchmarks.search_tasks import shared_tasks

LEAST_RATIO = 10
RACES = ["to its best", "with one seed", "on new reservoirs"]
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
    single = [run(task.spec() | {"seed": seed, "seeds": 1}) for seed in seeds]
    pairs = zip(peers, ours, strict=True)
    theirs = median(peer.cpu_seconds for peer in peers) / CPUS
    to_best, on_one = (
        [own.seconds_to(peer.validation) for peer, own in zip(peers, results, strict=True)]
        for results in (ours, single)
    )
    to_honest = [seconds_to_honest(peer.confirmed, task, own.leaders) for peer, own in pairs]
    cells = []
    for goal, times in zip(RACES, (to_best, on_one, to_honest), strict=True):
        ratio = theirs / median(times)
        checks.within(f"{name}: the ratio {goal}", ratio, LEAST_RATIO)
        cells.append(f"{ratio:.1f}x ({sum(map(math.isfinite, times))} of {len(seeds)})")
    tests = median(peer.test for peer in peers), median(own.test.mean for own in ours)
    return name, theirs, *cells, median(own.seconds for own in ours), *tests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep-seeds", type=int, default=10)
    seeds, checks = range(parser.parse_args().sweep_seeds), Checks()
    header = ["task", "peer, s", *RACES, "our whole sweep, s", "its test nmse", "ours"]
    print_table(header, (race(checks, *task, seeds) for task in shared_tasks().items()))
    checks.finish()


if __name__ == "__main__":
    main()
