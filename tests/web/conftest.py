import pytest

from resweep.addresses import listen, url_of
from resweep.api.app import create_app
from resweep.api.server import serving_in_background
from resweep.store.database import open_database
from tests.web.browser import TOKEN, chromium, watched_page


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    database = open_database(f"sqlite:///{tmp_path_factory.mktemp('web')}/resweep.db")
    yield database
    database.close()


@pytest.fixture(scope="module")
def url(sqlite):
    """A server with a token and no workers."""
    with (
        listen("127.0.0.1", 0) as listener,
        serving_in_background(create_app(sqlite, TOKEN), listener),
    ):
        yield url_of(listener)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, url):
    with watched_page(browser, url) as opened:
        yield opened


@pytest.fixture
def signed_in(page):
    page.add_init_script(f"sessionStorage.setItem('resweep-token', '{TOKEN}')")
    return page
