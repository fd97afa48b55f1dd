"""Damaged input to each of resweep's own parsers ends in a result or in a refusal.

    python -m tests.fuzz.parsers COUNT [FIRST_SEED [PARSER ...]]

A case that takes too long ends the process, and one that takes too much memory fails.
"""

import faulthandler
import gzip
import io
import json
import random
import resource
import sys
import tempfile
import traceback
import warnings
import zipfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from resweep.documents import read_yaml
from resweep.store.candidates import list_candidates, list_trials
from resweep.store.database import open_database
from resweep.store.filters import Query
from resweep.store.paging import Window
from resweep_core.errors import DivergenceError, InputError
from resweep_core.io.cases import read_cases
from resweep_core.io.description import describe
from resweep_core.io.options import NO_OPTIONS, DataOptions
from resweep_core.io.reading import read_table
from resweep_core.io.selection import select
from resweep_core.io.table import Table
from resweep_core.models.base import load_model
from resweep_core.search.driver import run_sweep
from resweep_core.search.parsing import parse_spec
from tests.api.stored import stored_sweep
from tests.fuzz.mutation import damaged_array, damaged_bytes, damaged_json
from tests.recorded.sweeps import SPECS, TABLES

SECONDS, MEMORY_BYTES = 30, 1 << 30
ROOT = Path(__file__).parents[2]


def tables():
    days, values = pd.date_range("2024-03-20", periods=30), np.arange(30) % 7 * 1.25
    frame = pd.DataFrame({"day": days, "load": values, "wind": ["N", "SW"] * 15})
    hours = pd.date_range("2024-03-30", periods=30, freq="h", tz="Europe/Berlin")
    texts = [
        frame.to_csv(index=False),
        frame.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y", quoting=1),
        frame.assign(day=hours).to_csv(sep="\t"),
        frame.assign(day=days.repeat(2)[:30], unique_id=["a", "b"] * 15).to_csv(index=False),
        frame.assign(day=1_700_000_000 + 3600 * np.arange(30))
        .rename(columns={"day": "time"})
        .to_csv(),
        "year,month,y\n" + "".join(f"{2020 + n // 12},{n % 12 + 1},{n}\n" for n in range(30)),
        "# a b\n" + "".join(f"{each} {-each:e}\n" for each in values),
        "\n".join(map(str, values)),
    ]
    np.save(array := io.BytesIO(), values.reshape(15, 2))
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr(zipfile.ZipInfo("a.csv"), texts[0], zipfile.ZIP_DEFLATED)
    files = [*map(str.encode, texts), array.getvalue(), archive.getvalue(), frame.to_parquet()]
    files.append(gzip.compress(files[0], mtime=0))

    def case(rng):
        table = read_table(damaged_bytes(rng, rng.choice(files)))
        options = rng.choice([NO_OPTIONS, NO_OPTIONS, DataOptions(time=0), DataOptions(series=2)])
        json.dumps(describe(Table.from_bytes(table.to_bytes()), options), allow_nan=False)
        select(table, None, options)

    return case


def ts_files():
    head = b"# A remark\n@problemName P\n@timeStamps false\n@classLabel true 1 b\n@data\n"
    files = [head + b"1,2,?,4:5,6.5,7:1\n0,1:2,3:b\n" * 4, b"@problemName P\n@data\n1,2\n3,4,5\n"]

    def case(rng):
        table = read_table(damaged_bytes(rng, rng.choice(files)))
        json.dumps(describe(table), allow_nan=False)
        read_cases(table, NO_OPTIONS, None, ["label"])

    return case


def specs():
    files = [path.read_bytes() for path in sorted(ROOT.glob("examples/*.yaml"))]
    return lambda rng: parse_spec(read_yaml(damaged_bytes(rng, rng.choice(files))))


def filters(database):
    sweep = stored_sweep(database)
    names = ["reservoir.input_scale", "reservoir.topology", "normalize", "nmse", "stage"]
    conditions = [f"{name}>=0.2" for name in names]

    def case(rng):
        read, sort = (
            rng.choice([list_candidates, list_trials]),
            rng.choice(["", "-"]) + rng.choice(names),
        )
        texts = [sort, rng.choice(conditions), read(database, sweep, Query(sort), Window(1)).next]
        at = rng.choice([0, 1, 1, 2])
        texts[at] = damaged_bytes(rng, texts[at].encode()).decode(errors="replace")
        read(database, sweep, Query(texts[0], where=texts[1:2]), Window(2, texts[2]))

    return case


def models(path):
    names = ["forecast with an input", "direct forecast of three series", "classification"]
    files = [(ROOT / "tests/store/released/0.1.0/model.npz").read_bytes()]
    files += [
        run_sweep(parse_spec(SPECS[name]), TABLES).model for name in (*names, "filter of a file")
    ]

    def use(content):
        path.write_bytes(content)
        model = load_model(path)
        if model.horizon:
            model.labelled(steps=3)
        shape = (
            (1, len(model.input_names), 20)
            if model.type_name == "classifier"
            else (20, len(model.input_names))
        )
        model.predict(np.ones(shape))

    def case(rng):
        content = rng.choice(files)
        if rng.random() < 0.2:
            return use(damaged_bytes(rng, content))
        arrays = dict(np.load(io.BytesIO(content)))
        name = rng.choice(
            rng.choice([list(arrays), [each for each in arrays if arrays[each].dtype.kind == "U"]])
        )
        if arrays[name].dtype.kind == "U":
            arrays[name] = json.dumps(damaged_json(rng, json.loads(arrays[name].item())))
        elif rng.random() < 0.1:
            del arrays[name]
        else:
            arrays[name] = damaged_array(rng, arrays[name])
        np.savez(file := io.BytesIO(), **arrays)
        return use(file.getvalue())

    for content in files:  # This compiles the kernels, which may take longer than a case may.
        use(content)
    return case


def outcome(case, seed):
    faulthandler.dump_traceback_later(SECONDS, exit=True)
    try:
        case(random.Random(seed))
    except (InputError, DivergenceError):
        return "refused"
    except Exception:
        print(f"Seed {seed}: {traceback.format_exc(-3)}", file=sys.stderr)
        return "failed"
    finally:
        faulthandler.cancel_dump_traceback_later()
    return "read"


def main(count, first=0, *chosen):
    warnings.simplefilter("ignore")
    faulthandler.enable()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_database(f"sqlite:///{folder}/resweep.db")) as database,
    ):
        parsers = {each.__name__: each for each in (tables, ts_files, specs)}
        parsers["models"] = lambda: models(Path(folder, "model.npz"))
        parsers["filters"] = lambda: filters(database)
        cases = {name: parsers[name]() for name in chosen or parsers}
        most = psutil.Process().memory_info().data + MEMORY_BYTES
        resource.setrlimit(resource.RLIMIT_DATA, (most, most))
        seeds = range(int(first), int(first) + int(count))
        found = {
            name: Counter(outcome(case, seed) for seed in seeds) for name, case in cases.items()
        }
    print(json.dumps(found))
    sys.exit(any(counts["failed"] for counts in found.values()))


if __name__ == "__main__":
    main(*sys.argv[1:])
