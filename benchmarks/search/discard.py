"""What the default discard saves, and what it costs the winner, against `discard: null`.

python -m benchmarks search.discard [FILE ...] [--sweep-seeds N] [--force]

Each file is forecast one step ahead with `space: auto`, beside the laser and NARMA10. The cost is
the workers' seconds for the whole sweep, with its confirmation and its model. The figures are
medians over the sweep seeds. `--force` runs 128 FORCE candidates of 50,000 steps instead.
"""

import argparse
from pathlib import Path
from statistics import median

from benchmarks.harness import Checks, example, print_table
from benchmarks.search._sweeps import Document, force_sweep, run
from benchmarks.search._tasks import laser

MOST_WORSE, LEAST_SAVING = 1.05, 5


def compare(checks: Checks, name: str, spec: Document, seeds: range) -> list[object]:
    in_full = spec | {"search": spec.get("search", {}) | {"discard": None}}
    results = [[run(each | {"seed": seed}) for seed in seeds] for each in (spec, in_full)]
    staged, full = (median(result.busy_seconds for result in own) for own in results)
    tests = [median(result.test.mean for result in own) for own in results]
    checks.within(f"{name}: the saving", full / staged, LEAST_SAVING)
    checks.within(f"{name}: the ratio of the test errors", tests[0] / tests[1], high=MOST_WORSE)
    return [name, staged, full, f"{full / staged:.1f}x", *tests, f"{tests[0] / tests[1] - 1:+.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--sweep-seeds", type=int, default=10)
    parser.add_argument("--force", action="store_true")
    options, checks = parser.parse_args(), Checks()
    specs = {"laser": laser().spec(), "NARMA10": example("narma")}
    for file in options.files:
        experiment = {"kind": "forecast", "data": {"file": str(file)}}
        specs[file.stem] = {"experiment": experiment, "space": "auto"}
    if options.force:
        specs = {"FORCE": force_sweep(50_000) | {"search": {"sampler": "sobol", "candidates": 128}}}
    header = ["task", "default, s", "no discard, s", "saving", "test nmse", "no discard", "gap"]
    seeds = range(options.sweep_seeds)
    print_table(header, (compare(checks, name, spec, seeds) for name, spec in specs.items()))
    checks.finish()


if __name__ == "__main__":
    main()
