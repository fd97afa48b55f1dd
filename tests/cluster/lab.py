"""The services of docker-compose.yml, each on a test host, run by that file's own commands."""

import re
import shutil
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from resweep import Client
from resweep.client.errors import UnavailableError
from resweep.documents import read_yaml
from tests.dispatch.serving import local_workers, wait_for
from tests.store.postgresql import find_binaries

SERVICES = read_yaml((Path(__file__).parents[2] / "docker-compose.yml").read_bytes())["services"]
DOT_ENV = {
    "RESWEEP_TOKEN": "for-clients",
    "RESWEEP_RAY_TOKEN": "für-machines",
    "POSTGRES_PASSWORD": "p@ss:w/rd?#%41 &",
    "RESWEEP_CPUS": "1",
}
# Docker gives every container its client's proxy, and nothing here may use it.
_DEAD_PROXY = dict.fromkeys(["http_proxy", "https_proxy"], "http://127.0.0.1:9")
# What the postgres image does with its variables. The host's own /run stands for the volume.
_POSTGRES_IMAGE = """
export PGDATA=/run/data
cd /run
if [ ! -d $PGDATA ]; then
    printf %s "$POSTGRES_PASSWORD" >password
    initdb --username="$POSTGRES_USER" --pwfile=password --encoding=UTF8 --no-sync
    echo 'host all all all scram-sha-256' >$PGDATA/pg_hba.conf
    echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres
fi
exec postgres -c listen_addresses='*' -k /run
"""
_DISK = "/run/disk"
_CHECKPOINT = """
import sqlite3, sys
sqlite3.connect(sys.argv[1]).execute("PRAGMA wal_checkpoint(TRUNCATE)")
"""


def _interpolate(text):
    """`$$`, `${NAME:-default}` and `${NAME:?complaint}`, as Compose reads them."""

    def value(match):
        name, operator, default = match.groups()
        if name is None:
            return "$"
        return DOT_ENV[name] if operator == "?" else DOT_ENV.get(name, default)

    return re.sub(r"\$\$|\$\{(\w+):([-?])([^}]*)\}", value, text)


class Container:
    def __init__(self, host, service, **variables):
        self.host, self._service = host, SERVICES[service]
        given = self._service["environment"]
        self.variables = {name: _interpolate(text) for name, text in given.items()}
        self.variables |= _DEAD_PROXY | variables
        if service == "postgres":
            self.variables["PATH"] = f"{find_binaries()}:/usr/bin:/bin"
            as_nobody = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
            self.command = [*as_nobody, shutil.which("sh"), "-ec", _POSTGRES_IMAGE]
        else:
            self.command = self._service["command"]

    def start(self):
        self.process = self.host.start(self.command, self.variables)
        return self

    def is_healthy(self):
        assert self.process.poll() is None, self.host.log.read_text()
        return self.answers()

    def answers(self):
        """Whether its health check passes."""
        form, *words = map(_interpolate, self._service["healthcheck"]["test"])
        command = ["sh", "-c", *words] if form == "CMD-SHELL" else words
        return self.host.run(command, self.variables)

    def client(self, token=DOT_ENV["RESWEEP_TOKEN"], **options):
        url = f"http://{self.host.address}:8642"
        # With a transport of its own, no proxy of the environment is used.
        return Client(url, token, transport=httpx.HTTPTransport(), **options)


class Lab:
    """Six services and more on as many hosts. All that use the new database start at once."""

    def __init__(self, network, workers=3, copies=1, **variables):
        self._network, self._variables = network, variables
        self.postgres = self.add("postgres")
        self.head = self.add("head")
        wait_for(self.postgres.is_healthy)
        self.apis = [self.add("api", f"api-{n}", start=False) for n in range(copies)]
        self.dispatchers = [
            self.add("dispatcher", f"dispatcher-{n}", start=False) for n in range(copies)
        ]
        wait_for(self.head.is_healthy)
        for container in [*self.apis, *self.dispatchers]:
            container.start()
        self.workers = [self.add("worker", f"worker-{n}") for n in range(workers)]
        self.client = self.apis[0].client(retries=0, timeout=30)
        wait_for(self.is_whole)

    def add(self, service, name=None, start=True, **variables):
        container = Container(
            self._network.add(name or service), service, **self._variables | variables
        )
        return container.start() if start else container

    def nodes(self):
        """By name, as `/v1/cluster` lists them."""
        return {node.host: node for node in self.client.cluster().nodes}

    @property
    def log(self):
        return self.dispatchers[0].host.log

    def training(self):
        """Each process that is running a slice, after its container."""
        return [(w, each) for w in self.workers for each in w.host.processes("ray::run_job_slice")]

    @contextmanager
    def full_disk(self):
        with self.postgres.host.full("/run"):
            yield
        # Mostly it is tables that cannot grow. If the log needed a new file, the server stops.
        wait_for(lambda: self.postgres.process.poll() is not None or self.postgres.answers())
        if self.postgres.process.poll() is not None:
            self.postgres.start()

    def is_whole(self):
        time.sleep(0.2)  # Asking costs CPU time that starting needs.
        with suppress(UnavailableError):
            cluster = self.client.cluster()
            ready = sorted(node.host for node in cluster.nodes if node.status == "ready")
            wanted = sorted(worker.host.name for worker in self.workers)
            is_listed = ready == wanted and cluster.dispatchers == len(self.dispatchers)
            return is_listed and all(worker.is_healthy() for worker in self.workers)
        return False


class Machine:
    """`resweep serve` with two local workers, and with SQLite on a disk of its own."""

    def __init__(self, network, **variables):
        own = {"RESWEEP_DATABASE_URL": "", "RESWEEP_HOME": _DISK}
        self._server = Container(network.add("alone"), "api", **own | variables)
        self._server.command = ["resweep", "serve", "--host", "0.0.0.0", "--cpus", "2"]
        self.host, self.client = self._server.host, self._server.client(retries=0, timeout=30)
        self.log = self.host.log
        assert self.host.run(["mount", "--mkdir", "--types=tmpfs", "tmpfs", _DISK])
        self._server.start()
        wait_for(self.is_whole)

    def training(self):
        """Each worker that is computing, after its container."""
        workers = local_workers(self._server.process.pid)
        return [(self._server, w) for w in workers if w.status() == psutil.STATUS_RUNNING]

    @contextmanager
    def full_disk(self):
        # With its log emptied, SQLite needs new room for the very next write.
        assert self.host.run(["python", "-Sc", _CHECKPOINT, f"{_DISK}/resweep.db"])
        with self.host.full(_DISK):
            yield

    def is_whole(self):
        time.sleep(0.2)
        with suppress(UnavailableError):
            return [node.status for node in self.client.cluster().nodes] == ["ready"]
        return False


def results(client, sweep):
    """All that a user can read of a sweep, but for its times and its cost."""
    report = client.report(sweep)
    assert report.sweep.status == "succeeded", report.sweep.error
    timeless = {"scored_after"}
    return {
        "counts": report.sweep.progress.candidates,
        "stages": report.sweep.stages,
        "best": report.best.model_dump(exclude={"candidate": timeless}),
        "candidates": [each.model_dump(exclude=timeless) for each in report.candidates],
        "trials": list(client.trials(sweep)),
        "model": client.download(sweep, "model"),
    }
