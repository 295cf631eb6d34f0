from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.projects import examples, parser

from lalia.nlu.extractors.values.extractor import ValueOptions, find_values

NOW = datetime(2026, 3, 18, 10, 30, tzinfo=ZoneInfo("Europe/Berlin"))  # a Wednesday


def found(text, **options):
    return [
        (f.dim, text[f.start : f.end], f.value)
        for f in find_values(text, ValueOptions(**options), NOW)
    ]


def brief(value):
    if value["type"] == "interval":
        return tuple(
            brief(value[end] | {"type": ""})[0] if end in value else None for end in ("from", "to")
        )
    return value["value"][:16], value["grain"]


TIMES = {
    "tomorrow at 5pm": ("2026-03-19T17:00", "hour"),
    "next Friday at 7:30 pm": ("2026-03-27T19:30", "minute"),
    "on Wednesday": ("2026-03-25T00:00", "day"),
    "last tuesday": ("2026-03-17T00:00", "day"),
    "friday next week": ("2026-03-27T00:00", "day"),
    "on sat at 10am": ("2026-03-21T10:00", "hour"),
    "the day after tomorrow": ("2026-03-20T00:00", "day"),
    "May 5th": ("2026-05-05T00:00", "day"),
    "the third of February": ("2027-02-03T00:00", "day"),
    "29 February": ("2028-02-29T00:00", "day"),
    "3/4/2027": ("2027-03-04T00:00", "day"),
    "2027-02-15": ("2027-02-15T00:00", "day"),
    "on the 15th": ("2026-04-15T00:00", "day"),
    "in May": ("2026-05-01T00:00", "month"),
    "next week": ("2026-03-23T00:00", "week"),
    "in two hours": ("2026-03-18T12:30", "minute"),
    "in 100 days from now": ("2026-06-26T10:00", "hour"),
    "at 3:01 p m": ("2026-03-18T15:01", "minute"),
    "2 weeks ago": ("2026-03-04T00:00", "day"),
    "at 5": ("2026-03-18T17:00", "hour"),
    "tomorrow at 3": ("2026-03-19T15:00", "hour"),
    "9am": ("2026-03-19T09:00", "hour"),
    "tonight at eight": ("2026-03-18T20:00", "hour"),
    "half past six": ("2026-03-18T18:30", "minute"),
    "quarter to 9 pm": ("2026-03-18T20:45", "minute"),
    "tomorrow morning": ("2026-03-19T00:00", "2026-03-19T12:00"),
    "this weekend": ("2026-03-20T18:00", "2026-03-23T00:00"),
    "from 3 to 5pm": ("2026-03-18T15:00", "2026-03-18T18:00"),
    "between 9am and 11am tomorrow": ("2026-03-19T09:00", "2026-03-19T12:00"),
    "from May 3 to May 7": ("2026-05-03T00:00", "2026-05-08T00:00"),
    "from March 10 to March 20": ("2026-03-10T00:00", "2026-03-21T00:00"),
    "before 6pm": (None, "2026-03-18T18:00"),
    "since Monday": ("2026-03-16T00:00", None),
    "12am tomorrow": ("2026-03-19T00:00", "hour"),
    "Friday at midnight": ("2026-03-21T00:00", "hour"),
    "Friday night at 1am": ("2026-03-21T01:00", "hour"),
    "at ten to five": ("2026-03-18T16:50", "minute"),
    "at 17h30": ("2026-03-18T17:30", "minute"),
    "2026-04-05T14:30": ("2026-04-05T14:30", "minute"),
    "5-Apr-2026": ("2026-04-05T00:00", "day"),
    "May\u00a0 5": ("2026-05-05T00:00", "day"),
    "6/12/85": ("1985-06-12T00:00", "day"),
    "the 1st of next month": ("2026-04-01T00:00", "day"),
    "the first Monday of April": ("2026-04-06T00:00", "day"),
    "last Friday of the month": ("2026-03-27T00:00", "day"),
    "the last day of February 2028": ("2028-02-29T00:00", "day"),
    "Friday the 13th": ("2026-11-13T00:00", "day"),
    "March 3rd last year": ("2025-03-03T00:00", "day"),
    "May 5 next year": ("2027-05-05T00:00", "day"),
    "last March 3rd": ("2026-03-03T00:00", "day"),
    "a week from Friday": ("2026-03-27T00:00", "day"),
    "3 days before May 5": ("2026-05-02T00:00", "day"),
    "Friday from 2pm to 4pm": ("2026-03-20T14:00", "2026-03-20T17:00"),
    "tomorrow 3-5pm": ("2026-03-19T15:00", "2026-03-19T18:00"),
    "tomorrow between 3 and 5": ("2026-03-19T15:00", "2026-03-19T18:00"),
    "from 7 to 9 tonight": ("2026-03-18T19:00", "2026-03-18T22:00"),
    "from 10 to 2am on Friday": ("2026-03-20T22:00", "2026-03-21T03:00"),
    "May 3-7": ("2026-05-03T00:00", "2026-05-08T00:00"),
    "from May 3 to the 7th": ("2026-05-03T00:00", "2026-05-08T00:00"),
    "from the 3rd to the 7th of May": ("2026-05-03T00:00", "2026-05-08T00:00"),
    "from the 28th to 3rd": ("2026-03-28T00:00", "2026-04-04T00:00"),
    "from May 3 to May 7 2027": ("2027-05-03T00:00", "2027-05-08T00:00"),
    "from December 28 to January 3": ("2026-12-28T00:00", "2027-01-04T00:00"),
    "from January to March": ("2026-01-01T00:00", "2026-04-01T00:00"),
    "Monday to Friday": ("2026-03-23T00:00", "2026-03-28T00:00"),
    "tomorrow after 5pm": ("2026-03-19T17:00", None),
    "since March 3": ("2026-03-03T00:00", None),
    "since January": ("2026-01-01T00:00", None),
    "since 9:30": ("2026-03-18T09:30", None),
    "since 2019": ("2019-01-01T00:00", None),
}


