"""A short run of the fuzzer, and archives that claim less or more than they hold."""

import io
import json
import subprocess
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest

from resweep_core.errors import InputError
from resweep_core.io.reading import read_table
from resweep_core.models.base import Model


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
def test_damaged_input_is_read_or_refused():
    command = [sys.executable, "-m", "tests.fuzz.parsers", "100"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for parser, counts in json.loads(done.stdout).items():
        assert counts.keys() == {"read", "refused"}, parser


def zipped(content, method=zipfile.ZIP_DEFLATED, claimed=None):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr("header.npy", content)
        archive.filelist[0].file_size = claimed or len(content)
    return file.getvalue()


def array_header(shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue()


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (Model.from_bytes, lambda: zipped(bytes(65 << 20)), "would unpack to"),
        (Model.from_bytes, lambda: zipped(array_header((10**12,))), "that it claims"),
        (Model.from_bytes, lambda: zipped(array_header((10**12, 0))), "that it claims"),
        (Model.from_bytes, lambda: zipped(bytes(8 << 20), claimed=10), "damaged"),
        (read_table, lambda: zipped(bytes(8 << 20), claimed=10), "damaged"),
        (read_table, lambda: zipped(bytes(8 << 20), zipfile.ZIP_BZIP2, 10), "deflate"),
    ],
)
def test_a_bomb_is_refused_before_it_is_unpacked(read, content, cause):
    content = content()
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
