"""Connect to a running server, or to a private service inside this process."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from typing import TYPE_CHECKING

from resweep.client.errors import InvalidInputError
from resweep.client.startup import open_store, read_settings, supervisor_errors
from resweep.hangup import interrupt_on_hangup
from resweep.logs import configure_logging

if TYPE_CHECKING:
    from resweep.client.client import Client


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
    They run on a cluster if the settings name one, unless `cluster` is False.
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
    with interrupt_on_hangup(), ExitStack() as stack, supervisor_errors():
        # Workers start first, so that they do their imports while this process does its own.
        wait, local_cpus = None, 0
        if workers and cluster and settings.ray_address:
            from resweep.cluster import supervise_dispatcher

            on_cluster = supervise_dispatcher(settings, settings.ray_address)
            stack.callback(on_cluster.stop)
            wait = on_cluster.wait
        elif workers:
            from resweep_workers.local import start_workers

            if settings.cpus == 0:
                raise InvalidInputError("cpus: a sweep needs at least 1, or a cluster")
            local_cpus = start_workers(settings.cpus)

        from resweep.client.embedded import embedded_client

        if workers:
            import resweep.store.submission  # noqa: F401  On this thread, Ctrl-C can interrupt it.

        database = stack.enter_context(closing(open_store(settings)))
        started: set[str] = set()
        if local_cpus:
            from resweep.dispatch.thread import DispatcherThread

            in_thread = DispatcherThread(database, local_cpus, settings.job_timeout, started)
            stack.callback(in_thread.stop)
            wait = in_thread.wait
        yield stack.enter_context(embedded_client(database, wait, started))