@pytest.mark.parametrize("phrase", TIMES)
def test_times(phrase):
    ((dimension, text, value),) = found(f"OK, {phrase}, please")
    assert (dimension, text, brief(value)) == ("time", phrase, TIMES[phrase])


@pytest.mark.parametrize(
    "text",
    [
        "May I book a table",
        "I sat down",
        "this may help",
        "may 5 people come",
        "we march on in the sun",
        "good morning",
        "look at 3 rooms",
        "31 February",
        "add 1/2 cup",
        "the second option",
        "in 999999999999 years",
        "the last 0 days",
        "I want to march",
    ],
)
def test_what_is_not_a_time(text):
    assert found(text, dimensions=["time"]) == []


@pytest.mark.parametrize(
    ("text", "dimension", "expected"),
    [
        ("three hundred and five", "number", {"value": 305}),
        ("-3.5", "number", {"value": -3.5}),
        ("1.5 million", "number", {"value": 1_500_000}),
        ("a couple of", "number", {"value": 2}),
        ("twenty-first", "ordinal", {"value": 21}),
        ("$20.50", "amount-of-money", {"value": 20.5, "unit": "$"}),
        ("twenty dollars and 50 cents", "amount-of-money", {"value": 20.5, "unit": "$"}),
        ("1,500 euros", "amount-of-money", {"value": 1500, "unit": "EUR"}),
        ("an hour and a half", "duration", {"value": 90, "unit": "minute", "minute": 90}),
        ("2 days", "duration", {"normalized": {"value": 172_800, "unit": "second"}}),
        ("two and a half million", "number", {"value": 2500000}),
        ("two dozen", "number", {"value": 24}),
        ("half a dozen", "number", {"value": 6}),
        ("12345678901234567", "number", {"value": 12345678901234567}),
        ("1 000 000", "number", {"value": 1000000}),
        ("1,00,000", "number", {"value": 100000}),
        ("1 1/2", "number", {"value": 1.5}),
        ("$1.5m", "amount-of-money", {"value": 1500000, "unit": "$"}),
        ("half a million dollars", "amount-of-money", {"value": 500000, "unit": "$"}),
        ("two and a half dollars", "amount-of-money", {"value": 2.5, "unit": "$"}),
        ("twelve dollars fifty", "amount-of-money", {"value": 12.5, "unit": "$"}),
        ("$.50", "amount-of-money", {"value": 0.5, "unit": "$"}),
        ("-$20", "amount-of-money", {"value": -20, "unit": "$"}),
        ("C$20", "amount-of-money", {"value": 20, "unit": "CAD"}),
        ("€ 19,99", "amount-of-money", {"value": 19.99, "unit": "EUR"}),
        ("1.234,56 €", "amount-of-money", {"value": 1234.56, "unit": "EUR"}),
        ("20.000 €", "amount-of-money", {"value": 20000, "unit": "EUR"}),
        ("1h 30m", "duration", {"value": 90, "unit": "minute"}),
        ("1 1/2 hours", "duration", {"value": 90, "unit": "minute"}),
        ("three quarters of an hour", "duration", {"value": 45, "unit": "minute"}),
        ("Ada.7@example.org", "email", {"value": "Ada.7@example.org"}),
        ("+44 20 7946 0958", "phone-number", {"value": "(+44) 2079460958"}),
        ("(415) 555-0134", "phone-number", {"value": "4155550134"}),
        ("https://example.com/a?b=1", "url", {"domain": "example.com"}),
    ],
)
def test_other_dimensions(text, dimension, expected):
    ((found_dimension, found_text, value),) = found(f"it is {text}.")
    assert (found_dimension, found_text) == (dimension, text)
    assert value.items() >= expected.items()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("move it from May 7 to May 3", ["May 7", "May 3"]),
        ("from tomorrow to today", ["tomorrow", "today"]),
        ("for 2 hours from 3pm", ["2 hours", "3pm"]),
        ("May 3 and May 7", ["May 3", "May 7"]),
        ("Friday - 2 people", ["Friday", "2"]),
        ("the third Friday", ["third", "Friday"]),
        ("sizes 3,5", ["3", "5"]),
        ("5m away", ["5"]),
    ],
)
def test_what_is_not_joined(text, parts):
    assert [part for _, part, _ in found(text)] == parts


