"""A network as the arrays of a model file."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from resweep_core.arrays import Arrays, Floats
from resweep_core.kernels.sparse import wire
from resweep_core.models.esn.network import Network
from resweep_core.models.esn.settings import Reservoir


def floats(array: ArrayLike, *shape: int) -> Floats:
    """Copy an array into the form that kernels take. Raises ValueError if its size is wrong."""
    return np.array(array, np.float64, order="C").reshape(shape)


def network_to_arrays(network: Network) -> Arrays:
    matrix = network.matrix()
    return {
        "settings": np.array(network.settings.model_dump_json()),
        "weights": matrix.data,
        "weight_sources": matrix.indices,
        "weight_starts": matrix.indptr,
        "gains": network.gains,
    }


def network_from_arrays(arrays: Arrays, inputs: int, outputs: int) -> Network:
    settings = Reservoir.model_validate_json(arrays["settings"].item())
    gains = floats(arrays["gains"], -1)
    feedback = gains.size - settings.units - inputs - 2
    if feedback not in (0, outputs):
        raise ValueError("the gains do not fit the network")
    entries = (floats(arrays["weights"], -1), arrays["weight_sources"], arrays["weight_starts"])
    matrix = csr_array(entries, shape=(settings.units, gains.size - 1))
    matrix.check_format()
    return Network(settings, inputs, feedback, wire(matrix), gains)
