"""The real dispatcher and the real task, joined by threads in place of worker processes.

A test decides what happens to each call, which real workers would not allow.
"""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from resweep.dispatch.dispatcher import Dispatcher
from resweep.dispatch.link import Call, Inbox, Machine
from resweep_workers.cluster.build import BUILD, check_build
from resweep_workers.task import check_worker, run_job_slice


class SilenceError(Exception):
    """Raised by a fault to leave a call unanswered."""


def machine(name, cpus=1, memory=8 << 30):
    return Machine(name, name, f"{name}.test", cpus, memory, 1 << 30)


class Bench:
    """`fault(machine, job_slice)` runs before each slice, and may raise or answer in its place."""

    def __init__(self, *machines, fault=None, builds=None, slice_seconds=None):
        self.cluster = list(machines or [machine("a", 2)])
        self.slices = []
        self.inbox = Inbox()
        self._fault, self._builds, self._slice_seconds = fault, builds or {}, slice_seconds
        self._worker = ThreadPoolExecutor(1)

    @contextmanager
    def dispatching(self, database, job_timeout=60, absence=0):
        dispatcher = Dispatcher(database, self, job_timeout, absence)
        thread = threading.Thread(target=dispatcher.run)
        thread.start()
        try:
            yield self
        finally:
            dispatcher.stop()
            thread.join()
            self._worker.shutdown(cancel_futures=True)

    @property
    def requests(self):
        return list(itertools.chain.from_iterable(job_slice.trials for _, job_slice in self.slices))

    def machines(self):
        return self.cluster

    def share(self, id, content):
        return content()

    def check(self, machine, train, then):
        build = self._builds.get(machine.id, BUILD)
        return self._call(lambda: check_build(build) or check_worker(train), then)

    def run(self, machine, job_slice, memory, then, cpus=1):
        job_slice = replace(job_slice, slots=0)
        self.slices.append((machine.id, job_slice))
        if self._slice_seconds is not None:
            job_slice = replace(job_slice, seconds=self._slice_seconds)

        def work():
            answer = self._fault and self._fault(machine.id, job_slice)
            return answer or run_job_slice(job_slice, bytes)[0]

        return self._call(work, then)

    def _call(self, work, then):
        call = Call(kill=lambda: None)

        def answer():
            try:
                call.result = work()
            except SilenceError:
                return
            except Exception as error:
                call.error = str(error)
            self.inbox.put(partial(then, call))

        self._worker.submit(answer)
        return call
