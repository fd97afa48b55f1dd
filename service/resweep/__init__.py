"""A sweep service for reservoir computing."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from resweep.client.client import Client
    from resweep.client.errors import ResweepError
    from resweep.client.run import extend, run
    from resweep.client.tuning import tune
    from resweep.recordings import capacities
    from resweep_core.evaluate import evaluate
    from resweep_core.models.base import load_model

__all__ = [
    "Client",
    "ResweepError",
    "capacities",
    "evaluate",
    "extend",
    "load_model",
    "run",
    "tune",
]

_MODULES = {
    "Client": "resweep.client.client",
    "ResweepError": "resweep.client.errors",
    "capacities": "resweep.recordings",
    "evaluate": "resweep_core.evaluate",
    "extend": "resweep.client.run",
    "load_model": "resweep_core.models.base",
    "run": "resweep.client.run",
    "tune": "resweep.client.tuning",
}


def __getattr__(name: str) -> object:
    """Import a public name on first use, so that `resweep --help` loads no numerics."""
    if name not in _MODULES:
        raise AttributeError(f"module 'resweep' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
