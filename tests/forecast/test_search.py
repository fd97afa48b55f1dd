"""The direct forecaster's stage by size, and its choice of a penalty."""

import numpy as np
import pandas as pd
import pytest

from resweep_core.io.reading import read_data
from resweep_core.models.base import Model
from resweep_core.models.direct.settings import PENALTIES
from resweep_core.randomness import TrialSeed
from resweep_core.search.decide import Search
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec
from tests.forecast.tuning import dated, noise, swept, weekly


def many_series(count, steps, **spec):
    frame = pd.concat(
        dated(y=weekly(steps + at % 9) + noise(steps + at % 9, seed=at)).assign(id=f"s{at}")
        for at in range(count)
    )
    table = read_data(frame)
    experiment = {"kind": "forecast", "data": {"dataset": table.id, "series": "id"}, "steps": 2}
    return parse_spec({"experiment": experiment, "space": "auto", **spec}), {table.id: table}


@pytest.mark.parametrize(("count", "steps"), [(20, 700), (200, 30)])
def test_few_or_short_series_get_no_stage_by_size(count, steps):
    assert Search(*many_series(count, steps)).sizes == (1,)


def test_candidates_start_on_an_eighth_of_the_series_and_a_quarter_get_all():
    spec, tables = many_series(200, 60, search={"candidates": 16}, confirm=None)
    sweep = run_sweep(spec, tables)
    assert sweep.search.sizes == (1 / 8, 1)
    assert sum(each.status == "completed" for each in sweep.candidates.values()) == 4

    experiment = sweep.search.experiment(sweep.winner.params)
    trials = [each.trial(TrialSeed(0), tables) for each in (experiment.at_size(1 / 8), experiment)]
    assert [len(each.task.series) for each in trials] == [25, 200]
    lengths = [np.percentile(each.task.split.ends[:, 0], [0, 50, 100]) for each in trials]
    np.testing.assert_array_equal(*lengths)
    scores = [each.score(each.start(), "validation")["mase"] for each in trials]
    assert list(sweep.winner.stage_scores) == pytest.approx(scores, rel=1e-9)
    assert len(Model.from_bytes(sweep.model).forecaster.series) == 200


@pytest.mark.parametrize(
    ("values", "low", "high"),
    [(np.sin(np.arange(200) / 3), 0, 1e-2), (noise(200), 0.1, 1)],
    ids=["noiseless", "noise"],
)
def test_an_automatic_penalty_is_the_best_on_validation_data(values, low, high):
    def with_penalty(penalty):
        readout, reservoir = {"regularization": penalty}, {"units": 20}
        return swept(dated(y=values), search=False, steps=3, readout=readout, reservoir=reservoir)

    sweep = with_penalty("auto")
    (chosen,) = Model.from_bytes(sweep.model).about["regularization"]
    assert low <= chosen <= high
    assert sweep.winner.score == with_penalty(chosen).winner.score
    assert all(sweep.winner.score <= with_penalty(each).winner.score for each in PENALTIES[::3])


def test_an_automatic_space_searches_for_an_automatic_penalty():
    frame = dated(y=weekly(80) + noise(80))
    auto = swept(frame, steps=3, readout={"regularization": "auto"})
    assert auto.winner.params == swept(frame, steps=3).winner.params
    resolved = Search(parse_spec(auto.search.resolved_spec()), auto.tables)
    assert "readout.regularization" in resolved.axes
