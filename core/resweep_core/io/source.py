"""The `data` section of an experiment."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, field_validator, model_validator

from resweep_core.datasets.systems import SYSTEMS
from resweep_core.errors import InputError
from resweep_core.io.selection import Selection, select
from resweep_core.io.table import Tables
from resweep_core.section import Section

if TYPE_CHECKING:
    SystemName = str
else:
    SystemName = Literal[*(name for name, system in SYSTEMS.items() if system.flow)]


class DataSource(Section):
    """Where a series comes from: exactly one of `system`, `dataset` and `file`."""

    system: SystemName | None = None
    """A built-in system."""
    dt: float | None = Field(None, gt=0)
    """The time between two samples of a `system`. Absent: the system's usual step."""
    dataset: str | None = Field(None, min_length=1)
    """The id of an uploaded dataset."""
    file: str | None = Field(None, min_length=1)
    """A file that the command line or the Python client uploads. The server never opens it."""
    missing: tuple[float | str, ...] = Field((), max_length=100)
    """Markers of a missing value, such as -200. `text` stands for every cell that is no number."""
    real: tuple[float, ...] = Field((), max_length=100)
    """Values that look like such markers but are measurements."""
    series: int | str | None = None
    """A column that tells separate recordings apart."""

    @field_validator("missing", "real", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return (value,) if isinstance(value, int | float | str) else value

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.system, self.dataset, self.file)) != 1:
            raise ValueError("give exactly one of system, dataset and file")
        if self.system is None and self.dt is not None:
            raise ValueError("dt is the step of a built-in system; a file has its own")
        if self.system is not None and (self.missing or self.real or self.series is not None):
            raise ValueError("missing, real and series describe a file, not a built-in system")
        return self

    def select(
        self, tables: Tables, columns: Sequence[int | str] | None, field: str = ""
    ) -> Selection:
        """Those columns of the dataset. `field` is where the spec names them, for errors."""
        if self.dataset is None:
            raise InputError("upload the file, and give its id as data.dataset", "data.file")
        if self.dataset not in tables:
            raise InputError(f"there is no dataset {self.dataset!r}", "data.dataset")
        try:
            return select(tables[self.dataset], columns, self.missing, self.series, self.real)
        except InputError as error:
            raise InputError(error.message, f"data.{error.path}" if error.path else field) from None
