import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resweep_core.errors import InputError
from resweep_core.search.decide import Search
from resweep_core.search.fields import scale_paths
from resweep_core.search.history import History
from resweep_core.search.parsing import parse_experiment, parse_spec
from resweep_core.search.problems import SpecError
from resweep_core.search.spec import Spec

RADIUS = {"reservoir.spectral_radius": {"low": 0.1, "high": 1}}


def narma(experiment=None, **spec):
    return {"experiment": {"kind": "narma"} | (experiment or {})} | spec


def over(path, experiment=None, search=None, **axis):
    return narma(experiment, space={path: axis}, search=search or {})


def discarding(**discard):
    return narma(space=RADIUS, search={"discard": discard})


def first_points(document):
    return [c.params for c in Search(parse_spec(document), {}).decide(History()).candidates]


REFUSED = [
    ([], "", "map"),
    ({}, "experiment", "required"),
    ({"experiment": {}}, "experiment.kind", "required"),
    ({"experiment": {"kind": "narmaa"}}, "experiment.kind", "did you mean narma?"),
    (narma(sedes=3), "sedes", "did you mean seeds?"),
    (narma({"reservoir": {"unit": 3}}), "experiment.reservoir.unit", "did you mean units?"),
    (narma({"units": 3}), "experiment.units", "did you mean reservoir.units?"),
    (narma({"reservoir": {"units": 0}}), "experiment.reservoir.units", "greater than"),
    (narma({"reservoir": {"gain": 1, "spectral_radius": 1}}), "experiment.reservoir", "not both"),
    (narma({"readout": {"method": "rigde"}}), "experiment.readout.method", "did you mean ridge?"),
    (narma({"sal": {"target": float("nan")}}), "experiment.sal.target", "finite"),
    (
        {"experiment": {"kind": "forecast", "data": {"system": "lorenz63"}, "columns": [1.5]}},
        "experiment.columns.0",
        "should be",
    ),
    (narma(name="a\0b"), "name", "NUL"),
    (narma(name="\ud800"), "name", "surrogate"),
    (narma(space={"\ud800": {"values": [1]}}), "space.\ufffd", "surrogate"),
    (narma(seed=2**63), "seed", "less than"),
    (narma(seed=-1), "seed", "greater than"),
    (narma(seeds=10**400), "seeds", "too large"),
    (narma(objective="nmes"), "objective", "did you mean nmse?"),
    (
        {
            "experiment": {"kind": "forecast", "data": {"system": "lorenz63"}},
            "objective": "valid_time",
        },
        "objective",
        "free_run",
    ),
    (narma(space="atuo"), "space", "did you mean auto?"),
    (narma(space=[]), "space", "at least 1"),
    (narma(space={"reservoir.units": [1, 2]}), "space.reservoir.units", "{values"),
    (narma(space=[{}, {"order": {"valeus": [1]}}]), "space.1.order.valeus", "mean values?"),
    (narma(space={"order": {"valeus": [1]}}), "space.order.valeus", "did you mean values?"),
    (over("reservoir.unit", values=[1]), "space.reservoir.unit", "mean reservoir.units?"),
    (over("leak_rate", values=[1]), "space.leak_rate", "mean reservoir.leak_rate?"),
    (over("kind", values=["narma"]), "space.kind", "cannot be swept"),
    (over("reservoir.units", low=10.5, high=20), "space.reservoir.units", "whole numbers"),
    (over("reservoir.units", values=[10, "20"]), "space.reservoir.units", "whole numbers"),
    (over("reservoir.units", values=[10, 0]), "space.reservoir.units", "0: should be greater"),
    (over("reservoir.units", values=[]), "space.reservoir.units.values", "at least 1"),
    (over("reservoir.leak_rate", low=0.5, high=1.001), "space.reservoir.leak_rate", "1.001"),
    (over("reservoir.leak_rate", low=2, high=3), "space.reservoir.leak_rate", "less than"),
    (over("reservoir.gain", low=1, high=1), "space.reservoir.gain", "less than high"),
    (over("reservoir.gain", low=0, high=1, log=True), "space.reservoir.gain", "above 0"),
    (over("reservoir.topology", low=0, high=1), "space.reservoir.topology", "not a number"),
    (over("readout.rate", low=0.1, high=1), "space.readout.rate", "only a FORCE"),
    (over("sal.target", {"sal": None}, values=[1]), "space.sal.target", "sal is null"),
    (over("sal", values=[None, {"traget": 1}]), "space.sal", "did you mean target?"),
    (over("sal", search={"sampler": "tpe"}, values=[None, {}]), "space.sal", "only a grid"),
    (narma({"reservoir": {"gain": 1}}, space=RADIUS), "space.reservoir.spectral_radius", "gain"),
    (over("order", low=2, high=10), "space.order", "changes the task"),
    (over("order", search={"discard": {}}, values=[2, 3]), "space.order", "changes the task"),
    (narma(space={"order": {"values": [2, 3]}}, confirm={}), "confirm", "no winner"),
    (narma(space=RADIUS, search={"sampler": "grid"}), "space.reservoir.spectral_radius", "points"),
    (narma(space=[RADIUS, RADIUS], search={"sampler": "sobol"}), "space", "only a grid"),
    (narma(search={"sampler": "grid", "rounds": 2}), "search.rounds", "one round"),
    (discarding(stages=[0.5, 0.2]), "search.discard.stages", "larger"),
    (discarding(stages=[0.5, 2]), "search.discard.stages.1", "less than"),
    (discarding(stages=0), "search.discard.stages", "greater than"),
    (discarding(threshold=[1, 2]), "search.discard.threshold", "2 values for 4 stages"),
    (discarding(require={"r3": {"min": 0}}), "search.discard.require.r3", "metrics"),
    (discarding(require={"r2": {"mni": 0}}), "search.discard.require.r2.mni", "mean min?"),
]


