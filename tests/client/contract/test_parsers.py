"""Whatever text they are given, the parsers answer or raise InvalidArgument, and their answers are right."""

import contextlib
import json
from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statewell import InvalidArgument
from statewell._contract import cursors, durations, json_text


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
        assert cursors.parse_beside(text, cursor, "k") == cursor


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
        "2025-3-4",
        "March 5, 2025",
        "5 Mar 2025",
        "Wed Mar 05 08:00:00 +0000 2025",
        "2025-02-30",
    ],
)
def test_date_that_would_sort_wrongly_is_refused(text):
    with pytest.raises(InvalidArgument, match=r"does not sort|not a real instant"):
        position(text)


@given(JSON)
def test_what_the_client_encodes_the_server_accepts(value):
    assert json.loads(json_text.check(json_text.encode(value))) == value


@settings(max_examples=500)
@given(near("[", "]", "{", "}", '"', "\\", ":", ",", "1", "e999", "e9999", "-", "NaN", "null", "[" * 70, "]" * 70))
def test_any_text_is_json_or_is_refused(text):
    with contextlib.suppress(InvalidArgument):
        assert json_text.check(text) == text
        json.loads(text)
