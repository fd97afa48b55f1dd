"""What each view says of sweeps whose scores are known."""

import math

import numpy as np
import pytest

from resweep.store.tables import candidates
from resweep.views.chart import View
from tests.api.stored import api_for
from tests.web.stored import (
    LEAK,
    NARMA,
    RADIUS,
    SCALE,
    TWO_STAGES,
    point,
    stored_sweep,
    verdict,
)

SCORE_VIEWS = ("progress", "stages", "curves", "parameters", "heatmap", "parallel", "importance")
# The lowest score of all was cut short.
STAGED = [
    (point(radius=0.2), [0.5, 0.3]),
    (point(radius=0.4), [0.001]),
    (point(radius=0.6), [None]),
    (point(radius=0.8), [0.6, 0.4]),
    (point(radius=1.0), [0.7, 0.2]),
]


class Viewer:
    def __init__(self, database, api):
        self.database, self.api = database, api

    def store(self, results, **spec):
        self.id = stored_sweep(self.database, results, **spec)
        return self

    def ask(self, name, **options):
        return self.api.get(f"/v1/sweeps/{self.id}/views/{name}", params=options)

    def view(self, name, **options):
        return View.model_validate(self.ask(name, **options).raise_for_status().json())


@pytest.fixture(scope="module")
def viewer(sqlite):
    with api_for(sqlite) as api:
        yield Viewer(sqlite, api)


def drawn(chart, *marks):
    """Each candidate's score in a chart."""
    chosen = [each for each in chart.series if each.mark in marks]
    return {id: y for each in chosen for id, y in zip(each.candidates, each.y, strict=True)}


def random_results(count, score):
    draws = np.random.default_rng(1).random((count, 4)).tolist()
    points = [(point(0.01 * 100**a, 2 * b, 0.1 + 0.9 * c), noise) for a, b, c, noise in draws]
    return [(params, [score(params, noise)]) for params, noise in points]


def test_a_score_cut_short_never_stands_beside_a_full_one(viewer):
    viewer.store(STAGED, search=TWO_STAGES)
    early, full = (viewer.view("parameters", stage=stage).charts[0] for stage in (1, 2))
    assert drawn(early, "points") == {0: 0.5, 1: 0.001, 3: 0.6, 4: 0.7}
    assert list(drawn(early, "crosses")) == [2]
    assert early.y.title == "nmse after stage 1 of 2"
    assert drawn(full, "points") == {0: 0.3, 3: 0.4, 4: 0.2}
    assert drawn(full, "star") == {4: 0.2}
    assert full.y.title == "nmse"


def test_a_spread_is_drawn_only_at_the_stage_that_it_was_measured(viewer):
    viewer.store(STAGED, search=TWO_STAGES)
    chart = viewer.view("parameters", stage=1, scale="linear").charts[0]
    assert {each.name: each.high for each in chart.series if each.mark == "points"} == {
        "discarded": [pytest.approx(0.011)],
        "kept": None,
    }


def test_another_metric_is_shown_only_fully_trained(viewer):
    viewer.store(STAGED, search=TWO_STAGES)
    chart = viewer.view("parameters", metric="mae").charts[0]
    assert drawn(chart, "points") == {0: 7, 3: 10, 4: 11}
    assert viewer.ask("parameters", metric="mae", stage=1).status_code == 422


@pytest.mark.parametrize(("objective", "times"), [("nmse", [0, 4, 5]), ("r2", [0, 3, 5])])
def test_the_best_score_over_time_counts_only_full_scores(database, objective, times):
    with api_for(database) as api:
        viewer = Viewer(database, api).store(STAGED, search=TWO_STAGES, objective=objective)
        line = viewer.view("progress").charts[0].series[0]
        filtered = viewer.view("parameters", stage=1, where=f"{RADIUS}>0.7").charts[0]
    best = STAGED[times[1]][1][-1]
    assert (line.mark, line.x, line.y) == ("steps", times, [0.3, best, best])
    assert list(drawn(filtered, "points")) == ([4, 3] if objective == "nmse" else [3, 4])


