"""Learning a forecast model from noisy, gappy observations alone.

It is a stochastic form of expectation-maximisation. Each pass smooths the series with the model
so far, draws a few paths that the hidden state may have taken, and fits the readout to those.
Their residuals give the process noise; their distance from the observations, the observation noise.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from resweep_core.arrays import Flags, Floats
from resweep_core.datasets.state_space import Tuning
from resweep_core.kernels.filters import follow_levels
from resweep_core.models.esn.lanes import at_rest
from resweep_core.models.esn.network import Network
from resweep_core.models.filters.cycle import Ensemble, Estimates, Filter
from resweep_core.models.filters.first_guess import LEAST_VARIANCE, guess
from resweep_core.models.filters.reservoirs import ReservoirForecast, covariance_root
from resweep_core.models.filters.settings import LAG, PATHS, smoother_members
from resweep_core.models.filters.surrogate import drive
from resweep_core.models.ridge import Ridge, needs_qr
from resweep_core.randomness import TrialSeed

LIBRARY_ROWS = 500
_BLOCK = 256
_SHRINK = 0.8
"""Paths are drawn this much closer to their mean: the roughness of the first guess fades sooner."""


@dataclass
class _Sums:
    """What one pass has gathered for the next fit."""

    ridge: Ridge
    moments: Floats
    """Features × targets."""
    power: Floats
    """Targets × targets."""
    residuals: Floats
    """Each variable's squared distances from its observations, and below them their number."""
    rows: int = 0
    library: list[Floats] = field(default_factory=list)


@dataclass
class _Paths:
    """Where a pass stands within one recording."""

    ensemble: Ensemble
    activities: Floats
    levels: Floats
    latest: Floats
    """The last step of each path, which waits for its target: [0 or 1, variables, paths]."""


@dataclass
class EmState:
    """The result of the last finished pass, and the progress of the present one."""

    readout: Floats
    noise_root: Floats
    obs_var: Floats
    library: Floats
    step: int = 0
    sums: _Sums | None = None
    paths: _Paths | None = None