@pytest.mark.parametrize(("document", "path", "words"), REFUSED, ids=range(len(REFUSED)))
def test_a_bad_spec_is_refused_with_its_path(document, path, words):
    with pytest.raises(SpecError) as caught:
        parse_spec(document)
    [problem] = caught.value.problems
    assert problem.path == path
    assert words in problem.message


def test_all_problems_are_reported_and_survive_pickling():
    with pytest.raises(SpecError) as caught:
        parse_spec(narma(seeds=0, aggregate="max"))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert [problem.path for problem in copy.problems] == ["seeds", "aggregate"]


def test_a_document_that_holds_itself_is_refused():
    document = narma()
    document["space"] = document
    with pytest.raises(SpecError, match="too large"):
        parse_spec(document)


def test_an_experiment_alone_has_paths_from_itself():
    assert parse_experiment({"kind": "narma", "order": 5}).order == 5
    with pytest.raises(SpecError, match=r"^reservoir\.units: "):
        parse_experiment({"kind": "narma", "reservoir": {"units": -1}})


@pytest.mark.parametrize(
    ("document", "path", "words"),
    [
        (narma(space=RADIUS, search={"candidates": 10**9}), "search.candidates", "1,000,000,000"),
        (narma(space=RADIUS, search={"rounds": 10**6}), "search.rounds", "limit"),
        (narma(seeds=10**6), "seeds", "limit"),
        (
            over("sal.steps", search={"sampler": "grid"}, low=1, high=10**7),
            "space",
            "10,000,000 candidates",
        ),
        (narma({"reservoir": {"units": 20_000}, "train_steps": 10**8}), "experiment", "about"),
        (
            over("reservoir.units", {"train_steps": 10**8}, values=[10, 20_000]),
            "space.reservoir.units",
            "about",
        ),
        (
            {"experiment": {"kind": "forecast", "data": {"system": "lorenz63"}, "columns": ["q"]}},
            "experiment.columns",
            "q",
        ),
    ],
)
def test_limits_and_unfit_data_are_refused_with_the_estimate(document, path, words):
    with pytest.raises(InputError, match=words) as caught:
        Search(parse_spec(document), {})
    assert caught.value.path.startswith(path)


def test_auto_leaves_out_what_is_set_or_ignored():
    reservoir = {"input_scale": 0.1, "gain": 1}
    search = Search(parse_spec(narma({"reservoir": reservoir}, space="auto")), {})
    assert set(search.axes) == {
        "reservoir.bias_scale",
        "reservoir.leak_rate",
        "readout.regularization",
    }
    assert search.rounds > 1


@pytest.mark.parametrize(
    "document",
    [
        narma({"reservoir": {"input_scale": 0.1}}, space="auto", seed=2**63 - 1),
        narma(space=RADIUS | {"reservoir.bias_scale": {"low": 0, "high": 1}}, confirm=None),
        narma(space=RADIUS, search={"discard": None}),
        narma(
            space={"sal": {"values": [None, {}]}, "normalize": {"values": [True, False]}},
            search={"discard": {}},
        ),
    ],
)
def test_a_stored_spec_means_the_same_sweep_whatever_the_order_of_its_keys(document):
    spec = parse_spec(document)
    stored = Spec.model_validate(json.loads(json.dumps(spec.document(), sort_keys=True)))
    assert stored.confirm == spec.confirm
    assert Search(stored, {}).decide(History()) == Search(spec, {}).decide(History())


