"""Parsing columns of dates and of times of day, with their time zone and format."""

import re
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from resweep_core.arrays import Floats
from resweep_core.datasets.calendar import DAY, as_times, format_times, local_seconds, seconds_of
from resweep_core.errors import InputError
from resweep_core.io.arrow import by_row, cast_whole, floats_of, matches
from resweep_core.io.building import Parsed
from resweep_core.io.patterns import DATE, MONTH, TIME, WEEKDAY
from resweep_core.io.table import Column
from resweep_core.wording import quoted

_ORDERS = [
    " ".join(f"%{letter}" for letter in order)
    for order in "Ymd dmY mdY dmy mdy ymd dbY dby bdY Ybd Ym mY bY by Yb".split()  # noqa: SIM905
]
_WORDS = {"y": "year", "m": "month", "b": "month", "d": "day"}
_DAY_AND_TIME = r"^(?P<day>.{6,}?)(?:[ t_](?P<time>\d\d?[:.]\d\d.*))?$"
_ONLY_A_TIME = r"^00\.|\.00\.|^(1[3-9]|2\d)\.(1[3-9]|[2-5]\d)\."
_SAMPLE = 200
_USUAL_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Australia/Sydney", "Pacific/Auckland"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)


def parse_dates(
    name: str, cells: pa.Array, after_dates: bool, date_format: str | None
) -> Parsed | None:
    """Read the column as dates or as times of day, if most of its cells are.

    `after_dates` says that the column before holds dates, which makes 18.10.05 a time.
    """
    first = cells.drop_null()[:_SAMPLE]
    sample = pc.utf8_lower(first)
    is_given = date_format and 2 * np.isfinite(
        _parse_with_format(first, date_format)[0]
    ).sum() > len(first)
    marks = r"^\d+(:|\.\d\d\.)" if after_dates or matches(sample, _ONLY_A_TIME).any() else r"^\d+:"
    is_time = not is_given and _mostly(sample, f"^{TIME}$") and _mostly(sample, marks)
    if not (is_given or is_time or _mostly(sample, rf"^{DATE}(,?[ t_]+{TIME})?$")):
        return None
    encoded = cells.dictionary_encode()
    distinct, orders, zone = encoded.dictionary, [""], None
    if is_time:
        seconds, offsets = _times(pc.utf8_lower(distinct))
    elif date_format and is_given:
        seconds, offsets = _parse_with_format(distinct, date_format)
    elif (iso := cast_whole(distinct, pa.timestamp("us"))) is not None:
        seconds, offsets, orders = seconds_of(iso), np.full(len(iso), np.nan), _ORDERS[:1]
    else:
        parts = pc.extract_regex(pc.utf8_lower(distinct), _DAY_AND_TIME)
        day, time = pc.struct_field(parts, "day"), pc.struct_field(parts, "time")
        days, orders = _days(day)
        if not orders:
            return None
        seconds, offsets = _times(pc.if_else(pc.equal(time, ""), "0:00", time))
        seconds += days
    seconds, notes = seconds - np.nan_to_num(offsets), []
    if not is_time and (is_zoned := np.isfinite(seconds + offsets)).any():
        zone = _zone(seconds[is_zoned], offsets[is_zoned])
        if np.ptp(offsets[is_zoned]):
            notes.append(
                f"The offsets in column {quoted(name)} change. Its zone is taken as {zone}."
            )
    words = [", ".join(_WORDS[each[1].lower()] for each in order.split()) for order in orders]
    if others := [order for order in words if order != words[0]]:
        notes.append(
            f"The dates of column {quoted(name)} are read as {words[0]}, though {others[0]} fits "
            "as well. To be sure, give the `date_format`."
        )
    style = date_format if is_given else _style(distinct, seconds, orders[0], zone)
    column = Column(name, "date", (), is_time, not is_time, zone=zone, style=style)
    return Parsed(column, by_row(seconds, encoded), tuple(notes))


def _mostly(cells: pa.Array, pattern: str) -> bool:
    return bool(2 * matches(cells, pattern).sum() > len(cells))


def _parse_with_format(cells: pa.Array, date_format: str) -> tuple[Floats, Floats]:
    """Return the seconds on the local clock and their offsets from UTC, which may be NaN."""
    # Whatever the format, pandas takes these two words for the present time.
    texts = cells.to_pandas().replace(["now", "today"], "")
    if re.search("%[VWU]", date_format) and not re.search("%[aAuw]", date_format):
        # pandas reads a week only with one of its days.
        texts, date_format = texts + (" 0" if "%U" in date_format else " 1"), f"{date_format} %w"
    zoneless = re.sub("%[zZ]", "", date_format)
    try:
        utc = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
        local = pd.to_datetime(texts, format=zoneless, errors="coerce", exact=False)
    except (ValueError, re.error) as error:
        raise InputError(str(error), "date_format") from None
    if zoneless == date_format:
        return _in_century(utc.dt.tz_convert(None), date_format), np.full(len(cells), np.nan)
    return _in_century(local, date_format), seconds_of(local) - seconds_of(utc.dt.tz_convert(None))


def _in_century(times: "pd.Series[pd.Timestamp]", date_format: str) -> Floats:
    """Convert times to seconds. Two-digit years get the shortest span that ends before 2050."""
    if "%y" in date_format and times.notna().any():
        years = np.unique(times.dt.year.dropna())
        last = years[np.diff(years, append=years[0] + 100).argmax()]
        for is_late in (times.dt.year > last, times.notna() & (last >= 2050)):
            times = times.mask(is_late, times - pd.DateOffset(years=100))
    return seconds_of(times)


