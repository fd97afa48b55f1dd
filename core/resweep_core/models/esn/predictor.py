"""Running trained networks through their data."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import respond

_WARM_UP = 200
_CHUNK = 4096


def first_row_towards(data: SupervisedData, reached: int, row: int) -> int:
    """Return the row from which a network that has reached one row must run to get to another."""
    if reached < data.ends.train:
        # Training was cut short, so a warm-up replaces the rest of it.
        reached = max(reached, row - max(data.ends.washout, _WARM_UP))
    return max(reached, int(data.start_of(np.array(row))))


@dataclass
class Predictor:
    """Networks with fixed readouts, side by side, that have seen the data up to `row`."""

    data: SupervisedData
    lanes: Lanes
    readouts: Floats
    row: int

    def respond(self, block: InputBlock) -> Floats:
        return respond(self.lanes, block, self.readouts)

    def go_to(self, row: int) -> None:
        """Bring the networks to the state that they have just before that row."""
        self.row = first_row_towards(self.data, self.row, row)
        for _ in self.predict(row):
            pass

    def predict(self, stop: int) -> Iterator[tuple[Floats, Floats]]:
        """Yield the outputs [lanes, T, M] and the targets up to a row, a chunk at a time."""
        while self.row < stop:
            first, self.row = self.row, min(self.row + _CHUNK, stop)
            yield (
                self.respond(self.data.block(first, self.row)),
                self.data.targets[first : self.row],
            )
