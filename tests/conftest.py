"""Real databases and a real service, for any test."""

import os
import re

import pytest

from resweep.store.database import open_database
from tests.dispatch.serving import Service
from tests.store.postgresql import PostgreSQL, find_binaries


def pytest_configure():
    """A developer's own settings must not point a test at their database or cluster."""
    for name in [name for name in os.environ if name.startswith("RESWEEP_")]:
        del os.environ[name]
    # Otherwise any call to Ray would start one with its defaults, which are not private.
    os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each file in one process, in order. Files that start Ray share one, for its ports."""
    for item in items:
        starts_ray = item.path.name in ("test_processes.py", "test_adding_a_kind.py")
        group = "ray" if starts_ray else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def postgresql():
    binaries = find_binaries()
    if binaries is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("PostgreSQL's server is not installed")
    server = PostgreSQL(binaries)
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request, tmp_path):
    """A new, empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/resweep.db"
    return request.getfixturevalue("postgresql").new_database()


@pytest.fixture
def database(database_url):
    database = open_database(database_url)
    yield database
    database.close()


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """`resweep serve` on SQLite and two CPUs, with `.url` and `.home`."""
    with Service(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture(scope="session")
def private_service(service, tmp_path_factory):
    """A second API of `service`, which needs the home's token, with the `.address` it printed."""
    log = tmp_path_factory.mktemp("private") / "log"
    with (
        log.open("w") as stderr,
        Service(service.home, "--api-only", private=True, stderr=stderr) as running,
    ):
        running.address = re.search(r"serving at (\S+)", log.read_text())[1]
        yield running


@pytest.fixture(scope="session")
def postgresql_service(tmp_path_factory, postgresql):
    url = postgresql.new_database()
    with Service(tmp_path_factory.mktemp("home"), "--database-url", url) as running:
        yield running
