"""The `delayed_recognition` kind: learn to remember two cues until an answer is asked for."""

from typing import Any

from resweep_core.datasets.cue_episodes import HOLD_FACTORS, PATTERNS, steps_of
from resweep_core.io.table import Tables
from resweep_core.kinds.base import Plan, Trial
from resweep_core.kinds.delayed_recognition.settings import DelayedRecognitionSettings
from resweep_core.randomness import TrialSeed

_EARLIEST_CUT = 300
"""Before this epoch, a constant output outscores most of the trials that go on to learn."""


class DelayedRecognition(DelayedRecognitionSettings):
    """A small recurrent network, trained online by traces that each connection keeps itself.

    `cost` ranks trials. It is under 1 if the answers are still correct at 100 times the delay, and
    under 2 if they are correct only at the trained delays; within each band, faster learning is
    lower. Otherwise it is 2 plus the `shortfall`.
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
        from resweep_core.kinds.delayed_recognition.trial import RecognitionTrial

        return RecognitionTrial(self, seed)
