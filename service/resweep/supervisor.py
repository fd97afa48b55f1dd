"""Keep a dispatcher, or a machine of a cluster, running. Nothing here imports Ray."""

import hashlib
import json
import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from resweep.addresses import is_loopback
from resweep.logs import configure_logging
from resweep.settings import Settings
from resweep_workers.keeper import READY_FILE, Kept, Scratch
from resweep_workers.launch import SILENCE_SECONDS, ray_variables

logger = logging.getLogger(__name__)

SETTINGS_VARIABLE = "RESWEEP_DISPATCHER_SETTINGS"
_FAILED_STARTS = 3
_LONGEST_PAUSE = 5.0
_WATCH_SECONDS = 0.5


class SupervisorError(Exception):
    """A process cannot be started, or cannot be kept running."""


class _Line:
    """To the head. Ray is slow to find that a head is new, or has given this machine up."""

    def __init__(self, head: str) -> None:
        host, _, port = head.rpartition(":")
        try:
            self._address = socket.gethostbyname(host), int(port)
            self._knock()
        except OSError as error:  # Ray would wait for minutes, and say little.
            raise OSError(f"no head answers at {head} ({error})") from error
        if self._is_web_server():
            raise OSError(
                f"{head} is a web server, such as the API, and not a head: "
                "the head's port is 6379 unless its --ray-port says otherwise"
            )

    def is_lost(self) -> bool:
        try:
            self._knock()
        except ConnectionRefusedError:
            return True
        except OSError:
            return time.monotonic() - self._heard_at > SILENCE_SECONDS
        return False

    def _knock(self) -> None:
        socket.create_connection(self._address, timeout=1.5).close()
        self._heard_at = time.monotonic()

    def _is_web_server(self) -> bool:
        with suppress(OSError), socket.create_connection(self._address, timeout=1.5) as line:
            line.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            return line.recv(5) == b"HTTP/"
        return False


class Supervised:
    """A process that is started again whenever it ends, and that never outlives this one."""

    def __init__(
        self, name: str, start: Callable[[Scratch], Kept], head: str | None = None
    ) -> None:
        """With a `head` to depend on, it waits for that to answer, and ends when that ends."""
        self._name, self._start, self._head = name, start, head
        self._kept: Kept | None = None
        self._failed_starts = 0
        self._obstacle: str | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._supervise, name=name, daemon=True)
        self._thread.start()

    @property
    def pid(self) -> int | None:
        return self._kept.pid if self._kept else None

    def check(self) -> None:
        """Raises SupervisorError while the process keeps ending before it is ready."""
        if self._failed_starts >= _FAILED_STARTS:
            cause = self._obstacle or "its messages say why"
            raise SupervisorError(f"the {self._name} cannot start: {cause}")

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _supervise(self) -> None:
        while not self._stopping.is_set():
            try:
                self._failed_starts = 0 if self._run_once() else self._failed_starts + 1
                pause = min(_LONGEST_PAUSE, 0.5 * self._failed_starts)
            except OSError as error:
                if str(error) != self._obstacle:
                    logger.warning("The %s cannot start yet: %s", self._name, error)
                self._failed_starts += 1
                # Nothing was started, so trying again is cheap.
                self._obstacle, pause = str(error), _WATCH_SECONDS
            self._stopping.wait(pause)

    def _run_once(self) -> bool:
        line = _Line(self._head) if self._head else None
        scratch, was_ready = Scratch(), False
        try:
            kept = self._kept = self._start(scratch)
        except OSError:
            scratch.remove()
            raise
        self._obstacle = None
        while (status := kept.poll()) is None and not self._stopping.wait(_WATCH_SECONDS):
            if not was_ready and (scratch.path / READY_FILE).exists():
                was_ready, self._failed_starts = True, 0
                if self._head:
                    logger.info("The %s has joined %s", self._name, self._head)
            if line and line.is_lost():
                break
        kept.stop()
        if not self._stopping.is_set():
            ending = "lost its head" if status is None else f"ended with status {status}"
            logger.warning("The %s has %s; starting it again", self._name, ending)
        return was_ready


