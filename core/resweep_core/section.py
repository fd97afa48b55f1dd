"""The base class of every part of a spec."""

from collections.abc import Collection, Hashable
from typing import Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import PydanticKnownError


class Section(BaseModel):
    """Immutable settings that refuse unknown names. A docstring under a field is its reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    scale_fields: ClassVar[frozenset[str]] = frozenset()
    """Numbers whose size, while above 0, changes a trial's results and nothing else: not its
    cost, the shape of its arrays, or which other fields apply. All other fields are structural."""

    def structure(self) -> Hashable:
        """Return a key that is equal for settings that differ only in the size of their scales."""
        scales = self.scale_fields
        return tuple(
            [
                (value and True) if name in scales else _structure_of(value)
                for name, value in vars(self).items()
            ]
        )


def _structure_of(value: Hashable) -> Hashable:
    # This is several times faster than isinstance on a pydantic model.
    return value.structure() if hasattr(value, "structure") else value


def name_in(names: Collection[str]) -> tuple[Any, Any]:
    """Annotate a text field like a `Literal` of names that are looked up on each use."""

    def check(name: str) -> str:
        if name not in names:
            raise PydanticKnownError("literal_error", {"expected": ", ".join(map(repr, names))})
        return name

    return AfterValidator(check), Field(json_schema_extra=lambda s: s.update(enum=list(names)))
