"""Routes that upload, list, describe and delete a user's datasets."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import FiniteFloat

from resweep.api import bodies
from resweep.api.dependencies import MAX_NUMBER, Paged, Store, heavy
from resweep.api.problems import documented
from resweep.results import Dataset, Page, StoredDataset
from resweep.store import datasets
from resweep_core.datasets.splits import HoldOut
from resweep_core.io.description import describe
from resweep_core.io.options import NO_OPTIONS, DataOptions, FileOptions

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_FORM = {"type": "object", "properties": {"file": bodies.FILE}, "required": ["file"]}


def _file_options(
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
) -> FileOptions:
    return FileOptions.among(locals())


@router.post(
    "",
    status_code=201,
    responses=documented(413),
    openapi_extra=bodies.described({"application/octet-stream": bodies.FILE, bodies.FORM: _FORM}),
)
async def upload_dataset(
    request: Request,
    response: Response,
    store: Store,
    content: Annotated[bytes, Depends(bodies.file_content)],
    options: Annotated[FileOptions, Depends(_file_options)],
    name: Annotated[str | None, Query(max_length=255, pattern=r"^[^\x00]*$")] = None,
) -> Dataset:
    """Upload delimited text, which may be compressed, a workbook, .npy or Parquet.

    `name` is shown in the list of uploads. The other parameters are those of a spec's `data`,
    and with the same of those the same data gets the same id. The header `Already-Stored` says
    whether it was there before.
    """

    def read_and_store() -> Dataset:
        from resweep_core.io.reading import read_table

        table = read_table(content, options)
        response.headers["Already-Stored"] = str(datasets.has_dataset(store, table.id)).lower()
        return datasets.store_dataset(store, table, name)

    return await heavy(request, read_and_store)


@router.get("")
def list_datasets(store: Store, window: Paged) -> Page[StoredDataset]:
    """List uploads, newest first."""
    return datasets.list_datasets(store, window)


@router.delete("/{dataset_id}", status_code=204, responses=documented(404, 409))
def delete_dataset(store: Store, dataset_id: str) -> None:
    """Remove an upload. This is refused while any stored sweep uses it, even one that has ended."""
    datasets.delete_dataset(store, dataset_id)


@router.get("/{dataset_id}", responses=documented(404))
async def read_dataset(
    request: Request,
    store: Store,
    dataset_id: str,
    missing: Annotated[tuple[str, ...], Query(max_length=100)] = (),
    real: Annotated[tuple[FiniteFloat, ...], Query(max_length=100)] = (),
    time: str | None = None,
    series: str | None = None,
    hold_out: HoldOut = "time",
    steps: Annotated[int | None, Query(ge=1, le=MAX_NUMBER)] = None,
) -> Dataset:
    """Describe an upload as it is read with these fields of a spec's `data`, and its `steps`."""
    options = DataOptions(missing=missing, real=real, time=time, series=series, hold_out=hold_out)

    def read() -> Dataset:
        if options == NO_OPTIONS and steps is None:
            return datasets.read_dataset(store, dataset_id)
        table = datasets.load_table(store, dataset_id)
        return Dataset(id=dataset_id, **describe(table, options, ahead=steps))

    return await heavy(request, read)
