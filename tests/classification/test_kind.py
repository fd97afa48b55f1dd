"""What a classification reads, and whether its scores can be trusted."""

import pickle
import tracemalloc

import numpy as np
import pytest

from resweep_core.errors import InputError
from resweep_core.io.description import describe
from resweep_core.io.reading import read_table
from resweep_core.models.base import Model
from resweep_core.models.file import pack, unpack
from resweep_core.randomness import TrialSeed
from resweep_core.search.parsing import parse_spec
from tests.classification.cases import long_table, score, spec_and_tables, swept, tones, trained

TS = b"""# A remark
@problemName Tiny
@timeStamps false
@classLabel true -1 7
@data
1,2,3:4,?,6:-1
9,8:7,6:7
"""


@pytest.mark.parametrize("labels", [["b", "a c", "é"], [-1, 1], [-999, 0.5, 9999], [True, False]])
def test_any_labels_come_back(labels):
    new, expected = tones(labels, 12, seed=1)
    for data in (tones(labels), long_table(*tones(labels))):
        model = trained(data)
        assert model.predict(new).tolist() == expected
        assert (
            model.predict(
                long_table(new, expected)
                .iloc[:, :3]
                .set_axis([model.about["reading"]["series"], *model.input_names], axis=1)
            ).tolist()
            == expected
        )


def test_a_case_gets_the_same_answer_alone_and_padded():
    model, (cases, _) = trained(tones("abc")), tones("abc", 3, seed=1)
    padded = np.full((3, 2, 60), np.nan)
    for row, case in zip(padded, cases, strict=True):
        row[:, : case.shape[1]] = case
    expected = np.vstack([model.predict_proba([case]) for case in cases])
    np.testing.assert_allclose(model.predict_proba(padded), expected, rtol=1e-9)
    with pytest.raises(InputError, match=r"Each case must be \[channels, steps\]"):
        model.predict([cases[0].T])


def test_shuffled_labels_score_chance():
    (cases, labels), test = tones("abcd", 200), tones("abcd", 600, seed=1)
    assert score(swept((cases, labels), test)) > 0.98
    random = np.random.default_rng(0)
    sweep = swept((cases, random.permutation(labels)), (test[0], random.permutation(test[1])))
    assert score(sweep) == pytest.approx(0.25, abs=0.05)
    assert sweep.winner.score == pytest.approx(0.25, abs=0.08)
    assert score(sweep, "log_loss") == pytest.approx(np.log(4), abs=0.03)


def test_probabilities_are_calibrated_and_balance_helps_a_rare_class():
    data, (cases, labels) = (tones("aaaaaaab", 560, noise=2, seed=seed) for seed in (0, 1))
    is_rare, model = np.equal(labels, "b"), trained(data)
    rare = model.predict_proba(cases)[:, 1]
    for members in np.array_split(np.argsort(rare), 4):
        assert is_rare[members].mean() == pytest.approx(rare[members].mean(), abs=0.06)
    recalls = [
        np.mean(m.predict(cases)[is_rare] == "b") for m in (model, trained(data, balanced=True))
    ]
    assert recalls[1] > recalls[0] + 0.2


def test_no_group_is_both_trained_on_and_scored():
    # Each person has a waveform of their own, which tells nothing about another's label.
    random, people = np.random.default_rng(0), np.arange(240) // 4
    cases = random.normal(size=(60, 2, 30))[people] + random.normal(0, 0.05, (240, 2, 30))
    table = long_table(cases, people % 2, person=[f"p{each}" for each in people])
    leaky, honest = swept(table), swept(table, group="person")
    assert min(leaky.winner.score, score(leaky)) > 0.95
    assert max(honest.winner.score, score(honest)) < 0.76


def test_the_test_has_baselines_and_a_confusion_matrix():
    sweep = swept(tones("aaab", 200))
    assert Model.from_bytes(sweep.model).about["confusion"]["counts"] == [[30, 0], [0, 10]]
    commonest = sweep.verdict.baselines["commonest_class"]
    assert (commonest["accuracy"], commonest["balanced_accuracy"]) == (0.75, 0.5)
    assert commonest["p_value"] == pytest.approx(0.5**10)
    cases, labels = tones("ab")
    shifted = [case + 3 * (label == "a") for case, label in zip(cases, labels, strict=True)]
    assert swept((shifted, labels)).verdict.baselines["linear"]["accuracy"] == 1


