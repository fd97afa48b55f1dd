"""How plugins are found, what they register, and what happens without them."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Literal

import numpy as np
import pytest

import resweep
from resweep import plugins
from resweep.client.connection import connect
from resweep.client.errors import InvalidInputError
from resweep_core.datasets.systems import flow_of
from resweep_core.discovery import load_file
from resweep_core.errors import InputError
from resweep_core.search.parsing import parse_spec
from resweep_core.search.spec import Spec
from tests.cli.commands import resweep as command
from tests.dispatch.serving import Service

SIZES = {"train_steps": 300, "validation_steps": 100, "test_steps": 100}
NARMA = {"kind": "narma", "reservoir": {"units": 10}, **SIZES}
METRIC = """
from resweep import plugins

@plugins.register_metric("constant")
def constant(outputs, targets):
    return 7
"""


@pytest.mark.parametrize("lead", [{}, {"steps": 3}, {"method": "direct", "horizon": 2}])
def test_a_metric_sees_the_data_in_its_own_units_without_missing_targets(lead):
    plugins.register_metric("own_mae")(lambda outputs, targets: np.abs(outputs - targets).mean())
    series = 1000 + 50 * np.sin(np.arange(500) / 3)
    series[::17] = np.nan
    np.savetxt("series.csv", series, header="y", comments="")
    experiment = {"kind": "forecast", "data": {"file": "series.csv"}, "reservoir": {"units": 10}}
    experiment |= lead

    scores = resweep.evaluate(experiment | {"extra_metrics": ["own_mae"]})

    assert scores.pop("own_mae") == pytest.approx(scores["mae"])
    assert scores == resweep.evaluate(experiment)


def test_a_system_follows_its_equation_and_may_be_registered_again():
    def register(function):
        plugins.register_system("ring", variables="xy", start=[1, 0], dt=0.1)(function)
        return resweep.evaluate(NARMA | {"kind": "forecast", "data": {"system": "ring"}})

    slow = register(lambda s: [-s[1], s[0]])
    x, y = flow_of("ring").sample(np.random.default_rng(0), 50, 0.25).T
    turns = (x + 1j * y)[1:] / (x + 1j * y)[:-1]
    np.testing.assert_allclose(turns, np.exp(0.25j), atol=1e-8)
    assert register(lambda s: [-3 * s[1], 3 * s[0]]) != slow
    with pytest.raises(InputError, match="blows up"):
        register(lambda s: s**2)


def test_the_schema_and_specs_see_a_kind_that_is_registered_late():
    spec = {"experiment": {"kind": "late", "bits": 0}}
    assert "Late" not in Spec.model_json_schema()["$defs"]
    with pytest.raises(InputError, match=r"experiment\.kind: .*No loaded plugin registers 'late'"):
        parse_spec(spec)

    @plugins.register_kind
    class Late(plugins.SeriesExperiment):
        metrics, task_fields = plugins.ERROR_METRICS, plugins.SPLIT_FIELDS
        kind: Literal["late"]
        bits: int
        data_schema = signals = lambda *_: None

    assert parse_spec(spec).experiment.bits == 0
    assert (
        "late" in Spec.model_json_schema()["properties"]["experiment"]["discriminator"]["mapping"]
    )


def test_a_name_that_is_taken_is_refused():
    with pytest.raises(InputError, match="built-in systems"):
        plugins.register_system("lorenz63", variables="x", start=[0], dt=1)(np.sin)
    with pytest.raises(InputError, match="built-in metrics"):
        plugins.register_metric("nmse")
    Path("one.py").write_text(METRIC)
    Path("two.py").write_text(METRIC)
    load_file(Path("one.py"))
    with pytest.raises(InputError, match=r"two\.py cannot be loaded, at line 4: .* plugin one"):
        load_file(Path("two.py"))


def test_an_installed_plugin_is_found_and_a_spec_imports_nothing():
    Path("lab-1.dist-info").mkdir()
    Path("lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    Path("lab-1.dist-info/entry_points.txt").write_text("[resweep.plugins]\nlab = lab.metrics\n")
    Path("lab").mkdir()
    Path("lab/__init__.py").touch()
    Path("lab/metrics.py").write_text(METRIC)
    Path("bait.py").write_text("open('imported', 'w')")
    path = os.pathsep.join(filter(None, [str(Path.cwd()), os.environ.get("PYTHONPATH")]))

    def run(status, **spec):
        Path("spec.json").write_text(json.dumps({"experiment": NARMA, "confirm": None} | spec))
        words = "run", "spec.json", "--home", "home", "--cpus", 1, "--json"
        return command(*words, status=status, env=os.environ | {"PYTHONPATH": path})

    report = json.loads(run(0, objective="constant").stdout)
    assert report["best"]["candidate"]["score"] == 7
    assert "plugin lab" in report["sweep"]["environments"][0]
    refused = run(2, experiment={"kind": "forecast", "data": {"system": "bait:x"}})
    assert "No loaded plugin registers 'bait:x'" in refused.stderr
    assert not Path("imported").exists()


def test_a_script_registers_a_metric_anew_between_sweeps():
    script = f"""
import resweep
from resweep import plugins
for value in (1, 2):
    plugins.register_metric("constant")(plugins.kernel(lambda outputs, targets: value))
    spec = {{"experiment": {NARMA}, "objective": "constant", "confirm": None}}
    print(resweep.run(spec, home="home", cpus=1).best.candidate.score)
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"1.0", b"2.0"]


