"""The client of a resweep server."""

import io
import json
import math
import os
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar
from urllib.parse import quote

import httpx

from resweep.addresses import usual_server
from resweep.client.errors import (
    ConflictError,
    InvalidInputError,
    NotFoundError,
    ResweepError,
    UnavailableError,
    WaitTimeoutError,
)
from resweep.client.inputs import (
    Data,
    SpecSource,
    as_json,
    cases_frame,
    data_content,
    load_spec,
    spec_content,
)
from resweep.client.progress import displayed
from resweep.client.session import Answer, Session
from resweep.results import (
    ENDED,
    Backtest,
    Best,
    Candidate,
    Cell,
    Cells,
    Cluster,
    Dataset,
    Page,
    Prediction,
    Report,
    StoredDataset,
    Sweep,
    Trial,
    Widening,
)
from resweep.tokens import DEFAULT_HOME
from resweep.views.chart import View
from resweep.views.names import TableFormat, ViewName
from resweep_core.trace import Trace

if TYPE_CHECKING:
    import pandas as pd

    from resweep_core.models.base import Model

Item = TypeVar("Item")
Filter = str | Sequence[str]

_PAGE = 1000
_FILE_OPTIONS = ("sheet", "encoding", "separator", "decimal", "date_format")
_new_uploads = ContextVar[list[str]]("new_uploads")


