"""Serve the API on a socket that is already listening."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI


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
                # Longer than clients keep a connection idle, so none sends into a closing one.
                timeout_keep_alive=75,
                timeout_graceful_shutdown=3,
            )
        )
        self._stopping: threading.Event = app.state.stopping

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()  # Event streams would otherwise stay open to the end of their sweep.
        await super().shutdown(sockets)


@contextmanager
def serving_in_background(app: FastAPI, listener: socket.socket) -> Iterator[None]:
    """In a thread, so that it works beside a notebook's event loop and needs no main guard."""
    server = Server(app)
    thread = threading.Thread(target=server.run, args=([listener],), name="api", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
