"""Files that say what their columns hold: .npy and Parquet."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.lib import format as npy

from resweep_core.data.arrow import (
    floats_of,
    seconds_of,
)
from resweep_core.data.building import NO_LINES, Parsed, build_table, numbers, table_from_array
from resweep_core.data.cells import parse_cells
from resweep_core.data.column import Column
from resweep_core.data.limits import MAX_FILE_BYTES, check_bytes, check_shape
from resweep_core.data.table import Table
from resweep_core.data.wording import quoted
from resweep_core.errors import InputError


def read_npy(content: bytes) -> Table:
    file = io.BytesIO(content)
    try:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    except (ValueError, SyntaxError) as error:
        raise InputError(f"the .npy file is damaged: {error}") from None
    fields = [dtype[name] for name in dtype.names or ()]
    if any(field.kind not in ("biufMU" if fields else "biuf") for field in fields or [dtype]):
        raise InputError(f"the array holds {dtype}, not real numbers. Save it as float")
    if not 1 <= len(shape) <= (1 if fields else 2):
        raise InputError(f"the array has shape {shape}; it must be (steps,) or (steps, columns)")
    check_shape(shape[0], shape[1] if len(shape) == 2 else max(1, len(fields)))
    if np.prod(shape) * dtype.itemsize > len(content) - file.tell():
        raise InputError(f"the .npy file is cut short: it lacks part of its {shape} values")
    array = np.load(io.BytesIO(content), allow_pickle=False)
    if dtype.names is None:
        return table_from_array(array)
    native = array.astype(dtype.newbyteorder("="))
    return build_table([_typed(name, pa.array(native[name])) for name in dtype.names])


def read_parquet(content: bytes) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups), "unpacked, the file")
        usable = [field.name for field in file.schema_arrow if _is_usable(field.type)]
        notes = [
            f"Skipped column {quoted(field.name)}, which holds {field.type}."
            for field in file.schema_arrow
            if not _is_usable(field.type)
        ]
        table = _unpack(content, file, usable)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged: {error}") from None
    columns = zip(table.column_names, table.columns, strict=True)
    return build_table(
        [_typed(name, cells.combine_chunks()) for name, cells in columns], notes=notes
    )


def _unpack(content: bytes, file: pq.ParquetFile, names: list[str]) -> pa.Table:
    """Read within the limit. Parquet stores recurring text once, and states only that size."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    texts = {field.name for field in file.schema_arrow if _is_text(field.type)}
    # Arrow cannot keep these encodings packed, so they are measured a few rows at a time.
    deltas = {
        chunk.path_in_schema
        for chunk in chunks
        if chunk.path_in_schema in texts and any("DELTA" in name for name in chunk.encodings)
    }
    size = 0
    if deltas:
        stored = sum(c.total_uncompressed_size for c in chunks if c.path_in_schema in deltas)
        for batch in file.iter_batches(
            max(8, MAX_FILE_BYTES // (stored + 1)), columns=list(deltas)
        ):
            size += batch.nbytes
            check_bytes(size, "unpacked, the file")
    packed = pq.ParquetFile(pa.BufferReader(content), read_dictionary=list(texts - deltas))
    table = packed.read(names, use_threads=False)
    for column in table.columns:
        if pa.types.is_dictionary(column.type) and _is_text(column.type):
            for piece in column.chunks:
                size += pc.sum(pc.binary_length(piece.dictionary).take(piece.indices)).as_py() or 0
    check_bytes(size, "unpacked, the file")
    return table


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
