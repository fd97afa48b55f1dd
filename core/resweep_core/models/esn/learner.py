"""A network's learning rules and their state, and running SAL and FORCE on a batch of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.force import learn_in_general_loop, learn_in_loop
from resweep_core.kernels.inputs import InputBlock, TrainingBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.recurrent_force import UnitLearners, learn_recurrent
from resweep_core.models.esn.force import Force, learners_for
from resweep_core.models.esn.lanes import at_rest, side_by_side
from resweep_core.models.esn.network import Network, uniform_weights
from resweep_core.models.esn.recurrent_force import unit_learners
from resweep_core.models.esn.sal import (
    Plastic,
    adjust,
    adjustment_for,
    all_frozen,
    keep_adjusted,
)
from resweep_core.models.esn.settings import Connectivity, Sal
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics

_MEASURE_ONLY = Sal(target=0.0)


@dataclass
class LearnerState:
    """Everything about a network that training changes."""

    activity: Floats
    plastic: Plastic | None
    force: Force | None = None
    units: UnitLearners | None = None


@dataclass  # Never changed, but not frozen, which would slow every trial's set-up.
class Learner:
    """A network as drawn, with the rules that may change its weights."""

    settings: Connectivity
    seed: TrialSeed
    drawn: Network
    outputs: int
    sal: Sal | None
    recurrent_rate: float

    @property
    def sal_steps(self) -> int:
        return self.sal.steps if self.sal else 0

    @property
    def learns_recurrent_weights(self) -> bool:
        """Whether the network's own weights change while the readout learns."""
        return self.recurrent_rate > 0 or (self.sal is not None and self.sal.during_training)

    def start(self) -> LearnerState:
        is_plastic = self.sal is not None or self.learns_recurrent_weights
        activity = at_rest(self.drawn.size, self.outputs)
        return LearnerState(activity, Plastic.of(self.drawn) if is_plastic else None)

    def start_force(
        self, learned: LearnerState, features: int, regularization: float, rate: float
    ) -> None:
        outputs = self.outputs // self.drawn.shape.sites
        learned.force = Force.untrained(outputs, features, regularization, rate)
        if self.learns_recurrent_weights:
            mixing = uniform_weights(self.seed, "feedback weights", self.drawn.units, self.outputs)
            learned.units = unit_learners(self.drawn, self.recurrent_rate * mixing, regularization)

    def network(self, learned: LearnerState) -> Network:
        return self.drawn.with_weights(learned.plastic.weights) if learned.plastic else self.drawn

    def metrics(self, learned: LearnerState) -> Metrics:
        """Measure what training did to the network itself."""
        plastic = learned.plastic
        if plastic is None:
            radius = self.drawn.drawn_radius()
            return {"spectral_radius": radius, "sensitivity": None, "frozen_share": None}
        if plastic.radius is None:
            plastic.radius = self.network(learned).measure_radius()
        frozen = None
        if self.sal is not None and not self.learns_recurrent_weights:
            frozen = float(np.mean(plastic.sensitivity > self.sal.target))
        return {
            "spectral_radius": plastic.radius,
            "sensitivity": float(plastic.sensitivity.mean()),
            "frozen_share": frozen,
        }


Batch = Sequence[tuple[Learner, LearnerState]]
"""Up to eight learners with the same connections, all at the same step."""


def lanes_of(batch: Batch) -> Lanes:
    """Copy the batch's networks and their activity into lanes."""
    networks = [learner.network(learned) for learner, learned in batch]
    return side_by_side(networks, [learned.activity for _, learned in batch])


def keep_activity(lanes: Lanes, batch: Batch) -> None:
    for lane, (_, learned) in enumerate(batch):
        learned.activity = lanes.activity[:, lane].copy()


def run_sal(batch: Batch, blocks: Iterable[InputBlock]) -> None:
    """Run SAL before the readout is trained. It ends early once every unit is frozen."""
    settings = [learner.sal for learner, _ in batch if learner.sal]
    plastics = [learned.plastic for _, learned in batch if learned.plastic]
    networks = [learner.drawn for learner, _ in batch]
    for block in blocks:
        if all(map(all_frozen, settings, plastics)):
            return
        adjust(networks, settings, plastics, [learned.activity for _, learned in batch], block)


def run_force(
    batch: Batch, blocks: Iterable[TrainingBlock], step: int, feeds_corrected: bool
) -> Floats:
    """Run FORCE in closed loop from a step on, and return the last block's outputs [batch, T, M].

    A learner whose recurrent weights change must be alone in its batch.
    """
    (learner, learned), lanes = batch[0], lanes_of(batch)
    forces = [learned.force for _, learned in batch if learned.force]
    learners, held = learners_for(lanes, forces, feeds_corrected), forces[0].held
    for block, targets in blocks:
        outputs = np.empty((len(batch), *targets.shape))
        if learned.plastic and learned.units:
            sal = learner.sal if learner.sal and learner.sal.during_training else _MEASURE_ONLY
            adjustment = adjustment_for(lanes, [sal], [learned.plastic], freezes=False)
            held = learn_recurrent(
                lanes, block, targets, learners, held, outputs, learned.units, adjustment
            )
            keep_adjusted(lanes, adjustment, [learned.plastic])
        else:
            learn = learn_in_general_loop if lanes.architecture else learn_in_loop
            held = learn(lanes, block, targets, learners, held, outputs)
        step += len(targets)
        for force, own in zip(forces, outputs, strict=True):
            force.check_finite(step, own)
    for force in forces:
        force.held = held
    keep_activity(lanes, batch)
    return outputs
