"""Whatever text they are given, the parsers answer or raise InvalidArgument, and their answers are right."""

import contextlib
import json
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statewell import InvalidArgument
from statewell._contract import cursors, durations, instants, json_text


def near(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=10).map("".join)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
)
ZONES = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
INSTANTS = st.datetimes(datetime(1000, 1, 2), datetime(9999, 12, 30), timezones=ZONES)


def position(value):
    return cursors.parse(cursors.encode(value)).position


@settings(max_examples=500)
@given(near("P", "T", "1", "0", "1.5", ".", "-", " ", "h", "M", "m", "s", "D", "W", "mo", "days", "9" * 30, "٣", "ſ"))
def test_any_text_is_a_duration_within_bounds_or_is_refused(text):
    with contextlib.suppress(InvalidArgument):
        assert 0 < durations.nanoseconds(text) <= 100 * 365 * 86_400 * 10**9


@given(st.timedeltas(timedelta(microseconds=1), timedelta(days=36_500)))
def test_timedelta_keeps_its_length(length):
    assert durations.nanoseconds(durations.spelled(length)) == length // timedelta(microseconds=1) * 1000


@settings(max_examples=500)
@given(
    near(
        "2025-03-01",
        "0000-13-32",
        "T",
        " ",
        "23:59",
        ":60",
        ".5",
        "Z",
        "+02",
        "-9999",
        "Wed, ",
        "05 Mar 2025",
        "/",
        "1",
    )
    | JSON
)
def test_any_value_is_a_cursor_equal_to_itself_or_is_refused(value):
    text = json.dumps(value)
    with contextlib.suppress(InvalidArgument):
        cursor = cursors.parse(text)
        assert cursors.Reading().beside(text, cursor, "k") == cursor


@given(INSTANTS, INSTANTS)
def test_instants_compare_in_time_however_they_are_spelled(a, b):
    assert (position(a) < position(b)) == (a < b)
    assert position(a) == position(a.astimezone(UTC).replace(tzinfo=None)) == position(a.isoformat(" "))
    assert position(format_datetime(a)) == position(a.replace(microsecond=0))


@given(st.decimals(allow_nan=False, allow_infinity=False, places=30), st.integers())
def test_numbers_compare_exactly(a, b):
    assert (position(a) < position(b)) == (a < b)


@pytest.mark.parametrize(
    "text",
    [
        "3/4/25",
        "03.04.2025 10:00",
        "Mar 5 08:00:00",
        "5 de marzo de 2025",
        "mer., 05 mars 2025 08:00",
        "2025年3月5日 08:00",
        "10:00 05.03.2025",
        "2 hours ago",
        "31.03.25",
        "March 2025",
        "03/2025",
        "2025-03-01 13:00:00 PM",
        "2025-02-30",
    ],
)
def test_date_that_would_sort_wrongly_is_refused(text):
    with pytest.raises(InvalidArgument, match=r"does not sort|not a real instant"):
        position(text)


LAYOUTS = [
    "Sat Mar 01 2025 10:00:00 GMT+0100 (Central European Standard Time)",
    "March 1st, 2025 at 10:00:00 AM CET",
    "Sat Mar  1 09:00:00 2025",
    "Sat Mar 1 10:00:00 CET 2025",
    "Sat Mar 1 10:00:00 2025 +0100",
    "Saturday, 01-Mar-25 09:00:00 GMT",
    "2025-03-01 10:00:00.000 +0100 CET m=+0.001",
    "2025-03-01T10:00:00+01:00[Europe/Paris]",
    "2025-3-1 11:00:00 GMT+2",
    "2025.03.01 09:00:00",
    "20250301090000.0Z",
    "20250301T09:00:00",
    "20250301100000 +0100",
    "2025-Mar-01 09:00:00",
    "01Mar2025:09:00:00",
    "1st of March 2025 01:00:00 pst",
    "Sat 2025-03-01 09:00:00 UTC",
    "2025-03-01 09:00:00\u202fAM",
    "2025-03-01 11:00:00 +0200 +0200",
    "2025:03:01 10:00:00:000+01:00",
    "/Date(1740819600000)/",
]


@given(st.sampled_from(LAYOUTS), st.integers(0, 2**31))
def test_every_layout_is_read_and_can_spell_any_other_time(layout, seconds):
    assert position(layout) == position("2025-03-01T09:00:00Z")
    assert position(instants.spell(seconds * 10**9, layout)) == (seconds * 10**9,)


@pytest.mark.parametrize(
    "name", ["2025.3.1", "2025-03-01-05", "2025-03-01T10:00:00Z_a", "v1.2.2025", "3:15", "a-1-2025"]
)
def test_name_that_only_resembles_a_time_is_text(name):
    assert position(name) == (name,)


@given(JSON)
def test_what_the_client_encodes_the_server_accepts(value):
    assert json.loads(json_text.check(json_text.encode(value))) == value


@settings(max_examples=500)
@given(near("[", "]", "{", "}", '"', "\\", ":", ",", "1", "e999", "e9999", "-", "NaN", "null", "[" * 70, "]" * 70))
def test_any_text_is_json_or_is_refused(text):
    with contextlib.suppress(InvalidArgument):
        assert json_text.check(text) == text
        json.loads(text)
