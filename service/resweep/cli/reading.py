"""What was read from a user's file, and what was chosen from it."""

from typing import Any

from resweep.cli.terminal import print_table, say
from resweep.results import Sweep
from resweep_core.wording import counted, listed


def print_description(description: dict[str, Any]) -> None:
    columns = description["columns"]
    say(f"{counted(description['rows'], 'row')}, {counted(len(columns), 'column')}", "bold")
    fields = ("name", "kind", "missing", "first", "last", "mean")
    print_table(
        ("#", *fields),
        [(at, *(_exact(each[name]) for name in fields)) for at, each in enumerate(columns)],
    )
    _print_steps(description)
    for note in description["notes"]:
        say(note, "yellow")


def _print_steps(description: dict[str, Any]) -> None:
    """Print the series, the calendar and the parts. A sweep of 0.1.0 recorded none of them."""
    series, calendar = description.get("series"), description.get("calendar")
    if series and series["column"]:
        lengths = " to ".join(f"{n:,}" for n in sorted({series["shortest"], series["longest"]}))
        labels = listed(map(str, series["labels"]), series["count"])
        say(f"Series: {series['count']:,} in {series['column']} ({labels}), of {lengths} steps.")
    if calendar:
        zone = f", in the zone {calendar['zone']}" if calendar["zone"] else ""
        span = f"from {calendar['first']} to {calendar['last']}"
        say(f"Interval: {calendar['interval']}, {span}{zone}.")
    for part in description.get("parts", ()):
        span = f"{'from' if calendar else 'from step'} {part['first']} to {part['last']}"
        among = f" of {part['series']:,} series" if series and series["count"] > 1 else ""
        say(f"{part['name'].capitalize()}: {counted(part['steps'], 'step')}{among}, {span}.")


def print_choice(sweep: Sweep) -> None:
    """For a forecast of a user's data."""
    assert sweep.data is not None
    print_description(sweep.data)
    targets, horizon = sweep.data["targets"], sweep.resolved_spec["experiment"]["horizon"]
    further = [name for name in sweep.data["inputs"] if name not in targets]
    also = f", also from {', '.join(further)}" if further else ""
    say(f"Forecasting {', '.join(targets)}, {counted(horizon, 'step')} ahead{also}.")
    say()


def _exact(value: object) -> object:
    """Enough digits to check against the file."""
    return f"{value:.8g}" if isinstance(value, float) else value
