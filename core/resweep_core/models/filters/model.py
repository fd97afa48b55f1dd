"""A filter trained on a user's series, as a model."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from resweep_core.arrays import Arrays, Floats
from resweep_core.datasets.dataset import Dataset
from resweep_core.datasets.state_space import Tuning
from resweep_core.datasets.supervised import Scaling
from resweep_core.errors import InputError
from resweep_core.kernels.ensemble import Coupling
from resweep_core.models.base import Data
from resweep_core.models.esn.storage import floats, network_from_arrays, network_to_arrays
from resweep_core.models.filters.cycle import Ensemble, Estimates, Filter, Run
from resweep_core.models.filters.em import smooth, start_smoothing
from resweep_core.models.filters.reservoirs import ReservoirForecast
from resweep_core.models.filters.settings import LAG, FilterSettings
from resweep_core.models.recurrent import RecurrentModel
from resweep_core.randomness import TrialSeed

_BLOCK = 256


@dataclass(repr=False, eq=False)
class FilterModel(RecurrentModel):
    """`predict` filters, `smooth` also looks a little ahead, and `forecast` runs on unobserved.

    A filter converges from any start, so a series to be filtered may begin at any time.
    """

    type_name = "filter"

    reservoirs: ReservoirForecast
    obs_var: Floats
    scaling: Scaling
    ending: Floats
    """The last observations of the series that it was tuned on."""
    about: dict[str, Any]
    _ensemble: Ensemble | None = field(default=None, init=False)

    def reset(self) -> None:
        super().reset()
        self._rest()

    def _rest(self) -> None:
        self._ensemble = None

    def _respond(self, values: Floats) -> Floats:
        """Each row's noise-free value, given the observations up to it. NaN is a gap."""
        return self.scaling.undo(self._assimilate(self._scaled(values)).analysis)

    def estimate(self, inputs: Data) -> tuple[Floats, Floats]:
        """What `predict` gives, and its standard deviation."""
        estimates = self._assimilate(self._scaled(self._enter(self._one(inputs), "inputs")[0]))
        spread = np.sqrt(estimates.variance) * self.scaling.scale
        return self.scaling.undo(estimates.analysis), spread

    def smooth(self, inputs: Data) -> Floats:
        """Each row's noise-free value, given ten later rows too. The model stays as it was."""
        series = self._scaled(self._one(inputs).values)
        lagging = replace(self.reservoirs, lag=LAG)
        smoother = Filter(lagging, Tuning("enkf", self._tuning.particles), self.obs_var)
        ensemble, means = start_smoothing(smoother, series, self._stream()), np.empty_like(series)
        for first in range(0, len(series), _BLOCK):
            stop = min(first + _BLOCK, len(series))
            means[first:stop] = smooth(smoother, lagging, ensemble, series, stop).mean(axis=2)
        return self.scaling.undo(means)

    def _one(self, inputs: Data) -> Dataset:
        if len((new := self.read(inputs)).starts) > 1:
            raise InputError(f"holds {len(new.starts):,} series. Give the rows of one", "inputs")
        return new.single(0)

    def _run_on(self, steps: int, future: Floats | None) -> Floats:
        """The ensemble's mean. Until it is shown a series, it goes on from its own."""
        if self._ensemble is None or not self._ensemble.cycle:
            self._assimilate(self.ending)
        gaps = np.full((steps, self.obs_var.size), np.nan)
        return self.scaling.undo(self._assimilate(gaps).forecast)

    @property
    def _tuning(self) -> Tuning:
        return Tuning(**self.about["filter"])

    def _stream(self) -> np.random.Generator:
        return TrialSeed(self.about["seed"], self.about["trial"]).stream("exported filter")

    def _scaled(self, values: Floats) -> Floats:
        return np.ascontiguousarray(self.scaling.apply(values))

    def _assimilate(self, observations: Floats) -> Estimates:
        """Works on a copy of the ensemble, so that a failure leaves the model as it was."""
        ensemble_filter = Filter(replace(self.reservoirs), self._tuning, self.obs_var)
        ensemble = copy.deepcopy(self._ensemble) or ensemble_filter.start(self._stream())
        run = Run(ensemble, Estimates.blank(*observations.shape))
        ensemble_filter.follow(run, observations)
        self._ensemble = ensemble
        return run.estimates

    def to_arrays(self) -> Arrays:
        reservoirs = self.reservoirs
        return network_to_arrays(reservoirs.network) | {
            "coupling": np.array(reservoirs.coupling),
            "readout": reservoirs.readout,
            "noise_root": np.array(reservoirs.noise_root),
            "library": reservoirs.library,
            "obs_var": self.obs_var,
            "scaling": np.array(self.scaling),
            "ending": self.ending,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        size = len(about["inputs"])
        network = network_from_arrays(arrays, size, 0)
        FilterSettings(**about["filter"])  # Refuses an ensemble of a size that cannot be run.
        reservoirs = ReservoirForecast(
            network,
            Coupling(*floats(arrays["coupling"], len(Coupling._fields), size)),
            floats(arrays["readout"], size, network.units + 1),
            floats(arrays["noise_root"], size, size),
            floats(arrays["library"], -1, size + network.units),
        )
        scaling = Scaling(*floats(arrays["scaling"], 2, size))
        ending = floats(arrays["ending"], -1, size)
        return cls(reservoirs, floats(arrays["obs_var"], size), scaling, ending, about)
