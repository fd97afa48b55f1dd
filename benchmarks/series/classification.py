"""The classifier's accuracy, CPU time and memory, beside aeon's ROCKET and MiniRocket.

python -m benchmarks series.classification FOLDER [accuracy] [peers] [many] [--validate]

FOLDER holds NAME/NAME_TRAIN.ts and NAME/NAME_TEST.ts from the UCR and UEA archives. `--validate`
scores five folds of the training cases instead, and opens no test file: use it to choose defaults.
"""

import argparse
import resource
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.harness import Checks, print_table
from resweep.sklearn import ReservoirClassifier
from resweep_core.io.reading import read_data
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec

FIVE = ("ACSF1", "ArrowHead", "Beef", "GunPoint", "OSULeaf")
TARGETS = {"JapaneseVowels": 0.985, "PLAID": 0.90, "BasicMotions": 1.0}
SEEDS = 5

Labelled = tuple[Any, Any]
Method = Callable[[Labelled, Labelled, int], float]


def load(path: Path) -> Labelled:
    rows = read_data(path).values
    cases = np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
    labels = np.array([int(case[0, -1]) for case in cases])
    return [np.ascontiguousarray(case[:, 1:-1].T) for case in cases], labels


def splits(folder: Path, name: str, validate: bool) -> list[tuple[Labelled, Labelled]]:
    cases, labels = load(folder / name / f"{name}_TRAIN.ts")
    if not validate:
        return [((cases, labels), load(folder / name / f"{name}_TEST.ts"))]
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels)
    return [tuple(([cases[at] for at in part], labels[part]) for part in fold) for fold in folds]


def estimator(train: Labelled, test: Labelled, seed: int) -> float:
    return ReservoirClassifier(random_state=seed).fit(*train).score(*test)


def default_sweep(train: Labelled, test: Labelled, seed: int) -> float:
    """What `tune --test` runs: the search, the confirmation, the test and the baselines."""
    data, held_out = read_data(train), read_data(test)
    sources = {"data": {"dataset": data.id}, "test": {"dataset": held_out.id}}
    spec = {"experiment": {"kind": "classification", **sources}, "space": "auto", "seed": seed}
    sweep = run_sweep(parse_spec(spec), {data.id: data, held_out.id: held_out})
    return sweep.verdict.test["accuracy"].mean


def peer(name: str) -> Method:
    from aeon.classification import convolution_based

    def method(train: Labelled, test: Labelled, seed: int) -> float:
        classifier = getattr(convolution_based, name)(random_state=seed, n_jobs=1)
        return classifier.fit(np.array(train[0]), train[1]).score(np.array(test[0]), test[1])

    return method


def measure(method: Method, data: dict[str, Any], seeds: int) -> tuple[dict[str, float], float]:
    """Return each set's mean accuracy, and the CPU seconds for the five sets on one seed."""
    method(*data["GunPoint"][0], 0)  # Nobody's compilation is counted.
    accuracies, seconds = {}, 0.0
    for name, pairs in data.items():
        began = time.process_time()
        scores = [method(*pair, seed) for seed in range(seeds) for pair in pairs]
        accuracies[name] = float(np.mean(scores))
        seconds += (time.process_time() - began) / len(scores) * (name in FIVE)
    return accuracies | {"mean": float(np.mean([accuracies[name] for name in FIVE]))}, seconds


def compare(folder: Path, with_peers: bool, validate: bool, checks: Checks) -> None:
    data = {name: splits(folder, name, validate) for name in (*FIVE, *TARGETS)}
    five, seeds = {name: data[name] for name in FIVE}, 1 if validate else SEEDS
    runs = {"ReservoirClassifier": (estimator, data, seeds), "tune": (default_sweep, data, seeds)}
    if with_peers:
        runs["MiniRocket"] = peer("MiniRocketClassifier"), five, seeds
        runs["ROCKET"] = peer("RocketClassifier"), five, 1
    columns, found = (*FIVE, "mean", *TARGETS), {}

    def rows() -> Iterator[list[object]]:
        for name, run in runs.items():
            accuracies, seconds = found[name] = measure(*run)
            cells = [f"{accuracies[each]:.4f}" if each in accuracies else None for each in columns]
            yield [name, run[2], *cells, seconds]

    print_table(("", "seeds", *columns, "CPU s for the five"), rows())
    for ours in () if validate else ("ReservoirClassifier", "tune"):
        for name, least in {"mean": 0.91, **TARGETS}.items():
            checks.within(f"{ours}: accuracy on {name}", found[ours][0][name], least)
        if with_peers:
            checks.within(f"{ours}: speed over ROCKET's", found["ROCKET"][1] / found[ours][1], 8)


def fit_many(cases: int, steps: int) -> list[float]:
    """Fit to noisy tones of three pitches, in a process of its own."""
    random = np.random.default_rng(0)
    labels = random.integers(3, size=cases + 2000)
    tones = np.sin(
        np.outer(0.5 + 0.2 * labels, np.arange(steps)) + 7 * random.random((len(labels), 1))
    )
    tones += random.standard_normal(tones.shape)
    began = time.process_time()
    accuracy = estimator((tones[:cases], labels[:cases]), (tones[cases:], labels[cases:]), 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return [cases, steps, accuracy, time.process_time() - began, peak, cases * steps * 768 * 4e-6]


def many(checks: Checks) -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        rows = list(pool.map(fit_many, (10_000, 100_000), (50, 50)))
    print_table(("cases", "steps", "accuracy", "CPU s", "peak MB", "MB of all states"), rows)
    checks.within("the accuracy of 100,000 cases", rows[-1][2], 0.9)
    added_peak, added_states = np.subtract(rows[-1], rows[0])[-2:]
    checks.within("added memory over added states", added_peak / added_states, high=0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["accuracy", "peers", "many"])
    parser.add_argument("--validate", action="store_true")
    arguments, checks = parser.parse_args(), Checks()
    if {"accuracy", "peers"} & set(arguments.parts):
        with threadpool_limits(1):
            compare(arguments.folder, "peers" in arguments.parts, arguments.validate, checks)
    if "many" in arguments.parts:
        many(checks)
    checks.finish()


if __name__ == "__main__":
    main()
