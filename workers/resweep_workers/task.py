"""A worker's two tasks: running a slice of a job, and a health check."""

import gc
import math
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from threading import Lock, Thread
from typing import Any

from cachetools import LRUCache

from resweep_core.caching import forget_data
from resweep_core.datasets.narma import narma
from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Progress, Work, run_slice
from resweep_core.io.table import Table, Tables
from resweep_core.kernels.provenance import describe_environment
from resweep_core.randomness import TrialSeed
from resweep_core.search.parsing import parse_experiment
from resweep_core.search.ranking import loss
from resweep_core.search.space import Space
from resweep_core.search.spec import Spec
from resweep_core.terms import Direction
from resweep_core.transfer import describe_plugins
from resweep_workers.messages import SliceReport, SliceRequest

_KEPT_SECONDS = 30
_open_sweeps: LRUCache[str, tuple[Spec, Tables]] = LRUCache(4)
_last_used: dict[str, float] = {}
_working = Lock()

_KNOWN_GOOD = {
    "kind": "narma",
    "train_steps": 200,
    "validation_steps": 50,
    "test_steps": 50,
    "reservoir": {"units": 16, "density": 0.5},
}


def run_job_slice(
    request: SliceRequest, fetch_dataset: Callable[[Any], bytes]
) -> tuple[SliceReport, list[bytes | None]]:
    """Run a slice whose states are bytes. Return its report and, separately, the large states."""
    began = time.monotonic()
    _prepare()
    from resweep_core.kernels.timing import timing_compilation

    with _working, timing_compilation() as compiling:
        _last_used[request.spec] = began
        spec, tables = _open_sweeps.get(request.spec) or _open_sweep(request, fetch_dataset)
        given = zip(request.trials, request.params, request.states, strict=True)
        space = Space(spec.experiment, [], spec.defaults)
        works = [Work(trial, space.experiment(params), state) for trial, params, state in given]
        progress = run_slice(spec.seed, works, tables, request.seconds)
        _open_sweeps[request.spec], _last_used[request.spec] = (spec, tables), time.monotonic()
    large = take_large_states(progress, request.slots, spec.metric, spec.direction)
    in_slots = [(position, len(state)) for position, state in large.items()]
    environment = describe_environment() | describe_plugins()
    report = SliceReport(progress, time.monotonic() - began, in_slots, environment, sum(compiling))
    return report, [*large.values(), *[None] * (request.slots - len(large))]


def take_large_states(
    progress: Sequence[Progress], slots: int, metric: str, direction: Direction
) -> dict[int, bytes]:
    """Move states out of `progress` into so many slots, and return them by position.

    Unfinished trials come first, and then the best. The other finished ones lose their states.
    """

    def priority(position: int) -> float:
        outcome = progress[position].outcome
        return loss(outcome.metrics.get(metric), direction) if outcome else -math.inf

    states = {at: each.state for at, each in enumerate(progress) if each.state is not None}
    chosen = sorted(states, key=priority)[:slots]
    for position in states if slots else ():
        if progress[position].outcome or position in chosen:
            progress[position].state = None
    return {position: states[position] for position in chosen}


def check_worker(train: bool) -> None:
    """Raise unless this worker can be given jobs. `train` also runs a trial that cannot fail."""
    _prepare()
    if train:
        experiment = parse_experiment(_KNOWN_GOOD)
        request = TrialRequest(0, 0, experiment.plan({}).steps)
        [progress] = run_slice(0, [Work(request, experiment)], {})
        if progress.outcome and progress.outcome.status != "completed":
            raise RuntimeError(progress.outcome.reason)


@cache
def _prepare() -> None:
    run_slice(0, [], {})
    # Load numba and a first kernel now, to save the first slice half a second.
    narma(TrialSeed(0), "warm-up", steps=1)
    import_module("resweep_core.kinds.series.trial")
    gc.freeze()
    Thread(target=_forget_periodically, daemon=True).start()


def forget_idle_sweeps(seconds: float) -> None:
    """Drop the data of sweeps unused for so long, since a worker is not told of a deletion."""
    with _working:
        for key, used in list(_last_used.items()):
            if time.monotonic() - used >= seconds:
                del _last_used[key]
                _open_sweeps.pop(key, None)
                forget_data()


def _forget_periodically() -> None:
    while True:
        time.sleep(_KEPT_SECONDS / 3)
        forget_idle_sweeps(_KEPT_SECONDS)


def _open_sweep(request: SliceRequest, fetch: Callable[[Any], bytes]) -> tuple[Spec, Tables]:
    tables = {id: Table.from_bytes(fetch(reference)) for id, reference in request.datasets.items()}
    return Spec.model_validate_json(request.spec), tables
