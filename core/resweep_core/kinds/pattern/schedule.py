"""The inputs and targets of a pattern network at each step of training and of an episode."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.inputs import LEARN, TEACH, InputBlock, TrainingBlock


class Episode(NamedTuple):
    block: InputBlock
    targets: Floats
    """NaN outside the cycles."""
    cue: int
    """The first step after the rest."""
    scored: slice


@dataclass(frozen=True)
class Schedule:
    """The timing of training cycles and test episodes. Durations are in steps."""

    cycle: Floats
    """[steps, outputs]"""
    triggered: bool
    rest: int
    pulse: int
    tail: int
    cue_cycles: int
    test_cycles: int

    def training_cycle(self, update_every: int) -> TrainingBlock:
        """One training cycle, after its rest and pulse if the task is triggered."""
        block, targets = self._inputs_and_targets(self.rest if self.triggered else 0, 1, 0)
        block.flags[len(targets) - len(self.cycle) + update_every - 1 :: update_every] = LEARN
        return TrainingBlock(block, targets)

    def episode(self) -> Episode:
        if self.triggered:
            block, targets = self._inputs_and_targets(self.rest, 1, self.tail)
            first = self.rest + self.pulse
            return Episode(block, targets, self.rest, slice(first, first + len(self.cycle)))
        block, targets = self._inputs_and_targets(self.rest, self.cue_cycles + self.test_cycles, 0)
        first = self.rest + self.cue_cycles * len(self.cycle)
        # Without a cue a correct oscillation would have an arbitrary phase.
        block.flags[self.rest : first] = TEACH
        return Episode(block, targets, self.rest, slice(first, len(targets)))

    def driven(self, cycles: int) -> TrainingBlock:
        """Return cycles in a row with no rest, with the target fed back in place of the output."""
        block, targets = self._inputs_and_targets(0, 1, 0)
        targets = np.tile(targets, (cycles, 1))
        flags = np.full(len(targets), TEACH, np.uint8)
        teacher = _previous(targets)
        # No target is fed back during a pulse, not even at its first step, which follows a cycle.
        teacher[np.isnan(targets)] = 0
        return TrainingBlock(
            InputBlock(flags, np.tile(block.inputs, (cycles, 1)), teacher), targets
        )

    def _inputs_and_targets(self, rest: int, cycles: int, tail: int) -> tuple[InputBlock, Floats]:
        first = rest + (self.pulse if self.triggered else 0)
        stop = first + cycles * len(self.cycle)
        targets = np.full((stop + tail, self.cycle.shape[1]), np.nan)
        targets[first:stop] = np.tile(self.cycle, (cycles, 1))
        inputs = np.zeros((len(targets), int(self.triggered)))
        inputs[rest:first] = 1.0
        return InputBlock(np.zeros(len(targets), np.uint8), inputs, _previous(targets)), targets


def _previous(targets: Floats) -> Floats:
    return np.nan_to_num(np.vstack([np.zeros_like(targets[:1]), targets[:-1]]))
