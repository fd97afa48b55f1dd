"""Faults that hit running sweeps at random moments, on a cluster or on one machine."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from typing import NamedTuple

import psutil

from resweep.client.errors import UnavailableError
from tests.cluster.lab import results
from tests.dispatch.serving import wait_for

_SENT_AGAIN = "crashed on|is sent again"
_TAKEN_OVER = "goes on"


class Fault(NamedTuple):
    inject: Callable
    """Takes the site, and a host of it with one of its processes that is running a slice."""
    evidence: str = ""
    """What the dispatcher must log, if the fault destroys work and does not only delay it."""


class Hit(NamedTuple):
    """The specs of the sweeps that a fault hit, and the seconds until it was overcome."""

    specs: list[str]
    seconds: float


def _kill_process(_site, _container, process):
    with suppress(psutil.NoSuchProcess):
        process.kill()


def _kill(choose):
    """Every process on the host dies, and its command is run again, as Docker or systemd would."""

    def inject(site, busy, _):
        container = choose(site, busy)
        container.host.kill()
        # Or its health check would pass before it has started again.
        assert container.host.run(["sh", "-c", "rm -f /run/resweep-ray-*/ready"])
        container.start()

    return inject


def _freeze(choose, seconds):
    def inject(site, busy, _):
        host = choose(site, busy).host
        host.freeze()
        time.sleep(seconds)
        host.thaw()

    return inject


def _freeze_process(choose, seconds):
    def inject(_site, _busy, worker):
        process = choose(worker)
        process.suspend()
        time.sleep(seconds)
        with suppress(psutil.NoSuchProcess):
            process.resume()

    return inject


def _cut(choose, seconds):
    def inject(site, busy, _):
        host = choose(site, busy).host
        host.cut()
        time.sleep(seconds)
        host.mend()

    return inject


def _fill_disk(site, *_):
    """Until the dispatcher has met it, which takes a write that needs new room."""
    start, deadline = site.log.stat().st_size, time.monotonic() + 5
    with site.full_disk():
        wait_for(lambda: "disk is full" in _read(site.log, start) or time.monotonic() > deadline)


def _busy(_, busy):
    return busy


def _head(site, _):
    return site.head


def _dispatcher(site, _):
    return site.dispatchers[0]


_ANYWHERE = {
    "kill a worker process": Fault(_kill_process, _SENT_AGAIN),
    "fill the database's disk": Fault(_fill_disk, "disk is full"),
}
ON_A_CLUSTER = _ANYWHERE | {
    "kill a node": Fault(_kill(_busy), _SENT_AGAIN),
    "kill the head": Fault(_kill(_head), _TAKEN_OVER),
    "kill the dispatcher": Fault(_kill(_dispatcher), _TAKEN_OVER),
    "kill the API": Fault(_kill(lambda site, _: site.apis[0])),
    "kill PostgreSQL": Fault(_kill(lambda site, _: site.postgres), "Work waits"),
    "freeze a node for 1 s": Fault(_freeze(_busy, 1)),
    "freeze a node for 15 s": Fault(_freeze(_busy, 15), _SENT_AGAIN),
    "cut a node's link for 1 s": Fault(_cut(_busy, 1)),
    "cut a node's link for 15 s": Fault(_cut(_busy, 15), _SENT_AGAIN),
    "cut the head's link for 15 s": Fault(_cut(_head, 15)),
    "cut the dispatcher's link for 15 s": Fault(_cut(_dispatcher, 15), _TAKEN_OVER),
}
ON_ONE_MACHINE = _ANYWHERE | {
    "kill the dispatcher": Fault(lambda _site, _busy, worker: worker.parent().kill(), _TAKEN_OVER),
    "kill the server": Fault(_kill(_busy), _TAKEN_OVER),
    "freeze a worker process for 1 s": Fault(_freeze_process(lambda worker: worker, 1)),
    "freeze the server for 1 s": Fault(_freeze(_busy, 1)),
    "freeze the dispatcher past its lease": Fault(_freeze_process(psutil.Process.parent, 6)),
}


class Storm:
    """Keeps sweeps running on a `Lab` or a `Machine`, for faults to hit. It takes specs in turn."""

    def __init__(self, site, specs, random, at_once=2):
        self._site, self._specs, self._random, self._at_once = site, specs, random, at_once
        self._turns = cycle(specs)
        self._names = {}
        self.misses = 0
        """The faults that were done again, since they could not be shown to have hit work."""

    def strike(self, fault):
        """Do the fault while a worker runs a slice, and wait until it is overcome."""
        for _ in range(10):
            if hit := self._try(fault):
                return hit
            self.misses += 1
        raise AssertionError("the fault keeps missing the work")

    def results(self):
        """The spec's name and the results of every sweep, once all have ended."""
        client = self._site.client
        return [
            (name, results(client, client.wait(id, timeout=240, progress=False)))
            for id, name in self._names.items()
        ]

    def _try(self, fault):
        site = self._site
        self._top_up()
        time.sleep(self._random.uniform(0, 0.4))
        started, training = wait_for(self._work_under_way)
        start, hit_at = site.log.stat().st_size, time.time()
        fault.inject(site, *self._random.choice(training))

        def is_evident():
            return re.search(fault.evidence, _read(site.log, start))

        wait_for(lambda: is_evident() or self._progress() == {})
        wait_for(site.is_whole)
        [before] = wait_for(lambda: (now := self._progress()) is not None and [now])
        wait_for(lambda: self._has_advanced(before))
        seconds = time.time() - hit_at
        ends = {id: site.client.sweep(id).ended_at for id in started}
        hit = [self._names[id] for id, end in ends.items() if not end or end.timestamp() > hit_at]
        return Hit(hit, seconds) if hit and is_evident() else None

    def _top_up(self):
        """Return the sweeps that have stored results and are not over, after adding new ones."""
        progress = self._progress()
        for _ in range(0 if progress is None else self._at_once - len(progress)):
            name = next(self._turns)
            self._names[self._site.client.submit(self._specs[name]).id] = name
        return [id for id, fraction in (progress or {}).items() if fraction]

    def _work_under_way(self):
        started = self._top_up()
        return started and (training := self._site.training()) and (started, training)

    def _has_advanced(self, before):
        now = self._progress()
        return now is not None and all(now.get(id) != before[id] for id in before)

    def _progress(self):
        """The share that is done of each unfinished sweep, or None while there is no answer."""
        time.sleep(0.05)  # Asking costs CPU time that the recovery needs.
        with suppress(UnavailableError):
            unfinished = self._site.client.sweeps(["queued", "running"])
            return {sweep.id: sweep.progress.fraction for sweep in unfinished}
        return None


def _read(log, start):
    with log.open("rb") as file:
        file.seek(start)
        return file.read().decode(errors="replace")
