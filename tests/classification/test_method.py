"""The rings, the readout and the metrics, against plain numpy and scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import Ridge

from resweep_core.datasets.cases import Cases, stacked, stratified_order
from resweep_core.evaluation.classes import class_metrics, confusion, mcnemar_p_value
from resweep_core.kernels.ring_vectors import NEIGHBOURS
from resweep_core.kernels.rings import pool_states, sampled_states
from resweep_core.models.classifier.bank import Bank
from resweep_core.models.classifier.readout import CaseFeatures, Dual, Hyperparameters, Primal
from resweep_core.models.classifier.settings import RingBank

RANDOM = np.random.default_rng(0)


def plain_states(case, dilation, lag, is_backward, gain, weights):
    inputs = case[::-1] if is_backward else case
    if lag:
        inputs = inputs - inputs[np.maximum(np.arange(len(case)) - lag, 0)]
    states = np.zeros((len(case), 64))
    for t in range(len(case)):
        heard = states[t - dilation, list(NEIGHBOURS)] if t >= dilation else 0
        states[t] = np.clip(gain * heard + inputs[t] @ weights, -1, 1)
    return states


def test_the_units_form_one_cycle():
    visited = [0]
    for _ in range(64):
        visited.append(NEIGHBOURS[visited[-1]])
    assert (sorted(visited[1:]), visited[-1]) == (list(range(64)), 0)


def test_pooled_and_sampled_states_follow_the_equation():
    values, bounds = stacked([RANDOM.normal(size=(3, steps)) for steps in (70, 1, 3, 90)])
    cases = Cases(("a", "b", "c"), values, bounds, range(4), "case")
    bank = Bank.draw(RingBank(input_scale=0.6, dilation=0.3), 6 * 64, cases, RANDOM)
    assert bank.layout[:, 0].max() == 11
    arrays = values.astype(np.float32), bounds, bank.layout, bank.gains, bank.weights
    thresholds = RANDOM.uniform(-0.5, 0.5, (6, 64)).astype(np.float32)
    pooled = pool_states(*arrays, thresholds)
    for at, case in enumerate(np.split(values, bounds[1:-1])):
        steps = RANDOM.integers(len(case), size=(6, 64))
        sampled = sampled_states(*arrays, np.full((6, 64), at), steps)
        for ring in range(6):
            states = plain_states(case, *bank.layout[ring], bank.gains[ring], bank.weights[ring])
            above = states > thresholds[ring]
            places = ((np.arange(len(case)) + 0.5) / len(case) - 0.5) @ above
            expected = above.mean(axis=0), states.max(axis=0), places / above.sum(axis=0).clip(1)
            np.testing.assert_allclose(pooled[at, ring], expected, atol=1e-5)
            np.testing.assert_allclose(sampled[ring], states[steps[ring], range(64)], atol=1e-5)


FEATURES, CLASSES = RANDOM.normal(3, 2, (30, 40)).astype(np.float32), RANDOM.integers(3, size=30)
IMPORTANCES = np.kron(np.eye(2), np.full(20, 1 / 20))


def examples():
    found = CaseFeatures(3)
    for rows in np.array_split(np.arange(30), 2):
        found.keep(FEATURES[rows], CLASSES[rows])
        found.add_to_gram(FEATURES[rows], CLASSES[rows])
    return found


def ridge_scores(choice, fitted):
    variances = FEATURES.var(axis=0, dtype=float)
    scaled = FEATURES * np.sqrt(choice.importances / (variances + 0.3 * np.median(variances)))
    return Ridge(choice.penalty).fit(scaled[fitted], np.eye(3)[CLASSES[fitted]]).predict(scaled)


@pytest.mark.parametrize("groups", [np.arange(30), np.repeat(range(6), [1, 9, 1, 4, 5, 10])])
def test_scores_of_cases_left_out_are_those_of_a_fit_without_them(groups):
    for choice, scores in list(Dual([examples()]).left_out(IMPORTANCES, groups))[::9]:
        for group in range(6):
            expected = ridge_scores(choice, groups != group)[groups == group]
            np.testing.assert_allclose(scores[groups == group], expected, atol=1e-8)


def test_both_forms_fit_ridge_regression():
    choice = Hyperparameters(0.3, IMPORTANCES.T @ [0.2, 0.8])
    for form in (Dual, Primal):
        scores = form([examples()]).fit(choice).scores(FEATURES)
        np.testing.assert_allclose(scores, ridge_scores(choice, slice(None)), atol=1e-8)
    for choice, scores in list(Primal([examples()]).held_out(IMPORTANCES, FEATURES))[::9]:
        np.testing.assert_allclose(scores, ridge_scores(choice, slice(None)), atol=1e-8)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_metrics_are_those_of_scikit_learn():
    probabilities, true = RANDOM.dirichlet([3, 1, 1, 1, 0.2], 40), RANDOM.integers(3, size=40)
    predicted, logs = probabilities.argmax(axis=1), np.log(probabilities)
    assert class_metrics(logs, true) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(true, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(true, predicted),
            "macro_f1": metrics.f1_score(true, predicted, average="macro"),
            "log_loss": metrics.log_loss(true, probabilities, labels=range(5)),
        }
    )
    expected = metrics.confusion_matrix(true, predicted, labels=range(5))
    np.testing.assert_array_equal(confusion(logs, true), expected)


def test_a_lead_is_tested_on_the_cases_where_the_two_differ():
    own, other = np.array([[1, 1, 1, 1, 0, 1, 0], [0, 0, 0, 0, 1, 1, 0]], bool)
    assert mcnemar_p_value(own, other) == pytest.approx(6 / 32)
    assert mcnemar_p_value(own, own) == 1


def test_any_first_part_of_the_order_is_stratified():
    classes = np.repeat([0, 1, 2], [80, 15, 5])
    order = stratified_order(classes, np.arange(100), RANDOM)
    assert np.bincount(classes[order[:20]]).tolist() == [16, 3, 1]
    assert np.bincount(classes[order[:60]]).tolist() == [48, 9, 3]
