"""The activations of units and the features of a readout, which a spec chooses by name."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from resweep_core.arrays import Floats
from resweep_core.kernels import function_codes
from resweep_core.registry import Registry


class Activation(NamedTuple):
    """A unit's nonlinearity.

    `function` takes a vector of drives, from any units and candidates, and returns the activation
    of each. It is called once for each step and layer, and must keep no state.
    """

    function: Callable[[Floats], Floats] | int
    """A function in plain numpy. A built-in one is given by its code."""
    compiled: bool = False
    """Whether numba compiles the function, once in each process."""


class Feature(NamedTuple):
    """Inputs to the readout, made from one step's state or input.

    `function` takes that vector, for one site, and returns a vector of the same length. It may
    combine the elements, and must keep no state.
    """

    function: Callable[[Floats], Floats] | int
    """A function in plain numpy. A built-in one is given by its code."""
    of: Literal["state", "input"] = "state"
    compiled: bool = False
    """Whether numba compiles the function, once in each process."""


ACTIVATIONS: Registry[Activation] = Registry("activations")
FEATURES: Registry[Feature] = Registry("features")

TANH = Activation(function_codes.TANH)
IDENTITY = Activation(function_codes.IDENTITY)
RELU = Activation(function_codes.RELU)
SIGMOID = Activation(function_codes.SIGMOID)
SIN = Activation(function_codes.SIN)

STATE = Feature(function_codes.IDENTITY)
SQUARED = Feature(function_codes.SQUARE)
INPUT = Feature(function_codes.IDENTITY, of="input")
