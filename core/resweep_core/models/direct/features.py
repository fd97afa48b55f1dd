"""The features of the direct forecaster. Those at an origin use no later value of the series.

The series is transformed, and the effect of known inputs and one seasonal profile are taken out.
Features and targets then count from its level, in units of its scale, so that trends, jumps and
series of any size look alike to one model.
"""

from functools import cached_property

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.panel import Panel, steps_to_same_phase
from resweep_core.kernels.inputs import InputBlock
from resweep_core.kernels.lanes import Lanes
from resweep_core.kernels.reservoir import feature_buffer, record
from resweep_core.kernels.seasonal import (
    MEDIAN_TERMS,
    PROFILE_TERMS,
    Origins,
    median_terms,
    profile_terms,
    seasonal_profile,
)
from resweep_core.kernels.smoothing import fill_from_past, level_and_scale, running_summary
from resweep_core.models.direct.known import KnownEffect, fourier_terms
from resweep_core.models.direct.regression import Design
from resweep_core.models.direct.settings import ForecasterSettings, ForecastTask
from resweep_core.models.esn.lanes import at_rest, side_by_side
from resweep_core.models.esn.network import Network

RESERVOIR_INPUTS = 4
"""What the reservoir is given beside the further inputs."""
_LOG_OFFSET = 0.04
"""The logarithm turns linear below this share of a series' mean size."""
_POOLS = 11
_CHUNK = 4096
_MOST_INPUT_LAGS = 200
# The sizes of groups of features, which set how much the one penalty shrinks each.
_STATE_SIZE, _CALENDAR_SIZE = 2.0, 3.0


class Transform:
    """Maps a panel's values to those that are modelled, and back."""

    def __init__(self, panel: Panel, name: str) -> None:
        self._name, size = name, panel.training_mean(np.abs(panel.values))
        self._size = np.where(size > 0, size, 1)[panel.series]
        self.values = self.apply(panel.values, np.arange(panel.values.size))
        change = panel.training_mean(
            np.where(panel.age > 0, np.abs(np.diff(self.values, prepend=0)), np.nan)
        )
        self.change = np.where(change > 0, change, 1)[panel.series]
        """Each row's series' mean absolute change, in transformed units."""

    def apply(self, values: Floats, rows: Integers) -> Floats:
        relative = values / self._size[rows]
        if self._name == "log":
            return np.arcsinh(relative / _LOG_OFFSET)
        return np.sign(relative) * np.sqrt(np.abs(relative)) if self._name == "sqrt" else relative

    def undo(self, values: Floats, rows: Integers) -> Floats:
        if self._name == "log":
            values = _LOG_OFFSET * np.sinh(np.clip(values, -50, 50))
        return (values * np.abs(values) if self._name == "sqrt" else values) * self._size[rows]


def filled(values: Floats, panel: Panel, period: int = 1) -> Floats:
    values = np.array(values, order="C")
    fill_from_past(values, panel.bounds, period)
    return values


def summary_so_far(values: Floats, panel: Panel) -> Floats:
    """Return three rows: the least, the greatest and the sum of each series' values so far."""
    out = np.empty((3, values.size))
    running_summary(values, panel.bounds, out)
    return out


