"""Estimating the time and the memory of a filter's trial."""

from resweep_core.kinds.assimilation.tasks import Observations, TwinTask
from resweep_core.kinds.base import Plan
from resweep_core.models.esn.cost import Cost, esn_cost
from resweep_core.models.esn.settings import EsnSettings, Reservoir
from resweep_core.models.esn.shape import shape_of
from resweep_core.models.features import FeatureSet
from resweep_core.models.filters.settings import (
    LAG,
    PATHS,
    SurrogateSettings,
    carried_state,
    initial_state_count,
    smoother_members,
)
from resweep_core.models.readout import Readout


def twin_plan(task: TwinTask, members: int, fit: SurrogateSettings | None) -> Plan:
    rows = size = len(task.twin.variables)
    member_seconds, fit_seconds, memory = 1e-9 * size * task.twin.steps, 0.0, 0
    if fit:
        state, cost = _cost(fit.reservoir, fit.features, size, fit.forcing_inputs)
        rows += size + state
        member_seconds = cost.step_seconds * task.twin.steps / fit.stride
        samples = fit.washout + fit.train_steps
        fit_seconds = samples * (4e-6 + 4 * cost.step_seconds + cost.fit_seconds)
        if fit.data_noise_var:
            fit_seconds = fit.passes * samples * _em_seconds(cost, size, rows + LAG * size)
        memory = cost.memory_bytes + 32 * samples * size
        memory += 16 * rows * initial_state_count(size if fit.reservoir.local else 1)
    state_bytes = 8 * members * (rows + 2) + 24 * task.cycles * (size + 1)
    return Plan(
        preparation=task.burn_in,
        training=task.cycles - task.burn_in,
        earliest_cut=100,
        step_seconds=_cycle_seconds(members, rows, member_seconds) + fit_seconds / task.cycles,
        score_seconds=2e-4,
        state_bytes=state_bytes,
        memory_bytes=memory + 8 * state_bytes,
    )


def data_plan(
    observed: Observations, members: int, reservoir: Reservoir, features: FeatureSet, passes: int
) -> Plan:
    split, (steps, size) = observed.data.ends, observed.values.shape
    state, cost = _cost(reservoir, features, size)
    rows = state + (LAG + 2) * size
    state_bytes = cost.state_bytes + 8 * rows * (members + 1000) + 24 * steps * (size + 1)
    return Plan(
        preparation=0,
        training=passes * split.train,
        earliest_cut=2 * split.train,
        step_seconds=_em_seconds(cost, size, rows),
        score_seconds=(split.validation - split.train)
        * _cycle_seconds(members, rows, cost.step_seconds),
        state_bytes=state_bytes,
        memory_bytes=cost.memory_bytes + 6 * state_bytes + 8192 * size * members,
    )


def _cost(
    reservoir: Reservoir, features: FeatureSet, variables: int, forcing: int = 0
) -> tuple[int, Cost]:
    """Return the length of the network's state in a member, and the network's cost."""
    shape = shape_of(reservoir, features, variables + forcing, variables)
    esn = EsnSettings(reservoir, None, Readout(), features)
    return carried_state(reservoir, features, shape), esn_cost(esn, shape, variables)[0]


def _em_seconds(cost: Cost, variables: int, rows: int) -> float:
    smoothing = _cycle_seconds(smoother_members(variables), rows, cost.step_seconds)
    return smoothing + PATHS * (3 * cost.step_seconds + cost.fit_seconds)


def _cycle_seconds(members: int, rows: int, member_seconds: float) -> float:
    return 2e-5 + members * (member_seconds + 2e-8 + 2e-9 * rows)
