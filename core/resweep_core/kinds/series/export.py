"""Exporting a trained trial as a model. This involves no further model selection."""

from dataclasses import replace
from typing import Any

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.evaluation.climate import climate
from resweep_core.kinds.series import direct_readouts
from resweep_core.models.direct_readouts import DirectReadouts
from resweep_core.models.esn.lanes import at_rest
from resweep_core.models.esn.training import EchoStateNetwork, EsnState, train
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.terms import Part
from resweep_core.trace import finite_values


def export(
    esn: EchoStateNetwork, state: EsnState, schema: DataSchema, about: dict[str, Any], part: Part
) -> ReservoirModel:
    """Make a model in the state that it has at the end of the data.

    On a user's data it is refitted to all rows. The recorded errors are those of the scored fit.
    """
    data, layout = esn.data, direct_readouts.layout_of(esn.data, schema)
    rows = len(data.inputs)
    washout = data.ends.washout - schema.memory
    about = about | {"steps": rows, "washout": washout, "runs_free": layout is None}
    about["regularization"] = penalty = esn.penalty_in_use(state)
    if ngrc := esn.settings.features.ngrc:
        inputs = esn.learner.drawn.shape.inputs
        about["ngrc"] = {"degree": ngrc.degree_for(inputs), "delays": ngrc.delays_for(inputs)}
    model = _at_rest(esn, state, schema, about)
    if (
        part == "test"
        and (residuals := direct_readouts.test_residuals(model, data, schema)) is not None
    ):
        counts = np.sum(~np.isnan(residuals), axis=0)
        mean_squares = np.nansum(residuals**2, axis=0) / np.where(counts, counts, np.nan)
        rmse = np.sqrt(mean_squares) * data.target_scaling.scale
        about["forecast_rmse"] = [finite_values(row) for row in rmse]
    if schema.dataset:
        ends = data.ends._replace(train=rows, validation=rows, test=rows)
        esn = esn.with_data(replace(data, ends=ends), penalty)
        train([(esn, state := esn.start())], esn.learner.sal_steps + rows)
        model = _at_rest(esn, state, schema, about)
    model = direct_readouts.at_end(model, data, layout)
    if schema.free_run and schema.input_names == schema.target_names:
        about["climate"] = climate(model, data, schema)
    return model


def _at_rest(
    esn: EchoStateNetwork, state: EsnState, schema: DataSchema, about: dict[str, Any]
) -> ReservoirModel:
    data, network, targets = esn.data, esn.learner.network(state.learned), len(schema.target_names)
    return ReservoirModel(
        network=network,
        readout=esn.readout(state),
        direct=DirectReadouts(np.empty((0, targets, 0)), np.empty((0, targets), bool)),
        input_scaling=data.input_scaling,
        output_scaling=data.target_scaling,
        extent=_extent(data, targets if schema.horizon else 0),
        floor=_floor(schema),
        activity=at_rest(network.size, targets),
        window=data.inputs[:1],
        ahead=np.zeros((schema.horizon, targets)),
        about=about,
    )


def _extent(data: SupervisedData, columns: int) -> Floats:
    seen = data.inputs[: data.ends.validation, :columns]
    return np.array([seen.min(axis=0), seen.max(axis=0)])


def _floor(schema: DataSchema) -> Floats:
    """Return 0 for each column of a user's forecast that was never negative, and else −∞."""
    if not (schema.horizon and (dataset := schema.dataset)):
        return np.full(len(schema.target_names), -np.inf)
    values = dataset.values[:, [dataset.names.index(name) for name in schema.target_names]]
    return np.where((values < 0).any(axis=0), -np.inf, 0.0)
