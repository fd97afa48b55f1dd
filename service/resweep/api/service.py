"""Routes about the service itself."""

from typing import Any

from fastapi import APIRouter

from resweep import examples
from resweep.api.dependencies import Store
from resweep.documents import read_yaml
from resweep.results import Cluster, Example, Page
from resweep.store import overview

router = APIRouter(tags=["service"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """Report whether the API is alive. `/v1/cluster` reports on the database and the workers."""
    return {"status": "ok"}


@router.get("/v1/cluster")
def read_cluster(store: Store) -> Cluster:
    return overview.read_cluster(store)


@router.get("/v1/schema")
def read_schema() -> dict[str, Any]:
    """The spec's JSON Schema."""
    from resweep_core.search.spec import Spec

    return Spec.model_json_schema()


@router.get("/v1/examples")
def list_examples() -> Page[Example]:
    items = [
        Example(name=name, summary=examples.summary(yaml), yaml=yaml, spec=read_yaml(yaml.encode()))
        for name, yaml in examples.examples().items()
    ]
    return Page[Example](items=items, next=None)
