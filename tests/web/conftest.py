import pytest
from playwright.sync_api import expect

from resweep.store.database import open_database
from tests.web.browser import Faults, chromium

_PATIENCE_MS = 120_000
"""Long enough for workers that compile their kernels first."""


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    database = open_database(f"sqlite:///{tmp_path_factory.mktemp('web')}/resweep.db")
    yield database
    database.close()


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=_PATIENCE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, url):
    """It must end with no error in its console, and having asked no other host than `url`."""
    context = browser.new_context(base_url=url)
    context.set_default_timeout(_PATIENCE_MS)
    opened = context.new_page()
    opened.faults = Faults(opened, url)
    yield opened
    context.close()
    assert opened.faults == []
