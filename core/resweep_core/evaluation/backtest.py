"""A trained forecaster's pass over its series, kept at the rows that forecasts are tried from."""

import copy
from itertools import pairwise

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.supervised import Series
from resweep_core.models.direct import Examples, Leads
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.models.linear import windows
from resweep_core.terms import Part

_MOST_TRAINING, _MOST_SCORED = 5000, 2000
LATEST = 20_000
"""Training rows from which those to fit are drawn."""
_MOST_RATES = 500
_CHUNK = 1024


class Rehearsal:
    """A row's input is the value `horizon` steps before its target, so from row r, the value
    k steps ahead is the target of row r - horizon + k."""

    def __init__(
        self, series: Series, model: ReservoirModel, reach: int, lags: int, most: int, runs: int
    ) -> None:
        """`model` is at rest. Training sees `lags` lags, and the finished leads the `most`."""
        self.series, self.horizon, self.reach = series, model.horizon, reach
        self.lags, self.most_lags = lags, most
        washout, train, validation, test = series.split
        latest = range(max(washout, train - LATEST), train - 1)
        self.rows = {
            "training": self._sample(latest, _MOST_TRAINING),
            "validation": self._sample(range(train - reach, validation - 1), _MOST_SCORED),
            "test": self._sample(range(validation - reach, test - 1), _MOST_SCORED),
        }
        self.starts: dict[Part, Integers] = {}
        """A few of those rows, from which to run free."""
        for part in ("validation", "test"):
            rows = self.rows[part]
            inside = rows[rows - self.horizon + 1 >= series.rows(part).start]
            inside = inside[: max(1, len(inside) - reach)]
            self.starts[part] = inside[:: max(1, -(-len(inside) // runs))]
        self.models: dict[int, ReservoirModel] = {}
        """The model as it stands after each of those starts."""
        self._play(model)

    def _sample(self, steps: range, most: int) -> Integers:
        """Rows past a washout whose inputs are those steps. Chance keeps clear of any season."""
        rows = np.asarray(steps, np.int64) + self.horizon
        rows = rows[rows - self.series.start_of(rows) >= self.series.split.washout]
        return np.sort(np.random.default_rng(0).permutation(rows)[:most])

    def _play(self, model: ReservoirModel) -> None:
        self._kept = np.unique(np.concatenate(list(self.rows.values())))
        starts, rows = set(np.concatenate(list(self.starts.values()))), len(self.series.inputs)
        outputs, rates = [], []
        cuts = sorted({*range(0, rows, _CHUNK), *(row + 1 for row in starts), rows})
        for first, stop in pairwise(cuts):
            played, features = model.play(self.series.script(first, stop), keep_rates=True)
            kept = self._kept[slice(*np.searchsorted(self._kept, [first, stop]))]
            outputs.append(played)
            rates.append(features[kept - first, :_MOST_RATES])
            if stop - 1 in starts:
                self.models[stop - 1] = copy.copy(model)
        self._outputs, self._rates = np.vstack(outputs), np.vstack(rates)

    def _ahead(self, rows: Integers, leads: int) -> Integers:
        later = rows[:, None] - self.horizon + 1 + np.arange(leads)
        return np.asarray(np.clip(later, 0, len(self.series.targets) - 1))

    def targets(self, rows: Integers, part: range, leads: int) -> Floats:
        later = self._ahead(rows, leads)
        inside = (part.start <= later) & (later < part.stop)
        inside &= self.series.start_of(later) == self.series.start_of(rows)[:, None]
        return np.where(inside[:, :, None], self.series.targets[later], np.nan)

    def _examples(self, rows: Integers, part: range, lags: int, leads: int) -> Examples:
        rates = self._rates[np.searchsorted(self._kept, rows)]
        return Examples(windows(self.series, rows, lags), rates, self.targets(rows, part, leads))

    def examples(self, part: Part, lags: int) -> Examples:
        return self._examples(self.rows[part], self.series.rows(part), lags, self.reach)

    def training(self, leads: int) -> tuple[Examples, Floats]:
        """Rows with all those leads in training, and their targets with the gaps bridged."""
        rows, part = self.rows["training"], range(self.series.split.train)
        last = rows - self.horizon + leads
        rows = rows[(last < part.stop) & (self.series.start_of(last) == self.series.start_of(rows))]
        later = self._ahead(rows, leads)
        bridged = [
            np.interp(later, present := np.flatnonzero(~np.isnan(column)), column[present])
            for column in self.series.targets[: part.stop].T
        ]
        return self._examples(rows, part, self.lags, leads), np.stack(bridged, axis=2)

    def misses(self, part: Part, leads: Leads) -> Floats:
        """[rows, leads, targets]"""
        rows, (weights, is_scored) = self.rows[part], leads
        examples = self._examples(rows, self.series.rows(part), self.most_lags, len(weights))
        outputs = np.tensordot(examples.features(), weights, (1, 2))
        scored = self._outputs[self._ahead(rows, len(weights))]
        return np.where(is_scored, scored, outputs) - examples.targets
