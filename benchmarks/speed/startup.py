"""How long a command takes to start, with compiled kernels and without."""

import gc
import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from timeit import timeit

import resweep
from benchmarks.harness import (
    EXAMPLES,
    print_table,
    run_parts,
)


def startup(checks):
    # An installation has its modules' bytecode, which the first run here must be free to write.
    usual = {name: text for name, text in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def seconds(*command, **variables):
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=usual | variables)
        return time.perf_counter() - began

    def median(measure, repeats):
        """Of the runs after a first one, which fills the caches."""
        return statistics.median([measure() for _ in range(1 + repeats)][1:])

    with tempfile.TemporaryDirectory() as home:
        small = Path(home, "small.yaml")
        small.write_text(
            "experiment: {kind: narma, train_steps: 2000, reservoir: {units: 100}}\n"
            "space: {reservoir.input_scale: {low: 0.01, high: 1, log: true}}\n"
            "search: {sampler: sobol, candidates: 16, rounds: 1}\n"
        )
        run = partial(seconds, "resweep", "run", "--home", home)
        in_python = partial(resweep.run, small, home=home, progress=False)
        timed_call = partial(timeit, in_python, setup=gc.enable, number=1)
        rows = [
            ("resweep --help", median(partial(seconds, "resweep", "--help"), 9), 0.3),
            ("a small resweep run", median(partial(run, small), 5), 2.5),
            ("a second resweep.run", median(timed_call, 5), 0.5),
            (
                "the README's first sweep, with nothing compiled",
                run(EXAMPLES / "first-sweep.yaml", NUMBA_CACHE_DIR=f"{home}/kernels"),
                12,
            ),
        ]
    print_table(["command", "seconds", "target"], rows)
    for command, taken, most in rows:
        checks.within(command, taken, 0, most)


if __name__ == "__main__":
    run_parts(startup=startup)
