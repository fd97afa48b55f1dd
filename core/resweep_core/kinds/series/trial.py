"""One reservoir on one series: the trial of every series kind."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.evaluation.baselines import score_baselines
from resweep_core.evaluation.scoring import Playback
from resweep_core.kinds.base import Tables, Trial
from resweep_core.kinds.series.export import export
from resweep_core.kinds.series.task import series_of, task_of
from resweep_core.kinds.series.tracing import trace_of
from resweep_core.models.esn.learner import Learner, lanes_of
from resweep_core.models.esn.network import draw_network
from resweep_core.models.esn.training import SeriesState, Team, teams, train
from resweep_core.models.fit import Fit
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics, Part
from resweep_core.trace import Trace

if TYPE_CHECKING:
    from resweep_core.kinds.series.experiment import SeriesExperiment

_TOGETHER_BYTES = 256 * 2**20
"""What the fits of trials that advance together may take."""
_LOOP_BYTES = 4 * 2**20
"""Each step in closed loop reads every lane's P, so together they should stay in the cache."""


class SeriesTrial(Trial[SeriesState]):
    def __init__(self, experiment: "SeriesExperiment", seed: TrialSeed, tables: Tables) -> None:
        self.experiment, self.seed = experiment, seed
        task = task_of(experiment, tables)
        self.outline, self.series = task.outline, series_of(experiment, task, seed, tables)
        reservoir, sal = experiment.reservoir, experiment.sal
        inputs, outputs = self.series.inputs.shape[1], self.series.targets.shape[1]
        feedback = outputs if reservoir.feedback_scale else 0
        network = draw_network(
            reservoir, seed, inputs, feedback, reservoir.feedback_scale, reservoir.leak_rate
        )
        self.learner = Learner(reservoir, seed, network, outputs, sal, experiment.recurrent_rate)

        self._is_force = experiment.readout.method == "force"
        weights_move = self._is_force and self.learner.weights_keep_moving
        self.learns_in_loop = weights_move or (self._is_force and feedback > 0)
        fit_bytes = (4 if self._is_force else 8) * experiment.features**2
        room = (_LOOP_BYTES if self.learns_in_loop else _TOGETHER_BYTES) // fit_bytes
        self.lanes = 1 if weights_move or room < 4 else 4 if room < 8 else 8
        # More than one set of lanes at a time lets more penalties share a ridge fit.
        self.together = self.lanes * (4 if room >= 256 and not self._is_force else 1)

    def start(self) -> SeriesState:
        experiment, learned = self.experiment, self.learner.start()
        readout = experiment.readout
        if self._is_force:
            self.learner.start_force(
                learned, experiment.features, readout.regularization_in_use, readout.rate
            )
            return SeriesState(learned, None)
        factored = experiment.is_factored(self.series.split)
        return SeriesState(learned, Fit(experiment.features, self.series.target_groups, factored))

    def advance(self, state: SeriesState, stop: int) -> int:
        return self.advance_together([self], [state], stop)[0]

    @classmethod
    def advance_together(
        cls, trials: Sequence[Self], states: Sequence[SeriesState], stop: int
    ) -> list[int]:
        train(list(zip(trials, states, strict=True)), stop)
        return [state.step for state in states]

    def score(self, state: SeriesState, part: Part) -> Metrics | None:
        return self.score_together([self], [state], part)[0]

    @classmethod
    def score_together(
        cls, trials: Sequence[Self], states: Sequence[SeriesState], part: Part
    ) -> list[Metrics | None]:
        outline, scale = trials[0].outline, trials[0].series.target_scaling.scale
        scores = {}
        for team in teams(list(zip(trials, states, strict=True))):
            sums, valid = _playback(team).measure(part, outline.free_run)
            for lane, (trial, state) in enumerate(team):
                measured = sums.metrics(lane, scale) | trial.learner.metrics(state.learned)
                if valid is not None:
                    measured["valid_time"] = valid[lane] * outline.time_per_step
                scores[id(trial)] = {name: measured.get(name) for name in trial.experiment.metrics}
        return [scores[id(trial)] for trial in trials]

    def readout(self, state: SeriesState) -> Floats:
        if state.fit:
            return state.fit.solve(self.experiment.readout.regularization_in_use)
        assert state.learned.force
        return state.learned.force.readout

    def trace(self, state: SeriesState, part: Part) -> Trace:
        return trace_of(_playback([(self, state)]), self.outline, part)

    def baselines(self) -> dict[str, Metrics]:
        names = self.experiment.metrics
        return {
            baseline: {name: value for name, value in metrics.items() if name in names}
            for baseline, metrics in score_baselines(self.series, self.outline).items()
        }

    def model(self, state: SeriesState, part: Part) -> ReservoirModel:
        return export(self, state, _playback([(self, state)]), part)


def _playback(team: Team) -> Playback:
    trial, state = team[0]
    lanes = lanes_of([(each.learner, own.learned) for each, own in team])
    readouts = np.array([each.readout(own) for each, own in team])
    if state.fit and lanes.feedback:
        # Ridge trains on the target: its own output starts here.
        for lane, readout in enumerate(readouts):
            features = np.append(lanes.rates[lane :: lanes.width], 1.0)
            lanes.outputs[lane :: lanes.width] = readout @ features[: readout.shape[1]]
    return Playback(trial.series, lanes, readouts, max(0, state.step - trial.learner.sal_steps))
