"""Rough costs of a network, for sizing jobs and refusing what cannot fit."""

from typing import NamedTuple

from resweep_core.models.esn.settings import Connectivity, EsnSettings
from resweep_core.models.esn.shape import Shape


class Cost(NamedTuple):
    step_seconds: float
    fit_seconds: float
    """The time to add one row to the normal equations. Other fits take a few times that."""
    state_bytes: int
    memory_bytes: int


def network_cost(settings: Connectivity, inputs: int, outputs: int, units_learn: bool) -> Cost:
    units, connections = settings.units, settings.connections
    # Each unit that learns has a P of its own, and a buffer of deferred updates to it.
    degree = connections / units
    squares = units * (units + outputs + units_learn * (degree + 4) * (degree + 68))
    return _cost(units, units, outputs, connections + units * inputs, squares)


def _cost(units: int, features: int, outputs: int, connections: float, squares: float) -> Cost:
    state_bytes = int(8 * squares + 8 * connections)
    return Cost(
        step_seconds=5e-8 + 2e-10 * connections + 3e-9 * units + 2e-10 * features * outputs,
        fit_seconds=2.5e-11 * squares,
        state_bytes=state_bytes,
        memory_bytes=int(4 * state_bytes + 64 * connections + 16_384 * features),
    )


def esn_cost(settings: EsnSettings, shape: Shape, outputs: int) -> tuple[Cost, float]:
    """Return the cost with the readout's own time for a step, and the time to solve the readout."""
    reservoir, sites, features = settings.reservoir, shape.sites, shape.features
    if reservoir.extensions(settings.features):
        recurrent = reservoir.layers * reservoir.connections if shape.units else 0
        connections, own = recurrent + shape.units * (shape.inputs + 1), outputs // sites
        cost = _cost(
            shape.units + features, features, own, connections, features * (features + own)
        )
        cost = cost._replace(
            step_seconds=sites * cost.step_seconds + 1e-9 * shape.state,
            state_bytes=cost.state_bytes + 16 * shape.state,
            memory_bytes=cost.memory_bytes + 64 * shape.state + 16 * sites * features,
        )
    else:
        cost = network_cost(reservoir, shape.inputs + 1, outputs, settings.recurrent_rate > 0)
    if settings.readout.method == "force":
        return cost._replace(fit_seconds=5 * sites * cost.fit_seconds), 0.0
    solve_seconds = (features + settings.readout.intercept) * cost.fit_seconds
    if settings.readout.regularization == "auto":
        solve_seconds *= 15
        cost = cost._replace(
            memory_bytes=cost.memory_bytes + 8 * features * (6 * features + 64 * outputs)
        )
    return cost._replace(fit_seconds=2 * sites * cost.fit_seconds), solve_seconds
