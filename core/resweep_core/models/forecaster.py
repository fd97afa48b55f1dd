"""An exported echo state network, which predicts and forecasts."""

import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from resweep_core.arrays import Arrays, Floats
from resweep_core.datasets.supervised import Scaling, fill_gaps
from resweep_core.errors import InputError
from resweep_core.kernels.inputs import FREE, InputBlock
from resweep_core.kernels.reservoir import feature_buffer, run
from resweep_core.models.base import Data
from resweep_core.models.direct_readouts import (
    FUTURE_FEATURES,
    DirectReadouts,
    FutureReadouts,
    future_features,
)
from resweep_core.models.esn.lanes import side_by_side
from resweep_core.models.esn.network import Network
from resweep_core.models.esn.storage import floats, network_from_arrays, network_to_arrays
from resweep_core.models.free_run import free_run
from resweep_core.models.recurrent import RecurrentModel

_CHUNK = 4096
_FUTURE_ARRAYS = ("lead_weights_with_future", "future_weights")
_SCALING = ("mean", "scale")


@dataclass(repr=False, eq=False)
class ReservoirModel(RecurrentModel):
    """`predict` uses the readout that the sweep scored, and `forecast` adds any direct readouts.

    Its state is in scaled units. Those arrays are replaced, never written, so copies are cheap.
    """

    type_name = "reservoir"

    network: Network
    readout: Floats
    direct: DirectReadouts
    input_scaling: Scaling
    output_scaling: Scaling
    extent: Floats
    """The least and the greatest value of each column that is forecast."""
    floor: Floats
    """The least value that each output may take, in the data's units."""
    activity: Floats
    window: Floats
    """The last inputs, newest first."""
    ahead: Floats
    """The readout's predictions for the steps up to its horizon; empty if it has none."""
    about: dict[str, Any]
    with_future: FutureReadouts | None = None
    _initial: tuple[Floats, Floats, Floats] = field(init=False)

    def __post_init__(self) -> None:
        self._initial = (self.activity, self.window, self.ahead)

    @property
    def horizon(self) -> int:
        return len(self.ahead)

    @property
    def reach(self) -> int:
        """The maximum horizon: how many steps it forecasts before it runs on its own output."""
        return max(self.horizon, len(self.direct.weights))

    @property
    def memory(self) -> int:
        return max(
            int(self.about["washout"]) + self.horizon, len(self.window), self.network.features.depth
        )

    @property
    def weights(self) -> dict[str, Floats]:
        """Copies of its weights by name, at their true scale. They act on standardised values."""
        network, (inputs, outputs) = self.network, (self.input_scaling, self.output_scaling)
        readout, intercept = np.split(self.readout.copy(), [network.shape.features], axis=1)
        return network.dense_weights() | {
            "readout": readout,
            "intercept": intercept.sum(axis=1),
            **{f"input_{name}": each.copy() for name, each in zip(_SCALING, inputs, strict=True)},
            **{f"output_{name}": each.copy() for name, each in zip(_SCALING, outputs, strict=True)},
        }

    def states(self, inputs: Data) -> Floats:
        """The units' rates [steps, units] after each input, as `predict` would pass through them.

        Layers and sites lie one after another. With no network, these are the readout's features.
        The model itself stays as it was.
        """
        new, found = self.read(inputs), []
        for at in range(len(new.starts)):
            model = copy.copy(self)
            values, _ = model._align(new.single(at), "inputs", len(new.starts) > 1)
            found.append(model._states(model._filled(self.input_scaling.apply(values))))
        return np.vstack(found)

    def _states(self, inputs: Floats) -> Floats:
        shape, flags = self.network.shape, np.zeros(len(inputs), np.uint8)
        if not shape.units or self.network.features.names[:1] == ("state",):
            width = shape.units or shape.features
            features = self.advance(InputBlock(flags, inputs), keep_features=True)[1]
            return features[:, :width].reshape(len(inputs), shape.sites * width)
        states = np.empty((len(inputs), shape.sites * shape.units))
        for t, row in enumerate(states):
            self.advance(InputBlock(flags[:1], inputs[t : t + 1]))
            row[:] = self.activity[shape.state :][: row.size]
        return states

    def _reset(self, to_rest: bool) -> None:
        super()._reset(to_rest)
        self.activity, self.window, self.ahead = self._initial
        if to_rest:
            self.activity, self.window, self.ahead = map(np.zeros_like, self._initial)

    def _clear_state(self) -> None:
        self.activity, self.window = np.zeros_like(self.activity), np.zeros_like(self.window)
        # In training, a series' first `horizon` inputs are unknown, and the mean stands in.
        self._feed(np.zeros((self.horizon, len(self.input_names))))

    def _predict_steps(self, values: Floats) -> Floats:
        return self._in_data_units(self._feed(self.input_scaling.apply(values)))

    def _in_data_units(self, outputs: Floats) -> Floats:
        return np.maximum(self.output_scaling.undo(outputs), self.floor)

    def _forecast_steps(self, steps: int, future: Floats | None) -> Floats:
        if not self.horizon:
            raise InputError("this model maps inputs to targets and cannot forecast; use predict")
        own, horizon = len(self.output_names), self.horizon
        stride = self.reach if future is None or self.with_future else horizon
        given = 0 if future is None else min(len(future), steps)
        needed = (steps - 1) // stride * stride
        future_rows = np.zeros((max(needed, given), len(self.input_names)))
        if own < future_rows.shape[1]:
            if needed or future is not None:
                needed = max(needed, (steps - 1) // horizon * horizon)
            if given < needed:
                raise InputError(
                    f"forecasting {steps} steps needs the next {needed} values of "
                    f"{', '.join(self.input_names[own:])}; without them the model reaches "
                    f"{self.reach} ahead",
                    "future",
                )
            future_rows[:, own:] = 0 if future is None else future[:given]
        forecast = self.forecast_scaled(steps, self.input_scaling.apply(future_rows), stride)
        if (diverged := np.argwhere(np.isinf(forecast))).size:
            row, column = diverged[0]
            raise _divergence_error(self.output_names[column], row + 1, was_fed_back=row >= stride)
        return self._in_data_units(forecast)

    def forecast_scaled(self, steps: int, future_rows: Floats, stride: int) -> Floats:
        """Forecast in scaled units, and move the model on. Diverged steps are infinite.

        The forecast is fed back, `stride` steps at a time, as the first columns of `future_rows`.
        """
        own = len(self.output_names)
        seen = np.vstack([self.extent, self.window[:, :own]])
        with np.errstate(over="ignore", invalid="ignore"):
            forecast = self._recursive_forecast(steps, future_rows, stride)
        middle, span = (seen.min(axis=0) + seen.max(axis=0)) / 2, np.ptp(seen, axis=0)
        # Allow for a trend twice as steep as one that crosses the range over the whole series.
        limit = np.outer(1.5 + 2 * np.arange(steps) / self.about["steps"], np.where(span, span, 1))
        is_in_range = np.logical_and.accumulate(np.abs(forecast - middle) <= limit)
        return np.where(is_in_range, forecast, np.inf)

    def _recursive_forecast(self, steps: int, future_rows: Floats, stride: int) -> Floats:
        is_free = self.about["runs_free"] and stride == self.horizon
        if is_free and stride == 1:
            nearest, inputs = self.ahead, self._filled(future_rows[: steps - 1])
            chunks = free_run(lambda block: self.advance(block)[0][None], inputs, FREE, _CHUNK)
            return np.vstack([nearest, *(chunk[0] for chunk in chunks)])
        forecast = np.empty((steps, len(self.output_names)))
        for first in range(0, steps, stride):
            block = forecast[first : first + stride]
            fed = future_rows[first : first + stride].copy()
            block[:] = (
                self.ahead[: len(block)] if is_free else self._direct_forecast(len(block), fed)
            )
            if first + stride < steps:
                fed[:, : block.shape[1]] = block
                self._feed(fed)
        return forecast

    def _direct_forecast(self, steps: int, future_rows: Floats) -> Floats:
        """Forecast directly. Each lead uses the further inputs in `future_rows`, if any."""
        weights, scored = (each[:steps] for each in self.direct)
        rates = self.activity[self.network.size :][: weights.shape[2] - self.window.size - 1]
        values = np.zeros((steps, len(self.output_names)))
        values[: self.horizon] = self.ahead[:steps]
        features = np.concatenate([self.window.ravel(), rates, [1]])
        np.copyto(values[: len(weights)], weights @ features, where=np.logical_not(scored))
        if self.with_future and (leads := min(len(future_rows), len(weights))):
            future = self._filled(future_rows[:leads])[None, :, values.shape[1] :]
            shared, own = (each[:leads] for each in self.with_future)
            of_future = own @ future_features(self.window[None], future)
            values[:leads] = shared @ features + of_future[:, :, 0]
        return values

    def _filled(self, values: Floats) -> Floats:
        """Copy the inputs, with each gap filled by the last value before it."""
        values = np.ascontiguousarray(np.vstack([self.window[:1], values]))
        return fill_gaps(values, np.array([0]), self.window[0])[1:]

    def _feed(self, values: Floats) -> Floats:
        return self.advance(InputBlock(np.zeros(len(values), np.uint8), self._filled(values)))[0]

    def advance(self, block: InputBlock, keep_features: bool = False) -> tuple[Floats, Floats]:
        """Move the model through a block. Return its outputs, and all features or the last."""
        lanes, steps = side_by_side([self.network], [self.activity]), len(block.flags)
        features = feature_buffer(lanes, steps if keep_features else 1, self.readout.shape[1])
        outputs = np.empty((1, steps, len(self.output_names)))
        run(lanes, block, self.readout[None], features, outputs)
        self.activity = lanes.activity[:, 0]
        self.window = np.vstack([block.inputs[::-1], self.window])[: len(self.window)]
        self.ahead = np.vstack([self.ahead, outputs[0]])[steps:]
        return outputs[0], features[0]

    def to_arrays(self) -> Arrays:
        return network_to_arrays(self.network) | {
            "readout": self.readout,
            "input_scaling": np.array(self.input_scaling),
            "output_scaling": np.array(self.output_scaling),
            "activity": self.activity,
            "window": self.window,
            "extent": self.extent,
            "lead_weights": self.direct.weights,
            "lead_scored": self.direct.scored,
            "ahead": self.ahead,
            "floor": self.floor,
            **(
                dict(zip(_FUTURE_ARRAYS, self.with_future, strict=True)) if self.with_future else {}
            ),
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, about: dict[str, Any]) -> Self:
        inputs, outputs = len(about["inputs"]), len(about["outputs"])
        network = network_from_arrays(arrays, inputs, outputs)
        readout = floats(arrays["readout"], outputs // network.shape.sites, -1)
        if readout.shape[1] - network.shape.features not in (0, 1):
            raise ValueError("the readout does not fit the network")
        window = floats(arrays["window"], -1, inputs)
        ahead = floats(arrays["ahead"], len(arrays["ahead"]), outputs)
        reach, _, features = arrays["lead_weights"].shape
        if not len(window) or (reach and not 0 < features - window.size <= network.units + 1):
            raise ValueError("the direct readouts do not fit the network")
        with_future = None
        if _FUTURE_ARRAYS[0] in arrays:
            widths = features, FUTURE_FEATURES * (inputs - outputs)
            with_future = FutureReadouts(
                *(
                    floats(arrays[name], reach, outputs, width)
                    for name, width in zip(_FUTURE_ARRAYS, widths, strict=True)
                )
            )
        return cls(
            network,
            readout,
            DirectReadouts(
                floats(arrays["lead_weights"], reach, outputs, features),
                arrays["lead_scored"].astype(bool).reshape(reach, outputs),
            ),
            Scaling(*floats(arrays["input_scaling"], 2, inputs)),
            Scaling(*floats(arrays["output_scaling"], 2, outputs)),
            floats(arrays["extent"], 2, outputs if len(ahead) else 0),
            floats(arrays.get("floor", np.full(outputs, -np.inf)), outputs),
            floats(arrays["activity"], 2 * network.size + outputs),
            window,
            ahead,
            about,
            with_future,
        )


def _divergence_error(name: str, step: int, was_fed_back: bool) -> InputError:
    remedy = (
        f"Ask for at most {step - 1:,} steps, "
        "or tune with a horizon or a free run of the length that you need"
        if was_fed_back
        else "Check that the newest data is like that which the model was tuned on, or tune again"
    )
    return InputError(
        f"the forecast of {name} diverges at step {step:,}, far outside the range of the data. "
        + remedy,
        "steps",
    )
