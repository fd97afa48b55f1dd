"""Keep a process running: a dispatcher, or a node of a cluster."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Protocol

logger = logging.getLogger(__name__)

_FAILED_STARTS = 3
_RETURN_SECONDS = 120
"""How long a process that has been ready may fail to start, as while its head starts again."""
_LONGEST_PAUSE = 5.0
_WATCH_SECONDS = 0.5


class SupervisorError(Exception):
    """A process cannot be started, or cannot be kept running."""


class Process(Protocol):
    def ending(self) -> str | None:
        """Return None while the process can go on, and else what completes "it has …"."""

    def is_ready(self) -> bool:
        """Return whether the process has finished starting."""

    def stop(self) -> None:
        """End the process and all that it has started."""


class Supervised:
    """A process that is started again whenever it ends, until `stop`."""

    def __init__(self, name: str, start: Callable[[], Process], head: str | None = None) -> None:
        """`start` is tried again if it raises OSError. The log names the `head` that is joined."""
        self._name, self._start, self._head = name, start, head
        self._failed_starts = 0
        self._patient_until = 0.0
        self._obstacle: str | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name=name, daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> None:
        """Wait, then raise SupervisorError if the process keeps ending before it is ready."""
        self._stopping.wait(seconds)
        if self._failed_starts >= _FAILED_STARTS and time.monotonic() > self._patient_until:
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
        """Run the process to its end, and return whether it ever was ready."""
        process, was_ready, ending = self._start(), False, None
        self._obstacle = None
        while not self._stopping.wait(_WATCH_SECONDS) and not (ending := process.ending()):
            if not was_ready and process.is_ready():
                was_ready, self._failed_starts = True, 0
                if self._head:
                    logger.info("The %s has joined %s", self._name, self._head)
        process.stop()
        if was_ready:
            self._patient_until = time.monotonic() + _RETURN_SECONDS
        if not self._stopping.is_set():
            logger.warning("The %s has %s; starting it again", self._name, ending)
        return was_ready
