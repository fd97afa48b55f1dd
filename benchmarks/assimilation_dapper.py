"""SIR on Lorenz-63 beside DAPPER's, one core each. Fails under 10 times its speed at equal error.

DAPPER is timed on the filter alone; resweep on all of `evaluate`, with simulating and scoring.
"""

import os
import sys
import time
from statistics import median

os.environ["MPLBACKEND"] = "agg"

import dapper
from dapper.da_methods import PartFilt
from dapper.mods.Lorenz63.sakov2012 import HMM
from dapper.tools import progressbar
from threadpoolctl import threadpool_limits

import resweep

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


def main():
    progressbar.disable_progbar = True
    ours(*TUNINGS[0], seed=0)  # Loads the kernels.
    missed = []
    print("| Particles | DAPPER, s | Error | resweep, s | Error | Ratio |\n" + "|---" * 6 + "|")
    for tuning in TUNINGS:
        with threadpool_limits(1):
            runs = [(*peer(*tuning, seed), *ours(*tuning, seed)) for seed in SEEDS]
        medians = their_seconds, their_error, seconds, error = [
            *map(median, zip(*runs, strict=True))
        ]
        ratio = their_seconds / seconds
        print(f"| {tuning[0]} | {' | '.join(f'{each:.3f}' for each in medians)} | {ratio:.0f} |")
        if ratio < 10 or error > 1.1 * their_error:
            missed.append(f"{tuning[0]} particles: not 10 times as fast at equal error")
    sys.exit("\n".join(missed) or 0)


if __name__ == "__main__":
    main()
