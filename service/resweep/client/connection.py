"""Connect to a running server, or to a private service inside this process."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache, partial
from os import PathLike
from typing import TYPE_CHECKING

from resweep.client.errors import InvalidInputError
from resweep.client.startup import open_store, read_settings, supervisor_errors
from resweep.hangup import interrupt_on_hangup
from resweep.logs import configure_logging
from resweep.settings import Settings

if TYPE_CHECKING:
    from resweep.client.client import Client
    from resweep.client.embedded import Wait
    from resweep.store.database import Database


@contextmanager
def connect(
    server: str | None = None,
    *,
    home: str | PathLike[str] | None = None,
    cpus: int | None = None,
    workers: bool = False,
    cluster: bool = True,
) -> Iterator["Client"]:
    """Yield a client of `server`, or without one a client of the sweeps in `home`.

    A home is served on a free loopback port with a random token, for as long as the block lasts.
    With `workers` the sweeps that the client starts run too, and are paused if it ends first.
    They run on a cluster if the settings name one, unless `cluster` is False. Without `workers`,
    none start until a trace needs them.
    """
    if server:
        from resweep.client.client import Client

        with Client(server, home=home) as client:
            yield client
        return
    log_level = os.environ.get("RESWEEP_LOG_LEVEL")
    settings = read_settings(home=home, cpus=cpus, log_level=log_level or "WARNING")
    if log_level:
        configure_logging(settings.log_level)
    if not cluster:
        settings = settings.model_copy(update={"ray_address": None})
    with interrupt_on_hangup(), ExitStack() as stack, supervisor_errors():
        # Workers start first, so that they do their imports while this process does its own.
        dispatching = stack.enter_context(ExitStack())
        on_start: list[Callable[[str], object]] = []
        start_workers = partial(_start_workers, settings, dispatching, on_start)
        dispatch = start_workers() if workers else None

        from resweep.client.embedded import embedded_client

        if workers:
            import resweep.store.submission  # noqa: F401  On this thread, Ctrl-C can interrupt it.

        database = stack.enter_context(closing(open_store(settings)))
        stack.callback(dispatching.close)  # It stops before the database is closed.
        wait = dispatch(database) if dispatch else None
        wait_for_trace = cache(lambda: wait or start_workers()(database))
        yield stack.enter_context(embedded_client(database, wait, wait_for_trace, on_start))


def _start_workers(
    settings: Settings, stack: ExitStack, on_start: list[Callable[[str], object]]
) -> Callable[["Database"], "Wait"]:
    """Start workers, and return a function that sets them to work until the stack closes.

    They run only the sweeps whose ids are given to the function that is added to `on_start`.
    """
    if settings.ray_address:
        from resweep.cluster import supervise_dispatcher
        from resweep.dispatch.own_sweeps import shared_list

        path, add = stack.enter_context(shared_list())
        on_start.append(add)
        on_cluster = supervise_dispatcher(settings, settings.ray_address, path)
        stack.callback(on_cluster.stop)
        return lambda _: on_cluster.wait
    from resweep_workers.local import start_workers

    if settings.cpus == 0:
        raise InvalidInputError("cpus: a sweep needs at least 1, or a cluster")
    cpus = start_workers(settings.cpus, settings.memory)
    only: set[str] = set()
    on_start.append(only.add)

    def dispatch(database: "Database") -> "Wait":
        from resweep.dispatch.thread import DispatcherThread

        in_thread = DispatcherThread(database, cpus, settings, only)
        stack.callback(in_thread.stop)
        return in_thread.wait

    return dispatch
