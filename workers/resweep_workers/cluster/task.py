"""The worker's tasks as Ray runs them, with datasets and large states in the object store."""

from dataclasses import replace
from typing import Any

import ray

from resweep_workers import task
from resweep_workers.cluster.build import check_build
from resweep_workers.messages import SliceRequest, State

_FETCH_SECONDS = 15


def run_job_slice(build: tuple[str, ...], request: SliceRequest) -> Any:
    """Return the report and then each large state, so that the states outlive this worker."""
    check_build(build)
    fetched = replace(request, states=fetch_states(request.states))
    report, large_states = task.run_job_slice(fetched, ray.get)
    return (report, *large_states) if large_states else report


def check_worker(build: tuple[str, ...], train: bool) -> None:
    check_build(build)
    task.check_worker(train)


def fetch_states(states: list[State | None]) -> list[bytes | None]:
    """Replace references by their bytes. A state that is lost becomes None, and is replayed."""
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
