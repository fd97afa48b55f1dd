"""The sizes of a network's arrays, which follow from its settings and its data's columns."""

from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.errors import InputError
from resweep_core.io.options import NO_OPTIONS
from resweep_core.io.source import uploaded
from resweep_core.io.table import Tables
from resweep_core.models.esn.settings import MatrixSource, Reservoir
from resweep_core.models.features import MAX_TERMS, FeatureSet


class Shape(NamedTuple):
    """The sizes of a network. Unless it is local, it has one site, which gets all inputs."""

    sites: int
    units: int
    """The units of one site, in all its layers."""
    inputs: int
    """The inputs of one site."""
    features: int
    """The features of one site, without the intercept."""
    state: int
    """The length of the whole state: all sites' rates, and any of the latest inputs."""


def shape_of(settings: Reservoir, features: FeatureSet, inputs: int, outputs: int) -> Shape:
    """Compute the sizes. Raises InputError if the settings do not suit the inputs and outputs."""
    sites, own = 1, inputs
    if local := settings.local:
        sites, span = outputs, 2 * local.neighbours + 1
        if not span <= sites <= inputs:
            raise InputError(
                f"needs a field of at least {span} columns, which are both the first inputs and "
                "the outputs of a recursive model or a filter",
                "reservoir.local",
            )
        own = span + inputs - sites
    if features.ngrc and features.ngrc.terms_for(own) > MAX_TERMS:
        raise InputError(
            f"gives over {MAX_TERMS:,} products of the {own} inputs; lower the degree or the "
            "delays, or set max_terms",
            "ngrc",
        )
    units = settings.units * settings.layers if features.uses_state else 0
    latest = features.depth * inputs if settings.extensions(features) else 0
    return Shape(sites, units, own, features.count(units, own), sites * units + latest)


def taps_of(settings: Reservoir, inputs: int, sites: int) -> Integers:
    """Return each site's inputs: its neighbourhood in the field, then all inputs outside it."""
    if not (local := settings.local):
        return np.arange(inputs)[None]
    near = np.arange(sites)[:, None] + np.arange(-local.neighbours, local.neighbours + 1)
    near += local.shift
    outside = near % sites if local.boundary == "ring" else -1
    near = np.where((near >= 0) & (near < sites), near, outside)
    return np.hstack([near, np.tile(np.arange(sites, inputs), (sites, 1))])


def given_matrix(source: MatrixSource, tables: Tables) -> Floats:
    """Return a user's recurrent matrix. Raises InputError unless it is square and complete."""
    table = uploaded(tables, source.dataset, NO_OPTIONS, "reservoir.weights")
    rows, columns = table.values.shape
    if rows != columns:
        message = f"must be a square matrix, but has {rows:,} rows and {columns:,} columns"
        raise InputError(message, "reservoir.weights")
    if not (all(each.is_numeric for each in table.columns) and np.isfinite(table.values).all()):
        raise InputError("must have a finite number in every cell", "reservoir.weights")
    return table.values


def sized(settings: Reservoir, tables: Tables) -> Reservoir:
    """Set the units to those of the user's matrix, if there is one."""
    if not settings.weights:
        return settings
    units = len(given_matrix(settings.weights, tables))
    # A stored spec has the default written out.
    if settings.units not in (units, Reservoir.model_fields["units"].default):
        raise InputError(f"must be {units:,}, as in weights, or be left out", "reservoir.units")
    return Reservoir(**vars(settings) | {"units": units})
