"""One home, as hosts that share a network file system see it."""

from contextlib import closing, contextmanager

import pytest

from resweep.settings import Settings
from resweep.store import hosts
from resweep.store.database import open_database
from resweep.store.errors import StoreError
from resweep.store.hosts import Host
from tests.api.stored import succeeded_sweep

pytestmark = pytest.mark.skipif(not hosts.KEEPS_CLAIMS, reason="only Linux keeps claims")
NODE, LOGIN = Host("node7", "boot-a", "shared"), Host("login", "boot-b", "shared")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(hosts, "_HEARTBEAT_SECONDS", 0.2)
    return tmp_path / "home"


@pytest.fixture
def on(home, monkeypatch):
    """Opens the home's database as a host does."""

    @contextmanager
    def opened(host):
        monkeypatch.setattr(hosts, "_this_host", lambda _: host)
        with closing(open_database(Settings(home=home).prepare_database_url())) as database:
            yield database

    return opened


def claims(home):
    return list(home.glob("*-host@*"))


def die(on, home, host):
    """Leave what a killed process leaves: its claim, with no lock."""
    with on(host):
        [claim] = claims(home)
    claim.touch()


def test_a_second_host_is_refused_until_the_first_has_done(on, home):
    with on(NODE) as database, on(NODE):
        succeeded_sweep(database)
        before = {path: path.read_bytes() for path in home.glob("resweep.db*")}
        with pytest.raises(StoreError, match="in use on the host node7"), on(LOGIN):
            pass
        assert {path: path.read_bytes() for path in home.iterdir()} == before
    with on(LOGIN):
        pass
    assert [path.name for path in home.iterdir()] == ["resweep.db"]


@pytest.mark.parametrize("locks_are_seen", [True, False])
def test_a_living_host_is_not_unlocked(on, home, monkeypatch, locks_are_seen):
    if locks_are_seen:  # Then even a suspended process is known to live.
        monkeypatch.setattr(hosts.Claim, "_beat", lambda _: None)
    else:
        monkeypatch.setattr(hosts, "_is_locked", lambda _: False)
    with on(NODE):
        with pytest.raises(StoreError, match="node7 is still using"):
            hosts.remove_claims(home / "resweep.db", "node7")
        with pytest.raises(StoreError, match="resweep unlock node7"), on(LOGIN):
            pass


def test_a_dead_host_is_unlocked_by_name(on, home):
    die(on, home, NODE)
    with pytest.raises(StoreError, match="resweep unlock node7"), on(LOGIN):
        pass
    assert hosts.remove_claims(home / "resweep.db", "node8") == 0
    assert hosts.remove_claims(home / "resweep.db", "node7") == 1
    with on(LOGIN):
        pass


@pytest.mark.parametrize(
    ("dead", "successor"),
    [
        (NODE, NODE),
        (NODE, NODE._replace(boot="rebooted")),
        (NODE, NODE._replace(name="new container")),
        (NODE._replace(disk="local"), LOGIN._replace(disk="local")),
    ],
)
def test_a_certain_death_needs_no_unlocking(on, home, dead, successor):
    die(on, home, dead)
    with on(successor):
        assert len(claims(home)) == 1


def test_a_file_server_does_not_take_its_own_disk_for_unshared(on, home):
    die(on, home, NODE)
    with pytest.raises(StoreError, match="node7"), on(LOGIN._replace(disk="local")):
        pass
