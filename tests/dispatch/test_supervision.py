import os
import signal
import socket
from itertools import chain, repeat
from unittest.mock import Mock

import psutil
import pytest

from resweep.cluster import supervise_node
from resweep.dispatch.supervised import supervise_dispatcher
from resweep.settings import Settings
from resweep.supervisor import Supervised, SupervisorError
from resweep_workers.cluster.reaper import Reaped, Scratch
from tests.dispatch.serving import alive, wait_for

STUBBORN = ["sh", "-c", "trap '' TERM; sleep 600 & sleep 600"]


@pytest.mark.parametrize("victim", [None, "command", "reaper"])
def test_nothing_is_left_whichever_process_dies(victim):
    scratch = Scratch()
    reaped = Reaped(STUBBORN, os.environ, scratch)
    [command] = wait_for(psutil.Process(reaped._reaper.pid).children)
    family = [command, command.parent(), *wait_for(command.children)]
    if victim:
        family[victim == "reaper"].send_signal(signal.SIGKILL)
    reaped.stop()
    assert alive(family) == []
    assert not scratch.path.exists()


def test_only_folders_whose_owner_has_died_are_cleared_away():
    used, stale = Scratch(), Scratch()
    os.close(stale._lock)
    Scratch().remove()
    assert (used.path.exists(), stale.path.exists()) == (True, False)
    used.remove()


def test_a_process_that_cannot_start_is_reported():
    supervised = supervise_dispatcher(Settings(cpus=1, database_url="nonsense"))
    try:
        with pytest.raises(SupervisorError, match="cannot start"):
            wait_for(lambda: supervised.wait(0))
    finally:
        supervised.stop()


def test_a_process_that_has_been_ready_is_given_time_to_start_again():
    process = Mock(**{"ending.side_effect": [None, "lost its head"]})
    start = Mock(side_effect=chain([process], repeat(OSError("no head answers"))))
    supervised = Supervised("dispatcher", start)
    try:
        wait_for(lambda: supervised.wait(0) or start.call_count > 4)
    finally:
        supervised.stop()


def test_a_cluster_is_refused_off_linux(monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    with pytest.raises(SupervisorError, match="need Linux"):
        supervise_node(Settings(ray_token="secret"), "127.0.0.1:1")


def test_a_worker_needs_a_token_and_a_whole_address():
    for tokens in ({}, {"token": "secret"}, {"token": "secret", "ray_token": "secret"}):
        with pytest.raises(SupervisorError, match="RESWEEP_RAY_TOKEN"):
            supervise_node(Settings(**tokens), None)
    for address in ("localhost", "ray://localhost:6379"):
        with pytest.raises(SupervisorError, match="HOST:PORT"):
            supervise_node(Settings(ray_token="secret"), address)


def test_a_node_address_must_be_this_machines():
    settings = Settings(ray_address="localhost:1", node_address="192.0.2.1", ray_token="secret")
    with pytest.raises(SupervisorError, match="an address of this machine"):
        supervise_node(settings, settings.ray_address)
    with pytest.raises(SupervisorError, match="an address of this machine"):
        supervise_dispatcher(settings)


def test_the_api_is_not_taken_for_a_head(service):
    supervised = supervise_node(Settings(ray_token="secret"), service.url.removeprefix("http://"))
    try:
        with pytest.raises(SupervisorError, match="is a web server"):
            wait_for(lambda: supervised.wait(0), 20)
    finally:
        supervised.stop()


def test_a_head_refuses_an_address_that_others_cannot_use(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "localhost")
    settings = Settings(ray_token="secret")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(SupervisorError, match="cannot listen"):
            supervise_node(settings, None, port)
    with pytest.raises(SupervisorError, match="others cannot reach"):
        supervise_node(settings, None, port)
