"""A default server is private to the owner of its home."""

import os
import socket
import stat
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import resweep
from resweep.tokens import ensure_token, read_token


def test_only_the_owner_of_the_home_gets_in(cli, private_service, monkeypatch):
    url, home = private_service.url, private_service.home
    token = cli("token", "--home", home).out.strip()
    assert private_service.address == f"{url}/#token={token}"
    assert stat.S_IMODE((home / "token").stat().st_mode) == 0o600
    with httpx.Client(base_url=url, trust_env=False) as http:
        for path in ("/v1/sweeps", "/metrics"):
            assert http.get(path).status_code == 401
            assert http.get(path, headers={"Authorization": f"Bearer {token}"}).status_code == 200

    assert "needs its token" in cli("list", "--server", url, status=1).err
    assert cli("token").out.strip() != token
    assert "not this server's token" in cli("list", "--server", url, status=1).err
    cli("list", "--server", url, "--home", home)
    monkeypatch.setenv("RESWEEP_HOME", str(home))
    cli("list", "--server", url)
    monkeypatch.setenv("RESWEEP_TOKEN", "chosen")
    assert cli("token").out == "chosen\n"
    cli("list", "--server", url, status=1)


@pytest.mark.parametrize(
    ("host", "is_sent"),
    [
        ("localhost", True),
        ("[::1]:1", True),
        ("server.example", False),
        ("localhost.example", False),
        ("192.0.2.1", False),
    ],
)
def test_the_token_of_a_home_is_sent_to_loopback_only(tmp_path, host, is_sent):
    sent = []

    def answer(request):
        sent.append(request.headers.get("Authorization"))
        return httpx.Response(200, json={"items": [], "next": None})

    with resweep.Client(host, home=tmp_path, transport=httpx.MockTransport(answer)) as client:
        token = ensure_token(tmp_path)  # As by a server that starts after its client.
        list(client.sweeps())
    assert sent == [f"Bearer {token}" if is_sent else None]


def first_request(listener):
    """Answer it with an empty list. A connection that sends nothing is passed over."""
    while True:
        with listener.accept()[0] as connection:
            if request := connection.recv(4096):
                connection.sendall(b'HTTP/1.0 200 OK\r\n\r\n{"items": [], "next": null}')
                return request.decode()


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can be another user")
@pytest.mark.parametrize(("user", "is_sent"), [(0, True), (1001, True), (1002, False)])
def test_the_token_of_a_home_is_kept_from_another_users_port(tmp_path, user, is_sent):
    token = ensure_token(tmp_path)
    os.chown(tmp_path / "token", 1001, -1)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        os.fchown(listener.fileno(), user, -1)
        listener.settimeout(30)
        request = pool.submit(first_request, listener)
        url = f"localhost:{listener.getsockname()[1]}"
        with resweep.Client(url, home=tmp_path, retries=0) as client:
            assert list(client.sweeps()) == []
    assert (token in request.result()) == is_sent


def test_an_empty_or_damaged_token_never_opens_the_server(cli, tmp_path):
    file = tmp_path / "token"
    file.touch(0o644)
    assert len(ensure_token(tmp_path)) == 48
    assert ensure_token(tmp_path) == read_token(tmp_path) == file.read_text().strip()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.write_bytes(b"\xff")
    assert "token is damaged" in cli("serve", "--home", tmp_path, status=1).err
