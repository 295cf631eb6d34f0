"""A time zone that is written after a clock time: "3pm EST", "T14:30+02:00"."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_HOURS_EAST = {"utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "est": -5, "edt": -4}
_HOURS_EAST |= {"cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
# These follow daylight saving time.
_REGIONS = {"et": "New_York", "ct": "Chicago", "mt": "Denver", "pt": "Los_Angeles"}
_OFFSET = r"(?P<sign>[+-])(?P<hours>0?\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?\b"
_NAMES = "|".join([*_HOURS_EAST, *_REGIONS])
_NAMED = re.compile(rf" ?(?P<name>{_NAMES})\b(?:(?<=utc|gmt){_OFFSET})?")
_ISO = re.compile(rf"(?P<name>)(?:z\b|{_OFFSET})")


def zone_at(text: str, at: int, is_iso: bool) -> tuple[tzinfo, int] | None:
    """The zone, and where it ends. Outside an ISO time, "9:00-11:00" is a range."""
    if not (match := (_ISO if is_iso else _NAMED).match(text, at)):
        return None
    if city := _REGIONS.get(match["name"]):
        return ZoneInfo(f"America/{city}"), match.end()
    offset = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    named = timedelta(hours=_HOURS_EAST.get(match["name"], 0))
    return timezone(named - offset if match["sign"] == "-" else named + offset), match.end()
