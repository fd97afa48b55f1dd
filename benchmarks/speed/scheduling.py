"""What storing and scheduling cost: tiny trials beside Optuna's journal, and the gaps of a sweep.

python -m benchmarks speed.scheduling [tiny] [stages]
"""

import statistics
import tempfile
import time
from itertools import pairwise

import optuna

from benchmarks.harness import CPUS, print_table, run_parts, running_server

TINY = {"kind": "narma", "washout": 0, "train_steps": 50, "validation_steps": 20}
TINY |= {"reservoir": {"units": 5, "topology": "ring"}}
TINY_TRIALS = 100_000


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
    sizes = [(200, 3000), (500, 10_000)]
    defaults = [
        {"experiment": {"kind": "narma", "train_steps": steps, "reservoir": {"units": units}}}
        | {"space": "auto"}
        for units, steps in sizes
    ]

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
            for spec in (brief, *defaults)
        )
        small, *usual = (
            [statistics.median(each) for each in zip(*run, strict=True)] for run in runs
        )
    header = ["request to lease, ms", "end to client, ms", "between stages, ms"]
    print_table(header, [(*usual[0][:2], small[2])])
    rows = [(*size, *own[3:]) for size, own in zip(sizes, usual, strict=True)]
    print_table(["units", "steps", "the default sweep, s", "its efficiency"], rows)
    checks.within("the longer sweep's efficiency", usual[-1][-1], 0.9)


if __name__ == "__main__":
    run_parts(tiny=tiny, stages=stages)
