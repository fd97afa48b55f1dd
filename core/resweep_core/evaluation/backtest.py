"""Forecasting from many origins in the data, to fit and score direct readouts."""

import copy
from itertools import pairwise

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets.supervised import SupervisedData
from resweep_core.models.esn.direct_readouts import DirectReadouts, Examples
from resweep_core.models.forecaster import ReservoirModel
from resweep_core.models.linear import windows
from resweep_core.terms import Part

_MOST_TRAINING, _MOST_SCORED = 5000, 2000
LATEST = 20_000
"""Origins to fit on are drawn from this many of the latest training rows."""
_MOST_RATES = 500
_CHUNK = 1024


class Backtest:
    """One pass of a trained network through its data, with its rates kept at sampled origins.

    A row's input is the value `horizon` steps before its target. So from row r, the value k steps
    ahead is the target of row r - horizon + k.
    """

    def __init__(
        self,
        data: SupervisedData,
        model: ReservoirModel,
        max_horizon: int,
        lags: int,
        most: int,
        runs: int,
    ) -> None:
        """`model` is at rest. Fitting uses `lags` lags, and scoring allows up to `most`."""
        self.data, self.horizon, self.max_horizon = data, model.horizon, max_horizon
        self.lags, self.most_lags = lags, most
        washout, train, validation, test = data.ends
        latest = range(max(washout, train - LATEST), train - 1)
        self.rows = {
            "training": self._sample(latest, _MOST_TRAINING),
            "validation": self._sample(range(train - max_horizon, validation - 1), _MOST_SCORED),
            "test": self._sample(range(validation - max_horizon, test - 1), _MOST_SCORED),
        }
        self.starts: dict[Part, Integers] = {}
        """A few of those rows, from which to run free."""
        for part in ("validation", "test"):
            rows = self.rows[part]
            inside = rows[rows - self.horizon + 1 >= data.rows(part).start]
            inside = inside[: max(1, len(inside) - max_horizon)]
            self.starts[part] = inside[:: max(1, -(-len(inside) // runs))]
        self.models: dict[int, ReservoirModel] = {}
        """The model as it stands after each of those starts."""
        self._run(model)

    def _sample(self, steps: range, most: int) -> Integers:
        """Sample origins among those steps, at random so as not to fall in with a season."""
        rows = np.asarray(steps, np.int64) + self.horizon
        rows = rows[rows - self.data.start_of(rows) >= self.data.ends.washout]
        return np.sort(np.random.default_rng(0).permutation(rows)[:most])

    def _run(self, model: ReservoirModel) -> None:
        self._kept = np.unique(np.concatenate(list(self.rows.values())))
        starts, rows = set(np.concatenate(list(self.starts.values()))), len(self.data.inputs)
        outputs, rates = [], []
        cuts = sorted({*range(0, rows, _CHUNK), *(row + 1 for row in starts), rows})
        for first, stop in pairwise(cuts):
            predicted, features = model.advance(self.data.block(first, stop), keep_rates=True)
            kept = self._kept[slice(*np.searchsorted(self._kept, [first, stop]))]
            outputs.append(predicted)
            rates.append(features[kept - first, :_MOST_RATES])
            if stop - 1 in starts:
                self.models[stop - 1] = copy.copy(model)
        self._outputs, self._rates = np.vstack(outputs), np.vstack(rates)

    def _ahead(self, rows: Integers, leads: int) -> Integers:
        later = rows[:, None] - self.horizon + 1 + np.arange(leads)
        return np.asarray(np.clip(later, 0, len(self.data.targets) - 1))

    def targets(self, rows: Integers, part: range, leads: int) -> Floats:
        later = self._ahead(rows, leads)
        inside = (part.start <= later) & (later < part.stop)
        inside &= self.data.start_of(later) == self.data.start_of(rows)[:, None]
        return np.where(inside[:, :, None], self.data.targets[later], np.nan)

    def _examples(self, rows: Integers, part: range, lags: int, leads: int) -> Examples:
        rates = self._rates[np.searchsorted(self._kept, rows)]
        return Examples(windows(self.data, rows, lags), rates, self.targets(rows, part, leads))

    def examples(self, part: Part, lags: int) -> Examples:
        return self._examples(self.rows[part], self.data.rows(part), lags, self.max_horizon)

    def training(self, leads: int) -> tuple[Examples, Floats]:
        """Return origins whose leads all lie in training, and their interpolated targets."""
        rows, part = self.rows["training"], range(self.data.ends.train)
        last = rows - self.horizon + leads
        rows = rows[(last < part.stop) & (self.data.start_of(last) == self.data.start_of(rows))]
        later = self._ahead(rows, leads)
        bridged = [
            np.interp(later, present := np.flatnonzero(~np.isnan(column)), column[present])
            for column in self.data.targets[: part.stop].T
        ]
        return self._examples(rows, part, self.lags, leads), np.stack(bridged, axis=2)

    def residuals(self, part: Part, leads: DirectReadouts) -> Floats:
        """Return the errors of direct readouts on a part, as [origins, leads, targets]."""
        rows, (weights, is_scored) = self.rows[part], leads
        examples = self._examples(rows, self.data.rows(part), self.most_lags, len(weights))
        outputs = np.tensordot(examples.features(), weights, (1, 2))
        scored = self._outputs[self._ahead(rows, len(weights))]
        return np.where(is_scored, scored, outputs) - examples.targets
