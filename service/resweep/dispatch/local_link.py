"""The link to worker processes on this machine."""

import secrets
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock, Semaphore, Thread
from typing import Any

from resweep.dispatch.link import Call, Callback, Inbox, Machine
from resweep_workers import local
from resweep_workers.local import Worker
from resweep_workers.messages import SliceRequest
from resweep_workers.resources import available_memory

_IDLE_THREAD_SECONDS = 2


class LocalLink:
    """Each call has a thread and a worker to itself, so killing one harms no other."""

    def __init__(self, cpus: int, memory_limit: int | None = None) -> None:
        self.inbox = Inbox()
        memory, id = available_memory(cpus, memory_limit), secrets.token_hex(8)
        host = socket.gethostname()
        self._machine = Machine(id, host, "127.0.0.1", cpus, memory * 4 // 5, memory // 5)
        self._free_cpus = Semaphore(cpus)
        self._lock = Lock()
        # The calls that have neither ended nor been killed, with their workers once they have one.
        self._open: dict[Call, Worker | None] = {}
        self._idle_threads: list[SimpleQueue[Any]] = []

    def machines(self) -> list[Machine]:
        return [self._machine]

    def share(self, id: str, content: Callable[[], bytes]) -> Any:
        return content

    def run(
        self, machine: Machine, request: SliceRequest, memory: int, then: Callback, cpus: int = 1
    ) -> Call:
        by_id = replace(request, datasets={id: id for id in request.datasets})

        def task(call: Call, worker: Worker) -> None:
            call.result, call.large_states = worker.call("run_job_slice", by_id, request.datasets)

        return self._start(task, then, self._free_cpus if cpus else nullcontext())

    def check(self, machine: Machine, train: bool, then: Callback) -> Call:
        def task(_: Call, worker: Worker) -> None:
            worker.call("check_worker", train, {})

        return self._start(task, then, self._free_cpus)

    def _start(
        self, task: Callable[[Call, Worker], None], then: Callback, cpu: AbstractContextManager[Any]
    ) -> Call:
        def execute() -> Callable[[], None]:
            try:
                with cpu:
                    self._on_worker(call, task)
            except Exception as error:  # The worker's own, or a failure to start one.
                call.error = str(error) or type(error).__name__
                self._open.pop(call, None)
            return partial(then, call)

        call: Call = Call(kill=lambda: self._kill(call))
        self._open[call] = None
        try:
            self._idle_threads.pop().put(execute)
        except IndexError:
            Thread(target=self._serve, args=[execute], name="worker call", daemon=True).start()
        return call

    def _serve(self, execute: Callable[[], Callable[[], None]]) -> None:
        """Run calls until none comes for a while. Starting a thread would stall the main loop."""
        calls: SimpleQueue[Any] = SimpleQueue()
        while True:
            callback = execute()
            self._idle_threads.append(calls)
            self.inbox.put(callback)
            try:
                execute = calls.get(timeout=_IDLE_THREAD_SECONDS)
            except Empty:
                with suppress(ValueError):  # Or else a call is on its way.
                    return self._idle_threads.remove(calls)
                execute = calls.get()

    def _on_worker(self, call: Call, task: Callable[[Call, Worker], None]) -> None:
        with self._lock:
            if call not in self._open:
                raise local.WorkerError("it was killed before it began")
            worker = self._open[call] = local.take_worker()
        try:
            task(call, worker)
        finally:
            with self._lock:
                was_killed = self._open.pop(call, None) is None
            if was_killed or not worker.process.is_alive():
                worker.close()
            else:
                local.release_worker(worker, self._machine.cpus)

    def _kill(self, call: Call) -> None:
        with self._lock:
            if worker := self._open.pop(call, None):
                worker.kill()
