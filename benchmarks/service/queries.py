"""How quickly a sweep of 1,000,000 trials is sorted and filtered by its parameters, over HTTP.

    python -m benchmarks service.queries [SQLite] [PostgreSQL]

Each trial is a candidate of its own, which is the worst case. The scores are made up, and stored
as a dispatcher stores them. They grow with the radius, so that a filter can exclude all the best.
The server is new, so the first request of each query is the one that reads its keys.
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from statistics import median

import httpx
import numpy as np
from sqlalchemy import update

from benchmarks.harness import Checks, print_table
from resweep.store import tables
from resweep.store.bulk import put_columns, put_rows
from resweep.store.database import open_database
from resweep.store.ending import end_sweep
from resweep.store.records import candidate_columns
from resweep.store.sort_keys import store_parameters
from resweep.store.submission import submit
from resweep_core.search.history import Candidate, Summary
from tests.dispatch.serving import Service
from tests.store.postgresql import PostgreSQL, find_binaries

ROUNDS, DRAWN = 5, 200_000
RADIUS, SCALE = "reservoir.spectral_radius", "reservoir.input_scale"
UNITS, TOPOLOGY = "reservoir.units", "reservoir.topology"
SPACE = {
    RADIUS: {"low": 0.1, "high": 1.4},
    SCALE: {"low": 0.01, "high": 1},
    UNITS: {"values": [20, 40, 80]},
    TOPOLOGY: {"values": ["random", "ring"]},
}
QUERIES = [
    f"candidates?sort={RADIUS}",
    f"candidates?sort=-{UNITS}",
    f"candidates?sort={TOPOLOGY}",
    f"candidates?where={RADIUS}>1.2",
    f"candidates?where={SCALE}<0.0101",
    f"candidates?where={SCALE}>2",
    f"candidates?where={TOPOLOGY}=ring&where={UNITS}>=40&sort=-{SCALE}",
    f"candidates?status=diverged&sort={RADIUS}",
    f"candidates?status=completed&where={RADIUS}>1.2",
    f"trials?sort=-{SCALE}",
    f"trials?where={RADIUS}>1.399",
]


def draw_round(number: int) -> Iterator[Candidate]:
    rng = np.random.default_rng(number)
    columns = [
        rng.choice(axis["values"], DRAWN)
        if "values" in axis
        else rng.uniform(*axis.values(), DRAWN)
        for axis in SPACE.values()
    ]
    scores = columns[0] + 0.1 * rng.random(DRAWN)
    rows = zip(scores.tolist(), *(column.tolist() for column in columns), strict=True)
    for id, (score, *values) in enumerate(rows, number * DRAWN):
        params, metrics = (
            dict(zip(SPACE, values, strict=True)),
            {"nmse": Summary(score, score, 0, 1)},
        )
        status = "diverged" if score > 1.47 else "completed"
        yield Candidate(id, number + 1, params, status, 1, score, (score,), metrics)


def store_sweep(url: str) -> str:
    search = {"sampler": "random", "candidates": DRAWN}
    counts = Counter[str]()
    with closing(open_database(url)) as database:
        id = submit(
            database, {"experiment": {"kind": "narma"}, "space": SPACE, "search": search}
        ).id
        trial = {"sweep_id": id, "trial": 0, "phase": "search", "stage_index": 1, "stage": 1}
        trial |= {"stop": 1, "part": "validation"}
        for number in range(ROUNDS):
            drawn = list(draw_round(number))
            counts.update(each.status for each in drawn)
            candidates = candidate_columns(id, drawn, "min")
            trials = [
                trial
                | {"candidate": each.id, "status": each.status, "score": each.score}
                | {"metrics": {"nmse": each.score}}
                for each in drawn
            ]
            with database.write() as connection:
                store_parameters(connection, id, drawn)
                put_columns(connection, tables.candidates, candidates)
                put_rows(connection, tables.trials, trials)
        with database.write() as connection:
            connection.execute(update(tables.sweeps).values(candidate_counts=counts))
            end_sweep(connection, id, "succeeded")
    return id


def timings(url: str, id: str) -> Iterator[tuple[str, float, float, float]]:
    """Ask for ten pages of each query. Yield the first, median and worst time in milliseconds."""
    with (
        tempfile.TemporaryDirectory() as home,
        Service(home, "--database-url", url, "--api-only") as service,
        httpx.Client(base_url=f"{service.url}/v1/sweeps/{id}/", trust_env=False) as http,
    ):
        for route in ("candidates", "trials"):  # A route's first answer builds its serializer.
            http.get(route)
        for query in QUERIES:
            times, cursor = [], None
            for _ in range(10):
                answer = http.get(f"{query}&cursor={cursor}" if cursor else query)
                cursor = answer.raise_for_status().json()["next"]
                times.append(1000 * answer.elapsed.total_seconds())
            yield query, times[0], median(times), max(times)


def main(names: list[str]) -> None:
    checks = Checks()
    for name in names or ("SQLite", "PostgreSQL"):
        with ExitStack() as stack:
            if name == "SQLite":
                url = f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/resweep.db"
            else:
                stack.callback((server := PostgreSQL(find_binaries())).remove)
                url = server.new_database()
            rows = list(timings(url, store_sweep(url)))
        print_table((name, "first (ms)", "median (ms)", "worst (ms)"), rows)
        checks.within(f"the slowest page on {name}, in ms,", max(row[3] for row in rows), high=100)
    checks.finish()


if __name__ == "__main__":
    main(sys.argv[1:])
