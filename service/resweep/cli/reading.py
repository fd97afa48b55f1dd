"""What was read from a user's file, and what was chosen from it."""

from typing import Any

from resweep.cli.classes import print_cases
from resweep.cli.terminal import print_table, say
from resweep.results import Sweep
from resweep.views.wording import scored_steps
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
    print_parts(description)
    for note in description["notes"]:
        say(note, "yellow")


def _print_steps(description: dict[str, Any]) -> None:
    """Print the series and the calendar. A sweep of 0.1.0 recorded neither."""
    series, calendar = description.get("series"), description.get("calendar")
    if series and series["column"]:
        lengths = " to ".join(f"{n:,}" for n in sorted({series["shortest"], series["longest"]}))
        labels = listed(map(str, series["labels"]), series["count"])
        say(f"Series: {series['count']:,} in {series['column']} ({labels}), of {lengths} steps.")
    if calendar:
        zone = f", in the zone {calendar['zone']}" if calendar["zone"] else ""
        span = f"from {calendar['first']} to {calendar['last']}"
        say(f"Interval: {calendar['interval']}, {span}{zone}.")


def print_parts(description: dict[str, Any]) -> None:
    series, calendar = description.get("series"), description.get("calendar")
    for part in description.get("parts", ()):
        span = f"{'from' if calendar else 'from step'} {part['first']} to {part['last']}"
        among = f" of {part['series']:,} series" if series and series["count"] > 1 else ""
        say(f"{part['name'].capitalize()}: {counted(part['steps'], 'step')}{among}, {span}.")


def print_choice(sweep: Sweep) -> None:
    """Print what `tune` has read, and the question that it will answer."""
    assert sweep.data is not None
    # The report of a direct forecaster gives the parts beside its errors.
    print_description(sweep.data | {"parts": ()} if sweep.is_direct else sweep.data)
    experiment, targets = sweep.resolved_spec["experiment"], sweep.data["targets"]
    further = [name for name in sweep.data["inputs"] if name not in targets]
    if sweep.kind == "classification":
        print_cases(sweep)
    elif sweep.kind == "regression":
        say(f"Predicting {', '.join(targets)} at each step, from {', '.join(further)} up to it.")
    if sweep.kind != "forecast":
        say()
        return
    also = f", also from {', '.join(further)}" if further else ""
    say(f"Forecasting {', '.join(targets)}, {scored_steps(experiment)}{also}.")
    if sweep.steps_ahead and "steps" not in sweep.spec["experiment"]:
        say(
            f"{counted(sweep.steps_ahead, 'step')} suit this data; --steps asks for another number."
        )
    if sweep.is_direct:
        periods = " and ".join(f"{period:g}" for period in experiment["season"])
        say(f"Seasons: {periods} steps." if periods else "No season was found; --season names one.")
    say()


def _exact(value: object) -> object:
    """Enough digits to check against the file."""
    return f"{value:.8g}" if isinstance(value, float) else value