def test_a_field_that_matters_in_some_points_is_left_out_of_the_others():
    space = {"readout.method": {"values": ["force", "ridge"]}, "readout.rate": {"values": [1, 2]}}
    assert first_points(narma(space=space)) == [
        {"readout.method": "force", "readout.rate": 1},
        {"readout.method": "force", "readout.rate": 2},
        {"readout.method": "ridge"},
    ]


def test_a_field_does_not_turn_on_a_section_that_its_point_turns_off():
    space = {"sal": {"values": [None, {"target": 0.5}]}, "sal.steps": {"values": [10, 20]}}
    search = Search(parse_spec(narma(space=space)), {})
    found = [search.experiment(c.params).sal for c in search.decide(History()).candidates]
    assert [sal and (sal.target, sal.steps) for sal in found] == [None, (0.5, 10), (0.5, 20)]


def test_arms_are_joined_and_each_point_is_taken_once():
    arms = [{"reservoir.units": {"values": units}} for units in ([10, 20], [20.0, 30])]
    assert [point["reservoir.units"] for point in first_points(narma(space=arms))] == [10, 20, 30]


def test_points_space_a_range_evenly():
    points = first_points(over("reservoir.gain", low=0.1, high=0.5, points=5))
    assert [point["reservoir.gain"] for point in points] == [0.1, 0.2, 0.3, 0.4, 0.5]


def test_swept_datasets_are_all_named():
    ids = ["a" * 32, "b" * 32]
    space = {"data": {"values": [{"dataset": id} for id in ids]}}
    experiment = {"kind": "forecast", "data": {"dataset": ids[0]}}
    assert parse_spec({"experiment": experiment, "space": space}).datasets == tuple(ids)


_NAMES = st.sampled_from(
    [
        "low",
        "high",
        "log",
        "points",
        "values",
        "sal",
        "sal.target",
        "reservoir",
        "reservoir.units",
        "reservoir.gain",
        "order",
        "normalize",
        "sampler",
        "candidates",
        "rounds",
        "discard",
        "stages",
        "keep",
        "threshold",
        "require",
        "nmse",
        "min",
    ]
)
_JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | st.floats() | st.sampled_from(["auto", "tpe"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_NAMES, inner, max_size=3),
    max_leaves=8,
)
_AXES = st.fixed_dictionaries({"values": st.lists(_JUNK, max_size=3)}) | st.fixed_dictionaries(
    {"low": st.floats(), "high": st.floats()},
    optional={"log": st.booleans(), "points": st.integers(2, 3)},
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(_JUNK | st.dictionaries(_NAMES, _AXES, max_size=2), st.just({}) | _JUNK)
def test_any_document_gives_a_sweep_or_an_input_error(space, search):
    try:
        decision = Search(parse_spec(narma(space=space, search=search)), {}).decide(History())
    except InputError:
        return
    assert decision.requests


@pytest.mark.parametrize(
    "experiment",
    [
        {"kind": "narma", "sal": {}, "readout": {"method": "force"}},
        {"kind": "memory_capacity"},
        {"kind": "pattern", "task": "triggered", "sal": {}},
    ],
)
def test_scale_fields_change_nothing_that_is_known_before_a_trial_runs(experiment):
    spec = parse_spec({"experiment": experiment})
    search = Search(spec, {})
    for path in scale_paths(type(spec.experiment)):
        small, large = (search.experiment({path: value}) for value in (1e-20, 0.9))
        assert (small.plan({}), small.batch_key()) == (large.plan({}), large.batch_key())
        assert small.ignored_fields() == large.ignored_fields()


def test_a_scale_out_of_range_fails_its_candidate_though_a_null_section_hid_it():
    space = {"sal": {"values": [None, {"target": 1}]}, "sal.rate": {"values": [0.001, 2.5]}}
    drawn = Search(parse_spec({"experiment": {"kind": "narma"}, "space": space}), {})
    statuses = [candidate.status for candidate in drawn.decide(History()).candidates]
    assert statuses == ["queued", "queued", "failed"]


def test_an_unknown_field_may_have_the_name_of_the_kind():
    with pytest.raises(SpecError, match=r"experiment\.narma: unknown field"):
        parse_spec(narma({"narma": {"units": 200}}))
