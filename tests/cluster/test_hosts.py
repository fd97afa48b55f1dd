"""The services of docker-compose.yml on hosts of their own, with real faults.

The tests share one cluster, and each leaves it whole.
"""

from random import Random

import pytest

from resweep.client.errors import AccessError, UnavailableError
from tests.cluster.hosts import Network
from tests.cluster.lab import Lab, Machine, results
from tests.cluster.storm import ON_A_CLUSTER, Storm
from tests.cluster.sweeps import SERIES, both, run_both, submit_both
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import flat

# Outside a transaction, as in the middle of a bulk write, no timeout of the server's applies.
HOLD_LOCK = """
import os, signal
from resweep.store.database import Database
connection = Database(os.environ["RESWEEP_DATABASE_URL"]).engine.connect()
connection.exec_driver_sql("SELECT pg_advisory_lock(1)")
connection.commit()
print("locked", flush=True)
signal.pause()
"""


@pytest.fixture(scope="module")
def network(on_one_machine, tmp_path_factory):
    with Network(tmp_path_factory.mktemp("hosts")) as network:
        yield network


@pytest.fixture(scope="module")
def lab(network):
    return Lab(network, copies=2)


def strike(lab, fault, undisturbed):
    specs = both(lab.client)
    storm = Storm(lab, specs, Random(fault))
    storm.strike(ON_A_CLUSTER[fault])
    expected = dict(zip(specs, undisturbed, strict=True))
    for name, found in storm.results():
        assert found == expected[name]


def test_two_apis_and_dispatchers_start_at_once_and_either_will_do(lab, on_one_machine):
    other = lab.apis[1].client()
    assert all(container.is_healthy() for container in lab.dispatchers)
    assert wait_for(lab.apis[1].is_healthy)
    assert "starting it again" not in "".join(d.host.log.read_text() for d in lab.dispatchers)
    ids = submit_both(other)
    wait_for(lambda: other.sweep(ids[0]).progress.fraction)
    # The one that is left takes over whatever the other had.
    lab.apis.pop().host.remove()
    lab.dispatchers.pop().host.remove()
    assert [
        results(lab.client, lab.client.wait(id, progress=False)) for id in ids
    ] == on_one_machine
    wait_for(lab.is_whole)


def test_three_hosts_all_work_and_give_the_results_of_one(lab, on_one_machine):
    before = lab.nodes()
    assert run_both(lab.client) == on_one_machine
    wait_for(lambda: all(n.jobs_done > before[n.host].jobs_done for n in lab.nodes().values()), 10)
    assert len({node.address for node in before.values()}) == 3


def test_a_wrong_token_is_refused_by_ray_and_by_the_api(lab):
    # The API's token is no key to the cluster.
    stranger = lab.add("worker", "stranger", RESWEEP_RAY_TOKEN="for-clients")
    with pytest.raises(AccessError):
        lab.apis[0].client(token="a-guess").cluster()
    wait_for(lambda: "refuses this token" in stranger.host.log.read_text())
    assert not stranger.is_healthy()
    assert "stranger" not in lab.nodes()
    stranger.host.remove()


def test_a_worker_that_the_head_cannot_reach_names_its_firewall(lab):
    walled = lab.add("worker", "walled", start=False)
    to_head = ["ip", "rule", "add", "to", lab.head.host.address, "ipproto", "tcp"]
    assert walled.host.run([*to_head, "priority", "1", "dport", "6379"])
    assert walled.host.run([*to_head, "priority", "2", "blackhole"])
    walled.start()
    wait_for(lambda: "firewall" in walled.host.log.read_text(), 60)
    walled.host.remove()
    assert "The node has joined head:6379" in lab.workers[0].host.log.read_text()
    wait_for(lab.is_whole)


def test_unfit_nodes_are_named_and_cost_no_candidate(lab, on_one_machine, tmp_path):
    release = tmp_path / "resweep-0.0.1.dist-info"
    release.mkdir()
    (release / "METADATA").write_text("Name: resweep\nVersion: 0.0.1\n")
    (tmp_path / "scipy-1.0.dist-info").mkdir()
    (tmp_path / "scipy-1.0.dist-info/METADATA").write_text("Name: scipy\nVersion: 1.0\n")
    old = lab.add("worker", "old", PYTHONPATH=str(tmp_path))
    # It loads resweep and passes the first check, and then no kernel runs.
    broken = lab.add("worker", "broken", NUMBA_DISABLE_JIT="1")
    reason = wait_for(lambda: getattr(lab.nodes().get("old"), "reason", None))
    assert "resweep 0.0.1" in reason
    assert "scipy 1.0," in reason
    wait_for(lambda: getattr(lab.nodes().get("broken"), "status", None) == "ready")

    assert run_both(lab.client) == on_one_machine
    wait_for(lambda: lab.nodes()["broken"].status == "set_aside")
    for container in (old, broken):
        assert lab.nodes()[container.host.name].jobs_done == 0
        named = f"{container.host.name} ({container.host.address}) is set aside"
        assert named in lab.dispatchers[0].host.log.read_text()
        container.host.remove()


