"""The bodies of requests that use a model, and the data that they give."""

from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, ValidationError

from resweep.api.bodies import ModelBody
from resweep.store.database import Database
from resweep.store.datasets import load_table
from resweep.store.errors import MissingError
from resweep_core.errors import InputError
from resweep_core.io.inputs import Reader
from resweep_core.models.base import Model
from resweep_core.section import Section

MAX_VALUES = 1_000_000
"""Steps times columns, for what is fed in and for what comes out."""
MAX_WINDOWS = 100

_Row = Annotated[list[float | None], Field(fail_fast=True)]
_Records = Annotated[list[dict[str, int | float | str | bool | None]], Field(fail_fast=True)]
Rows = Annotated[list[_Row], Field(fail_fast=True)] | _Row | _Records
"""A row per step, the values of the only column, or records by column name. Null is missing."""
_Cases = Annotated[list[Annotated[list[_Row], Field(fail_fast=True)]], Field(fail_fast=True)]
_Level = Annotated[float, Field(gt=1, lt=100)]
_Levels = _Level | Annotated[list[_Level], Field(max_length=20)]
_UPLOAD_OF = {"inputs": "dataset", "future": "future_dataset"}


class DataRequest(Section):
    inputs: Rows | _Cases | None = None
    """The steps that follow the series that the model was tuned on. Records may give their dates
    and series. For a filter, observations that may start anywhere: it starts afresh. For a
    classifier, cases: records, or for each case a list of its channels, or its only channel."""
    dataset: str | None = None
    """The id of an upload, in place of `inputs`."""

    _files: dict[str, bytes] = PrivateAttr(default_factory=dict)

    @classmethod
    def file_names(cls) -> list[str]:
        """Return the fields that a form may give as files."""
        return [name for name in _UPLOAD_OF if name in cls.model_fields]

    @classmethod
    def parse(cls, body: ModelBody) -> Self:
        if unknown := sorted(body.files.keys() - cls.file_names()):
            parts = ", ".join(cls.file_names())
            raise InputError(f"the form's parts are {parts} and request", unknown[0])
        try:
            asked = cls.model_validate_json(body.json)
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
            path = str(fault["loc"][0]) if fault["loc"] else ""
            rows = "must be a list of finite numbers and nulls, of such lists, or of records"
            raise InputError(rows if path in _UPLOAD_OF else fault["msg"], path) from None
        asked._files = body.files
        return asked

    def data(self, store: Database, model: Model, field: str = "inputs") -> tuple[Any, int]:
        """Return the data of `inputs` or `future`, in whichever form it came, and its rows."""
        rows, upload = getattr(self, field), _UPLOAD_OF[field]
        if field in self._files:
            if (rows, getattr(self, upload)) != (None, None):
                raise InputError("is a file of the form, so leave it out of the request", field)
            try:
                table = Reader.of(model.about).table(self._files[field])
            except InputError as error:
                raise InputError(error.message, field) from None
            return table, table.rows
        if (dataset_id := getattr(self, upload)) is not None:
            if rows is not None:
                raise InputError(f"give {field} or {upload}, not both", upload)
            try:
                table = load_table(store, dataset_id)
            except MissingError as error:
                raise InputError(str(error), upload) from error
            return table, table.rows
        if rows and isinstance(rows[0], dict):
            import pandas as pd

            if len(rows) * len(set().union(*rows)) > MAX_VALUES:
                raise InputError(f"may have at most {MAX_VALUES:,} values", field)
            return pd.DataFrame(rows), len(rows)
        return rows, len(rows or ())


class PredictionRequest(DataRequest):
    steps: int | None = Field(None, ge=1, le=MAX_VALUES)
    """Forecast this many steps on from the inputs, or without any from the end of that series."""
    future: Rows | None = None
    """For a forecast, the coming values of the inputs that the model does not forecast."""
    future_dataset: str | None = None
    """The id of an upload, in place of `future`."""
    level: _Levels | None = None
    """The percentages of the prediction intervals whose bounds are added."""


class BacktestRequest(DataRequest):
    windows: int | None = Field(None, ge=1, le=MAX_WINDOWS)
    """How many cutoffs. By default up to 5."""
    level: _Levels = 80
    """The percentages of the prediction intervals whose bounds are added."""


class DetectionRequest(DataRequest):
    level: _Level = 99
    """The percentage of the interval outside which a reading is listed."""


REQUESTS = (DataRequest, PredictionRequest, BacktestRequest, DetectionRequest)
