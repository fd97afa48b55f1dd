"""A network as the arrays of a model file."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from resweep_core.arrays import Floats
from resweep_core.kernels.sparse import wire
from resweep_core.models.esn.network import Network


def floats(array: ArrayLike, *shape: int) -> Floats:
    """A copy that kernels can take; ValueError if it does not have that shape's size."""
    return np.array(array, np.float64, order="C").reshape(shape)


def network_to_arrays(network: Network) -> dict[str, NDArray[Any]]:
    matrix = network.matrix()
    return {
        "weights": matrix.data,
        "weight_sources": matrix.indices,
        "weight_starts": matrix.indptr,
        "gains": network.gains,
        "leak_rate": np.array(network.leak_rate),
    }


def network_from_arrays(arrays: dict[str, NDArray[Any]], inputs: int, outputs: int) -> Network:
    starts, gains = arrays["weight_starts"], floats(arrays["gains"], -1)
    units = len(starts) - 1
    feedback = gains.size - units - inputs - 2
    if feedback not in (0, outputs):
        raise ValueError("the gains do not fit the network")
    entries = (floats(arrays["weights"], -1), arrays["weight_sources"], starts)
    matrix = csr_array(entries, shape=(units, gains.size - 1))
    matrix.check_format()
    return Network(units, inputs, feedback, wire(matrix), gains, float(arrays["leak_rate"]))
