"""The ensemble Kalman update with perturbed observations."""

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.filters import kalman_correct


def kalman_update(
    members: Floats,
    expected: Floats,
    observation: Floats,
    obs_var: Floats,
    inflation: float,
    rng: np.random.Generator,
) -> None:
    """X ← X + K (y + δ − H(X)), with K = F Gᵀ (G Gᵀ + (M − 1) R)⁻¹, in place.

    F and G are the deviations of members[rows, members] and of expected[variables, members] from
    their means; δ is centred noise of variance R. NaN in `observation` is a gap.
    """
    kalman_correct(members, expected, observation, obs_var, rng.standard_normal(expected.shape))
    if inflation != 1:
        members += (inflation - 1) * (members - members.mean(axis=1, keepdims=True))
