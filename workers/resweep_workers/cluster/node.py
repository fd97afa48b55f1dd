"""The process of a Ray node. Import this once `launch.ray_variables` are in the environment.

`ray start` would not do: to join, it probes for a route outside, and it stays up with no raylet
when that exits cleanly. So this uses the classes beneath it, which Ray does not make public.
"""

import ipaddress
import json
import os
import resource
import socket
import sys
import time
from pathlib import Path
from typing import NoReturn

from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.utils import get_all_node_info_until_retrieved
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError

from resweep_workers.cluster.launch import SILENCE_SECONDS, object_store_bytes
from resweep_workers.cluster.reaper import READY_FILE
from resweep_workers.resources import available_memory, count_workers

_OPEN_FILES = 65_536

# Four failed checks in a row mark a node dead: 2 s if it has crashed. Ray would wait 65 s for a
# silent node, but a short wait is safe, since a node dropped by mistake just restarts.
_HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 1000,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": SILENCE_SECONDS * 1000 // 4 - 500,
    "health_check_failure_threshold": 4,
    "raylet_liveness_self_check_interval_ms": 2000,
}


def _disable_unused_services() -> None:
    """Skip Ray's autoscaler, log forwarder and usage reporter, which add seconds to a start.

    Ray has no switch for the last. If it renames these methods, the services just run again.
    """
    for start in ("start_monitor", "start_log_monitor", "start_api_server"):
        setattr(Node, start, lambda *_, **__: None)


def start_head(
    scratch: Path, cpus: int | None, memory: int | None, address: str, port: int
) -> Node:
    return _start(
        scratch, cpus, memory, address, gcs_server_port=port, _system_config=_HEALTH_CHECKS
    )


def join(
    scratch: Path, cpus: int | None, memory: int | None, head: str, address: str | None = None
) -> Node:
    host, _, port = head.rpartition(":")
    host = socket.gethostbyname(host)
    try:
        if ipaddress.ip_address(host).is_loopback:
            host = _public_address(f"{host}:{port}")
        address = socket.gethostbyname(address) if address else _address_towards(host, int(port))
        return _start(scratch, cpus, memory, address, gcs_address=f"{host}:{port}")
    except AuthenticationError:
        refusal = f"the head at {head} refuses this token: RESWEEP_RAY_TOKEN must be the same there"
        raise PermissionError(refusal) from None


def exit_with(node: Node) -> NoReturn:
    """Exit when any of Ray's processes ends, so that the supervisor restarts all of them."""
    began = time.monotonic()
    while not (ended := node.dead_processes()):  # type: ignore[no-untyped-call]
        time.sleep(0.2)
    message = f"Ray's {ended[0][0]} has ended"
    if not node.head and time.monotonic() - began < 3 * SILENCE_SECONDS:
        message += (
            f" soon after joining. Most likely the head cannot reach {node.node_ip_address}: "
            "this machine's firewall must let in all TCP from the cluster, with no NAT between"
        )
    print(message, file=sys.stderr, flush=True)
    os._exit(1)


def _start(
    scratch: Path, cpus: int | None, memory: int | None, address: str, **role: object
) -> Node:
    _disable_unused_services()
    _raise_open_file_limit()
    workers = count_workers(cpus, memory)
    available = available_memory(workers, memory)
    store = object_store_bytes(available)
    # A socket's path holds only 107 bytes. This one leads to the folder, however long TMPDIR is.
    sockets = f"/proc/{os.getpid()}/fd/{os.open(scratch, os.O_RDONLY)}"
    parameters = RayParams(
        node_ip_address=address,
        num_cpus=workers,
        num_gpus=0,
        memory=max(available - store, available // 2),
        object_store_memory=store,
        plasma_store_socket_name=f"{sockets}/store",
        raylet_socket_name=f"{sockets}/raylet",
        temp_dir=str(scratch / "ray"),
        include_dashboard=False,
        # Free ports, so that several nodes can share a machine.
        dashboard_agent_listen_port=0,
        min_worker_port=0,
        max_worker_port=0,
        **role,  # type: ignore[arg-type]
    )
    is_head = "gcs_address" not in role
    return Node(parameters, head=is_head, shutdown_at_exit=False, spawn_reaper=False)


def _raise_open_file_limit() -> None:
    """Ray holds connections to every worker of the cluster, and the usual limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))


def _public_address(head: str) -> str:
    """Return a local head's network address. Others cannot reach a node that joins by loopback."""
    listed = get_all_node_info_until_retrieved(GcsClient(address=head))
    return str(next(node for node in listed if node.is_head_node).node_manager_address)


def _address_towards(host: str, port: int) -> str:
    """Return this machine's address on the route to a host, without sending a packet."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((host, port))
        return str(probe.getsockname()[0])


if __name__ == "__main__":
    folder, options = Path(sys.argv[1]), json.loads(sys.argv[2])
    try:
        started = join(folder, **options) if "head" in options else start_head(folder, **options)
    except (OSError, RuntimeError, ValueError) as error:
        sys.exit(f"The node cannot start: {error}")
    (folder / READY_FILE).touch()
    exit_with(started)
