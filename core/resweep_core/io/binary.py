"""Files that say what their columns hold: .npy and Parquet."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.lib import format as npy
from numpy.typing import NDArray

from resweep_core.errors import InputError
from resweep_core.io.arrow import floats_of, seconds_of
from resweep_core.io.building import NO_LINES, Parsed, build_table, numbers, table_from_array
from resweep_core.io.cells import parse_cells
from resweep_core.io.column import Column
from resweep_core.io.limits import MAX_COLUMNS, MAX_FILE_BYTES, check_bytes, check_shape
from resweep_core.io.table import Table
from resweep_core.wording import quoted

_MAX_HEADER_BYTES = 200 * MAX_COLUMNS
# Parquet's oldest timestamps reach beyond the 584 years that nanoseconds can count.
_PARQUET_OPTIONS = {"page_checksum_verification": True, "coerce_int96_timestamp_unit": "us"}


def read_npy(content: bytes) -> Table:
    file = io.BytesIO(content)
    # numpy hands the header to Python's own parser, which raises errors of many kinds.
    with _as_damage(".npy", Exception):
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file, max_header_size=_MAX_HEADER_BYTES)
    fields = [dtype[name] for name in dtype.names or ()]
    if any(field.kind not in ("biufMU" if fields else "biuf") for field in fields or [dtype]):
        raise InputError(f"the array holds {dtype}, not real numbers. Save it as float")
    if not 1 <= len(shape) <= (1 if fields else 2) or min(shape) < 0:
        raise InputError(f"the array has shape {shape}; it must be (steps,) or (steps, columns)")
    check_shape(shape[0], shape[1] if len(shape) == 2 else max(1, len(fields)))
    if np.prod(shape) * dtype.itemsize > len(content) - file.tell():
        raise InputError(f"the .npy file is cut short: it lacks part of its {shape} values")
    with _as_damage(".npy", Exception):
        array = np.load(io.BytesIO(content), allow_pickle=False, max_header_size=_MAX_HEADER_BYTES)
        # Only here are the names of a version 3 file read as UTF-8.
        columns = {name: _cells_of(array[name]) for name in array.dtype.names or ()}
        "".join(columns).encode()  # A name must be text that can be stored.
    if not columns:
        return table_from_array(array)
    return build_table([_typed(name, cells) for name, cells in columns.items()])


def _cells_of(field: NDArray[Any]) -> pa.Array:
    """Arrow takes only some of numpy's units of time and widths of number."""
    held = {"M": "datetime64[us]", "U": f"U{field.itemsize // 4}"}.get(field.dtype.kind, "float64")
    return pa.array(field.astype(held))


def read_parquet(content: bytes) -> Table:
    with _as_damage("Parquet", pa.ArrowException, OSError, UnicodeError):
        file = pq.ParquetFile(pa.BufferReader(content), **_PARQUET_OPTIONS)
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups), "unpacked, the file")
        notes = [
            f"Skipped column {quoted(field.name)}, which holds {field.type}."
            for field in file.schema_arrow
            if not _is_usable(field.type)
        ]
        table = _unpack(content, file)
        table.validate(full=True)  # Arrow takes a file's word that its text is UTF-8.
    columns = zip(table.column_names, table.columns, strict=True)
    return build_table(
        [_typed(name, cells.combine_chunks()) for name, cells in columns], notes=notes
    )


@contextmanager
def _as_damage(format_name: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"the {format_name} file is damaged: {cause}") from None


def _unpack(content: bytes, file: pq.ParquetFile) -> pa.Table:
    """Read within the limit. Parquet stores recurring text once, and states only that size."""
    usable = _usable_columns(file)
    texts = {index for index, held in usable.items() if _is_text(held)}
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = [(index, group.column(index)) for group in groups for index in texts]
    # Arrow cannot keep these encodings packed, so they are measured a few rows at a time.
    deltas = {index for index, chunk in chunks if any("DELTA" in name for name in chunk.encodings)}
    size = 0
    if deltas:
        stored = sum(chunk.total_uncompressed_size for index, chunk in chunks if index in deltas)
        rows = max(8, MAX_FILE_BYTES // (stored + 1))
        for batch in file.reader.iter_batches(rows, range(file.num_row_groups), list(deltas)):
            size += batch.nbytes
            check_bytes(size, "unpacked, the file")
    packed = pq.ParquetFile(
        pa.BufferReader(content), read_dictionary=list(texts - deltas), **_PARQUET_OPTIONS
    )
    table = packed.reader.read_all(list(usable), use_threads=False)
    for column in table.columns:
        if pa.types.is_dictionary(column.type) and _is_text(column.type):
            for piece in column.chunks:
                size += pc.sum(pc.binary_length(piece.dictionary).take(piece.indices)).as_py() or 0
    check_bytes(size, "unpacked, the file")
    return table


def _usable_columns(file: pq.ParquetFile) -> dict[int, pa.DataType]:
    """By position among the stored columns: a name such as `a.b` may also mean a part of `a`."""
    usable, index = {}, 0
    for field in file.schema_arrow:
        if _is_usable(field.type):
            usable[index] = field.type
        index += _stored_columns(field.type)
    return usable


def _stored_columns(held: pa.DataType) -> int:
    held = getattr(held, "storage_type", held)
    return sum(_stored_columns(held.field(part).type) for part in range(held.num_fields)) or 1


def _is_text(held: pa.DataType) -> bool:
    if pa.types.is_dictionary(held):
        return _is_text(held.value_type)
    return held in (pa.string(), pa.large_string(), pa.string_view())


def _is_usable(held: pa.DataType) -> bool:
    plain = pa.types.is_primitive(held) or pa.types.is_decimal(held)
    return bool(plain or _is_text(held))


def _typed(name: str, cells: pa.Array) -> Parsed:
    """A column whose file says what it holds."""
    held = cells.type
    if _is_text(held):
        return parse_cells([name], [cells.cast(pa.string())], NO_LINES)[0]
    if pa.types.is_timestamp(held) or pa.types.is_date(held):
        return Parsed(Column(name, "date", in_seconds=True), seconds_of(cells))
    if pa.types.is_time(held) or pa.types.is_duration(held):
        unit = pa.time64("us") if pa.types.is_time(held) else pa.duration("us")
        seconds = seconds_of(cells.cast(unit, safe=False).cast(pa.int64()))
        if pa.types.is_duration(held):
            return numbers(name, seconds)
        return Parsed(Column(name, "date", time_of_day=True), seconds)
    return numbers(name, floats_of(cells))
