"""Assemble the routes and the middleware into an application."""

from importlib.metadata import version
from threading import Event
from typing import Any

from anyio import CapacityLimiter
from fastapi import Depends, FastAPI
from prometheus_client import CollectorRegistry
from starlette.middleware.gzip import GZipMiddleware

from resweep.api import (
    candidates,
    cells,
    datasets,
    downloads,
    events,
    metrics,
    models,
    service,
    sweeps,
    views,
)
from resweep.api.dependencies import no_unknown_parameter
from resweep.api.guard import Guard
from resweep.api.model_requests import REQUESTS
from resweep.api.problems import answer_problems, documented
from resweep.notices import Notices
from resweep.results import Problem
from resweep.store.database import Database
from resweep.views.source import QueryCache
from resweep.web.pages import serve_pages


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add the schemas and the token, which FastAPI cannot see in the routes' signatures."""
        from resweep_core.search.spec import Spec

        document = super().openapi()
        components = document["components"]
        if "securitySchemes" not in components:
            for model in (Spec, *REQUESTS, Problem):
                schema = model.model_json_schema(ref_template="#/components/schemas/{model}")
                components["schemas"] |= {**schema.pop("$defs", {}), model.__name__: schema}
            components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
            document["security"] = [{}, {"token": []}]
        return document


def create_app(
    database: Database, token: str | None = None, notices: Notices | None = None
) -> FastAPI:
    app = _Api(
        title="resweep",
        summary="A sweep service for reservoir computing.",
        version=version("resweep"),
        # FastAPI's own pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        responses=documented(401, 403, 422, 503, 507),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.database = database
    app.state.notices = notices or Notices()
    app.state.stopping = Event()
    app.state.open_streams = 0
    app.state.heavy_work = CapacityLimiter(2)
    app.state.query_cache = QueryCache()
    app.state.registry = CollectorRegistry()
    app.state.registry.register(metrics.StoreCollector(database))
    for routes in (
        sweeps,
        events,
        candidates,
        cells,
        downloads,
        models,
        datasets,
        service,
        metrics,
    ):
        app.include_router(routes.router, dependencies=[Depends(no_unknown_parameter)])
    app.include_router(views.router)  # Its options are a model, which refuses unknown ones itself.
    serve_pages(app)
    answer_problems(app)
    app.add_middleware(GZipMiddleware, minimum_size=50_000, compresslevel=1)
    app.add_middleware(Guard, token=token)
    app.add_middleware(metrics.RequestTimer, registry=app.state.registry)
    return app
