"""A real PostgreSQL server, from the system's binaries."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
_PGBOUNCER = """
[databases]
* = host={folder}
[pgbouncer]
unix_socket_dir = {folder}
auth_type = trust
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""


def find_binaries():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).parent


class PostgreSQL:
    """Listens on a socket in its own private folder, and on no port."""

    def __init__(self, binaries):
        self._binaries = binaries
        self._folder = Path(tempfile.mkdtemp(prefix="pg-"))
        # The server refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "--username=resweep", "--auth=trust", "--encoding=UTF8", "--no-sync")
        self.start()

    def start(self):
        options = f"-c listen_addresses='' -k {self._folder} -c fsync=off -c max_connections=200"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def remove(self):
        self.stop()
        shutil.rmtree(self._folder)

    def new_database(self, options=""):
        name = f"test_{secrets.token_hex(4)}"
        import psycopg  # Not at the top: the tests on SQLite also run without resweep[cluster].

        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    @contextmanager
    def pooled(self, url):
        """The database's URL through a PgBouncer that pools two connections by transaction."""
        settings = self._folder / "pgbouncer.ini"
        settings.write_text(_PGBOUNCER.format(folder=self._folder))
        (self._folder / "users").write_text('"resweep" ""')
        with subprocess.Popen([PGBOUNCER, "--quiet", settings], user=self._user) as pooler:
            try:
                yield f"{url}&port=6432"
            finally:
                pooler.kill()

    def _url(self, name):
        return f"postgresql://resweep@/{name}?host={self._folder}"

    def _run(self, program, *arguments):
        command = [self._binaries / program, "--pgdata=data", *arguments]
        subprocess.run(
            command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL, check=True
        )
