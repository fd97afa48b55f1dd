"""Notes for the user on a model's free run: its valid time and its climate."""

from typing import Any

from resweep.results import Best, Sweep
from resweep.views.wording import number


def share_at_cap(best: Best) -> float:
    """Return the share of the winner's test runs that were still valid at their end."""
    summary = (best.test or {}).get("valid_to_end")
    return (summary and summary.mean) or 0.0


def valid_time_note(sweep: Sweep, best: Best) -> str | None:
    """Give the test `valid_time` with its unit, as a lower bound if runs were cut short."""
    summary = (best.test or {}).get("valid_time")
    if summary is None or (score := sweep.score_of(summary)) is None:
        return None
    experiment, share = sweep.resolved_spec["experiment"], share_at_cap(best)
    length = f"{'at least ' * bool(share)}{number(score)} {_unit(experiment['data'])}"
    note = f"A free run stays valid for {length}."
    if not share:
        return note
    return (
        f"{note} Of the runs, {share:.0%} were still valid after all {experiment['free_run']:,} "
        "steps: a longer free_run would measure them."
    )


def _unit(data: dict[str, Any]) -> str:
    from resweep_core.datasets.systems import SYSTEMS, flow_of

    system = data.get("system")
    if flow_of(system).lyapunov if system and system in SYSTEMS else data.get("lyapunov"):
        return "Lyapunov times"
    return "steps" if data.get("dt") in (None, 1) else "units of time"


def climate_note(climate: dict[str, Any]) -> str:
    """Describe the `climate` of a model's `about`."""
    if climate["escapes_at"]:
        return f"A long free run leaves the range of the data at step {climate['escapes_at']:,}."
    note = (
        f"Over a free run of {climate['steps']:,} steps, the distribution is "
        f"{climate['distribution_distance']:.2g} standard deviations from the data's, and the "
        f"spectrum's Hellinger distance is {climate['spectrum_distance']:.2g} (0 to 1)."
    )
    if climate["lyapunov"] is None:
        return note
    theirs = ""
    if known := climate["data_lyapunov"]:
        theirs = f", and the data's {number(known)}"
    elif (estimate := climate.get("estimated_data_lyapunov")) is not None:
        theirs = f", and the data's roughly {estimate:.2g}, judged by its nearest neighbours"
    return f"{note} Its largest Lyapunov exponent is {number(climate['lyapunov'])}{theirs}."
