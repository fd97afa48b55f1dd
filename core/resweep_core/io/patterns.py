"""Regular expressions for numbers, dates and times. They suit both `re` and Arrow."""

import re

EMPTY_WORDS = frozenset({"", "na", "n/a", "nan", "-nan", "null", "none", "<na>", "#n/a", "nat"})
"""What programs write for a missing value, in lower case."""
GROUPING = " '’\xa0\u202f"
"""The characters that may separate thousands, other than the point and the comma."""


def _number(decimal: str, grouping: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}{GROUPING}]\d{{3}})+)"
    return rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"


WITH_POINT = _number(".", ",")
WITH_COMMA = _number(",", ".")
TIME = (
    r"(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone_hours>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?"
)
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
DATE = (
    rf"(?:{WEEKDAY})?"
    r"(?:\d{4}[- ]?q[1-4]|q[1-4][- /]\d{4}"
    r"|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{4}[-/]\d\d?|\d\d?[-/]\d{4}"
    rf"|(?:\d{{1,4}}\.?[- /]?)?{MONTH}[- /]?(?:\d\d?,?[- /])?\d{{2,4}}|\d{{4}}[- ]{MONTH})"
)
_VALUE = re.compile(
    rf"{WITH_POINT}|{WITH_COMMA}|{DATE}(?:,?[ t_]+\d\d?[:.]\d\d[-+:.\d apmzutcg]*)?|{TIME}",
    re.IGNORECASE,
)


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a time."""
    return len(cell) < 100 and _VALUE.fullmatch(cell) is not None
