"""The memory limits of cgroups, of Slurm and of the user."""

import pytest

from resweep.client.errors import InvalidInputError
from resweep.client.startup import read_settings
from resweep_workers import resources

GIB = 1 << 30
UNLIMITED = 2**63 - 4096


@pytest.fixture(autouse=True)
def _a_large_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(resources, "_OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "cpu_count", lambda: 64)
    free = resources.psutil.virtual_memory()._replace(available=500 * GIB)
    monkeypatch.setattr(resources.psutil, "virtual_memory", lambda: free)
    for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"):
        monkeypatch.delenv(name, raising=False)


def assert_limit_is_8_gib(memory=None):
    assert resources.available_memory(4, memory) == 6 * GIB
    assert resources.count_workers(None, memory) == 16
    assert resources.count_workers(40, memory) == 40


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": 8 * GIB}),
        ("0::/system.slice/a.service", {"system.slice/a.service/memory.high": 8 * GIB}),
        ("0::/job_7/step_0", {"job_7/memory.max": 8 * GIB, "job_7/step_0/memory.max": "max"}),
        ("4:memory:/docker/f00\n0::/", {"memory/memory.limit_in_bytes": 8 * GIB}),
        (
            "5:cpu,cpuacct:/\n4:memory:/slurm/job_7/step_0",
            {
                "memory/slurm/job_6/memory.limit_in_bytes": GIB,
                "memory/slurm/job_7/memory.limit_in_bytes": 8 * GIB,
                "memory/slurm/job_7/step_0/memory.limit_in_bytes": UNLIMITED,
            },
        ),
    ],
    ids=["container", "systemd", "slurm", "container v1", "slurm v1"],
)
def test_the_limit_of_a_cgroup_is_seen(tmp_path, own, files):
    for name, content in {"cgroup": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert_limit_is_8_gib()


@pytest.mark.parametrize("job", [{"MEM_PER_NODE": 8192}, {"MEM_PER_CPU": 2048, "CPUS_ON_NODE": 4}])
def test_the_limit_of_a_slurm_job_is_seen(monkeypatch, job):
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert_limit_is_8_gib()
    assert_limit_is_8_gib(100 * GIB)


def test_with_no_limit_the_free_memory_and_every_cpu_are_used(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")  # Slurm's way to ask for all of a node.
    assert resources.available_memory(4, None) == 500 * GIB
    assert resources.count_workers(None, None) == 64


def test_the_setting_takes_a_size_with_its_unit():
    assert_limit_is_8_gib(read_settings(memory="8GiB").memory)
    for given in ("8000", "plenty"):
        with pytest.raises(InvalidInputError, match="memory: "):
            read_settings(memory=given)
