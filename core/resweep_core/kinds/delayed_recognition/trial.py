"""A `delayed_recognition` trial, trained epoch by epoch and checked after every tenth."""

import time
from dataclasses import dataclass, field

import numpy as np

from resweep_core.arrays import Floats, Integers
from resweep_core.datasets import cue_episodes as episodes
from resweep_core.datasets.cue_episodes import HOLD_FACTORS, PATTERNS, schedule
from resweep_core.errors import DivergenceError
from resweep_core.kernels.short_term_constants import FIRST_HIDDEN, NOISE
from resweep_core.kinds.base import Trial
from resweep_core.kinds.delayed_recognition.settings import DelayedRecognitionSettings
from resweep_core.models.short_term import (
    Network,
    initial_network,
    make_rule,
    record,
    respond,
    train,
)
from resweep_core.randomness import TrialSeed
from resweep_core.terms import Metrics, Part
from resweep_core.trace import MAX_POINTS, Line, Panel, Trace, excerpt

CHECK_EVERY = 10
_BLOCK_EPOCHS = 100
"""Episodes are drawn for this many epochs at once, so they do not depend on the stops."""
_HALF_COST_EPOCHS = 200
_SCORE_SECONDS = 1.0
_TEST_DELAYS = 8
_TRACED_UNITS = 10


@dataclass
class Training:
    network: Network
    epochs: int = 0
    correct_since: int | None = None
    """The epoch since which every check has been correct."""
    held: dict[Part, list[bool]] = field(default_factory=dict)
    """Whether each of the long episodes scored so far, at this epoch, was correct."""


