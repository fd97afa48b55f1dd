"""A real `resweep serve`, in a process of its own."""

import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil


def wait_for(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def local_workers(pid):
    """The processes below `pid` that loky has spawned and that have no children themselves."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if "--process-name" in process.cmdline() and not process.children():
                found.append(process)
    return found


def is_busy(process):
    """Whether it uses any CPU time in a tenth of a second."""
    with suppress(psutil.NoSuchProcess):
        return process.cpu_percent(0.1) > 0
    return False


class Service:
    """Unless it is `private`, as a default server is, it needs no token."""

    def __init__(self, home, *options, cpus=2, private=False, **popen):
        port = free_port()
        self.home, self.url = home, f"http://127.0.0.1:{port}"
        options = ["--port", port, "--home", home, "--cpus", cpus, *options]
        options += [] if private else ["--no-token"]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "resweep", "serve", *map(str, options)], **popen
        )

    def __enter__(self):
        try:
            wait_for(self._answers)
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def _answers(self):
        assert self.process.poll() is None, "the service has ended"
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/healthz", trust_env=False).is_success
        return False