def test_nodes_come_and_go_during_a_sweep(lab, on_one_machine):
    ids = submit_both(lab.client)
    wait_for(lambda: lab.client.sweep(ids[0]).progress.fraction)
    for worker in lab.workers:
        worker.host.freeze()  # So that the sweep cannot end before they have gone.
    assert lab.client.sweep(ids[0]).status == "running"
    for worker in lab.workers:
        worker.host.remove()
    # On the head's own machine, its name often stands for loopback.
    beside = lab.head.host.start(
        ["resweep", "worker", "--ray-address", "localhost:6379"],
        lab.head.variables | {"RESWEEP_CPUS": "1"},
    )
    lab.workers = [lab.add("worker", "newcomer")]
    assert [
        results(lab.client, lab.client.wait(id, progress=False)) for id in ids
    ] == on_one_machine
    assert wait_for(lambda: lab.nodes().get("head")).address == lab.head.host.address

    # Asked to stop, a node leaves nothing behind.
    lab.head.host.processes("localhost:6379")[0].terminate()
    assert beside.wait(30) == 0
    assert len(lab.head.host.processes("raylet/raylet")) == 1
    lab.workers.append(lab.add("worker", "latecomer"))
    wait_for(lab.is_whole)


def test_a_node_starts_again_when_its_raylet_ends_politely(lab):
    host = lab.workers[0].host
    [raylet] = host.processes("raylet/raylet")
    raylet.terminate()
    wait_for(lambda: set(host.processes("raylet/raylet")) - {raylet})
    wait_for(lab.is_whole)


def test_a_full_disk_under_postgresql_is_named_and_damages_nothing(lab, on_one_machine):
    ids = submit_both(lab.client)
    with lab.full_disk():
        with pytest.raises(UnavailableError, match="disk is full"):
            lab.client.upload(SERIES[::-1])
        assert lab.client.sweep(ids[0]).error is None
    assert [
        results(lab.client, lab.client.wait(id, progress=False)) for id in ids
    ] == on_one_machine
    assert lab.client.upload(SERIES[::-1]).rows == len(SERIES)


def test_a_full_disk_under_sqlite_is_named_and_damages_nothing(network, on_one_machine):
    alone = Machine(network)
    client = alone.client
    ids = submit_both(client)
    wait_for(lambda: client.sweep(ids[0]).progress.fraction)
    with alone.full_disk():
        wait_for(lambda: "nothing is lost: the database's disk is full" in alone.log.read_text())
        with pytest.raises(UnavailableError, match="disk is full"):
            client.submit(flat(1))
        assert client.sweep(ids[0]).status == "running"
    assert [results(client, client.wait(id, progress=False)) for id in ids] == on_one_machine
    assert len(list(client.sweeps())) == 2
    alone.host.remove()


def test_a_machine_that_is_cut_off_loses_its_locks(lab, on_one_machine):
    holder, waiter = (lab.add("dispatcher", name, start=False) for name in ("holder", "waiter"))
    holder.command = waiter.command = ["python", "-c", HOLD_LOCK]
    holder.start()
    wait_for(lambda: "locked" in holder.host.log.read_text())
    holder.host.cut()
    waiter.start()
    strike(lab, "kill the dispatcher", on_one_machine)  # It takes about as long.
    wait_for(lambda: "locked" in waiter.host.log.read_text(), 30)
    holder.host.remove()
    waiter.host.remove()


@pytest.mark.parametrize(
    "fault",
    [
        "kill a worker process",
        "kill a node",
        "freeze a node for 1 s",
        "cut a node's link for 1 s",
        "kill PostgreSQL",
        "kill the API",
        "kill the head",
    ],
)
def test_a_fault_at_a_random_moment_changes_no_result(lab, on_one_machine, fault):
    strike(lab, fault, on_one_machine)
