"""Running a job's requests for a limited time, and returning the states of unfinished ones."""

import math
import pickle
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from resweep_core.errors import DivergenceError, InputError, describe
from resweep_core.execution.requests import Outcome, TrialRequest
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Experiment, Trial
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics
from resweep_core.threads import one_thread

_STRIDE_SECONDS = 0.25
"""How long training runs between two checks of the deadline."""


class Work(NamedTuple):
    """A request with its experiment and state. Without a state, the trial starts from its seed."""

    request: TrialRequest
    experiment: Experiment
    state: bytes | None = None


@dataclass(slots=True)
class Progress:
    """How far one slice took one request."""

    outcome: Outcome | None = None
    """None while unfinished."""
    state: bytes | None = None
    """The state, if the request is unfinished or asked to keep it. None if it was not started."""
    steps: int = 0
    """Training steps run in this slice. A step at a share of the units counts as that share."""


@dataclass(slots=True)
class _Running:
    work: Work
    progress: Progress
    trial: Trial[Any] = field(init=False)
    state: Any = None
    step: int = 0


def run_slice(
    seed: int, works: Sequence[Work], tables: Tables, seconds: float = math.inf
) -> list[Progress]:
    """Work through the requests for about `seconds`; every call makes some progress."""
    deadline = time.monotonic() + seconds
    running = [_Running(_at_size(work), Progress()) for work in works]
    # Overflow is reported as divergence.
    with one_thread(), np.errstate(all="ignore"):
        for group in _groups(seed, running, tables):
            _run_or_isolate(seed, group, tables, deadline)
            for entry in group:
                del entry.trial, entry.state
            if time.monotonic() > deadline:
                break
    for entry in running:
        entry.progress.steps = math.ceil(entry.progress.steps * entry.work.request.size)
    return [entry.progress for entry in running]


def _at_size(work: Work) -> Work:
    request, experiment, state = work
    return work if request.size == 1 else Work(request, experiment.at_size(request.size), state)


def _groups(seed: int, running: list[_Running], tables: Tables) -> Iterator[list[_Running]]:
    """Yield groups of requests that can advance together, setting each up only when needed."""
    alike: dict[Hashable, list[_Running]] = defaultdict(list)
    for entry in running:
        request = entry.work.request
        alike[request.trial, request.stop, request.part, entry.work.experiment.batch_key()].append(
            entry
        )
    for entries in alike.values():
        group: list[_Running] = []
        latest = None
        for entry in entries:
            try:
                _set_up(seed, entry, tables, latest)
            except Exception as error:
                entry.progress.outcome = _outcome_of(error)
                continue
            latest = entry.trial
            group.append(entry)
            if len(group) == entry.trial.together:
                yield group
                group = []
        if group:
            yield group


def _set_up(seed: int, entry: _Running, tables: Tables, like: Trial[Any] | None = None) -> None:
    work = entry.work
    if like is None:
        entry.trial = work.experiment.trial(TrialSeed(seed, work.request.trial), tables)
    else:
        entry.trial = work.experiment.trial_like(like, TrialSeed(seed, work.request.trial), tables)
    if work.state is None:
        entry.step, entry.state = 0, entry.trial.start()
    else:
        # This is safe: states are written only by this module, and never come from a user.
        entry.step, entry.state = pickle.loads(work.state)


def _run_or_isolate(seed: int, group: list[_Running], tables: Tables, deadline: float) -> None:
    """Run a group. If it raises, run each member alone, so that only the faulty one fails."""
    try:
        _run(group, tables, deadline)
    except Exception as error:
        if len(group) == 1:
            group[0].progress.outcome = _outcome_of(error)
        else:
            for entry in group:
                _set_up(seed, entry, tables)
                _run_or_isolate(seed, [entry], tables, deadline)


def _run(group: list[_Running], tables: Tables, deadline: float) -> None:
    if _train(group, tables, deadline):
        _score(group, deadline)
    for entry in group:
        outcome = entry.progress.outcome
        if outcome is None or (entry.work.request.keep_state and outcome.status == "completed"):
            entry.progress.state = pickle.dumps((entry.step, entry.state), pickle.HIGHEST_PROTOCOL)


def _train(group: list[_Running], tables: Tables, deadline: float) -> bool:
    """Train until the deadline, and return whether every trial reached its stop.

    The strides adapt to the measured speed, which does not affect the results.
    """
    stop = group[0].work.request.stop
    step_seconds = group[0].work.experiment.plan(tables).step_seconds * len(group)
    while behind := [entry for entry in group if entry.step < stop]:
        began, origin = time.monotonic(), min(entry.step for entry in behind)
        target = min(stop, origin + math.ceil(_STRIDE_SECONDS / step_seconds))
        trials, states = [entry.trial for entry in behind], [entry.state for entry in behind]
        reached = trials[0].advance_together(trials, states, target)
        for entry, step in zip(behind, reached, strict=True):
            entry.progress.steps += max(0, step - entry.step)
            entry.step = step if step >= target else stop
        now = time.monotonic()
        if now > deadline and any(entry.step < stop for entry in group):
            return False
        step_seconds = max(step_seconds / 2, (now - began) / (target - origin))
    return True


def _score(group: list[_Running], deadline: float) -> None:
    while unscored := [entry for entry in group if entry.progress.outcome is None]:
        trials, states = [entry.trial for entry in unscored], [entry.state for entry in unscored]
        scores = trials[0].score_together(trials, states, group[0].work.request.part)
        for entry, metrics in zip(unscored, scores, strict=True):
            if metrics is not None:
                entry.progress.outcome = _conclude(entry, metrics)
        if time.monotonic() > deadline:
            return


def _conclude(entry: _Running, metrics: Metrics) -> Outcome:
    request, trial = entry.work.request, entry.trial
    metrics = dict(metrics)
    for name, value in metrics.items():
        if value is not None:
            if not math.isfinite(value):
                return Outcome("diverged", reason=f"{name} is not finite: the output diverged")
            if type(value) is not float:
                metrics[name] = float(value)
    outcome = Outcome("completed", metrics)
    if request.part == "test":
        outcome = outcome._replace(baselines=trial.baselines(entry.state))
    if request.wants_trace:
        outcome = outcome._replace(trace=trial.trace(entry.state, request.part))
    if request.wants_model and (model := trial.model(entry.state, request.part)):
        model.about[request.part] = metrics
        outcome = outcome._replace(model=model.to_bytes())
    return outcome


def _outcome_of(error: Exception) -> Outcome:
    if isinstance(error, DivergenceError):
        return Outcome("diverged", reason=str(error))
    if isinstance(error, InputError):
        return Outcome("failed", reason=str(error))
    return Outcome("failed", reason=describe(error))
