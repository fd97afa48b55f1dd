import os
import signal
import socket
import sys

import psutil
import pytest
from pydantic import SecretStr

from resweep.settings import Settings
from resweep.supervisor import Supervised, SupervisorError, run_worker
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
    with pytest.raises(SupervisorError, match="RESWEEP_TOKEN"):
        run_worker(Settings(), head=True)
    with pytest.raises(SupervisorError, match="HOST:PORT"):
        run_worker(Settings(ray_address="head", token=SecretStr("secret")), head=False)


def test_a_head_refuses_an_address_that_others_cannot_use(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "localhost")
    settings = Settings(token=SecretStr("secret"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SupervisorError, match="cannot listen"):
            run_worker(settings, head=True, ray_port=port)
    with pytest.raises(SupervisorError, match="others cannot reach"):
        run_worker(settings, head=True, ray_port=port)
