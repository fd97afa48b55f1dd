"""The `pattern` kind: a network learns to produce a waveform by itself, or on a trigger."""

from typing import Any

import numpy as np

from resweep_core.io.table import Tables
from resweep_core.kinds.base import Plan, Trial
from resweep_core.kinds.pattern.settings import PatternSettings
from resweep_core.models.esn.cost import network_cost
from resweep_core.models.esn.settings import NETWORK_METRICS
from resweep_core.randomness import TrialSeed

_EARLIEST_CYCLES = 2


class Pattern(PatternSettings):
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

    def plan(self, tables: Tables) -> Plan:
        cycle, units = self._steps(self.period), self.reservoir.units
        if self.task == "triggered":
            cycle += self._steps(self.rest) + self._steps(self.pulse)
        outputs = int(np.size(self.target[0])) if self.target else 1
        cost = network_cost(self.reservoir, 2 + outputs, outputs, self.readout.recurrent_rate > 0)
        recorded = (6 if self.transfer == "sparse" else 1) * self._episode_steps() + cycle
        return Plan(
            preparation=self.sal.steps if self.sal else 0,
            training=self.train_cycles * cycle,
            earliest_cut=_EARLIEST_CYCLES * cycle,
            step_seconds=cost.step_seconds + 5 * cost.fit_seconds / self.readout.update_every,
            score_seconds=self.episodes * self.episode_seconds() + 24 * cycle * cost.step_seconds,
            state_bytes=cost.state_bytes,
            memory_bytes=cost.memory_bytes
            + 24 * recorded * (units + 8 * outputs)
            + (64 * units**2 if self.transfer == "dense" else 0),
        )

    def trial(self, seed: TrialSeed, tables: Tables) -> Trial[Any]:
        from resweep_core.kinds.pattern.trial import PatternTrial

        return PatternTrial(self, seed)
