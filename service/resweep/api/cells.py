"""Routes that give the cells of a comparison, and its table."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from resweep.api.dependencies import Store
from resweep.api.downloads import attachment
from resweep.api.problems import documented
from resweep.results import Cells
from resweep.store.cells import read_cells
from resweep.store.errors import MissingError
from resweep.store.sweeps import read_sweep
from resweep.views.cell_table import caption, rounded_rows, write_table
from resweep.views.names import TableFormat

router = APIRouter(prefix="/v1/sweeps/{sweep_id}", tags=["results"], responses=documented(404))

_Metric = Annotated[str | None, Query(description="Another metric than the objective.")]
_MEDIA_TYPES = {"csv": "text/csv", "md": "text/markdown", "tex": "text/x-tex"}


@router.get("/cells")
def list_cells(store: Store, sweep_id: str, metric: _Metric = None) -> Cells:
    """List the cells of a comparison, each with its winner. Any other sweep has none."""
    if not (cells := read_cells(store, sweep_id, metric)):
        return Cells(cells=[])
    table = rounded_rows(read_sweep(store, sweep_id), cells, metric)
    return Cells(cells=cells, table=table, caption=caption(cells))


@router.get(
    "/cells.{format}",
    response_class=Response,
    responses={200: {"content": {each: {} for each in _MEDIA_TYPES.values()}}},
)
def download_table(
    store: Store, sweep_id: str, format: TableFormat, metric: _Metric = None
) -> Response:
    """Give a comparison's means and confidence intervals as CSV, Markdown or LaTeX."""
    if not (cells := read_cells(store, sweep_id, metric)):
        raise MissingError(f"sweep {sweep_id} has no table of cells, since it has no `compare`")
    text = write_table(read_sweep(store, sweep_id), cells, metric, format)
    headers = attachment(f"{sweep_id}-cells.{format}")
    return Response(text, media_type=_MEDIA_TYPES[format], headers=headers)
