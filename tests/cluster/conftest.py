import os

import pytest

from resweep import Client
from tests.cluster.hosts import obstacle
from tests.cluster.sweeps import run_both


@pytest.fixture(scope="session")
def namespaces():
    if reason := obstacle():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session")
def on_one_machine(namespaces, service):
    """What the two sweeps give on one machine and SQLite."""
    with Client(service.url) as client:
        return run_both(client)
