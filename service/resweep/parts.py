"""Start the parts that use Ray, a dispatcher or a node, each under a supervisor."""

import hashlib
import json
import logging
import os
import secrets
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from resweep.addresses import is_loopback
from resweep.logs import configure_logging
from resweep.settings import Settings
from resweep.supervisor import Supervised, SupervisorError
from resweep_workers.keeper import Kept, Scratch
from resweep_workers.launch import ray_variables

logger = logging.getLogger(__name__)

SETTINGS_VARIABLE = "RESWEEP_DISPATCHER_SETTINGS"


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
