import pytest

from resweep.store.database import open_database
from tests.api.stored import api_for


@pytest.fixture
def api(database):
    """The API on each database, with no dispatcher."""
    with api_for(database) as client:
        yield client


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    """For what does not depend on the database."""
    database = open_database(f"sqlite:///{tmp_path_factory.mktemp('store')}/resweep.db")
    yield database
    database.close()
