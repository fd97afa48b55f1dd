"""The model file: a NumPy .npz archive of arrays and one JSON header. Nothing in it is run."""

import io
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from resweep_core.arrays import Arrays
from resweep_core.datasets.calendar import DAY, MONTH, Calendar
from resweep_core.errors import InputError
from resweep_core.io.zips import ZIP_ERRORS, read_member

FORMAT_VERSION = 2
_UNPACKED_BYTES, _UNPACKED_RATIO = 64 << 20, 10
_MONTH_OF_VERSION_1 = 2_629_746


def pack(type_name: str, about: dict[str, Any], arrays: Arrays) -> bytes:
    header = {"format_version": FORMAT_VERSION, "type": type_name, "about": about}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=json.dumps(header), **arrays)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[str, dict[str, Any], Arrays]:
    """Return a file's model type, `about` and arrays, migrated to the present format."""
    with reporting_damage():
        arrays = _read_arrays(content)
        header = json.loads(arrays.pop("header").item())
        if (version := header["format_version"]) == 1:
            arrays["settings"] = np.array(json.dumps(header["about"]["experiment"]["reservoir"]))
            header["about"] |= _dates_of_version_1(header["about"].get("timing"))
        if version in (1, FORMAT_VERSION):
            return header["type"], header["about"], arrays
    raise InputError(
        f"the model file has format version {version}, and this resweep reads versions up to "
        f"{FORMAT_VERSION}; a newer resweep may read it"
    )


def _read_arrays(content: bytes) -> Arrays:
    """Read the arrays, refusing a zip bomb. A real model's numbers hardly compress."""
    with ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.filelist)
        if size > max(_UNPACKED_BYTES, _UNPACKED_RATIO * len(content)):
            raise ValueError(f"its {len(content):,} bytes would unpack to {size:,}")
        return {
            member.filename.removesuffix(".npy"): _read_array(read_member(archive, member), size)
            for member in archive.filelist
        }


def _read_array(content: bytes, longest: int) -> NDArray[Any]:
    file = io.BytesIO(content)
    try:
        npy.read_magic(file)
        shape, _, dtype = npy.read_array_header_1_0(file)
    except Exception as error:  # numpy hands the header to Python's own parser.
        raise ValueError("an array has no valid header") from error
    is_whole = math.prod(shape) * dtype.itemsize == len(content) - file.tell()
    # An array with no bytes may claim any length on its other axes.
    if not is_whole or math.prod(filter(None, shape)) > longest or dtype.kind not in "biufU":
        raise ValueError(f"an array does not hold the {shape} values that it claims")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _dates_of_version_1(timing: dict[str, Any] | None) -> dict[str, Any]:
    """Version 1 kept the last time, the interval, and the latest day of the month in the data."""
    if not timing:
        return {"timing": None, "position": None}
    end, interval = timing["end"] or 0.0, timing["interval"]
    calendar = Calendar(end, interval)
    if not interval % _MONTH_OF_VERSION_1:
        months, date = int(interval // _MONTH_OF_VERSION_1), np.datetime64(int(end // DAY), "D")
        day = int((date - date.astype("M8[M]")).astype(int))
        origin = (end // DAY - day) * DAY
        if timing["end"] is None or (date + 1).astype("M8[M]") > date:
            day = max(day, timing["latest_day"] - 1)
        calendar = Calendar(origin, months * MONTH, (day * DAY + end % DAY,), f"{months}MS")
    return {"timing": calendar.to_json(), "position": None if timing["end"] is None else 0}


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except (*ZIP_ERRORS, ArithmeticError, AttributeError, LookupError, TypeError) as error:
        raise InputError(f"this is not a resweep model file, or it is damaged ({error})") from None
