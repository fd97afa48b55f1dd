"""What was read from a user's file, and what was chosen from it."""

from typing import Any

from resweep.cli.terminal import print_table, say
from resweep.results import Sweep
from resweep_core.wording import counted


def print_description(description: dict[str, Any]) -> None:
    columns = description["columns"]
    say(f"{counted(description['rows'], 'row')}, {counted(len(columns), 'column')}", "bold")
    fields = ("name", "kind", "missing", "first", "last", "mean")
    print_table(
        ("#", *fields),
        [(at, *(_exact(each[name]) for name in fields)) for at, each in enumerate(columns)],
    )
    for note in description["notes"]:
        say(note, "yellow")


def print_choice(sweep: Sweep) -> None:
    """For a forecast of a user's data."""
    assert sweep.data is not None
    print_description(sweep.data)
    targets, horizon = sweep.data["targets"], sweep.resolved_spec["experiment"]["horizon"]
    further = [name for name in sweep.data["inputs"] if name not in targets]
    also = f", also from {', '.join(further)}" if further else ""
    say(f"Forecasting {', '.join(targets)}, {counted(horizon, 'step')} ahead{also}.")
    parts = [
        f"{rows:,} {part.removesuffix('_steps')}" for part, rows in sweep.data["split"].items()
    ]
    say(f"Steps in order: {', '.join(parts)}.")
    say()


def _exact(value: object) -> object:
    """Enough digits to check against the file."""
    return f"{value:.8g}" if isinstance(value, float) else value
