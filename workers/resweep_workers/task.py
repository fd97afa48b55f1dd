"""The two things that a worker is asked to do: run a slice, and show that it is well."""

import gc
import time
from functools import cache
from typing import Any

import ray
from cachetools import LRUCache, cached

from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Work, run_slice
from resweep_core.io.table import Table, Tables
from resweep_core.search.decide import Search
from resweep_core.search.parsing import parse_experiment
from resweep_core.search.spec import Spec
from resweep_workers.messages import BUILD, SliceReport, SliceRequest, State

_FETCH_SECONDS = 15
_KNOWN_GOOD = {
    "kind": "narma",
    "train_steps": 200,
    "validation_steps": 50,
    "test_steps": 50,
    "reservoir": {"units": 16, "density": 0.5},
}


def run_job_slice(version: str, sent: SliceRequest) -> Any:
    """The report, followed by the large states: as results, they outlive this worker."""
    began = time.monotonic()
    _prepare(version)
    spec, search, tables = _open_sweep(sent)
    states = _fetch(sent.states)
    works = [
        Work(request, search.experiment(params), state)
        for request, params, state in zip(sent.requests, sent.params, states, strict=True)
    ]
    progress = run_slice(spec.seed, works, tables, sent.seconds)
    large = [progress[position].state for position in sent.large]
    for position in sent.large:
        # Empty bytes tell the dispatcher that there is a state, and that it travels apart.
        progress[position].state = progress[position].state and b""
    report = SliceReport(progress, time.monotonic() - began, [len(state or b"") for state in large])
    return (report, *large) if large else report


def check_worker(version: str, train: bool) -> None:
    """Raise unless this worker can be given jobs. `train` also runs a trial that cannot fail."""
    _prepare(version)
    if train:
        experiment = parse_experiment(_KNOWN_GOOD)
        request = TrialRequest(0, 0, experiment.plan({}).steps)
        [progress] = run_slice(0, [Work(request, experiment)], {})
        if progress.outcome and progress.outcome.status != "completed":
            raise RuntimeError(progress.outcome.reason)


@cache
def _prepare(version: str) -> None:
    """`version` is the dispatcher's BUILD, or its VERSION if no more is to be compared."""
    parts = (f"resweep {build}".split(", ") for build in (BUILD, version))
    if differing := [pair for pair in zip(*parts, strict=False) if pair[0] != pair[1]]:
        own, wanted = (", ".join(side) for side in zip(*differing, strict=True))
        raise RuntimeError(f"it runs {own}, and the dispatcher runs {wanted}")
    run_slice(0, [], {})
    gc.freeze()


@cached(LRUCache(4), key=lambda sent: sent.spec)
def _open_sweep(sent: SliceRequest) -> tuple[Spec, Search, Tables]:
    spec = Spec.model_validate_json(sent.spec)
    tables = {id: Table.from_bytes(ray.get(ref)) for id, ref in sent.datasets.items()}
    return spec, Search(spec, tables), tables


def _fetch(states: list[State | None]) -> list[bytes | None]:
    """A state that is lost, or on a machine that does not answer, is replayed from its seed."""
    stored = [state for state in states if isinstance(state, ray.ObjectRef)]
    if not stored:
        return states
    arrived = set(ray.wait(stored, num_returns=len(stored), timeout=_FETCH_SECONDS)[0])

    def content(state: State | None) -> bytes | None:
        if not isinstance(state, ray.ObjectRef):
            return state
        try:
            return ray.get(state) if state in arrived else None
        except ray.exceptions.RayError:
            return None

    return [content(state) for state in states]
