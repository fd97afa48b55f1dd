"""The two questions that the SAL paper leaves open, each over 20 seeds."""

import numpy as np

from benchmarks.harness import arm, example, print_table, running_server, sweep

SEEDS = 20
RADIUS, RATE = "reservoir.spectral_radius", "readout.recurrent_rate"
BEFORE = {"target": 1.0}
BESIDE = {"target": 1.0, "during_training": True}

ALL_WEIGHTS = {
    "no SAL, radius 1": {RADIUS: 1.0},
    "SAL on recurrent weights": {"sal": BEFORE},
    "SAL on all weights": {"sal": BEFORE | {"weights": "all"}},
    "SAL on all weights, target 1.1": {"sal": {"target": 1.1, "weights": "all"}},
    "SAL on all weights, from 1e-10": {
        "sal": BEFORE | {"weights": "all"},
        "reservoir.input_scale": 1e-10,
        "reservoir.feedback_scale": 1e-10,
    },
}
NARMA_LEARNING = {
    "fixed weights": {"sal": BEFORE},
    "learning at 0.1": {"sal": BEFORE, RATE: 0.1},
    "learning at 0.1, SAL beside": {"sal": BESIDE, RATE: 0.1},
    "learning at 1": {"sal": BEFORE, RATE: 1.0},
    "learning at 1, SAL beside": {"sal": BESIDE, RATE: 1.0},
}
PATTERN_LEARNING = {
    f"gain {gain}, learning{name}": {"reservoir.gain": gain, RATE: 1.0, "sal": sal}
    for gain in (0.6, 1.2)
    for name, sal in {"": None, ", SAL beside": BESIDE | {"target": 0.8, "steps": 0}}.items()
}


def compare(client, experiment, objective, arms):
    spec = {"experiment": experiment, "objective": objective, "seeds": SEEDS, "confirm": None}
    report = sweep(
        client, spec | {"space": list(map(arm, arms.values())), "search": {"sampler": "grid"}}
    )

    def row(name, params):
        candidate = next(each for each in report.candidates if each.params == params)
        trials = client.trials(report.sweep, candidate=candidate.id)
        errors = [np.inf if trial.score is None else trial.score for trial in trials]
        low, median, high = np.quantile(errors, [0.25, 0.5, 0.75], method="nearest")
        network = (candidate.metrics.get(metric) for metric in ("sensitivity", "spectral_radius"))
        return name, median, f"{low:.3g} to {high:.3g}", *(each and each.median for each in network)

    header = ["arm", f"median `{objective}`", "quartiles", "`sensitivity`", "`spectral_radius`"]
    print_table(header, (row(*each) for each in arms.items()))


def main():
    paper = example("sal-figure-2")["experiment"]
    with running_server() as client:
        compare(client, paper, "summed_error", ALL_WEIGHTS)
        compare(client, paper | {"train_steps": 10_000}, "summed_error", NARMA_LEARNING)
        unlooped = {"kind": "pattern", "reservoir": {"feedback_scale": 0}}
        compare(client, unlooped | {"task": "triggered"}, "error", PATTERN_LEARNING)


if __name__ == "__main__":
    main()
