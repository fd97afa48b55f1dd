"""SIR on Lorenz-63 beside DAPPER's, one core each. Fails under 10 times its speed at equal error.

DAPPER is timed on the filter alone; resweep on all of `evaluate`, with simulating and scoring.
"""

import os
import time
from statistics import median

os.environ["MPLBACKEND"] = "agg"

import dapper
from dapper.da_methods import PartFilt
from dapper.mods.Lorenz63.sakov2012 import HMM
from dapper.tools import progressbar
from threadpoolctl import threadpool_limits

import resweep
from benchmarks.harness import Checks, print_table

SEEDS = range(1, 10)
TUNINGS = [(100, 0.3, 2.4), (800, 0.2, 0.9)]


def peer(particles, ess_threshold, jitter, seed):
    dapper.set_seed(seed)
    truth, observations = HMM.simulate()
    method = PartFilt(N=particles, reg=jitter, NER=ess_threshold)
    began = time.perf_counter()
    method.assimilate(HMM, truth, observations, liveplots=False)
    seconds = time.perf_counter() - began
    method.stats.average_in_time()
    return seconds, method.avrgs.err.rms.a.val


def ours(particles, ess_threshold, jitter, seed):
    tuning = {"particles": particles, "ess_threshold": ess_threshold, "jitter": jitter}
    began = time.perf_counter()
    metrics = resweep.evaluate({"kind": "assimilation", "filter": tuning}, seed)
    return time.perf_counter() - began, metrics["rmse_analysis"]


def rows(checks):
    for tuning in TUNINGS:
        runs = [(*peer(*tuning, seed), *ours(*tuning, seed)) for seed in SEEDS]
        their_seconds, their_error, seconds, error = map(median, zip(*runs, strict=True))
        checks.within(f"the speed-up at {tuning[0]} particles", their_seconds / seconds, low=10)
        checks.within(f"the error at {tuning[0]} particles", error, high=1.1 * their_error)
        yield tuning[0], their_seconds, their_error, seconds, error, their_seconds / seconds


def main():
    progressbar.disable_progbar = True
    ours(*TUNINGS[0], seed=0)  # Loads the kernels.
    checks = Checks()
    with threadpool_limits(1):
        print_table(
            ["Particles", "DAPPER, s", "Error", "resweep, s", "Error", "Ratio"], rows(checks)
        )
    checks.finish()


if __name__ == "__main__":
    main()
