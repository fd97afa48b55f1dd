"""Inferring the calendar of a dataset from its times, which may have gaps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from resweep_core.arrays import Flags, Floats
from resweep_core.datasets.calendar import (
    DAY,
    HOUR,
    MONTH,
    SLACK,
    WEEK,
    Calendar,
    as_times,
    local_seconds,
    seconds_of,
)

REGULAR_SHARE = 0.9
"""The share of the intervals that must be whole steps."""
_MONDAY = 4 * DAY
_MONTH_SLACK = 1.6 * DAY
"""Monthly means are often dated to the middle of each month, which moves by this much."""


def find_calendar(seconds: Floats, follows: Flags, zone: str | None) -> Calendar | None:
    """Return the calendar that fits the times with the fewest gaps, and then most exactly.

    The times rise within each series, and are in UTC if there is a zone. `follows` tells for each
    time but the first whether it is in the same series as the one before.
    """
    if not follows.any():
        return None
    distinct, which = np.unique(seconds, return_inverse=True)
    local = local_seconds(distinct, zone)
    step = usual_step(local[which], follows)
    if not step:
        return None
    candidates = [*_monthly(local, step)] if step > 8 * DAY else []
    if zone and step < DAY:
        candidates.append(replace(_fixed(distinct, step), is_local=False))
    candidates += [_fixed(local, step), *_patterns(local)]
    best, most = None, (0.0, 0.0)
    for calendar in (replace(each, zone=zone) for each in candidates):
        positions = calendar.locate(distinct, True)[which]
        steps = np.diff(positions)[follows]
        whole = np.maximum(1, np.round(steps))
        if calendar.offset:
            errors, slack = np.abs(positions - np.round(positions)), _MONTH_SLACK
        else:
            errors, slack = np.abs(steps - whole), min(SLACK * calendar.interval, 6 * HOUR)
        errors *= calendar.interval
        fit = (-float(whole.sum()), float(np.mean(errors < 1e-5)))
        is_regular = np.mean(errors < slack) >= REGULAR_SHARE
        if is_regular and (best is None or fit > most):
            best, most = calendar, fit
    return best


def usual_step(times: Floats, follows: Flags) -> float:
    """The median interval within the series, or 0 if time never advances."""
    intervals = np.diff(times)[follows]
    intervals = intervals[intervals > 0]
    if not len(intervals):
        return 0.0
    # Dates are rounded to microseconds, but far from 1970 a float cannot hold those exactly.
    step = float(np.quantile(intervals, 0.5, method="lower"))
    return round(step, 6) if np.abs(times).max() > 1e6 else step


def _mode(values: Floats) -> float:
    """Return the most common value. A tie goes to the one that occurs last."""
    distinct, last, counts = np.unique(values[::-1], return_index=True, return_counts=True)
    return float(distinct[np.lexsort((-last, counts))[-1]])


def _fixed(times: Floats, step: float) -> Calendar:
    """Build a calendar with a fixed interval, in phase with most of the latest times."""
    latest = times[-100:]
    behind = np.round(latest - latest[-1] - np.round((latest - latest[-1]) / step) * step, 6)
    return Calendar(round(float(latest[-1]) + _mode(behind), 6), step)


def _patterns(times: Floats) -> Iterator[Calendar]:
    """Yield calendars with daily or weekly patterns, such as opening hours and working days."""
    if np.any(times % 1):
        return
    for cycle in (DAY, WEEK):
        finest = int(np.gcd.reduce(np.append(np.diff(times), cycle).astype(np.int64)))
        slots, cycles = np.unique((times - _MONDAY) % cycle), np.ptp(times) / cycle
        if cycles < 2 or len(slots) < 2:
            continue
        calendar = Calendar(_MONDAY, cycle, tuple(slots.tolist()))
        size = np.ptp(calendar.locate(times[[0, -1]], False)) + 1
        # Times that never occur are left out only if random gaps would be unlikely to explain them.
        possible, gap_rate = cycle // finest, 1 - len(times) / (size + 1)
        by_chance = possible * gap_rate**cycles
        if gap_rate < 0.3 and possible - len(slots) >= max(10 * by_chance, possible / 10):
            yield calendar


def _monthly(seconds: Floats, step: float) -> Iterator[Calendar]:
    """Yield calendars of half months, months, quarters or years, by date or by weekday."""
    import pandas as pd

    times, months = as_times(seconds), max(1, round(step / MONTH))
    time_of_day, last = _mode(seconds % DAY), times[-1]
    days = np.asarray(times.day, np.float64)
    rules: list[tuple[str, list[float]]]
    if step < 20 * DAY:
        used = np.unique(np.where(times.is_month_end, 31, days)).tolist()
        rules = [("MS", used)] if len(used) in (2, 3) else []
    else:
        weekday = f"WOM-{min(4, (last.day + 6) // 7)}{last.day_name()[:3].upper()}"
        rules = [("MS", [31]), ("MS", [_mode(days)]), ("BMS", [1]), ("BME", [1]), (weekday, [1])]
    for rule, chosen in rules:
        start = pd.tseries.frequencies.to_offset(rule).rollforward(last.normalize().replace(day=1))
        slots = tuple((day - 1) * DAY + time_of_day for day in chosen)
        yield Calendar(float(seconds_of([start])[0]), months * MONTH, slots, f"{months}{rule}")
