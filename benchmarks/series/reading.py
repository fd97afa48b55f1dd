"""Time and memory from 1,000 to 100,000 series, and how soon oversized archives are refused.

python -m benchmarks series.reading [series] [archives]
"""

import gzip
import io
import multiprocessing
import resource
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

import resweep
from benchmarks.harness import Checks, print_table, run_parts
from resweep_core.errors import InputError
from resweep_core.io.description import describe
from resweep_core.io.reading import read_data, read_table

COUNTS = (1000, 10_000, 100_000)
METHODS = ("recursive", "direct")


def write_series(path: Path, count: int) -> int:
    """Write a shuffled table of daily series of 20 to 60 rows, with one row in 20 absent."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(20, 61, count)
    ago = np.repeat(np.cumsum(lengths), lengths) - np.arange(lengths.sum())
    frame = pd.DataFrame(
        {
            "unique_id": np.repeat([f"item {at}" for at in range(count)], lengths),
            "ds": np.datetime64("2025-01-01") - ago,
            "y": (10 + ago % 7 + rng.normal(size=len(ago))).round(2),
        }
    ).sample(frac=0.95, random_state=0)
    frame.to_csv(path, index=False)
    return len(frame)


def trial(path: Path, method: str) -> None:
    experiment = {"kind": "forecast", "data": {"file": path}, "method": method}
    resweep.evaluate(experiment | {"reservoir": {"units": 50}})


def measure(path: Path, small: Path) -> list[float]:
    """Return the CPU seconds to inspect a file and to run each method on it, and the MiB added."""
    for method in METHODS:
        trial(small, method)
    memory, times = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, [time.process_time()]
    describe(read_data(path))
    times.append(time.process_time())
    for method in METHODS:
        trial(path, method)
        times.append(time.process_time())
    return [*np.diff(times), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) / 1024]


def series(checks: Checks) -> None:
    rows = []
    # A spawned process would inherit the peak memory of this one.
    context = multiprocessing.get_context("forkserver")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh,
    ):
        small, path = Path(folder, "small.csv"), Path(folder, "series.csv")
        fresh.submit(write_series, small, 20).result()
        for count in COUNTS:
            size = fresh.submit(write_series, path, count).result()
            rows.append((f"{count:,}", f"{size:,}", *fresh.submit(measure, path, small).result()))
    header = (
        "series",
        "rows",
        "inspect, s",
        *(f"{each} trial, s" for each in METHODS),
        "memory, MiB",
    )
    print_table(header, rows)
    for at in range(2, len(header)):
        checks.within(f"the growth of {header[at]}", rows[-1][at] / rows[-2][at], high=15)


def oversized() -> dict[str, bytes]:
    megabyte = b"1.5\n" * 2**18
    archive, corner, repeats = io.BytesIO(), io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("a.csv", megabyte * 300)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(corner)
    with zipfile.ZipFile(corner) as source, zipfile.ZipFile(repeats, "w", 8) as file:
        cells = "<row>" + '<c t="s"><v>0</v></c>' * 100 + "</row>"
        sheet = f"<worksheet><sheetData>{cells * 5000}</sheetData></worksheet>"
        parts = {name: source.read(name) for name in source.namelist()} | {
            "xl/sharedStrings.xml": f"<sst><si><t>{'x' * 30_000}</t></si></sst>",
            "xl/worksheets/sheet1.xml": sheet,
        }
        for name, part in parts.items():
            file.writestr(name, part)
    return {
        "gzip of 20 GiB": gzip.compress(megabyte) * 20_480,
        "zip of 300 MiB": archive.getvalue(),
        "workbook with a cell in the far corner": corner.getvalue(),
        "workbook that repeats a text to 14 GiB": repeats.getvalue(),
    }


def archives(checks: Checks) -> None:
    rows = []
    for name, content in oversized().items():
        began, refusal = time.perf_counter(), ""
        try:
            read_table(content)
        except InputError as error:
            refusal = str(error)
        rows.append((name, f"{len(content):,}", time.perf_counter() - began))
        checks.that(f"the {name} is not refused as too large", "too large" in refusal)
        checks.within(f"the time to refuse the {name}", rows[-1][2], high=5)
    print_table(("file", "bytes", "refused after, s"), rows)


if __name__ == "__main__":
    run_parts(series=series, archives=archives)
