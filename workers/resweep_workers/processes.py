"""Child processes that exchange messages with their parent and never outlive it.

loky spawns them, so a script needs no `__main__` guard. loky's executor is not used, since it hangs
if a worker is killed while sending a large result. A plain pipe reports the end of file.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import Pipe, current_process, resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread

import psutil
from loky.backend import get_context

from resweep_workers.channel import Channel

_spawning = Lock()


class Parent(Channel):
    """A child's end of the pipe. The child exits as soon as the parent's end is closed."""

    def __init__(self, connection: Connection) -> None:
        self._chunks: SimpleQueue[bytes] = SimpleQueue()
        super().__init__(connection.send_bytes, self._chunks.get)
        Thread(target=self._read, args=[connection], daemon=True).start()

    def _read(self, connection: Connection) -> None:
        try:
            while True:
                self._chunks.put(connection.recv_bytes())
        finally:
            os._exit(1)


class Child(Channel):
    """A process that runs `main`, with `variables` set in its environment.

    Once the process has died, `send` and `receive` raise EOFError or OSError.
    """

    def __init__(self, main: Callable[[Parent], None], variables: Mapping[str, str]) -> None:
        self.connection, childs_end = Pipe()
        super().__init__(self.connection.send_bytes, self.connection.recv_bytes)
        self.process = get_context("loky").Process(
            target=_run, args=(main, childs_end), env=dict(variables), daemon=True
        )
        with childs_end, _protected_start():
            self.process.start()
            self._handle = psutil.Process(self.process.pid)

    def kill(self) -> None:
        """End the process at once, even inside a compiled loop. Any thread may call this."""
        with suppress(psutil.NoSuchProcess):
            self._handle.kill()

    def close(self) -> None:
        self.kill()
        self.process.join()
        self.connection.close()


@contextmanager
def _protected_start() -> Iterator[None]:
    """Shield processes started in this block from Ctrl-C and from the current folder's modules."""
    with _spawning, ExitStack() as undo:
        # Python forbids a daemon to have children, which it would orphan. Ours exit with it.
        undo.callback(setattr, current_process(), "daemon", current_process().daemon)
        current_process().daemon = False
        # loky's `env` would not reach the two resource trackers that start with the first child.
        if "PYTHONSAFEPATH" not in os.environ:
            os.environ["PYTHONSAFEPATH"] = "1"
            undo.callback(os.environ.pop, "PYTHONSAFEPATH")
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # Starting it unblocks SIGINT, so it goes first.
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


def _run(main: Callable[[Parent], None], connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Only the parent acts on Ctrl-C.
    # sys.path is the parent's. The user's folders go last, so that their files shadow no module.
    users_folders = Path.cwd(), Path(sys.argv[0]).resolve().parent
    sys.path.sort(key=lambda folder: Path(folder) in users_folders)
    main(Parent(connection))
