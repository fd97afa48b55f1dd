"""Serve the API on a socket that is already listening."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

_GRACE_SECONDS = 3


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                log_level="warning",
                access_log=False,
                lifespan="off",
                ws="none",
                # Longer than clients' idle timeouts, so that none uses a closing connection.
                timeout_keep_alive=75,
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
        )
        self._stopping: threading.Event = app.state.stopping

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()  # Event streams would otherwise stay open to the end of their sweep.
        await super().shutdown(sockets)


class _BackgroundServer(Server):
    """A server that stops as soon as its requests end. uvicorn's own timers would add 0.2 s."""

    def __init__(self, app: FastAPI) -> None:
        super().__init__(app)
        self.stop_request: Future[None] = Future()

    async def main_loop(self) -> None:
        await asyncio.wrap_future(self.stop_request)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        for server in self.servers:
            server.close()
        for connection in list(self.server_state.connections):
            connection.shutdown()
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=_GRACE_SECONDS)


@contextmanager
def serving_in_background(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    """Serve from a thread, which also works beside a notebook's event loop."""
    server = _BackgroundServer(app)
    thread = threading.Thread(target=server.run, args=([listener],), name="api", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.stop_request.set_result(None)
        thread.join()
