"""Test hosts: Linux namespaces on a bridge that has no route to anywhere else.

No namespace has a name. Each lives only while a pipe from this process is open, so all of a
host goes when this process does, however it ends.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.dispatch.serving import alive, wait_for

_NETWORK_NAMESPACE = 0x40000000
_SUBNET = "10.77.0"
_INHERITED = ("PYTHONPATH", "NUMBA_CACHE_DIR", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# As the first process, the shell reaps orphans, and takes all the others with it when it ends.
_BOOT = """
hostname "$0"
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mount --bind "$1" /etc/hosts
echo up
while read -r _; do :; done | cat
"""


def obstacle():
    """Why no hosts can be made here, if so."""
    if not all(map(shutil.which, ["ip", "unshare", "nsenter"])):
        return "test hosts need iproute2 and util-linux"
    trial = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "true"]
    if subprocess.run(trial, stderr=subprocess.DEVNULL).returncode:
        return "test hosts need root, with the right to make namespaces"
    return None


def _ip(*commands, within=()):
    batch = "\n".join(commands)
    subprocess.run([*within, "ip", "-batch", "-"], input=batch, text=True, check=True)


def _libc(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function} failed")


class Network:
    """Inside the block, this thread and those that it starts see this network and no other."""

    def __init__(self, folder):
        self.folder = folder
        self._names = folder / "hosts"
        self._hosts = []

    def __enter__(self):
        self._names.write_text("127.0.0.1 localhost\n")
        self._outside = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        _libc("unshare", _NETWORK_NAMESPACE)
        _ip(
            "link set lo up",
            # A bridge with no MAC address takes a cable's, and changes it when that host goes.
            "link add name lab address 02:00:00:00:00:01 up type bridge",
            f"address add {_SUBNET}.1/24 dev lab",
        )
        return self

    def __exit__(self, *_):
        try:
            for host in self._hosts:
                host.remove()
        finally:
            _libc("setns", self._outside, _NETWORK_NAMESPACE)
            os.close(self._outside)

    def add(self, name):
        number = len(self._hosts) + 2
        with self._names.open("a") as names:
            print(f"{_SUBNET}.{number} {name}", file=names)
        self._hosts.append(Host(name, number, self._names, self.folder / f"{name}.log"))
        return self._hosts[-1]


class Host:
    """It has its own address, name and process table, and its own home and temporary files."""

    def __init__(self, name, number, names, log):
        self.name, self.address, self.log = name, f"{_SUBNET}.{number}", log
        self._cable, self._started = f"cable{number}", []
        apart = ["--net", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._holder = subprocess.Popen(
            ["unshare", *apart, "sh", "-ec", _BOOT, name, names],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._holder.stdout.readline() == b"up\n"
        [self._first] = psutil.Process(self._holder.pid).children()
        wait_for(lambda: len(self._first.children()) == 2)
        self._own = {self._first, *self._first.children()}
        self._enter = ["nsenter", f"--target={self._first.pid}", "-n", "-u", "-i", "-m", "-p"]
        peer = f"eth0 netns {self._first.pid}"
        _ip(f"link add {self._cable} up master lab type veth peer name {peer}")
        _ip(
            "link set lo up",
            "link set eth0 up",
            f"address add {self.address}/24 dev eth0",
            within=self._enter,
        )

    def start(self, command, variables=None, log=None):
        environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        environment |= {"HOME": "/run", "TMPDIR": "/run", **(variables or {})}
        with (log or self.log).open("a") as output:
            process = subprocess.Popen(
                [*self._enter, *command],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._started = [each for each in self._started if each.poll() is None] + [process]
        return process

    def run(self, command, variables=None):
        """Whether it succeeds."""
        return self.start(command, variables, Path(os.devnull)).wait() == 0

    @contextmanager
    def full(self, disk):
        """Leave no room on one of its tmpfs mounts."""
        used = shutil.disk_usage(f"/proc/{self._first.pid}/root{disk}").used
        assert self.run(["mount", "-o", f"remount,size={used + (4 << 20)}", disk])
        assert not self.run(["cp", "/dev/zero", f"{disk}/ballast"])
        yield
        assert self.run(["mount", "-o", "remount,size=50%", disk])
        assert self.run(["rm", f"{disk}/ballast"])

    def processes(self, named=""):
        """Those that were started here, and all that came of them."""
        entries = [psutil.Process(each.pid) for each in self._started if each.poll() is None]
        found = []
        for parent in [self._first, *entries]:
            with suppress(psutil.Error):
                found += parent.children(recursive=True)
        return [each for each in alive(found) if each not in self._own and named in _title(each)]

    def kill(self):
        """As when the power fails: no process gets to tidy up after another."""
        self.freeze()
        while self._signal(signal.SIGKILL):
            pass
        self.thaw()
        for process in self._started:
            process.wait()

    def freeze(self):
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)
        for process in self._started:  # nsenter stops when its child does.
            process.send_signal(signal.SIGCONT)

    def cut(self):
        """Packets vanish, and neither end is told."""
        _ip(f"link set {self._cable} nomaster")

    def mend(self):
        _ip(f"link set {self._cable} master lab")

    def remove(self):
        if self._holder.poll() is None:
            self.kill()
            self._holder.communicate()

    def _signal(self, number):
        processes = self.processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        return processes


def _title(process):
    with suppress(psutil.Error):
        return " ".join(process.cmdline())
    return ""
