"""The fields of the `delayed_recognition` kind."""

from typing import Literal, Self

from pydantic import Field, model_validator

from resweep_core.datasets.cue_episodes import Function, steps_of
from resweep_core.errors import InputError
from resweep_core.kernels.short_term_constants import (
    FIRST_HIDDEN,
    HIDDEN_BIAS_LIMIT,
    TIME_STEP,
    WEIGHT_LIMIT,
    Traces,
)
from resweep_core.kinds.base import Experiment

_MAX_EPISODE_SIZE = 20_000_000
"""The limit on connections times steps. An episode cannot be interrupted, so it must be short."""


class DelayedRecognitionSettings(Experiment):
    """The fields of the kind, which its trial reads."""

    kind: Literal["delayed_recognition"]
    function: Function = "nand"
    """What to answer. `not` negates the first cue; `order` asks whether A came before B."""
    delay_min: int = Field(16, ge=0)
    """The fewest steps between the second cue and the trigger."""
    delay_max: int = Field(40, ge=0)
    """The most steps between the second cue and the trigger."""
    noise_level: float = Field(0.0, ge=0, le=1)
    """The height of the pulses on an extra input, which are random and mean nothing."""
    hidden_units: int = Field(2, ge=1, le=400)
    """The neurons that can hold a memory."""
    traces: Traces = "full"
    """The rule, or a control: `no_qr` drops the traces q, q̃ and r; `p_only` puts p for them."""
    tau_hidden: float = Field(1.25, ge=TIME_STEP)
    """The time constant of a hidden neuron. A step lasts 0.25."""
    tau_output: float = Field(1.0, ge=TIME_STEP)
    """The time constant of the output neuron."""
    eta_hidden: float = Field(0.3, ge=0)
    """The learning rate of weights into hidden neurons."""
    eta_output: float = Field(2.0, ge=0)
    """The learning rate of weights into the output neuron."""
    max_epochs: int = Field(2000, ge=1, le=10_000_000)
    """The most epochs of training. An epoch shows each of the four patterns once."""
    stop_early: bool = True
    """End training at the first check in which every answer is correct."""
    init_self: float = Field(3.8, gt=-WEIGHT_LIMIT, lt=WEIGHT_LIMIT)
    """The initial weight of a hidden neuron onto itself. Above 2 it can hold a memory."""
    init_bias: float = Field(-0.65, le=HIDDEN_BIAS_LIMIT)
    """The initial bias of a hidden neuron."""
    init_cue: float = 0.4
    """The initial weight from a cue: 0.2 more into even hidden neurons, 0.2 less into odd ones."""
    init_jitter: float = Field(0.1, ge=0, lt=2)
    """Initial weights other than biases and self-weights get uniform noise on ± this."""

    @model_validator(mode="after")
    def _delays_fit(self) -> Self:
        if self.delay_min > self.delay_max:
            raise InputError(f"must not exceed delay_max ({self.delay_max})", "delay_min")
        longest = _MAX_EPISODE_SIZE // max(100, self._connections) - steps_of(0)
        if self.delay_max > longest:
            raise InputError(f"may be at most {longest:,} with these hidden_units", "delay_max")
        return self

    @property
    def _connections(self) -> int:
        return (self.hidden_units + 1) * (FIRST_HIDDEN + self.hidden_units)
