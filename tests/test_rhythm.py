"""Cron, intervals, times, zones and numbers, as plain values."""

from datetime import datetime
from decimal import Decimal
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from automaton.clock import iso, zone_named
from automaton.errors import AutomatonError
from automaton.heartbeat.changes import difference
from automaton.heartbeat.target import number_in
from automaton.rhythm import Rhythm

NEW_YORK = "America/New_York"


def at(text, zone=NEW_YORK, fold=0):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone), fold=fold).timestamp()


def upcoming(text, start, count=3):
    slots = Rhythm.parse(text, NEW_YORK, start).slots(start)
    return [iso(slot, NEW_YORK)[5:].replace(":00-", "-") for slot in islice(slots, count)]


@pytest.mark.parametrize(
    ("text", "start", "expected"),
    [
        ("0 8 * * MON-FRI", "2027-01-08 08:00", ["01-11T08:00-05:00", "01-12T08:00-05:00"]),
        ("0 9 * * 0", "2027-01-04 00:00", ["01-10T09:00-05:00"]),
        ("0 9 * * 7", "2027-01-04 00:00", ["01-10T09:00-05:00"]),
        ("0 9 13 * fri", "2027-01-09 00:00", ["01-13T09:00-05:00", "01-15T09:00-05:00"]),
        ("30 2 * * *", "2027-03-13 12:00", ["03-14T03:00-04:00", "03-15T02:30-04:00"]),
        ("30 1 * * *", "2027-11-06 12:00", ["11-07T01:30-04:00", "11-08T01:30-05:00"]),
        ("0 * * * *", "2027-11-07 00:30", ["11-07T01:00-04:00", "11-07T01:00-05:00"]),
        ("0 9 * * sat-sun", "2027-01-04 00:00", ["01-09T09:00-05:00", "01-10T09:00-05:00"]),
        (" @Daily ", "2027-01-04 00:00", ["01-05T00:00-05:00"]),
        ("every 1h30m", "2027-01-04 00:00", ["01-04T01:30-05:00", "01-04T03:00-05:00"]),
        ("at 9:05", "2027-01-04 10:00", ["01-05T09:05-05:00"]),
        ("at 2027-02-01 9:05", "2027-01-04 10:00", ["02-01T09:05-05:00"]),
        ("at 2027-02-01T12:00Z", "2027-01-04 10:00", ["02-01T07:00-05:00"]),
        ("in 2 hours", "2027-01-04 10:00", ["01-04T12:00-05:00"]),
    ],
)
def test_it_means_what_it_means_everywhere(text, start, expected):
    assert upcoming(text, at(start), len(expected)) == expected


def test_the_repeated_hour_does_not_bring_a_slot_back():
    assert upcoming("30 1 * * *", at("2027-11-07 01:15", fold=1), 1) == ["11-08T01:30-05:00"]


@given(st.floats(1.7e9, 1.9e9), st.sampled_from(["every 1s", "every 7m", "*/7 1-3 * * *"]))
def test_the_slot_after_a_slot_is_a_later_one(now, text):
    rhythm = Rhythm.parse(text, NEW_YORK, 1.6e9 + 0.1)
    first, second = islice(rhythm.slots(now), 2)
    assert now < first < second == rhythm.after(first)


@pytest.mark.parametrize(
    "text",
    [
        *("0 8 * *", "0 0 8 * * *", "61 * * * *", "0 8 30 2 *", "daily", "", "*/0 * * * *"),
        *("*/90 * * * *", "every 1M", "every day at 8"),
        *("every 5", "every 0s", "every -5m", "at 01/02/2030 09:00", "at 2030-01-31", "at 25:00"),
    ],
)
def test_what_is_malformed_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="such as"):
        Rhythm.parse(text, "UTC", 1.8e9)


def test_a_time_that_has_passed_is_refused():
    with pytest.raises(ValueError, match="has passed"):
        Rhythm.parse("at 2020-01-01 09:00", "UTC", 1.8e9)


def test_a_zone_is_known_by_its_name_in_any_case_and_never_guessed():
    assert zone_named(" america/new york") == NEW_YORK
    for typed, example in (("Olso", "New_York"), ("oslo", "Oslo"), ("EST", "New"), ("../x", "New")):
        with pytest.raises(ValueError, match=f"such as .*{example}"):
            zone_named(typed)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        *(("$64,250", "64250"), ("Price: $1,234.50.", "1234.5"), ("1.234,50 €", "1234.5")),
        *(("12,5 %", "12.5"), ("1\u202f234", "1234"), ("−$3.5", "-3.5"), ("0,125", "0.125")),
        *(("1.5e-07", "0.00000015"), ("1,00,000", "100000"), ("CHF 1'250.-", "1250"), (".5", ".5")),
        *(("Rs.500", "500"), ("Price - $50", "50"), ("–5 °C", "-5"), ("3 m deep", "3")),
    ],
)
def test_a_number_is_read_as_pages_write_it(text, number):
    assert number_in(text) == Decimal(number)


@pytest.mark.parametrize(
    "text",
    ["", "sold out", "$5, was $9", "$1.2M", "3 Million", "1.2.3", "$1.2m", "900G", "1,2 Mio."],
)
def test_anything_but_one_plain_number_is_refused(text):
    with pytest.raises(AutomatonError, match="not one plain number"):
        number_in(text)


BIKES = "Red\n{}\nBlue\n{}\nGreen\n{}"
LINKED = "[Widget](https://a.example/w_(1)?t={1}){0}[Buy](https://a.example/b)"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (BIKES.format(*"xxx"), BIKES.format(*"oxx"), "  Red\n- x\n+ o"),
        ('{"a": 1, "b": [2]}', '{"b": [2], "a": 1}', ""),
        (
            '[{"up": 1, "id": "db"}]',
            '[{"id": "db", "up": 0}]',
            '- $[] = {"id": "db", "up": 1}\n+ $[] = {"id": "db", "up": 0}',
        ),
        (LINKED.format("$19. Now", 1), LINKED.format("$19. Now", "2" * 500), ""),
        ("a\nb", " a\n\nb ", ""),
    ],
)
def test_a_difference_names_what_changed(old, new, expected):
    assert difference(old, new, is_page=True) == expected


@given(
    *[
        st.lists(
            st.sampled_from(
                ["In stock", "Sold out", "Red", LINKED.format("$19", 0), LINKED.format("$29", 0)]
            )
        )
    ]
    * 2
)
def test_no_readable_change_is_missed(old, new):
    assert bool(difference("\n".join(old), "\n".join(new), is_page=True)) is (old != new)
