import pytest

from resweep import Client
from tests.api.conftest import api
from tests.cli.conftest import cli

__all__ = ["api", "cli"]


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as client:
        yield client
