"""The fields and sections of the `pattern` kind."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from resweep_core.datasets.waveforms import Shape, built_in, resampled
from resweep_core.kinds.base import Experiment
from resweep_core.kinds.pattern.schedule import Schedule
from resweep_core.models.esn.settings import Connectivity, Sal, Scale, Units
from resweep_core.models.readout import Rate, Readout, RecurrentRate
from resweep_core.section import Section


class RateNetwork(Connectivity):
    """A network in continuous time. With no `spectral_radius` or `gain`, its gain is 1.2."""

    default_scaling = ("gain", 1.2)
    scale_fields = Connectivity.scale_fields | {"feedback_scale"}

    units: Units = 300
    """How many units the network has."""
    input_scale: Scale = 3.0
    """The weights of the triggering pulse are uniform on ± this."""
    bias_scale: Scale = 0.0
    """Biases are uniform on ± this."""
    feedback_scale: Scale = 1.0
    """Weights from the output back into the network are uniform on ± this."""


class PatternReadout(Section):
    """FORCE learning of the readout."""

    scale_fields = Readout.scale_fields

    method: Literal["force"] = "force"
    """A pattern is always learned in closed loop."""
    regularization: Annotated[float, Field(gt=0, le=1e30)] = 1.0
    """P starts as I divided by this."""
    update_every: Annotated[int, Field(ge=1, le=10_000)] = 2
    """Steps between two corrections."""
    rate: Rate = 1.0
    """The share of each least-squares correction that is made."""
    recurrent_rate: RecurrentRate = 0.0
    """Above 0, the recurrent weights follow the readout's error too, at this rate."""


Duration = Annotated[float, Field(ge=0, le=100_000)]
Cycles = Annotated[int, Field(ge=0, le=100_000)]
Row = Annotated[tuple[float, ...], Field(min_length=1, max_length=1000)]


class PatternSettings(Experiment):
    """The fields of the kind, which its trial reads."""

    kind: Literal["pattern"]
    task: Literal["periodic", "triggered"] = "periodic"
    """`periodic`: oscillate without input. `triggered`: one cycle after each pulse."""
    shape: Shape = "sine"
    """A built-in waveform."""
    target: Annotated[tuple[float | Row, ...], Field(min_length=2, max_length=100_000)] | None = (
        None
    )
    """Your own waveform: evenly spaced samples of one cycle, each a number or one per output."""
    period: Duration = 30.0
    """The length of a cycle."""
    dt: Annotated[float, Field(ge=1e-4, le=1)] = 0.1
    """The Euler step."""
    noise_var: Scale = 0.0
    """The variance σ² of the noise current in test episodes."""
    train_noise_var: Scale | None = None
    """The noise variance in training; by default equal to `noise_var`."""
    train_cycles: Cycles = 20
    """Cycles of learning; 0 leaves the readout at zero."""
    episodes: Annotated[int, Field(ge=2, le=1_000_000)] = 16
    """Test episodes, each from a fresh state with noise of its own."""
    rest: Duration = 20.0
    """Time before the cue or the pulse."""
    pulse: Duration = 5.0
    """Triggered: the length of the pulse."""
    tail: Duration = 60.0
    """Triggered: time after the cycle, at whose end `consistency_after` is read."""
    cue_cycles: Cycles = 2
    """Periodic: cycles with the target fed back, which set the phase."""
    test_cycles: Annotated[Cycles, Field(ge=1)] = 3
    """Periodic: scored cycles after the cue."""
    sync_threshold: Scale = 0.1
    """The spread between episodes below which they count as converged."""
    transfer: Literal["none", "dense", "sparse"] = "none"
    """Move the learned loop into all recurrent weights, or only into the existing ones."""
    reservoir: RateNetwork = RateNetwork()
    sal: Sal | None = None
    readout: PatternReadout = PatternReadout()

    @model_validator(mode="after")
    def _has_a_cycle(self) -> Self:
        if self._steps(self.period) < max(2, self.readout.update_every):
            raise ValueError("period must last two steps of dt, and readout.update_every steps")
        if len({np.shape(sample) for sample in self.target or ()}) > 1:
            raise ValueError("every sample of target must have the same number of outputs")
        return self

    def _steps(self, duration: float) -> int:
        return round(duration / self.dt)

    def schedule(self) -> Schedule:
        steps = self._steps(self.period)
        if self.target:
            cycle = resampled(np.reshape(self.target, (len(self.target), -1)), steps)
        else:
            cycle = built_in(self.shape, steps)
        rest, pulse, tail = map(self._steps, (self.rest, self.pulse, self.tail))
        triggered = self.task == "triggered"
        return Schedule(cycle, triggered, rest, pulse, tail, self.cue_cycles, self.test_cycles)

    def _episode_steps(self) -> int:
        if self.task == "triggered":
            return self._steps(self.rest + self.pulse + self.period + self.tail)
        return self._steps(self.rest + (self.cue_cycles + self.test_cycles) * self.period)

    def episode_seconds(self) -> float:
        units = self.reservoir.units
        connections = units**2 if self.transfer == "dense" else self.reservoir.connections
        return self._episode_steps() * (1e-7 + 1e-10 * connections + 6e-9 * units)
