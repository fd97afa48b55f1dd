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
    """The numeric fields in which the trials of one batch may differ. While such a field is above
    0, it must not affect the cost, the shapes of arrays, or which other fields apply.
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
