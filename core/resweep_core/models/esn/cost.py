"""Rough costs of a network, for sizing jobs and refusing what cannot fit."""

from typing import NamedTuple

from resweep_core.models.esn.settings import Connectivity, EsnSettings


class Cost(NamedTuple):
    step_seconds: float
    fit_seconds: float
    """The time to add one row to the normal equations. Other fits take a few times that."""
    state_bytes: int
    memory_bytes: int


def network_cost(settings: Connectivity, inputs: int, outputs: int, units_learn: bool) -> Cost:
    units = settings.units
    connections = settings.connections + units * inputs
    # Each unit that learns has a P of its own, with the vectors that wait to be written to it.
    degree = settings.connections / units
    squares = units * (units + outputs + units_learn * (degree + 4) * (degree + 68))
    state_bytes = int(8 * squares + 8 * connections)
    return Cost(
        step_seconds=5e-8 + 2e-10 * connections + 3e-9 * units + 2e-10 * units * outputs,
        fit_seconds=2.5e-11 * squares,
        state_bytes=state_bytes,
        memory_bytes=int(4 * state_bytes + 64 * connections + 16_384 * units),
    )


def esn_cost(settings: EsnSettings, inputs: int, outputs: int) -> tuple[Cost, float]:
    """Return the cost with the readout's own time for a row, and the time to solve the readout."""
    cost = network_cost(settings.reservoir, inputs + 1, outputs, settings.recurrent_rate > 0)
    if settings.readout.method == "force":
        return cost._replace(fit_seconds=5 * cost.fit_seconds), 0.0
    return cost._replace(fit_seconds=2 * cost.fit_seconds), settings.features * cost.fit_seconds
