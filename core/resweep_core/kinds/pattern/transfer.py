"""Moving the feedback loop into the recurrent weights (after Sussillo and Abbott 2012)."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from resweep_core.arrays import Floats
from resweep_core.kernels.inputs import TRANSFERRED
from resweep_core.kernels.sparse import wire
from resweep_core.kinds.pattern.episodes import PatternGenerator
from resweep_core.models.ridge import Ridge, needs_qr

_SAMPLED_EPISODES = 4
_SAMPLING_NOISE_VAR = 0.001
_PENALTY_PER_ROW = 1e-6


def transfer_dense(generator: PatternGenerator) -> PatternGenerator:
    """Add b wᵀ to the matrix: the same dynamical system, with every pair connected."""
    matrix, loop = _weights(generator)
    change = np.zeros(matrix.shape)
    change[:, : len(loop)] = loop @ generator.readout
    return _with_matrix(generator, csr_array(matrix.toarray() + change))


def transfer_sparse(
    generator: PatternGenerator, steps: slice, rng: np.random.Generator
) -> PatternGenerator:
    """Fit each unit's existing incoming weights to its feedback, by least squares.

    The fit uses the rates at the given steps of a few nearly noiseless episodes.
    """
    sampler = replace(generator, noise_var=_SAMPLING_NOISE_VAR)
    chunks = [rates.copy() for _, rates, _ in sampler.run_episodes(rng, _SAMPLED_EPISODES)]
    matrix, loop = _weights(generator)
    rates = np.concatenate(chunks, axis=1)[:, steps].reshape(-1, len(loop))
    outputs, regularization = rates @ generator.readout.T, _PENALTY_PER_ROW * len(rates)
    for unit, feedback in enumerate(loop):
        row = np.arange(matrix.indptr[unit], matrix.indptr[unit + 1])
        row = row[matrix.indices[row] < len(loop)]
        if row.size:
            ridge = Ridge(row.size, 1, needs_qr(regularization, len(rates), row.size))
            ridge.add(rates[:, matrix.indices[row]], (outputs @ feedback)[:, None])
            matrix.data[row] += ridge.solve(regularization)[0]
    return _with_matrix(generator, matrix)


def _weights(generator: PatternGenerator) -> tuple[csr_array, Floats]:
    """Return the scaled matrix and its feedback columns b."""
    network = generator.network
    matrix = network.with_weights(network.scaled_weights()).matrix()
    first = network.units + network.inputs
    return matrix, matrix[:, first : first + network.feedback].toarray()


def _with_matrix(generator: PatternGenerator, matrix: csr_array) -> PatternGenerator:
    network, block = generator.network, generator.block
    return replace(
        generator,
        network=replace(network, wiring=wire(matrix), gains=np.ones_like(network.gains)),
        block=block._replace(flags=block.flags | np.uint8(TRANSFERRED)),
    )
