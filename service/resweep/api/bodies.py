"""Read request bodies, and stop at each one's size limit."""

from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from resweep import documents
from resweep_core.errors import InputError
from resweep_core.io.limits import MAX_FILE_BYTES

MAX_INPUT_BYTES = 16 * 2**20
FORM = "multipart/form-data"
FILE = {"type": "string", "format": "binary"}


async def spec_document(request: Request) -> Any:
    """Parse the body as YAML if its media type says so, and otherwise as JSON."""
    content = await _read(request, documents.MAX_BYTES, "a spec")
    is_yaml = _media_type(request).endswith("yaml")
    return await run_in_threadpool(documents.read_yaml if is_yaml else documents.read_json, content)


class ModelBody(NamedTuple):
    """A request to a model as JSON, and the files that came with it, by name."""

    json: bytes
    files: dict[str, bytes]


async def model_body(request: Request) -> ModelBody:
    """Read JSON, or a form of files with the JSON as its field `request`."""
    if _media_type(request) != FORM:
        what = "inputs that are not sent as a file"
        return ModelBody(await _read(request, MAX_INPUT_BYTES, what), {})
    parts = await _form(request, "a request and at most two files", max_files=3, max_fields=3)
    return ModelBody(parts.pop("request", b"{}"), parts)


async def file_content(request: Request) -> bytes:
    """Return the one file of a form, or else the body itself."""
    if _media_type(request) != FORM:
        return await _read(request, MAX_FILE_BYTES, "a file")
    if not (parts := await _form(request, "one file and nothing else", max_files=1, max_fields=0)):
        raise InputError("the form holds no file")
    return parts.popitem()[1]


async def _form(request: Request, expected: str, **limits: int) -> dict[str, bytes]:
    chunks = _chunks(request, MAX_FILE_BYTES, "a file")
    try:
        form = await MultiPartParser(request.headers, chunks, **limits).parse()
    except (MultiPartException, ValueError) as error:
        raise InputError(f"the form must hold {expected}: {error}") from error
    try:
        return {
            name: await part.read() if isinstance(part, UploadFile) else part.encode()
            for name, part in form.items()
        }
    finally:
        await form.close()


def described(schemas: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Describe a request body for the OpenAPI document, given its schema by media type."""
    content = {media_type: {"schema": schema} for media_type, schema in schemas.items()}
    return {"requestBody": {"required": True, "content": content}}


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _read(request: Request, limit: int, what: str) -> bytes:
    return b"".join([chunk async for chunk in _chunks(request, limit, what)])


async def _chunks(request: Request, limit: int, what: str) -> AsyncGenerator[bytes, None]:
    too_large = HTTPException(413, f"the body is over {limit / 2**20:g} MiB, the limit for {what}")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            if size > limit:
                raise too_large
            yield chunk
    except ClientDisconnect as error:
        raise InputError("the body was cut short") from error
