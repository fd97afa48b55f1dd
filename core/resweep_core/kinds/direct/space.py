"""Where good direct forecasters lie."""

from typing import Any

from resweep_core.kinds.base import Budget

BUDGET = Budget(
    candidates=16, rounds=2, seeds=1, confirm_seeds=1, average=8, sizes=(1 / 8,), size_keep=1 / 4
)
"""A direct forecaster hardly varies with its seed, and an average gains more than a long search."""

AUTO_SPACE: dict[str, dict[str, Any]] = {
    "forecaster.transform": {"values": ["none", "sqrt", "log"]},
    "forecaster.adjust": {"values": [0, 1, 2]},
    "forecaster.season_rate": {"low": 0.02, "high": 0.4, "log": True},
    "forecaster.median_seasons": {"values": [0, 5]},
    "forecaster.harmonics": {"values": [0, 3, 8]},
    "forecaster.level": {"values": ["adaptive", "last", "season", "long"]},
    "forecaster.scale": {"values": ["recent", "whole"]},
    "forecaster.lags": {"low": 3, "high": 150, "log": True},
    "forecaster.forgetting": {"values": [0, 2]},
    "reservoir.units": {"values": [50]},
    "reservoir.bias_scale": {"values": [1]},
    "reservoir.input_scale": {"low": 0.03, "high": 1, "log": True},
    "reservoir.leak_rate": {"low": 0.1, "high": 1, "log": True},
    "readout.regularization": {"low": 1e-7, "high": 3, "log": True},
}

# One lead is mostly asked of data with little noise, which rewards a larger, barely penalised fit.
ONE_LEAD_BUDGET = Budget(candidates=16, rounds=4, seeds=1, confirm_seeds=1, average=8)
ONE_LEAD_SPACE: dict[str, dict[str, Any]] = {
    **AUTO_SPACE,
    "reservoir.units": {"values": [200]},
    "readout.regularization": {"low": 1e-10, "high": 3, "log": True},
}
