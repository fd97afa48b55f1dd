"""The confirmed winner of `space: auto` and the default search, on three standard tasks.

python -m benchmarks search.standard_tasks
"""

import argparse

from benchmarks.harness import example
from benchmarks.search._peer import tune
from benchmarks.search._sweeps import run
from benchmarks.search._tasks import laser


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    peer = tune(laser(), seed).test
    print("| task | test result | target | met | seconds |\n|---|---|---|---|---|")
    met = []
    for name, spec, statistic, sign, target in (
        ("NARMA10, median nmse", example("narma"), "median", "<=", 0.020),
        ("laser, mean nmse against ReservoirPy's", laser().spec(), "mean", "<=", peer),
        ("memory capacity, mean", example("memory-capacity"), "mean", ">=", 95),
    ):
        result = run(spec | {"seed": seed})
        value = getattr(result.test, statistic)
        met.append(value >= target if sign == ">=" else value <= target)
        verdict, seconds = "yes" if met[-1] else "no", result.seconds
        print(f"| {name} | {value:.3g} | {sign} {target:.3g} | {verdict} | {seconds:.0f} |")
    raise SystemExit(not all(met))


if __name__ == "__main__":
    main()
