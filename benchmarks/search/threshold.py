"""A threshold alone over four rounds, against one round that is given at least as much training.

python -m benchmarks search.threshold
"""

import argparse
import math
import statistics

from benchmarks.search._sweeps import Document, Result, force_sweep, run

ROUNDS = 4
DISCARD = {"stages": [0.2], "keep": 1, "threshold": 0.4}


def search(spec: Document, candidates: int, rounds: int) -> Result:
    settings = {"sampler": "random", "candidates": candidates, "rounds": rounds, "discard": DISCARD}
    return run(spec | {"search": settings, "confirm": {"finalists": 3, "seeds": 3}})


def one_round_for(train_steps: int, spec: Document, candidates: int) -> tuple[Result, int]:
    """More of one round's candidates are discarded early, so it needs more to cost as much."""
    while (result := search(spec, candidates, 1)).train_steps < train_steps:
        candidates = math.ceil(1.05 * candidates * train_steps / result.train_steps)
    return result, candidates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=24, help="in each of the four rounds")
    parser.add_argument("--sweep-seeds", type=int, default=10)
    parser.add_argument("--train-steps", type=int, default=10_000)
    options = parser.parse_args()
    print("| seed | four rounds: test nmse | one round: test nmse | its candidates | its cost |")
    print("|---|---|---|---|---|")
    pairs = []
    for seed in range(options.sweep_seeds):
        spec = force_sweep(options.train_steps) | {"seed": seed}
        four = search(spec, options.candidates, ROUNDS)
        one, count = one_round_for(four.train_steps, spec, ROUNDS * options.candidates)
        pairs.append((four.test.median, one.test.median))
        cost = one.train_steps / four.train_steps
        row = f"| {seed} | {pairs[-1][0]:.4f} | {pairs[-1][1]:.4f} | {count} | {cost:.2f}x |"
        print(row, flush=True)
    four_median, one_median = map(statistics.median, zip(*pairs, strict=True))
    print(f"| median | {four_median:.4f} | {one_median:.4f} | | |")
    print(f"\nFour rounds won {sum(four < one for four, one in pairs)} of {len(pairs)}.")
    raise SystemExit(four_median >= one_median)


if __name__ == "__main__":
    main()