@pytest.mark.parametrize(
    ("text", "stamp"),
    [
        ("3pm EST", "2026-03-18T15:00:00.000-05:00"),
        ("3pm ET", "2026-03-18T15:00:00.000-04:00"),
        ("December 1 at 9am PT", "2026-12-01T09:00:00.000-08:00"),
        ("10am UTC", "2026-03-18T10:00:00.000+00:00"),  # still to come there
        ("3pm GMT+5:30 tomorrow", "2026-03-19T15:00:00.000+05:30"),
        ("2026-04-05T02:30:15Z", "2026-04-05T02:30:15.000+00:00"),
        ("2026-04-05T14:30:00.000-07:00", "2026-04-05T14:30:00.000-07:00"),
    ],
)
def test_a_time_keeps_the_zone_that_it_names(text, stamp):
    assert [(part, value["value"]) for _, part, value in found(text)] == [(text, stamp)]


def test_times_at_the_end_of_the_calendar():
    text = "9999-12-31 at 11pm to 2am, 9999-12-31 to 3rd, or tomorrow"
    assert found(text)[-1][1] == "tomorrow"
    ((_, _, value),) = found("9000-01-01 to monday")
    assert value["to"]["value"][:10] == "9000-01-07"


def test_the_locale_and_zone_count():
    ((_, _, value),) = found("3/4/2027", locale="en_GB")
    assert value["value"] == "2027-04-03T00:00:00.000+02:00"


WORDS = "at on the from to in next last may sat 5 31 12 0 pm : / - , half past year week ago $ k one night İ ٣"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8), st.sampled_from([" ", ""]))
def test_any_text_gives_spans_within_it(words, space):
    text = space.join(words)
    assert all(0 <= f.start < f.end <= len(text) for f in find_values(text, ValueOptions(), NOW))


async def test_entities_have_ducklings_shape(tmp_path):
    config = "pipeline: [{name: ValueExtractor, dimensions: [number], timezone: UTC}]"
    result = await parser(tmp_path, config=config, nlu=examples(a=["x"]))("two at a@b.org")
    assert result["entities"] == [
        {
            "start": 0,
            "end": 3,
            "text": "two",
            "value": 2,
            "confidence": 1.0,
            "additional_info": {"value": 2, "type": "value"},
            "entity": "number",
            "extractor": "ValueExtractor",
        }
    ]
