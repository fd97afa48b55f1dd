"""The route behind the dashboard's charts and `resweep plot`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from resweep.api.dependencies import Store
from resweep.api.problems import documented
from resweep.store.sweeps import read_sweep
from resweep.views.chart import View, ViewOptions
from resweep.views.names import ViewName
from resweep.views.source import Source

router = APIRouter(prefix="/v1/sweeps/{sweep_id}", tags=["results"])


@router.get(
    "/views/{name}",
    response_model=View,
    responses={202: {"description": "A worker is replaying a trial: ask again"}}
    | documented(404, 409),
)
def read_view(
    request: Request,
    store: Store,
    sweep_id: str,
    name: ViewName,
    options: Annotated[ViewOptions, Query()],
) -> View | Response:
    """Return charts of the sweep, ready to draw. While it runs they may be two seconds old."""
    from resweep.views.catalogue import build_view  # Most commands draw nothing.

    source = Source(store, request.app.state.query_cache, read_sweep(store, sweep_id), options)
    return build_view(name, source) or Response(status_code=202, headers={"Retry-After": "1"})
