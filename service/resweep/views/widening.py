"""The changes that extend a sweep past the edges at which its winners lie."""

from contextlib import suppress
from typing import Any

from resweep.results import Candidate, Sweep, Widening
from resweep.store.candidates import read_best
from resweep.store.cells import read_cells
from resweep.store.database import Database
from resweep.store.errors import MissingError, StateError
from resweep.store.extending import draft_extension
from resweep.store.submission import Drafter
from resweep.store.sweeps import read_sweep
from resweep.views.edges import Edge, edges
from resweep_core.errors import InputError


def widening(database: Database, sweep: Sweep) -> Widening:
    """Return wider axes, each of which an extension of this sweep is known to accept."""
    wider: dict[str, dict[str, Any]] = {}
    for searched, winner in _winners(database, sweep):
        space = searched.resolved_spec["space"]
        for edge in edges(searched, winner) if isinstance(space, dict) else ():
            path = edge.parameter.path
            wider[path] = _widened(wider.get(path) or _axis(space[path], searched, path), edge)
    drafter = Drafter(database)

    def is_accepted(axes: dict[str, Any]) -> bool:
        with suppress(InputError, StateError):
            return bool(draft_extension(drafter, sweep.id, {"space": axes}, only_check=True))
        return False

    if not wider or is_accepted(wider):
        return Widening(space=wider)
    accepted: dict[str, dict[str, Any]] = {}
    for path, axis in wider.items() if len(wider) > 1 else ():
        accepted |= {path: axis} if is_accepted(accepted | {path: axis}) else {}
    return Widening(space=accepted)


def _winners(database: Database, sweep: Sweep) -> list[tuple[Sweep, Candidate]]:
    if sweep.status != "succeeded":
        return []
    if sweep.compare:
        cells = read_cells(database, sweep.id)
        return [(read_sweep(database, c.id), c.best.candidate) for c in cells if c.best]
    with suppress(MissingError):
        return [(sweep, read_best(database, sweep.id).candidate)]
    return []


def _axis(given: dict[str, Any], sweep: Sweep, path: str) -> dict[str, Any]:
    """Return the axis as a spec writes it, with its `points` listed as values."""
    flags = {name: True for name in ("log", "integer") if given.get(name)}
    axis = sweep.axes[path]
    return axis if "values" in axis else {"low": axis["low"], "high": axis["high"], **flags}


def _widened(axis: dict[str, Any], edge: Edge) -> dict[str, Any]:
    if "values" in axis:
        return {"values": sorted({*axis["values"], *edge.beyond})}
    ends = [axis["low"], axis["high"], *edge.beyond]
    return axis | {"low": min(ends), "high": max(ends)}
