"""A private API inside this process, and its client."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import product

from resweep.addresses import listen, url_of
from resweep.api.app import create_app
from resweep.api.server import serving_in_background
from resweep.client.client import Client
from resweep.client.errors import InvalidInputError, ResweepError
from resweep.results import ENDED, Sweep
from resweep.store.database import Database

_REPORT_SECONDS = 0.5

Wait = Callable[[float], None]
"""Waits for at most so many seconds on a dispatcher, and raises if that cannot run sweeps."""
OnStart = Sequence[Callable[[str], object]]


@contextmanager
def embedded_client(
    database: Database, wait: Wait | None, wait_for_trace: Callable[[], Wait], on_start: OnStart
) -> Iterator[Client]:
    """Serve the database on loopback. `wait` is given if the caller has started a dispatcher.

    The ids of the sweeps that the client then starts or resumes are given to each of `on_start`.
    `wait_for_trace` starts a dispatcher if there is none yet.
    """
    token = secrets.token_urlsafe()
    with (
        listen("127.0.0.1", 0) as listener,
        serving_in_background(create_app(database, token), listener),
        _EmbeddedClient(
            url_of(listener), token, database, wait, wait_for_trace, on_start
        ) as client,
    ):
        yield client


class _EmbeddedClient(Client):
    def __init__(
        self,
        url: str,
        token: str,
        database: Database,
        wait: Wait | None,
        wait_for_trace: Callable[[], Wait],
        on_start: OnStart,
    ) -> None:
        # A first prediction may compile kernels, and a loopback connection is never cut off.
        super().__init__(url, token, timeout=600, retries=1)
        self._database, self._wait = database, wait
        self._wait_for_trace, self._on_start = wait_for_trace, on_start
        self._started: set[str] = set()

    def resume(self, sweep: Sweep | str) -> Sweep:
        from resweep.store.compatibility import requirements_of
        from resweep_core.registry import describe_unmet

        found = self.sweep(sweep)
        lack = describe_unmet(requirements_of(self._database, found.id))
        if lack and self._wait and found.status not in ENDED:  # It would wait for ever.
            raise InvalidInputError(f"sweep {found.id} needs {lack}")
        return self._remember(super().resume(sweep))

    def close(self) -> None:
        """Pause the sweeps that this client started, since nothing is left to run them."""
        for sweep in self._started:
            with suppress(ResweepError):
                self.pause(sweep)
        super().close()

    def _start(self, path: str, spec: bytes, key: str) -> Sweep:
        try:
            return self._remember(super()._start(path, spec, key))
        except KeyboardInterrupt:
            # The API still stores the sweep. Sending its key again finds it, for `close` to pause.
            with suppress(ResweepError):
                self._remember(super()._start(path, spec, key))
            raise

    def _events(self, sweep: Sweep | str) -> Iterator[Sweep]:
        """The dispatcher knows of a sweep's end sooner than the event stream, which polls."""
        while self._wait:
            self._wait(_REPORT_SECONDS)
            yield self.sweep(sweep)
        yield from super()._events(sweep)

    def _wait_for_replay(self) -> None:
        self._wait_for_trace()(_REPORT_SECONDS)

    def _remember(self, sweep: Sweep) -> Sweep:
        if self._wait:
            self._started.add(sweep.id)
            ids = [sweep.id, *(cell.id for cell in (self.cells(sweep) if sweep.compare else ()))]
            for notify, id in product(self._on_start, ids):
                notify(id)
        return sweep
