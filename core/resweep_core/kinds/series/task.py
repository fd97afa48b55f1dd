"""What a series experiment asks of a network, worked out once for the candidates that share it."""

from collections.abc import Hashable
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from resweep_core.caching import remembered
from resweep_core.datasets.splits import Split, part_sizes, split_rows, usual_washout
from resweep_core.datasets.supervised import Series, Signals, prepare
from resweep_core.kinds.base import Tables
from resweep_core.kinds.series.schema import Outline
from resweep_core.randomness import TrialSeed

if TYPE_CHECKING:
    from resweep_core.kinds.series.experiment import SeriesExperiment

_MODEL_SECTIONS = {"reservoir", "sal", "readout"}
_GENERATED_WASHOUT = 500
_GENERATED_TRAINING = 5000
_GENERATED_SCORED = 2000
_TEST_WARM_UP = 200


class Task(NamedTuple):
    key: str
    """Equal where the series is."""
    outline: Outline
    lengths: tuple[int, ...]
    """Of the recordings."""
    split: Split
    sizes: dict[str, object]


def task_values(experiment: "SeriesExperiment") -> Hashable:
    """An outline may follow the units, as memory capacity's does, but no other model setting."""
    own = [value for name, value in vars(experiment).items() if name not in _MODEL_SECTIONS]
    return experiment.reservoir.units, *own


@cached(LRUCache(256), lambda experiment, tables: (task_values(experiment), *tables), Lock())
def task_of(experiment: "SeriesExperiment", tables: Tables) -> Task:
    outline = experiment.outline(tables)
    key = f"{experiment.model_dump_json(exclude=_MODEL_SECTIONS)} {outline.target_names}"
    lengths, split = _sizes(experiment, outline)
    test_washout = 0 if outline.lengths else _test_washout(split.washout, outline)
    sizes = part_sizes(lengths, split)
    if outline.lengths is None:
        sizes["test_steps"] = split.test - split.validation - test_washout
    return Task(key, outline, lengths, split, dict(sizes))


def _sizes(experiment: "SeriesExperiment", outline: Outline) -> tuple[tuple[int, ...], Split]:
    sizes = (experiment.train_steps, experiment.validation_steps, experiment.test_steps)
    washout = experiment.washout
    if outline.lengths is not None:
        if washout is None:
            washout = usual_washout(outline.lengths) + outline.memory
        return outline.lengths, split_rows(outline.lengths, washout, sizes)
    if washout is None:
        washout = _GENERATED_WASHOUT + outline.memory
    scored = _GENERATED_SCORED + outline.free_run
    train = washout + (sizes[0] or _GENERATED_TRAINING)
    validation = train + (sizes[1] or scored)
    test = _test_washout(washout, outline) + (sizes[2] or scored)
    return (validation, test), Split(washout, train, validation, validation + test)


def _test_washout(washout: int, outline: Outline) -> int:
    return max(washout, _TEST_WARM_UP + outline.memory)


def series_of(
    experiment: "SeriesExperiment", task: Task, seed: TrialSeed, tables: Tables
) -> Series:
    key, outline, lengths, split, _ = task

    def build() -> Series:
        if outline.lengths is None:
            draws = [
                experiment.signals(seed, tables, stream, steps)
                for stream, steps in zip(("data", "test data"), lengths, strict=True)
            ]
            draws[1].targets[: _test_washout(split.washout, outline)] = np.nan
            pairs = zip(*draws, strict=True)
            signals = Signals(*(np.vstack([first[: lengths[0]], test]) for first, test in pairs))
        else:
            signals = experiment.signals(seed, tables, "", 0)
        shared = len(outline.target_names) if outline.horizon else 0
        return prepare(signals, np.cumsum((0, *lengths[:-1])), split, experiment.normalize, shared)

    return remembered((key, seed if outline.lengths is None else None), build)
