"""Routes that read a sweep's results."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from resweep.api.dependencies import MAX_NUMBER, Paged, Store
from resweep.api.problems import documented
from resweep.results import Best, Candidate, CandidateStatus, Page, Trial, TrialStatus
from resweep.store import candidates, filters
from resweep.store.trace_requests import request_trace
from resweep_core.terms import Part
from resweep_core.trace import Trace

router = APIRouter(prefix="/v1/sweeps/{sweep_id}", tags=["results"], responses=documented(404))

CandidateId = Annotated[int, Path(ge=0, le=MAX_NUMBER)]
Where = Annotated[
    tuple[str, ...],
    Query(max_length=50, description="Conditions such as `reservoir.units>=100`; all must hold."),
]
Sort = Annotated[
    str,
    Query(description="A field, a parameter or `metrics.NAME`. A leading `-` reverses the order."),
]


@router.get("/candidates")
def list_candidates(
    store: Store,
    sweep_id: str,
    window: Paged,
    status: Annotated[tuple[CandidateStatus, ...], Query()] = (),
    where: Where = (),
    sort: Sort = "rank",
) -> Page[Candidate]:
    """List candidates, by default best first: by the stage reached, then score, then number."""
    query = filters.Query(sort, status, where)
    return candidates.list_candidates(store, sweep_id, query, window)


@router.get("/candidates/{candidate_id}")
def read_candidate(store: Store, sweep_id: str, candidate_id: CandidateId) -> Candidate:
    return candidates.read_candidate(store, sweep_id, candidate_id)


@router.get(
    "/candidates/{candidate_id}/trace",
    response_model=Trace,
    responses={202: {"description": "A worker is replaying the trial: ask again"}}
    | documented(409),
)
def read_trace(
    store: Store,
    sweep_id: str,
    candidate_id: CandidateId,
    trial: Annotated[int, Query(ge=0, le=MAX_NUMBER)] = 0,
    part: Part = "validation",
) -> Trace | Response:
    """Show what one trial does over time, replayed from its seed as far as it was trained."""
    trace = request_trace(store, sweep_id, candidate_id, trial, part)
    return trace or Response(status_code=202, headers={"Retry-After": "1"})


@router.get("/trials")
def list_trials(
    store: Store,
    sweep_id: str,
    window: Paged,
    candidate: Annotated[int | None, Query(ge=0, le=MAX_NUMBER)] = None,
    status: Annotated[tuple[TrialStatus, ...], Query()] = (),
    where: Where = (),
    sort: Sort = "candidate",
) -> Page[Trial]:
    """List each trial that has a result, as of its latest stage."""
    where = where if candidate is None else (*where, f"candidate={candidate}")
    return candidates.list_trials(store, sweep_id, filters.Query(sort, status, where), window)


@router.get("/best")
def read_best(store: Store, sweep_id: str) -> Best:
    """Show the best candidate so far. Once the sweep has succeeded, that is the winner."""
    return candidates.read_best(store, sweep_id)
