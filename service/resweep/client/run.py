"""Run one sweep from start to end."""

import io
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from resweep.addresses import usual_server
from resweep.client.client import Client
from resweep.client.connection import connect
from resweep.client.errors import InvalidInputError, NotFoundError, ResweepError
from resweep.client.inputs import SpecSource, load_spec
from resweep.results import Best, Candidate, Cell, Sweep
from resweep.views.cell_table import exact_rows
from resweep_core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from resweep_core.models.base import Model

_NOT_ON_A_SERVER = "trial: a function runs on this machine, and not on a server"


@dataclass(frozen=True)
class Run:
    """A finished sweep with its results and its model, which need no running service."""

    sweep: Sweep
    best: Best | None
    candidates: list[Candidate]
    _parquet: bytes
    _models: dict[str, bytes]
    cells: list[Cell]
    """The cells of a comparison. Any other sweep has none."""

    def __repr__(self) -> str:
        """Summarise the sweep in one line, since a notebook prints this."""
        winner = f"winner {self.best.candidate.params}" if self.best else "no winner"
        winner = counted(len(self.cells), "cell") if self.cells else winner
        return f"<sweep {self.sweep.id}: {len(self.candidates):,} candidates, {winner}>"

    def dataframe(self) -> "pd.DataFrame":
        """Return a table with a row for each candidate."""
        import pandas as pd

        return pd.read_parquet(io.BytesIO(self._parquet))

    def table(self) -> "pd.DataFrame":
        """Return a comparison's table, with each cell's mean and confidence interval."""
        import pandas as pd

        if not self.cells:
            raise NotFoundError(f"sweep {self.sweep.id} has no `compare`, and so no cells")
        header, *rows = exact_rows(self.sweep, self.cells, None)
        return pd.DataFrame(rows, columns=header)

    def model(self, cell: int | None = None) -> "Model":
        """Return the trained winner. In a comparison, `cell` is an index into `cells`."""
        from resweep_core.models.base import Model

        if self.cells and cell is None:
            raise NotFoundError("each cell of a comparison has its own model: give `cell`")
        if cell is not None and not -len(self.cells) <= cell < len(self.cells):
            raise NotFoundError(f"sweep {self.sweep.id} has no cell {cell}")
        id = self.sweep.id if cell is None else self.cells[cell].id
        if id not in self._models:
            raise NotFoundError(f"sweep {id} has no model")
        return Model.from_bytes(self._models[id])


def run(
    spec: SpecSource,
    *,
    trial: Callable[..., object] | None = None,
    cpus: int | None = None,
    home: str | PathLike[str] | None = None,
    server: str | None = None,
    progress: bool = True,
) -> Run:
    """Run a spec or spec file on `server`, or without one on this machine.

    With `trial`, the spec has no experiment, and `trial(params, seed)` returns a dict of metrics.
    If it takes `share` too, poor candidates are discarded after a share of their training. An
    unfinished sweep of the same spec and function goes on.

    Raises ResweepError if the sweep fails or is cancelled.
    """
    spec = load_spec(spec)
    with ExitStack() as stack:
        if trial is None:
            server = server or usual_server(home)
            client = stack.enter_context(connect(server, home=home, cpus=cpus, workers=True))
            sweep = client.submit(spec)
        elif server:
            raise InvalidInputError(_NOT_ON_A_SERVER)
        else:
            from resweep.client.function import registered_function, start_or_resume

            spec = stack.enter_context(registered_function(spec, trial))
            client = stack.enter_context(connect(home=home, cpus=cpus, workers=True, cluster=False))
            sweep = start_or_resume(client, spec)
        return _collect(client, wait_for_success(client, sweep, server, home, progress))


def extend(
    sweep: Run | Sweep | str,
    changes: SpecSource,
    *,
    trial: Callable[..., object] | None = None,
    cpus: int | None = None,
    home: str | PathLike[str] | None = None,
    server: str | None = None,
    progress: bool = True,
) -> Run:
    """Run a new sweep that starts from the trials of one that has ended.

    `changes` holds the fields of the spec that change, such as `{"seeds": 5}`. The other arguments
    are those of `run`. A sweep of a function needs that same function as `trial`.
    """
    old = sweep.sweep if isinstance(sweep, Run) else sweep
    with ExitStack() as stack:
        if trial is None:
            server = server or usual_server(home)
            client = stack.enter_context(connect(server, home=home, cpus=cpus, workers=True))
            new = client.extend(old, changes)
        elif server:
            raise InvalidInputError(_NOT_ON_A_SERVER)
        else:
            from resweep.client.function import extend_or_resume, registered_function

            digest = stack.enter_context(registered_function({}, trial))["experiment"]["digest"]
            client = stack.enter_context(connect(home=home, cpus=cpus, workers=True, cluster=False))
            new = extend_or_resume(client, client.sweep(old), load_spec(changes), digest)
        return _collect(client, wait_for_success(client, new, server, home, progress))


def _collect(client: Client, sweep: Sweep) -> Run:
    report = client.report(sweep)
    owners = [sweep, *(client.sweep(cell.id) for cell in report.cells)]
    models = {each.id: client.download(each, "model") for each in owners if each.has_model}
    parquet = client.download(sweep, "results.parquet")
    return Run(report.sweep, report.best, report.candidates, parquet, models, report.cells)


def wait_for_success(
    client: Client,
    sweep: Sweep,
    server: str | None,
    home: str | PathLike[str] | None,
    progress: bool,
) -> Sweep:
    try:
        sweep = client.wait(sweep, progress=progress)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(how_to_go_on(sweep, server, home))
        raise
    if sweep.status != "succeeded":
        raise ResweepError(f"sweep {sweep.id} {sweep.status}: {sweep.error or 'on request'}")
    return sweep


def how_to_go_on(sweep: Sweep, server: str | None, home: str | PathLike[str] | None) -> str:
    if sweep.kind == "function":
        call = "extend with the same changes" if sweep.extends else "run with the same spec"
        return f"The sweep is paused. To go on, call resweep.{call} and function."
    if server:
        follow = command("show", sweep.id, "--wait", server=server, home=home)
        return f"The sweep goes on at the server. To follow it: {follow}"
    resume = command("resume", sweep.id, server=server, home=home)
    return f"The sweep is paused, and its results are kept. To go on: {resume}"


def command(*words: str, server: str | None, home: str | PathLike[str] | None) -> str:
    """Return a command line that reaches the same sweeps from any folder."""
    if server:
        words = (*words, "--server", server)
    elif home:
        words = (*words, "--home", str(Path(home).expanduser().absolute()))
    return shlex.join(["resweep", *words])
