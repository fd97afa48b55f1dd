"""The `tpe` sampler: Optuna's, rebuilt in memory for each round."""

import warnings
from collections.abc import Sequence
from threading import Lock

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution

from resweep_core.search import scatter
from resweep_core.search.dimensions import Dimension, Positions

TRAINING_POINTS = 200
_DRAWS = 64
"""The most points that TPE draws, since each costs more. The rest are placed near those."""
_FILL_WIDTH = 0.05
_verbosity_lock = Lock()

# Optuna 4 calls these two options experimental; Optuna 5 does not.
warnings.filterwarnings("ignore", "Argument ``(multivariate|constant_liar)`` is an experimental")


def draw(
    count: int, best_first: Positions, dimensions: Sequence[Dimension], rng: np.random.Generator
) -> Positions:
    """Draw from the ranks alone, so scores from different stages are never compared."""
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=1, multivariate=True, constant_liar=True, seed=int(rng.integers(2**32))
    )
    study = _quiet_study(sampler)
    distributions = {each.path: _distribution(each) for each in dimensions}
    # Worst first: Optuna gives most weight to what it was observed last.
    for place, row in reversed(list(enumerate(best_first))):
        params = {each.path: _param(each, at) for each, at in zip(dimensions, row, strict=True)}
        observed = optuna.trial.create_trial(
            params=params, distributions=distributions, value=place
        )
        study.add_trial(observed)
    asked = [study.ask(distributions).params for _ in range(min(count, _DRAWS))]
    drawn = np.array([[_position(each, row[each.path]) for each in dimensions] for row in asked])
    centres = drawn[np.arange(count - len(drawn)) % len(drawn)]
    further = scatter.around(centres, rng.random(centres.shape), _FILL_WIDTH, dimensions)
    return np.vstack([drawn, further])


def _quiet_study(sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    """Create a study without Optuna's log message, and leave the user's log level as it was."""
    with _verbosity_lock:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        try:
            return optuna.create_study(study_name="round", sampler=sampler)
        finally:
            optuna.logging.set_verbosity(verbosity)


def _distribution(each: Dimension) -> BaseDistribution:
    if each.ordered:
        return FloatDistribution(0, 1)
    return CategoricalDistribution(range(int(each.size)))


def _param(each: Dimension, position: float) -> float:
    return float(np.clip(position, 0, 1)) if each.ordered else int(position * each.size)


def _position(each: Dimension, param: float) -> float:
    return param if each.ordered else (param + 0.5) / each.size
