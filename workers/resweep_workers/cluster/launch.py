"""Ray's settings, which keep it private and quiet, and stop it from contacting outside hosts."""

import os
import shutil
import site
from pathlib import Path

from resweep_workers.environment import SINGLE_THREADED

_SMALLEST_STORE = 75 << 20  # Ray refuses a smaller one.
SILENCE_SECONDS = 10
"""After this long without an answer, a node and the head each treat the other as dead."""


def ray_variables(scratch: Path, token: str) -> dict[str, str]:
    """Return the variables that must be set before Ray is imported. Workers inherit them."""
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
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
        "RAY_DEFAULT_PYTHON_VERSION_MATCH_LEVEL": "minor",
        "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
        "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
        "RAY_gcs_rpc_server_reconnect_timeout_s": str(SILENCE_SECONDS),
        # Nothing reads these records, and they cost time on every job.
        "RAY_task_events_report_interval_ms": "0",
        "RAY_enable_metrics_collection": "0",
        **SINGLE_THREADED,
    }


def object_store_bytes(available: int) -> int:
    """Return the size of the store for states and datasets. Its unused pages cost nothing."""
    room = max(shutil.disk_usage("/dev/shm").free * 9 // 10, 256 << 20)
    return max(min(available // 5, room, 8 << 30), _SMALLEST_STORE)
