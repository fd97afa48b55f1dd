"""The `pattern` kind: a network learns to produce a waveform by itself, or on a trigger."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from resweep_core.datasets.waveforms import Shape, built_in, resampled
from resweep_core.kinds.base import Experiment, Plan, Tables
from resweep_core.kinds.pattern.schedule import Schedule
from resweep_core.kinds.pattern.settings import PatternReadout, RateNetwork
from resweep_core.kinds.pattern.trial import PatternTrial
from resweep_core.models.esn.cost import network_cost
from resweep_core.models.esn.learner import NETWORK_METRICS
from resweep_core.models.esn.settings import Sal, Scale
from resweep_core.randomness import TrialSeed

Duration = Annotated[float, Field(ge=0, le=100_000)]
Cycles = Annotated[int, Field(ge=0, le=100_000)]
Row = Annotated[tuple[float, ...], Field(min_length=1, max_length=1000)]

_EARLIEST_CYCLES = 2


class Pattern(Experiment):
    """Time is in units of the network's time constant τ."""

    metrics = {  # noqa: RUF012
        **dict.fromkeys(("error", "error_sem", "train_error"), "min"),
        **dict.fromkeys(("consistency", "consistency_before", "consistency_after"), "max"),
        **dict.fromkeys(("sync_error", "convergence_time", "conditional_lyapunov"), "min"),
        **NETWORK_METRICS,
    }
    task_fields = frozenset(
        {"task", "shape", "target", "period", "dt", "noise_var", "episodes", "sync_threshold"}
        | {"rest", "pulse", "tail", "cue_cycles", "test_cycles"}
    )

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
    """The same in training; by default equal to `noise_var`."""
    train_cycles: Cycles = 20
    """Cycles of learning; 0 leaves the readout silent."""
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

    def ignored_fields(self) -> dict[str, str]:
        unused: tuple[str, ...] = ("cue_cycles", "test_cycles")
        if self.task == "periodic":
            unused = ("pulse", "tail", "reservoir.input_scale")
        ignored = dict.fromkeys(unused, f"a {self.task} task has no use for it")
        if self.target:
            ignored["shape"] = "the waveform is given by target"
        return ignored | self.reservoir.ignored_fields()

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        noise = {"train_noise_var": self.noise_var} if self.train_noise_var is None else {}
        return self.reservoir.implied_fields() | noise

    def auto_space(self) -> dict[str, dict[str, Any]]:
        return {
            "reservoir.gain": {"low": 0.8, "high": 1.9},
            "reservoir.input_scale": {"low": 1, "high": 20, "log": True},
            "reservoir.feedback_scale": {"low": 0.2, "high": 4, "log": True},
            "readout.regularization": {"low": 1e-5, "high": 10, "log": True},
        }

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

    def plan(self, tables: Tables) -> Plan:
        lesson, units = self._steps(self.period), self.reservoir.units
        if self.task == "triggered":
            lesson += self._steps(self.rest) + self._steps(self.pulse)
        outputs = int(np.size(self.target[0])) if self.target else 1
        cost = network_cost(self.reservoir, 2 + outputs, outputs, self.readout.recurrent_rate > 0)
        recorded = (6 if self.transfer == "sparse" else 1) * self._episode_steps() + lesson
        return Plan(
            preparation=self.sal.steps if self.sal else 0,
            training=self.train_cycles * lesson,
            earliest_cut=_EARLIEST_CYCLES * lesson,
            step_seconds=cost.step_seconds + 5 * cost.fit_seconds / self.readout.update_every,
            score_seconds=self.episodes * self.episode_seconds() + 24 * lesson * cost.step_seconds,
            state_bytes=cost.state_bytes,
            memory_bytes=cost.memory_bytes
            + 24 * recorded * (units + 8 * outputs)
            + (64 * units**2 if self.transfer == "dense" else 0),
        )

    def trial(self, seed: TrialSeed, tables: Tables) -> PatternTrial:
        return PatternTrial(self, seed)
