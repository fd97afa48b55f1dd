"""Classification metrics, the confusion matrix and McNemar's test."""

import numpy as np
from scipy.special import bdtr

from resweep_core.arrays import Flags, Floats, Integers
from resweep_core.terms import Metrics


def confusion(log_probabilities: Floats, classes: Integers) -> Integers:
    """Count the cases of each true class (a row) by their predicted class (a column)."""
    count = log_probabilities.shape[1]
    cells = classes * count + log_probabilities.argmax(axis=1)
    return np.bincount(cells, minlength=count**2).reshape(count, count)


def class_metrics(log_probabilities: Floats, classes: Integers) -> Metrics:
    """As in scikit-learn, a mean over classes leaves out those for which it is undefined."""
    counts = confusion(log_probabilities, classes)
    right, true, predicted = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
    is_met = true + predicted > 0
    return {
        "accuracy": float(right.sum() / len(classes)),
        "balanced_accuracy": float(np.mean(right[true > 0] / true[true > 0])),
        "macro_f1": float(np.mean(2 * right[is_met] / (true + predicted)[is_met])),
        "log_loss": float(-log_probabilities[np.arange(len(classes)), classes].mean()),
    }


def mcnemar_p_value(is_right: Flags, is_baseline_right: Flags) -> float:
    """Test exactly, and one-sidedly, whether a model is right more often than a baseline."""
    losses, differing = np.sum(is_baseline_right & ~is_right), np.sum(is_right != is_baseline_right)
    return max(float(bdtr(losses, differing, 0.5)), 1e-300)  # It would underflow to 0.
