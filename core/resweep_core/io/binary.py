"""Reading .npy and Parquet files, within the limits on size."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.lib import format as npy

from resweep_core.errors import InputError
from resweep_core.io.frames import as_arrow, check_array, is_text, is_usable, read_arrow
from resweep_core.io.limits import MAX_COLUMNS, MAX_FILE_BYTES, check_bytes, check_shape
from resweep_core.io.options import FileOptions
from resweep_core.io.table import Table

_MAX_HEADER_BYTES = 200 * MAX_COLUMNS
# Parquet's oldest timestamps reach beyond the 584 years that nanoseconds can count.
_PARQUET_OPTIONS = {"page_checksum_verification": True, "coerce_int96_timestamp_unit": "us"}


def read_npy(content: bytes, options: FileOptions) -> Table:
    file = io.BytesIO(content)
    # numpy hands the header to Python's own parser, which raises errors of many kinds.
    with reporting_damage(".npy", Exception):
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file, max_header_size=_MAX_HEADER_BYTES)
    check_array(shape, dtype)
    if np.prod(shape) * dtype.itemsize > len(content) - file.tell():
        raise InputError(f"the .npy file is cut short: it lacks part of its {shape} values")
    with reporting_damage(".npy", Exception):
        array = np.load(io.BytesIO(content), allow_pickle=False, max_header_size=_MAX_HEADER_BYTES)
    return read_arrow(as_arrow(array), options)


def read_parquet(content: bytes, options: FileOptions) -> Table:
    with reporting_damage("Parquet", pa.ArrowException, OSError, UnicodeError):
        file = pq.ParquetFile(pa.BufferReader(content), **_PARQUET_OPTIONS)
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups), "unpacked, the file")
        table = _unpack(content, file)
        table.validate(full=True)  # Arrow does not check that a file's text is UTF-8.
    skipped = [field for field in file.schema_arrow if not is_usable(field.type)]
    return read_arrow(table, options, skipped)


def parquet_content(data: object) -> bytes:
    """Write a frame or an array so that `read_parquet` gives the table that it stands for."""
    buffer = io.BytesIO()
    try:
        pq.write_table(as_arrow(data), buffer)
    except pa.ArrowException as error:
        raise InputError(f"cannot send this {type(data).__name__}: {error}") from error
    return buffer.getvalue()


@contextmanager
def reporting_damage(format_name: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"the {format_name} file is damaged: {cause}") from None


def _unpack(content: bytes, file: pq.ParquetFile) -> pa.Table:
    """Read the usable columns, checking the unpacked size of dictionary-encoded text too."""
    usable = _usable_columns(file)
    texts = {index for index, arrow_type in usable.items() if is_text(arrow_type)}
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
        if pa.types.is_dictionary(column.type) and is_text(column.type):
            for piece in column.chunks:
                size += pc.sum(pc.binary_length(piece.dictionary).take(piece.indices)).as_py() or 0
    check_bytes(size, "unpacked, the file")
    return table


def _usable_columns(file: pq.ParquetFile) -> dict[int, pa.DataType]:
    """Map the usable columns' positions to their types, since a name like `a.b` is ambiguous."""
    usable, index = {}, 0
    for field in file.schema_arrow:
        if is_usable(field.type):
            usable[index] = field.type
        index += _stored_columns(field.type)
    return usable


def _stored_columns(arrow_type: pa.DataType) -> int:
    arrow_type = getattr(arrow_type, "storage_type", arrow_type)
    return (
        sum(_stored_columns(arrow_type.field(part).type) for part in range(arrow_type.num_fields))
        or 1
    )
