"""Routes that start, read, pause, resume, cancel and delete sweeps."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Response

from resweep.api import bodies
from resweep.api.dependencies import Paged, Store, wake_dispatcher
from resweep.api.problems import documented
from resweep.results import Page, Sweep, SweepStatus, Widening
from resweep.store import sweeps

router = APIRouter(prefix="/v1/sweeps", tags=["sweeps"], dependencies=[Depends(wake_dispatcher)])

_SPEC = {"$ref": "#/components/schemas/Spec"}
_CHANGES = {"type": "object", "description": "The top-level fields of the spec that change."}
_Key = Annotated[str | None, Header(alias="Idempotency-Key", min_length=1, max_length=255)]


@router.post(
    "",
    status_code=201,
    responses=documented(409, 413),
    openapi_extra=bodies.described({"application/json": _SPEC, "application/yaml": _SPEC}),
)
def submit_sweep(
    store: Store,
    response: Response,
    document: Annotated[Any, Depends(bodies.spec_document)],
    idempotency_key: _Key = None,
) -> Sweep:
    """Store a spec as a sweep. A key that was seen before gets the sweep that it started."""
    from resweep.store.submission import submit  # Reading sweeps needs none of the kinds.

    sweep = submit(store, document, idempotency_key)
    response.headers["Location"] = f"/v1/sweeps/{sweep.id}"
    return sweep


@router.post(
    "/{sweep_id}/extend",
    status_code=201,
    responses=documented(404, 409, 413),
    openapi_extra=bodies.described({"application/json": _CHANGES, "application/yaml": _CHANGES}),
)
def extend_sweep(
    store: Store,
    response: Response,
    sweep_id: str,
    changes: Annotated[Any, Depends(bodies.spec_document)],
    idempotency_key: _Key = None,
) -> Sweep:
    """Start a new sweep from the trials of one that has ended, with some fields changed."""
    from resweep.store.extending import extend

    sweep = extend(store, sweep_id, changes, idempotency_key)
    response.headers["Location"] = f"/v1/sweeps/{sweep.id}"
    return sweep


@router.get("/{sweep_id}/widening", responses=documented(404))
def read_widening(store: Store, sweep_id: str) -> Widening:
    """Give the changes that widen each range at whose edge a winner lies, for `extend`."""
    from resweep.views.widening import widening

    return widening(store, sweeps.read_sweep(store, sweep_id))


@router.get("")
def list_sweeps(
    store: Store, window: Paged, status: Annotated[tuple[SweepStatus, ...], Query()] = ()
) -> Page[Sweep]:
    """List sweeps, newest first."""
    return sweeps.list_sweeps(store, status, window)


@router.get("/{sweep_id}", responses=documented(404))
def read_sweep(store: Store, sweep_id: str) -> Sweep:
    return sweeps.read_sweep(store, sweep_id)


@router.delete("/{sweep_id}", status_code=204, responses=documented(404, 409))
def delete_sweep(store: Store, sweep_id: str) -> None:
    """Stop the sweep if it is running, and remove it with its results and its model."""
    sweeps.delete(store, sweep_id)


@router.post("/{sweep_id}/cancel", responses=documented(404, 409))
def cancel_sweep(store: Store, sweep_id: str) -> Sweep:
    """End the sweep permanently. Finished results are kept."""
    return sweeps.cancel(store, sweep_id)


@router.post("/{sweep_id}/pause", responses=documented(404, 409))
def pause_sweep(store: Store, sweep_id: str) -> Sweep:
    """Free the sweep's CPUs. Pausing does not change its results."""
    return sweeps.pause(store, sweep_id)


@router.post("/{sweep_id}/resume", responses=documented(404, 409))
def resume_sweep(store: Store, sweep_id: str) -> Sweep:
    return sweeps.resume(store, sweep_id)
