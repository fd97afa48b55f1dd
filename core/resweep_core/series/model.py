"""The winner of a series kind, as a model."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from resweep_core.arrays import Floats
from resweep_core.data.table import Table
from resweep_core.errors import InputError
from resweep_core.model import Arrays, Model
from resweep_core.reservoir.dynamics import Script, respond, side_by_side
from resweep_core.reservoir.network import Network
from resweep_core.reservoir.storage import floats, network_from_arrays, network_to_arrays
from resweep_core.series.prepared import Scaling, fill_gaps


@dataclass(repr=False, eq=False)
class ReservoirModel(Model):
    type_name = "reservoir"

    network: Network
    readout: Floats
    input_scaling: Scaling
    output_scaling: Scaling
    activity: Floats
    last_input: Floats
    ahead: Floats
    """A forecaster's predictions for the steps up to its horizon; empty for other models."""
    about: dict[str, Any]
    _initial: tuple[Floats, Floats, Floats] = field(init=False)

    def __post_init__(self) -> None:
        self._initial = (self.activity, self.last_input, self.ahead)

    @property
    def horizon(self) -> int:
        """How many steps ahead `predict` looks; 0 if the model is no forecaster."""
        return len(self.ahead)

    def reset(self) -> None:
        self.activity, self.last_input, self.ahead = self._initial

    def predict(self, inputs: ArrayLike | Table) -> Floats:
        """A forecaster's output in a row is its prediction for `horizon` rows later.

        A missing input takes the last value before it.
        """
        values = self.input_scaling.apply(self.columns_of(inputs))
        return self.output_scaling.undo(self._feed(values))

    def _run_on(self, steps: int, future: ArrayLike | Table | None) -> Floats:
        """Past its horizon the model runs on its own output."""
        if not self.horizon:
            raise InputError("this model maps inputs to targets and cannot forecast; use predict")
        own = len(self.output_names)
        coming = np.zeros((max(0, steps - self.horizon), len(self.input_names)))
        if coming.size and own < coming.shape[1]:
            given = (
                np.empty((0, 0))
                if future is None
                else self.columns_of(future, slice(own, None), "future")
            )
            if len(given) < len(coming):
                raise InputError(
                    f"forecasting {steps} steps needs the next {len(coming)} values of "
                    f"{', '.join(self.input_names[own:])}; without them the model reaches "
                    f"{self.horizon} ahead",
                    "future",
                )
            coming[:, own:] = given[: len(coming)]
        coming = self.input_scaling.apply(coming)
        forecasts = [self.ahead]
        for first in range(0, len(coming), self.horizon):
            rows = coming[first : first + self.horizon]
            rows[:, :own] = forecasts[-1][: len(rows)]
            forecasts.append(self._feed(rows))
        return self.output_scaling.undo(np.vstack(forecasts)[:steps])

    def _feed(self, values: Floats) -> Floats:
        """In scaled units. The state's arrays are replaced, never written, so copies are cheap."""
        if not len(values):
            return np.empty((0, len(self.readout)))
        values = fill_gaps(np.array(values, order="C"), np.array([0]), self.last_input)
        lanes = side_by_side([self.network], [self.activity])
        script = Script(np.zeros(len(values), np.uint8), values)
        outputs: Floats = respond(lanes, script, self.readout[None])[0]
        self.activity, self.last_input = lanes.activity[:, 0], values[-1]
        self.ahead = np.vstack([self.ahead, outputs])[len(outputs) :]
        return outputs

    def to_arrays(self) -> Arrays:
        return network_to_arrays(self.network) | {
            "readout": self.readout,
            "input_scaling": np.array(self.input_scaling),
            "output_scaling": np.array(self.output_scaling),
            "activity": self.activity,
            "last_input": self.last_input,
            "ahead": self.ahead,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        inputs, outputs = len(about["inputs"]), len(about["outputs"])
        network = network_from_arrays(arrays, inputs, outputs)
        readout = floats(arrays["readout"], outputs, -1)
        if readout.shape[1] - network.units not in (0, 1):
            raise ValueError("the readout does not fit the network")
        return cls(
            network,
            readout,
            Scaling(*floats(arrays["input_scaling"], 2, inputs)),
            Scaling(*floats(arrays["output_scaling"], 2, outputs)),
            floats(arrays["activity"], 2 * network.units + outputs),
            floats(arrays["last_input"], inputs),
            floats(arrays["ahead"], len(arrays["ahead"]), outputs),
            about,
        )
