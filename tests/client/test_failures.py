"""The client against a real API behind a link that misbehaves."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import resweep
from resweep.addresses import listen, url_of
from resweep.api.app import create_app
from resweep.api.server import serving_in_background
from resweep.client import errors
from resweep.client.connection import connect
from resweep.store.database import open_database
from tests.api.stored import SPEC, stored_sweep
from tests.dispatch.sweeps import flat


@pytest.fixture
def store(tmp_path):
    database = open_database(f"sqlite:///{tmp_path}/resweep.db")
    yield database
    database.close()


@pytest.fixture
def url(store):
    with listen("127.0.0.1", 0) as listener, serving_in_background(create_app(store), listener):
        yield url_of(listener)


class LosingAnswers(httpx.HTTPTransport):
    """The first request with each of these methods arrives, and its answer does not."""

    def __init__(self, *methods):
        super().__init__()
        self.methods = set(methods)

    def handle_request(self, request):
        response = super().handle_request(request)
        if request.method in self.methods:
            self.methods.remove(request.method)
            response.close()
            raise httpx.ReadTimeout("lost")
        return response


def test_a_lost_answer_is_retried_and_counts_once(url):
    transport = LosingAnswers("POST", "DELETE")
    with resweep.Client(url, transport=transport) as client:
        sweep = client.submit(SPEC)
        assert [each.id for each in client.sweeps()] == [sweep.id]
        client.delete(sweep)
        assert (list(client.sweeps()), transport.methods) == ([], set())


def test_each_refusal_has_its_error(url, tmp_path):
    with resweep.Client(url) as client:
        with pytest.raises(errors.InvalidInputError) as refused:
            client.submit({**SPEC, "seeds": 0})
        assert [each.path for each in refused.value.errors] == ["seeds"]
        with pytest.raises(errors.InvalidInputError, match="cannot read"):
            client.submit(tmp_path / "absent.yaml")
        for unknown in ("nothing", "..", "a/b?c"):
            with pytest.raises(errors.NotFoundError):
                client.best(unknown)
        sweep = client.submit(SPEC)
        assert client.best(sweep) is None
        with pytest.raises(errors.WaitTimeoutError):
            client.wait(sweep, timeout=0)
        with pytest.raises(errors.ConflictError):
            client.resume(client.cancel(sweep))


@pytest.mark.parametrize(
    "answer", [httpx.Response(502, text="<h1>"), httpx.Response(200, text="hi")]
)
def test_an_answer_from_something_else_is_our_error_too(answer):
    client = resweep.Client("localhost", retries=0, transport=httpx.MockTransport(lambda _: answer))
    with pytest.raises(resweep.ResweepError, match="http://localhost"):
        client.cluster()


def test_watching_rides_out_a_restart_of_the_server(store):
    listener = listen("127.0.0.1", 0)
    port = listener.getsockname()[1]
    with resweep.Client(url_of(listener)) as client:
        with serving_in_background(create_app(store), listener):
            sweep = client.submit(SPEC)
            updates = client.watch(sweep, timeout=60)
            assert [next(updates).status for _ in range(2)] == ["queued"] * 2
        with serving_in_background(create_app(store), listen("127.0.0.1", port)):
            client.cancel(sweep)
            assert list(updates)[-1].status == "cancelled"


def test_iteration_crosses_pages(url, store):
    sweep = stored_sweep(store, [("completed", 1, -number) for number in range(1001)])
    with resweep.Client(url) as client:
        assert [each.id for each in client.candidates(sweep)] == list(range(1000, -1, -1))


@pytest.fixture
def proxy(monkeypatch):
    """A listener that answers nothing, which the environment names as its only proxy."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with listen("127.0.0.1", 0) as listener:
        monkeypatch.setenv("ALL_PROXY", url_of(listener).replace("http", "socks5"))
        yield listener


@pytest.mark.usefixtures("proxy")
def test_loopback_traffic_never_goes_to_a_proxy(url):
    with resweep.Client(url, timeout=5, retries=0) as client:
        assert client.cluster().dispatchers == 0


def test_other_traffic_goes_to_a_socks_proxy(proxy, monkeypatch):
    proxy.settimeout(10)
    with resweep.Client("server.example", retries=0) as client, ThreadPoolExecutor(1) as pool:
        for answer in (b"\x05\xff", b"HTTP/1.1 400"):  # A refusal, and another kind of proxy.
            asked = pool.submit(client.cluster)
            with proxy.accept()[0] as connection:
                assert connection.recv(3)[0] == 5  # The version of SOCKS.
                connection.sendall(answer)
            assert isinstance(asked.exception(), errors.UnavailableError)
    monkeypatch.setenv("ALL_PROXY", "gopher://127.0.0.1")
    with pytest.raises(errors.InvalidInputError, match="ALL_PROXY"):
        resweep.Client("server.example")


def test_a_missing_file_of_certificates_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(errors.InvalidInputError, match="SSL_CERT_FILE"):
        resweep.Client("https://localhost")


def test_a_home_with_no_workers_starts_them_for_a_trace(tmp_path):
    done = resweep.run(flat(1, steps=300), home=tmp_path, cpus=1, progress=False)
    with connect(home=tmp_path, cpus=1) as client:
        assert client.trace(done.sweep, 0, timeout=100).panels


def test_the_embedded_api_is_closed_to_others(tmp_path):
    with connect(home=tmp_path) as client:
        assert list(client.sweeps()) == []
        assert client.url.startswith("http://127.0.0.1:")
        with pytest.raises(errors.AccessError), resweep.Client(client.url) as other:
            other.cluster()


def test_the_package_and_its_help_import_nothing_heavy():
    script = "import resweep.cli, sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "pydantic", "httpx", "rich", "sqlalchemy", "ray"} & set(loaded)
    assert all(callable(getattr(resweep, name)) for name in resweep.__all__)