def test_the_model_learns_the_held_out_cases_but_not_a_test_file():
    random = np.random.default_rng(0)
    cases, labels = random.normal(size=(100, 1, 30)), np.arange(100) % 2
    spec, tables = spec_and_tables((cases, labels))
    trial = spec.experiment.trial(TrialSeed(0), tables)
    trial.advance(state := trial.start(), 100)
    scored, shipped = trial._fit(state).readout, trial.model(state, "test").readout
    features, targets = (
        state.source.features(trial.task.cases.take(trial.parts.test)),
        labels[trial.parts.test],
    )
    errors = [np.abs(each.scores(features)[:, 1] - targets).mean() for each in (scored, shipped)]
    assert errors[1] < errors[0]
    one, other = (
        trained((cases, labels), (cases[:9], each)) for each in (labels[:9], labels[1:10])
    )
    np.testing.assert_array_equal(one.predict_proba(cases), other.predict_proba(cases))


def test_many_cases_are_summed_and_may_stop_anywhere():
    spec, tables = spec_and_tables(tones("abc", 2600), reservoir={"units": 128})
    found = []
    for stops in ([2080], [1, 900, 1900, 2080]):
        trial = spec.experiment.trial(TrialSeed(0), tables)
        state = trial.start()
        for stop in stops:
            assert trial.advance(state, stop) >= stop
            state = pickle.loads(pickle.dumps(state))
        found.append(trial.score(state, "validation"))
    assert found[0] == found[1]
    assert found[0]["accuracy"] > 0.97
    assert not state.training.rows
    cases, labels = tones("abc", 100, seed=1)
    assert np.mean(trial.model(state, "test").predict(cases) == labels) > 0.95
    assert trial.baselines(state)["linear"]["p_value"] < 1e-6


def test_states_are_never_stored():
    model, cases = trained(tones("ab")), np.random.default_rng(0).normal(size=(4, 2, 20_000))
    model.predict(cases[:1, :, :5])
    tracemalloc.start()
    model.predict(cases)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * cases.nbytes


def test_a_ts_file_becomes_a_long_table():
    table = read_table(TS)
    assert table.names == ("case", "dim_0", "dim_1", "label")
    expected = [[0, 1, 4, -1], [0, 2, np.nan, -1], [0, 3, 6, -1], [1, 9, 7, 7], [1, 8, 6, 7]]
    np.testing.assert_array_equal(table.values, expected)
    shown = describe(table)
    assert (shown["series"]["count"], shown["parts"], shown["columns"][3]["missing"]) == (2, [], 0)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b"9,8:7,6:7", b"9,8:7", "line 7 has 1 channels"),
        (b"9,8", b"9,x", "line 7: could not convert"),
        (b"6:7", b"6:8", "line 7 ends in '8'"),
        (b"Stamps false", b"Stamps true", "time stamps"),
    ],
)
def test_a_faulty_ts_file_is_refused(old, new, words):
    with pytest.raises(InputError, match=words):
        read_table(TS.replace(old, new))


TABLE = long_table(*tones("ab", 8), person="ppppqqqq")


@pytest.mark.parametrize(
    ("data", "fields", "words"),
    [
        (TABLE, {"label": "x", "inputs": "y"}, "label: case 'r0' has both"),
        (TABLE.assign(state=TABLE.state.where(TABLE.rec != "r3")), {}, "'r3' has nothing"),
        (TABLE.assign(state="a"), {}, "1 different label for"),
        (TABLE, {"inputs": ["x", "state"]}, "inputs: 'state' describes whole cases"),
        (TABLE, {"options": {"hold_out": "series"}}, "hold_out: does not apply"),
        (TABLE, {"group": "person"}, "group: needs at least 3 groups"),
        (TABLE, {"options": {"series": None}}, "data.series: name the column"),
        (TABLE, {"test": TABLE.assign(state="z")}, "test: no training case has the label 'z'"),
        (TABLE, {"test": TABLE.drop(columns="y")}, "test: there is no column 'y'"),
        (([[1, 2], [3, 4]], ["a"]), {}, "2 cases, but 1 labels"),
    ],
)
def test_faulty_data_is_refused(data, fields, words):
    with pytest.raises(InputError, match=words):
        swept(data, **fields)


def test_the_label_may_stand_beside_the_series():
    data = {"dataset": "d", "series": "rec"}
    one = parse_spec({"experiment": {"kind": "classification", "data": data | {"label": "y"}}})
    assert one == parse_spec({"experiment": {"kind": "classification", "data": data, "label": "y"}})


@pytest.mark.parametrize(
    ("name", "damage"), [("layout", np.zeros_like), ("weights", lambda array: array[:, :1])]
)
def test_a_damaged_model_file_never_reaches_the_kernel(name, damage):
    type_name, about, arrays = unpack(swept(tones("ab", 8)).model)
    with pytest.raises(InputError, match="damaged"):
        Model.from_bytes(pack(type_name, about, arrays | {name: damage(arrays[name])}))