def test_a_sweep_waits_for_a_dispatcher_that_has_its_plugin():
    Path("mine.py").write_text(METRIC)
    load_file(Path("mine.py"))
    spec = {"experiment": NARMA, "objective": "constant", "confirm": None}
    with connect(home="home") as client:
        queued, paused = client.submit(spec), client.pause(client.submit(spec))

    with Service(Path("home"), cpus=1) as service, resweep.Client(service.url) as client:
        with pytest.raises(InvalidInputError, match="plugin"):
            client.submit(spec)
        later = client.submit({"experiment": NARMA, "confirm": None})
        assert client.wait(later, progress=False).status == "succeeded"
        assert [client.sweep(each).status for each in (queued, paused)] == ["queued", "paused"]

    words = "resume", paused.id, "--home", "home", "--cpus", 1
    assert "needs the plugin mine" in command(*words, status=2).stderr
    assert "constant 7" in command(*words, "--plugin", "mine.py").stdout


@pytest.mark.parametrize("decorate", [lambda function: function, plugins.kernel])
def test_own_parts_of_a_network_equal_the_built_in_ones_that_they_copy(decorate):
    plugins.register_activation("own_sin")(decorate(lambda drive: np.sin(drive)))
    plugins.register_feature("own_squared")(decorate(lambda state: state**2))
    plugins.register_feature("own_input", of="input")(decorate(lambda inputs: inputs))
    plugins.register_topology("own_ring")(
        decorate(lambda units, density, rng: np.eye(units, k=-1) + np.eye(units, k=units - 1))
    )

    def nmse(own):
        reservoir = {"units": 10, "activation": f"{own}sin", "topology": f"{own}ring"}
        readout = {"features": ["state", f"{own}squared", f"{own}input"], "regularization": 1e-3}
        return resweep.evaluate(NARMA | {"reservoir": reservoir, "readout": readout})["nmse"]

    assert nmse("own_") == pytest.approx(nmse(""), rel=1e-6)


def test_a_model_file_names_the_plugin_that_it_needs():
    Path("mine.py").write_text(
        "import numpy, resweep.plugins\nresweep.plugins.register_activation('atan')(numpy.arctan)"
    )
    load_file(Path("mine.py"))
    experiment = NARMA | {"reservoir": {"units": 10, "activation": "atan"}}
    model = resweep.run({"experiment": experiment, "confirm": None}, home="home", cpus=1).model()
    model.save("model.npz")
    Path("inputs.csv").write_text("x\n0.1\n0.3\n0.2\n")

    words = "predict", "model.npz", "inputs.csv"
    assert "needs the plugin mine, which registers 'atan'" in command(*words, status=2).stderr
    printed = command(*words, "--plugin", "mine.py").stdout
    assert float(printed.split(",")[-1]) == pytest.approx(model.predict([0.1, 0.3, 0.2])[-1, 0])


@pytest.mark.parametrize("decorate", [plugins.kernel, lambda function: function])
def test_an_activation_that_raises_ends_the_trial_and_says_so_once(decorate, caplog):
    def picky(drive):
        if drive[0] > drive[-1]:
            raise ValueError("out of order")
        return drive

    plugins.register_activation("picky")(decorate(picky))
    with pytest.raises(ArithmeticError):
        resweep.evaluate(NARMA | {"reservoir": {"units": 10, "activation": "picky"}})
    assert caplog.text.count("picky failed, and gave NaN: ValueError: out of order") == 1


def test_a_feature_may_rely_on_the_number_of_inputs():
    plugins.register_feature("first_squared", of="input")(lambda u: np.array([u[0] ** 2]))
    plugins.register_feature("all_squared", of="input")(np.square)
    first, every = (
        resweep.evaluate(NARMA | {"readout": {"features": ["state", name]}})
        for name in ("first_squared", "all_squared")
    )
    assert first == pytest.approx(every)


def test_a_fault_in_a_plugin_is_named():
    @plugins.register_metric("faulty")
    def faulty(outputs, targets):
        return np.vstack([outputs, [[1, 2]]])

    plugins.register_topology("holed")(lambda units, *_: np.full((units, units), np.nan))
    with pytest.raises(InputError, match=r"ValueError: .* \(in faulty, line \d+\)"):
        resweep.evaluate(NARMA | {"extra_metrics": ["faulty"]})
    with pytest.raises(InputError, match="holed drew a weight that is not finite"):
        resweep.evaluate(NARMA | {"reservoir": {"units": 10, "topology": "holed"}})


def test_a_kinds_signals_may_be_integers_and_must_fit_its_schema():
    @plugins.register_kind
    class Copy(plugins.SeriesExperiment):
        metrics, task_fields = plugins.ERROR_METRICS, plugins.SPLIT_FIELDS
        kind: Literal["copy"]
        shape: tuple[int, ...] = (1,)

        def data_schema(self, tables):
            return plugins.DataSchema(("bit",), ("same",))

        def signals(self, seed, tables, stream, steps):
            bits = seed.stream(stream).integers(2, size=(steps, *self.shape))
            return plugins.Signals(bits, bits)

    assert resweep.evaluate(NARMA | {"kind": "copy"})["nmse"] < 1e-4
    for shape in ([], [2]):
        with pytest.raises(InputError, match=r"signals\(\) returned inputs of shape"):
            resweep.evaluate(NARMA | {"kind": "copy", "shape": shape})
