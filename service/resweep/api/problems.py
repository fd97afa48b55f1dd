"""Turn errors into `Problem` responses, each with the status that fits its cause."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cachetools import TTLCache, cached
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from resweep.results import FieldError, Problem
from resweep.store.errors import DiskFullError, MissingError, StateError, StoreError
from resweep_core.errors import InputError
from resweep_core.search.problems import problems_of

_log = logging.getLogger(__name__)

_MEANINGS = {
    401: "The token is missing or wrong",
    403: "The request came from a web page on another site",
    404: "There is no such thing, or none yet",
    409: "The state of a sweep does not allow it",
    413: "The body is too large",
    422: "The request cannot be used; nothing was stored",
    503: "The database cannot be reached",
    507: "The database's disk is full",
}


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Describe a route's error statuses for the OpenAPI document."""
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def refusal(
    status: int,
    detail: str,
    errors: Sequence[FieldError] = (),
    headers: Mapping[str, str] | None = None,
) -> JSONResponse:
    problem = Problem(detail=detail, errors=list(errors))
    return JSONResponse(problem.model_dump(), status, headers)


def answer_problems(app: FastAPI) -> None:
    @cached(TTLCache(16, ttl=60))
    def log_once_a_minute(cause: str) -> None:
        _log.error("Requests fail: %s", cause)

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        return refusal(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(MissingError)
    async def missing(_: Request, error: MissingError) -> JSONResponse:
        return refusal(404, str(error))

    @app.exception_handler(StateError)
    async def in_conflict(_: Request, error: StateError) -> JSONResponse:
        return refusal(409, str(error))

    @app.exception_handler(InputError)
    async def bad_input(_: Request, error: InputError) -> JSONResponse:
        return _invalid(problems_of(error))

    @app.exception_handler(RequestValidationError)
    async def bad_parameter(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = [(".".join(map(str, each["loc"][1:])), each["msg"]) for each in error.errors()]
        return _invalid(faults)

    @app.exception_handler(StoreError)
    async def unavailable(_: Request, error: StoreError) -> JSONResponse:
        log_once_a_minute(str(error))
        if isinstance(error, DiskFullError):
            return refusal(507, str(error))
        return refusal(503, str(error), headers={"Retry-After": "2"})


def _invalid(faults: Iterable[tuple[str, str]]) -> JSONResponse:
    errors = [FieldError(path=_quotable(path), message=_quotable(text)) for path, text in faults]
    return refusal(422, "; ".join(map(str, errors)), errors)


def _quotable(text: str) -> str:
    """Shorten and clean a message, which may quote a megabyte or half a surrogate pair."""
    return text[:2000].encode(errors="replace").decode()
