"""A default server is private to the owner of its home."""

import stat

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


def test_an_empty_or_damaged_token_never_opens_the_server(cli, tmp_path):
    file = tmp_path / "token"
    file.touch(0o644)
    assert len(ensure_token(tmp_path)) == 48
    assert ensure_token(tmp_path) == read_token(tmp_path) == file.read_text().strip()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.write_bytes(b"\xff")
    assert "token is damaged" in cli("serve", "--home", tmp_path, status=1).err
