"""Let only one host at a time use an SQLite database, on Linux.

The write-ahead log relies on shared memory, so a second host on a network file system would
corrupt it. Each process therefore keeps a claim beside the database: an empty, locked file whose
name tells its host. The file's existence is what counts, since locks may not reach other hosts.
"""

import os
import secrets
import socket
import time
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple
from urllib.parse import quote, unquote

import psutil

from resweep.store.errors import StoreError

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
try:
    import fcntl

    KEEPS_CLAIMS = _BOOT_ID.exists()
except ImportError:
    KEEPS_CLAIMS = False

_LOCAL_FILE_SYSTEMS = {"btrfs", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_INFIX = "-host@"
_HEARTBEAT_SECONDS = 2.0


class Host(NamedTuple):
    name: str
    boot: str
    disk: str
    """Whether the database's disk is `local` to this host, or may be `shared`."""


class Claim:
    """This process's claim to a database, until `release`."""

    def __init__(self, database: Path) -> None:
        """Raises StoreError if another host has a claim, or OSError."""
        self._database = database = database.resolve()
        self._host = _this_host(database)
        fields = [quote(each, safe="") for each in (*self._host, secrets.token_hex(4))]
        self._path = Path(f"{database}{_INFIX}{'@'.join(fields)}")
        # It gets its name only once it is locked, or it could be taken for a dead process's.
        unnamed = database.with_name(f".claim-{fields[-1]}")
        unnamed.touch(mode=0o600)
        self._file, self._released = unnamed.open("wb"), Event()
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX)
            unnamed.rename(self._path)
            # Of two hosts that claim at once, at least one sees the other here.
            if others := [each for each in self._living_hosts() if each[:2] != self._host[:2]]:
                raise StoreError(_refusal(database, others[0].name))
        except BaseException:
            unnamed.unlink(missing_ok=True)
            self.release()
            raise
        Thread(target=self._beat, name="claim", daemon=True).start()

    def release(self) -> None:
        """Give the claim up, with those of any processes that have died here meanwhile."""
        self._released.set()
        self._file.close()
        with suppress(OSError):
            self._path.unlink(missing_ok=True)
            self._living_hosts()

    def _living_hosts(self) -> list[Host]:
        """Remove the claims that are certainly dead, and return the hosts of the others."""
        own, living = self._host, []
        for path, host in _claims(self._database).items():
            # A free lock proves a death on this kernel, across a reboot, or with no network.
            is_lock_reliable = (
                host.boot == own.boot or host.name == own.name or host.disk == own.disk == "local"
            )
            if is_lock_reliable and path != self._path and not _is_locked(path):
                path.unlink(missing_ok=True)
            else:
                living.append(host)
        return living

    def _beat(self) -> None:
        while not self._released.wait(_HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(self._path)


def remove_claims(database: Path, host: str) -> int:
    """Remove a dead host's claims, and count them. Raises StoreError if it shows signs of life."""
    paths = [path for path, each in _claims(database.resolve()).items() if each.name == host]
    if not paths:
        return 0
    before = list(map(_last_beat, paths))
    time.sleep(2.5 * _HEARTBEAT_SECONDS)
    if any(map(_is_locked, paths)) or list(map(_last_beat, paths)) != before:
        raise StoreError(f"{host} is still using {database}: stop resweep there")
    for path in paths:
        path.unlink(missing_ok=True)
    return len(paths)


def _refusal(database: Path, host: str) -> str:
    return (
        f"{database} is in use on the host {host}, and SQLite is safe on only one host at a time. "
        f"Work there, use its --server, or give another --home. If {host} or its job has died, "
        f"run `resweep unlock {host}` on the same home"
    )


def _this_host(database: Path) -> Host:
    mounts = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    file_system = next((mounts[folder] for folder in database.parents if folder in mounts), None)
    disk = "local" if file_system in _LOCAL_FILE_SYSTEMS else "shared"
    return Host(socket.gethostname(), _BOOT_ID.read_text().strip(), disk)


def _claims(database: Path) -> dict[Path, Host]:
    prefix = database.name + _INFIX
    return {
        path: Host(*map(unquote, path.name.removeprefix(prefix).split("@")[:3]))
        for path in database.parent.iterdir()
        if path.name.startswith(prefix)
    }


def _is_locked(path: Path) -> bool:
    try:
        with suppress(FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):  # Another user's claim cannot be tested.
        return True
    return False


def _last_beat(path: Path) -> int | None:
    # Opening a file makes NFS ask its server, where a bare stat may be answered from a cache.
    with suppress(FileNotFoundError), path.open("rb") as file:
        return os.fstat(file.fileno()).st_mtime_ns
    return None