class Client:
    """A client of a resweep server. A method that takes a sweep also takes its id.

    `url` and `token` default to RESWEEP_SERVER and RESWEEP_TOKEN. With no token, a server on
    loopback is sent the one that `resweep serve` keeps in `home`. `timeout` is the longest wait
    for an answer, in seconds. Every failure is a `ResweepError`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        timeout: float = 60.0,
        retries: int = 4,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        url = url or usual_server() or "http://127.0.0.1:8642"
        token = token or os.environ.get("RESWEEP_TOKEN")
        home = Path(home or os.environ.get("RESWEEP_HOME") or DEFAULT_HOME)
        self._session = Session(url, token, home, timeout, retries, transport)
        self._timeout = timeout
        self.url = self._session.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._session.close()

    def submit(self, spec: SpecSource, *, idempotency_key: str | None = None) -> Sweep:
        """Start a sweep, uploading its `data.file`. A key starts at most one sweep."""
        with undoing_uploads(self):
            content = spec_content(spec, self._upload_as)
            return self._start("/v1/sweeps", content, idempotency_key or str(uuid.uuid4()))

    def extend(
        self, sweep: Sweep | str, changes: SpecSource, *, idempotency_key: str | None = None
    ) -> Sweep:
        """Start a sweep from the trials of one that has ended, with `changes` to its spec."""
        changes, key = load_spec(changes), idempotency_key or str(uuid.uuid4())
        # The old experiment says how a file is read, and whether it is a function's.
        spec = {"experiment": self.sweep(sweep).spec["experiment"], **changes}
        with undoing_uploads(self):
            sent = json.loads(spec_content(spec, self._upload_as))
            content = as_json({name: sent[name] for name in changes})
            return self._start(f"{_path(sweep)}/extend", content, key)

    def widening(self, sweep: Sweep | str) -> dict[str, Any]:
        """Return the changes that widen each range at whose edge a winner lies, if there is one."""
        found = self._session.fetch(Widening, "GET", f"{_path(sweep)}/widening")
        return found.model_dump() if found.space else {}

    def sweep(self, sweep: Sweep | str) -> Sweep:
        return self._session.fetch(Sweep, "GET", _path(sweep))

    def sweeps(self, status: Filter = ()) -> Iterator[Sweep]:
        """Yield the sweeps, newest first."""
        return self._items(Page[Sweep], "/v1/sweeps", {"status": status, "limit": 100})

    def cancel(self, sweep: Sweep | str) -> Sweep:
        return self._session.fetch(Sweep, "POST", f"{_path(sweep)}/cancel")

    def pause(self, sweep: Sweep | str) -> Sweep:
        return self._session.fetch(Sweep, "POST", f"{_path(sweep)}/pause")

    def resume(self, sweep: Sweep | str) -> Sweep:
        return self._session.fetch(Sweep, "POST", f"{_path(sweep)}/resume")

    def delete(self, sweep: Sweep | str) -> None:
        self._delete(_path(sweep))

    def watch(self, sweep: Sweep | str, *, timeout: float = math.inf) -> Iterator[Sweep]:
        """Yield the sweep about twice a second until it ends, even across a server restart."""
        deadline = time.monotonic() + timeout
        latest = self.sweep(sweep)
        yield latest
        heard = time.monotonic()
        while latest.status not in ENDED:
            try:
                for latest in self._events(sweep):
                    heard = time.monotonic()
                    yield latest
                    if latest.status in ENDED:
                        return
                    if heard > deadline:
                        break
            except UnavailableError:
                if time.monotonic() - heard > self._timeout:
                    raise
            if time.monotonic() > deadline:
                raise WaitTimeoutError(f"sweep {latest.id} is {latest.status} after {timeout:g} s")
            time.sleep(0.5)

    def wait(
        self, sweep: Sweep | str, *, timeout: float = math.inf, progress: bool = True
    ) -> Sweep:
        """Return the sweep once it has succeeded, failed or been cancelled."""
        updates = self.watch(sweep, timeout=timeout)
        for update in displayed(updates) if progress else updates:
            latest = update
        return latest

    def best(self, sweep: Sweep | str) -> Best | None:
        """Return the best candidate so far, or the winner once the sweep has succeeded."""
        try:
            return self._session.fetch(Best, "GET", f"{_path(sweep)}/best")
        except NotFoundError:
            self.sweep(sweep)
            return None

    def cells(self, sweep: Sweep | str, *, metric: str | None = None) -> list[Cell]:
        """Return the cells of a comparison. Each has an `id`, by which it is a sweep of its own."""
        query = {"metric": metric} if metric else {}
        return self._session.fetch(Cells, "GET", f"{_path(sweep)}/cells", params=query).cells

    def table(
        self, sweep: Sweep | str, format: TableFormat = "md", *, metric: str | None = None
    ) -> str:
        """Return a comparison's means and confidence intervals as `csv`, `md` or `tex`."""
        path, query = (
            f"{_path(sweep)}/cells.{_segment(format)}",
            {"metric": metric} if metric else {},
        )
        return self._session.send("GET", path, params=query).text

    def candidates(
        self, sweep: Sweep | str, *, status: Filter = (), where: Filter = (), sort: str = "rank"
    ) -> Iterator[Candidate]:
        """Yield candidates, best first. `where` takes conditions such as "reservoir.units>=100"."""
        query = {"status": status, "where": where, "sort": sort}
        return self._items(Page[Candidate], f"{_path(sweep)}/candidates", query)

    def trials(
        self,
        sweep: Sweep | str,
        *,
        candidate: int | None = None,
        status: Filter = (),
        where: Filter = (),
        sort: str = "candidate",
    ) -> Iterator[Trial]:
        query: dict[str, Any] = {"status": status, "where": where, "sort": sort}
        if candidate is not None:
            query["candidate"] = candidate
        return self._items(Page[Trial], f"{_path(sweep)}/trials", query)

    def report(self, sweep: Sweep | str) -> Report:
        """Return the sweep, its best candidate, and all candidates in the order drawn."""
        sweep = self.sweep(sweep)
        return Report(
            sweep=sweep,
            cells=self.cells(sweep) if sweep.compare else [],
            best=self.best(sweep),
            candidates=list(self.candidates(sweep, sort="id")),
        )

    def dataframe(self, sweep: Sweep | str) -> "pd.DataFrame":
        """Return a table with a row for each candidate."""
        import pandas as pd

        return pd.read_parquet(io.BytesIO(self.download(sweep, "results.parquet")))

    def model(self, sweep: Sweep | str) -> "Model":
        """Return the trained winner, which predicts without a server."""
        from resweep_core.models.base import Model

        return Model.from_bytes(self.download(sweep, "model"))

    def download(
        self, sweep: Sweep | str, file: Literal["model", "results.csv", "results.parquet"]
    ) -> bytes:
        return self._session.send("GET", f"{_path(sweep)}/{file}").content

    def predict(
        self,
        sweep: Sweep | str,
        inputs: "Data | None" = None,
        *,
        steps: int | None = None,
        future: "Data | None" = None,
        level: float | Sequence[float] | None = None,
    ) -> Prediction:
        """Return the winner's outputs for `inputs`, or its forecast of the next `steps`.

        `future` gives the coming values of any further inputs. Each `level` adds an interval.
        """
        body = {"steps": steps, "level": level}
        return self._ask(Prediction, sweep, "predict", body, inputs=inputs, future=future)

    def backtest(
        self,
        sweep: Sweep | str,
        data: "Data | None" = None,
        *,
        windows: int | None = None,
        level: float | Sequence[float] = 80,
    ) -> Backtest:
        """Forecasts of the last windows of `data`, or of the data that was tuned on."""
        body = {"windows": windows, "level": level}
        return self._ask(Backtest, sweep, "backtest", body, inputs=data)

    def detect(self, sweep: Sweep | str, data: Data, *, level: float = 99) -> Prediction:
        """The readings that lie outside the interval predicted for them a step before."""
        return self._ask(Prediction, sweep, "detect", {"level": level}, inputs=data)

    def trace(
        self,
        sweep: Sweep | str,
        candidate: int,
        *,
        trial: int = 0,
        part: Literal["validation", "test"] = "validation",
        timeout: float = 600.0,
    ) -> Trace:
        """Return one trial's signals over time, which a worker replays from its seed."""
        path = f"{_path(sweep)}/candidates/{candidate}/trace"
        query = {"trial": trial, "part": part}
        return self._session.parse(Trace, self._replayed(path, query, timeout))

    def view(
        self, sweep: Sweep | str, name: ViewName, *, timeout: float = 600.0, **options: object
    ) -> View:
        """Return the dashboard's charts of the sweep. `options` are `ViewOptions`."""
        path = f"{_path(sweep)}/views/{_segment(name)}"
        query = {option: value for option, value in options.items() if value is not None}
        return self._session.parse(View, self._replayed(path, query, timeout))

    def upload(self, data: Data, **options: int | str) -> Dataset:
        """Store a series, to be named in specs as `data: {dataset: ID}`.

        `options` are `sheet`, `encoding`, `separator`, `decimal` and `date_format`, as in `data`.
        """
        content = data_content(data)
        if isinstance(data, str | os.PathLike):
            options.setdefault("name", os.fsencode(Path(data).name).decode(errors="replace"))
        answer = self._session.send("POST", "/v1/datasets", content=content, params=options)
        dataset = self._session.parse(Dataset, answer.content)
        if answer.headers.get("Already-Stored") == "false":
            _new_uploads.get([]).append(dataset.id)
        return dataset

    def dataset(self, dataset_id: str, **options: float | str | Sequence[float | str]) -> Dataset:
        """Describe an upload, given `missing`, `real`, `time`, `series` or `hold_out`."""
        return self._session.fetch(Dataset, "GET", _dataset_path(dataset_id), params=options)

    def datasets(self) -> Iterator[StoredDataset]:
        """Yield the uploads, newest first."""
        return self._items(Page[StoredDataset], "/v1/datasets", {"limit": 100})

    def delete_dataset(self, dataset: Dataset | str) -> None:
        """Remove an upload. Raises ConflictError while a stored sweep uses it."""
        self._delete(_dataset_path(dataset))

    def cluster(self) -> Cluster:
        return self._session.fetch(Cluster, "GET", "/v1/cluster")

    def _delete(self, path: str) -> None:
        self._session.send("GET", path)
        # A retry finds nothing to delete if only the answer was lost.
        with suppress(NotFoundError):
            self._session.send("DELETE", path)

    def _upload_as(self, data: Data, section: Mapping[str, Any]) -> str:
        given = {name: section.get(name) for name in _FILE_OPTIONS}
        return self.upload(
            data, **{name: each for name, each in given.items() if each is not None}
        ).id

    def _ask(
        self,
        answer: type[Answer],
        sweep: Sweep | str,
        route: str,
        body: dict[str, Any],
        **files: "Data | None",
    ) -> Answer:
        """Put a request to a sweep's model. `files` travel with it, and are not stored."""
        from resweep_core.io.case_tables import is_tabular

        path = f"{_path(sweep)}/{route}"
        given = {name: data for name, data in files.items() if data is not None}
        if not all(map(is_tabular, given.values())) and self.sweep(sweep).kind == "classification":
            given = {name: cases_frame(data) for name, data in given.items()}
        parts = {name: data_content(data) for name, data in given.items()}
        return self._session.fetch(answer, "POST", path, files={"request": as_json(body), **parts})

    def _replayed(self, path: str, query: dict[str, Any], timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        while (answer := self._session.send("GET", path, params=query)).status_code == 202:
            if time.monotonic() > deadline:
                raise WaitTimeoutError(f"no worker has replayed the trial after {timeout:g} s")
            self._wait_for_replay()
        return answer.content

    def _wait_for_replay(self) -> None:
        time.sleep(0.2)

    def _start(self, path: str, spec: bytes, key: str) -> Sweep:
        headers = {b"Content-Type": b"application/json", b"Idempotency-Key": key.encode()}
        return self._session.fetch(Sweep, "POST", path, content=spec, headers=headers)

    def _items(self, page: type[Page[Item]], path: str, query: dict[str, Any]) -> Iterator[Item]:
        query = {"limit": _PAGE, **query}
        while True:
            answer = self._session.fetch(page, "GET", path, params=query)
            yield from answer.items
            if answer.next is None:
                return
            query["cursor"] = answer.next

    def _events(self, sweep: Sweep | str) -> Iterator[Sweep]:
        with self._session.stream("GET", f"{_path(sweep)}/events") as response:
            for line in response.iter_lines():
                if line.startswith("data:"):
                    yield self._session.parse(Sweep, line.removeprefix("data:"))


@contextmanager
def undoing_uploads(client: Client) -> Iterator[None]:
    """If the block is refused, delete the datasets that it was the first to upload."""
    token = _new_uploads.set([])
    try:
        yield
    except (ConflictError, InvalidInputError, NotFoundError):
        for dataset_id in _new_uploads.get():
            with suppress(ResweepError):  # Another sweep may have come to use it.
                client.delete_dataset(dataset_id)
        raise
    finally:
        _new_uploads.reset(token)


def _path(sweep: Sweep | str) -> str:
    return f"/v1/sweeps/{_segment(sweep.id if isinstance(sweep, Sweep) else sweep)}"


def _dataset_path(dataset: Dataset | str) -> str:
    return f"/v1/datasets/{_segment(dataset.id if isinstance(dataset, Dataset) else dataset)}"


def _segment(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E")