@contextmanager
def supervised_dispatcher(settings: Settings) -> Iterator[Supervised]:
    """Keep a dispatcher running in a process of its own. Entering does not wait for it."""
    if settings.ray_address is None and settings.cpus == 0:
        raise SupervisorError("with no cluster to run on, cpus must be at least 1")
    if settings.ray_address is None:
        token = secrets.token_hex(32)
    else:
        _check_addresses(settings.ray_address, settings.node_address)
        token = _cluster_token(settings)
    document = settings.model_dump(mode="json", exclude={"token", "ray_token"})

    def start(scratch: Scratch) -> Kept:
        command = [sys.executable, "-P", "-m", "resweep.dispatch", str(scratch.path)]
        secret = {SETTINGS_VARIABLE: json.dumps(document), "RAY_AUTH_TOKEN": token}
        return Kept(command, _environment("RESWEEP_") | secret, scratch)

    dispatcher = Supervised("dispatcher", start, settings.ray_address)
    try:
        yield dispatcher
    finally:
        dispatcher.stop()


def run_dispatcher(settings: Settings) -> None:
    """Keep a dispatcher running until SIGINT or SIGTERM."""
    configure_logging(settings.log_level)
    with supervised_dispatcher(settings):
        _wait_for_signal()


def run_worker(settings: Settings, head: bool, ray_port: int = 6379) -> None:
    """Be the head of a cluster, or a machine of the one at `ray_address`, until a signal."""
    configure_logging(settings.log_level)
    joined = None if head else settings.ray_address
    if not head and joined is None:
        raise SupervisorError("a worker must be the head, or be given the head's address")
    token = _cluster_token(settings)
    options: dict[str, object] = {"cpus": settings.cpus}
    if joined is None:
        address = _head_address(settings.node_address, ray_port)
        options |= {"address": address, "port": ray_port}
        logger.info("Starting the head. Others join with --ray-address %s:%d", address, ray_port)
    else:
        _check_addresses(joined, settings.node_address)
        options |= {"address": settings.node_address, "head": joined}
        logger.info("Joining %s", joined)

    def start(scratch: Scratch) -> Kept:
        arguments = ["resweep_workers.node", str(scratch.path), json.dumps(options)]
        variables = _environment("RESWEEP_", "PG") | ray_variables(scratch.path, token)
        return Kept([sys.executable, "-P", "-m", *arguments], variables, scratch)

    node = Supervised("node", start, joined)
    try:
        _wait_for_signal()
    finally:
        node.stop()


def _head_address(given: str | None, port: int) -> str:
    """The head tells it to every machine that joins, so it must mean the same to them."""
    name = given or socket.gethostname()
    try:
        address = socket.gethostbyname(name)
        socket.create_server((address, port)).close()
    except OSError as error:
        raise SupervisorError(
            f"the head cannot listen on {name}:{port} ({error}); see --node-address and --ray-port"
        ) from error
    if given is None and is_loopback(address):
        raise SupervisorError(
            f"this machine's name, {name}, stands for {address}, which others cannot reach: "
            "give its address on the cluster's network as --node-address"
        )
    return address


def _check_addresses(head: str, own: str | None) -> None:
    host, _, port = head.partition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise SupervisorError(f"the Ray address must be HOST:PORT, not {head!r}")
    if own is not None:
        try:
            socket.create_server((own, 0)).close()
        except OSError as error:
            raise SupervisorError(
                f"--node-address must be an address of this machine, and {own} is not ({error})"
            ) from error


def _cluster_token(settings: Settings) -> str:
    """A digest, since Ray aborts on a token that is not ASCII."""
    if not settings.ray_token or settings.ray_token == settings.token:
        raise SupervisorError(
            "whoever reaches a cluster's ports can run code on it, so it needs its own token: "
            "set RESWEEP_RAY_TOKEN on every machine, to one secret that is not RESWEEP_TOKEN"
        )
    return hashlib.sha256(os.fsencode(settings.ray_token.get_secret_value())).hexdigest()


def _environment(*withheld: str) -> dict[str, str]:
    """Ours, without these prefixes: workers are not to know the database or the API's token."""
    return {name: text for name, text in os.environ.items() if not name.startswith(withheld)}


def _wait_for_signal() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
