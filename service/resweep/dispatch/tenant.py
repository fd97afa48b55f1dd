"""What the scheduler shares the cluster between: sweeps, and replays for traces."""

import itertools
import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from resweep.dispatch.nodes import Node
from resweep.store.database import Database
from resweep.store.datasets import load_table
from resweep.store.leases import Lease
from resweep.store.records import JobRow, Tally
from resweep_core.execution import batching
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.kinds.base import Plan
from resweep_core.search.decide import Search
from resweep_core.search.spec import Spec


@dataclass(frozen=True, eq=False)
class Failure:
    node: Node
    reason: str
    crashed: bool
    """The whole slice was lost, where otherwise single requests raised."""
    blamed: bool
    """It is known which requests caused it, if any did."""


@dataclass(eq=False)
class Job:
    id: int
    attempt: int
    requests: list[TrialRequest]
    failures: tuple[Failure, ...] = ()
    times_late: int = 0
    overruns: int = 0
    """Slices in a row that took far longer than asked, and finished nothing."""
    least_slice: float = 0.0
    awaits_node: bool = False

    @property
    def row(self) -> JobRow:
        return JobRow(self.id, self.attempt, self.requests)


class Context:
    """A spec with its datasets and its search."""

    def __init__(self, database: Database, document: dict[str, Any]) -> None:
        self.text = json.dumps(document)
        self.spec = Spec.model_validate(document)
        self.tables = {id: load_table(database, id) for id in self.spec.datasets}
        self.search = Search(self.spec, self.tables)


class Tenant(ABC):
    """Its slow part, `think`, runs on another thread, while the main loop leaves it alone."""

    context: Context

    def __init__(self, database: Database, lease: Lease, owner: str) -> None:
        self.database, self.lease = database, lease
        self.owner = owner
        """Its name in the cache of states."""
        self.waiting: deque[Job] = deque()
        self.plans: dict[int, Plan] = {}
        self.tally = Tally()
        self.job_ids = itertools.count()
        self.in_flight = 0
        self.served = 0.0
        """Worker seconds, counted from the level of the others when it came."""
        self.longest_slice = 0.0
        self.thinking = False
        self.done = False

    @property
    def is_searching(self) -> bool:
        """Whether its training counts as the search's."""
        return False

    def memory_bytes(self, job: Job) -> int:
        return batching.memory_bytes([self.plans[request.candidate] for request in job.requests])

    @abstractmethod
    def params(self, candidate: int) -> dict[str, Any]: ...

    @abstractmethod
    def settle(
        self, job: Job, outcomes: Sequence[tuple[TrialRequest, Outcome]], rest: Sequence[Job]
    ) -> None:
        """The job has ended with these outcomes, and `rest` holds its other requests."""

    @abstractmethod
    def save(self, running: Iterable[Job]) -> None:
        """Store what has been settled. `running` are its jobs that have been out for a while."""

    @property
    @abstractmethod
    def must_think(self) -> bool:
        """Whether it needs `think` to go on, and none of the jobs that it still has."""

    @abstractmethod
    def think(self, cpus: int, bytes_per_cpu: float) -> None:
        """Get its next jobs, or be done. If the database is away, this can be called again."""

    @abstractmethod
    def fail(self, error: str) -> None:
        """Store that it cannot go on."""
