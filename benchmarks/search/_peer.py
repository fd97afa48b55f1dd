"""ReservoirPy, tuned by Optuna's TPE on one thread."""

import time
import warnings
from dataclasses import dataclass

import numpy as np
import optuna
from reservoirpy.nodes import Reservoir, Ridge
from scipy.linalg import LinAlgWarning
from threadpoolctl import threadpool_limits

from benchmarks.search._tasks import SCORED, WASHOUT, Task

NEW_SEEDS = 10


@dataclass(frozen=True)
class Tuned:
    cpu_seconds: float
    validation: float
    """The best trial's nmse."""
    confirmed: float
    """The mean nmse of its settings on ten new reservoirs; `test` is the same on test data."""
    test: float


@threadpool_limits.wrap(1)
def tune(task: Task, seed: int, trials: int = 200) -> Tuned:
    """The ranges are those of `space: auto`, less the corner that normal equations cannot solve."""

    def objective(trial: optuna.Trial) -> float:
        trial.suggest_float("radius", 0.01, 1.5)
        trial.suggest_float("leak", 0.05, 1)
        trial.suggest_float("input_scale", 1e-3, 3, log=True)
        trial.suggest_float("bias_scale", 0.01, 3, log=True)
        trial.suggest_float("ridge", 1e-12, 1e3, log=True)
        return _nmse(task, trial.params, seed, parts=1)

    warnings.simplefilter("ignore", LinAlgWarning)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    began = time.process_time()
    study.optimize(objective, n_trials=trials, catch=np.linalg.LinAlgError)
    seconds = time.process_time() - began
    new_seeds = range(seed + 1, seed + 1 + NEW_SEEDS)
    confirmed, test = (
        float(np.mean([_nmse(task, study.best_params, new, parts) for new in new_seeds]))
        for parts in (1, 2)
    )
    return Tuned(seconds, study.best_value, confirmed, test)


def _nmse(task: Task, settings: dict[str, float], seed: int, parts: int) -> float:
    """On the last of `parts` scored parts."""
    trained = WASHOUT + task.train_steps
    inputs, targets = (
        (values[: trained + parts * SCORED] - values[:trained].mean(0)) / values[:trained].std(0)
        for values in (task.inputs, task.targets)
    )
    reservoir = Reservoir(
        task.units,
        sr=settings["radius"],
        lr=settings["leak"],
        input_scaling=settings["input_scale"],
        input_connectivity=1.0,
        bias=settings["bias_scale"] * np.random.default_rng(seed).uniform(-1, 1, task.units),
        seed=seed,
    )
    states = reservoir.run(inputs)
    readout = Ridge(ridge=settings["ridge"]).fit(states[:trained], targets[:trained], WASHOUT)
    errors = readout.run(states[-SCORED:]) - targets[-SCORED:]
    return float(np.mean(np.mean(errors**2, axis=0) / targets[-SCORED:].var(axis=0)))
