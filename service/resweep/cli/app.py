"""The table of commands, and their exit statuses."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

from resweep.cli import (
    capacity,
    datasets,
    extending,
    files,
    models,
    plot,
    running,
    services,
    sweeps,
)
from resweep.hangup import interrupt_on_hangup
from resweep_core.errors import InputError
from resweep_workers.environment import SINGLE_THREADED

app = typer.Typer(
    name="resweep",
    help="A sweep service for reservoir computing. Start with `resweep example` or `resweep tune`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.command()(running.run)
app.command()(running.tune)
app.command()(files.inspect)
app.command("list")(sweeps.list_sweeps)
app.command()(sweeps.show)
app.command()(sweeps.pause)
app.command()(running.resume)
app.command()(extending.extend)
app.command()(sweeps.cancel)
app.command()(sweeps.delete)
app.command()(datasets.datasets)
app.command()(sweeps.export)
app.command()(plot.plot)
app.command()(models.predict)
app.command()(models.backtest)
app.command()(models.update)
app.command()(models.detect)
app.command()(capacity.capacity)
app.command()(files.example)
app.command()(files.schema)
app.command()(services.serve)
app.command("token")(services.print_token)
app.command()(services.dispatcher)
app.command()(services.worker)
app.command()(services.unlock)
app.command()(sweeps.cluster)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"resweep {version('resweep')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None: ...


def main() -> None:
    """Exit status: 0 succeeded, 1 failed or cancelled, 2 bad input, 130 interrupted."""
    _set_up_process()
    try:
        with interrupt_on_hangup():
            app(prog_name="resweep")
    except Exception as error:
        sys.exit(_explain(error))


def _set_up_process() -> None:
    # Each of these unwinds as Ctrl-C does, so that what was started is stopped.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # Users' names and labels may have letters that the terminal's encoding lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # The garbage collector would walk every imported module many times, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # The CPUs are for the workers, and idle BLAS threads spin.
    os.environ.update(SINGLE_THREADED)


def _explain(error: Exception) -> int:
    """Name the cause of an expected failure. Any other keeps its traceback."""
    from resweep.cli.terminal import tell
    from resweep.client.errors import InvalidInputError, NotFoundError, ResweepError
    from resweep.store.errors import StoreError

    if not isinstance(error, ResweepError | InputError | StoreError | OSError):
        raise error
    if isinstance(error, ResweepError) and len(error.errors) > 1:
        for each in error.errors:
            tell(f"error: {each}", "red")
    elif isinstance(error, OSError) and error.filename:
        tell(f"error: {error.filename}: {error.strerror}", "red")
    else:
        tell(f"error: {error}", "red")
    return 2 if isinstance(error, InvalidInputError | NotFoundError | InputError) else 1