def test_paths_end_where_their_candidates_did(viewer):
    chart = viewer.store(STAGED, search=TWO_STAGES).view("stages").charts[0]
    paths = {each.name: [y for y in each.y if y is not None] for each in chart.series if each.name}
    assert paths["discarded or diverged"] == [0.001]
    assert paths["winner"] == [0.7, 0.2]
    assert [tick.label for tick in chart.x.ticks] == ["1\n(5)", "2\n(3)"]


def test_arms_along_different_parameters_share_an_axis(viewer):
    values = {"values": [1e-10, 0.5, 1.0]}
    results = [({path: x}, [x + 1]) for path in (RADIUS, "sal.target") for x in values["values"]]
    viewer.store(results, space=[{RADIUS: values}, {"sal.target": values}], search={})
    chart = viewer.view("curves").charts[0]
    assert [(each.name, each.x) for each in chart.series] == [
        (RADIUS, values["values"]),
        ("sal.target", values["values"]),
    ]
    assert (chart.x.title, chart.x.log) == (f"{RADIUS} or sal.target", False)


def test_a_grid_has_a_curve_for_each_setting_of_its_other_parameters(viewer):
    space = {SCALE: {"values": [0.01, 0.1, 1]}, "sal": {"values": [None, {"target": 1.0}]}}
    results = [
        ({SCALE: scale, "sal": sal}, [2 if sal else 3])
        for scale in space[SCALE]["values"]
        for sal in space["sal"]["values"]
    ]
    chart = viewer.store(results, space=space, search={}).view("curves").charts[0]
    assert [(each.name, each.y) for each in chart.series] == [
        ("sal = none", [3, 3, 3]),
        ("sal = {target: 1}", [2, 2, 2]),
    ]
    assert chart.x.log


def test_a_heat_map_holds_medians_with_the_diverged_counted_as_worst(viewer):
    space = {RADIUS: {"values": [0.5, 1]}, LEAK: {"values": [0.2, 1]}}
    cells = {(0.5, 0.2): [1, 2, None], (1, 0.2): [4], (0.5, 1): [3, None, None]}
    results = [
        ({RADIUS: radius, LEAK: leak}, [score])
        for (radius, leak), scores in cells.items()
        for score in scores
    ]
    view = viewer.store(results, space=space, search={}).view("heatmap", parameter=[RADIUS, LEAK])
    chart = view.charts[0]
    assert chart.cells.text == [["2 (3 candidates)", "4 (1 candidate)"], [None, None]]
    assert [(each.x, each.y) for each in chart.series if each.mark == "crosses"] == [
        ([0.25], [0.75])
    ]


def importances(viewer):
    chart = viewer.view("importance").charts[0]
    return {tick.label: x for tick, x in zip(chart.y.ticks, chart.series[0].x, strict=True)}


def test_importance_finds_a_parameter_whose_best_value_is_in_the_middle(viewer):
    viewer.store(random_results(100, lambda p, _: (p[RADIUS] - 1) ** 2 + 0.1 * p[LEAK]))
    found = importances(viewer)
    assert found[RADIUS] > 80 > 10 > found[LEAK] > found[SCALE]
    assert viewer.view("heatmap").parameters == [RADIUS, LEAK]


def test_importance_finds_nothing_in_noise(viewer):
    assert max(importances(viewer.store(random_results(100, lambda _, noise: noise))).values()) < 8


def test_a_large_sweep_is_thinned_out_and_says_so(viewer):
    results = random_results(3000, lambda _, noise: 1 + noise)
    scores = [scores[0] for _, scores in results]
    view = viewer.store(results).view("parameters", limit=200)
    shown = drawn(view.charts[0], "points")
    assert 180 <= len(shown) <= 200
    assert set(np.argsort(scores)[:20].tolist()) <= set(shown)
    assert f"{len(shown)} of 3,000 candidates (the best and a random draw)" in view.caption
    # Statistics leave out those that were taken for being good, and records leave out nobody.
    assert "180 of 3,000 candidates (a random draw)" in viewer.view("heatmap", limit=200).caption
    line = viewer.view("progress", limit=100).charts[0].series[0]
    assert line.y[:-1] == sorted(set(np.minimum.accumulate(scores).tolist()), reverse=True)


