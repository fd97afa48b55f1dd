"""A model's inputs, from whatever a user gives it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from resweep_core.arrays import Floats
from resweep_core.datasets.calendar import Calendar
from resweep_core.errors import InputError
from resweep_core.io.alignment import NewSeries, recordings
from resweep_core.io.frames import content_of
from resweep_core.io.markers import Declared, among
from resweep_core.io.selection import Selection, select
from resweep_core.io.table import Table


class Reader(NamedTuple):
    """Reads new data as the training data was read."""

    names: tuple[str, ...]
    missing: Sequence[float | str]
    real: Sequence[float]
    calendar: Calendar | None

    def read(self, data: object) -> NewSeries:
        """One recording, with NaN where a value is missing. An array keeps its rows and order."""
        if isinstance(data, str | PathLike) or hasattr(data, "iloc"):
            from resweep_core.io.reading import read_file, read_table

            if isinstance(data, str | PathLike):
                data = read_file(Path(data).expanduser())
            else:
                data = read_table(content_of(data))
        if not isinstance(data, Table):
            return NewSeries(self._array(data), None)
        selection = self.select(data)
        return recordings(data, selection, self.calendar)[0]._replace(notes=selection.notes)

    def select(self, table: Table, series: int | str | None = None) -> Selection:
        # A file with only the needed columns and no header names them by position. Where the
        # model's own file had no header either, those positions are its names, in any order.
        positions = tuple(map(str, range(len(self.names))))
        is_bare = tuple(each.name for each in table.columns if not each.in_seconds) == positions
        wanted = positions if is_bare and set(self.names) != set(positions) else self.names
        return select(table, wanted, self.missing, series, self.real)

    def _array(self, data: object) -> Floats:
        try:
            values = np.array(data, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"must be a table of numbers ({error})") from None
        if values.ndim == 1 and len(self.names) == 1:
            values = values[:, None]
        if values.ndim != 2 or values.shape[1] != len(self.names):
            shape = f"[steps, {len(self.names)}] for {', '.join(self.names)}"
            raise InputError(f"must have the shape {shape}, not {list(values.shape)}")
        if np.isinf(values).any():
            raise InputError("holds an infinite value")
        values[among(values, Declared.of(self.missing, ()).numbers)] = np.nan
        return values
