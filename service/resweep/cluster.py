"""Start this machine's processes of a Ray cluster, a node or a dispatcher, under a supervisor.

This module imports neither Ray nor anything Linux-only until such a process is asked for.
"""

import hashlib
import json
import logging
import os
import platform
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from resweep.addresses import is_loopback
from resweep.settings import Settings
from resweep.supervisor import Supervised, SupervisorError
from resweep_core.transfer import plugin_variables
from resweep_workers.cluster.launch import SILENCE_SECONDS, ray_variables
from resweep_workers.environment import SECRET_PREFIXES

logger = logging.getLogger(__name__)

SETTINGS_VARIABLE = "RESWEEP_DISPATCHER_SETTINGS"


def supervise_dispatcher(settings: Settings, head: str, own_sweeps: str = "") -> Supervised:
    """Start a dispatcher on the cluster of `head`, without waiting for it.

    Given the path of a list of `own_sweeps`, it runs no others.
    """
    _check_installed()
    _check_addresses(head, settings.node_address)
    variables = _environment("RESWEEP_") | {
        SETTINGS_VARIABLE: settings.model_dump_json(exclude={"token", "ray_token"}),
        "RAY_AUTH_TOKEN": _cluster_token(settings),
    }
    module = "resweep.dispatch.ray_process"
    start = partial(_RayProcess, head, module, [own_sweeps], lambda _: variables)
    return Supervised("dispatcher", start, head)


def supervise_node(settings: Settings, head: str | None, ray_port: int = 6379) -> Supervised:
    """Start a node that joins `head`, or without one the head of a new cluster."""
    _check_installed()
    token = _cluster_token(settings)
    options: dict[str, object] = {"cpus": settings.cpus, "memory": settings.memory}
    if head is None:
        address = _head_address(settings.node_address, ray_port)
        options |= {"address": address, "port": ray_port}
        logger.info("Starting the head. Others join with --ray-address %s:%d", address, ray_port)
    else:
        _check_addresses(head, settings.node_address)
        options |= {"address": settings.node_address, "head": head}
        logger.info("Joining %s", head)

    def variables(scratch: Path) -> dict[str, str]:
        return _environment(*SECRET_PREFIXES) | ray_variables(scratch, token)

    module, arguments = "resweep_workers.cluster.node", [json.dumps(options)]
    return Supervised("node", partial(_RayProcess, head, module, arguments, variables), head)


class _RayProcess:
    """A module that runs under a process reaper. It starts only once its head answers."""

    def __init__(
        self,
        head: str | None,
        module: str,
        arguments: list[str],
        variables: Callable[[Path], dict[str, str]],
    ) -> None:
        """The module's first argument is its scratch folder, which `variables` is given too."""
        from resweep_workers.cluster.reaper import Reaped, Scratch

        self._probe = _HeadProbe(head) if head else None
        scratch = Scratch()
        try:
            command = [sys.executable, "-P", "-m", module, str(scratch.path), *arguments]
            self._reaped = Reaped(command, variables(scratch.path), scratch)
        except OSError:
            scratch.remove()
            raise

    def ending(self) -> str | None:
        if (status := self._reaped.poll()) is not None:
            return f"ended with status {status}"
        return "lost its head" if self._probe and self._probe.is_lost() else None

    def is_ready(self) -> bool:
        return self._reaped.is_ready()

    def stop(self) -> None:
        self._reaped.stop()


class _HeadProbe:
    """Connects to the head's port, since Ray is slow to notice that a head has gone."""

    def __init__(self, head: str) -> None:
        """Raises OSError unless a head may be listening there."""
        host, _, port = head.rpartition(":")
        try:
            self._address = socket.gethostbyname(host), int(port)
            self._connect()
        except OSError as error:  # Ray would wait for minutes, and say little.
            raise OSError(f"no head answers at {head} ({error})") from error
        if self._is_web_server():
            raise OSError(
                f"{head} is a web server, such as the API, and not a head: "
                "the head's port is 6379 unless its --ray-port says otherwise"
            )

    def is_lost(self) -> bool:
        try:
            self._connect()
        except ConnectionRefusedError:
            return True
        except OSError:
            return time.monotonic() - self._heard_at > SILENCE_SECONDS
        return False

    def _connect(self) -> None:
        socket.create_connection(self._address, timeout=1.5).close()
        self._heard_at = time.monotonic()

    def _is_web_server(self) -> bool:
        with suppress(OSError), socket.create_connection(self._address, timeout=1.5) as connection:
            connection.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
            return connection.recv(5) == b"HTTP/"
        return False


def _check_installed() -> None:
    if platform.system() != "Linux":
        raise SupervisorError("the machines of a cluster need Linux")
    if find_spec("ray") is None:
        raise SupervisorError('a cluster needs Ray: pip install "resweep[cluster]"')


def _head_address(given: str | None, port: int) -> str:
    """Return the head's IP address, which every machine that joins must be able to reach."""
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
    """Return a digest of the cluster's token, since Ray aborts on one that is not ASCII."""
    if not settings.ray_token or settings.ray_token == settings.token:
        raise SupervisorError(
            "whoever reaches a cluster's ports can run code on it, so it needs its own token: "
            "set RESWEEP_RAY_TOKEN on every machine, to one secret that is not RESWEEP_TOKEN"
        )
    return hashlib.sha256(os.fsencode(settings.ray_token.get_secret_value())).hexdigest()


def _environment(*withheld: str) -> dict[str, str]:
    """Return this process's variables, but for those with these prefixes. Plugins are kept."""
    kept = {name: text for name, text in os.environ.items() if not name.startswith(withheld)}
    return kept | plugin_variables()
