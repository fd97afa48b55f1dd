"""Serve the pages, with every script from this package or from one that it depends on."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI
from starlette.responses import FileResponse, Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_STATIC = Path(__file__).parent / "static"
# Chart.js and Swagger UI, each as a package and the folder in it.
_LIBRARIES = {
    "charts": ("chartkick", "django/static/chartkick"),
    "swagger": ("fastapi_offline", "static"),
}

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Checked at each use, so that an upgrade never leaves a browser with half of the old scripts.
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def serve_pages(app: FastAPI) -> None:
    # The Windows registry may call scripts plain text, and browsers then refuse to run them.
    mimetypes.add_type("text/javascript", ".js")

    @app.get("/", include_in_schema=False)
    async def show_dashboard() -> FileResponse:
        return FileResponse(_STATIC / "index.html", headers=_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def show_docs() -> FileResponse:
        return FileResponse(_STATIC / "docs.html", headers=_HEADERS)

    app.mount("/static", _Files(directory=_STATIC))
    for name, folder in _LIBRARIES.items():
        app.mount(f"/libraries/{name}", _Files(packages=[folder]))