class Features:
    """The components of a panel, from which `at` makes the features of any origins."""

    def __init__(
        self,
        panel: Panel,
        task: ForecastTask,
        settings: ForecasterSettings,
        transform: Transform,
        known: KnownEffect | None,
        network: Network | None,
    ) -> None:
        self.panel, self.task, self.settings, self.network = panel, task, settings, network
        self.transform, self._next_row = transform, 0
        self._lanes: Lanes | None = None
        self.effect = known.on(panel, task) * transform.change if known else None
        explained = 0 if self.effect is None else self.effect
        self.values = filled(transform.values - explained, panel, task.period)
        self.profiles = [self._profile(period, settings.season_rate) for period in task.seasons]
        other_rate = 0.5 if settings.season_rate < 0.2 else 0.03
        self.other_profiles = [self._profile(period, other_rate) for period in task.seasons]
        self.adjusted_by = min(settings.adjust, len(task.seasons)) - 1
        self.adjusted, self.settling = self.values, 0
        if self.adjusted_by >= 0:
            self.settling = int(task.seasons[self.adjusted_by])
            self.adjusted = self.values - self._predicted_season()
        window = 3.0 * max(task.period, task.steps, 4) if settings.scale == "recent" else np.inf
        smoothed = level_and_scale(self.adjusted, panel.bounds, window, self.settling)
        self.adaptive, self.adaptive_rate, scale, self.mean, self.slope = smoothed
        # A series that has stood still, as sparse demand does, must not make its next move vast.
        self.scale = np.maximum(scale, 0.01 * transform.change)
        self._sums = summary_so_far(self.adjusted, panel)[2]
        self.level = self.adaptive
        if settings.level != "adaptive":
            long = max(4 * task.period, 2 * task.steps)
            steps = {"last": 1, "season": task.period, "long": long}[settings.level]
            self.level = self._window_mean(np.arange(panel.values.size), 0, steps)
        self.inputs = self._standard_inputs() * (transform.change / self.scale)[:, None]

    @cached_property
    def summary(self) -> Floats:
        """The `summary_so_far` of the values that are modelled."""
        return summary_so_far(self.values, self.panel)

    def at(self, origins: Integers, leads: Integers) -> Design:
        panel, scale = self.panel, self.scale[origins, None]
        positions = panel.position(origins)
        shared = [
            np.clip(np.hstack(self._recent_past(origins)) / scale, -50, 50),
            self._input_lags(origins),
            _CALENDAR_SIZE * fourier_terms(positions, self.task.seasons, self.settings.harmonics),
            _STATE_SIZE * self.states(origins),
            np.full((origins.size, 1), _CALENDAR_SIZE),
        ]
        return Design(np.hstack(shared), *self.lead_terms(origins, leads), scale)

    def lead_terms(self, origins: Integers, leads: Integers) -> tuple[Floats, Floats]:
        """Return the features that differ by lead, and the forecast that they correct."""
        panel = self.panel
        level, scale = self.level[origins, None], self.scale[origins, None]
        count = PROFILE_TERMS + MEDIAN_TERMS * bool(self.settings.median_seasons)
        terms = count * len(self.task.seasons) + (self.effect is not None)
        own, offset = np.empty((leads.size, terms, origins.size)), level
        for season in range(len(self.task.seasons)):
            self._write_seasonal_terms(origins, leads, season, own, count * season)
        if self.adjusted_by >= 0:
            offset = offset + own[:, count * self.adjusted_by].T * scale
        if self.effect is not None:
            effect = self.effect[panel.later(origins, leads)]
            own[:, -1], offset = (effect / scale).T, offset + effect
        return np.clip(own, -200, 200, out=own), offset

    def _recent_past(self, origins: Integers) -> list[Floats]:
        """List the levels, lags, pooled older lags, trend, and changes since a season ago."""
        panel, task, column = self.panel, self.task, origins[:, None]
        edges = [self.settings.lags]
        while edges[-1] < 8 * max(task.period, task.steps) and len(edges) <= _POOLS:
            edges.append(edges[-1] * 3 // 2 + 1)
        lags = self.adjusted[panel.earlier(origins, np.arange(edges[0]))]
        pools = self._window_mean(column, np.array(edges[:-1], int), np.array(edges[1:], int))
        levels = np.hstack([lags[:, :1], self.adaptive[column], self.mean[column], lags, pools])
        latest = panel.earlier(origins, np.arange(3))
        terms = [levels - self.level[column], self.slope[column] * task.steps]
        terms.append(self.values[latest] - self.adjusted[latest])
        for period in map(int, task.seasons):
            now, then = (
                self._window_mean(column, back, back + task.period) for back in (0, period)
            )
            before = self.values[panel.earlier(origins, np.array([period]))]
            terms += [self.values[column] - before, now - then]
        return terms

    def _write_seasonal_terms(
        self, rows: Integers, leads: Integers, season: int, out: Floats, at: int
    ) -> None:
        origins = Origins(
            np.array(rows), self.panel.first[rows], self.level[rows], self.scale[rows]
        )
        period = self.task.seasons[season]
        profiles, whole = (self.profiles[season], self.other_profiles[season]), int(period)
        back = steps_to_same_phase(leads, period)
        profile_terms(origins, self.values, *profiles, back, whole, out, at)
        if count := self.settings.median_seasons:
            means = self._window_mean(np.arange(self.values.size), 0, whole)
            back = np.column_stack([steps_to_same_phase(leads, period, k) for k in range(count)])
            room = np.empty(count)
            median_terms(origins, self.values, means, back, whole, room, out, at + PROFILE_TERMS)

    def _profile(self, period: float, rate: float) -> Floats:
        out = np.zeros((3, self.values.size))
        seasonal_profile(self.values, self.panel.bounds, float(period), float(rate), out)
        return out

    def _predicted_season(self) -> Floats:
        """Return each row's seasonal component, as it was expected a step before."""
        component, mean, strength = self.profiles[self.adjusted_by]
        rows = np.arange(self.values.size)
        fraction = self.task.seasons[self.adjusted_by] - self.settling
        same_phase = component[self.panel.earlier(rows, self.settling + np.arange(2))]
        expected = same_phase[:, 0] + fraction * np.diff(same_phase)[:, 0] - mean[rows - 1]
        return np.where(self.panel.age >= self.settling, expected * strength[rows - 1], 0)

    def _window_mean(self, rows: Integers, newest: Integers | int, stop: Integers | int) -> Floats:
        """Average the adjusted series from `newest` up to `stop` steps before each row."""
        first = self.panel.first[rows]
        end, start = np.maximum(rows - newest, first), np.maximum(rows - stop + 1, first)
        total = self._sums[end] - self._sums[start] + self.adjusted[start]
        return np.asarray(total / (end - start + 1))

    def _standard_inputs(self) -> Floats:
        panel, standard = self.panel, np.empty_like(self.panel.inputs)
        for index, column in enumerate(panel.inputs.T):
            centred = column - panel.training_mean(column)[panel.series]
            spread = np.sqrt(panel.training_mean(centred**2))[panel.series]
            standard[:, index] = filled(centred / np.where(spread > 0, spread, np.inf), panel)
        return standard

    def _input_lags(self, origins: Integers) -> Floats:
        count = min(self.settings.lags, max(1, _MOST_INPUT_LAGS // max(1, self.inputs.shape[1])))
        lags = self.inputs[self.panel.earlier(origins, np.arange(count))]
        return np.asarray(np.clip(lags.reshape(origins.size, -1), -50, 50))

    def states(self, origins: Integers) -> Floats:
        """Run the reservoir through the series that hold the origins, which must be in order."""
        if self.network is None:
            return np.empty((origins.size, 0))
        panel, units = self.panel, self.network.units
        # Origins that come after those of the last call go on from its state.
        if self._lanes is None or origins[0] < self._next_row:
            self._lanes = side_by_side([self.network], [at_rest(self.network.size, 0)])
            self._next_row = 0
        rows = np.arange(self._next_row, origins[-1] + 1)
        following = origins[np.searchsorted(origins, rows)]
        is_needed = (panel.first[following] <= rows) & (following - rows < _memory(self.network))
        rows, lanes, self._next_row = rows[is_needed], self._lanes, int(origins[-1]) + 1
        places, states = np.searchsorted(rows, origins), np.empty((origins.size, units))
        buffer = feature_buffer(lanes, _CHUNK, units)
        for first in range(0, rows.size, _CHUNK):
            record(lanes, self._reservoir_inputs(rows[first : first + _CHUNK]), buffer)
            inside = slice(*np.searchsorted(places, [first, first + _CHUNK]))
            states[inside] = buffer[0, places[inside] - first]
        return states

    def _reservoir_inputs(self, rows: Integers) -> InputBlock:
        adjusted, level, is_first = self.adjusted[rows], self.level[rows], self.panel.age[rows] == 0
        change = np.where(is_first, 0, adjusted - self.adjusted[rows - 1])
        relative = np.array([adjusted - level, change, (self.values[rows] - level) / 2])
        inputs = [
            *(relative / self.scale[rows]),
            4 * self.adaptive_rate[rows] - 2,
            self.inputs[rows],
        ]
        return InputBlock(is_first.astype(np.uint8), np.clip(np.column_stack(inputs), -10, 10))


def _memory(network: Network) -> float:
    """Return the steps after which a reservoir has forgotten its state, to within rounding."""
    settings = network.settings
    field, radius = settings.scaling
    decay = settings.leak_rate * (1 - radius)
    return 50 * settings.layers / decay if field == "spectral_radius" and decay > 0 else np.inf


def lower_limit(panel: Panel, origins: Integers) -> Floats:
    """Return [origins, 1]: 0 where the series has never been negative, and otherwise no limit."""
    return np.where(summary_so_far(panel.values, panel)[0, origins, None] >= 0, 0, -np.inf)
