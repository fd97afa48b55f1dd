"""Keep a dispatcher running in a process of its own, where it cannot slow the API's threads."""

import os
import signal
import sys
from contextlib import suppress
from functools import partial
from threading import Thread

from resweep import cluster
from resweep.logs import configure_logging
from resweep.settings import Settings
from resweep.supervisor import Supervised, SupervisorError
from resweep_core.transfer import plugin_variables
from resweep_workers.local import start_workers
from resweep_workers.processes import Child, Parent

_STOP_SECONDS = 5


def supervise_dispatcher(settings: Settings) -> Supervised:
    """Start a dispatcher on the cluster at `ray_address`, or else on local workers."""
    if settings.ray_address:
        return cluster.supervise_dispatcher(settings, settings.ray_address)
    if settings.cpus == 0:
        raise SupervisorError("with no cluster to run on, cpus must be at least 1")
    return Supervised("dispatcher", partial(_LocalDispatcher, settings))


class _LocalDispatcher:
    """The child sends one message when it is ready, and stops when it receives one."""

    def __init__(self, settings: Settings) -> None:
        tokenless = settings.model_copy(update={"token": None, "ray_token": None})
        hidden = {name: "" for name in os.environ if name.startswith("RESWEEP_")}
        self._child = Child(partial(_dispatch, tokenless), hidden | plugin_variables())

    def ending(self) -> str | None:
        status = self._child.process.exitcode
        return None if status is None else f"ended with status {status}"

    def is_ready(self) -> bool:
        with suppress(EOFError, OSError):
            return self._child.connection.poll() and self._child.receive() == "ready"
        return False

    def stop(self) -> None:
        with suppress(OSError):
            self._child.send("stop")
        self._child.process.join(_STOP_SECONDS)
        self._child.close()


def _dispatch(settings: Settings, parent: Parent) -> None:
    def stop_on_request() -> None:
        parent.receive()
        signal.raise_signal(signal.SIGTERM)

    Thread(target=stop_on_request, daemon=True).start()
    configure_logging(settings.log_level)
    cpus = start_workers(settings.cpus)
    from resweep.dispatch.local_link import LocalLink
    from resweep.dispatch.process import dispatch_until_sigterm, log_failure

    try:
        dispatch_until_sigterm(settings, LocalLink(cpus), partial(parent.send, "ready"))
    except Exception as error:
        log_failure(error)
        sys.exit(1)
