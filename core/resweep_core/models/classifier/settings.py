"""The settings of a classifier's reservoir."""

from typing import Literal

from pydantic import Field

from resweep_core.section import Section

RING_UNITS = 64
Pooling = Literal["share", "max", "place"]

MAX_DUAL_CASES = 2000
"""Up to this many cases, ridge is solved in the dual form. With more, it uses a Gram matrix."""


class RingBank(Section):
    """A bank of dilated ring reservoirs, whose states are pooled over each case."""

    units: int | None = Field(None, ge=1, le=65_536)
    """The units of all rings, rounded up to rings of 64. By default 6,144 for up to 1,000
    training cases, 3,072 for up to 2,000, and 768 for more."""
    spectral_radius: float = Field(0.85, ge=0, le=10)
    """The weight from each unit to the next."""
    input_scale: float = Field(0.3, ge=1e-6, le=100)
    """The standard deviation of a unit's input. States are clipped to ±1."""
    dilation: float = Field(0.15, ge=0, le=1)
    """The largest delay between two units, as a share of the median case's length."""
    scaling: Literal["channel", "case"] = "channel"
    """Standardise each channel over all training cases, or within each case, which hides the
    case's level and amplitude."""
    pooling: tuple[Pooling, ...] = Field(("share", "max", "place"), min_length=1, max_length=3)
    """What is kept of each unit: the share of steps at which it is above its threshold, its largest
    state, and the mean place in the case of those steps."""

    def units_for(self, training_cases: int) -> int:
        usual = (
            6144 if training_cases <= 1000 else 3072 if training_cases <= MAX_DUAL_CASES else 768
        )
        return -(-(self.units or usual) // RING_UNITS) * RING_UNITS
