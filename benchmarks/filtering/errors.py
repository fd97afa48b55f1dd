"""The filters' errors in twin experiments, measured by sweeps.

Prints the table of filters in docs/methods/assimilation.md, and fails if a figure is out of bounds.
"""

import math
from statistics import median

from benchmarks.harness import Checks, example, print_table, running_server, sweep, timed_sweep

SEEDS = 9
L63, PARTIAL, GAPS = {}, {"observed": ["x"]}, {"missing": 0.3}
L96, KITAGAWA = {"system": "lorenz96"}, {"system": "kitagawa"}
LEARNED = {"model": "reservoir"}


def particles(method, count, ess_threshold, jitter):
    return {"method": method, "particles": count, "ess_threshold": ess_threshold, "jitter": jitter}


def kalman(count, inflation):
    return {"method": "enkf", "particles": count, "inflation": inflation}


SIR, MERGING = particles("sir", 100, 0.3, 2.4), particles("merging", 100, 0.3, 2.4)
# The task, the filter, and bounds on the median error. Rows without bounds are only reported.
ROWS = [
    (L63, SIR, 0.33, 0.44),
    (L63, particles("sir", 800, 0.2, 0.9), 0.23, 0.34),
    (L63, kalman(100, 1.01), 0.50, 0.63),
    (L63, MERGING, 0.33, 0.45),
    (L63, particles("merging", 800, 0.3, 0), 0.23, 0.36),
    (L63, particles("sir", 100, 0.3, 0), 3, math.inf),
    (L63, particles("merging", 100, 0.3, 0), 3, math.inf),
    (PARTIAL, SIR, 1.25, 1.70),
    (PARTIAL, particles("sir", 200, 0.3, 1.5), 0.95, 1.30),
    (GAPS, SIR, 0.45, 0.70),
    (LEARNED, SIR, 0.33, 0.46),
    (LEARNED | PARTIAL, SIR, 1.25, 1.70),
    (LEARNED | GAPS, SIR, 0.45, 0.80),
    (LEARNED, MERGING, 0.33, 0.46),
    (LEARNED, kalman(100, 1.01), 0.50, 0.65),
    (L96, kalman(40, 1.06), 0.19, 0.25),
    (L96, particles("sir", 1000, 0.5, 1.5), 0.36, 0.47),
    (L96, MERGING_L96 := particles("merging", 1000, 0.5, 1.0), 0, math.inf),
    (KITAGAWA, particles("sir", 1000, 0.5, 0), 2.0, 2.6),
    (KITAGAWA, particles("merging", 1000, 0.5, 0), 2.0, 2.6),
    (KITAGAWA, kalman(1000, 1), 3.1, 3.8),
]


def measure(client, task, tuning, seed=0):
    """Each metric's values over the trials. A trial that diverged is infinitely bad."""
    experiment = {"kind": "assimilation", **task, "filter": tuning}
    spec = {"experiment": experiment, "seed": seed, "seeds": SEEDS, "confirm": None}
    sweep_id, _ = timed_sweep(client, spec)
    trials = [trial for trial in client.trials(sweep_id) if trial.phase == "search"]
    assert len(trials) == SEEDS
    return {
        name: [math.inf if trial.reason else trial.metrics.get(name) for trial in trials]
        for name in ("rmse_analysis", "spread", "lost_fraction", "fit_error")
    }


def rows(client, checks):
    errors = []
    for task, tuning, low, high in ROWS:
        values = measure(client, task, tuning)
        errors.append(error := median(values["rmse_analysis"]))
        lost = [share > 0.1 for share in values["lost_fraction"] if share is not None]
        names = [", ".join(f"{key} {value}" for key, value in task.items()) or "lorenz63"]
        names.append(", ".join(map(str, tuning.values())))
        if (low, high) != (0, math.inf):
            checks.within(f"the error of {names}", error, low, high)
        if tuning is MERGING_L96:
            checks.within(f"the least error of {names}", min(values["rmse_analysis"]), high=0.38)
        if task is LEARNED and tuning is SIR:
            checks.within("the reservoir's error over the equations'", error / errors[0], high=1.1)
            checks.within("fit_error", median(values["fit_error"]), high=0.006)
        yield *names, error, median(values["spread"]), sum(lost) if lost else None


def main():
    checks = Checks()
    with running_server() as client:
        print_table(["Task", "Filter", "`rmse_analysis`", "`spread`", "Lost"], rows(client, checks))
        best = sweep(client, example("assimilation")).best
    error = best.test["rmse_analysis"]
    print(f"\nThe example finds {best.candidate.params}, with a test error of {error}")
    checks.within("the tuned filter's error", error.median, high=0.44)
    checks.finish()


if __name__ == "__main__":
    main()
