"""The `data` section of an experiment."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from resweep_core.datasets.dataset import Dataset
from resweep_core.datasets.systems import SYSTEMS, flow_of
from resweep_core.errors import InputError
from resweep_core.io.options import NO_OPTIONS, DataOptions, FileOptions, is_file_order
from resweep_core.io.selection import select
from resweep_core.io.table import Table, Tables
from resweep_core.registry import NameIn

SystemName = Annotated[str, NameIn(SYSTEMS, lambda system: system.flow)]


class DataSource(DataOptions):
    """Where a series comes from: exactly one of `system`, `dataset` and `file`."""

    system: SystemName | None = None
    """A built-in system, or one that a plugin registers."""
    dataset: str | None = Field(None, min_length=1)
    """The id of an uploaded dataset."""
    file: str | None = Field(None, min_length=1)
    """A file that the command line or the Python client uploads. The server never opens it."""
    dt: float | None = Field(None, gt=0)
    """The time between two steps. By default a system's usual step, and 1 for a file."""
    lyapunov: float | None = Field(None, gt=0)
    """A file's largest Lyapunov exponent per unit of time, for `valid_time` in Lyapunov times."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if sum(origin is not None for origin in (self.system, self.dataset, self.file)) != 1:
            raise ValueError("give exactly one of system, dataset and file")
        for name, default in (*NO_OPTIONS, ("lyapunov", None)) if self.system else ():
            if getattr(self, name) != default:
                raise ValueError(f"{name} describes a file, not a built-in system")
        return self

    @property
    def dt_in_use(self) -> float:
        return self.dt or (flow_of(self.system).default_dt if self.system else 1.0)

    @property
    def lyapunov_in_use(self) -> float | None:
        return flow_of(self.system).lyapunov if self.system else self.lyapunov

    def time_name(self, table: Table) -> int | str | None:
        """Return `time` with its column named, since other files may have other positions."""
        if self.time is None or is_file_order(self.time):
            return self.time
        return table.names[table.find(self.time)]

    def select(
        self, tables: Tables, columns: Sequence[int | str] | None, field: str = ""
    ) -> Dataset:
        """Select the columns that the spec names in `field`. Only inputs may hold text."""
        table = uploaded(tables, self.dataset, self, "data")
        try:
            return select(table, columns, self, {} if field in ("inputs", "known") else None)
        except InputError as error:
            raise InputError(error.message, f"data.{error.path}" if error.path else field) from None


def uploaded(tables: Tables, dataset: str | None, options: FileOptions, section: str) -> Table:
    """Return the table that a section of a spec names, if it was read with the same options."""
    if dataset is None:
        message = f"upload the file, and give its id as {section}.dataset"
        raise InputError(message, f"{section}.file")
    if dataset not in tables:
        raise InputError(f"there is no dataset {dataset!r}", f"{section}.dataset")
    for name, value in options.for_file().items():
        if str(tables[dataset].options.get(name)) != str(value):
            message = f"the dataset was read without it. Upload the file with ?{name}={value}"
            raise InputError(message, f"{section}.{name}")
    return tables[dataset]
