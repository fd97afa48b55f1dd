"""Hit running sweeps with 100 faults, on seven test hosts, and time the recovery from each.

Run as root, from the project's root: python -m benchmarks.cluster_faults [SEED]
"""

import os
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from random import Random
from statistics import median

from benchmarks.harness import print_table, running_server
from tests.cluster.hosts import Network, obstacle
from tests.cluster.lab import Lab
from tests.cluster.storm import FAULTS, strike
from tests.cluster.sweeps import run_both

TIMES = Counter(
    {
        "no fault": 3,
        "kill a worker process": 24,
        "kill a node": 10,
        "kill the head": 4,
        "kill the dispatcher": 6,
        "kill the API": 16,
        "kill PostgreSQL": 16,
        "freeze a node for 3 s": 9,
        "freeze a node for 15 s": 2,
        "cut a node's link for 3 s": 9,
        "cut a node's link for 15 s": 2,
        "cut the head's link for 15 s": 1,
        "cut the dispatcher's link for 15 s": 1,
    }
)


def main(seed: int) -> None:
    random, recoveries = Random(seed), defaultdict(list)
    faults = list(TIMES.elements())
    random.shuffle(faults)
    logs = Path(tempfile.mkdtemp(prefix="resweep-faults-"))
    print(f"The hosts' logs are in {logs}, and stay there if a check fails", file=sys.stderr)
    with Network(logs) as network:
        with running_server() as client:
            undisturbed = run_both(client)
        lab = Lab(network)
        for number, fault in enumerate(faults, 1):
            recovery = strike(lab, fault, random, undisturbed)
            recoveries[fault].append(recovery)
            times = f"{recovery.sweeps:.1f} s, {recovery.cluster:.1f} s"
            print(f"{number} {fault}: {times}, load {os.getloadavg()[0]:.1f}", file=sys.stderr)
        statuses = Counter(sweep.status for sweep in lab.client.sweeps())
    shutil.rmtree(logs)

    def row(fault: str) -> list[object]:
        columns = zip(*recoveries[fault], strict=True)
        return [fault, TIMES[fault], *(f"{median(c):.1f} ({max(c):.1f})" for c in columns)]

    header = ["Fault", "Times", "Sweeps ended after, s: median (worst)", "All parts back after, s"]
    print_table(header, map(row, FAULTS))
    print(f"\nSweeps: {dict(statuses)}. Each has the results of the run on one machine.")


if __name__ == "__main__":
    sys.exit(obstacle() or main(int(sys.argv[1]) if sys.argv[1:] else 0))
