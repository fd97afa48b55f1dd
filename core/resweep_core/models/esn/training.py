"""Training reservoirs on a series, side by side where they can be."""

import copy
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from resweep_core.kernels.noise import fill_with_noise
from resweep_core.kernels.reservoir import feature_buffer, interleave, record, width_for
from resweep_core.kernels.rls import learn_rows
from resweep_core.kernels.script import LEARN, TEACH, Script
from resweep_core.models.esn.learner import (
    Learned,
    Lesson,
    keep_activity,
    lanes_of,
    run_force,
    run_sal,
)
from resweep_core.models.fit import Fit

if TYPE_CHECKING:
    from resweep_core.kinds.series.trial import SeriesTrial

_BLOCK = 256
"""Rows fitted at once. Blocks lie at fixed rows, so no stop changes the order of a sum."""
_SAL_BLOCK = 1024


@dataclass
class SeriesState:
    learned: Learned
    fit: Fit | None
    step: int = 0
    """SAL's steps, then the rows of the series."""


Team = Sequence[tuple["SeriesTrial", SeriesState]]


def teams(members: Team) -> Iterator[Team]:
    """Trials of one batch, in sets that are at the same step and fit one set of lanes."""
    at_step = defaultdict(list)
    for trial, state in members:
        at_step[state.step].append((trial, state))
    for alike in at_step.values():
        size = alike[0][0].lanes
        yield from (alike[first : first + size] for first in range(0, len(alike), size))


def train(members: Team, stop: int) -> None:
    """Train to a step, or the end of its block. Trials that differ only in the penalty of a
    ridge fit see the same states, so one of them does the work for all."""
    twins: dict[Hashable, list[tuple[SeriesTrial, SeriesState]]] = defaultdict(list)
    for trial, state in members:
        experiment = trial.experiment
        route = experiment.is_factored(trial.series.split) if state.fit else experiment.readout
        twins[experiment.reservoir, experiment.sal, route, state.step].append((trial, state))
    for team in teams([alike[0] for alike in twins.values()]):
        _train_team(team, stop)
    for (_, leader), *followers in twins.values():
        for _, state in followers:
            vars(state).update(copy.deepcopy(vars(leader)))


def _train_team(team: Team, stop: int) -> None:
    trial, state = team[0]
    step, sal_steps = state.step, trial.learner.sal_steps
    if step < min(stop, sal_steps):
        first, step = step, min(stop, sal_steps)
        pupils = [(each.learner, own.learned) for each, own in team]
        run_sal(pupils, _sal_scripts(trial, first, step))
    if sal_steps <= step < stop:
        last = min(-((sal_steps - stop) // _BLOCK) * _BLOCK, trial.series.split.train)
        _train_readouts(team, step - sal_steps, last)
        step = sal_steps + last
    for _, state in team:
        state.step = step


def _sal_scripts(trial: "SeriesTrial", first: int, stop: int) -> Iterator[Script]:
    """The training inputs, over and over if SAL runs for longer."""
    series = trial.series
    for start in range(first, stop, _SAL_BLOCK):
        rows = np.arange(start, min(start + _SAL_BLOCK, stop)) % series.split.train
        yield Script(series.cues[rows], series.inputs[rows])


def _train_readouts(team: Team, first: int, stop: int) -> None:
    trial, state = team[0]
    pupils = [(each.learner, own.learned) for each, own in team]
    if trial.learns_in_loop:
        run_force(pupils, _lessons(team, first, stop), feeds_corrected=False)
        return
    lanes = lanes_of(pupils)
    states = feature_buffer(lanes, min(_BLOCK, stop - first), trial.experiment.features)
    for script, targets in _lessons(team, first, stop):
        record(lanes, script, states)
        for features, (_, state) in zip(states[:, : len(targets)], team, strict=True):
            if state.fit:
                state.fit.add(features, targets)
            elif force := state.learned.force:
                rows = slice(None) if (learns := script.cues & LEARN != 0).all() else learns
                learn_rows(
                    force.inverse,
                    force.pending,
                    force.readout,
                    features[rows],
                    targets[rows],
                    force.rate,
                )
    keep_activity(lanes, pupils)


def _lessons(team: Team, first: int, stop: int) -> Iterator[Lesson]:
    trial, state = team[0]
    series, units = trial.series, trial.experiment.reservoir.units
    noise_sd = [each.experiment.reservoir.state_noise for each, _ in team]
    for start, end in pairwise([*range(first, stop, _BLOCK), stop]):
        script = series.script(start, end)
        if state.fit and trial.learner.drawn.feedback:
            script = script._replace(
                cues=script.cues | np.uint8(TEACH), teacher=series.teacher[start:end]
            )
        if any(noise_sd):
            rng = trial.seed.stream("state noise", start)
            draws = fill_with_noise(rng, 1.0, np.empty((end - start, units, 1)))
            noise = draws * interleave(noise_sd, width_for(len(team)))
            script = script._replace(noise=noise.reshape(end - start, -1))
        yield Lesson(script, series.targets[start:end])
