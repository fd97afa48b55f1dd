"""Routes that hand over the trained winner, or use it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from pydantic import Field, ValidationError

from resweep.api import bodies
from resweep.api.dependencies import Store, heavy
from resweep.api.downloads import attachment
from resweep.api.problems import documented
from resweep.results import Prediction
from resweep.spreadsheet import csv_text
from resweep.store.candidates import read_model
from resweep.store.database import Database
from resweep.store.datasets import load_table
from resweep.store.errors import MissingError
from resweep_core.errors import InputError
from resweep_core.io.table import Table
from resweep_core.models.base import Data, Labelled, Model
from resweep_core.section import Section

router = APIRouter(prefix="/v1/sweeps/{sweep_id}", tags=["models"], responses=documented(404))

MAX_VALUES = 1_000_000
"""Steps times columns, for what is fed in and for what comes out."""

_Row = Annotated[list[float | None], Field(fail_fast=True)]
Rows = Annotated[list[_Row], Field(fail_fast=True)] | _Row
"""A row per step, or the values of the only column. Null is a missing value."""


class PredictionRequest(Section):
    inputs: Rows | None = None
    """The steps that follow the series that the model was tuned on. For a filter, observations
    that may start anywhere: it starts afresh."""
    dataset: str | None = None
    """The id of an upload, in place of `inputs`."""
    steps: int | None = Field(None, ge=1, le=MAX_VALUES)
    """Forecast this many steps on from the inputs, or without any from the end of that series."""
    future: Rows | None = None
    """For a forecast, the coming values of the inputs that the model does not forecast."""
    future_dataset: str | None = None
    """The id of an upload, in place of `future`."""


class ModelFile(Response):
    media_type = "application/octet-stream"


@router.get("/model", response_class=ModelFile)
def download_model(store: Store, sweep_id: str) -> ModelFile:
    """The winner as a file for `resweep.load_model`, once the sweep has succeeded."""
    return ModelFile(read_model(store, sweep_id), headers=attachment(f"{sweep_id}.npz"))


@router.post(
    "/predict",
    response_model=Prediction,
    responses={200: {"content": {"text/csv": {}}}, **documented(413)},
    openapi_extra=bodies.described(
        {"application/json": {"$ref": "#/components/schemas/PredictionRequest"}}
    ),
)
async def predict(
    request: Request,
    store: Store,
    sweep_id: str,
    content: Annotated[bytes, Depends(bodies.prediction_json)],
    format: Literal["json", "csv"] = "json",
) -> Prediction | Response:
    """The winner's outputs. No request leaves any state for the next."""

    def answer() -> Prediction | Response:
        found = _predict(store, sweep_id, _parse(content))
        if format == "csv":
            name = attachment(f"{sweep_id}-prediction.csv")
            return Response(csv_text(found.rows()), media_type="text/csv", headers=name)
        return Prediction(
            columns=list(found.columns),
            outputs=found.values.tolist(),
            times=found.stamps(),
            series=list(found.series) if found.series_name else None,
            notes=list(found.notes),
        )

    return await heavy(request, answer)


def _parse(content: bytes) -> PredictionRequest:
    try:
        asked = PredictionRequest.model_validate_json(content)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        path = str(fault["loc"][0]) if fault["loc"] else ""
        rows = "must be a list of finite numbers and nulls, or a list of such lists"
        raise InputError(rows if path in ("inputs", "future") else fault["msg"], path) from None
    if asked.inputs is not None and asked.dataset is not None:
        raise InputError("give inputs or dataset, not both", "dataset")
    if asked.future is not None and asked.future_dataset is not None:
        raise InputError("give future or future_dataset, not both", "future_dataset")
    return asked


def _predict(store: Database, sweep_id: str, asked: PredictionRequest) -> Labelled:
    model = Model.from_bytes(read_model(store, sweep_id))
    inputs = _given(store, asked.inputs, asked.dataset, "dataset")
    future = _given(store, asked.future, asked.future_dataset, "future_dataset")
    rows = inputs.rows if isinstance(inputs, Table) else len(asked.inputs or ())
    steps = rows + (asked.steps or 0)
    limit = MAX_VALUES // max(len(model.input_names), len(model.output_names))
    if steps > limit:
        raise InputError(f"{steps:,} steps is over the limit of {limit:,}; use the model's file")
    try:
        return model.labelled(inputs, steps=asked.steps, future=future)
    except InputError as error:
        fields = dict.fromkeys(("history", "inputs"), "dataset" if asked.dataset else "inputs")
        raise InputError(error.message, fields.get(error.path, error.path)) from None


def _given(store: Database, rows: Any, dataset_id: str | None, field: str) -> "Data | None":
    try:
        return rows if dataset_id is None else load_table(store, dataset_id)
    except MissingError as error:
        raise InputError(str(error), field) from error
