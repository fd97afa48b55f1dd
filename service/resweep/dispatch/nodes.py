"""The machines that have workers, and which of them are healthy enough to get jobs."""

import logging
import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

from resweep.dispatch.link import Call, Link, Machine
from resweep.dispatch.states import Place, States

logger = logging.getLogger(__name__)

_MAX_FAULTS = 5
_MAX_FAILED_CHECKS = 3
_LONGEST_BACKOFF = 60.0
_CHECK_SECONDS = 120.0
"""The time limit of a check, which must allow for compiling the trial's kernels."""


@dataclass(eq=False)
class Node:
    machine: Machine
    status: Literal["checking", "ready", "set_aside", "gone"] = "checking"
    reason: str | None = None
    busy_cpus: int = 0
    free_cpus: int = 0
    busy_bytes: int = 0
    jobs_done: int = 0
    faults: set[object] = field(default_factory=set)
    """Its failures since its last successful slice, on jobs that another node then completed."""
    failed_checks: int = 0
    check: Call | None = None
    due: float = 0.0
    """When its check is overdue, or when it is next checked if set aside."""

    def __str__(self) -> str:
        return f"{self.machine.host} ({self.machine.address})"

    def __post_init__(self) -> None:
        self.occupy(0, 0)

    def occupy(self, cpus: int, memory: int) -> None:
        self.busy_cpus += cpus
        self.busy_bytes += memory
        self.free_cpus = max(0, self.machine.cpus - self.busy_cpus)

    @property
    def free_bytes(self) -> int:
        return self.machine.memory_bytes - self.busy_bytes

    @cached_property
    def place(self) -> Place:
        # The other half is for datasets, and for states on their way between machines.
        return Place(self.machine.id, self.machine.store_bytes / 2)


class Nodes:
    """The known nodes. Each is checked before its first job, and again after any failure."""

    def __init__(self, link: Link, states: States, absence: float) -> None:
        """After a machine leaves, jobs that need its memory wait `absence` seconds for it."""
        self._link, self._states, self._absence = link, states, absence
        self._nodes: dict[str, Node] = {}
        # Until when a machine of each memory size is expected. At first, any size may yet join.
        self._expected: dict[float, float] = {math.inf: time.monotonic() + absence}
        self.ready: list[Node] = []
        self.usable: list[Node] = []
        """The nodes that are ready or are being checked."""
        self.cpus = 1
        """Those of the usable nodes, and at least 1."""

    @property
    def bytes_per_cpu(self) -> float:
        shares = (node.machine.memory_bytes / node.machine.cpus for node in self.usable)
        return min(shares, default=1 << 30)

    @property
    def largest_bytes(self) -> float:
        """The memory of the largest machine, counting those that may only be restarting."""
        return max(self._expected, default=math.inf)

    @property
    def lasting_faults(self) -> list[str | None]:
        """The reasons of the nodes that keep failing their checks. Any thread may read this."""
        nodes = list(self._nodes.values())
        return [node.reason for node in nodes if node.failed_checks >= _MAX_FAILED_CHECKS]

    def update(self, machines: Iterable[Machine]) -> None:
        alive = {machine.id: machine for machine in machines if machine.cpus}
        for id in self._nodes.keys() - alive.keys():
            node = self._nodes.pop(id)
            node.status, node.check = "gone", None
            self._states.forget(node.place)
            logger.warning("Node %s has left", node)
        for id in sorted(alive.keys() - self._nodes.keys()):
            node = self._nodes[id] = Node(alive[id])
            logger.info("Node %s has joined, with %d CPUs", node, node.machine.cpus)
            self._check(node, train=False)
            for _ in range(node.machine.cpus - 1):  # Every worker loads the core meanwhile.
                self._link.check(node.machine, False, lambda _: None)
        for node in self._nodes.values():
            if node.status != "ready" and time.monotonic() > node.due:
                self._follow_up(node)
        self._recount()
        now = time.monotonic()
        self._expected = {size: until for size, until in self._expected.items() if until > now}
        self._expected |= {node.machine.memory_bytes: now + self._absence for node in self.usable}

    def suspect(self, node: Node) -> None:
        if node.status == "ready":
            node.status = "checking"
            self._recount()
            self._check(node, train=True)

    def blame(self, node: Node, failure: object, reason: str) -> None:
        node.faults.add(failure)
        if len(node.faults) >= _MAX_FAULTS and node.status in ("ready", "checking"):
            self._set_aside(node, f"it fails work that other nodes do: {reason}", _LONGEST_BACKOFF)

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "id": node.machine.id,
                "host": node.machine.host,
                "address": node.machine.address,
                "status": node.status,
                "reason": node.reason,
                "cpus": node.machine.cpus,
                "busy_cpus": node.machine.cpus - node.free_cpus,
                "memory_bytes": node.machine.memory_bytes,
                "jobs_done": node.jobs_done,
            }
            for node in self._nodes.values()
        ]

    def _recount(self) -> None:
        self.usable = [node for node in self._nodes.values() if node.status != "set_aside"]
        self.ready = [node for node in self.usable if node.status == "ready"]
        self.cpus = max(1, sum(node.machine.cpus for node in self.usable))

    def _follow_up(self, node: Node) -> None:
        if node.check is None:
            self._check(node, train=True)
        else:
            node.check.kill()
            self._failed_check(node, "it does not answer")

    def _check(self, node: Node, train: bool) -> None:
        node.check = self._link.check(node.machine, train, partial(self._checked, node))
        node.due = time.monotonic() + _CHECK_SECONDS * (1 + node.failed_checks)

    def _checked(self, node: Node, call: Call) -> None:
        if call is not node.check:
            return
        if call.error is not None:
            self._failed_check(node, call.error)
            return
        if node.status == "set_aside":
            logger.info("Node %s is in use again", node)
        node.status, node.reason, node.check, node.failed_checks = "ready", None, None, 0
        self._recount()

    def _failed_check(self, node: Node, reason: str) -> None:
        node.failed_checks += 1
        self._set_aside(node, reason, min(_LONGEST_BACKOFF, node.failed_checks**2))

    def _set_aside(self, node: Node, reason: str, backoff: float) -> None:
        if reason != node.reason:
            logger.warning("Node %s is set aside: %s", node, reason)
        node.status, node.reason, node.check = "set_aside", reason, None
        node.due = time.monotonic() + backoff
        self._recount()
        self._states.forget(node.place)
