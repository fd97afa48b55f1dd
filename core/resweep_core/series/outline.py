"""What a kind tells the shared machinery about its series."""

from typing import NamedTuple

from resweep_core.data.source import DataSource


class Outline(NamedTuple):
    """Known without generating or preparing any data."""

    input_names: tuple[str, ...]
    target_names: tuple[str, ...]
    lengths: tuple[int, ...] | None = None
    """Of a user's recordings; None where data is generated."""
    horizon: int = 0
    """Above 0, the first inputs are the targets themselves, this many steps earlier."""
    memory: int = 0
    """Rows at the start of a recording that can have no target; they add to the washout."""
    free_run: int = 0
    time_per_step: float = 1.0
    """In the unit of `valid_time`."""
    source: DataSource | None = None
    notes: tuple[str, ...] = ()
