"""Ticks for log axes, where the chart libraries would place too many labels or none."""

import math

from resweep.views.chart import Scale, Tick

_MOST = 6
_STEPS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def scale_between(title: str, low: float, high: float, log: bool) -> Scale:
    return Scale(
        title=title, log=log, range=(low, high), ticks=_log_ticks(low, high) if log else None
    )


def _log_ticks(low: float, high: float) -> list[Tick] | None:
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for steps in _STEPS:
        found = [
            (step, power) for power in powers for step in steps if low <= step * 10.0**power <= high
        ]
        if len(found) <= _MOST:
            break
    if len(found) < 2:
        return None
    found = found[:: math.ceil(len(found) / _MOST)]
    is_short = all(-3 <= power <= 3 for _, power in found)
    return [
        Tick(
            at=step * 10.0**power,
            label=f"{step * 10.0**power:g}" if is_short else _scientific(step, power),
        )
        for step, power in found
    ]


def _scientific(step: float, power: int) -> str:
    return f"{'' if step == 1 else f'{step:g}×'}10{str(power).translate(_SUPERSCRIPTS)}"
