"""A trial's bits depend on its experiment and seed, and on nothing else."""

import pytest

from resweep_core.execution.requests import TrialRequest
from resweep_core.execution.slices import Work, run_slice
from resweep_core.models.esn.settings import Reservoir, Sal
from resweep_core.models.readout import Readout
from resweep_core.search.parsing import parse_experiment
from tests.core.trials import outcomes

NARMA = {"kind": "narma", "washout": 30, "train_steps": 1100, "validation_steps": 200}
FORCE = {"method": "force", "rate": 0.5}
SAL = {"steps": 300, "rate": 1e-3, "target": 0.5}
PATTERN = {"kind": "pattern", "period": 8, "train_cycles": 6, "episodes": 11, "noise_var": 0.1}
DEEP = {"layers": 2, "activation": "sin", "topology": "small_world"}
FIELD = {"kind": "forecast", "data": {"system": "lorenz96"}, "free_run": 10}
FIELD |= {"washout": 10, "train_steps": 60, "validation_steps": 20}
CASES = {
    "ridge": (NARMA, {}),
    "ridge by QR": (NARMA | {"readout": {"regularization": 1e-18}}, {}),
    "ridge with feedback and noise": (NARMA, {"feedback_scale": 0.1, "state_noise": 1e-3}),
    "open FORCE": (NARMA | {"readout": FORCE}, {}),
    "closed FORCE after SAL": (NARMA | {"readout": FORCE, "sal": SAL}, {"feedback_scale": 0.3}),
    "learning weights": (
        NARMA
        | {"readout": FORCE | {"recurrent_rate": 0.1}, "sal": SAL | {"during_training": True}},
        {},
    ),
    "free run": (
        {"kind": "forecast", "data": {"system": "lorenz63"}, "train_steps": 900, "free_run": 300},
        {},
    ),
    "layers": (NARMA | {"readout": {"features": ["squared", "input"]}}, DEEP),
    "closed FORCE with polynomials": (
        NARMA | {"readout": FORCE, "ngrc": {"delays": 3, "spacing": 2}},
        {"feedback_scale": 0.1},
    ),
    "local": (FIELD, {"local": {"neighbours": 2}, "state_noise": 1e-3, "feedback_scale": 0.1}),
    "polynomials alone with noise": (
        NARMA | {"readout": {"features": [], "input_noise": 0.01}, "ngrc": {"delays": 3}},
        {},
    ),
    "memory": ({"kind": "memory_capacity", "train_steps": 700}, {}),
    "periodic pattern": (PATTERN | {"sal": SAL}, {}),
    "triggered pattern": (PATTERN | {"task": "triggered", "transfer": "sparse"}, {}),
}


def candidates(case, count):
    document, reservoir = CASES[case]
    return [
        document | {"reservoir": {"units": 41, "density": 0.2, "gain": 0.3 + i / 20, **reservoir}}
        for i in range(count)
    ]


@pytest.mark.parametrize("case", CASES)
def test_a_score_is_the_same_alone_and_in_any_batch(case):
    documents = candidates(case, 11)
    together = outcomes(documents)
    assert {outcome.status for outcome in together} == {"completed"}
    assert outcomes(documents[9:10]) == together[9:10]
    assert outcomes(documents[5::-2]) == together[5::-2]


@pytest.mark.parametrize("case", CASES)
def test_a_score_is_the_same_with_stages_and_slices(case):
    documents = candidates(case, 3)
    works = [
        Work(TrialRequest(i, 0, 0), parse_experiment(each)) for i, each in enumerate(documents)
    ]
    steps, trained = works[0].experiment.plan({}).steps, 0
    for stop in (steps // 7, steps // 3, steps * 2 // 3, steps):
        works = [
            work._replace(request=work.request._replace(stop=stop, keep_state=True))
            for work in works
        ]
        if stop == steps:
            works[1] = works[1]._replace(state=None)  # A lost state is replayed from the seed.
        ended = {}
        while todo := [i for i in range(3) if i not in ended]:
            for i, progress in zip(
                todo, run_slice(0, [works[i] for i in todo], {}, 0), strict=True
            ):
                works[i] = works[i]._replace(state=progress.state or works[i].state)
                trained += progress.steps if i == 0 else 0
                if progress.outcome:
                    ended[i] = progress.outcome
    assert [ended[i] for i in range(3)] == outcomes(documents)
    assert trained == steps, "a survivor goes on from its last stage"


@pytest.mark.parametrize("method", ["ridge", "force"])
def test_every_scale_of_a_trial_is_its_own_in_a_batch(method):
    def document(x):
        names = Reservoir.scale_fields - {"gain"}
        reservoir = {"units": 12, "density": 0.5} | dict.fromkeys(names, x)
        readout = {"method": method} | dict.fromkeys(Readout.scale_fields, x)
        sal = {"steps": 50} | dict.fromkeys(Sal.scale_fields, x / 10)
        return NARMA | {"reservoir": reservoir, "readout": readout, "sal": sal}

    documents = [document(0.1), document(0.2)]
    together = outcomes(documents)
    assert {outcome.status for outcome in together} == {"completed"}
    assert together[1:] == outcomes(documents[1:]) != together[:1]


def test_penalties_that_share_a_fit_score_as_they_do_alone():
    documents = [
        NARMA | {"reservoir": {"units": 30}, "readout": {"regularization": 10.0**-power}}
        for power in range(0, 24, 2)
    ]
    together = outcomes(documents)
    assert together == [outcomes([document])[0] for document in documents]
    assert len({outcome.metrics["nmse"] for outcome in together[:5]}) == 5


def test_a_diverging_trial_leaves_its_batch_alone():
    def document(penalty):
        reservoir = {"units": 30, "feedback_scale": 1}
        return NARMA | {"reservoir": reservoir, "readout": FORCE | {"regularization": penalty}}

    healthy, broken, _ = outcomes([document(1), document(1e-300), document(2)])
    assert healthy == outcomes([document(1)])[0]
    assert (broken.status, broken.metrics) == ("diverged", {})
    assert broken == outcomes([document(1e-300)])[0]


@pytest.mark.parametrize(("feedback", "steps"), [(1, range(31, 100)), (0, [256])])
def test_a_force_divergence_gives_its_step(feedback, steps):
    reservoir = {"units": 30, "feedback_scale": feedback}
    readout = FORCE | {"regularization": 1e-300}
    [broken] = outcomes([NARMA | {"reservoir": reservoir, "readout": readout}])
    assert int(broken.reason.removeprefix("FORCE diverged by step ").split()[0]) in steps
