"""Notices between an API and the dispatcher that it started, which spare both a wait.

They only say when to look at the database. Both sides poll it too, so a lost notice does no harm.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Notices:
    def __init__(self) -> None:
        self.wake_dispatcher: Callable[[], None] = lambda: None
        self._listeners: dict[Callable[[], object], str] = {}

    @contextmanager
    def listening(self, sweep_id: str, listener: Callable[[], object]) -> Iterator[None]:
        """Within the block, have `listener` called on another thread when the sweep ends."""
        self._listeners[listener] = sweep_id
        try:
            yield
        finally:
            del self._listeners[listener]

    def announce_end(self, sweep_id: str) -> None:
        for listener, awaited in self._listeners.copy().items():
            if awaited == sweep_id:
                listener()
