"""Packing networks that have the same connections into the SIMD lanes of the kernels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.functions import address_of
from resweep_core.kernels.lanes import Architecture, Lanes, StepSettings
from resweep_core.kernels.sparse import WIDTHS
from resweep_core.kernels.vectors import aligned_zeros
from resweep_core.models.esn.network import Network
from resweep_core.models.esn.shape import taps_of
from resweep_core.models.features import polynomial_terms
from resweep_core.models.functions import ACTIVATIONS, FEATURES, Activation, Feature


def at_rest(size: int, outputs: int) -> Floats:
    """Return the activity of a network of that `size` at rest: potentials, state and outputs."""
    return np.zeros(2 * size + outputs)


def width_for(count: int) -> int:
    return next(width for width in WIDTHS if width >= count)


def interleave(columns: Sequence[Floats] | Sequence[float], width: int) -> Floats:
    """Stack one column for each lane. Spare lanes repeat the last, so that they stay finite."""
    return np.array([*columns, *[columns[-1]] * (width - len(columns))]).T.copy()


def side_by_side(networks: Sequence[Network], activities: Sequence[Floats]) -> Lanes:
    """Pack networks and their activities into lanes, in that order."""
    first, count = networks[0], len(networks)
    width = width_for(count)
    wiring, size = first.wiring, first.size * width
    if any(network.wiring.weights is not wiring.weights for network in networks):
        weights = interleave([network.wiring.weights for network in networks], width)
        wiring = wiring._replace(weights=weights.ravel())
    activity = interleave(activities, width)
    gains = interleave([network.gains for network in networks], width).ravel()
    settings = StepSettings(*(_setting(networks, name, width) for name in StepSettings._fields))
    sources = aligned_zeros(gains.size)
    sources[-2 * width : -width] = gains[-2 * width : -width]
    flat = activity.ravel()
    return Lanes(
        *(count, width, first.inputs, first.feedback, first.time_step),
        *(wiring, gains, settings, activity),
        *(
            flat[:size],
            flat[size : 2 * size],
            flat[2 * size :],
            sources,
            aligned_zeros((first.units + 1) * width),
        ),
        _architecture(networks, width),
    )


def _architecture(networks: Sequence[Network], width: int) -> Any:
    network = networks[0]
    settings, features, shape = network.settings, network.features, network.shape
    if not settings.extensions(features):
        return None
    taps, ngrc = taps_of(settings, network.inputs, shape.sites), features.ngrc
    named = [
        (each.of == "state", _code(each, shape.units if each.of == "state" else shape.inputs))
        for each in (FEATURES[name] for name in features.names)
    ]
    degree = ngrc.degree_for(shape.inputs) if ngrc else 0
    lags = ngrc.spacing * np.arange(ngrc.delays_for(shape.inputs)) if ngrc else np.arange(0)
    centres, slopes = np.zeros(shape.inputs), np.ones(shape.inputs)
    if ngrc:
        assert network.extent is not None
        lows, highs = network.extent[:, np.maximum(taps, 0)]
        low, high = lows.min(axis=0), highs.max(axis=0)
        centres, slopes = (low + high) / 2, 2 / np.where(high > low, high - low, 2)
    return Architecture(
        *(shape.units, settings.layers, _setting(networks, "layer_scale", width)),
        *(_code(ACTIVATIONS[settings.activation], settings.units), taps),
        np.array(named, np.int64).reshape(-1, 2),
        lags,
        centres,
        slopes,
        polynomial_terms(lags.size * shape.inputs, degree),
        np.zeros((lags.size * shape.inputs, degree + 1)),
        features.fits_increment,
    )


def _code(entry: Activation | Feature, length: int) -> int:
    function = entry.function
    return function if isinstance(function, int) else address_of(function, entry.compiled, length)


def _setting(networks: Sequence[Network], name: str, width: int) -> Any:
    values = [getattr(network.settings, name) for network in networks]
    if name not in networks[0].settings.scale_fields:
        return values[0]
    per_unit = np.empty((networks[0].units, width))
    per_unit[:] = interleave(values, width)
    return per_unit.ravel()
