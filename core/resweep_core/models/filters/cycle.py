"""The forecast and analysis cycle of an ensemble filter, for any state-space model."""

import math
import time
from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.state_space import StateSpaceModel, Tuning
from resweep_core.errors import DivergenceError
from resweep_core.kernels.filters import any_present, ensemble_moments, reweight
from resweep_core.models.filters.kalman import kalman_update
from resweep_core.models.filters.particles import merge, resample


@dataclass
class Ensemble:
    """All that a filter carries from one cycle to the next."""

    members: Floats
    weights: Floats
    log_weights: Floats
    rng: np.random.Generator
    diffuse: list[int]
    cycle: int = 0


@dataclass(frozen=True)
class Estimates:
    """A filter's output at each cycle. The first three arrays are [cycles, variables]."""

    forecast: Floats
    analysis: Floats
    variance: Floats
    ess_fraction: Floats
    resampled: Floats
    log_likelihood: Floats

    @classmethod
    def zeros(cls, cycles: int, variables: int) -> "Estimates":
        return cls(*np.zeros((3, cycles, variables)), *np.zeros((3, cycles)))


@dataclass
class Run:
    """A filter's progress through a series. The first `done` rows of `estimates` are filled."""

    ensemble: Ensemble
    estimates: Estimates
    done: int = 0


@dataclass(frozen=True)
class Filter:
    model: StateSpaceModel
    tuning: Tuning
    obs_var: Floats
    """The variance of the observation noise on each physical variable."""

    def start(self, rng: np.random.Generator) -> Ensemble:
        count = self.tuning.particles
        weights = np.full(count, 1 / count)
        members = self.model.draw(count, rng)
        return Ensemble(members, weights, np.log(weights), rng, self.model.diffuse_variables())

    def new_run(self, cycles: int, rng: np.random.Generator) -> Run:
        return Run(self.start(rng), Estimates.zeros(cycles, self.obs_var.size))

    def run(
        self,
        run: Run,
        observations: Floats,
        restarts: Container[int] = (),
        seconds: float = math.inf,
    ) -> bool:
        """Assimilate the remaining observations for some `seconds`; return whether all are done.

        At each row in `restarts` a new series begins, with a new ensemble.
        """
        deadline = time.monotonic() + seconds
        while run.done < len(observations):
            if run.done in restarts:
                run.ensemble = self.start(run.ensemble.rng)
            self.assimilate(run.ensemble, observations[run.done], run.estimates, run.done)
            run.done += 1
            if time.monotonic() > deadline:
                break
        return run.done >= len(observations)

    def assimilate(self, ensemble: Ensemble, observation: Floats, out: Estimates, row: int) -> None:
        """Run one cycle on an observation with NaN for its gaps, and fill in one row of `out`."""
        members, weights, tuning = ensemble.members, ensemble.weights, self.tuning
        ensemble.cycle += 1
        self.model.advance(members, ensemble.cycle, ensemble.rng)
        ess = ensemble_moments(members, weights, out.forecast[row], out.variance[row])
        if math.isnan(ess):
            raise DivergenceError(f"the ensemble diverged at cycle {ensemble.cycle}")
        seen = any_present(observation)
        if seen:
            out.log_likelihood[row] = self._correct(ensemble, observation)
        ess = ensemble_moments(members, weights, out.analysis[row], out.variance[row])
        if math.isnan(ess):
            raise DivergenceError(
                f"the filter collapsed at cycle {ensemble.cycle}: "
                "the observation is impossible for every member"
            )
        out.ess_fraction[row] = ess
        if seen and tuning.method != "enkf" and ess <= tuning.ess_threshold:
            self._resample(ensemble)
            out.resampled[row] = 1

    def initialize_levels(self, ensemble: Ensemble, observation: Floats) -> None:
        """Centre each variable that is still diffuse on its observation, if it has one."""
        members = ensemble.members
        for variable in [i for i in ensemble.diffuse if not math.isnan(observation[i])]:
            ensemble.diffuse.remove(variable)
            self.model.shift(members, variable, observation[variable] - members[variable].mean())

    def _correct(self, ensemble: Ensemble, observation: Floats) -> float:
        if ensemble.diffuse:
            self.initialize_levels(ensemble, observation)
        members = ensemble.members
        expected = self.model.observe(members[: observation.size])
        if self.tuning.method == "enkf":
            inflation = self.tuning.inflation
            kalman_update(members, expected, observation, self.obs_var, inflation, ensemble.rng)
            return 0.0
        return reweight(expected, observation, self.obs_var, ensemble.log_weights, ensemble.weights)

    def _resample(self, ensemble: Ensemble) -> None:
        count = self.tuning.particles
        # The bandwidth follows the physical dimension, however many rows a member has.
        width = self.tuning.jitter * count ** (-1 / (self.obs_var.size + 4))
        draw = resample if self.tuning.method == "sir" else merge
        ensemble.members = draw(ensemble.members, ensemble.weights, width, ensemble.rng)
        ensemble.weights.fill(1 / count)
        ensemble.log_weights.fill(-math.log(count))
