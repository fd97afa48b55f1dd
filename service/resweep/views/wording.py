"""Numbers and users' values as they are written in charts."""

from collections.abc import Iterable, Mapping
from typing import Any

from resweep_core.wording import counted

_LONGEST = 48
_NEGLIGIBLE = 1e-7
"""A standard deviation under this share of its score comes from rounding or from breaking ties."""


def number(value: float, digits: int = 3) -> str:
    if 1e3 <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")


def deviation(score: float | None, sd: float) -> str:
    """Write the standard deviation of a score, in two digits."""
    return number(float(f"{sd:.2g}")) if sd > _NEGLIGIBLE * abs(score or 0) else "0"


def plus_minus(score: float | None, sd: float | None) -> str:
    return "" if sd is None else f" ± {deviation(score, sd)}"


def on_validation_data(kind: str) -> str:
    """Say where the search's scores come from, which for a user's function is unknown."""
    return "" if kind == "function" else ", on validation data"


def with_size(size: float, sized_by: str) -> str:
    """Say what share of the units or series a trial has, unless it has all."""
    return f", with {size:.0%} of the {sized_by}" * (size < 1)


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Shorten dotted paths to their last parts, if those are all different."""
    ends = {path: path.rpartition(".")[2] for path in paths}
    return ends if len(set(ends.values())) == len(ends) else {path: path for path in ends}


def scored_steps(experiment: dict[str, Any]) -> str:
    """Say which steps ahead a forecast is scored on."""
    if free_run := experiment.get("free_run"):
        return f"1 step ahead and in a free run of {free_run:,}"
    if (steps := experiment.get("steps") or 0) > 1:
        return f"1 to {steps:,} steps ahead"
    return f"exactly {counted(steps or experiment.get('horizon') or 1, 'step')} ahead"


def label(value: Any) -> str:
    """Write a value as one short line."""
    text = "".join(each if each.isprintable() else " " for each in written(value))
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 1]}…"


def settings(params: Mapping[str, Any], separator: str = ", ") -> str:
    return separator.join(f"{path} = {label(value)}" for path, value in params.items())


def sentences(*parts: str | None) -> str:
    return " ".join(part for part in parts if part)


def written(value: Any) -> str:
    """Write a value at its full length."""
    match value:
        case None:
            return "none"
        case bool():
            return str(value).lower()
        case float():
            # A value that the user typed keeps all its digits; a drawn one is rounded.
            typed = float(f"{value:.6g}") == value
            return f"{value:g}".replace("e-0", "e-") if typed else number(value)
        case dict():
            fields = (f"{key}: {written(item)}" for key, item in value.items())
            return f"{{{', '.join(fields)}}}" if value else "defaults"
        case list():
            return f"[{', '.join(map(written, value))}]"
    return str(value)
