"""Dependencies that several routes share."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated, TypeVar

from anyio import to_thread
from fastapi import Depends, Query, Request

from resweep.store.database import Database
from resweep.store.paging import Window
from resweep_core.errors import InputError

Result = TypeVar("Result")

MAX_NUMBER = 2**31 - 1
"""The largest number of a candidate or a trial."""


async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _window(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> Window:
    return Window(limit, cursor)


Store = Annotated[Database, Depends(_database)]
Paged = Annotated[Window, Depends(_window)]


async def no_unknown_parameter(request: Request) -> None:
    """Refuse unknown query parameters, since a misspelt filter would silently match all rows."""
    known, pending = [], [request.scope["route"].dependant]
    for dependant in pending:
        known += [parameter.alias for parameter in dependant.query_params]
        pending += dependant.dependencies
    for name in request.query_params:
        if name not in known:
            raise InputError(f"this route's parameters are: {', '.join(known) or 'none'}", name)


async def wake_dispatcher(request: Request) -> AsyncIterator[None]:
    """Once a request has changed a sweep, have the dispatcher look before its next poll."""
    yield
    if request.method != "GET":
        request.app.state.notices.wake_dispatcher()


async def heavy(request: Request, work: Callable[[], Result]) -> Result:
    """Run slow or memory-hungry work in a small pool of its own, so that queries never wait."""
    return await to_thread.run_sync(work, limiter=request.app.state.heavy_work)
