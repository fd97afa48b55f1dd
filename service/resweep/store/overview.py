"""Read the cluster's machines, and totals over all sweeps."""

from collections import Counter
from typing import NamedTuple, get_args

from sqlalchemy import func, select

from resweep.results import Cluster, Node, SweepStatus
from resweep.store.comparisons import IS_LISTED, STATUS
from resweep.store.database import Database, now
from resweep.store.tables import dispatchers, jobs, nodes, sweeps

_LARGE_CLUSTER = 128


class Totals(NamedTuple):
    candidates: Counter[str]
    jobs: int
    train_steps: int
    busy_seconds: float


def read_cluster(database: Database) -> Cluster:
    with database.read() as connection:
        alive = connection.execute(select(func.count()).where(dispatchers.c.expires_at > now()))
        dispatcher_count = alive.scalar_one()
        listed = select(STATUS.label("status")).where(IS_LISTED).subquery()
        by_status = select(listed.c.status, func.count()).group_by(listed.c.status)
        counts = {status: count for status, count in connection.execute(by_status)}  # noqa: C416
        seen = select(nodes).where(nodes.c.expires_at > now()).order_by(nodes.c.host, nodes.c.id)
        rows = connection.execute(seen).all()
    # Each dispatcher reports its own view of a node that they share.
    merged: dict[str, Node] = {}
    for row in rows:
        node = Node.model_validate(row._asdict())
        if other := merged.get(row.id):
            node.busy_cpus = min(node.cpus, node.busy_cpus + other.busy_cpus)
            node.jobs_done += other.jobs_done
            if other.status == "set_aside":
                node.status, node.reason = other.status, other.reason
        merged[row.id] = node
    return Cluster(
        dispatchers=dispatcher_count,
        cpus=sum(node.cpus for node in merged.values() if node.status == "ready"),
        nodes=list(merged.values()),
        sweeps={status: counts.get(status, 0) for status in get_args(SweepStatus)},
    )


def cpus_to_fill(database: Database) -> int:
    """Return the CPUs of a large cluster, or else 0. One machine's size never changes a result."""
    ready = (nodes.c.expires_at > now()) & (nodes.c.status == "ready")
    with database.read() as connection:
        sizes = connection.execute(select(nodes.c.id, nodes.c.cpus).where(ready).distinct()).all()
    cpus = sum(each.cpus for each in sizes)
    return cpus if len(sizes) > 1 and cpus >= _LARGE_CLUSTER else 0


def read_totals(database: Database) -> Totals:
    with database.read() as connection:
        rows = connection.execute(
            select(sweeps.c.candidate_counts, sweeps.c.train_steps, sweeps.c.busy_seconds)
        ).all()
        unfinished = connection.execute(select(func.count()).select_from(jobs)).scalar_one()
    return Totals(
        candidates=sum((Counter(row.candidate_counts) for row in rows), Counter[str]()),
        jobs=unfinished,
        train_steps=sum(row.train_steps for row in rows),
        busy_seconds=sum(row.busy_seconds for row in rows),
    )
