"""The interface between the dispatcher and its workers, whether local or on a cluster."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any, Protocol

from resweep_workers.messages import SliceRequest, State

Inbox = SimpleQueue[Callable[[], None]]
"""Actions that other threads hand to the dispatcher's main loop."""


class NoRoomError(Exception):
    """The object store cannot take a dataset for now."""


@dataclass(frozen=True)
class Machine:
    id: str
    host: str
    address: str
    cpus: int
    memory_bytes: int
    store_bytes: int
    """Memory for large training states and shared datasets, beside `memory_bytes`."""


@dataclass(eq=False)
class Call:
    """A task that was sent to a worker. It has a result or an error once its callback runs."""

    kill: Callable[[], None]
    """Ends the task by killing its worker, since a compiled loop cannot be interrupted."""
    result: Any = None
    large_states: list[State] = field(default_factory=list)
    error: str | None = None
    node_was_lost: bool = False
    sent_at: float = field(default_factory=time.monotonic)


Callback = Callable[[Call], None]


class Link(Protocol):
    """A connection to workers. It puts the callback of each finished call in `inbox`."""

    inbox: Inbox

    def machines(self) -> list[Machine]:
        """Return the machines that are alive."""

    def share(self, id: str, content: Callable[[], bytes]) -> Any:
        """Return a reference to a dataset, for a SliceRequest.

        Raises NoRoomError, but not for a dataset that was shared since the last `machines`.
        """

    def run(
        self, machine: Machine, request: SliceRequest, memory: int, then: Callback, cpus: int = 1
    ) -> Call:
        """Run a slice once a CPU is free. With `cpus=0` it starts at once, on an extra worker."""

    def check(self, machine: Machine, train: bool, then: Callback) -> Call:
        """Run `check_worker` on one of the machine's workers."""
