"""The link to the workers of a Ray cluster."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache, partial
from threading import Thread
from typing import Any

import ray
from cachetools import TTLCache
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from resweep.dispatch.link import Call, Callback, Inbox, Machine, NoRoomError
from resweep_workers.cluster.build import BUILD, loaded_plugins
from resweep_workers.cluster.task import check_worker, run_job_slice
from resweep_workers.messages import SliceRequest

logger = logging.getLogger(__name__)

# Ray keeps a queue for each distinct resource request, so memory is rounded to this unit.
_MEMORY_UNIT = 256 << 20
_SILENT_HEAD_SECONDS = 30
_DATASET_SECONDS = 10
"""How long a dataset is kept unused, and how long one that found no room waits to try again."""


def _is_loss_of_node(error: BaseException) -> bool:
    errors = ray.exceptions
    lost = (errors.NodeDiedError, errors.TaskUnschedulableError, errors.ObjectLostError)
    return isinstance(error, lost) and not isinstance(error, errors.RayTaskError)


def _describe(error: BaseException) -> str:
    if _is_loss_of_node(error):
        return "the head has lost it"
    if isinstance(error, ray.exceptions.RayTaskError):
        return str(error.cause) or type(error.cause).__name__
    if isinstance(error, ray.exceptions.WorkerCrashedError):
        return "the worker process died"
    if isinstance(error, ray.exceptions.OutOfMemoryError):
        return "the machine ran out of memory"
    return str(error).strip().partition("\n")[0]


class RayLink:
    def __init__(self) -> None:
        self.inbox = Inbox()
        self._tasks: dict[Any, Any] = {
            run: ray.remote(run) for run in (run_job_slice, check_worker)
        }
        self._task = lru_cache(4096)(self._with_options)  # Ray is slow to check options.
        self._build = (*BUILD, *loaded_plugins())
        self._shared: dict[str, tuple[Any, float]] = {}
        self._refused: TTLCache[str, bool] = TTLCache(math.inf, _DATASET_SECONDS)
        self._machines, self._heard_at = _machines(), time.monotonic()
        # Asking blocks while the head is away, so the main loop must not be the one to ask.
        Thread(target=self._watch, name="nodes", daemon=True).start()

    def machines(self) -> list[Machine]:
        """List the machines, and free unused datasets. Raises ConnectionError for a silent head."""
        if time.monotonic() - self._heard_at > _SILENT_HEAD_SECONDS:
            raise ConnectionError("the head of the cluster does not answer")
        stale = time.monotonic() - _DATASET_SECONDS
        self._shared = {id: entry for id, entry in self._shared.items() if entry[1] > stale}
        return self._machines

    def share(self, id: str, content: Callable[[], bytes]) -> Any:
        reference = self._shared[id][0] if id in self._shared else self._put(id, content)
        self._shared[id] = reference, time.monotonic()
        return reference

    def run(
        self,
        machine: Machine,
        request: SliceRequest,
        memory: int,
        then: Callback,
        cpus: int = 1,
    ) -> Call:
        declared = memory - memory % _MEMORY_UNIT or None
        options = {"num_returns": 1 + request.slots, "memory": declared, "num_cpus": cpus}
        return self._call(self._task(run_job_slice, machine.id, **options), request, then)

    def check(self, machine: Machine, train: bool, then: Callback) -> Call:
        return self._call(self._task(check_worker, machine.id), train, then)

    def _put(self, id: str, content: Callable[[], bytes]) -> Any:
        if id not in self._refused:
            try:
                return ray.put(content())
            except (ray.exceptions.OutOfDiskError, ray.exceptions.ObjectStoreFullError):
                logger.warning("Sweeps on dataset %s wait for room in /dev/shm or /tmp", id)
                self._refused[id] = True
        raise NoRoomError(id)

    def _with_options(self, function: object, node: str, **options: Any) -> Any:
        pinned = NodeAffinitySchedulingStrategy(node, soft=False)
        return self._tasks[function].options(scheduling_strategy=pinned, max_retries=0, **options)

    def _call(self, task: Any, argument: object, then: Callback) -> Call:
        refs = task.remote(self._build, argument)
        result, *states = refs if isinstance(refs, list) else [refs]
        call = Call(partial(ray.cancel, result, force=True), large_states=states)

        def answered(future: Future[Any]) -> None:
            if error := future.exception():
                call.error, call.node_was_lost = _describe(error), _is_loss_of_node(error)
            else:
                call.result = future.result()
            self.inbox.put(partial(then, call))

        result.future().add_done_callback(answered)
        return call

    def _watch(self) -> None:
        while True:
            time.sleep(0.5)
            self._machines, self._heard_at = _machines(), time.monotonic()


def _machines() -> list[Machine]:
    return [
        Machine(
            id=node["NodeID"],
            host=node["NodeManagerHostname"],
            address=node["NodeManagerAddress"],
            cpus=int(node["Resources"].get("CPU", 0)),
            memory_bytes=int(node["Resources"].get("memory", 0)),
            store_bytes=int(node["Resources"].get("object_store_memory", 0)),
        )
        for node in ray.nodes()  # type: ignore[no-untyped-call]
        if node["Alive"]
    ]
