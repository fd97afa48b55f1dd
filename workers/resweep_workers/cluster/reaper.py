"""A process reaper, which ends all of a command's processes when their parent ends.

The reaper is a small process between the two. It leads a new session, and holds a pipe from the
parent. When the pipe closes or the command ends, it kills all that is left in the session, such
as Ray's agents, which would linger for a minute, and removes the command's scratch folder.
"""

import fcntl
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

READY_FILE = "ready"
"""A command makes this file in its scratch folder once it has started, for health checks."""
_PREFIX = "resweep-ray-"
# TMPDIR may be shared with other hosts, whose locks cannot be seen from this one.
_MARKER = f"in-use-on-{socket.gethostname()}"
_GRACE_SECONDS = 2


class Scratch:
    """A private folder for one start of Ray. It stays locked while its owner lives."""

    def __init__(self) -> None:
        root = Path(tempfile.gettempdir())
        _remove_stale(root)
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
        # NFS can lock only a file that is open for writing.
        self._lock, unnamed = tempfile.mkstemp(dir=self.path)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        Path(unnamed).rename(self.path / _MARKER)

    def remove(self) -> None:
        os.close(self._lock)
        shutil.rmtree(self.path, ignore_errors=True)


class Reaped:
    """The parent's handle on a command that runs under a reaper."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], scratch: Scratch):
        self._scratch = scratch
        self._reaper = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(scratch.path), *command],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )

    def poll(self) -> int | None:
        """Return the command's exit status, or None while it runs."""
        return self._reaper.poll()

    def is_ready(self) -> bool:
        return (self._scratch.path / READY_FILE).exists()

    def stop(self) -> None:
        """Stop all the command's processes. This repeats the reaper's work, in case it died."""
        with suppress(subprocess.TimeoutExpired):
            self._reaper.communicate(timeout=_GRACE_SECONDS + 3)
        _kill_session(self._reaper.pid)
        self._reaper.wait()
        self._scratch.remove()


def _remove_stale(root: Path) -> None:
    for marker in root.glob(f"{_PREFIX}*/{_MARKER}"):
        with suppress(OSError):
            lock = os.open(marker, os.O_WRONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.fstat(lock).st_uid == os.getuid():
                    shutil.rmtree(marker.parent)
            finally:
                os.close(lock)


def _kill_session(session: int) -> None:
    """Kill in rounds, since a process may start another just before it is killed."""
    for _ in range(200):
        found = False
        for pid in set(psutil.pids()) - {os.getpid()}:
            with suppress(OSError, psutil.Error):
                if os.getsid(pid) == session and psutil.Process(pid).status() != "zombie":
                    os.kill(pid, signal.SIGKILL)
                    found = True
        if not found:
            return
        select.select([], [], [], 0.01)


def _reap(scratch: str, command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    try:
        while child.poll() is None and not select.select([sys.stdin], [], [], 0.1)[0]:
            pass
    finally:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        _kill_session(os.getpid())
        shutil.rmtree(scratch, ignore_errors=True)
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(_reap(sys.argv[1], sys.argv[2:]))
