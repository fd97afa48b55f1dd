import os
import signal
import socket
import sys

import psutil
import pytest

from resweep.parts import run_worker, supervised_dispatcher
from resweep.settings import Settings
from resweep.supervisor import Supervised, SupervisorError
from resweep_workers.keeper import Kept, Scratch
from tests.dispatch.serving import alive, wait_for

STUBBORN = ["sh", "-c", "trap '' TERM; sleep 600 & sleep 600"]


@pytest.mark.parametrize("victim", [None, "command", "keeper"])
def test_nothing_is_left_whichever_process_dies(victim):
    scratch = Scratch()
    kept = Kept(STUBBORN, os.environ, scratch)
    command = psutil.Process(wait_for(lambda: kept.pid))
    family = [command, command.parent(), *wait_for(command.children)]
    if victim:
        family[victim == "keeper"].send_signal(signal.SIGKILL)
    kept.stop()
    assert alive(family) == []
    assert not scratch.path.exists()


def test_only_folders_whose_owner_has_died_are_cleared_away():
    used, stale = Scratch(), Scratch()
    os.close(stale._lock)
    Scratch().remove()
    assert (used.path.exists(), stale.path.exists()) == (True, False)
    used.remove()


def test_a_process_that_cannot_start_is_reported():
    command = [sys.executable, "-c", "raise SystemExit(3)"]
    supervised = Supervised("dispatcher", lambda scratch: Kept(command, os.environ, scratch))
    try:
        with pytest.raises(SupervisorError, match="cannot start"):
            wait_for(supervised.check)
    finally:
        supervised.stop()


def test_a_worker_needs_a_token_and_a_whole_address():
    for tokens in ({}, {"token": "secret"}, {"token": "secret", "ray_token": "secret"}):
        with pytest.raises(SupervisorError, match="RESWEEP_RAY_TOKEN"):
            run_worker(Settings(**tokens), head=True)
    for address in ("localhost", "ray://localhost:6379"):
        with pytest.raises(SupervisorError, match="HOST:PORT"):
            run_worker(Settings(ray_address=address, ray_token="secret"), head=False)


def test_a_node_address_must_be_this_machines():
    settings = Settings(ray_address="localhost:1", node_address="192.0.2.1", ray_token="secret")
    with pytest.raises(SupervisorError, match="an address of this machine"):
        run_worker(settings, head=False)
    with pytest.raises(SupervisorError, match="an address of this machine"):
        supervised_dispatcher(settings).__enter__()


def test_the_api_is_not_taken_for_a_head(service):
    supervised = Supervised("node", pytest.fail, service.url.removeprefix("http://"))
    try:
        with pytest.raises(SupervisorError, match="is a web server"):
            wait_for(supervised.check, 20)
    finally:
        supervised.stop()


def test_a_head_refuses_an_address_that_others_cannot_use(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "localhost")
    settings = Settings(ray_token="secret")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SupervisorError, match="cannot listen"):
            run_worker(settings, head=True, ray_port=port)
    with pytest.raises(SupervisorError, match="others cannot reach"):
        run_worker(settings, head=True, ray_port=port)
