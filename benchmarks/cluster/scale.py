"""Parallel efficiency on 8 to 1,024 simulated workers, and the most that one dispatcher can do.

    python -m benchmarks cluster.scale [--cpu-time] [check] [efficiency] [rounds] [ceiling]

The sweep is the FORCE experiment of the SAL paper, with SAL and without: 10,000 Sobol candidates,
10 seeds, the default discard and the default confirmation.

Real: the dispatcher, with its search, batching, cache of states and SQLite file. It runs in this
process, and every moment that it spends passes on the simulated clock. Only SQLite's own work runs
beside the main loop.

Measured first, then replayed: a trial's time by lanes filled (SAL, each training step, scoring
and saving), a worker's set-up for each sweep and seed, and Ray's cost for each job, request and
state. Ray's cost falls on the worker, on the dispatcher's main loop, and on the busiest of Ray's
threads beside that loop, where jobs queue. So the dispatcher has a few cores to itself.

Assumed: the machines and the network in _simulation.py; workers that are up, and as fast
together as one is alone; scores that are made up, so that no trial diverges. A candidate's seeds
differ by a tenth of the range of scores, which decides how many survivors have lost their states.

Efficiency is useful time over workers times the sweep's time. Useful is each request once, in full
lanes: replay, set-up, transfer, empty lanes and waiting all count as lost.

`check` runs a smaller sweep on a real server with one and two local workers, beside its simulation.
There the API and the dispatcher take their time from the workers' cores, and pipes take the place
of Ray. Neither is simulated.
`rounds` leaves the search to the defaults, and shows what widening it and a lag each gain.
`ceiling` gives the dispatcher workers that take no time. On a busy machine, `--cpu-time` times
the dispatcher by its CPU time, which leaves out its waits for the disk.
"""

import sys
import time
from dataclasses import replace

from benchmarks.cluster._costs import GroupCosts, ray_costs, trial_costs
from benchmarks.cluster._simulation import simulate
from benchmarks.harness import CPUS, Checks, example, print_table, running_server, timed_sweep
from resweep_core.search.decide import Search
from resweep_core.search.parsing import parse_spec

WORKERS = [8, 64, 256, 1024]
TARGETS = {256: 0.85, 1024: 0.7}
SIMULATION_ERROR = 0.15


def force_sweep(sal, candidates=10_000, seeds=10):
    paper = example("sal-figure-2")
    scale = "sal.target" if sal else "reservoir.spectral_radius"
    space = {scale: {"low": 0.1, "high": 1.2}}
    space |= {f"reservoir.{name}_scale": {"low": 0.1, "high": 1} for name in ("input", "feedback")}
    spec = {name: paper[name] for name in ("experiment", "objective", "aggregate")}
    search = {"sampler": "sobol", "candidates": candidates}
    return spec | {"space": space, "search": search, "seeds": seeds}


def check(checks, trials, run):
    spec = force_sweep(True, candidates=72, seeds=2) | {"confirm": None}

    def rows():
        for workers in range(1, min(2, CPUS) + 1):
            with running_server(workers) as client:
                timed_sweep(client, force_sweep(True, 4, 1) | {"confirm": None, "seed": 1})
                real = timed_sweep(client, spec)[1]
            simulated = run(spec, workers, trials[True])
            error = simulated.seconds / real - 1
            checks.within(f"the error on {workers}", error, -SIMULATION_ERROR, SIMULATION_ERROR)
            efficiency = simulated.useful_seconds / workers / real
            yield workers, real, simulated.seconds, efficiency, simulated.efficiency

    print("\n72 candidates and 2 seeds with SAL, on a real server and simulated:")
    header = ["workers", "real seconds", "simulated", "real efficiency", "simulated"]
    print_table(header, rows())


def efficiency(checks, trials, run):
    def rows(sal):
        for workers in WORKERS:
            ran = run(force_sweep(sal), workers, trials[sal])
            if workers in TARGETS:
                name = f"the efficiency on {workers} workers {'with' if sal else 'without'} SAL"
                checks.within(name, ran.efficiency, TARGETS[workers])
            working = ran.working_seconds / (workers * ran.seconds)
            shares = ran.efficiency, working - ran.efficiency, 1 - working
            busy = ran.loop_seconds, ran.deciding_seconds, ran.ray_seconds, ran.sqlite_seconds
            yield workers, *(f"{share:.1%}" for share in shares), ran.seconds, *busy, ran.jobs

    header = ["workers", "efficiency", "replay and set-up", "idle", "seconds"]
    header += ["main loop", "of it deciding", "Ray", "SQLite", "slices"]
    for sal in trials:
        print(f"\nSimulated, {'with' if sal else 'without'} SAL:")
        print_table(header, rows(sal))


def rounds(checks, trials, run):
    def rows():
        for workers in TARGETS:
            # With no patience, every search runs all its rounds, whatever the made-up scores.
            usual = force_sweep(False, seeds=2) | {"search": {"patience": None}}
            narrow, wide = (
                Search(parse_spec(usual), {}, cpus=cpus).resolved_spec()["search"]
                for cpus in (0, workers)
            )
            for search in (narrow, wide | {"lag": 0}, wide):
                ran = run(usual | {"search": search}, workers, trials[False])
                counts = (search[name] for name in ("candidates", "rounds", "lag"))
                yield workers, *counts, ran.seconds, f"{ran.efficiency:.1%}"

    print("\nOne machine's default search, and the one that a cluster gets, without SAL:")
    print_table(["workers", "candidates", "rounds", "lag", "seconds", "efficiency"], rows())


def ceiling(checks, trials, run):
    nothing = dict.fromkeys(trials[False].groups, GroupCosts(0, 0, 0))
    instant = replace(trials[False], groups=nothing, new_sweep=0, new_seed=0)

    def rows():
        for name, candidates, seeds in [
            ("one trial a job", 1, 5000),
            ("10 seeds a candidate", 3000, 10),
            ("one seed a candidate", 30_000, 1),
        ]:
            spec = force_sweep(False, candidates, seeds) | {"confirm": None}
            spec["experiment"] |= {"train_steps": 50, "reservoir": {"units": 5, "topology": "ring"}}
            spec["search"]["discard"] = None
            ran = run(spec, 16, instant)
            yield name, ran.jobs / ran.seconds, ran.requests / ran.seconds

    print("\nThe dispatcher's ceiling, from drawing the candidates to storing the verdict:")
    print_table(["sweep", "jobs a second", "trials a second"], rows())


PARTS = {"check": check, "efficiency": efficiency, "rounds": rounds, "ceiling": ceiling}


def main():
    stopwatch = time.thread_time if "--cpu-time" in sys.argv else time.perf_counter
    names = [name for name in sys.argv[1:] if name != "--cpu-time"]
    trials = {sal: trial_costs(force_sweep(sal)) for sal in (True, False)}
    ray = ray_costs(trials[True], dict.fromkeys(force_sweep(True)["space"], 0.5))
    print_table(
        ["Ray's µs for each", "main loop", "busiest thread", "worker"],
        ([name, *(round(1e6 * s) for s in cost)] for name, cost in ray._asdict().items()),
    )
    checks = Checks()
    for name in names or PARTS:
        PARTS[name](checks, trials, lambda *sweep: simulate(*sweep, ray, stopwatch))
    checks.finish()


if __name__ == "__main__":
    main()
