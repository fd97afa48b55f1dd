"""The time of a trial beside rclib and ReservoirPy, with both sides' errors.

python -m benchmarks speed.trials [sweeps] [families] [evaluate]

A peer gets a free, perfect scale-out: its one-thread time per trial, divided by the cores.
"""

import statistics
import time
from functools import partial

import resweep
from benchmarks.harness import CPUS, print_table, run_parts, running_server, timed_sweep
from benchmarks.speed._peers import PEERS, Work, peer_trials

RADII = [0.8, 0.9, 1.0]
AS_GOOD = 1.25
"""How much larger our median error may be: the sides draw different matrices."""
# Work, candidates, and the ratio to reach against each peer, or against the faster.
SWEEPS = [
    (Work("force", 200, 0.2, 50_000, feedback=True), 128, {"rclib": 3, "ReservoirPy": 20}),
    (Work("ridge", 200, 0.2, 10_000), 512, 4),
    (Work("ridge", 500, 0.02, 10_000), 256, 4),
    (Work("ridge", 1000, 0.01, 10_000), 64, 2.5),
]
FAMILIES = [
    (Work("ridge", 0, 0, 10_000, delays=11), 1024, {"ReservoirPy": 3}),
    (Work("ridge", 100, 0.1, 10_000, layers=2), 512, {"ReservoirPy": 3}),
    (Work("ridge", 200, 0.1, 10_000, layers=2), 256, {"ReservoirPy": 3}),
]
SINGLE = [
    Work("ridge", 50, 0.2, 10_000),
    Work("ridge", 200, 0.2, 10_000),
    Work("ridge", 500, 0.02, 10_000),
    Work("ridge", 1000, 0.01, 10_000),
    Work("ridge", 2000, 0.005, 10_000),
    Work("force", 50, 0.2, 10_000),
    Work("force", 200, 0.2, 10_000),
    Work("force", 1000, 0.01, 2000),
]
HEADER = ["work", "peer", "its ms a trial", "ours", "ratio", "target", "its nmse", "ours"]


def against_peers(checks, work, seconds, error, targets):
    """Rows of the table. `seconds` is ours for one trial on one core."""
    peers = targets if isinstance(targets, dict) else PEERS
    measured = {peer: peer_trials(peer, work, RADII) for peer in peers}
    if not isinstance(targets, dict):
        targets = {min(measured, key=measured.get): targets}
    for peer, target in targets.items():
        theirs, their_error = measured[peer]
        checks.within(f"{work}: the ratio to {peer}", theirs / seconds, target)
        checks.within(f"{work}: our nmse over {peer}'s", error / their_error, 0, AS_GOOD)
        yield work, peer, 1e3 * theirs, 1e3 * seconds, theirs / seconds, target, their_error, error


def sweeps(checks, works=SWEEPS):
    def rows(client):
        for work, candidates, targets in works:
            spec = {"experiment": work.experiment(), "seeds": 1, "confirm": None}
            spec["space"] = {"reservoir.spectral_radius": {"low": RADII[0], "high": RADII[-1]}}
            if work.delays:  # Candidates that differed only in their penalty would share one fit.
                spec["space"] = {"readout.input_noise": {"low": 1e-9, "high": 1e-8}}
            search = {"sampler": "sobol", "rounds": 1, "discard": None}
            timed_sweep(client, spec | {"search": search | {"candidates": 2 * CPUS}, "seed": 1})
            sweep, seconds = timed_sweep(
                client, spec | {"search": search | {"candidates": candidates}}
            )
            error = statistics.median(each.score for each in client.candidates(sweep))
            yield from against_peers(checks, work, seconds * CPUS / candidates, error, targets)

    print("\nSweeps through REST, with nothing discarded:")
    with running_server() as client:
        print_table(HEADER, rows(client))


def evaluate(checks):
    def rows():
        for work in SINGLE:
            seconds, errors = [], []
            # Every seed is new, so each trial builds its own matrix and data. The first warms up.
            for seed, radius in enumerate([RADII[0], *RADII]):
                experiment = work.experiment()
                experiment["reservoir"]["spectral_radius"] = radius
                began = time.perf_counter()
                errors.append(resweep.evaluate(experiment, seed + 10 * SINGLE.index(work))["nmse"])
                seconds.append(time.perf_counter() - began)
            medians = statistics.median(seconds[1:]), statistics.median(errors[1:])
            yield from against_peers(checks, work, *medians, 2)

    print("\nOne trial through `evaluate`:")
    print_table(HEADER, rows())


if __name__ == "__main__":
    run_parts(sweeps=sweeps, families=partial(sweeps, works=FAMILIES), evaluate=evaluate)