def _days(cells: pa.Array) -> tuple[Floats, list[str]]:
    """Parse dates in the field order that fits best, and return all orders that tie with it."""
    encoded = cells.dictionary_encode()
    texts = pc.replace_substring_regex(encoded.dictionary, f"^{WEEKDAY}", "")
    for quarter in range(4):
        texts = pc.replace_substring(texts, f"q{quarter + 1}", f" {3 * quarter + 1}")
    texts = pc.replace_substring_regex(texts, r"([a-z]{3})[a-z]*", r" \1 ")
    texts = pc.utf8_trim_whitespace(
        pc.replace_substring_regex(texts, r"[-/.,_ ]+", " ")
    ).to_pandas()
    readings = {
        order: _in_century(pd.to_datetime(texts, format=order, errors="coerce"), order)
        for order in _ORDERS
        if pd.to_datetime(texts[:_SAMPLE], format=order, errors="coerce").notna().any()
    }
    irregularities = {order: _irregularities(seconds) for order, seconds in readings.items()}
    orders = [
        order for order in irregularities if irregularities[order] == min(irregularities.values())
    ]
    return by_row(readings[orders[0]], encoded) if orders else np.zeros(0), orders


def _irregularities(seconds: Floats) -> tuple[int, int, int]:
    """Count the dates that are unreadable, that are out of order, and that are unevenly spaced."""
    days = np.diff(seconds[~np.isnan(seconds)]) / DAY
    # Months differ in length.
    days = np.where(np.abs(days) >= 28, np.round(days / 30.44) * 30.44, days)
    uneven = np.sum(days != np.median(days)) if len(days) else 0
    return int(np.isnan(seconds).sum()), int(min(np.sum(days > 0), np.sum(days < 0))), int(uneven)


def _times(cells: pa.Array) -> tuple[Floats, Floats]:
    """Return the seconds since midnight and their offsets from UTC, which may be NaN."""
    encoded = cells.dictionary_encode()
    parts = pc.extract_regex(encoded.dictionary, f"^{TIME}$")

    def number(field: str) -> Floats:
        texts = pc.replace_substring(pc.struct_field(parts, field), ",", ".")
        return floats_of(pc.if_else(pc.equal(texts, ""), "0", texts))

    half = pc.struct_field(parts, "half").to_numpy(zero_copy_only=False)
    hours = np.where(half == "", number("hour"), number("hour") % 12 + 12 * (half == "pm"))
    offsets = 60 * number("zone_hours") + np.copysign(number("zone_minutes"), number("zone_hours"))
    offsets = np.where(matches(encoded.dictionary, "[-+zcg]"), 60 * offsets, np.nan)
    seconds = 3600 * hours + 60 * number("minute") + number("second")
    return by_row(seconds, encoded), by_row(offsets, encoded)


def _zone(seconds: Floats, offsets: Floats) -> str:
    """Find a zone that has those offsets at those times, or else return the latest offset."""
    order = np.argsort(seconds)
    changes = np.flatnonzero(np.diff(offsets[order]))
    at = order[np.r_[0, changes, changes + 1, -1]]
    for zone in (*_USUAL_ZONES, *sorted(zoneinfo.available_timezones())) if len(changes) else ():
        if np.allclose(local_seconds(seconds[at], zone) - seconds[at], offsets[at], atol=1):
            return zone
    hours, minutes = divmod(round(abs(offsets[at[-1]]) / 60), 60)
    return f"{'-' if offsets[at[-1]] < 0 else '+'}{hours % 24:02}:{minutes:02}"


def _style(cells: pa.Array, seconds: Floats, order: str, zone: str | None) -> str | None:
    """Infer the `strftime` format of these cells, or return None if none reproduces them."""
    rows = np.flatnonzero(~np.isnan(seconds))
    rows = np.unique(np.append(rows[:_SAMPLE], rows[:: len(rows) // _SAMPLE + 1]))
    texts = cells.take(rows).to_pylist()
    if not texts:
        return None
    longest = max(range(len(texts)), key=lambda at: len(texts[at]))
    style, is_twelve_hour = texts[longest], re.search("(?i)[ap]m", texts[longest])
    numbers = order.replace("%m" if "q" in style.lower() else "%b", "").split()
    fields = [*numbers, "%I" if is_twelve_hour else "%H", "%M", "%S", "%f"]
    runs = [re.findall(r"(?i)(?<!q)\d+", text) for text in texts]
    short = {
        each for run in runs for each, digits in zip(fields, run, strict=False) if len(digits) == 1
    }
    short |= {"%d", "%m"} if short & {"%d", "%m"} else set()
    style = re.sub(r"[-+]\d\d(:?)\d\d$", r"%\1z", style) if zone else style
    style = re.sub(f"(?i){MONTH}", lambda at: "%B" if len(at[0]) > 4 else "%b", style)
    style = re.sub(f"(?i)^(?={WEEKDAY})[a-z]+", lambda at: "%A" if len(at[0]) > 3 else "%a", style)
    style = re.sub(r"(?i)(?<=q)\d", "%q", re.sub("(?i)[ap]m", "%p", style))
    style = re.sub(r"(?<=\d\d[.,])\d{3}(?![\d.])(?=$|[%Z])", "%3f", style)
    for field in fields:
        style = re.sub(
            r"(?<!%)\d+", field.replace("%", "%-") if field in short else field, style, count=1
        )
    is_right = format_times(as_times(seconds[rows[[longest]]], zone), style) == [texts[longest]]
    return style if is_right else None
