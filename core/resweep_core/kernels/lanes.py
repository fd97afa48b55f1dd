"""The kernels' form of up to eight networks that share their connections, one per SIMD lane."""

from typing import NamedTuple

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.sparse import Wiring


class StepSettings(NamedTuple):
    """The fields of the reservoir's settings that a step reads. They are filled in by name.

    A scale field comes as an array with a value for each unit and lane, and any other as it is.
    """

    leak_rate: Floats


class Architecture(NamedTuple):
    """What `kernels.general` needs to know beyond a single layer of tanh units."""

    units: int
    """The units of one site, in all its layers. There may be none."""
    layers: int
    layer_scale: Floats
    """[units × width]"""
    activation: int
    """A function as `kernels.functions.apply` takes it."""
    taps: Integers
    """[sites, inputs of a site]: the inputs that each site is given, or -1 for a 0."""
    features: Integers
    """[features, 2]: whether each is a function of the state or the input, and that function."""
    lags: Integers
    """The delays of the inputs in the polynomials, in steps."""
    centres: Floats
    slopes: Floats
    """For each input of a site, (input − centre) × slope lies within ±1 in training."""
    terms: Integers
    """[terms, 2]: each term is an earlier term (or 1, for index -1) times a `chebyshev` entry."""
    chebyshev: Floats
    """[lags × inputs of a site, degree + 1]: working memory."""
    fits_increment: bool
    """Whether each output is its input plus what the readout gives."""


class Lanes(NamedTuple):
    """Interleaved networks. The first `used` lanes are in use, and the rest are padding."""

    used: int
    width: int
    inputs: int
    feedback: int
    time_step: float
    wiring: Wiring
    gains: Floats
    settings: StepSettings
    activity: Floats
    """[2 × state size + outputs, width]. The next three are flat views of it."""
    potentials: Floats
    rates: Floats
    """With an architecture: each site's rates, and then the latest inputs, newest first."""
    outputs: Floats
    sources: Floats
    drive: Floats
    """After a step it holds each unit's activation, before the leak."""
    architecture: Architecture
    """None for a single layer of tanh units whose rates are the features. Compiled code cannot
    test for that, so each kernel serves one of the two cases."""

    @property
    def sites(self) -> int:
        return len(self.architecture.taps) if self.architecture else 1
