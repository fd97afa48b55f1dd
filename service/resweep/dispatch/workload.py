"""Workloads, which the scheduler shares the workers between: sweeps and replays for traces."""

import itertools
import json
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from resweep.dispatch.nodes import Node, Nodes
from resweep.store.database import Database
from resweep.store.datasets import load_table
from resweep.store.leases import Lease
from resweep.store.records import JobRow, Tally
from resweep_core.execution import batching
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.kinds.base import Plan
from resweep_core.search.decide import Search
from resweep_core.search.spec import Spec
from resweep_core.search.start import Start


@dataclass(frozen=True, eq=False)
class Failure:
    node: Node
    reason: str
    crashed: bool
    """True if the whole slice was lost, and False if single trials raised an error."""
    blamed: bool
    """True if the failure can be attributed to particular trials."""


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

    def __init__(
        self, database: Database, document: dict[str, Any], start: Start | None = None
    ) -> None:
        self.text = json.dumps(document)
        self.spec = Spec.model_validate(document)
        self.is_function = self.spec.experiment.kind == "function"
        self.tables = {id: load_table(database, id) for id in self.spec.datasets}
        self.search = Search(self.spec, self.tables, start)
        self.is_extension = start is not None


Sequel = Callable[[], None]
"""What the main loop must do once a task has ended."""
Task = Callable[[], Sequel]
"""Slow work for another thread, which changes nothing that the main loop reads."""


class Workload(ABC):
    """A source of jobs. Only the main loop calls it; deciding and storing are handed to threads."""

    context: Context

    def __init__(self, database: Database, lease: Lease, owner: str) -> None:
        self.database, self.lease = database, lease
        self.owner = owner
        """The key of its training states in their cache."""
        self.waiting: deque[Job] = deque()
        self.plans: dict[int, Plan] = {}
        self.tally = Tally()
        self.job_ids = itertools.count()
        self.running_slices = 0
        self.served = 0.0
        """The worker seconds it has used. A new workload starts at the others' minimum."""
        self.longest_slice = 0.0
        self._compiled_until = 0.0
        self.is_ending = False
        """Whether it has its result, and only storing is left."""
        self.done = False
        """Whether that is stored too."""

    @property
    def is_searching(self) -> bool:
        """Whether its training steps count towards the search's usage."""
        return False

    @property
    def is_cut_short(self) -> bool:
        """Whether its jobs are no longer wanted."""
        return False

    def note_compiling(self, since: float, seconds: float) -> None:
        """Count a slice's compiling, less what other workers have spent at the same time."""
        if seconds and (until := since + seconds) > self._compiled_until:
            self.tally.compile_seconds += until - max(since, self._compiled_until)
            self._compiled_until = until

    def memory_bytes(self, job: Job) -> int:
        return batching.memory_bytes([self.plans[request.candidate] for request in job.requests])

    @abstractmethod
    def params(self, candidate: int) -> dict[str, Any]: ...

    @abstractmethod
    def finish_job(
        self, job: Job, outcomes: Sequence[tuple[TrialRequest, Outcome]], rest: Sequence[Job]
    ) -> None:
        """Record a job's outcomes, and the jobs in `rest` that take over its other requests."""

    @abstractmethod
    def decision(self, nodes: Nodes) -> Task | None:
        """Return the task that makes the next jobs, if one is due. One runs at a time."""

    @abstractmethod
    def saving(self, running: Iterable[Job]) -> Task | None:
        """Return the task that stores what has happened, if one is due. One runs at a time.

        `running` are the jobs that workers have had for a while.
        """

    @abstractmethod
    def save_now(self) -> None:
        """Store all that has happened, on this thread."""

    @abstractmethod
    def fail(self, error: str) -> None:
        """Store that the workload has failed with this error."""
