"""resweep beside its peers, in one run: each ratio, its target, and both sides' answers.

    python -m benchmarks.speed [sweeps] [families] [evaluate] [tiny] [stages] [startup]
                               [filter] [time-to-score]

A peer gets a free, perfect scale-out: its one-thread time per trial, divided by the cores.
Run it on an idle machine, with OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE unset.
"""

import gc
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import pairwise
from pathlib import Path
from timeit import timeit

import optuna

import resweep
from benchmarks.harness import CPUS, EXAMPLES, Checks, print_table, running_server, timed_sweep
from benchmarks.speed_peers import PEERS, Work, peer_trials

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
TINY = {"kind": "narma", "washout": 0, "train_steps": 50, "validation_steps": 20}
TINY |= {"reservoir": {"units": 5, "topology": "ring"}}
TINY_TRIALS = 100_000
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


def journal_rate(trials=1000):
    """Trials a second in Optuna's journal, with an objective that does nothing."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        backend = optuna.storages.journal.JournalFileBackend(f"{folder}/journal")
        storage = optuna.storages.JournalStorage(backend)
        study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler(0))
        began = time.perf_counter()
        study.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=trials)
        return trials / (time.perf_counter() - began)


def tiny(checks):
    spec = {"experiment": TINY, "seeds": 1, "confirm": None}
    spec["space"] = {"reservoir.input_scale": {"low": 0.1, "high": 1}}
    spec["search"] = {"sampler": "random", "candidates": TINY_TRIALS, "rounds": 1, "discard": None}
    with running_server() as client:
        began, stored = time.perf_counter(), []
        for update in client.watch(client.submit(spec)):
            stored.append((time.perf_counter(), update.progress.candidates.get("completed", 0)))
        rate = TINY_TRIALS / (time.perf_counter() - began)
    marks = [
        next(m for m in stored if m[1] >= max(1, fifth * TINY_TRIALS // 5)) for fifth in range(6)
    ]
    fifths = [(n1 - n0) / (t1 - t0) for (t0, n0), (t1, n1) in pairwise(marks)]
    theirs = journal_rate()
    header = ["tiny trials a second", "Optuna's journal", "ratio", "target", "in each fifth"]
    print_table(header, [(rate, theirs, rate / theirs, 20, ", ".join(f"{r:,.0f}" for r in fifths))])
    checks.within("the ratio to Optuna's journal", rate / theirs, 20)
    checks.within("the last fifth's time over the second's", fifths[1] / fifths[-1], 0, 1.5)


def stages(checks):
    """What a sweep loses before, between and after its stages."""
    brief = {"experiment": TINY | {"test_steps": 20}, "seeds": 1, "confirm": None}
    brief["space"] = {"reservoir.input_scale": {"low": 0.1, "high": 1}}
    brief["search"] = {"sampler": "random", "candidates": 1, "rounds": 50}
    brief["search"]["discard"] = {"stages": 1, "threshold": -1}  # No survivor, so no screening.
    narma = {"kind": "narma", "train_steps": 3000, "reservoir": {"units": 200}}
    default = {"experiment": narma, "space": "auto"}

    def measure(client, spec):
        sent = time.time()
        ended = client.wait(client.submit(spec), progress=False)
        heard, usage = time.time(), ended.usage
        before, after = ended.started_at.timestamp() - sent, heard - ended.ended_at.timestamp()
        idle = (usage.wall_seconds - usage.busy_seconds) / len(ended.stages)
        efficiency = usage.busy_seconds / CPUS / (heard - sent)
        return 1e3 * before, 1e3 * after, 1e3 * idle, heard - sent, efficiency

    with running_server() as client:
        runs = (
            [measure(client, spec | {"seed": seed}) for seed in range(6)][1:]
            for spec in (brief, default)
        )
        small, usual = (
            [statistics.median(each) for each in zip(*run, strict=True)] for run in runs
        )
    header = ["request to lease, ms", "end to client, ms", "between stages, ms"]
    header += ["the default sweep, s", "its efficiency"]
    print_table(header, [(*usual[:2], small[2], *usual[3:])])
    checks.within("the default sweep's efficiency", usual[-1], 0.9)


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


def script(name):
    def run(checks):
        ended = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False)
        checks.that(f"{name} missed a target", ended.returncode == 0)

    return run


PARTS = {
    "sweeps": sweeps,
    "families": partial(sweeps, works=FAMILIES),
    "evaluate": evaluate,
    "tiny": tiny,
    "stages": stages,
    "startup": startup,
    "filter": script("assimilation_speed"),
    "time-to-score": script("search_time_to_score"),
}


def main():
    checks = Checks()
    for name in sys.argv[1:] or PARTS:
        PARTS[name](checks)
    checks.finish()


if __name__ == "__main__":
    main()
