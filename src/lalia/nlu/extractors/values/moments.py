"""What a phrase says about a time, and the calendar arithmetic that settles which time that is."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from typing import NamedTuple

from lalia.nlu.extractors.values.quantities import SECONDS


class Clock(NamedTuple):
    hour: int  # 24 is the midnight that ends a day
    seconds: int = 0  # past the hour
    grain: str = "hour"
    is_half_day_known: bool = True
    zone: tzinfo | None = None  # if the text names one


@dataclass
class When:
    """A stretch of time. Adjacent phrases fill in one another's blanks."""

    start: int
    end: int
    day: datetime | None = None  # or the start of a longer period, or an exact moment
    grain: str = "day"
    until: datetime | None = None  # set if `day` opens an interval
    repeats: str | None = None  # the step to the next day that fits as well
    clock: Clock | None = None
    part: tuple[int, int] | None = None  # hours


class Stretch(NamedTuple):
    begins: datetime
    ends: datetime | None  # set for an interval
    grain: str


def shift(moment: datetime, count: int, unit: str) -> datetime:
    if unit not in ("month", "year"):
        return moment + timedelta(seconds=count * SECONDS[unit])
    months = moment.year * 12 + moment.month - 1 + count * (12 if unit == "year" else 1)
    year, month = months // 12, months % 12 + 1
    return moment.replace(year, month, min(moment.day, monthrange(year, month)[1]))


def floor(moment: datetime, grain: str) -> datetime:
    if grain == "week":
        return floor(moment, "day") - timedelta(moment.weekday())
    fields = ("year", "month", "day", "hour", "minute", "second", "microsecond")
    finer = fields[fields.index(grain) + 1 :]
    return moment.replace(**{name: int(name in ("month", "day")) for name in finer})  # type: ignore[arg-type]


def recurrence(moment: datetime, unit: str, bound: datetime, way: int) -> datetime:
    """The moment's first return from `bound` on if `way` is 1, or its last up to it if -1."""
    years = bound.year - moment.year
    by_calendar = {"year": years, "month": 12 * years + bound.month - moment.month}
    count = by_calendar.get(unit, (bound - moment) // timedelta(seconds=SECONDS[unit]))
    while True:
        found = shift(moment, count, unit)
        exists = unit not in by_calendar or found.day == moment.day  # not a 31st in June
        if exists and (found - bound) * way >= timedelta():
            return found
        count += way


def possible_hours(when: When) -> list[int]:
    """From 24 up, they are in the night that follows the day."""
    assert when.clock
    hour, is_known = when.clock.hour, when.clock.is_half_day_known
    if when.part and when.part[1] == 24 and (hour if is_known else hour % 12) < 5:
        return [hour % 12 + 24]
    if is_known:
        return [hour]
    if when.part:
        return [hour % 12 + 12 * (when.part[0] >= 12)]
    if when.day and not 7 <= hour <= 11:  # "tomorrow at 3" is in the day
        return [hour % 12 + 12]
    return [hour % 12, hour % 12 + 12]


def resolve(when: When, now: datetime) -> Stretch:
    """What is left open is the soonest."""
    today = floor(now, "day")
    if clock := when.clock:
        days = [when.day] if when.day else [today + timedelta(n) for n in (-1, 0, 1)]
        times = [timedelta(hours=hour, seconds=clock.seconds) for hour in possible_hours(when)]
        choices = [day + time for day in days for time in times]
        coming = (choice for choice in choices if choice >= floor(now, clock.grain))
        return Stretch(next(coming, choices[0]), None, clock.grain)
    if when.part:
        begins, ends = (timedelta(hours=hour) for hour in when.part)
        day = when.day or today + timedelta(now.hour >= when.part[1])
        return Stretch(day + begins, day + ends, "hour")
    assert when.day
    return Stretch(when.day, when.until, when.grain)
