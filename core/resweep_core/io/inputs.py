"""Reading new data in the same way as a model's training data."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np

from resweep_core.datasets.calendar import Calendar, as_times, format_times, seconds_of
from resweep_core.datasets.dataset import Categories, Dataset, source_columns
from resweep_core.errors import InputError
from resweep_core.io.markers import Declared, is_marker
from resweep_core.io.options import DataOptions
from resweep_core.io.selection import select
from resweep_core.io.table import Table


class Reader(NamedTuple):
    """What a model remembers of how its training data was read."""

    options: DataOptions
    categories: Categories
    calendar: Calendar | None

    @classmethod
    def of(cls, about: dict[str, Any]) -> Self:
        """Make the reader that a model's `about` describes."""
        markers = {name: about[name] for name in ("missing", "real")}
        categories = {name: tuple(each) for name, each in about.get("categories", {}).items()}
        calendar = Calendar.from_json(about["timing"]) if about.get("timing") else None
        return cls(DataOptions(**about.get("reading", {}) | markers), categories, calendar)

    def read(self, data: object, names: Sequence[str]) -> Dataset:
        """Read the columns `names`, which may be indicators, from a path, frame, table or array.

        The result has one or many series. It has the model's calendar if both have dates, and
        otherwise none. An array is one series, with its rows and columns as they stand.
        """
        is_frame = hasattr(data, "iloc") or hasattr(data, "__arrow_c_stream__")
        if is_frame or isinstance(data, str | PathLike):
            data = self.table(data)
        if not isinstance(data, Table):
            return self._array(data, tuple(names))
        columns = source_columns(names, self.categories)
        # A file with only the needed columns and no header names them by position. Where the
        # model's own file had no header either, those positions are its names, in any order.
        positions = tuple(map(str, range(len(columns))))
        held = tuple(each.name for each in data.columns if not (each.in_seconds or each.is_index))
        wanted = positions if held == positions and set(columns) != set(positions) else columns
        categories = {
            found: self.categories[name]
            for found, name in zip(wanted, columns, strict=True)
            if name in self.categories
        }
        table = self._with_known_date_order(data)
        dataset = select(table, wanted, self.options_for(table), categories or None, self.calendar)
        return replace(dataset, names=tuple(names), calendar=self.calendar and dataset.calendar)

    def table(self, data: object) -> Table:
        """Read a path or a frame. A table is returned as it is."""
        from resweep_core.io.reading import read_data

        try:
            return data if isinstance(data, Table) else read_data(data, self.options)
        except InputError as error:
            if error.path == "sheet" or not self.options.for_file():
                raise
            # Newer data need not be saved in the way that the training file was.
            return read_data(data)

    def options_for(self, table: Table) -> DataOptions:
        """Drop the series and time options if the new data lacks those columns, as it may."""
        folded = [name.casefold() for name in (*table.names, "none")]
        lacking = [
            name
            for name in ("series", "time")
            if isinstance(column := getattr(self.options, name), str)
            and column.casefold() not in folded
        ]
        return self.options.model_copy(update=dict.fromkeys(lacking))

    def _with_known_date_order(self, table: Table) -> Table:
        """Use the training data's order of day and month, which a few rows seldom reveal."""
        known = ((self.calendar and self.calendar.style) or "").replace("%-", "%")[:5]
        for at, column in enumerate(table.columns):
            style = (column.style or "").replace("%-", "%")
            if (
                {known[:2], style[:2]} == {"%d", "%m"}
                and known[2:3] == style[2:3]
                and not column.zone
            ):
                import pandas as pd

                with suppress(ValueError):
                    texts = format_times(as_times(table.values[:, at]), "%Y-%d-%m %H:%M:%S.%f")
                    values = table.values.copy()
                    values[:, at] = seconds_of(pd.to_datetime(texts, format="ISO8601"))
                    table = replace(table, values=values)
        return table

    def _array(self, data: object, names: tuple[str, ...]) -> Dataset:
        try:
            values = np.array(data, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"must be a table of numbers ({error})") from None
        if values.ndim == 1 and len(names) == 1:
            values = values[:, None]
        if values.ndim != 2 or values.shape[1] != len(names):
            shape = f"[steps, {len(names)}] for {', '.join(names)}"
            raise InputError(f"must have the shape {shape}, not {list(values.shape)}")
        if np.isinf(values).any():
            raise InputError("holds an infinite value")
        values[is_marker(values, Declared.of(self.options.missing, ()).numbers)] = np.nan
        return Dataset(names, values)
