"""Learning a state-space model from noisy, gappy observations by stochastic EM.

In each pass of expectation-maximisation an ensemble Kalman smoother draws a few sample paths of
the hidden state, and the readout is fitted to them. The residuals of that fit give the process
noise. The smoother's distance from the observations gives the observation noise.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from resweep_core.arrays import Flags, Floats
from resweep_core.datasets.state_space import Tuning
from resweep_core.kernels.filters import moving_averages
from resweep_core.models.esn.lanes import at_rest
from resweep_core.models.esn.network import Network
from resweep_core.models.filters.cycle import Ensemble, Estimates, Filter
from resweep_core.models.filters.initialization import MIN_VARIANCE, fit_ar1
from resweep_core.models.filters.reservoirs import (
    Forcing,
    ReservoirDynamics,
    covariance_root,
    drive,
    with_forcing,
)
from resweep_core.models.filters.settings import LAG, PATHS, carried_state, smoother_members
from resweep_core.models.ridge import Ridge, needs_qr
from resweep_core.randomness import TrialSeed

EM_INITIAL_STATES = 500
_BLOCK = 256
_SHRINK = 0.8
"""The factor on each path's deviation from the mean. Below 1, EM converges in fewer passes."""


@dataclass
class _SufficientStatistics:
    """The sums that the E step of one pass gathers for its M step."""

    ridge: Ridge
    moments: Floats
    """XᵀY, for features X and targets Y."""
    power: Floats
    """YᵀY."""
    residuals: Floats
    """[2, variables]: the sum of squared distances from the observations, and their number."""
    rows: int = 0
    initial_states: list[Floats] = field(default_factory=list)


@dataclass
class _Paths:
    """The smoother's state and its sample paths, part of the way through one series."""

    ensemble: Ensemble
    activities: Floats
    levels: Floats
    latest: Floats
    """[0 or 1, variables, paths]: each path's last step, whose target is in the next block."""


@dataclass
class EmState:
    """The result of the last finished pass, and the progress of the present one."""

    readout: Floats
    noise_root: Floats
    obs_var: Floats
    initial_states: Floats
    step: int = 0
    sums: _SufficientStatistics | None = None
    paths: _Paths | None = None


