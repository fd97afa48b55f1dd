"""A sweep's progress as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from functools import partial

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import State

from resweep.api.dependencies import Store
from resweep.api.problems import documented
from resweep.results import ENDED, Sweep
from resweep.store.database import Database
from resweep.store.errors import MissingError, StoreError
from resweep.store.sweeps import read_status, read_sweep

router = APIRouter(prefix="/v1/sweeps", tags=["sweeps"])

_MEDIA_TYPE = "text/event-stream"
_POLL_SECONDS = 0.1
_POLLS_PER_REPORT = 5
_EVENT = {
    "type": "object",
    "properties": {
        "event": {"enum": ["progress", "end"]},
        "data": {
            "type": "string",
            "contentMediaType": "application/json",
            "contentSchema": {"$ref": "#/components/schemas/Sweep"},
        },
    },
}


@router.get(
    "/{sweep_id}/events",
    response_class=StreamingResponse,
    responses={
        200: {"content": {_MEDIA_TYPE: {"itemSchema": _EVENT}}},
        **documented(404),
    },
)
def follow_sweep(request: Request, store: Store, sweep_id: str) -> StreamingResponse:
    """Stream the sweep as `progress` events, twice a second, and then as one `end` event."""
    events = _events(store, read_sweep(store, sweep_id), request.app.state)
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, headers=headers, media_type=_MEDIA_TYPE)


async def _events(store: Database, sweep: Sweep, state: State) -> AsyncIterator[str]:
    ended, listening = asyncio.Event(), ExitStack()
    notify = partial(asyncio.get_running_loop().call_soon_threadsafe, ended.set)
    listening.enter_context(state.notices.listening(sweep.id, notify))
    state.open_streams += 1
    try:
        while sweep.status not in ENDED:
            yield _event("progress", sweep)
            for _ in range(_POLLS_PER_REPORT):
                # With many streams open, each polls less often, to leave the CPUs to the workers.
                pause = _POLL_SECONDS * min(10, max(1, state.open_streams / 4))
                with suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), pause)
                    ended.clear()
                    break
                if state.stopping.is_set():
                    return
                if await run_in_threadpool(read_status, store, sweep.id) != sweep.status:
                    break
            sweep = await run_in_threadpool(read_sweep, store, sweep.id)
        yield _event("end", sweep)
    except (MissingError, StoreError):
        return  # A client that connects again is told the cause.
    finally:
        state.open_streams -= 1
        listening.close()


def _event(name: str, sweep: Sweep) -> str:
    # As ASCII, since some clients break lines at Unicode's separators too.
    return f"event: {name}\ndata: {sweep.model_dump_json(ensure_ascii=True)}\n\n"
