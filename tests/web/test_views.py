"""What each view says of sweeps whose scores are known."""

import math
from itertools import product

import numpy as np
import pytest
from sqlalchemy import select

from resweep.store.tables import candidates, stages, sweeps
from resweep.views.chart import View
from resweep.views.wording import plus_minus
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


def test_a_stage_by_size_is_named_as_one_in_captions_and_warnings(viewer):
    results = [(point(), [n, 20 - n] if n < 10 else [n]) for n in range(1, 30)]
    viewer.store(results, search=TWO_STAGES)
    stage = {"sweep_id": viewer.id, "phase": "search", "round": 1, "requests": 0, "kept": 9}
    with viewer.database.write() as connection:
        its_row = sweeps.c.id == viewer.id
        summary = connection.scalar(select(sweeps.c.summary).where(its_row))
        connection.execute(
            sweeps.update().where(its_row).values(summary=summary | {"sizes": [0.25, 1]})
        )
        for number, count, correlation in [(1, 29, None), (2, 9, -1)]:
            own = {"stage_index": number, "stage": number, "candidates": count}
            connection.execute(stages.insert().values(**stage, **own, rank_correlation=correlation))
    assert "stage 1 of 2, with 25% of the units" in viewer.view("parameters").caption
    assert "Stage 1 has 25% of the units." in viewer.view("stages").caption
    [warning] = viewer.api.get(f"/v1/sweeps/{viewer.id}").json()["warnings"]
    assert "only 25% of their units: raise search.discard.sizes" in warning
    with viewer.database.write() as connection:  # After nine have completed, a prediction cuts.
        for table in (stages, candidates):
            connection.execute(table.update().where(table.c.sweep_id == viewer.id).values(round=2))
        connection.execute(stages.insert().values(**stage, stage_index=0, stage=2, candidates=9))
    assert viewer.api.get(f"/v1/sweeps/{viewer.id}").json()["warnings"] == []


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
    assert paths["discarded"] == [0.001]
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


GRID = {
    RADIUS: [0.3, 0.6, 0.9, 1.2],
    SCALE: [0.01, 0.1, 1],
    "reservoir.topology": ["random", "ring"],
}


