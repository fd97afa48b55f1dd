"""The model file: a NumPy .npz archive of arrays and one JSON header. Nothing in it is run."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zipfile import BadZipFile

import numpy as np

from resweep_core.arrays import Arrays
from resweep_core.errors import InputError

FORMAT_VERSION = 2


def pack(type_name: str, about: dict[str, Any], arrays: Arrays) -> bytes:
    header = {"format_version": FORMAT_VERSION, "type": type_name, "about": about}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, header=json.dumps(header), **arrays)
    return buffer.getvalue()


def unpack(content: bytes) -> tuple[str, dict[str, Any], Arrays]:
    """Return a file's model type, `about` and arrays, migrated to the present format."""
    with reporting_damage():
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays.pop("header").item())
        if (version := header["format_version"]) == 1:
            arrays["settings"] = np.array(json.dumps(header["about"]["experiment"]["reservoir"]))
        if version in (1, FORMAT_VERSION):
            return header["type"], header["about"], arrays
    raise InputError(
        f"the model file has format version {version}, and this resweep reads versions up to "
        f"{FORMAT_VERSION}; a newer resweep may read it"
    )


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, KeyError, TypeError, ValueError, zlib.error) as error:
        raise InputError(f"this is no resweep model file, or it is damaged ({error})") from None