@dataclass(frozen=True)
class EmLoop:
    """The passes over the training part. A step is one row of one pass."""

    network: Network
    observations: Floats
    """Standardised, with NaN for gaps."""
    starts: tuple[int, ...]
    washout: int
    regularization: float
    known_obs_var: Floats | None
    seed: TrialSeed

    @cached_property
    def _guess(self) -> tuple[ReservoirForecast, Floats]:
        coupling, step_var, obs_var = guess(self.observations, self.starts)
        size, units = step_var.size, self.network.units
        library = np.zeros((LIBRARY_ROWS, size + units))
        library[:, :size] = self.seed.stream("prior").normal(
            0, coupling.scale, (LIBRARY_ROWS, size)
        )
        readout, noise_root = np.zeros((size, units + 1)), np.diag(np.sqrt(step_var))
        return ReservoirForecast(self.network, coupling, readout, noise_root, library), obs_var

    def start(self) -> EmState:
        walk, obs_var = self._guess
        assert walk.noise_root is not None
        obs_var = obs_var if self.known_obs_var is None else self.known_obs_var
        return EmState(walk.readout, walk.noise_root, obs_var, walk.library)

    def forecast(self, state: EmState) -> ReservoirForecast:
        return replace(
            self._guess[0],
            readout=state.readout,
            noise_root=state.noise_root,
            library=state.library,
        )

    def advance(self, state: EmState, stop: int) -> None:
        """Go on to the end of the block that holds `stop`."""
        rows = len(self.observations)
        while state.step < stop:
            for start, end in pairwise((*self.starts, rows)):
                while start <= (row := state.step % rows) < end:
                    self._learn_block(state, self.observations[start:end], row - start)
                    if state.step % rows == 0:
                        self._refit(state)
                    if state.step >= stop:
                        return

    def _learn_block(self, state: EmState, recording: Floats, first: int) -> None:
        forecast, size = replace(self.forecast(state), lag=LAG), recording.shape[1]
        smoother = Filter(forecast, Tuning("enkf", smoother_members(size)), state.obs_var)
        sums = state.sums = state.sums or self._empty_sums(size)
        if first == 0:
            state.paths = _Paths(
                start_smoothing(smoother, recording, self.seed.stream("smoother", state.step)),
                np.array([at_rest(self.network.units, 0)] * PATHS),
                np.zeros((size, PATHS)),
                np.empty((0, size, PATHS)),
            )
        assert state.paths
        stop = min(first + _BLOCK, len(recording))
        members = smooth(smoother, forecast, state.paths.ensemble, recording, stop)
        state.step += stop - first

        block, kept = recording[first:stop], np.arange(first, stop) >= self.washout
        residuals = np.mean((members - block[:, :, None]) ** 2, axis=2)[kept]
        sums.residuals += [np.nansum(residuals, axis=0), np.isfinite(residuals).sum(axis=0)]
        centre = members.mean(axis=2, keepdims=True)
        paths = centre + _SHRINK * (members[:, :, :PATHS] - centre)
        if first == 0:
            state.paths.levels[:] = paths[0] * (forecast.coupling.follow[:, None] > 0)
        # In a gap the paths only repeat the model so far, and they jump as its end comes into mask.
        self._fit_paths(sums, state.paths, paths, kept & np.isfinite(block).any(axis=1))

    def _fit_paths(self, sums: _Sums, tracked: _Paths, paths: Floats, kept: Flags) -> None:
        """Drive the network along paths[steps, variables, paths]; fit the steps that are kept."""
        coupling = self._guess[0].coupling
        kept = kept[1 - len(tracked.latest) :]
        paths, tracked.latest = np.vstack([tracked.latest, paths]), paths[-1:]
        levels = follow_levels(paths[:-1], coupling.follow, tracked.levels)
        spacing = 1 + len(self.observations) // LIBRARY_ROWS
        for path, activity in enumerate(tracked.activities):
            inputs = (paths[:-1, :, path] - levels[:, :, path]) / coupling.scale
            following = (paths[1:, :, path] - levels[:, :, path]) / coupling.scale
            features = drive(self.network, activity, inputs)[kept]
            targets = (following - coupling.carry * inputs)[kept]
            if not len(targets):
                continue
            sums.ridge.add(features, targets)
            sums.moments += features.T @ targets
            sums.power += targets.T @ targets
            sums.rows += len(targets)
            if path == 0:
                states = np.hstack([following[kept] * coupling.scale, features[:, :-1]])
                sums.library.append(states[::spacing].copy())

    def _empty_sums(self, size: int) -> _Sums:
        features = self.network.units + 1
        use_qr = needs_qr(self.regularization, len(self.observations), features)
        ridge = Ridge(features, size, use_qr)
        return _Sums(ridge, np.zeros((features, size)), np.zeros((size, size)), np.zeros((2, size)))

    def _refit(self, state: EmState) -> None:
        sums, state.sums, state.paths = state.sums, None, None
        assert sums
        regularization = PATHS * self.regularization
        readout = state.readout = sums.ridge.solve(regularization)
        # At the ridge solution, this is the residuals' sum of squares.
        residuals = sums.power - readout @ sums.moments - regularization * readout @ readout.T
        floor = LEAST_VARIANCE * np.eye(len(readout))
        state.noise_root = covariance_root(residuals / sums.rows + floor)
        state.library = np.vstack(sums.library)
        if self.known_obs_var is None:
            state.obs_var = np.maximum(sums.residuals[0] / sums.residuals[1], LEAST_VARIANCE)


def start_smoothing(smoother: Filter, series: Floats, rng: np.random.Generator) -> Ensemble:
    """A smoother may look ahead, so each floating level starts at its first observation."""
    ensemble = smoother.start(rng)
    if len(series):
        smoother.anchor(ensemble, series[np.isnan(series).argmin(axis=0), range(series.shape[1])])
    return ensemble


def smooth(
    smoother: Filter, forecast: ReservoirForecast, ensemble: Ensemble, series: Floats, stop: int
) -> Floats:
    """The members' smoothed values, as [steps, variables, members], on to step `stop`.

    The ensemble runs ahead of them by the lag, past the end of the series too.
    """
    size = series.shape[1]
    scratch, gap, smoothed = Estimates.blank(1, size), np.full(size, np.nan), []
    for row in range(ensemble.cycle, stop + forecast.lag):
        smoother.assimilate(ensemble, series[row] if row < len(series) else gap, scratch, 0)
        if row >= forecast.lag:
            smoothed.append(forecast.lagged(ensemble.members).copy())
    return np.array(smoothed)
