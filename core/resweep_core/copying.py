"""Shallow copies with changes, for objects that are made once for each trial."""

from typing import TypeVar

_Object = TypeVar("_Object")


def copy_with(original: _Object, **changes: object) -> _Object:
    """Copy an object's attributes, cached ones too. It is several times as fast as `copy.copy`."""
    copy = object.__new__(type(original))
    copy.__dict__ = vars(original) | changes
    return copy
