"""The manual's script for Slurm, on two test hosts, with stand-ins for `srun` and `scancel`."""

import json
from pathlib import Path

import psutil
import pytest

from resweep import Client, ResweepError
from resweep.client.connection import connect
from tests.cluster.hosts import Network
from tests.cluster.lab import results
from tests.dispatch.serving import wait_for
from tests.dispatch.sweeps import narma
from tests.manual.pages import blocks

# It leaves its command and variables in a file, which the test runs on the other node.
SRUN = """#!/bin/bash
while [[ $1 == --* ]]; do shift; done
{ export -p; echo "ulimit -Sn 1024; exec $*"; } >step.part && mv step.part step
"""
JOB = {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "1", "SLURM_MEM_PER_NODE": "3280"}
SPEC = narma(4, steps=500)


@pytest.mark.usefixtures("namespaces")
def test_one_script_runs_a_sweep_in_a_home_that_other_hosts_keep_out_of(tmp_path, service):
    [script] = [each.text for each in blocks("docs/cluster.md") if "#SBATCH" in each.text]
    for name, text in {"sweep.sbatch": script, "srun": SRUN, "scancel": "#!/bin/sh\n"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o700)
    (tmp_path / "spec.json").write_text(json.dumps(SPEC))
    home, scratch = tmp_path / "sweep-7", tmp_path / ("too-long-for-a-socket" * 6)
    scratch.mkdir()
    with connect(home=home) as client:
        other = client.submit(SPEC).id
    with Network(tmp_path) as network:
        first, second = network.add("node1"), network.add("node2")
        sbatch = f"cd {tmp_path} && PATH={tmp_path}:$PATH exec sweep.sbatch run spec.json"
        job = first.start(["sh", "-c", sbatch], JOB | {"TMPDIR": str(scratch)})
        wait_for(lambda: job.poll() is not None or "Sweep " in first.log.read_text())
        assert job.poll() is None, first.log.read_text()
        second.start(["bash", tmp_path / "step"])
        with pytest.raises(ResweepError, match="in use on the host node1"), connect(home=home):
            pass

        [raylet] = wait_for(lambda: second.processes("raylet/raylet"))
        options = dict(each.partition("=")[::2] for each in raylet.cmdline())
        offered = options["--static_resource_list"].split(",")
        memory = [offered[offered.index(name) + 1] for name in ("memory", "object_store_memory")]
        assert sum(map(float, memory)) == (3280 - 1024 - 256) << 20
        assert Path(options["--temp_dir"]).is_relative_to(scratch)
        soft, hard = raylet.rlimit(psutil.RLIMIT_NOFILE)
        assert soft == min(hard, 65_536)
        assert job.wait(200) == 0, first.log.read_text()

    assert f"--home {home}" in first.log.read_text()
    assert [path.name for path in home.iterdir()] == ["resweep.db"]
    with connect(home=home) as client, Client(service.url) as alone:
        expected = results(alone, alone.wait(alone.submit(SPEC), progress=False))
        assert results(client, next(client.sweeps())) == expected
        assert client.sweep(other).status == "queued"
