"""A network in training: what it has learned so far, and FORCE with all its options."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.force import learn_in_loop
from resweep_core.kernels.recurrent_force import UnitLearners, learn_throughout
from resweep_core.kernels.reservoir import Lanes, at_rest, side_by_side
from resweep_core.kernels.script import Script
from resweep_core.models.esn.force import Force, learners_for
from resweep_core.models.esn.network import Network, drawn_radius, uniform_weights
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
from resweep_core.terms import Direction, Metrics

NETWORK_METRICS: dict[str, Direction] = {
    "spectral_radius": "min",
    "sensitivity": "max",
    "frozen_share": "max",
}
_MEASURE_ONLY = Sal(target=0.0)


class Lesson(NamedTuple):
    script: Script
    targets: Floats


@dataclass
class Learned:
    """All that training changes."""

    activity: Floats
    plastic: Plastic | None
    force: Force | None = None
    units: UnitLearners | None = None


@dataclass(frozen=True)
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
    def weights_keep_moving(self) -> bool:
        """Whether the network's own weights change while the readout learns."""
        return self.recurrent_rate > 0 or (self.sal is not None and self.sal.during_training)

    def start(self) -> Learned:
        is_plastic = self.sal is not None or self.weights_keep_moving
        activity = at_rest(self.drawn.units, self.outputs)
        return Learned(activity, Plastic.of(self.drawn) if is_plastic else None)

    def start_force(
        self, learned: Learned, features: int, regularization: float, rate: float
    ) -> None:
        learned.force = Force.untrained(self.outputs, features, regularization, rate)
        if self.weights_keep_moving:
            mixing = uniform_weights(self.seed, "feedback weights", self.drawn.units, self.outputs)
            learned.units = unit_learners(self.drawn, self.recurrent_rate * mixing, regularization)

    def network(self, learned: Learned) -> Network:
        return self.drawn.with_weights(learned.plastic.weights) if learned.plastic else self.drawn

    def metrics(self, learned: Learned) -> Metrics:
        """What training did to the network itself."""
        plastic = learned.plastic
        if plastic is None:
            radius = drawn_radius(self.settings, self.seed, self.drawn)
            return {"spectral_radius": radius, "sensitivity": None, "frozen_share": None}
        if plastic.radius is None:
            plastic.radius = self.network(learned).measure_radius()
        frozen = None
        if self.sal is not None and not self.weights_keep_moving:
            frozen = float(np.mean(plastic.sensitivity > self.sal.target))
        return {
            "spectral_radius": plastic.radius,
            "sensitivity": float(plastic.sensitivity.mean()),
            "frozen_share": frozen,
        }


Pupils = Sequence[tuple[Learner, Learned]]
"""Up to eight learners with the same connections, all at the same step."""


def lanes_of(pupils: Pupils) -> Lanes:
    """A working copy of the pupils' activity, side by side."""
    networks = [learner.network(learned) for learner, learned in pupils]
    return side_by_side(networks, [learned.activity for _, learned in pupils])


def keep_activity(lanes: Lanes, pupils: Pupils) -> None:
    for lane, (_, learned) in enumerate(pupils):
        learned.activity = lanes.activity[:, lane].copy()


def run_sal(pupils: Pupils, scripts: Iterable[Script]) -> None:
    """SAL before the readout is trained. It ends early once it has nothing left to change."""
    settings = [learner.sal for learner, _ in pupils if learner.sal]
    plastics = [learned.plastic for _, learned in pupils if learned.plastic]
    networks = [learner.drawn for learner, _ in pupils]
    for script in scripts:
        if all(map(all_frozen, settings, plastics)):
            return
        adjust(networks, settings, plastics, [learned.activity for _, learned in pupils], script)


def run_force(pupils: Pupils, lessons: Iterable[Lesson], feeds_corrected: bool) -> Floats:
    """FORCE in closed loop; returns the outputs [pupils, T, M] of the last lesson.

    A learner whose weights keep moving comes alone.
    """
    (learner, learned), lanes = pupils[0], lanes_of(pupils)
    forces = [learned.force for _, learned in pupils if learned.force]
    learners, held = learners_for(lanes, forces, feeds_corrected), forces[0].held
    for script, targets in lessons:
        outputs = np.empty((len(pupils), *targets.shape))
        if learned.plastic and learned.units:
            sal = learner.sal if learner.sal and learner.sal.during_training else _MEASURE_ONLY
            adjustment = adjustment_for(lanes, [sal], [learned.plastic], freezes=False)
            held = learn_throughout(
                lanes, script, targets, learners, held, outputs, learned.units, adjustment
            )
            keep_adjusted(lanes, adjustment, [learned.plastic])
        else:
            held = learn_in_loop(lanes, script, targets, learners, held, outputs)
    for force in forces:
        force.held = held
    keep_activity(lanes, pupils)
    return outputs
