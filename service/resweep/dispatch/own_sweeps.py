"""The sweeps that a command has started, which are the only ones that its dispatcher runs."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@contextmanager
def shared_list() -> Iterator[tuple[str, Callable[[str], object]]]:
    """Give a path from which another process reads ids, and a function that adds one. Linux only.

    The file has no name, so even a killed command leaves nothing behind.
    """
    with tempfile.TemporaryFile(buffering=0) as file:
        yield f"/proc/{os.getpid()}/fd/{file.fileno()}", lambda id: file.write(f"{id}\n".encode())


@dataclass(frozen=True)
class ListedSweeps:
    path: Path

    def __contains__(self, sweep_id: object) -> bool:
        return sweep_id in self.path.read_text().split()
