"""The timing of a delayed recognition episode, and the limits of the network that learns it."""

from typing import Literal

START, TRIGGER, CUE_A, CUE_B, NOISE, CONSTANT, FIRST_HIDDEN = range(7)
"""The sources of every neuron, in order."""
NO_CUE = -1
PULSE_STEPS = 12
FIRST_SLOT, SECOND_SLOT, DELAY_BEGINS = 20, 40, 52
ANSWER_STEPS = 24
NOISE_BLOCK = 8
FIRST_CUE, SECOND_CUE, ANSWER, DELAY, NOISE_KEY = range(5)
"""The columns of a schedule, which has a row for each episode."""

WEIGHT_LIMIT = 4.0
"""W, the bound on the magnitude of a weight from a hidden neuron."""
HIDDEN_BIAS_LIMIT = -0.1

Traces = Literal["full", "no_qr", "p_only"]
TIME_STEP = 0.25
