"""Named random streams, so that changing one parameter leaves every other draw as it was."""

import zlib
from typing import NamedTuple

import numpy as np


class TrialSeed(NamedTuple):
    """The sweep's seed and the trial's number: the source of all that is random in a trial."""

    sweep: int
    trial: int = 0

    def stream(self, name: str, *position: int) -> np.random.Generator:
        """Return a new generator for one use. `position` tells its blocks or episodes apart."""
        key = (self.trial, zlib.crc32(name.encode()), *position)
        return np.random.Generator(
            np.random.SFC64(np.random.SeedSequence(self.sweep, spawn_key=key))
        )
