"""Metrics for Prometheus."""

import time
from collections.abc import Iterator, Mapping
from http import HTTPMethod
from typing import Any, get_args

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from resweep.results import CandidateStatus
from resweep.store.database import Database
from resweep.store.errors import StoreError
from resweep.store.overview import read_cluster, read_totals

router = APIRouter(tags=["service"])


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(request: Request) -> PlainTextResponse:
    """Give metrics in Prometheus's text format, even while the database is down."""
    content = generate_latest(request.app.state.registry)
    return PlainTextResponse(content, media_type="text/plain; version=0.0.4")


class StoreCollector(Collector):
    """Metrics of the stored sweeps. They are gauges, since they fall when a sweep is deleted."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        try:
            cluster, totals = read_cluster(self._database), read_totals(self._database)
        except StoreError:
            yield _gauge("database_up", "Whether the database answers", 0)
            return
        yield _gauge("database_up", "Whether the database answers", 1)
        yield _gauge("dispatchers", "Live dispatchers", cluster.dispatchers)
        yield _gauge("cpus", "CPUs of the nodes that are ready", cluster.cpus)
        yield _gauge("busy_cpus", "CPUs at work", sum(node.busy_cpus for node in cluster.nodes))
        yield _gauge("jobs", "Unfinished jobs", totals.jobs)
        yield _gauge("train_steps", "Training steps run", totals.train_steps)
        yield _gauge("busy_seconds", "Seconds of work whose result was used", totals.busy_seconds)
        statuses = [node.status for node in cluster.nodes]
        nodes = {each: statuses.count(each) for each in ("checking", "ready", "set_aside")}
        candidates = {each: totals.candidates[each] for each in get_args(CandidateStatus)}
        yield _by_status("nodes", nodes)
        yield _by_status("sweeps", cluster.sweeps)
        yield _by_status("candidates", candidates)


class RequestTimer:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "resweep_http_request_seconds",
            "Time until the answer begins",
            ["method", "route", "status"],
            buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10),
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                # Labels come from fixed sets, never from what a client chose to send.
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                route = getattr(scope.get("route"), "path", "other")
                seconds = time.perf_counter() - began
                self._seconds.labels(method, route, message["status"]).observe(seconds)
            await send(message)

        await self._app(scope, receive, timed)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"resweep_{name}", meaning, value)


def _by_status(name: str, counts: Mapping[Any, int]) -> Metric:
    family = GaugeMetricFamily(f"resweep_{name}", f"{name.title()} by status", labels=["status"])
    for status, count in counts.items():
        family.add_metric([status], count)
    return family
