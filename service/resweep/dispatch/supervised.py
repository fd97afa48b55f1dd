"""Keep a dispatcher running in a process of its own, where it cannot slow the API's threads."""

import os
import signal
import sys
from contextlib import suppress
from functools import partial
from threading import Lock, Thread
from typing import TYPE_CHECKING

from resweep import cluster
from resweep.logs import configure_logging
from resweep.notices import Notices
from resweep.settings import Settings
from resweep.supervisor import Supervised, SupervisorError
from resweep_core.transfer import plugin_variables
from resweep_workers.local import start_workers
from resweep_workers.processes import Child, Parent

if TYPE_CHECKING:
    from resweep.dispatch.dispatcher import Dispatcher

_STOP_SECONDS = 5


def supervise_dispatcher(settings: Settings, notices: Notices | None = None) -> Supervised:
    """Start a dispatcher on the cluster at `ray_address`, or else on local workers."""
    if settings.ray_address:
        return cluster.supervise_dispatcher(settings, settings.ray_address)
    if settings.cpus == 0:
        raise SupervisorError("with no cluster to run on, cpus must be at least 1")
    return Supervised("dispatcher", partial(_LocalDispatcher, settings, notices or Notices()))


class _LocalDispatcher:
    """The child is sent "poll" or "stop". It sends "ready" at first and after each "poll".

    It also sends the id of each sweep that ends.
    """

    def __init__(self, settings: Settings, notices: Notices) -> None:
        tokenless = settings.model_copy(update={"token": None, "ray_token": None})
        hidden = {name: "" for name in os.environ if name.startswith("RESWEEP_")}
        self._child = Child(partial(_dispatch, tokenless), hidden | plugin_variables())
        self._is_ready = self._has_answered = False
        self._sending = Lock()
        notices.wake_dispatcher = self._wake
        self._listener = Thread(target=self._listen, args=[notices], daemon=True)
        self._listener.start()

    def ending(self) -> str | None:
        status = self._child.process.exitcode
        return None if status is None else f"ended with status {status}"

    def is_ready(self) -> bool:
        return self._is_ready

    def stop(self) -> None:
        self._send("stop")
        self._child.process.join(_STOP_SECONDS)
        self._child.kill()
        self._listener.join(_STOP_SECONDS)
        with self._sending:
            self._child.close()

    def _wake(self) -> None:
        if self._has_answered:  # Or the pipe to a frozen child would fill, and block the API.
            self._has_answered = False
            self._send("poll")

    def _send(self, message: str) -> None:
        with self._sending, suppress(OSError):
            self._child.send(message)

    def _listen(self, notices: Notices) -> None:
        with suppress(EOFError, OSError):
            while True:
                if (message := self._child.receive()) == "ready":
                    self._is_ready = self._has_answered = True
                else:
                    notices.announce_end(message)


def _dispatch(settings: Settings, parent: Parent) -> None:
    def serve_parent() -> None:
        while parent.receive() == "poll":
            link.inbox.put(partial(parent.send, "ready"))  # Only the main loop may send.
            dispatchers[0].poll_now()
        signal.raise_signal(signal.SIGTERM)

    def announce(dispatcher: "Dispatcher") -> None:
        dispatchers.append(dispatcher)
        dispatcher.on_end = parent.send
        parent.send("ready")

    dispatchers: list[Dispatcher] = []
    Thread(target=serve_parent, daemon=True).start()
    configure_logging(settings.log_level)
    cpus = start_workers(settings.cpus, settings.memory)
    from resweep.dispatch.local_link import LocalLink
    from resweep.dispatch.process import dispatch_until_sigterm, log_failure

    try:
        dispatch_until_sigterm(settings, link := LocalLink(cpus, settings.memory), announce)
    except Exception as error:
        log_failure(error)
        sys.exit(1)
