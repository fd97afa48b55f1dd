"""A `pattern` trial, trained one cycle at a time and then scored on test episodes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.noise import fill_with_noise
from resweep_core.kinds.base import Trial
from resweep_core.kinds.pattern.episodes import (
    SIDE_BY_SIDE,
    Ensemble,
    PatternGenerator,
    drive_noise,
    fresh_activity,
)
from resweep_core.kinds.pattern.lyapunov import conditional_lyapunov
from resweep_core.kinds.pattern.settings import PatternSettings
from resweep_core.kinds.pattern.transfer import transfer_dense, transfer_sparse
from resweep_core.models.esn.learner import Learner, LearnerState, run_force, run_sal
from resweep_core.models.esn.network import draw_network
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics, Part
from resweep_core.trace import MAX_POINTS, Line, Panel, Trace, excerpt, finite_values, traced

_SECONDS_PER_CALL = 0.5
_TRACED_EPISODES = 5


@dataclass
class _Scoring:
    generator: PatternGenerator
    ensemble: Ensemble


@dataclass
class PatternState:
    learned: LearnerState
    step: int = 0
    """The steps done, counting those of SAL and then those of the training cycles."""
    train_error: float | None = None
    scoring: _Scoring | None = None


class PatternTrial(Trial[PatternState]):
    def __init__(self, experiment: PatternSettings, seed: TrialSeed) -> None:
        self.experiment, self.seed, self.schedule = experiment, seed, experiment.schedule()
        settings, outputs = experiment.reservoir, self.schedule.cycle.shape[1]
        inputs = int(self.schedule.triggered)
        network = draw_network(settings, seed, inputs, outputs, experiment.dt)
        self.learner = Learner(
            settings, seed, network, outputs, experiment.sal, experiment.readout.recurrent_rate
        )
        self.cycle = self.schedule.training_cycle(experiment.readout.update_every)
        self.episode = self.schedule.episode()

    def start(self) -> PatternState:
        learned, readout = self.learner.start(), self.experiment.readout
        units = self.learner.drawn.units
        self.learner.start_force(learned, units, readout.regularization, readout.rate)
        return PatternState(learned)

    def advance(self, state: PatternState, stop: int) -> int:
        sal_steps, length = self.learner.sal_steps, len(self.cycle.targets)
        batch = [(self.learner, state.learned)]
        if state.step < min(stop, sal_steps):
            first, state.step = state.step, min(-(-stop // length) * length, sal_steps)
            run_sal(batch, self._sal_blocks(state, first))
        while state.step < stop:
            block = self._begin_cycle(state, "training", (state.step - sal_steps) // length)
            training = self.cycle._replace(block=block)
            outputs = run_force(batch, [training], state.step - sal_steps, feeds_corrected=True)
            residuals = outputs[0] - training.targets
            state.train_error = math.sqrt(np.mean(residuals[-len(self.schedule.cycle) :] ** 2))
            state.step += length
        return state.step

    def _sal_blocks(self, state: PatternState, first: int) -> Iterator[InputBlock]:
        """Yield the inputs of training cycles for SAL, cutting the last one short."""
        length = len(self.cycle.targets)
        for start in range(first, state.step, length):
            block = self._begin_cycle(state, "sal", start // length)
            yield block._replace(flags=block.flags[: state.step - start])

    def _begin_cycle(self, state: PatternState, phase: str, cycle: int) -> InputBlock:
        """Draw the cycle's noise, and a random initial state if the task calls for one."""
        experiment, block = self.experiment, self.cycle.block
        rng = self.seed.stream(phase, cycle)
        if cycle == 0 or self.schedule.triggered:
            state.learned.activity = fresh_activity(rng, _readout(state))
        variance = experiment.train_noise_var
        sd = drive_noise(experiment.noise_var if variance is None else variance, experiment.dt)
        if sd == 0:
            return block
        noise = np.empty((block.flags.size, self.learner.drawn.units))
        return block._replace(noise=fill_with_noise(rng, sd, noise))

    def _generator(self, state: PatternState) -> PatternGenerator:
        experiment, episode = self.experiment, self.episode
        network = self.learner.network(state.learned)
        generator = PatternGenerator(network, _readout(state), episode.block, experiment.noise_var)
        if experiment.transfer == "dense":
            return transfer_dense(generator)
        if experiment.transfer == "sparse":
            first = episode.cue if self.schedule.triggered else episode.scored.start
            steps = slice(first, episode.scored.stop)
            return transfer_sparse(generator, steps, self.seed.stream("transfer"))
        return generator

    def score(self, state: PatternState, part: Part) -> Metrics | None:
        experiment, episode = self.experiment, self.episode
        if state.scoring is None:
            ensemble = Ensemble.empty(len(episode.targets), self.learner.drawn.units)
            state.scoring = _Scoring(self._generator(state), ensemble)
        generator, ensemble = state.scoring.generator, state.scoring.ensemble
        groups = math.ceil(_SECONDS_PER_CALL / (SIDE_BY_SIDE * experiment.episode_seconds()))
        for first in range(len(ensemble.errors), experiment.episodes, SIDE_BY_SIDE)[:groups]:
            count = min(SIDE_BY_SIDE, experiment.episodes - first)
            ensemble.add(generator, episode, self.seed.stream(part, first), count)
        if len(ensemble.errors) < experiment.episodes:
            return None
        state.scoring = None
        network, rng = self.learner.network(state.learned), self.seed.stream("perturbation")
        return {
            **ensemble.metrics(episode, experiment.dt, experiment.sync_threshold),
            "train_error": state.train_error,
            "conditional_lyapunov": conditional_lyapunov(network, self.schedule, rng),
            **self.learner.metrics(state.learned),
        }

    def trace(self, state: PatternState, part: Part) -> Trace:
        count = min(SIDE_BY_SIDE, self.experiment.episodes)
        chunks = self._generator(state).run_episodes(self.seed.stream(part, 0), count)
        outputs = np.concatenate([chunk.copy() for _, _, chunk in chunks], axis=1)
        shown = slice(None, None, math.ceil(outputs.shape[1] / MAX_POINTS))
        panels = []
        for k in traced(outputs.shape[2]):
            target = self.episode.targets[shown, k]
            lines = [Line(name="target", role="target", values=finite_values(target))]
            lines += [
                Line(
                    name=f"episode {number}", role="output", values=finite_values(output[shown, k])
                )
                for number, output in enumerate(outputs[:_TRACED_EPISODES], 1)
            ]
            panels.append(Panel(title=f"output {k + 1}", lines=lines))
        time = self.experiment.dt * np.arange(1, outputs.shape[1] + 1)[shown]
        excerpts = excerpt(len(panels), outputs.shape[2], "outputs")
        excerpts += excerpt(min(count, _TRACED_EPISODES), self.experiment.episodes, "episodes")
        return Trace(time_label="time (τ)", time=time.tolist(), panels=panels, excerpts=excerpts)


def _readout(state: PatternState) -> Floats:
    assert state.learned.force
    return state.learned.force.readout
