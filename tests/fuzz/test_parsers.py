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
from resweep_core.models.base import Model, load_model
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec
from tests.recorded.sweeps import SPECS, TABLES


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
def test_damaged_input_is_read_or_refused():
    command = [sys.executable, "-m", "tests.fuzz.parsers", "100"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for parser, counts in json.loads(done.stdout).items():
        assert counts.keys() == {"read", "refused"}, parser


@pytest.fixture(scope="module")
def three_series():
    return run_sweep(parse_spec(SPECS["direct forecast of three series"]), TABLES).model


@pytest.mark.parametrize("table", ["forecast_rmse", "series_rmse"])
@pytest.mark.parametrize("row", [[1.5, [1.5]], [1.5, "1.5"], [1.5, 10**400], [1.5], [1.5] * 3, 1.5])
def test_a_damaged_row_of_test_errors_is_refused_on_loading(three_series, table, row, tmp_path):
    model, path = Model.from_bytes(three_series), tmp_path / "model.npz"
    model.about[table][-1] = [1.5, None]
    model.save(path)
    assert load_model(path).about[table][-1] == [1.5, None]
    model.about[table][-1] = row
    model.save(path)
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


@pytest.mark.parametrize(
    "changed",
    [
        {"lead": -1},
        {"lead": 3001},
        {"lead": 10**9},
        {"roles": [10**15, 0, 0]},
        {"roles": [10**15, 2 - 10**15, 0]},
    ],
)
def test_a_size_that_no_sweep_gives_is_refused_on_loading(three_series, changed):
    arrays = dict(np.load(io.BytesIO(three_series)))
    arrays["settings"] = json.dumps(json.loads(arrays["settings"].item()) | changed)
    np.savez(file := io.BytesIO(), **arrays)
    with pytest.raises(InputError, match="damaged"):
        Model.from_bytes(file.getvalue())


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
