import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from resweep_core.errors import InputError
from resweep_core.io import limits
from resweep_core.io.binary import parquet_content
from resweep_core.io.reading import read_data, read_table
from resweep_core.io.table import Table
from tests.data.tables import describe, select


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def parquet(columns, **options):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer, compression="zstd", **options)
    return buffer.getvalue()


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "u1", "i8"])
@pytest.mark.parametrize("shape", [(6,), (6, 1), (3, 2)])
def test_arrays_keep_their_values(dtype, shape):
    array = np.asfortranarray(np.array([3, 1, 4, 1, 5, 9], dtype).reshape(shape))
    assert read_table(npy(array)).values.tolist() == array.reshape(shape[0], -1).tolist()


def test_the_fields_of_an_array_are_columns():
    array = np.array([(1.5, "a"), (0.5, "b")], [("x", ">f4"), ("site", "U1")])
    assert select(read_table(npy(array))).names == ("x",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.array([{}, 1], object)), "holds object"),
        (npy(np.ones(3, complex)), "holds complex128"),
        (npy(np.ones((2, 2, 2))), r"shape \(2, 2, 2\)"),
        (npy(np.ones((2, 3000))), "Each row must be one step"),
        (npy(np.ones((0, 2))), "no rows"),
        (npy(np.ones(100))[:-8], "cut short"),
        (npy(np.ones(100))[:20], "damaged"),
        (parquet({"x": [1.0, 2.0]})[:-9], "damaged"),
        (npy(np.ones(50)).replace(b"(50,)", b"(50, "), "damaged"),
        (npy(np.ones(50)).replace(b"(50,)", b"(-5,)"), r"shape \(-5,\)"),
        (parquet({"x": [1.0], "site": pa.array([b"\xff"]).view(pa.string())}), "UTF8"),
        (parquet({"zzzz": [1.0]}, store_schema=False).replace(b"zzzz", b"z\xffzz"), "utf-8"),
    ],
    ids=range(12),
)
def test_unfit_files_are_refused(content, message):
    with pytest.raises(InputError, match=message):
        read_table(content)


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "m", "ns", "ps"])
def test_fields_may_have_any_unit_of_time_and_width_of_number(unit):
    day = np.datetime64("1970-01-01" if unit in ("W", "ps") else "2024-01-01")
    array = np.array([(day, 1.5)], [("t", f">M8[{unit}]"), ("x", np.longdouble)])
    assert read_table(npy(array)).values.tolist() == [[day.astype("M8[s]").astype(int), 1.5]]


@pytest.mark.filterwarnings("ignore:Stored array in format")
@pytest.mark.parametrize("names", [["温度", "x"], [f"sensor_{i}" for i in range(2000)]], ids=len)
def test_fields_keep_their_names(names):
    table = read_table(npy(np.ones(3, [(name, float) for name in names])))
    assert [column.name for column in table.columns] == names


def test_a_parquet_column_is_not_taken_for_a_part_of_another():
    content = parquet({"a": [{"b": "x", "c": [1]}], "a.b": [2.5], "site": ["here"]})
    table = read_table(content)
    assert [column.name for column in table.columns] == ["a.b", "site"]
    assert table.values[0, 0] == 2.5


def test_a_parquet_checksum_is_verified():
    content = parquet({"x": [0.1, 0.7]}, write_page_checksum=True, write_statistics=False)
    with pytest.raises(InputError, match="checksum"):
        read_table(content.replace(np.float64(0.7).tobytes(), np.float64(0.8).tobytes()))


def test_old_parquet_timestamps_keep_their_century():
    when = np.array(["1500-01-01"], "M8[s]")
    content = parquet({"t": when, "x": [1.5]}, use_deprecated_int96_timestamps=True)
    assert read_table(content).values[0, 0] == when.astype(int)[0]


def test_a_data_frame_keeps_its_dates_labels_and_holes():
    frame = pd.DataFrame(
        {
            "site": pd.Categorical(["a", "b", "a", "b"]),
            "x": pd.array([1, None, 3, 7], "Int64"),
            "y": np.float32([0.5, -99.99, 2.5, 1.5]),
            "nested": [[1], [2], [3], [4]],
        },
        pd.date_range("2024-01-01", periods=2, tz="Europe/Paris", name="when").repeat(2),
    )
    table = read_table(frame.to_parquet())
    assert [column.kind for column in table.columns] == ["text", "number", "number", "date"]
    assert "Skipped column 'nested'" in table.notes[0]
    selection = select(table, missing=[-99.99], series="site")
    np.testing.assert_array_equal(selection.values, [[1, 0.5], [3, 2.5], [np.nan] * 2, [7, 1.5]])


def test_a_small_parquet_file_of_too_many_rows_is_refused():
    content = parquet({"x": pa.nulls(10_000_001, pa.int8())})
    assert len(content) < 100_000
    with pytest.raises(InputError, match="10,000,001 rows"):
        read_table(content)


def test_a_small_parquet_file_of_too_much_text_is_refused():
    text = pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int8), ["long" * 25_000])
    content = parquet({"x": np.zeros(10_000), "text": text}, store_schema=False)
    assert len(content) < 10_000
    with pytest.raises(InputError, match="unpacked, the file is too large"):
        read_table(content)


def test_text_stored_as_differences_is_read_within_the_limit(monkeypatch):
    options = {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}}
    content = parquet({"x": np.zeros(1000), "text": ["long" * 1000] * 1000}, **options)
    assert read_table(content).columns[1].labels == ("long" * 1000,)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(InputError, match="unpacked, the file"):
        read_table(content)


def test_a_table_travels_whole():
    table = read_table(b"day,site,x\n2024-01-01,a,1\n2024-01-02,b,?\n2024-01-03,b,2\n")
    for copy in (Table.from_bytes(table.to_bytes()), pickle.loads(pickle.dumps(table))):
        assert (copy.id, copy.columns) == (table.id, table.columns)
        assert describe(copy) == describe(table)
    assert read_table(b"1\n2\n").id != read_table(b"1\n3\n").id


@pytest.mark.parametrize("send", [lambda frame: frame, parquet_content])
def test_frames_keep_their_categories_and_a_word_among_numbers_is_named(send):
    sites = pl.Series(["b", "a"] * 2, dtype=pl.Categorical)
    table = read_data(send(pl.DataFrame({"site": sites, "wind": list("NNES"), "x": [1, 5, 2, 3]})))
    assert (select(table, series="site").labels, table.columns[1].labels) == (
        ("b", "a"),
        tuple("NES"),
    )
    with pytest.raises(InputError, match=r"'ERR' \(row 1\)"):
        select(read_data(send(pd.DataFrame({"x": [1.5, "ERR", 2, None]}))))


def test_sparse_and_big_endian_columns_of_a_frame_are_read():
    x = np.arange(20.0) % 7
    frame = pd.DataFrame({"sparse": pd.arrays.SparseArray(x), "swapped": x.astype(">f8")})
    np.testing.assert_array_equal(read_data(frame).values, np.column_stack([x, x]))
