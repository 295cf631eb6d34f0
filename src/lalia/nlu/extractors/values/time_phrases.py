"""The smallest phrases that say something about a time: a day, a clock time, a part of a day."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from lalia.nlu.extractors.values.moments import Clock, When, floor, recurrence, shift
from lalia.nlu.extractors.values.quantities import DURATION, read_duration
from lalia.nlu.extractors.values.time_zones import zone_at

_MONTHS = "january february march april may june july august september october november december"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY = (
    r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tues?|wed|thur?s?|fri|sat|sun)\b"
)
_YEAR = r"(?:(?:,? |-)(?P<year>(?:19|20)\d\d)\b)?"
_PARTS = {"morning": (0, 12), "afternoon": (12, 19), "evening": (18, 24), "night": (18, 24)}
_WHICH = r"(?P<which>this|next|last|(?:this )?coming)"
_STEPS = {"this": 0, "next": 1, "last": -1, "coming": 1, "this coming": 1}
# After a bare number, these show that it is a time and does not count something.
NOTHING_COUNTED = (
    r"(?=\s{0,3}(?:$|[^\w\s%$€£])|\s(?:at|on|in|to|and|or|for|from|until|till|with|please|then|but|is"
    r"|would|works|if|so|this|next|around|by|today|tomorrow|tonight|sharp|i|we|\w+day)\b)"
)
LINK = r"(?: ?[-–] ?| (?:to|until|till|through|and) )"  # between the ends of a range
_LOOK_BACK = 40  # characters
_YEARS_AHEAD = 20  # a year of two digits that would be later is of the century before

_NOTHING_COUNTED = re.compile(NOTHING_COUNTED)
_BEFORE_A_WEEKDAY = re.compile(r"(?:^|\b(?:by|until|from|till) |(?:day|mon|fri|sat)(?: to |-))$")
_AFTER_A_WEEKDAY = re.compile(
    r"\.?,? (?:\d{1,2}(?:st|nd|rd|th|:| ?[ap]m)|morning|afternoon|evening|night)"
    rf"|(?: to |-){_WEEKDAY}"
)
_BEFORE_A_MONTH = re.compile(
    rf"(?:^\W*|\b(?:from|between|since|until|till|by|before|after|of) |\b{_MONTH}{LINK})$"
)
_ALONE_OR_LINKED = re.compile(rf"[ .!?]{{0,9}}$|{LINK}{_MONTH}")
_WORD = re.compile(r"\s{0,3}\w")
_LATE_DAY_BEFORE = re.compile(r"\b(?:29|3\d)(?:st|nd|rd|th)?(?: of)? $")
_LATE_DAY_AFTER = re.compile(r" (?:29|3\d)(?!\d)")


def ending_at(pattern: re.Pattern[str], text: str, end: int) -> re.Match[str] | None:
    """Looks just a little way back: searching all the text for each phrase would be quadratic."""
    return pattern.search(text, max(0, end - _LOOK_BACK), end)


class PhraseReader:
    def __init__(self, now: datetime, is_month_first: bool) -> None:
        self._now, self._today, self._is_month_first = now, floor(now, "day"), is_month_first

    def read(self, text: str) -> list[When]:
        """In order. Of overlapping phrases, the first and longest is kept."""
        found = sorted(self._candidates(text), key=lambda when: (when.start, -when.end))
        kept: list[When] = []
        for when in found:
            if not kept or when.start >= kept[-1].end:
                kept.append(when)
        return kept

    def _candidates(self, text: str) -> Iterator[When]:
        for pattern, fill in _PHRASES:
            for match in pattern.finditer(text):
                with suppress(ValueError, OverflowError):  # 30 February, or a million years on
                    fill(self, match, when := When(*match.span()))
                    yield when

    def _named_day(self, match: re.Match[str], when: When) -> None:
        days = {"after": 2, "before": -2, "yesterday": -1, "last": -1, "tom": 1, "tmr": 1}
        when.day = self._today + timedelta(
            next((n for word, n in days.items() if word in match[0]), 0)
        )
        when.part = next((hours for name, hours in _PARTS.items() if name in match[0]), None)

    def _right_now(self, match: re.Match[str], when: When) -> None:
        when.day, when.grain = floor(self._now, "second"), "second"

    def _weekday(self, match: re.Match[str], when: When) -> None:
        text, (start, end) = match.string, match.span()
        if match["weekday"] in ("sat", "sun", "wed", "mon") and not match["which"]:
            is_led = match[0].startswith("on ") or ending_at(_BEFORE_A_WEEKDAY, text, start)
            is_followed = _AFTER_A_WEEKDAY.match(text, end)
            if not is_followed and not (is_led and _NOTHING_COUNTED.match(text, end)):
                raise ValueError("more likely another word, as in 'I sat'")
        weekday = _WEEKDAYS.index(match["weekday"][:3])
        ahead = (weekday - self._today.weekday() - 1) % 7 + 1
        if match["which"] == "next":  # that day of next week
            ahead = 7 + weekday - self._today.weekday()
        elif match["which"] == "last":
            ahead = -((self._today.weekday() - weekday - 1) % 7 + 1)
        when.day, when.repeats = self._today + timedelta(ahead), None if match["which"] else "week"

    def _nth_of_month(self, match: re.Match[str], when: When) -> None:
        """As in "the first Monday of April" and "the last day of the month"."""
        if match["month"]:
            month = self._named_month(match["month"], match["year"], None)
        else:
            month = shift(floor(self._now, "month"), _STEPS.get(match["which"], 0), "month")
        days = [month + timedelta(n) for n in range((shift(month, 1, "month") - month).days)]
        if match["weekday"]:
            days = [day for day in days if _WEEKDAYS[day.weekday()] == match["weekday"][:3]]
        if (nth := int(match["nth"] or len(days))) > len(days):
            raise ValueError("no such day")
        when.day = days[nth - 1]

    def _date(self, match: re.Match[str], when: When) -> None:
        parts = match.groupdict()
        is_bare = not (parts.get("suffix") or parts.get("year") or match[0].startswith("on "))
        is_a_word_too = parts.get("month") in ("may", "march", "mar")
        if is_bare and is_a_word_too and not _NOTHING_COUNTED.match(match.string, match.end()):
            raise ValueError("more likely a verb, as in 'may 5 people come'")
        month = _month_number(parts["month"]) if parts.get("month") else None
        year = int(parts["year"]) if parts.get("year") else None
        self._set_day(when, year, month, int(parts["day"]))
        if when.day and when.repeats and (which := parts.get("which")):
            way = -1 if which == "last" else 1
            when.day = recurrence(when.day, when.repeats, self._today + timedelta(way), way)
            when.repeats = None

    def _numeric_date(self, match: re.Match[str], when: When) -> None:
        first, second, third = (int(n) if n else None for n in match.group("a", "b", "c"))
        assert first is not None and second is not None
        year: int | None
        if first > 31 and third:
            year, month, day = first, second, third
        else:
            is_month_first = (self._is_month_first and first <= 12) or second > 12
            month, day = (first, second) if is_month_first else (second, first)
            latest = self._now.year + _YEARS_AHEAD
            year = third if third is None or third >= 100 else latest - (latest - third) % 100
        self._set_day(when, year, month, day)

    def _set_day(self, when: When, year: int | None, month: int | None, day: int) -> None:
        """What is not given is the soonest that has this day."""
        when.day = datetime(2000 if year is None else year, 1 if month is None else month, day)
        if year is None:
            when.repeats = "year" if month else "month"
            when.day = recurrence(when.day, when.repeats, self._today, 1)

    def _month(self, match: re.Match[str], when: When) -> None:
        text, (start, end) = match.string, match.span()
        name, lead, year = match.group("month", "lead", "year")
        is_clear = len(name) > 3 and name not in ("march", "august")
        before = ending_at(_BEFORE_A_MONTH, text, start)
        is_led = before and (_NOTHING_COUNTED if before[0].strip() else _ALONE_OR_LINKED).match(
            text, end
        )
        if not (is_clear or lead or year or is_led):
            raise ValueError("more likely another word, as in 'may I'")
        if name == "may" and lead in _STEPS and not year and _WORD.match(text, end):
            raise ValueError("more likely a verb, as in 'this may help'")
        if ending_at(_LATE_DAY_BEFORE, text, start) or _LATE_DAY_AFTER.match(text, end):
            raise ValueError("part of a date, which may not exist")
        when.day, when.grain = self._named_month(name, year, lead), "month"
        when.repeats = None if year or lead in _STEPS else "year"

    def _named_month(self, name: str, year: str | None, which: str | None) -> datetime:
        month, now = _month_number(name), self._now
        years_on = {"last": -(month >= now.month), "next": month <= now.month}
        return datetime(
            int(year or now.year + years_on.get(which or "", month < now.month)), month, 1
        )

    def _year(self, match: re.Match[str], when: When) -> None:
        when.day, when.grain = datetime(int(match["year"]), 1, 1), "year"

    def _period(self, match: re.Match[str], when: When) -> None:
        steps, unit = _STEPS.get(match["which"], 0), match["unit"]
        if unit == "weekend":  # from Friday evening
            monday = shift(floor(self._now, "week"), steps * ("coming" not in match[0]), "week")
            when.day, when.until = monday + timedelta(4, hours=18), monday + timedelta(7)
            when.grain = "hour"
        else:
            when.day, when.grain = shift(floor(self._now, unit), steps, unit), unit

    def _recent(self, match: re.Match[str], when: When) -> None:
        count, unit = read_duration(match["duration"])
        if not count:
            raise ValueError("no time at all")
        present, when.grain = floor(self._now, unit), unit
        when.day = shift(present, 1 if match["which"] == "next" else -count, unit)
        when.until = shift(when.day, count, unit)

    def _offset(self, match: re.Match[str], when: When) -> None:
        count, unit = read_duration(match["duration"])
        finer = {"year": "month", "month": "day", "week": "day", "day": "hour", "hour": "minute"}
        when.grain = finer.get(unit, "second")
        when.day = floor(shift(self._now, -count if "ago" in match[0] else count, unit), when.grain)

    def _clock(self, match: re.Match[str], when: When) -> None:
        parts = match.groupdict()
        hour, minute = int(parts["hour"]), int(parts.get("minute") or 0)
        half_day = (parts.get("half") or "")[:1]
        if hour > (12 if half_day else 24) or minute > 59:
            raise ValueError("no such time")
        is_known = bool(half_day) or not 1 <= hour <= 12 or parts["hour"].startswith("0")
        if half_day:
            hour = hour % 12 + 12 * (half_day == "p")
        if amount := parts.get("amount"):
            minutes = int(amount) if amount.isdigit() else 30 if amount == "half" else 15
            hour, minute = divmod(hour * 60 + (-minutes if parts["way"] == "to" else minutes), 60)
            hour %= 24
        second = parts.get("second")
        grain = "second" if second else "minute" if amount or parts.get("minute") else "hour"
        _set_clock(when, Clock(hour, 60 * minute + int(second or 0), grain, is_known), match.string)

    def _noon(self, match: re.Match[str], when: When) -> None:
        _set_clock(when, Clock(24 if "midnight" in match[0] else 12), match.string)

    def _part(self, match: re.Match[str], when: When) -> None:
        when.part = _PARTS[match["part"]]


def _set_clock(when: When, clock: Clock, text: str) -> None:
    """With the time zone that follows it, if one does."""
    is_iso = text[when.start - 1 : when.start] == "t"
    if named := zone_at(text, when.end, is_iso):
        clock, when.end = clock._replace(zone=named[0]), named[1]
    when.clock = clock._replace(is_half_day_known=True) if is_iso else clock


def _month_number(name: str) -> int:
    return next(n for n, month in enumerate(_MONTHS.split(), 1) if month.startswith(name[:3]))


_AT = r"(?:(?:at|around|about|@) )?"
_HALF = r"(?: ?(?P<half>[ap]\.m\.?|[ap] ?m\b))"
_SECOND = r"(?::(?P<second>[0-5]\d)(?:\.\d{1,9})?)?"
_PART = "|".join(_PARTS)
_DAY = r"(?P<day>\d\d?)(?P<suffix>st|nd|rd|th)?"
_Fill = Callable[[PhraseReader, re.Match[str], When], None]
_GRAMMAR: list[tuple[str, _Fill]] = [
    (r"(?:the )?day (?:after tomorrow|before yesterday)\b", PhraseReader._named_day),
    (
        rf"(?:today|tonight|tomm?orr?ow|tmrw?|yesterday|last night|this (?:{_PART}))\b",
        PhraseReader._named_day,
    ),
    (r"(?:right |just )?now\b", PhraseReader._right_now),
    (rf"(?:on )?(?:{_WHICH} )?{_WEEKDAY}", PhraseReader._weekday),
    (
        rf"(?:on )?(?:the )?(?:(?P<nth>[1-5])(?:st|nd|rd|th)|last) (?:day|{_WEEKDAY}) (?:of|in) "
        rf"(?:(?:the|{_WHICH}) month\b|{_MONTH}{_YEAR})",
        PhraseReader._nth_of_month,
    ),
    (
        rf"(?:on )?(?:{_WHICH} )?{_MONTH}\.? (?:the )?{_DAY}\b(?!:| ?[ap]m\b){_YEAR}",
        PhraseReader._date,
    ),
    (rf"(?:on )?(?:the )?{_DAY}(?: of | |-)?{_MONTH}{_YEAR}", PhraseReader._date),
    (
        r"(?:on )?the (?P<day>\d\d?)(?P<suffix>st|nd|rd|th)(?! \w+day)"
        rf"(?:{NOTHING_COUNTED}|(?= of (?:this|next|last) month))",
        PhraseReader._date,
    ),
    (
        r"(?:on )?(?P<a>\d{4}|\d\d?)([/.-])(?P<b>\d\d?)\2(?P<c>\d{4}|\d\d)(?:\b|(?=t\d))(?![.-]\d)",
        PhraseReader._numeric_date,
    ),
    (
        rf"(?:on )?(?P<a>\d\d?)/(?P<b>\d\d?)(?P<c>)(?![\d/]){NOTHING_COUNTED}",
        PhraseReader._numeric_date,
    ),
    (rf"(?:(?P<lead>in|during|this|next|last) )?{_MONTH}{_YEAR}", PhraseReader._month),
    (
        r"(?:in |(?<=since |until |after )|(?<=before ))"
        rf"(?P<year>(?:19|20)\d\d){NOTHING_COUNTED}",
        PhraseReader._year,
    ),
    (
        rf"(?:{_WHICH}|(?:on|at|over) the(?= weekend)) (?P<unit>weekend|week|month|year)\b",
        PhraseReader._period,
    ),
    (rf"(?:the )?(?P<which>next|last|past) (?P<duration>{DURATION})", PhraseReader._recent),
    (rf"in (?P<duration>{DURATION})(?: from (?:now|today)\b)?", PhraseReader._offset),
    (rf"(?P<duration>{DURATION}) (?:ago|from now|from today)\b", PhraseReader._offset),
    (rf"{_AT}(?P<hour>\d\d?)(?:[:. ](?P<minute>\d\d))?{_HALF}", PhraseReader._clock),
    (rf"{_AT}(?P<hour>\d\d?):(?P<minute>\d\d){_SECOND}(?![\d:]){_HALF}?", PhraseReader._clock),
    (r"at (?P<hour>\d\d?)h(?P<minute>\d\d)?\b", PhraseReader._clock),
    (
        rf"at (?P<amount>10|20|25) (?P<way>to) (?P<hour>\d\d?)(?![.:]\d){NOTHING_COUNTED}",
        PhraseReader._clock,
    ),
    (rf"{_AT}(?P<hour>\d\d?) o'? ?clock\b{_HALF}?", PhraseReader._clock),
    (
        rf"at (?P<hour>\d\d?)(?:[. ](?P<minute>[0-5]\d))?(?![.,:]\d){NOTHING_COUNTED}",
        PhraseReader._clock,
    ),
    (rf"(?P<hour>\d\d?)(?= (?:in the (?:{_PART})|at night|tonight)\b)", PhraseReader._clock),
    (
        rf"{_AT}(?:a )?(?P<amount>half|quarter|[1-2]?\d(?= past| minutes))"
        r"(?: minutes)? (?P<way>past|to) "
        rf"(?P<hour>\d\d?)(?!\d){_HALF}?",
        PhraseReader._clock,
    ),
    (rf"{_AT}(?:12 )?(?:noon|midday|midnight)\b", PhraseReader._noon),
    (rf"(?:in the |at )?(?P<part>{_PART})\b", PhraseReader._part),
]
_EDGE = r"(?:(?<![\w/:.@$€£])|(?<=-\d\dt))"
_PHRASES = [(re.compile(_EDGE + pattern), fill) for pattern, fill in _GRAMMAR]
