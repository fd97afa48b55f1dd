"""Routes that take in a user's series."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import FiniteFloat

from resweep.api import bodies
from resweep.api.dependencies import Store, heavy
from resweep.api.problems import documented
from resweep.results import Dataset
from resweep.store import datasets
from resweep_core.io.description import describe

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}


@router.post(
    "",
    status_code=201,
    responses=documented(413),
    openapi_extra=bodies.described(
        {"application/octet-stream": _FILE, "multipart/form-data": _FORM}
    ),
)
async def upload_dataset(
    request: Request, store: Store, content: Annotated[bytes, Depends(bodies.file_content)]
) -> Dataset:
    """Delimited text, .npy or Parquet. The same data always gets the same id."""

    def read_and_store() -> Dataset:
        from resweep_core.io.reading import read_table

        return datasets.store_dataset(store, read_table(content))

    return await heavy(request, read_and_store)


@router.get("/{dataset_id}", responses=documented(404))
async def read_dataset(
    request: Request,
    store: Store,
    dataset_id: str,
    missing: Annotated[tuple[str, ...], Query(max_length=100)] = (),
    real: Annotated[tuple[FiniteFloat, ...], Query(max_length=100)] = (),
) -> Dataset:
    """What was read from the upload, given `missing` and `real` as in a spec's `data`."""

    def read() -> Dataset:
        if not missing and not real:
            return datasets.read_dataset(store, dataset_id)
        table = datasets.load_table(store, dataset_id)
        return Dataset(id=table.id, **describe(table, missing, real))

    return await heavy(request, read)
