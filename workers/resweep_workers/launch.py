"""How Ray is started, so that it is private, quiet, and contacts nothing outside."""

import os
import shutil
import site
import socket
import sys
from pathlib import Path

import psutil

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA")
_HEAD_PATIENCE_SECONDS = 10


def ray_variables(scratch: Path, token: str, joining: bool = False) -> dict[str, str]:
    """What must be in the environment before Ray is imported. Workers inherit it."""
    # Without this file in HOME, Ray asks cloud metadata services where it runs.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(scratch),
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
        "RAY_TMPDIR": str(scratch),
        "RAY_ENABLE_AUTO_CONNECT": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": token,
        # Off, Ray binds loopback unless given an address, and does not probe for a route outside.
        # A joining node refuses to start that way.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": str(int(joining)),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL": "minor",
        "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
        "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
        "RAY_gcs_rpc_server_reconnect_timeout_s": str(_HEAD_PATIENCE_SECONDS),
        # Nothing reads these records, and they cost time on every job.
        "RAY_task_events_report_interval_ms": "0",
        "RAY_enable_metrics_collection": "0",
        **{f"{library}_NUM_THREADS": "1" for library in _THREAD_VARIABLES},
    }


def object_store_bytes() -> int:
    """Room for training states and datasets. Pages that are never used cost nothing."""
    size = min(psutil.virtual_memory().available // 5, 8 << 30)
    if Path("/dev/shm").is_dir():
        size = min(size, shutil.disk_usage("/dev/shm").free * 9 // 10)
    return max(size, 256 << 20)


def address_towards(head: str) -> str:
    """This machine's address on the way to `host:port`. No packet is sent to find it."""
    host, _, port = head.rpartition(":")
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((host, int(port)))
        address: str = probe.getsockname()[0]
    return address


def node_command(
    scratch: Path, address: str, cpus: int | None, head: str | None, port: int = 0
) -> list[str]:
    """Run a node that joins `head`, or with none, a head that listens on `port`."""
    command = [sys.executable, "-P", "-m", "ray.scripts.scripts", "start", "--block"]
    if head is None:
        command += ["--head", f"--port={port}", "--include-dashboard=false", "--no-monitor"]
    else:
        command += [f"--address={head}"]
    if cpus is not None:
        command += [f"--num-cpus={cpus}"]
    return [
        *command,
        f"--node-ip-address={address}",
        f"--temp-dir={scratch / 'ray'}",
        f"--object-store-memory={object_store_bytes()}",
        "--num-gpus=0",
        "--disable-usage-stats",
        "--include-log-monitor=false",
        # Free ports, so that several nodes can share a machine.
        "--dashboard-agent-listen-port=0",
        "--min-worker-port=0",
        "--max-worker-port=0",
    ]
