"""Notes for the user on a model's free run: its valid time and its climate."""

from collections.abc import Mapping
from typing import Any

from resweep.results import Best, Summary, Sweep
from resweep.views.wording import number


def share_at_cap(metrics: Mapping[str, Summary | float | None] | None) -> float:
    """Return the share of a model's free runs that were still valid at their end."""
    share = (metrics or {}).get("valid_to_end")
    return (share.mean if isinstance(share, Summary) else share) or 0.0


def at_least(metric: str, metrics: Mapping[str, Summary | float | None] | None) -> str:
    """Return the words that go before the metric's value, if that is only a lower bound."""
    return "at least " if metric == "valid_time" and share_at_cap(metrics) else ""


def with_unit(sweep: Sweep, metric: str) -> str:
    return f"{metric} ({_unit(sweep)})" if _is_valid_time(sweep, metric) else metric


def valid_time_note(sweep: Sweep, best: Best) -> str | None:
    """Give the test `valid_time` with its unit, as a lower bound if runs were cut short."""
    summary = (best.test or {}).get("valid_time")
    if summary is None or not _is_valid_time(sweep, "valid_time"):
        return None
    if (score := sweep.score_of(summary)) is None:
        return None
    length = f"{at_least('valid_time', best.test)}{number(score)} {_unit(sweep)}"
    note = f"On average, a free run stays valid for {length}."
    if not (share := share_at_cap(best.test)):
        return note
    return (
        f"{note} Of the runs, {number(100 * share)}% were still valid after all "
        f"{sweep.resolved_spec['experiment']['free_run']:,} steps: a longer free_run would "
        "measure them."
    )


def _is_valid_time(sweep: Sweep, metric: str) -> bool:
    """A user's function or kind may give a metric of its own the same name."""
    return metric == "valid_time" and sweep.kind == "forecast"


def _unit(sweep: Sweep) -> str:
    from resweep_core.datasets.systems import SYSTEMS, flow_of

    data = sweep.resolved_spec["experiment"]["data"]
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