@dataclass(frozen=True)
class EmLoop:
    """The passes of EM over the observations. Progress is counted in rows, over all passes."""

    network: Network
    observations: Floats
    """Standardised, with NaN for gaps."""
    starts: tuple[int, ...]
    washout: int
    regularization: float
    known_obs_var: Floats | None
    seed: TrialSeed
    forcing: Forcing | None = None
    may_drift: bool = True
    """Whether a column that drifts is centred on its moving average."""

    @cached_property
    def _initial(self) -> tuple[ReservoirDynamics, Floats]:
        shape, is_field = self.network.shape, self.network.settings.local is not None
        coupling, step_var, obs_var = fit_ar1(
            self.observations, self.starts, self.may_drift and not is_field
        )
        if is_field:  # Sites that share a readout must share what it adds to.
            coupling.ar_coefficient[:] = coupling.ar_coefficient.mean()
        size = step_var.size
        carried = carried_state(self.network.settings, self.network.features, shape)
        states = np.zeros((EM_INITIAL_STATES, size + carried))
        states[:, :size] = self.seed.stream("prior").normal(
            0, coupling.scale, (EM_INITIAL_STATES, size)
        )
        readout = np.zeros((size // shape.sites, shape.features + 1))
        noise_root = np.diag(np.sqrt(step_var))
        ar1 = ReservoirDynamics(self.network, coupling, readout, noise_root, states)
        return replace(ar1, forcing=self.forcing), obs_var

    def start(self) -> EmState:
        ar1, obs_var = self._initial
        assert ar1.noise_root is not None
        obs_var = obs_var if self.known_obs_var is None else self.known_obs_var
        return EmState(ar1.readout, ar1.noise_root, obs_var, ar1.initial_states)

    def dynamics(self, state: EmState) -> ReservoirDynamics:
        return replace(
            self._initial[0],
            readout=state.readout,
            noise_root=state.noise_root,
            initial_states=state.initial_states,
        )

    def advance(self, state: EmState, stop: int) -> None:
        """Train up to the end of the block in which `stop` rows are reached."""
        rows = len(self.observations)
        while state.step < stop:
            for start, end in pairwise((*self.starts, rows)):
                while start <= (row := state.step % rows) < end:
                    self._learn_block(state, self.observations[start:end], row - start)
                    if state.step % rows == 0:
                        self._refit(state)
                    if state.step >= stop:
                        return

    def fit(self, passes: int) -> tuple[ReservoirDynamics, Floats]:
        """Make all passes at once. Return the model and the variance of the observation noise."""
        state = self.start()
        self.advance(state, passes * len(self.observations))
        return self.dynamics(state), state.obs_var

    def _learn_block(self, state: EmState, series: Floats, first: int) -> None:
        dynamics, size = replace(self.dynamics(state), lag=LAG), series.shape[1]
        smoother = Filter(dynamics, Tuning("enkf", smoother_members(size)), state.obs_var)
        sums = state.sums = state.sums or self._empty_sums(*state.readout.shape)
        if first == 0:
            state.paths = _Paths(
                start_smoothing(smoother, series, self.seed.stream("smoother", state.step)),
                np.array([at_rest(self.network.size, 0)] * PATHS),
                np.zeros((size, PATHS)),
                np.empty((0, size, PATHS)),
            )
        assert state.paths
        stop = min(first + _BLOCK, len(series))
        members = smooth(smoother, dynamics, state.paths.ensemble, series, stop)
        state.step += stop - first

        block, kept = series[first:stop], np.arange(first, stop) >= self.washout
        residuals = np.mean((members - block[:, :, None]) ** 2, axis=2)[kept]
        sums.residuals += [np.nansum(residuals, axis=0), np.isfinite(residuals).sum(axis=0)]
        centre = members.mean(axis=2, keepdims=True)
        paths = centre + _SHRINK * (members[:, :, :PATHS] - centre)
        if first == 0:
            state.paths.levels[:] = paths[0] * (dynamics.coupling.level_rate[:, None] > 0)
        # Gaps are left out: there the paths follow the present model, and jump near the gap's end.
        self._fit_paths(sums, state.paths, paths, kept & np.isfinite(block).any(axis=1), stop)

    def _fit_paths(
        self, sums: _SufficientStatistics, tracked: _Paths, paths: Floats, kept: Flags, stop: int
    ) -> None:
        """Add the kept steps of paths[steps, variables, paths], which end before row `stop`."""
        coupling = self._initial[0].coupling
        kept = kept[1 - len(tracked.latest) :]
        paths, tracked.latest = np.vstack([tracked.latest, paths]), paths[-1:]
        levels = moving_averages(paths[:-1], coupling.level_rate, tracked.levels)
        sampled = np.flatnonzero(kept)[:: 1 + len(self.observations) // EM_INITIAL_STATES]
        for path, activity in enumerate(tracked.activities):
            inputs = (paths[:-1, :, path] - levels[:, :, path]) / coupling.scale
            following = (paths[1:, :, path] - levels[:, :, path]) / coupling.scale
            forced = with_forcing(inputs, self.forcing, stop - len(inputs) + 1)
            features, states = drive(self.network, activity, forced, sampled[: 0 if path else None])
            features = features[kept].reshape(-1, len(sums.moments))
            targets = (following - coupling.ar_coefficient * inputs)[kept]
            targets = targets.reshape(-1, len(sums.power))
            if not len(targets):
                continue
            sums.ridge.add(features, targets)
            sums.moments += features.T @ targets
            sums.power += targets.T @ targets
            sums.rows += len(targets)
            if path == 0:
                sums.initial_states.append(np.hstack([following[sampled] * coupling.scale, states]))

    def _empty_sums(self, targets: int, features: int) -> _SufficientStatistics:
        steps, size = self.observations.shape
        use_qr = needs_qr(self.regularization, steps * self.network.shape.sites, features)
        return _SufficientStatistics(
            Ridge(features, targets, use_qr),
            *(np.zeros((features, targets)), np.zeros((targets, targets)), np.zeros((2, size))),
        )

    def _refit(self, state: EmState) -> None:
        sums, state.sums, state.paths = state.sums, None, None
        assert sums
        regularization = PATHS * self.regularization
        readout = state.readout = sums.ridge.solve(regularization)
        # At the ridge solution, this is the residuals' sum of squares.
        residuals = sums.power - readout @ sums.moments - regularization * readout @ readout.T
        floor = MIN_VARIANCE * np.eye(len(readout))
        state.noise_root = covariance_root(residuals / sums.rows + floor, self.network.shape.sites)
        state.initial_states = np.vstack(sums.initial_states)
        if self.known_obs_var is None:
            state.obs_var = np.maximum(sums.residuals[0] / sums.residuals[1], MIN_VARIANCE)


def start_smoothing(smoother: Filter, series: Floats, rng: np.random.Generator) -> Ensemble:
    """Start an ensemble with each diffuse variable centred on its first observation."""
    ensemble = smoother.start(rng)
    if len(series):
        smoother.initialize_levels(
            ensemble, series[np.isnan(series).argmin(axis=0), range(series.shape[1])]
        )
    return ensemble


def smooth(
    smoother: Filter, dynamics: ReservoirDynamics, ensemble: Ensemble, series: Floats, stop: int
) -> Floats:
    """Run a fixed-lag smoother, and return its new values [steps, variables, members] up to `stop`.

    The ensemble is `lag` steps ahead of them, even if that is past the end of the series.
    """
    size = series.shape[1]
    scratch, gap, smoothed = Estimates.zeros(1, size), np.full(size, np.nan), []
    for row in range(ensemble.cycle, stop + dynamics.lag):
        smoother.assimilate(ensemble, series[row] if row < len(series) else gap, scratch, 0)
        if row >= dynamics.lag:
            smoothed.append(dynamics.lagged(ensemble.members).copy())
    return np.array(smoothed)
