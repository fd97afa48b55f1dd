"""The fit of all leads at once equals a plain ridge regression for each lead."""

from copy import deepcopy

import numpy as np

from resweep_core.models.direct.regression import Design, fit_direct


def problem(origins=400, leads=3):
    rng = np.random.default_rng(0)
    shared, own = rng.normal(size=(origins, 6)), rng.normal(size=(leads, 2, origins))
    own[:, 0] += shared[:, 0]
    design = Design(shared, own, rng.normal(size=(origins, leads)), rng.uniform(1, 2, (origins, 1)))
    truth = design.offset + design.scale * (shared[:, :leads] - 2 * own[:, 1].T)
    return rng, design, truth


def test_squared_loss_is_weighted_ridge_regression():
    rng, design, truth = problem()
    targets, importance = truth + rng.normal(size=truth.shape), rng.uniform(0.2, 1, 400)
    weights = fit_direct(deepcopy(design), targets, importance, 0.3, False, np.zeros(400, int), 1)
    importance /= importance.mean()
    penalty = 0.3 * np.mean(importance @ design.shared**2) * np.array([1] * 6 + [0.1] * 2)
    for lead, wanted in enumerate(((targets - design.offset) / design.scale).T):
        x = np.hstack([design.shared, design.own[lead].T])
        expected = np.linalg.solve(
            x.T * importance @ x + np.diag(penalty), x.T * importance @ wanted
        )
        np.testing.assert_allclose(np.append(weights.shared[lead], weights.own[lead]), expected)


def test_absolute_loss_ignores_outliers_and_gaps():
    rng, design, truth = problem()
    targets = truth + 0.01 * rng.normal(size=truth.shape) + 1000 * (rng.random(truth.shape) < 0.02)
    targets[rng.random(400) < 0.1, 1] = np.nan
    series = np.zeros(400, int)
    robust, plain = (
        fit_direct(deepcopy(design), targets, np.ones(400), 1e-6, each, series, 1).predict(
            design, series
        )
        for each in (True, False)
    )
    assert np.abs(robust - truth).mean() < 0.05 * np.abs(plain - truth).mean()


def test_squared_loss_leaves_out_the_gaps_of_each_lead():
    rng, design, truth = problem()
    targets, series = truth + rng.normal(size=truth.shape), np.zeros(400, int)
    targets[-8:, 1] = np.nan
    weights = fit_direct(deepcopy(design), targets, np.ones(400), 0, False, series, 1)
    for lead, wanted in enumerate(((targets - design.offset) / design.scale).T):
        x, rows = np.hstack([design.shared, design.own[lead].T]), ~np.isnan(wanted)
        found = np.append(weights.shared[lead], weights.own[lead])
        np.testing.assert_allclose(found, np.linalg.lstsq(x[rows], wanted[rows])[0], atol=1e-5)


def test_chunks_that_split_a_series_do_not_change_its_correction(monkeypatch):
    rng, design, truth = problem()
    series = np.sort(rng.choice([0, 1, 3], 400))
    targets = truth + series[:, None] * design.shared[:, :1]
    targets[rng.random(400) < 0.1, 1] = np.nan

    def forecasts():
        weights = fit_direct(deepcopy(design), targets, np.ones(400), 1e-3, True, series, 4)
        assert weights.local.any(axis=1).tolist() == [True, True, False, True, False]
        return weights.predict(design, series)

    whole = forecasts()
    monkeypatch.setattr("resweep_core.models.direct.regression._CHUNK_CELLS", 50)
    np.testing.assert_allclose(forecasts(), whole)
