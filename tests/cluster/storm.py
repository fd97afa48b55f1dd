"""Faults that hit running sweeps at random moments."""

import time
from contextlib import suppress
from typing import NamedTuple

from resweep.client.errors import UnavailableError
from tests.cluster.lab import results
from tests.cluster.sweeps import submit_both
from tests.dispatch.serving import wait_for

_BRIEF_SECONDS = 3
_LONG_SECONDS = 15


class Recovery(NamedTuple):
    """Seconds from the fault until its sweeps had ended, and until every part was back too."""

    sweeps: float
    cluster: float


def _kill_worker(lab, _):
    # Ray names a process after its task.
    def training():
        return [each for one in lab.workers for each in one.host.processes("ray::run_job_slice")]

    while any(lab.client.sweeps(["queued", "running"])):
        for process in training():
            return process.kill()
    return None


def _kill(choose):
    """Every process on the host dies, and its command is run again, as Docker or systemd would."""

    def fault(lab, random):
        container = choose(lab, random)
        container.host.kill()
        container.start()

    return fault


def _freeze(choose, seconds):
    def fault(lab, random):
        host = choose(lab, random).host
        host.freeze()
        time.sleep(seconds)
        host.thaw()

    return fault


def _cut(choose, seconds):
    def fault(lab, random):
        host = choose(lab, random).host
        host.cut()
        time.sleep(seconds)
        host.mend()

    return fault


def _node(lab, random):
    return random.choice(lab.workers)


def _head(lab, _):
    return lab.head


def _dispatcher(lab, _):
    return lab.dispatchers[0]


FAULTS = {
    "no fault": lambda *_: None,
    "kill a worker process": _kill_worker,
    "kill a node": _kill(_node),
    "kill the head": _kill(_head),
    "kill the dispatcher": _kill(_dispatcher),
    "kill the API": _kill(lambda lab, _: lab.apis[0]),
    "kill PostgreSQL": _kill(lambda lab, _: lab.postgres),
    "freeze a node for 3 s": _freeze(_node, _BRIEF_SECONDS),
    "freeze a node for 15 s": _freeze(_node, _LONG_SECONDS),
    "cut a node's link for 3 s": _cut(_node, _BRIEF_SECONDS),
    "cut a node's link for 15 s": _cut(_node, _LONG_SECONDS),
    "cut the head's link for 15 s": _cut(_head, _LONG_SECONDS),
    "cut the dispatcher's link for 15 s": _cut(_dispatcher, _LONG_SECONDS),
}


def strike(lab, fault, random, undisturbed):
    """Hit two sweeps, and check their results. A fault that comes after both is done again."""
    while True:
        ids = submit_both(lab.client)
        moment = random.uniform(0, 0.7)
        wait_for(lambda id=ids[0], at=moment: lab.client.sweep(id).progress.fraction > at)
        hit_at = time.time()
        FAULTS[fault](lab, random)
        ended = wait_for(lambda ids=ids: _ended(lab.client, ids))
        wait_for(lambda: lab.is_whole() and all(each.is_healthy() for each in lab.workers))
        whole_at = time.time()
        assert [results(lab.client, id) for id in ids] == undisturbed, f"{fault} changed results"
        if ended > hit_at:
            return Recovery(ended - hit_at, whole_at - hit_at)


def _ended(client, ids):
    """When the last of them ended, once all have."""
    time.sleep(0.15)  # Asking costs CPU time that the recovery needs.
    with suppress(UnavailableError):
        times = [client.sweep(id).ended_at for id in ids]
        return all(times) and max(times).timestamp()
    return None
