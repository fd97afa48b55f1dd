"""From the bytes of a user's file to a table."""

from pathlib import Path

import numpy as np
from numpy.lib.format import MAGIC_PREFIX

from resweep_core.errors import InputError
from resweep_core.io.binary import read_npy, read_parquet
from resweep_core.io.delimited import read_delimited
from resweep_core.io.limits import check_bytes
from resweep_core.io.table import Table

_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"\x89HDF": "HDF5",
    b"MATLAB": "a MATLAB file",
}


@np.errstate(over="ignore", invalid="ignore")
def read_table(content: bytes) -> Table:
    """Read delimited text, .npy or Parquet, told apart by content. Raises InputError."""
    check_bytes(len(content))
    if content.startswith(MAGIC_PREFIX):
        return read_npy(content)
    if content.startswith(b"PAR1") and b"\0" in content:
        return read_parquet(content)
    for magic, format_name in _OTHER_FORMATS.items():
        if content.startswith(magic):
            raise InputError(f"the file is {format_name}. Save its table as CSV, Parquet or .npy")
    return read_delimited(content)


def read_file(path: Path) -> Table:
    """A refusal names the file."""
    try:
        check_bytes(path.stat().st_size)
        return read_table(path.read_bytes())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
