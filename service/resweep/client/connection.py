"""A client of a running server, or of a private service inside this process."""

import math
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from os import PathLike

from resweep.addresses import listen, url_of
from resweep.client.client import Client
from resweep.client.errors import InvalidInputError, ResweepError
from resweep.client.startup import open_store, read_settings, supervisor_errors
from resweep.parts import supervised_dispatcher
from resweep.results import Sweep
from resweep.supervisor import Supervised


@contextmanager
def connect(
    server: str | None = None,
    *,
    home: str | PathLike[str] | None = None,
    cpus: int | None = None,
    workers: bool = False,
) -> Iterator[Client]:
    """A client of `server`, or without one of the sweeps in `home`.

    The latter is served on a free loopback port with a random token, for as long as the block
    lasts. With `workers` its sweeps run too, and those that it leaves unfinished are paused.
    """
    if server:
        with Client(server) as client:
            yield client
        return
    log_level = os.environ.get("RESWEEP_LOG_LEVEL") or "WARNING"
    settings = read_settings(home=home, cpus=cpus, log_level=log_level)
    if workers and settings.cpus == 0 and settings.ray_address is None:
        raise InvalidInputError("cpus: a sweep needs at least 1, or a cluster")
    with ExitStack() as stack, supervisor_errors():
        # First, so that Ray starts while the rest is imported.
        dispatcher = stack.enter_context(supervised_dispatcher(settings)) if workers else None

        from resweep.api.app import create_app
        from resweep.api.server import serving_in_background

        if workers:
            import resweep.store.submission  # noqa: F401  Here, where an interrupt stops it.

        database = stack.enter_context(closing(open_store(settings)))
        listener = stack.enter_context(listen("127.0.0.1", 0))
        token = secrets.token_urlsafe()
        stack.enter_context(serving_in_background(create_app(database, token), listener))
        yield stack.enter_context(_EmbeddedClient(url_of(listener), token, dispatcher))


class _EmbeddedClient(Client):
    def __init__(self, url: str, token: str, dispatcher: Supervised | None) -> None:
        # A first submission or prediction may compile kernels, and nothing here can be cut off.
        super().__init__(url, token, timeout=600, retries=1)
        self._dispatcher = dispatcher
        self._started: list[Sweep] = []

    def resume(self, sweep: Sweep | str) -> Sweep:
        return self._own(super().resume(sweep))

    def watch(self, sweep: Sweep | str, *, timeout: float = math.inf) -> Iterator[Sweep]:
        for update in super().watch(sweep, timeout=timeout):
            if self._dispatcher:
                self._dispatcher.check()
            yield update

    def close(self) -> None:
        """Left running, a sweep would take CPUs from the next one in this home."""
        for sweep in self._started:
            with suppress(ResweepError):
                self.pause(sweep)
        super().close()

    def _start(self, spec: bytes, key: str) -> Sweep:
        try:
            return self._own(super()._start(spec, key))
        except KeyboardInterrupt:
            # The request goes on without us. Its key finds the sweep, which `close` then pauses.
            with suppress(ResweepError):
                self._own(super()._start(spec, key))
            raise

    def _own(self, sweep: Sweep) -> Sweep:
        if self._dispatcher:
            self._started.append(sweep)
        return sweep
