"""One cycle of a pattern's target."""

from typing import Literal

import numpy as np

from resweep_core.arrays import Floats

Shape = Literal["sine", "triangle", "four_sines"]


def built_in(shape: Shape, steps: int) -> Floats:
    """Sample one cycle as [steps, 1]. Step j, counted from 1, lies at the phase 2πj / steps."""
    phase = 2 * np.pi * np.arange(1, steps + 1)[:, None] / steps
    if shape == "sine":
        return np.sin(phase)
    if shape == "triangle":
        return np.asarray(2 / np.pi * np.arcsin(np.sin(phase)))
    harmonics = np.sin(phase * [1, 2, 3, 4]) / [1, 2, 6, 3]
    return np.asarray(1.3 / 1.5 * harmonics.sum(axis=1, keepdims=True))


def resampled(samples: Floats, steps: int) -> Floats:
    """Interpolate a user's evenly spaced cycle [samples, outputs] at each step of the period."""
    known, wanted = (np.arange(1, count + 1) / count for count in (len(samples), steps))
    return np.column_stack([np.interp(wanted, known, column, period=1) for column in samples.T])
