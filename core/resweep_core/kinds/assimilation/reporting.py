"""What every run of a filter reports, with or without a truth to compare it to."""

from collections.abc import Sequence

import numpy as np

from resweep_core.arrays import Flags, Floats
from resweep_core.datasets.state_space import Tuning
from resweep_core.models.filters.cycle import Estimates
from resweep_core.terms import Metrics
from resweep_core.trace import Line, Panel, Trace, excerpt, finite_values, traced

TRACED_CYCLES = 300


def diagnostics(
    estimates: Estimates, rows: slice | Flags, tuning: Tuning, scale: Floats
) -> Metrics:
    """Average the spread and the particle diagnostics over those rows.

    `scale` turns the filter's units into physical ones.
    """
    metrics: Metrics = {"spread": mean_norm(np.sqrt(estimates.variance[rows]) * scale)}
    if tuning.method != "enkf":
        metrics["ess_fraction"] = float(estimates.ess_fraction[rows].mean())
        metrics["resample_rate"] = float(estimates.resampled[rows].mean())
    return metrics


def norms(errors: Floats) -> Floats:
    """Return each row's root mean square."""
    each: Floats = np.sqrt(np.mean(errors**2, axis=1))
    return each


def mean_norm(errors: Floats) -> float:
    return float(norms(errors).mean())


def trace_of(
    names: Sequence[str],
    time: range,
    excerpts: list[str],
    estimate: Floats,
    spread: Floats,
    observations: Floats,
    truth: Floats | None = None,
) -> Trace:
    """Make a trace with a panel for each of a few variables, from arrays [time, variables]."""
    panels = []
    for k in traced(len(names)):
        values, band = finite_values(estimate[:, k]), finite_values(spread[:, k])
        lines = [Line(name="estimate", role="output", values=values, spread=band)]
        if truth is not None:
            lines.insert(0, Line(name="truth", role="target", values=finite_values(truth[:, k])))
        if not np.isnan(seen := observations[:, k]).all():
            lines.append(Line(name="observation", role="observation", values=finite_values(seen)))
        panels.append(Panel(title=names[k], lines=lines))
    excerpts = excerpt(len(panels), len(names), "variables") + excerpts
    return Trace(time_label="cycle", time=list(time), panels=panels, excerpts=excerpts)
