"""What a dispatcher and a worker send each other."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import resweep_core
from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Progress


def _digest_of_sources() -> str:
    digest = hashlib.sha256()
    for folder in (Path(resweep_core.__file__).parent, Path(__file__).parent):
        for path in sorted(folder.rglob("[!.]*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


VERSION = version("resweep")
BUILD = ", ".join(
    [VERSION, f"source code {_digest_of_sources()}"]
    + [f"{library} {version(library)}" for library in ("numpy", "scipy", "numba", "llvmlite")]
)
"""The version, then all else that scores depend on. Taken on import, as the code is loaded."""

State = Any
"""A trial's training state: bytes, or a reference to them in Ray's object store."""


@dataclass(frozen=True, slots=True)
class SliceRequest:
    """One slice of a job."""

    spec: str
    """As JSON, by which a worker knows a sweep that it has seen before."""
    datasets: dict[str, Any]
    """References into the object store, by id."""
    requests: list[TrialRequest]
    params: list[dict[str, Any]]
    states: list[State | None]
    seconds: float
    large: list[int]
    """The positions of the requests whose states come back as objects of their own."""


@dataclass(frozen=True, slots=True)
class SliceReport:
    progress: list[Progress]
    seconds: float
    large_bytes: list[int]
    """The sizes of the states that come back as objects of their own."""
