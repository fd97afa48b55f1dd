"""Reading typed data: DataFrames, Arrow tables and arrays."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa

from resweep_core.datasets.calendar import seconds_of
from resweep_core.errors import InputError
from resweep_core.io.arrow import floats_of
from resweep_core.io.building import NO_LINES, Parsed, build_table, numbers
from resweep_core.io.case_tables import is_labelled_pair, long_columns
from resweep_core.io.cells import are_long_ids, as_text, parse_cells
from resweep_core.io.limits import check_shape
from resweep_core.io.options import FileOptions
from resweep_core.io.table import Column, Table
from resweep_core.wording import quoted

_INDEX = b"resweep.index"
_MIXED = ("mixed", "mixed-integer")


def as_arrow(data: Any) -> pa.Table:
    """Convert a frame or series of any library, an array, or cases `(X, y)` to an Arrow table."""
    try:
        if is_labelled_pair(data):
            return _from_pandas(pd.DataFrame(long_columns(*data)))
        if isinstance(data, pd.DataFrame | pd.Series):
            return _from_pandas(pd.DataFrame(data))
        if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
            cells = pa.chunked_array(
                data if hasattr(data, "__arrow_c_stream__") else [pa.array(data)]
            )
            if pa.types.is_struct(cells.type):
                return pa.table(
                    [*map(_decoded, cells.flatten())], [each.name for each in cells.type]
                )
            return pa.table([_decoded(cells)], [getattr(data, "name", "")])
        if hasattr(data, "toarray"):  # A sparse matrix of SciPy's.
            check_array(data.shape, data.dtype)
            return as_arrow(data.toarray())
        array = np.ma.filled(data.astype(float), np.nan) if np.ma.isMA(data) else np.asarray(data)
        if not array.shape:
            raise TypeError("it is not a table or an array. If it is lazy, collect it first")
        names = array.dtype.names or ()
        check_array(array.shape, array.dtype)
        columns = [array[name] for name in names] or list(np.atleast_2d(array.T))
        # Arrow takes only some of numpy's units of time and widths of number.
        dtypes = {"M": "M8[us]", "U": "U"}
        cells = [each.astype(each.dtype.newbyteorder("=")) for each in columns]
        cells = [pa.array(each.astype(dtypes.get(each.dtype.kind, "f8"))) for each in cells]
        return pa.table(cells, list(names) or [""] * len(cells))
    except InputError:
        raise
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise InputError(f"cannot read this {type(data).__name__}: {error}") from error


def check_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    fields = [dtype[name] for name in dtype.names or ()]
    if any(field.kind not in ("biufMU" if fields else "biuf") for field in fields or [dtype]):
        raise InputError(f"the array holds {dtype}, not real numbers. Save it as float")
    if not 1 <= len(shape) <= (1 if fields else 2) or min(shape) < 0:
        raise InputError(f"the array has shape {shape}; it must be (steps,) or (steps, columns)")
    check_shape(shape[0], shape[1] if len(shape) == 2 else max(1, len(fields)))


def _decoded(column: pa.ChunkedArray) -> pa.Array:
    """Return one array without dictionaries or string views, which many Arrow functions refuse."""
    cells = column.combine_chunks()
    if pa.types.is_dictionary(cells.type):
        return _decoded(pa.chunked_array([cells.dictionary])).take(cells.indices)
    return cells.cast(pa.large_string()) if is_text(cells.type) else cells


def _from_pandas(frame: pd.DataFrame) -> pa.Table:
    """Convert a DataFrame, with its index as columns: any dates first, and other levels last."""
    table = pa.table(
        [_from_series(cells) for _, cells in frame.items()], list(map(str, frame.columns))
    )
    for level in map(frame.index.get_level_values, range(frame.index.nlevels)):
        is_dated = isinstance(level, pd.DatetimeIndex)
        is_unnamed = level.name is None and frame.index.nlevels == 1
        if level.name in frame or (is_unnamed and pd.api.types.is_numeric_dtype(level)):
            continue
        cells = pa.array(level.array)
        name = str(level.name or ("time" if level.dtype.kind in "mM" else "index"))
        field = pa.field(name, cells.type, metadata={_INDEX: b"1"})
        table = table.add_column(0 if is_dated else table.num_columns, field, cells)
    return table


def _from_series(cells: "pd.Series[Any]") -> pa.Array:
    # Arrow takes neither sparse columns nor another machine's byte order, as FITS files have.
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = pd.Series(cells.to_numpy())
    if isinstance(cells.dtype, np.dtype) and not cells.dtype.isnative:
        cells = cells.astype(cells.dtype.newbyteorder("="))
    # A column that mixes numbers and words is read as a file's would be.
    if pd.api.types.infer_dtype(cells) in _MIXED and not cells.map(pd.api.types.is_list_like).any():
        cells = cells.astype("string")
    return pa.array(cells)


def read_arrow(table: pa.Table, options: FileOptions, skipped: Sequence[pa.Field] = ()) -> Table:
    """Read the columns of numbers, times and text. `skipped` lists those already left out."""
    check_shape(table.num_rows, table.num_columns)
    parsed, skipped = [], [*skipped, *(each for each in table.schema if not is_usable(each.type))]
    for field, cells in zip(table.schema, table.columns, strict=True):
        if is_usable(field.type):
            entry = _typed(field, _decoded(cells), options)
            column = replace(entry.column, is_index=_INDEX in (field.metadata or {}))
            parsed.append(entry._replace(column=column))
    notes = [f"Skipped column {quoted(each.name)}, which holds {each.type}." for each in skipped]
    return build_table(parsed, notes=notes)


def is_text(arrow_type: pa.DataType) -> bool:
    return getattr(arrow_type, "value_type", arrow_type) in (
        pa.string(),
        pa.large_string(),
        pa.string_view(),
    ) and not pa.types.is_nested(arrow_type)


def is_usable(arrow_type: pa.DataType) -> bool:
    arrow_type = (
        arrow_type.value_type
        if pa.types.is_dictionary(arrow_type)
        else getattr(arrow_type, "storage_type", arrow_type)
    )
    return bool(
        pa.types.is_primitive(arrow_type) or pa.types.is_decimal(arrow_type) or is_text(arrow_type)
    )


def _typed(field: pa.Field, cells: pa.Array, options: FileOptions) -> Parsed:
    name, metadata = field.name, field.metadata or {}
    arrow_type = cells.type
    if is_text(arrow_type):
        return parse_cells([name], [cells], NO_LINES, options, is_typed=True)[0]
    # Arrow knows pandas' periods as a type only once pandas has converted one.
    period = (
        json.loads(metadata.get(b"ARROW:extension:metadata") or "{}")
        if metadata.get(b"ARROW:extension:name") == b"pandas.period"
        else {}
    )
    cells = getattr(cells, "storage", cells)
    if freq := getattr(arrow_type, "freq", period.get("freq")):
        ordinals = cells.fill_null(np.iinfo(np.int64).min).to_numpy()
        starts = pd.PeriodIndex.from_ordinals(ordinals, freq=freq).to_timestamp()
        style = {"M": "%Y-%m", "Q-DEC": "%YQ%q", "Y-DEC": "%Y"}.get(freq)
        return Parsed(Column(name, "date", in_seconds=True, style=style), seconds_of(starts))
    if pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type):
        zone = getattr(arrow_type, "tz", None)
        if (
            zone
            and not re.fullmatch(r"[-+][01]\d:[0-5]\d", zone)
            and zone not in available_timezones()
        ):
            raise InputError(f"column {quoted(name)} has the unknown time zone {quoted(zone)}")
        seconds = seconds_of(
            cells.cast(pa.timestamp("us", zone), safe=False).cast(pa.timestamp("us"))
        )
        return Parsed(Column(name, "date", in_seconds=True, zone=zone), seconds)
    if pa.types.is_time(arrow_type) or pa.types.is_duration(arrow_type):
        unit = pa.time64("us") if pa.types.is_time(arrow_type) else pa.duration("us")
        seconds = floats_of(cells.cast(unit, safe=False).cast(pa.int64())) / 1e6
        if pa.types.is_duration(arrow_type):
            return numbers(name, seconds)
        return Parsed(Column(name, "date", time_of_day=True), seconds)
    if pa.types.is_integer(arrow_type) and are_long_ids(cells):
        return as_text(name, cells.cast(pa.string()))
    return numbers(name, floats_of(cells))
