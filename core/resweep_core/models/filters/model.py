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
from resweep_core.models.filters.reservoirs import ReservoirDynamics
from resweep_core.models.filters.settings import LAG, FilterSettings, carried_state
from resweep_core.models.recurrent import RecurrentModel
from resweep_core.randomness import TrialSeed

_BLOCK = 256


@dataclass(repr=False, eq=False)
class FilterModel(RecurrentModel):
    """An ensemble filter with a learned model. `predict` filters, and `smooth` smooths.

    A filter converges from any start, so a series to be filtered may begin at any time.
    """

    type_name = "filter"

    dynamics: ReservoirDynamics
    obs_var: Floats
    scaling: Scaling
    last_observations: Floats
    """The last observations of the series that it was tuned on."""
    about: dict[str, Any]
    _ensemble: Ensemble | None = field(default=None, init=False)
    _is_at_rest: bool = field(default=False, init=False)

    @property
    def weights(self) -> dict[str, Floats]:
        """Copies of its weights by name, at their true scale. They act on standardised values."""
        readout = self.dynamics.readout.copy()
        return self.dynamics.network.dense_weights() | {
            "readout": readout[:, :-1],
            "intercept": readout[:, -1],
            "ar_coefficient": self.dynamics.coupling.ar_coefficient.copy(),
        }

    def states(self, inputs: Data) -> Floats:
        """Return the members' mean of the network's state [steps, state] after each row.

        That is the units' rates, or with no network the latest inputs. A member with no memory has
        none. The model itself stays as it was.
        """
        model = copy.copy(self)
        series = self._scaled(model._align(self._single_series(inputs), "inputs")[0])
        ensemble_filter, ensemble = model._filter_and_ensemble()
        scratch = Estimates.zeros(1, self.obs_var.size)
        states = np.empty((len(series), self.dynamics.state_rows))
        for state, observation in zip(states, series, strict=True):
            ensemble_filter.assimilate(ensemble, observation, scratch, 0)
            state[:] = ensemble.members[len(ensemble.members) - state.size :] @ ensemble.weights
        shape = self.dynamics.network.shape
        return states[:, : shape.sites * shape.units or None]

    def _reset(self, to_rest: bool) -> None:
        """At rest, the filter starts from its prior."""
        super()._reset(to_rest)
        self._clear_state()
        self._is_at_rest = to_rest

    def _clear_state(self) -> None:
        self._ensemble = None

    def _predict_steps(self, values: Floats) -> Floats:
        """Estimate each row's noise-free value from the observations up to it. NaN is a gap."""
        return self.scaling.undo(self._assimilate(self._scaled(values)).analysis)

    def estimate(self, inputs: Data) -> tuple[Floats, Floats]:
        """Return what `predict` gives, and its standard deviation."""
        estimates = self._assimilate(
            self._scaled(self._align(self._single_series(inputs), "inputs")[0])
        )
        spread = np.sqrt(estimates.variance) * self.scaling.scale
        return self.scaling.undo(estimates.analysis), spread

    def smooth(self, inputs: Data) -> Floats:
        """Estimate each row's noise-free value from ten later rows too. The model is unchanged."""
        series = self._scaled(self._single_series(inputs).values)
        lagging = replace(self.dynamics, lag=LAG)
        smoother = Filter(lagging, Tuning("enkf", self._tuning.particles), self.obs_var)
        ensemble, means = start_smoothing(smoother, series, self._stream()), np.empty_like(series)
        for first in range(0, len(series), _BLOCK):
            stop = min(first + _BLOCK, len(series))
            means[first:stop] = smooth(smoother, lagging, ensemble, series, stop).mean(axis=2)
        return self.scaling.undo(means)

    def _single_series(self, inputs: Data) -> Dataset:
        if len((new := self.read(inputs)).starts) > 1:
            raise InputError(f"holds {len(new.starts):,} series. Give the rows of one", "inputs")
        return new.single(0)

    def _forecast_steps(self, steps: int, future: Floats | None) -> Floats:
        """Forecast the ensemble's mean. If nothing was filtered, continue the training series."""
        if not (self._is_at_rest or (self._ensemble and self._ensemble.cycle)):
            self._assimilate(self.last_observations)
        gaps = np.full((steps, self.obs_var.size), np.nan)
        return self.scaling.undo(self._assimilate(gaps).forecast)

    @property
    def _tuning(self) -> Tuning:
        return Tuning(**self.about["filter"])

    def _stream(self) -> np.random.Generator:
        return TrialSeed(self.about["seed"], self.about["trial"]).stream("exported filter")

    def _scaled(self, values: Floats) -> Floats:
        return np.ascontiguousarray(self.scaling.apply(values))

    def _filter_and_ensemble(self) -> tuple[Filter, Ensemble]:
        own = Filter(replace(self.dynamics), self._tuning, self.obs_var)
        return own, copy.deepcopy(self._ensemble) or own.start(self._stream())

    def _assimilate(self, observations: Floats) -> Estimates:
        """Filter with a copy of the ensemble, so that a failure leaves the model as it was."""
        ensemble_filter, ensemble = self._filter_and_ensemble()
        run = Run(ensemble, Estimates.zeros(*observations.shape))
        ensemble_filter.run(run, observations)
        self._ensemble = ensemble
        return run.estimates

    def to_arrays(self) -> Arrays:
        dynamics = self.dynamics
        return network_to_arrays(dynamics.network) | {
            "coupling": np.array(dynamics.coupling),
            "readout": dynamics.readout,
            "noise_root": np.array(dynamics.noise_root),
            "library": dynamics.initial_states,
            "obs_var": self.obs_var,
            "scaling": np.array(self.scaling),
            "ending": self.last_observations,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        size = len(about["inputs"])
        network = network_from_arrays(arrays, size, size)
        FilterSettings(**about["filter"])  # Refuses an ensemble of a size that cannot be run.
        carried = carried_state(network.settings, network.features, network.shape)
        dynamics = ReservoirDynamics(
            network,
            Coupling(*floats(arrays["coupling"], len(Coupling._fields), size)),
            floats(arrays["readout"], size // network.shape.sites, network.shape.features + 1),
            floats(arrays["noise_root"], size, size),
            floats(arrays["library"], -1, size + carried),
        )
        if not len(dynamics.initial_states):
            raise ValueError("it has no states to start from")
        scaling = Scaling(*floats(arrays["scaling"], 2, size))
        ending = floats(arrays["ending"], -1, size)
        return cls(dynamics, floats(arrays["obs_var"], size), scaling, ending, about)
