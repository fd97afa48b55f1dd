"""A dispatcher in a thread of this process, for a command or call that runs one sweep."""

from collections.abc import Container
from threading import Event, Thread

from resweep.dispatch.dispatcher import Dispatcher
from resweep.dispatch.local_link import LocalLink
from resweep.settings import Settings
from resweep.store.database import Database
from resweep.supervisor import SupervisorError


class DispatcherThread:
    """Runs the sweeps whose ids are in `only` on local workers, from now until `stop`."""

    def __init__(
        self, database: Database, cpus: int, settings: Settings, only: Container[str]
    ) -> None:
        link = LocalLink(cpus, settings.memory)
        self._dispatcher = Dispatcher(database, link, settings.job_timeout, only=only)
        self._ended = Event()
        self._dispatcher.on_end = lambda _: self._ended.set()
        self._error: Exception | None = None
        self._thread = Thread(target=self._run, name="dispatcher", daemon=True)
        self._thread.start()

    def wait(self, seconds: float) -> None:
        """Wait until any sweep ends, or for `seconds`. Raises SupervisorError if none can."""
        self._dispatcher.poll_now()
        if self._ended.wait(seconds):
            self._ended.clear()
        if self._error:
            raise SupervisorError(f"the dispatcher has stopped: {self._error}") from self._error
        for reason in self._dispatcher.nodes.lasting_faults:
            raise SupervisorError(f"the workers cannot run: {reason}")

    def stop(self) -> None:
        self._dispatcher.stop()
        self._thread.join()

    def _run(self) -> None:
        try:
            self._dispatcher.run()
        except Exception as error:
            self._error = error
