"""The base of every part of a spec."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """Immutable, finite, and strict about names. A docstring under a field is its reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )
