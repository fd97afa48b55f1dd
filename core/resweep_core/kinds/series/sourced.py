"""Series kinds whose columns come from `data`: a user's dataset or a built-in system."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Annotated, NamedTuple

from pydantic import BeforeValidator, Field

from resweep_core.arrays import Floats
from resweep_core.datasets.dataset import Categories, Dataset, source_columns
from resweep_core.datasets.systems import flow_of
from resweep_core.errors import InputError
from resweep_core.io.source import DataSource
from resweep_core.io.table import Tables
from resweep_core.kinds.series.experiment import SeriesExperiment
from resweep_core.randomness import TrialSeed

Columns = Annotated[
    tuple[int | str, ...],
    Field(min_length=1, max_length=10_000),
    BeforeValidator(lambda value: (value,) if isinstance(value, int | str) else value),
]


class Chosen(NamedTuple):
    names: tuple[str, ...]
    """A text input has an indicator here for each of its `categories`."""
    dataset: Dataset | None = None
    notes: tuple[str, ...] = ()
    categories: Categories = MappingProxyType({})


class SourcedExperiment(SeriesExperiment):
    data: DataSource

    @property
    def source(self) -> DataSource:
        return self.data

    def implied_fields(self, tables: Tables) -> dict[str, object]:
        return super().implied_fields(tables) | self._implied_data_fields(tables)

    def _implied_data_fields(self, tables: Tables) -> dict[str, object]:
        if self.data.system:
            return {"data.dt": self.data.dt_in_use}
        dataset = self.data_schema(tables).dataset
        return {"data.series": dataset.series_name} if dataset else {}

    def choose(self, tables: Tables, field: str, taken: Sequence[str] = ()) -> Chosen:
        """Choose the columns that a field names, or else the default ones that are not taken."""
        columns = getattr(self, field)
        chosen = self._choose(tables, columns, field)
        names = tuple(name for name in chosen.names if name not in taken)
        if not names or (columns and names != chosen.names):
            raise InputError(f"needs columns other than {', '.join(taken)}", field)
        return chosen._replace(names=names)

    def _choose(self, tables: Tables, columns: Sequence[int | str] | None, field: str) -> Chosen:
        if self.data.system is None:
            selection = self.data.select(tables, columns, field)
            return Chosen(selection.names, selection, selection.notes, selection.categories)
        variables = flow_of(self.data.system).variables
        known: dict[int | str, str] = {name: name for name in variables}
        known.update(enumerate(variables))
        for column in columns or ():
            if column not in known:
                raise InputError(
                    f"{self.data.system} has no {column!r}: {', '.join(variables)}", field
                )
        return Chosen(tuple(known[column] for column in columns) if columns else variables)

    def values(
        self, names: Sequence[str], seed: TrialSeed, tables: Tables, stream: str, steps: int
    ) -> Floats:
        """Those columns of the whole dataset, or of `steps` samples of the system."""
        if self.data.system is None:
            categories = self.data_schema(tables).categories
            return self.data.select(tables, source_columns(names, categories), "inputs").values
        system = flow_of(self.data.system)
        samples = system.sample(seed.stream(stream), steps, self.data.dt_in_use)
        return samples[:, [system.variables.index(name) for name in names]]
