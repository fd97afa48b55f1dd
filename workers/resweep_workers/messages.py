"""What a dispatcher and a worker send each other."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from resweep_core.orders import Order
from resweep_core.slices import Progress

VERSION = version("resweep")

State = Any
"""A trial's training state: bytes, or a reference to them in Ray's object store."""


@dataclass(frozen=True, slots=True)
class Request:
    """One slice of a job."""

    spec: str
    """As JSON, by which a worker knows a sweep that it has seen before."""
    datasets: dict[str, Any]
    """References into the object store, by id."""
    orders: list[Order]
    params: list[dict[str, Any]]
    states: list[State | None]
    seconds: float
    large: list[int]
    """The positions of the orders whose states come back as objects of their own."""


@dataclass(frozen=True, slots=True)
class Report:
    progress: list[Progress]
    seconds: float
