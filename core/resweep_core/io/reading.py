"""Reading a user's file or frame into a table."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.lib.format import MAGIC_PREFIX

from resweep_core.errors import InputError
from resweep_core.io.archives import is_workbook, sheet_as_text, unpacked
from resweep_core.io.binary import read_npy, read_parquet
from resweep_core.io.case_tables import is_ts, read_ts
from resweep_core.io.delimited import read_delimited
from resweep_core.io.frames import as_arrow, read_arrow
from resweep_core.io.limits import check_bytes
from resweep_core.io.options import NO_OPTIONS, FileOptions
from resweep_core.io.table import Table

_OTHER_FORMATS = {b"\x89HDF": "HDF5", b"MATLAB": "a MATLAB file", b"ARROW1": "a Feather file"}


def read_data(data: object, options: FileOptions = NO_OPTIONS) -> Table:
    """Read a path, a file's content, a frame or an array. Raises InputError."""
    if isinstance(data, bytes):
        return read_table(data, options)
    if not isinstance(data, str | PathLike):
        return _with_options(read_arrow(as_arrow(data), options), options)
    path = Path(data).expanduser()
    try:
        check_bytes(path.stat().st_size)
        return read_table(path.read_bytes(), options)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error.message}", error.path) from None


@np.errstate(over="ignore", invalid="ignore")
def read_table(content: bytes, options: FileOptions = NO_OPTIONS) -> Table:
    """Read the content of a file, whose first bytes tell its format. Raises InputError."""
    check_bytes(len(content))
    content = unpacked(content)
    for magic, name in _OTHER_FORMATS.items():
        if content.startswith(magic):
            raise InputError(f"the file is {name}. Save its table as CSV, Parquet or .npy")
    if content.startswith(MAGIC_PREFIX):
        table = read_npy(content, options)
    elif content.startswith(b"PAR1") and b"\0" in content:
        table = read_parquet(content, options)
    elif is_ts(content):
        table = read_ts(content, options)
    elif is_workbook(content):
        text, remark = sheet_as_text(content, options)
        try:
            table = read_delimited(
                text, options.model_copy(update={"separator": "tab", "encoding": None})
            )
        except InputError as error:
            raise InputError(f"{error.message}. {remark}".rstrip(". "), error.path) from None
        table = replace(table, notes=(remark, *table.notes)) if remark else table
    else:
        table = read_delimited(content, options)
    return _with_options(table, options)


def _with_options(table: Table, options: FileOptions) -> Table:
    if options.date_format and all(each.style != options.date_format for each in table.columns):
        raise InputError(f"no column holds dates written as {options.date_format}", "date_format")
    return replace(table, options=options.for_file())
