"""Running trained networks over a part of their series, on their own output."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.supervised import Series
from resweep_core.evaluation.metrics import ErrorSums, free_run_starts
from resweep_core.kernels.metrics import count_valid
from resweep_core.kernels.reservoir import Lanes, respond
from resweep_core.kernels.script import FREE, Script
from resweep_core.terms import Part

_WARM_UP = 200
_CHUNK = 4096
_FREE_CHUNK = 256


@dataclass
class Playback:
    """Lanes with fixed readouts, which have seen the series up to `row`."""

    series: Series
    lanes: Lanes
    readouts: Floats
    row: int

    def go_to(self, row: int) -> None:
        """Arrive at a row as a network would that had followed the series all along."""
        series = self.series
        if self.row < series.split.train:
            # Cut short in training: a warm-up stands in for the rest of it.
            self.row = max(self.row, row - max(series.split.washout, _WARM_UP))
        self.row = max(self.row, int(series.start_of(np.array(row))))
        for _ in self.play(row):
            pass

    def play(self, stop: int) -> Iterator[tuple[Floats, Floats]]:
        """Outputs and targets up to a row, a chunk at a time."""
        while self.row < stop:
            first, self.row = self.row, min(self.row + _CHUNK, stop)
            outputs = respond(self.lanes, self.series.script(first, self.row), self.readouts)
            yield outputs, self.series.targets[first : self.row]

    def run_free(self, length: int) -> Iterator[tuple[Floats, Floats]]:
        """Like `play`, but only the first step sees the data, and `row` stays where it is."""
        cues = np.full(length, FREE, np.uint8)
        cues[0] = self.series.cues[self.row]
        for first in range(0, length, _FREE_CHUNK):
            rows = slice(self.row + first, self.row + min(first + _FREE_CHUNK, length))
            script = Script(cues[first : first + _FREE_CHUNK], self.series.inputs[rows])
            yield respond(self.lanes, script, self.readouts), self.series.targets[rows]

    def measure(self, part: Part, free_run: int) -> tuple[ErrorSums, Floats | None]:
        """The errors over a part, and each lane's mean number of valid steps in free runs."""
        rows = self.series.rows(part)
        sums = ErrorSums(self.lanes.used, self.readouts.shape[1])
        starts = free_run_starts(self.series, part, free_run).tolist() if free_run else []
        valid = []
        self.go_to(rows.start)
        for stop in [*starts, rows.stop]:
            for outputs, targets in self.play(stop):
                sums.add(outputs, targets)
            if stop < rows.stop:
                valid.append(self._valid_steps(free_run))
        return sums, np.mean(valid, axis=0) if valid else None

    def _valid_steps(self, length: int) -> Floats:
        valid, seen = np.zeros(self.lanes.used), 0
        kept = self.lanes.activity.copy()
        for outputs, targets in self.run_free(length):
            valid += (valid == seen) * count_valid(outputs, targets, self.series.target_sd)
            seen += len(targets)
            if valid.max() < seen:
                break
        self.lanes.activity[:] = kept
        return valid