def store_grid(viewer, scores):
    points = [dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    results = [(params, [score]) for params, score in zip(points, scores.tolist(), strict=True)]
    space = {path: {"values": values} for path, values in GRID.items()}
    return viewer.store(results, space=space, search={})


def test_the_importances_of_a_grid_are_its_main_effects(viewer):
    ranks = np.random.default_rng(0).permutation(24).reshape(4, 3, 2)
    store_grid(viewer, ranks.ravel() + 1.0)
    effects = [ranks.mean(others).var() / ranks.var() for others in ((1, 2), (0, 2), (0, 1))]
    assert [importances(viewer)[path] / 100 for path in GRID] == pytest.approx(effects, abs=1e-5)
    assert f"explains {sum(effects):.0%} " in viewer.view("importance").caption


def test_importances_add_up_to_what_is_explained(viewer):
    results = random_results(40, lambda p, noise: p[RADIUS] + 2 * p[LEAK] + noise)
    total = sum(importances(viewer.store(results)).values())
    assert total > 50
    assert f"explains {total:.0f}% " in viewer.view("importance").caption


def test_a_grid_of_three_parameters_has_a_panel_for_each_value_of_one(viewer):
    charts = store_grid(viewer, np.arange(1.0, 25)).view("curves").charts
    assert [chart.title for chart in charts] == ["topology = random", "topology = ring"]
    for chart in charts:
        assert [(each.name, each.tone) for each in chart.series] == [
            (f"input_scale = {scale}", f"hue-{index}") for index, scale in enumerate(GRID[SCALE])
        ]
    assert charts[1].series[2].y == [6, 12, 18, 24]


def test_failed_candidates_are_neither_diverged_nor_trained(viewer):
    space = {RADIUS: {"values": [0.5, 1]}, LEAK: {"values": [0.2, 1]}}
    results = [({RADIUS: 1, LEAK: leak}, [None], {"status": "failed"}) for leak in (0.2, 1)]
    results += [({RADIUS: 0.5, LEAK: leak}, [leak]) for leak in (0.2, 1)]
    viewer.store(results, space=space, search={})
    for name in ("curves", "parameters", "heatmap", "parallel", "progress"):
        view = viewer.view(name)
        assert "4 candidates, on validation data: 2 fully trained, 2 failed." in view.caption
        assert "diverged" not in view.model_dump_json()


def test_both_arms_of_a_joined_grid_are_drawn(viewer):
    values = {"values": [0.5, 1.0]}
    results = [({path: x}, [x]) for path in (RADIUS, "sal.target") for x in values["values"]]
    viewer.store(results, space=[{RADIUS: values}, {"sal.target": values}], search={})
    lines = [each for each in viewer.view("parallel").charts[0].series if each.mark == "curve"]
    assert {id for each in lines for id in each.candidates} == {0, 1, 2, 3, None}
    assert all(each.y.count(None) == each.x.count(None) for each in lines)
    for asked in ([], [RADIUS, RADIUS]):
        assert sorted(viewer.view("heatmap", parameter=asked).parameters) == [RADIUS, "sal.target"]


def test_a_heat_map_of_a_joined_grid_takes_parameters_that_occur_together(viewer):
    values = {"values": [0.5, 1.0]}
    results = [({RADIUS: x}, [20 * x - 9.5]) for x in values["values"]]
    results += [({SCALE: x, LEAK: y}, [1 + x]) for x, y in product(values["values"], repeat=2)]
    viewer.store(results, space=[{RADIUS: values}, {SCALE: values, LEAK: values}], search={})
    view = viewer.view("heatmap")
    assert set(view.parameters) == {SCALE, LEAK}
    assert "leaves out 2 without one of these parameters" in view.caption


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


def test_a_model_that_explains_nothing_is_no_win_over_worse_ones(viewer):
    viewer.store([(point(), [0.1])], sweep={"verdict": verdict(0, 55, linear=70, mean=90)})
    view = viewer.view("winner")
    assert view.notes[-1].endswith("explains none of the variance of the test data (nmse 55).")
    assert not view.findings


@pytest.mark.parametrize(("baseline", "notes"), [(0.205, 1), (0.3, 0)])
def test_a_lead_within_the_spread_over_seeds_is_no_win(viewer, baseline, notes):
    viewer.store([(point(), [0.1])], sweep={"verdict": verdict(0, 0.2, linear=baseline)})
    view = viewer.view("winner")
    assert ["within the spread" in note for note in view.notes] == [True] * notes
    assert view.findings == ([] if notes else ["The winner beats the baseline."])


def test_a_lead_on_the_seeds_that_did_not_diverge_is_no_win(viewer):
    ended = verdict(0, 0.1, linear=0.5)
    ended["test"]["nmse"]["n"] = 7
    view = viewer.store([(point(), [0.1])], sweep={"verdict": ended}).view("winner")
    assert view.notes == ["The winner's lead rests on 7 of 10 seeds: the others gave no score."]


def test_a_winner_with_no_test_score_is_not_to_be_relied_on(viewer):
    viewer.store([(point(), [0.1])], sweep={"verdict": verdict(0, None)})
    assert viewer.view("winner").caption.endswith("do not rely on it.")


def test_one_seed_has_no_mean_and_no_spread(viewer):
    ended = verdict(0, 0.2, linear=0.1)
    ended["test"]["nmse"] |= {"sd": None, "n": 1}
    view = viewer.store([(point(), [0.1])], sweep={"verdict": ended}).view("winner")
    assert "(nmse 0.1 against 0.2)" in view.notes[0]
    assert "±" not in view.model_dump_json()
    assert "mean" not in view.caption


@pytest.mark.parametrize(("sd", "written"), [(5.9e-17, "0"), (1.234e-5, "1.2e-5"), (131, "130")])
def test_rounding_noise_is_no_spread(sd, written):
    assert plus_minus(0.3, sd) == f" ± {written}"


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