def test_a_runaway_score_is_marked_at_the_edge_and_flattens_nothing(viewer):
    results = [*random_results(30, lambda _, noise: 1 + noise), (point(), [1e300])]
    chart = viewer.store(results).view("parameters").charts[0]
    assert chart.y.range[1] < 3
    assert not chart.y.log
    assert list(drawn(chart, "crosses")) == [30]


def test_the_winner_is_told_of_edges_and_of_a_baseline_that_beats_it(viewer):
    results = [(point(scale=0.0105, radius=1, leak=0.99), [0.1])]
    view = viewer.store(results, sweep={"verdict": verdict(0, 0.2, linear=0.15, mean=1)}).view(
        "winner"
    )
    assert [each.y for each in view.charts[0].series] == [[0.2], [0.15, 1]]
    # A leak rate cannot pass 1, so that edge is no news.
    edge, baseline = view.notes
    assert edge.startswith(f"{SCALE} = 0.0105 is at the bottom of its range, 0.01 to 1")
    assert baseline.startswith("The linear baseline wins (nmse 0.15 against a mean of 0.2)")


def test_every_baseline_that_wins_is_named(viewer):
    ended = {"verdict": verdict(0, 0.2, linear=0.1, persistence=0.15)}
    viewer.store([(point(), [0.1])], sweep=ended)
    assert "persistence is no worse (0.15)" in viewer.view("winner").notes[-1]


@pytest.mark.parametrize(("baseline", "notes"), [(0.205, 1), (0.3, 0)])
def test_a_lead_within_the_spread_over_seeds_is_no_win(viewer, baseline, notes):
    viewer.store([(point(), [0.1])], sweep={"verdict": verdict(0, 0.2, linear=baseline)})
    assert ["within the spread" in note for note in viewer.view("winner").notes] == [True] * notes


@pytest.mark.parametrize(
    ("values", "log"), [(np.linspace(0.1, 1.5, 9), False), (np.geomspace(0.001, 1, 9), True)]
)
def test_another_metric_gets_a_log_axis_only_if_that_spreads_it_out(viewer, values, log):
    viewer.store([(point(), [0.1])] * len(values))
    with viewer.database.write() as connection:
        for number, value in enumerate(values.tolist()):
            summary = {"mean": value, "median": value, "sd": 0, "n": 3}
            row = (candidates.c.sweep_id == viewer.id) & (candidates.c.id == number)
            metrics = {"spectral_radius": summary}
            connection.execute(candidates.update().where(row).values(metrics=metrics))
    assert viewer.view("parameters", metric="spectral_radius").charts[0].y.log == log


@pytest.mark.parametrize(
    "scores", [[], [None], [0.0], [1.0] * 20, [-1e308, 1e308], [1e-320, 1e308], [-3.0, None] * 10]
)
@pytest.mark.parametrize("space", [None, {LEAK: {"values": [0.5]}, RADIUS: {"values": [1, 2]}}])
def test_every_view_answers_in_finite_numbers_whatever_the_scores(viewer, scores, space):
    params = {LEAK: 0.5, RADIUS: 1} if space else {}
    viewer.store([(params, [score]) for score in scores], space=space, search={}, experiment=NARMA)
    for name in (*SCORE_VIEWS, "winner"):
        view = viewer.view(name)
        assert view.caption
        assert all(math.isfinite(end) for chart in view.charts for end in chart.y.range or ())


@pytest.mark.parametrize(
    "option",
    [
        {"stage": 3},
        {"metric": "x"},
        {"parameter": "x"},
        {"where": "x>1"},
        {"limit": 10**6},
        {"x": 1},
    ],
)
def test_a_bad_option_is_refused_by_name(viewer, option):
    answer = viewer.store(STAGED, search=TWO_STAGES).ask("parameters", **option)
    assert answer.status_code == 422
    assert answer.json()["errors"][0]["path"] in option
