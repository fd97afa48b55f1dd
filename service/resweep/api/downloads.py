"""Routes that give candidates as the rows of a CSV or Parquet file."""

import io
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from resweep.api.candidates import Sort, Where
from resweep.api.dependencies import Store, heavy
from resweep.api.problems import documented
from resweep.results import Candidate, CandidateStatus, Sweep
from resweep.spreadsheet import csv_text
from resweep.store import candidates, filters
from resweep.store.summary import parameter_name, value_type
from resweep.store.sweeps import read_sweep

router = APIRouter(prefix="/v1/sweeps/{sweep_id}", tags=["results"], responses=documented(404))

_STATISTICS = ("mean", "median", "sd", "n")


class CsvFile(StreamingResponse):
    media_type = "text/csv"


class ParquetFile(Response):
    media_type = "application/vnd.apache.parquet"


def _batches(
    store: Store,
    sweep_id: str,
    status: Annotated[tuple[CandidateStatus, ...], Query()] = (),
    where: Where = (),
    sort: Sort = "id",
) -> Iterable[list[Candidate]]:
    """Read the first batch at once, so that a bad query is refused before the file begins."""
    batches = candidates.candidate_batches(store, sweep_id, filters.Query(sort, status, where))
    return chain([next(batches)], batches)


_Batches = Annotated[Iterable[list[Candidate]], Depends(_batches)]


@router.get("/results.csv", response_class=CsvFile)
def download_csv(store: Store, sweep_id: str, batches: _Batches) -> CsvFile:
    """Give the results as CSV. Text that looks like a formula gets an apostrophe before it."""
    sweep = read_sweep(store, sweep_id)
    return CsvFile(_csv(sweep, batches), headers=attachment(f"{sweep.id}.csv"))


@router.get("/results.parquet", response_class=ParquetFile)
async def download_parquet(
    request: Request, store: Store, sweep_id: str, batches: _Batches
) -> ParquetFile:
    content = await heavy(request, lambda: _parquet(read_sweep(store, sweep_id), batches))
    return ParquetFile(content, headers=attachment(f"{sweep_id}.parquet"))


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _csv(sweep: Sweep, batches: Iterable[list[Candidate]]) -> Iterator[str]:
    yield csv_text([_columns(sweep, [])])
    for batch in batches:
        yield csv_text(zip(*_columns(sweep, batch).values(), strict=True))


def _parquet(sweep: Sweep, batches: Iterable[list[Candidate]]) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    parts = [pa.table(_columns(sweep, batch)) for batch in batches]
    table = pa.concat_tables(parts, promote_options="permissive")
    # A column with no value at all has no type to infer.
    fields = [
        field.with_type(pa.string() if field.name in ("status", "reason") else pa.float64())
        if pa.types.is_null(field.type)
        else field
        for field in table.schema
    ]
    buffer = io.BytesIO()
    pq.write_table(table.cast(pa.schema(fields)), buffer)
    return buffer.getvalue()


def _columns(sweep: Sweep, batch: list[Candidate]) -> dict[str, list[Any]]:
    columns = {
        name: [getattr(each, name) for each in batch]
        for name in (*["cell"] * bool(sweep.compare), "id", "round", "status", "stage", "score")
    }
    compared = {path: {"values": values} for path, values in (sweep.compare or {}).items()}
    for path, axis in (compared | sweep.axes).items():
        values = [each.params.get(path) for each in batch]
        is_mixed = value_type(axis) == "mixed"
        columns[parameter_name(path, sweep.metrics)] = (
            list(map(_as_text, values)) if is_mixed else values
        )
    for stage in range(sweep.progress.stages):
        columns[f"stage_{stage + 1}_score"] = [
            each.stage_scores[stage] if stage < len(each.stage_scores) else None for each in batch
        ]
    for metric in sweep.metrics:
        summaries = [each.metrics.get(metric) for each in batch]
        for statistic in _STATISTICS:
            columns[f"{metric}_{statistic}"] = [
                getattr(each, statistic, None) for each in summaries
            ]
    columns["reason"] = [each.reason for each in batch]
    return columns


def _as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)
