"""Routes that download or use the trained winner. They keep no state between requests."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response

from resweep.api import bodies
from resweep.api.dependencies import Store, heavy
from resweep.api.downloads import attachment
from resweep.api.model_requests import (
    MAX_VALUES,
    BacktestRequest,
    DataRequest,
    DetectionRequest,
    PredictionRequest,
)
from resweep.api.problems import documented
from resweep.results import Backtest, Prediction
from resweep.spreadsheet import csv_text
from resweep.store.candidates import read_model
from resweep.store.database import Database
from resweep_core.errors import InputError
from resweep_core.models.base import Model
from resweep_core.models.labelled import Labelled, as_levels

router = APIRouter(prefix="/v1/sweeps/{sweep_id}", tags=["models"], responses=documented(404))

_Body = Annotated[bodies.ModelBody, Depends(bodies.model_body)]
_Format = Literal["json", "csv"]
_OR_CSV: Any = {200: {"content": {"text/csv": {}}}, **documented(413)}


class ModelFile(Response):
    media_type = "application/octet-stream"


def _takes(body: type[DataRequest]) -> dict[str, Any]:
    schema = {"$ref": f"#/components/schemas/{body.__name__}"}
    parts = {"request": schema} | dict.fromkeys(body.file_names(), bodies.FILE)
    form = {"type": "object", "properties": parts}
    return bodies.described({"application/json": schema, bodies.FORM: form})


@router.get("/model", response_class=ModelFile)
def download_model(store: Store, sweep_id: str) -> ModelFile:
    """Download the winner as a file for `resweep.load_model`, once the sweep has succeeded."""
    return ModelFile(read_model(store, sweep_id), headers=attachment(f"{sweep_id}.npz"))


@router.post(
    "/predict",
    response_model=Prediction,
    responses=_OR_CSV,
    openapi_extra=_takes(PredictionRequest),
)
async def predict(
    request: Request, store: Store, sweep_id: str, content: _Body, format: _Format = "json"
) -> Prediction | Response:
    """Return the winner's outputs for some inputs, or its forecast."""

    def answer() -> Prediction | Response:
        asked = PredictionRequest.parse(content)
        with _model_and_data(store, sweep_id, asked) as (model, inputs):
            series = model.about.get("series", {}).get("count", 1) if inputs is None else 1
            _check_size(model, (asked.steps or 0) * series * (1 + 2 * len(as_levels(asked.level))))
            future = asked.data(store, model, "future")[0]
            found = model.labelled(inputs, steps=asked.steps, future=future, level=asked.level)
        return _csv(found, f"{sweep_id}-prediction") if format == "csv" else Prediction.of(found)

    return await heavy(request, answer)


@router.post(
    "/backtest", response_model=Backtest, responses=_OR_CSV, openapi_extra=_takes(BacktestRequest)
)
async def backtest(
    request: Request, store: Store, sweep_id: str, content: _Body, format: _Format = "json"
) -> Backtest | Response:
    """Forecast the last windows of the data, each with a fit to the rows before it."""

    def answer() -> Backtest | Response:
        asked = BacktestRequest.parse(content)
        with _model_and_data(store, sweep_id, asked) as (model, inputs):
            found = model.backtest(inputs, asked.windows, asked.level)
        if format == "csv":
            return _csv(found.forecasts, f"{sweep_id}-backtest")
        return Backtest.of_backtest(found)

    return await heavy(request, answer)


@router.post(
    "/detect", response_model=Prediction, responses=_OR_CSV, openapi_extra=_takes(DetectionRequest)
)
async def detect(
    request: Request, store: Store, sweep_id: str, content: _Body, format: _Format = "json"
) -> Prediction | Response:
    """List the readings that lie outside their one-step prediction interval."""

    def answer() -> Prediction | Response:
        asked = DetectionRequest.parse(content)
        with _model_and_data(store, sweep_id, asked, needs_data=True) as (model, inputs):
            found = model.detect(inputs, asked.level)
        return _csv(found, f"{sweep_id}-detected") if format == "csv" else Prediction.of(found)

    return await heavy(request, answer)


@router.post(
    "/update",
    response_class=ModelFile,
    responses=documented(413),
    openapi_extra=_takes(DataRequest),
)
async def update(request: Request, store: Store, sweep_id: str, content: _Body) -> ModelFile:
    """Refit the model with newer data, and return its file. The sweep keeps its own model."""

    def answer() -> ModelFile:
        asked = DataRequest.parse(content)
        with _model_and_data(store, sweep_id, asked, needs_data=True) as (model, inputs):
            updated = model.update(inputs).to_bytes()
        return ModelFile(updated, headers=attachment(f"{sweep_id}-updated.npz"))

    return await heavy(request, answer)


@contextmanager
def _model_and_data(
    store: Database, sweep_id: str, asked: DataRequest, needs_data: bool = False
) -> Iterator[tuple[Model, Any]]:
    """Load the model and the data. Errors about the data are attached to its request field."""
    model = Model.from_bytes(read_model(store, sweep_id))
    inputs, rows = asked.data(store, model)
    if needs_data and inputs is None:
        raise InputError("give inputs or dataset", "inputs")
    _check_size(model, rows)
    try:
        yield model, inputs
    except InputError as error:
        if error.path not in ("history", "inputs", "data"):
            raise
        raise InputError(error.message, "dataset" if asked.dataset else "inputs") from None


def _check_size(model: Model, steps: int) -> None:
    limit = MAX_VALUES // max(len(model.input_names), len(model.output_names))
    if steps > limit:
        raise InputError(f"{steps:,} steps is over the limit of {limit:,}; use the model's file")


def _csv(found: Labelled, name: str) -> Response:
    return Response(
        csv_text(found.rows()), media_type="text/csv", headers=attachment(f"{name}.csv")
    )
