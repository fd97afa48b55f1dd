"""The climate of a long free run: its statistics, long after it has left the data's own path."""

from typing import Any

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.schema import DataSchema
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.evaluation.lyapunov import largest_exponent
from resweep_core.kernels.inputs import FREE, InputBlock
from resweep_core.kernels.reservoir import respond
from resweep_core.models.esn.lanes import side_by_side
from resweep_core.models.forecaster import ReservoirModel

_STEPS, _TRANSIENT, _STRIDE = 10_000, 500, 10
_MAX_WORK = 10**8
"""The limit on steps times features. A large model runs fewer steps, down to 2,000."""
_SEPARATION = 1e-7
_BOUND = 100.0
"""A run has escaped once it is this many standard deviations from where the data has been."""
_QUANTILES = np.linspace(0.005, 0.995, 100)
_SEGMENT, _MIN_SEGMENTS = 512, 16
"""The spectrum of a few segments is so noisy that even the true system would seem far from it."""


def climate(model: ReservoirModel, data: SupervisedData, schema: DataSchema) -> dict[str, Any]:
    """Compare the statistics of a long free run with those of the data.

    For a run that leaves the attractor, only `steps` and `escapes_at` are returned.
    """
    shape, known = model.network.shape, ~np.isnan(data.targets).any(axis=1)
    steps = int(np.clip(_MAX_WORK // (shape.sites * shape.features), 2000, _STEPS))
    run, exponent = _free_run_and_exponent(model, _TRANSIENT + steps)
    is_near = np.abs(run - model.extent.mean(axis=0)) < _BOUND * data.target_sd
    if not is_near.all():
        return {"steps": steps, "escapes_at": int(is_near.all(axis=1).argmin()) + 1}
    # A row's input is the value before its target, with any gap filled.
    run, truth = run[_TRANSIENT:] / data.target_sd, data.inputs[data.is_scored] / data.target_sd
    values = data.targets[known] / data.target_sd if known.any() else truth
    distances = np.quantile(run, _QUANTILES, axis=0) - np.quantile(values, _QUANTILES, axis=0)
    segment = min(_SEGMENT, max(16, len(truth) // _MIN_SEGMENTS), len(truth))
    estimate = None if schema.lyapunov else largest_exponent(truth)
    overlap = np.sqrt(_spectrum(run, segment) * _spectrum(truth, segment)).sum(axis=0)
    return {
        "steps": steps,
        "escapes_at": None,
        "distribution_distance": float(np.abs(distances).mean()),
        "spectrum_distance": float(np.sqrt(np.maximum(1 - overlap, 0)).mean()),
        "lyapunov": exponent / schema.dt if np.isfinite(exponent) else None,
        "data_lyapunov": schema.lyapunov,
        "estimated_data_lyapunov": None if estimate is None else estimate / schema.dt,
    }


def _free_run_and_exponent(model: ReservoirModel, steps: int) -> tuple[Floats, float]:
    """Return a free run, and its largest Lyapunov exponent per step (Benettin et al. 1980)."""
    activity, columns = model.activity, len(model.output_names)
    nearby = activity.copy()
    nearby[-columns:] += _SEPARATION * np.random.default_rng(0).standard_normal(columns)
    lanes = side_by_side([model.network] * 2, [activity, nearby])
    block = InputBlock(np.full(_STRIDE, FREE, np.uint8), np.zeros((_STRIDE, columns)))
    readouts, (own, other) = np.array([model.readout] * 2), lanes.activity.T[:2]
    chunks, growth = [], []
    for _ in range(-(-steps // _STRIDE)):
        chunks.append(respond(lanes, block, readouts)[0])
        factor = np.linalg.norm(other - own) / _SEPARATION
        other[:] = own + (other - own) / factor
        growth.append(np.log(factor))
    return np.vstack(chunks), float(np.mean(growth[_TRANSIENT // _STRIDE :])) / _STRIDE


def _spectrum(series: Floats, segment: int) -> Floats:
    """Return each column's share of its power at each frequency, by Welch's method."""
    starts = np.arange(0, len(series) - segment + 1, max(1, segment // 2))[-1000:]
    pieces = (series - series.mean(axis=0))[starts[:, None] + np.arange(segment)]
    power = np.mean(np.abs(np.fft.rfft(pieces * np.hanning(segment)[:, None], axis=1)) ** 2, axis=0)
    return np.asarray((power + 1e-300) / (power + 1e-300).sum(axis=0))
