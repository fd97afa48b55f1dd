"""The base class of every part of a spec."""

from collections.abc import Hashable
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

_PLAIN = frozenset({bool, int, float, str, tuple, type(None)})


class Section(BaseModel):
    """Immutable settings that refuse unknown names. Field docstrings appear in the docs."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    scale_fields: ClassVar[frozenset[str]] = frozenset()
    """Numeric fields whose magnitude, while above 0, changes only a trial's results: not its cost,
    the shape of its arrays, or which other fields apply. All other fields are structural.
    """

    def structure(self) -> Hashable:
        """Return a key that is equal for settings that differ only in the size of their scales."""
        values = vars(self).copy()
        for name in self.scale_fields:
            values[name] = values[name] and True
        return tuple([v if type(v) in _PLAIN else _structure_of(v) for v in values.values()])


def _structure_of(value: Hashable) -> Hashable:
    # This is several times faster than isinstance on a pydantic model.
    return value.structure() if hasattr(value, "structure") else value
