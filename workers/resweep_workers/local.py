"""Worker processes on this machine. Idle ones are kept until this process exits."""

import gc
import os
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Literal

from resweep_core import registry, transfer
from resweep_workers.environment import SECRET_PREFIXES, SINGLE_THREADED
from resweep_workers.processes import Child, Parent
from resweep_workers.resources import count_workers

Task = Literal["run_job_slice", "check_worker", "install_entries"]
Datasets = Mapping[str, Callable[[], bytes]]
"""For each dataset's id, a function that returns its content."""


class WorkerError(Exception):
    """A task raised an error, or its worker died."""


class Worker(Child):
    """A process that runs one task at a time. Starting it does not wait for its imports."""

    def __init__(self) -> None:
        hidden = {name: "" for name in os.environ if name.startswith(SECRET_PREFIXES)}
        super().__init__(_serve, hidden | SINGLE_THREADED)
        self._entries: dict[tuple[str, str], registry.Entry] = {}

    def is_reusable(self) -> bool:
        """Whether another run may use it. Not if it holds a script, whose imports may change."""
        is_loaded = all(each.plugin and each.plugin.digest for each in self._entries.values())
        return is_loaded and self._entries == registry.own_entries()

    def call(self, task: Task, argument: object, datasets: Datasets) -> Any:
        """Return the task's result, sending only the datasets that the worker asks for."""
        if (entries := registry.own_entries()) != self._entries:
            self._exchange("install_entries", transfer.pack_entries(), {})
            self._entries = entries
        return self._exchange(task, argument, datasets)

    def _exchange(self, task: Task, argument: object, datasets: Datasets) -> Any:
        try:
            self.send((task, argument))
            while (reply := self.receive())[0] == "dataset":
                self.send(datasets[reply[1]]())
        except (EOFError, OSError):
            self.close()
            raise WorkerError("the worker process died") from None
        except Exception:
            self.close()  # It may be waiting for the rest of a message.
            raise
        if reply[0] == "error":
            raise WorkerError(reply[1])
        return reply[1]


# By process id, since a forked copy of this process must not use its parent's workers.
_idle: dict[int, list[Worker]] = defaultdict(list)


def start_workers(cpus: int | None, memory: int | None = None) -> int:
    """Have as many workers idle as `count_workers` gives, and return their number."""
    count = count_workers(cpus, memory)
    idle = _idle[os.getpid()]
    for worker in [each for each in idle if not each.is_reusable()]:
        with suppress(ValueError):  # Another thread has taken it.
            idle.remove(worker)
            worker.close()
    for worker in [take_worker() for _ in range(count)]:
        release_worker(worker, count)
    return count


def take_worker() -> Worker:
    """Return an idle worker, or else a new one, for the caller's sole use."""
    with suppress(IndexError):
        while not (worker := _idle[os.getpid()].pop()).process.is_alive():
            worker.close()
        return worker
    return Worker()


def release_worker(worker: Worker, most_idle: int) -> None:
    """Keep a worker for later tasks. Past `most_idle`, end those that were idle longest."""
    idle = _idle[os.getpid()]
    idle.append(worker)
    with suppress(IndexError):  # Another thread may take workers meanwhile.
        while len(idle) > most_idle:
            idle.pop(0).close()


def _serve(parent: Parent) -> None:
    if sys.platform != "win32":
        os.nice(5)  # Every worker waits for the dispatcher, so that gets a CPU first.
    gc.disable()  # Imports make many objects and no garbage.
    _run_task(parent, "check_worker", False)
    gc.enable()
    while True:
        parent.send(_run_task(parent, *parent.receive()))


def _run_task(parent: Parent, name: Task, argument: Any) -> tuple[str, object]:
    def fetch_dataset(id: str) -> Any:
        parent.send(("dataset", id))
        return parent.receive()

    try:
        # Imported here, so that the parent does not load the core and is told of a broken library.
        from resweep_workers import task

        if name == "run_job_slice":
            return "result", task.run_job_slice(argument, fetch_dataset)
        if name == "install_entries":
            transfer.install_entries(argument)
        else:
            task.check_worker(argument)
        return "result", None
    except Exception as error:
        return "error", str(error) or type(error).__name__