class RecognitionTrial(Trial[Training]):
    def __init__(self, experiment: DelayedRecognitionSettings, seed: TrialSeed) -> None:
        self._experiment, self._seed = experiment, seed
        self._rule = make_rule(
            experiment.hidden_units,
            (experiment.tau_hidden, experiment.tau_output),
            (experiment.eta_hidden, experiment.eta_output),
            experiment.traces,
            experiment.noise_level,
        )
        self._keys = {
            use: int(seed.stream(f"{use} noise").integers(2**62))
            for use in ("training", "validation", "test")
        }

    def start(self) -> Training:
        experiment = self._experiment
        return Training(
            initial_network(
                experiment.hidden_units,
                experiment.init_self,
                experiment.init_bias,
                experiment.init_cue,
                experiment.init_jitter,
                self._seed.stream("weights"),
            )
        )

    def advance(self, state: Training, stop: int) -> int:
        block = None
        while state.epochs < stop and not self._has_ended(state):
            done = state.epochs % _BLOCK_EPOCHS
            if block is None or done == 0:
                block = self._draw(state.epochs // _BLOCK_EPOCHS)
            count = min(CHECK_EVERY - done % CHECK_EVERY, stop - state.epochs)
            train(state.network, self._rule, block[PATTERNS * done : PATTERNS * (done + count)])
            state.epochs += count
            state.held.clear()
            if state.epochs % CHECK_EVERY == 0:
                correct = not self._check(state, "validation").any()
                state.correct_since = (state.correct_since or state.epochs) if correct else None
        return state.epochs

    def score(self, state: Training, part: Part) -> Metrics | None:
        shortfalls = self._check(state, part)
        success = not shortfalls.any()
        holds = self._holds(state, part) if success else [False] * len(HOLD_FACTORS)
        if holds is None:
            return None
        learned_at = state.correct_since or state.epochs
        slowness = learned_at / (learned_at + _HALF_COST_EPOCHS)
        return {
            "cost": slowness + (not holds[-1]) if success else 2 + shortfalls.mean(),
            "success": float(success),
            "accuracy": float(np.mean(shortfalls == 0)),
            "shortfall": shortfalls.mean(),
            "epochs": state.epochs,
            **{
                f"hold_{times}x": float(held)
                for times, held in zip(HOLD_FACTORS, holds, strict=True)
            },
            "noise_weight": np.abs(state.network.weights[:-1, NOISE]).max(),
        }

    def trace(self, state: Training, part: Part) -> Trace:
        """Record the four patterns in turn, at the longest delay that fits in a trace."""
        delay = min(self._experiment.delay_max, MAX_POINTS // PATTERNS - episodes.steps_of(0))
        activity = record(state.network, self._rule, self._tests(state, part, [delay])).T.tolist()
        channels = ["start", "trigger", "A", "B", "noise"][: 5 if self._rule.noise_level else 4]
        inputs = [
            Line(name=name, role="observation", values=values)
            for name, values in zip(channels, activity, strict=False)
        ]
        hidden = [
            Line(name=f"unit {unit}", role="activity", values=values)
            for unit, values in enumerate(activity[FIRST_HIDDEN:-2][:_TRACED_UNITS])
        ]
        output = [
            Line(name="teacher", role="target", values=activity[-1]),
            Line(name="output", role="output", values=activity[-2]),
        ]
        return Trace(
            time_label=f"step (four episodes, delay {delay})",
            time=list(range(len(activity[0]))),
            panels=[
                Panel(title="Inputs", lines=inputs),
                Panel(title="Hidden units", lines=hidden),
                Panel(title="Output", lines=output),
            ],
            excerpts=excerpt(len(hidden), self._experiment.hidden_units, "hidden units"),
        )

    def _has_ended(self, state: Training) -> bool:
        return self._experiment.stop_early and state.correct_since is not None

    def _draw(self, block: int) -> Integers:
        experiment, count = self._experiment, PATTERNS * _BLOCK_EPOCHS
        rng = self._seed.stream("episodes", block)
        patterns = rng.permuted(np.tile(np.arange(PATTERNS), (_BLOCK_EPOCHS, 1)), axis=1).ravel()
        delays = rng.integers(experiment.delay_min, experiment.delay_max, count, endpoint=True)
        return schedule(
            experiment.function, patterns, delays, self._keys["training"] + block * count
        )

    def _tests(self, state: Training, part: Part, delays: list[int], skip: int = 0) -> Integers:
        """Schedule every pattern at each delay, with noise specific to this epoch and part."""
        patterns = list(range(PATTERNS)) * len(delays)
        key = self._keys[part] + PATTERNS * ((2 + len(HOLD_FACTORS)) * state.epochs + skip)
        return schedule(self._experiment.function, patterns, np.repeat(delays, PATTERNS), key)

    def _shortfalls(self, state: Training, tests: Integers) -> Floats:
        return episodes.shortfalls(tests, respond(state.network, self._rule, tests))

    def _check(self, state: Training, part: Part) -> Floats:
        if not np.isfinite(state.network.raw).all():
            raise DivergenceError("the weights diverged: lower eta_hidden or init_self")
        return self._shortfalls(state, self._tests(state, part, self._delays(part)))

    def _delays(self, part: Part) -> list[int]:
        """Validation has both ends of the range, and the test has delays between them, if any."""
        low, high = self._experiment.delay_min, self._experiment.delay_max
        if part == "validation" or high - low < 2:
            return [low, high]
        return sorted(set(np.linspace(low + 1, high - 1, _TEST_DELAYS, dtype=int).tolist()))

    def _holds(self, state: Training, part: Part) -> list[bool] | None:
        """Test the answers at each longer delay. Return None if time ran out before the end."""
        longest = self._experiment.delay_max + (part == "test")  # The test repeats no episode.
        delays = [times * longest for times in HOLD_FACTORS]
        tests = self._tests(state, part, delays, skip=len(self._delays(part)))
        held = state.held.setdefault(part, [])
        deadline = time.monotonic() + _SCORE_SECONDS
        for index in range(len(held), len(tests)):
            held.append(not self._shortfalls(state, tests[index : index + 1]).any())
            if time.monotonic() > deadline and len(held) < len(tests):
                return None
        return [all(held[first : first + PATTERNS]) for first in range(0, len(held), PATTERNS)]
