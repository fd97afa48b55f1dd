"""How `space: auto` differs for a model that runs on its own output."""

from typing import Any

from resweep_core.kinds.base import Budget

_Axes = dict[str, dict[str, Any]]

RANGES: _Axes = {
    "reservoir.spectral_radius": {"low": 1e-4, "high": 1.5, "log": True},
    "readout.regularization": {"low": 1e-30, "high": 1e3, "log": True},
}
"""Noise-free data, which a user's file may hold too, favours a nearly linear reservoir with
almost no regularization."""

NOISELESS: _Axes = {
    "reservoir.input_scale": {"low": 0.01, "high": 1, "log": True},
    "reservoir.bias_scale": {"low": 0.1, "high": 3, "log": True},
    "reservoir.leak_rate": {},
    "readout.regularization": {"low": 1e-30, "high": 1e-6, "log": True},
}

WITH_OR_WITHOUT_UNITS: _Axes = {"readout.features": {"values": [["state"], []]}}

FIELD: _Axes = {
    "reservoir.spectral_radius": {"low": 0.02, "high": 1, "log": True},
    "reservoir.input_scale": {"low": 0.005, "high": 0.5, "log": True},
    "reservoir.bias_scale": {"low": 0.3, "high": 2, "log": True},
    "reservoir.leak_rate": {},
    "readout.input_noise": {"low": 1e-6, "high": 1e-2, "log": True},
    "readout.regularization": {"low": 1e-16, "high": 1e-2, "log": True},
}
"""Local reservoirs need noise in training, or errors that the data never shows will grow."""

FIELD_BUDGET = Budget(candidates=8, rounds=6, seeds=1, confirm_seeds=3)
"""Each step of a field is as many training rows as it has sites."""
