"""The seasonal profile of series that lie end to end, and estimates of it for steps ahead."""

from typing import NamedTuple

from resweep_core.arrays import Floats, Integers
from resweep_core.kernels.compiler import in_place_kernel

_OUTLIER = 3.0
"""A seasonal update is clipped at this many mean absolute errors."""
_PRIOR_STRENGTH = 0.7
PROFILE_TERMS, MEDIAN_TERMS = 5, 2


class Origins(NamedTuple):
    """The rows from which forecasts are made."""

    rows: Integers
    first: Integers
    """The first row of each one's series."""
    level: Floats
    scale: Floats


@in_place_kernel
def seasonal_profile(
    values: Floats, bounds: Integers, period: float, rate: float, out: Floats
) -> None:
    """Estimate the seasonal component, as Holt-Winters does, into the rows of a zeroed `out`.

    They are: the component at the step's own phase, after the step; the mean of the last
    season's components; and the strength from 0 to 1, which is how much of the component has
    recurred so far. A period that is no whole number is interpolated.
    """
    whole, fraction = int(period), period - int(period)
    component, mean, strength = out[0], out[1], out[2]
    for series in range(bounds.size - 1):
        first, stop = bounds[series], bounds[series + 1]
        if stop - first < whole:
            continue
        total = 0.0
        for t in range(first, first + whole):
            total += values[t]
        for t in range(first, first + whole):
            component[t] = values[t] - total / whole
        strength[first + whole - 1] = _PRIOR_STRENGTH
        usual_error = covariance = variance = 0.0
        for t in range(first + whole, stop):
            total += values[t] - values[t - whole]
            seen, cycles = t - first - whole + 1, (t - first) // whole + 1
            old = (1 - fraction) * component[t - whole]
            old += fraction * component[max(first, t - whole - 1)]
            detrended = values[t] - total / whole
            error = detrended - old
            usual_error += (abs(error) - usual_error) / min(seen, 4 * whole)
            if cycles > 2:
                error = min(max(error, -_OUTLIER * usual_error), _OUTLIER * usual_error)
            component[t] = old + max(rate, 1 / cycles) * error
            mean[t] = mean[t - 1] + (component[t] - component[t - whole]) / whole
            predicted, memory = old - mean[t - 1], 1 - 1 / (5 * whole)
            covariance = memory * covariance + predicted * (detrended - mean[t])
            variance = memory * variance + predicted * predicted
            slope, trust = covariance / variance if variance > 0 else 0.0, seen / (seen + whole / 2)
            strength[t] = min(1.0, max(0.0, 1.15 * (trust * slope + (1 - trust) * _PRIOR_STRENGTH)))


@in_place_kernel
def profile_terms(
    origins: Origins,
    values: Floats,
    profile: Floats,
    other: Floats,
    back: Integers,
    whole: int,
    out: Floats,
    at: int,
) -> None:
    """Write estimates of the seasonal component into `out` [leads, terms, origins], from term `at`.

    They are in units of the scale: the profile at its strength and in full, its curvature, the
    other profile, and the value a season earlier. `back` holds the steps to each lead's phase.
    """
    for lead in range(back.size):
        steps = back[lead]
        later = steps - 1 if steps else whole - 1
        for index in range(origins.rows.size):
            row, first = origins.rows[index], origins.first[index]
            unit = (row - first >= whole - 1) / origins.scale[index]
            same, strength = max(row - steps, first), profile[2, row]
            component = profile[0, same] - profile[1, row]
            around = profile[0, max(row - steps - 1, first)] + profile[0, max(row - later, first)]
            out[lead, at, index] = unit * component * strength
            out[lead, at + 1, index] = unit * component
            out[lead, at + 2, index] = unit * (around - 2 * profile[0, same]) * strength
            out[lead, at + 3, index] = unit * (other[0, same] - other[1, row]) * other[2, row]
            out[lead, at + 4, index] = unit * (values[same] - origins.level[index])


@in_place_kernel
def median_terms(
    origins: Origins,
    values: Floats,
    means: Floats,
    back: Integers,
    whole: int,
    ordered: Floats,
    out: Floats,
    at: int,
) -> None:
    """Like `profile_terms`, for the latest and the median deviation from a season's mean.

    `back` is [leads, seasons], and `ordered` has room for a value of each season.
    """
    for lead in range(back.shape[0]):
        for index in range(origins.rows.size):
            row, first = origins.rows[index], origins.first[index]
            unit = (row - first >= whole - 1) / origins.scale[index]
            shift = means[row] - origins.level[index]
            for season in range(ordered.size):
                same = max(row - back[lead, season], first)
                value = values[same] - means[same]
                if season == 0:
                    out[lead, at, index] = unit * (value + shift)
                # An insertion sort without branches, since the CPU could not predict them.
                for place in range(season):
                    ordered[place], value = min(ordered[place], value), max(ordered[place], value)
                ordered[season] = value
            out[lead, at + 1, index] = unit * (ordered[ordered.size // 2] + shift)
