"""Keep a dispatcher, or a machine of a cluster, running. Nothing here imports Ray."""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from resweep_workers.keeper import READY_FILE, Kept, Scratch
from resweep_workers.launch import SILENCE_SECONDS

logger = logging.getLogger(__name__)

_FAILED_STARTS = 3
_LONGEST_PAUSE = 5.0
_WATCH_SECONDS = 0.5


class SupervisorError(Exception):
    """A process cannot be started, or cannot be kept running."""


class _Line:
    """To the head. Ray is slow to find that a head is new, or has given this machine up."""

    def __init__(self, head: str) -> None:
        host, _, port = head.rpartition(":")
        try:
            self._address = socket.gethostbyname(host), int(port)
            self._knock()
        except OSError as error:  # Ray would wait for minutes, and say little.
            raise OSError(f"no head answers at {head} ({error})") from error
        if self._is_web_server():
            raise OSError(
                f"{head} is a web server, such as the API, and not a head: "
                "the head's port is 6379 unless its --ray-port says otherwise"
            )

    def is_lost(self) -> bool:
        try:
            self._knock()
        except ConnectionRefusedError:
            return True
        except OSError:
            return time.monotonic() - self._heard_at > SILENCE_SECONDS
        return False

    def _knock(self) -> None:
        socket.create_connection(self._address, timeout=1.5).close()
        self._heard_at = time.monotonic()

    def _is_web_server(self) -> bool:
        with suppress(OSError), socket.create_connection(self._address, timeout=1.5) as line:
            line.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            return line.recv(5) == b"HTTP/"
        return False


class Supervised:
    """A process that is started again whenever it ends, and that never outlives this one."""

    def __init__(
        self, name: str, start: Callable[[Scratch], Kept], head: str | None = None
    ) -> None:
        """With a `head` to depend on, it waits for that to answer, and ends when that ends."""
        self._name, self._start, self._head = name, start, head
        self._kept: Kept | None = None
        self._failed_starts = 0
        self._obstacle: str | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name=name, daemon=True)
        self._thread.start()

    @property
    def pid(self) -> int | None:
        return self._kept.pid if self._kept else None

    def check(self) -> None:
        """Raises SupervisorError while the process keeps ending before it is ready."""
        if self._failed_starts >= _FAILED_STARTS:
            cause = self._obstacle or "its messages say why"
            raise SupervisorError(f"the {self._name} cannot start: {cause}")

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            try:
                self._failed_starts = 0 if self._run_once() else self._failed_starts + 1
                pause = min(_LONGEST_PAUSE, 0.5 * self._failed_starts)
            except OSError as error:
                if str(error) != self._obstacle:
                    logger.warning("The %s cannot start yet: %s", self._name, error)
                self._failed_starts += 1
                # Nothing was started, so trying again is cheap.
                self._obstacle, pause = str(error), _WATCH_SECONDS
            self._stopping.wait(pause)

    def _run_once(self) -> bool:
        line = _Line(self._head) if self._head else None
        scratch, was_ready = Scratch(), False
        try:
            kept = self._kept = self._start(scratch)
        except OSError:
            scratch.remove()
            raise
        self._obstacle = None
        while (status := kept.poll()) is None and not self._stopping.wait(_WATCH_SECONDS):
            if not was_ready and (scratch.path / READY_FILE).exists():
                was_ready, self._failed_starts = True, 0
                if self._head:
                    logger.info("The %s has joined %s", self._name, self._head)
            if line and line.is_lost():
                break
        kept.stop()
        if not self._stopping.is_set():
            ending = "lost its head" if status is None else f"ended with status {status}"
            logger.warning("The %s has %s; starting it again", self._name, ending)
        return was_ready
