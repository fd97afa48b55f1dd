"""The `delayed_recognition` kind: learn to keep two cues in mind until an answer is asked for."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from resweep_core.datasets.cue_episodes import PATTERNS, Function, steps_of
from resweep_core.errors import InputError
from resweep_core.kernels.short_term_constants import (
    FIRST_HIDDEN,
    HIDDEN_BIAS_LIMIT,
    TIME_STEP,
    WEIGHT_LIMIT,
    Traces,
)
from resweep_core.kinds.base import Experiment, Plan, Tables, Trial
from resweep_core.kinds.delayed_recognition.trial import HOLD_FACTORS, RecognitionTrial
from resweep_core.randomness import TrialSeed

_MAX_EPISODE_SIZE = 20_000_000
"""Connections times steps. An episode cannot be interrupted, so it must end within seconds."""
_EARLIEST_CUT = 300
"""Before most good trials have learned, a lukewarm output ranks above one that is on its way."""


class DelayedRecognition(Experiment):
    """A small recurrent network, trained online by traces that each connection keeps itself.

    `cost` ranks trials: under 1 if the answers hold at 100 times the delay, under 2 if they are
    correct without that, each the lower the sooner it was learned; else 2 plus the `shortfall`.
    """

    metrics = {  # noqa: RUF012
        "cost": "min",
        "success": "max",
        "accuracy": "max",
        "shortfall": "min",
        "epochs": "min",
        "hold_10x": "max",
        "hold_100x": "max",
        "noise_weight": "min",
    }
    task_fields = frozenset({"function", "delay_min", "delay_max", "noise_level"})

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
    """The most training. An epoch shows each of the four patterns once."""
    stop_early: bool = True
    """End training at the first check in which every answer is correct."""
    init_self: float = Field(3.8, gt=-WEIGHT_LIMIT, lt=WEIGHT_LIMIT)
    """A hidden neuron's first weight onto itself. Above 2 it can hold a memory."""
    init_bias: float = Field(-0.65, le=HIDDEN_BIAS_LIMIT)
    """A hidden neuron's first bias."""
    init_cue: float = 0.4
    """The first weight from a cue: 0.2 more into even hidden neurons, 0.2 less into odd ones."""
    init_jitter: float = Field(0.1, ge=0, lt=2)
    """First weights, but for biases and self-weights, are off by a uniform draw from ± this."""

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

    def ignored_fields(self) -> dict[str, str]:
        if self.eta_hidden == 0 and self.eta_output == 0:
            return {"traces": "both learning rates are 0"}
        if self.traces == "no_qr":
            return {"eta_hidden": "with traces no_qr, hidden neurons have no trace to learn by"}
        return {}

    def auto_space(self) -> dict[str, dict[str, Any]]:
        return {
            "eta_hidden": {"low": 0.03, "high": 1.0, "log": True},
            "eta_output": {"low": 0.5, "high": 8.0, "log": True},
            "tau_hidden": {"low": 0.75, "high": 2.0, "log": True},
            "init_self": {"low": 3.2, "high": 3.95},
            "init_bias": {"low": -0.9, "high": -0.4},
            "init_cue": {"low": 0.2, "high": 1.0},
        }

    def plan(self, tables: Tables) -> Plan:
        epoch_steps = PATTERNS * steps_of((self.delay_min + self.delay_max) // 2)
        hold_steps = PATTERNS * steps_of(sum(HOLD_FACTORS) * self.delay_max)
        return Plan(
            preparation=0,
            training=self.max_epochs,
            earliest_cut=_EARLIEST_CUT,
            step_seconds=epoch_steps * (150 + 4 * self._connections) * 1e-9,
            score_seconds=hold_steps * (40 + self._connections) * 1e-9 + 1e-3,
            state_bytes=3 * 8 * self._connections + 1000,
            memory_bytes=11 * 8 * self._connections + 2**20,
        )

    def trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        return RecognitionTrial(self, seed)
