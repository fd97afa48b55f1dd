"""The CPUs and memory that this machine's workers may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil
from loky import cpu_count

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# The files that hold a limit, for each controller. Version 2 of cgroups names no controller.
_LIMIT_FILES = {"": ("memory.max", "memory.high"), "memory": ("memory.limit_in_bytes",)}
_SERVICE_BYTES = 1 << 30
"""What the API, the dispatcher and Ray take, if they share the workers' limit."""
_WORKER_BYTES = 256 << 20
"""What a worker takes before it runs a job."""


def count_workers(cpus: int | None, memory: int | None) -> int:
    """Return `cpus`, or else one for each usable CPU, as far as the memory limit has room."""
    if cpus is not None:
        return cpus
    rooms = [max(1, limit // (2 * _WORKER_BYTES)) for limit in _memory_limits(memory)]
    return min([int(cpu_count()), *rooms])


def available_memory(workers: int, memory: int | None) -> int:
    """Return the bytes for jobs and their states: those that are free now, within every limit.

    `memory` is the user's own limit. A limit also has to hold the processes themselves.
    """
    taken = _SERVICE_BYTES + workers * _WORKER_BYTES
    rooms = [max(limit - taken, limit // 8) for limit in _memory_limits(memory)]
    return min([psutil.virtual_memory().available, *rooms])


def _memory_limits(memory: int | None) -> list[int]:
    return [limit for limit in (memory, _slurm_limit(), *_cgroup_limits()) if limit]


def _slurm_limit() -> int:
    """Return the job's memory on this node, or 0. Slurm may enforce it without a cgroup."""
    per_node, per_cpu, cpus = (
        int(text) if (text := os.environ.get(f"SLURM_{name}", "")).isdecimal() else 0
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    return (per_node or per_cpu * cpus) << 20


def _cgroup_limits() -> Iterator[int]:
    """Yield the limits of this process's cgroup and of all above it, where Slurm sets its own."""
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):
            for file in _LIMIT_FILES.get(controller, ()):
                with suppress(OSError, ValueError):  # The file is absent, or holds "max".
                    yield int((_CGROUP_ROOT / controller / folder / file).read_text())
