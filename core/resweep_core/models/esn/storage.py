"""A network as the arrays of a model file."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from resweep_core.arrays import Arrays, Floats
from resweep_core.kernels.sparse import wire
from resweep_core.models.esn.network import Network
from resweep_core.models.esn.settings import Reservoir
from resweep_core.models.esn.shape import shape_of
from resweep_core.models.features import FeatureSet


def floats(array: ArrayLike, *shape: int) -> Floats:
    """Copy an array into the form that kernels take. Raises ValueError if its size is wrong."""
    return np.array(array, np.float64, order="C").reshape(shape)


def network_to_arrays(network: Network) -> Arrays:
    matrix = network.matrix()
    extent = {} if network.extent is None else {"input_extent": network.extent}
    return extent | {
        "settings": np.array(network.settings.model_dump_json()),
        "features": np.array(network.features.model_dump_json()),
        "weights": matrix.data,
        "weight_sources": matrix.indices,
        "weight_starts": matrix.indptr,
        "gains": network.gains,
    }


def network_from_arrays(arrays: Arrays, inputs: int, outputs: int) -> Network:
    settings = Reservoir.model_validate_json(arrays["settings"].item())
    features = FeatureSet.model_validate_json(np.asarray(arrays.get("features", "{}")).item())
    shape, gains = shape_of(settings, features, inputs, outputs), floats(arrays["gains"], -1)
    feedback = gains.size - shape.units - shape.inputs - 2
    if feedback not in (0, outputs // shape.sites):
        raise ValueError("the gains do not fit the network")
    if features.fits_increment and inputs < outputs:
        raise ValueError("an output has no input to be added to")
    entries = (floats(arrays["weights"], -1), arrays["weight_sources"], arrays["weight_starts"])
    matrix = csr_array(entries, shape=(shape.units, gains.size - 1))
    matrix.check_format()
    extent = floats(arrays["input_extent"], 2, inputs) if features.ngrc else None
    wiring = wire(matrix, settings.layers)
    return Network(settings, inputs, feedback, wiring, gains, 1.0, features, outputs, extent)
