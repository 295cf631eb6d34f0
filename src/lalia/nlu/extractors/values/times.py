"""Joins time phrases, such as "next Friday" and "at 7pm", into Duckling's times and intervals."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from lalia.events import Json
from lalia.nlu.extractors.duckling import Found
from lalia.nlu.extractors.values.moments import Stretch, When, floor, recurrence, resolve, shift
from lalia.nlu.extractors.values.quantities import DURATION, SECONDS, read_duration
from lalia.nlu.extractors.values.time_phrases import PhraseReader, ending_at
from lalia.nlu.extractors.values.time_ranges import range_ends, resolve_range

_JOINER = re.compile(r",? (?:of |on |at |for |by )?|t")  # the last as in 2026-04-05T14:30
_LEAD = re.compile(r"\b(?P<word>from|before|after|since|until|till) $")
_DISTANCE = re.compile(rf"(?P<is_length>for )?(?<![\w.]){DURATION} $")


@dataclass
class _Mention:
    """One time, one with a word such as "after" before it, or a range."""

    start: int
    first: When
    last: When | None = None
    word: str | None = None
    distance: tuple[int, str] | None = None  # as in "2 days before Friday"

    @property
    def end(self) -> int:
        return (self.last or self.first).end


def times(text: str, now: datetime, is_month_first: bool) -> Iterator[Found]:
    """`now` is in the machine's own zone if it names none."""
    phrases = PhraseReader(now.replace(tzinfo=None), is_month_first).read(text)
    for mention in _with_their_days(_mentions(_joined(phrases, text), text), text):
        # The calendar ends in 9999, and on Windows local time begins in 1970.
        with suppress(OverflowError, ValueError, OSError):
            value = _value(mention, now)
            yield Found("time", mention.start, mention.end, {"values": [value], **value})


def _joined(phrases: list[When], text: str) -> list[When]:
    joined: list[When] = []
    for phrase in phrases:
        is_adjacent = joined and _JOINER.fullmatch(text, joined[-1].end, phrase.start)
        if is_adjacent and (both := _merge(joined[-1], phrase)):
            joined[-1] = both
        else:
            joined.append(phrase)
    return joined


def _merge(one: When, other: When) -> When | None:
    if (one.clock and other.clock) or (one.part and other.part) or one.until or other.until:
        return None
    clock, part = one.clock or other.clock, one.part or other.part
    dated = one if one.day else other
    if one.day and other.day:
        if not (narrowed := _narrowed(one, other) or _narrowed(other, one)):
            return None
        dated = narrowed
    if dated.day and (clock or part):
        if dated.grain not in ("day", "hour"):
            return None
        dated = replace(dated, day=floor(dated.day, "day"), grain="day")
    return replace(dated, start=one.start, end=other.end, clock=clock, part=part)


def _narrowed(vague: When, other: When) -> When | None:
    """As in "Friday next week", "May 5 last year" and "Friday the 13th"."""
    assert vague.day and other.day
    with suppress(OverflowError, ValueError):
        if vague.repeats == other.grain:
            day = recurrence(vague.day, other.grain, other.day, 1)
            is_within = day < shift(other.day, 1, other.grain)
            return replace(vague, day=day, repeats=other.repeats) if is_within else None
        if vague.repeats == "week" and other.grain == "day" and other.repeats != "week":
            day = other.day
            while other.repeats == "month" and day.weekday() != vague.day.weekday():
                day = recurrence(day, "month", day + timedelta(1), 1)
            return replace(other, day=day)
    return None


def _mentions(phrases: list[When], text: str) -> Iterator[_Mention]:
    reached = 0
    for when, following in zip(phrases, [*phrases[1:], None], strict=False):
        if when.start < reached:  # it closed a range
            continue
        ends = None
        with suppress(OverflowError, ValueError):  # past the calendar's end
            ends = range_ends(when, following, text)
        if ends:
            reached = ends[1].end
            yield _Mention(ends[0].start, *ends)
        elif led := _led(when, text):
            yield led
        elif when.day or when.clock or text.startswith(("in ", "at "), when.start):
            yield _Mention(when.start, when)  # but not the "morning" of "good morning"


def _led(when: When, text: str) -> _Mention | None:
    if not (lead := ending_at(_LEAD, text, when.start)):
        return None
    word, distance = lead["word"], ending_at(_DISTANCE, text, lead.start())
    if distance and not distance["is_length"] and word in ("from", "after", "before"):
        count, unit = read_duration(distance[0])
        if when.clock or SECONDS[unit] >= SECONDS["day"]:
            count *= -1 if word == "before" else 1
            return _Mention(distance.start(), when, distance=(count, unit))
    return None if word == "from" else _Mention(lead.start(), when, word=word)


def _with_their_days(mentions: Iterator[_Mention], text: str) -> list[_Mention]:
    """In "Friday from 2pm to 4pm" and "tomorrow after 5pm", the hours are that day's."""
    kept: list[_Mention] = []
    for mention in mentions:
        day = kept[-1] if kept and mention.first.clock and not mention.first.day else None
        is_plain = day and not (day.last or day.word or day.distance)
        is_adjacent = day and is_plain and _JOINER.fullmatch(text, day.end, mention.start)
        if day and is_adjacent and (first := _merge(day.first, mention.first)):
            kept[-1] = replace(mention, start=day.start, first=first)
        else:
            kept.append(mention)
    return kept


def _value(mention: _Mention, now: datetime) -> Json:
    first, last, word = mention.first, mention.last, mention.word
    named = (end.clock.zone for end in (first, last) if end and end.clock and end.clock.zone)
    if zone := next(named, None):
        now = now.astimezone(zone)
    begins, ends, grain = _stretch(mention, now.replace(tzinfo=None))
    if word:
        side = "from" if word in ("after", "since") else "to"
        limit = ends if ends and word == "after" else begins
        return {side: _stamp(limit, grain, now.tzinfo), "type": "interval"}
    stamp = _stamp(begins, grain, now.tzinfo)
    if ends:
        return {"from": stamp, "to": _stamp(ends, grain, now.tzinfo), "type": "interval"}
    return stamp | {"type": "value"}


def _stretch(mention: _Mention, now: datetime) -> Stretch:
    when = mention.first
    if mention.last:
        return resolve_range(when, mention.last, now)
    begins, ends, grain = resolve(when, now)
    if mention.distance:
        count, unit = mention.distance
        finest = min(grain, unit, key=SECONDS.__getitem__)
        return Stretch(shift(begins, count, unit), ends and shift(ends, count, unit), finest)
    if mention.word == "since" and (repeats := when.repeats if when.day else "day"):
        is_either_half = not when.day and when.clock and not when.clock.is_half_day_known
        halves = (0, 12) if is_either_half and not when.part else (0,)
        begins = max(recurrence(shift(begins, n, "hour"), repeats, now, -1) for n in halves)
    return Stretch(begins, ends, grain)


def _stamp(moment: datetime, grain: str, zone: tzinfo | None) -> Json:
    aware = moment.replace(tzinfo=zone) if zone else moment.astimezone()
    return {"value": aware.isoformat(timespec="milliseconds"), "grain": grain}
