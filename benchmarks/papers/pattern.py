"""Pattern generation as sweeps: medians over 9 networks, held to the bounds of a right model.

With --poster it runs the gain and noise study instead, at 10,000 episodes a point.
"""

import math
import sys

from benchmarks.harness import Checks, arm, example, print_table, running_server, sweep

GAINS = [0.6, 0.9, 1.2, 1.5, 1.8, 2.4]
GAIN = "reservoir.gain"
SETTINGS = {
    **{f"periodic {shape}": {"shape": shape} for shape in ("sine", "triangle", "four_sines")},
    **{f"triggered, σ² = {var}": {"task": "triggered", "noise_var": var} for var in (0, 0.5, 1)},
}
SINE, TRIANGLE, FOUR_SINES, QUIET, NOISY, NOISIER = SETTINGS
SHOWN = [
    *(("error", setting) for setting in SETTINGS),
    *((metric, s) for s in (QUIET, NOISY) for metric in ("consistency", "consistency_after")),
    ("sync_error", QUIET),
    ("convergence_time", QUIET),
    ("convergence_time", SINE),
    ("conditional_lyapunov", SINE),
]
BOUNDS = [
    (SINE, 1.2, "error", 0, 0.025),
    (TRIANGLE, 1.2, "error", 0, 0.025),
    (FOUR_SINES, 1.2, "error", 0, 0.06),
    (SINE, 1.2, "convergence_time", 7, 16),
    (SINE, 1.2, "conditional_lyapunov", -0.2, -0.05),
    (SINE, 0.6, "error", 0.1, math.inf),
    (SINE, 0.6, "conditional_lyapunov", -0.58, -0.43),
    (SINE, 2.4, "error", 0.3, math.inf),
    (SINE, 2.4, "conditional_lyapunov", 0.03, 0.17),
    (QUIET, 1.2, "error", 0, 0.01),
    (QUIET, 1.2, "consistency", 0.99, 1),
    (QUIET, 1.2, "consistency_before", -math.inf, 0.25),
    (QUIET, 0.6, "error", 0.012, math.inf),
    (QUIET, 2.4, "error", 0.2, math.inf),
    (QUIET, 2.4, "consistency", -math.inf, 0.7),
    (NOISY, 1.5, "error", 0.09, 0.23),
    (NOISY, 1.5, "consistency", 0.74, 0.92),
    (NOISY, 0.6, "error", 0.45, math.inf),
    (NOISY, 2.4, "error", 0.23, math.inf),
    (NOISIER, 1.5, "error", 0.14, 0.35),
    (NOISIER, 1.5, "consistency", 0.6, 0.85),
]
NETWORKS = 9
UNTRAINED = SETTINGS[NOISY] | {GAIN: 1.5, "train_cycles": 0}
TRANSFERS = [
    {"shape": "sine"},
    {"task": "triggered"},
    *({"shape": "four_sines", "reservoir.density": density} for density in (0.1, 0.3, 0.6)),
]


def measure(client, points, **experiment):
    """A function from a point and a metric to its median; None if most networks lack it."""
    spec = {"experiment": {"kind": "pattern", **experiment}, "seeds": NETWORKS}
    report = sweep(client, spec | {"space": list(map(arm, points)), "search": {"sampler": "grid"}})

    def median(point, metric):
        candidate = next(each for each in report.candidates if each.params == point)
        trials = client.trials(report.sweep, candidate=candidate.id)
        values = (trial.metrics.get(metric) for trial in trials)
        return sorted(values, key=lambda value: (value is None, value))[NETWORKS // 2]

    return median


def check_statistics(client, checks):
    points = [fields | {GAIN: gain} for fields in SETTINGS.values() for gain in GAINS]
    of_point = measure(client, [*points, UNTRAINED])

    def median(setting, gain, metric):
        return of_point(SETTINGS[setting] | {GAIN: gain}, metric)

    rows = ([f"`{m}`, {s}", *(median(s, gain, m) for gain in GAINS)] for m, s in SHOWN)
    print_table(["gain", *GAINS], rows)
    for setting, gain, metric, low, high in BOUNDS:
        checks.within(f"{metric}, {setting}, gain {gain}", median(setting, gain, metric), low, high)
    checks.that("gain 2.4 converges", median(SINE, 2.4, "convergence_time") is None)
    untrained = of_point(UNTRAINED, "consistency")
    print(f"\nconsistency before learning, {NOISY}, gain 1.5: {untrained:.3f}")
    checks.within("consistency after learning", median(NOISY, 1.5, "consistency"), untrained)


def check_transfer(client, checks):
    points = {how: [each | {"transfer": how} for each in TRANSFERS] for how in ("none", "sparse")}
    median = measure(client, points["none"] + points["sparse"], episodes=4)
    errors = {how: [median(point, "error") for point in points[how]] for how in points}
    header = ["transfer", *(", ".join(map(str, each.values())) for each in TRANSFERS)]
    print_table(header, ([how, *row] for how, row in errors.items()))
    checks.within("sine after sparse transfer", errors["sparse"][0], 0, 0.03)
    checks.within("four_sines after sparse transfer", errors["sparse"][2], 0.5)


def check_search(client, checks):
    report = sweep(client, example("pattern"))
    error = report.best.test["error"].mean
    print(f"\nsearch: {report.sweep.progress.candidates}, {report.sweep.usage.wall_seconds:.0f} s")
    print(f"winner {report.best.candidate.params}, test error {error:.2g}")
    checks.within("the search's error", error, 0, 0.01)


def run_poster(client, checks):
    report = sweep(client, example("pattern-gain-noise"))
    scores = {(c.params["noise_var"], c.params[GAIN]): c.score for c in report.candidates}
    rows = ([f"σ² = {var}", *(scores[var, gain] for gain in GAINS)] for var in (0, 0.5, 1))
    print_table(["gain", *GAINS], rows)
    usage = report.sweep.usage
    print(f"\n{usage.wall_seconds:.0f} s, parallel efficiency {usage.parallel_efficiency:.1%}")
    checks.within("seconds", usage.wall_seconds, 0, 15 * 60)


def main():
    checks = Checks()
    parts = (
        [run_poster] if "--poster" in sys.argv else [check_statistics, check_transfer, check_search]
    )
    with running_server() as client:
        for part in parts:
            part(client, checks)
    checks.finish()


if __name__ == "__main__":
    main()
