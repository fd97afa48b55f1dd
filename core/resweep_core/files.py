"""Write a user's file so that a failure leaves the earlier one intact."""

import os
import secrets
import shutil
from os import PathLike
from pathlib import Path

# Paths here name open streams, even when the shell has pointed one at an ordinary file.
_STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"), Path("/proc/self/fd"))


def write_file(path: str | PathLike[str], content: bytes) -> None:
    """Write the whole content to the path, or raise OSError and leave the path as it was.

    An existing file keeps its mode, and a symbolic link keeps pointing to it. Pipes and devices,
    which cannot be replaced, are written to directly.
    """
    target = Path(path)
    try:
        if target.parent in _STREAM_FOLDERS or (target.exists() and not target.is_file()):
            target.write_bytes(content)
        else:
            _replace(Path(os.path.realpath(target)), content)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace(target: Path, content: bytes) -> None:
    temporary = target.with_name(f".resweep-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # Raises if the file is write-protected.
                shutil.copymode(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
