"""The migration resolves the specs of 0.1.0 as the search does, while no default has changed.

A change of a default takes the specs that it touches out of this comparison. The frozen defaults
never change.
"""

import json
from unittest.mock import patch

import pytest

from resweep.documents import read_yaml
from resweep.examples import examples
from resweep.store.database import open_database
from resweep.store.datasets import store_dataset
from resweep.store.submission import submit
from resweep_core.kinds.base import Experiment
from resweep_core.kinds.series.experiment import SeriesExperiment
from resweep_core.models.direct.settings import ForecasterSettings
from resweep_core.search.parsing import parse_spec
from resweep_migrations.release_0_1_0 import resolve
from tests.dispatch.sweeps import sweep_row
from tests.recorded.sweeps import FILE, NARMA, ONE, SPECS, TABLES, THREE, TWIN

FORECAST = {"kind": "forecast", **FILE}
LORENZ = {"data": {"system": "lorenz63"}}
NEW_FIELDS = ("data.hold_out", "readout.features", "readout.input_noise")
NEW_FIELDS += ("reservoir.activation", "reservoir.layers", "reservoir.layer_scale")
NEW_FIELDS += (
    "method",
    "horizon",
    *(f"forecaster.{name}" for name in ForecasterSettings.model_fields),
)


def grid(experiment, *arms):
    space = [{path: {"values": values} for path, values in arm.items()} for arm in arms]
    return {"experiment": experiment, "space": space if len(arms) > 1 else space[0]}


def sampled(search, **fields):
    space = {"reservoir.units": {"low": 10, "high": 29}}
    return {"experiment": {"kind": "narma"}, "space": space, "search": search, **fields}


CORPUS = {
    # The `auto` of a free run has changed since, but for the specs in SPECS, with no `ngrc`.
    **{
        name: read_yaml(text.encode())
        for name, text in examples().items()
        if "free_run" not in text and "compare" not in text
    },
    **{
        name: spec
        for name, spec in SPECS.items()
        if "steps" not in spec["experiment"] and name not in ("classification", "gp")
    },
    "whole sections": grid(NARMA, {"readout": [{}, {"method": "force"}], "reservoir": [{}]}),
    "a section and its field": grid(NARMA, {"sal": [None, {}], "sal.target": [0.5, 1]}),
    "a joined grid": grid(NARMA, {"sal.target": [1]}, {"reservoir": [{"units": 9}]}, {}),
    "an axis that asks for a default": grid(NARMA, {"reservoir.gain": [None]}),
    "an arm that asks for a default": grid(NARMA | {"washout": None}, {"washout": [None]}, {}),
    "two scalings": grid(NARMA, {"reservoir.gain": [1]}, {"reservoir.units": [30]}),
    "delays that follow units": grid({"kind": "memory_capacity"}, {"reservoir.units": [9, 20]}),
    "two horizons": grid(FORECAST, {"horizon": [1, 12]}),
    "two horizons after one washout": grid(FORECAST | {"washout": 9}, {"horizon": [1, 2]}),
    "two choices of columns": grid(FORECAST, {"columns": ["load", ["heat"]]}),
    "two systems": grid(FORECAST | LORENZ, {"data": [{"system": "rossler"}, LORENZ["data"]]}),
    "two time steps": grid(FORECAST | LORENZ | {"inputs": 0}, {"data.dt": [0.01, None]}),
    "a regression on a system": {"experiment": {"kind": "regression", **LORENZ, "targets": "y"}},
    "two twins": grid(TWIN, {"system": ["linear", "kitagawa"], "model": [None, "reservoir"]}),
    "two families": grid(TWIN | {"system": "lorenz96"}, {"filter": [{}, {"method": "sir"}]}),
    "a twin and a file": grid({"kind": "assimilation"}, {"data": [None, {"dataset": ONE.id}]}),
    "particles on a file": {
        "experiment": {"kind": "assimilation", **FILE, "filter": {"method": "sir"}},
        "space": "auto",
    },
    "a small space": sampled({"sampler": "random"}, aggregate="median", confirm=None, seed=3),
    "a count alone": sampled({"candidates": 7}, name="n", time_budget=5, confirm={"seeds": 3}),
    "bounds": sampled({"sampler": "tpe", "discard": {"require": {"rmse": {"max": 1}}}}),
    "points": sampled({}) | {"space": {"reservoir.gain": {"low": 1, "high": 2, "points": 3}}},
}
FILTERS_WITH_NEW_DEFAULTS = {"filter of kitagawa", "two twins", "particles on a file"}
FILTERS_WITH_NEW_DEFAULTS |= {"filter of lorenz96", "two families"}


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    database = open_database(f"sqlite:///{tmp_path_factory.mktemp('corpus')}/resweep.db")
    for table in TABLES.values():
        store_dataset(database, table)
    yield database
    database.close()


@pytest.mark.parametrize("name", CORPUS)
def test_the_frozen_defaults_give_the_resolved_spec(sqlite, name):
    with patch.object(SeriesExperiment, "budget", Experiment.budget):  # As it was in 0.1.0.
        row = sweep_row(sqlite, submit(sqlite, CORPUS[name]).id)
    expected = row.resolved_spec
    if THREE.id in json.dumps(row.spec):  # 0.1.0 did not store the lengths of several series.
        expected["experiment"] |= dict.fromkeys(("train_steps", "validation_steps", "test_steps"))
    if "horizon" in expected["space"]:
        expected["experiment"]["horizon"] = 1  # Every candidate replaces it.
    if expected["confirm"]:
        assert expected["confirm"].pop("average") == 1
        del expected["confirm"]["first_seeds"]
    del expected["search"]["patience"]
    if expected["search"]["discard"]:
        del expected["search"]["discard"]["sizes"]
    # Fields that are newer than 0.1.0 take their defaults.
    for path in NEW_FIELDS:
        expected["defaults"].pop(path, None)
    frozen = resolve(row.spec, row.summary, row.data)
    if name in FILTERS_WITH_NEW_DEFAULTS:
        reservoir = frozen["experiment"].pop("reservoir")
        assert (reservoir["input_scale"], reservoir["forcing_scale"]) == (0.5, 0)
        assert reservoir["local"] is False
        del expected["experiment"]["reservoir"]
    if expected["search"]["sampler"] == "sobol" and expected["search"]["rounds"] > 1:
        expected["search"]["sampler"] = "gp"
    assert parse_spec(frozen).model_dump() == parse_spec(expected).model_dump()
