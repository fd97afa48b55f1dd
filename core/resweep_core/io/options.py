"""The options for reading a user's file."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator

from resweep_core.datasets.splits import HoldOut
from resweep_core.errors import InputError
from resweep_core.section import Section


class FileOptions(Section):
    """How the bytes of a file become a table."""

    sheet: int | str | None = None
    """A workbook's sheet, by name or by position from 0. By default, the first that is neither
    hidden nor empty."""
    encoding: str | None = Field(None, min_length=1, max_length=40)
    """The encoding of text, such as `cp1252` or `utf-16`. By default UTF-8."""
    separator: str | None = Field(None, pattern=r"^([\t -!#-~]|tab|\\t)$")
    """The character between cells, or `tab`. A space stands for any run of spaces."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    date_format: str | None = Field(None, pattern="%", max_length=100)
    """How dates are written, such as `%d/%m/%Y %H:%M`."""

    @classmethod
    def among(cls, fields: Mapping[str, Any]) -> Self:
        """Take these options from among other fields, skipping any None. Raises InputError."""
        try:
            return cls(
                **{name: fields[name] for name in cls.model_fields if fields.get(name) is not None}
            )
        except ValidationError as error:
            fault = error.errors()[0]
            raise InputError(fault["msg"], str(fault["loc"][0])) from None

    def for_file(self) -> dict[str, Any]:
        """Return the file options that are set."""
        return self.model_dump(include=set(FileOptions.model_fields), exclude_none=True)


class DataOptions(FileOptions):
    """How a table becomes a dataset."""

    missing: tuple[float | str, ...] = Field((), max_length=100)
    """Values that mark missing data, such as -200. `text` marks every cell that is not a number."""
    real: tuple[float, ...] = Field((), max_length=100)
    """Values that look like such markers but are measurements."""
    time: int | str | None = None
    """The column of times, or `none` to keep the file's order. By default, a column of dates."""
    series: int | str | None = None
    """The column that names each row's series. By default `unique_id`, if there is one."""
    hold_out: HoldOut = "time"
    """What validation and test data are: the latest steps of each series, or the last series."""

    @field_validator("missing", "real", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return (value,) if isinstance(value, int | float | str) else value


def is_file_order(time: int | str | None) -> bool:
    """Whether the option `time` is `none`, which keeps the rows in the file's order."""
    return isinstance(time, str) and time.casefold() == "none"


NO_OPTIONS = DataOptions()
