"""What the benchmarks share: a warm server, tables, and bounds that fail the run when missed."""

import math
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from loky import cpu_count

import resweep
from resweep.documents import read_yaml
from resweep.results import Report

CPUS = cpu_count()
EXAMPLES = Path(__file__).parents[1] / "examples"


@contextmanager
def running_server(cpus: int = CPUS) -> Iterator[resweep.Client]:
    """A client of RESWEEP_SERVER, or of a `resweep serve` of its own whose workers are up."""
    if "RESWEEP_SERVER" in os.environ:
        with resweep.Client() as client:
            yield client
        return
    os.environ.setdefault("RESWEEP_TOKEN", secrets.token_hex(24))  # For commands and browsers too.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        options = ["--home", home, "--port", str(port), "--cpus", str(cpus)]
        command = [sys.executable, "-m", "resweep", "serve", *options]
        with subprocess.Popen(command, stdout=log, stderr=log) as server:
            try:
                with resweep.Client(f"http://127.0.0.1:{port}", retries=8) as client:
                    small = {"kind": "narma", "train_steps": 500}
                    sweep(client, {"experiment": small, "seeds": 8 * cpus, "confirm": None})
                    yield client
            finally:
                server.terminate()


def timed_sweep(client: resweep.Client, spec: dict[str, Any]) -> tuple[str, float]:
    """The sweep's id, and the seconds from sending it until the client hears that it ended."""
    began = time.perf_counter()
    ended = client.wait(client.submit(spec), progress=False)
    if ended.status != "succeeded":
        raise SystemExit(f"a sweep {ended.status}: {ended.error}")
    return ended.id, time.perf_counter() - began


def sweep(client: resweep.Client, spec: dict[str, Any]) -> Report:
    return client.report(timed_sweep(client, spec)[0])


def example(name: str) -> dict[str, Any]:
    return read_yaml((EXAMPLES / f"{name}.yaml").read_bytes())


def arm(fields: dict[str, Any]) -> dict[str, Any]:
    """One point, as an arm of a grid."""
    return {path: {"values": [value]} for path, value in fields.items()}


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, each row as soon as it is known."""
    print(f"\n| {' | '.join(map(_cell, header))} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.3g}"
    return "–" if value is None else str(value)


class Checks:
    """Bounds on measured values. `finish` names those that were missed, and then fails."""

    def __init__(self) -> None:
        self.made = 0
        self.missed: list[str] = []

    def within(
        self, name: str, value: float | None, low: float = -math.inf, high: float = math.inf
    ) -> None:
        self.that(
            f"{name} is {_cell(value)}, not {low:g} to {high:g}",
            value is not None and low <= value <= high,
        )

    def that(self, complaint: str, holds: bool) -> None:
        self.made += 1
        if not holds:
            self.missed.append(complaint)

    def finish(self) -> None:
        print(f"\n{self.made - len(self.missed)} of {self.made} checks hold")
        sys.exit("\n".join(self.missed) or 0)


def run_parts(**parts: Callable[[Checks], object]) -> None:
    """Run the parts that the command line names, or all of them."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"no part is called {', '.join(unknown)}; choose from {', '.join(parts)}")
    checks = Checks()
    for name in sys.argv[1:] or parts:
        parts[name](checks)
    checks.finish()
