from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import pytest

from statewell import CursorMismatch, InvalidArgument
from tests.support.sources import at

NEW_YORK = timezone(timedelta(hours=-5))
TEN = at("10:00:00")

SINCES = {
    "iso": ("2025-01-01T00:00:00Z", TEN, {}, at("09:55:00")),
    "iso, nanoseconds": ("2025-01-01T00:00:00Z", at("10:00:00.123456789"), {}, at("09:55:00")),
    "iso, finer than start": (at("00:00:00"), at("10:00:00.5"), {"lookback": "0s"}, TEN),
    "iso, milliseconds": ("2025-01-01T00:00:00.000Z", TEN, {}, at("09:55:00.000")),
    "iso, offset": ("2025-01-01T00:00:00-05:00", TEN, {}, "2025-03-01T04:55:00-05:00"),
    "iso, as SQL writes it": ("2025-01-01 00:00:00", "2025-03-01 10:00:00", {}, "2025-03-01 09:55:00"),
    "iso, minutes": ("2025-01-01T00:00Z", at("10:00:59.5"), {}, "2025-03-01T09:55Z"),
    "iso, days": ("2025-01-01", TEN, {}, "2025-03-01"),
    "iso, own lookback": (at("00:00:00"), TEN, {"lookback": timedelta(hours=2)}, at("08:00:00")),
    "iso, no lookback": (at("00:00:00"), "2025-03-01T12:00:00+02:00", {"lookback": "0s"}, "2025-03-01T12:00:00+02:00"),
    "mail": ("Wed, 01 Jan 2025 00:00:00 GMT", "1 Mar 2025 11:00:00 +0100", {}, "Sat, 01 Mar 2025 09:55:00 GMT"),
    "aware": (datetime(2025, 1, 1, tzinfo=NEW_YORK), TEN, {}, datetime(2025, 3, 1, 4, 55, tzinfo=NEW_YORK)),
    "naive": (datetime(2025, 1, 1), datetime(2025, 3, 1, 10), {}, datetime(2025, 3, 1, 9, 55)),
    "earliest": (datetime.min.replace(tzinfo=UTC), TEN, {}, datetime(2025, 3, 1, 9, 55, tzinfo=UTC)),
    "date": (date(2025, 1, 1), date(2025, 3, 1), {}, date(2025, 2, 28)),
    "int": (0, 2**70, {}, 2**70),
    "int, from digits": (0, "1000", {}, 1000),
    "int, seconds": (0, 1740823200.5, {"unit": "s"}, 1740822900),
    "int, milliseconds": (0, 1740823200000, {"unit": "ms", "lookback": "1s"}, 1740823199000),
    "int, microseconds": (0, 1740823200000000, {"unit": "us", "lookback": "1s"}, 1740823199000000),
    "int, nanoseconds": (0, 1740823200000000001, {"unit": "ns", "lookback": "1s"}, 1740823199000000001),
    "int, serial": (0, 1000, {"lookback": 50}, 950),
    "aware, no lookback": (
        datetime(2025, 1, 1, tzinfo=UTC),
        "1 Mar 2025 11:00:00 +0100",
        {"lookback": "0s"},
        datetime(2025, 3, 1, 10, tzinfo=UTC),
    ),
    "local": ("2025-01-01 00:00:00", TEN, {"timezone": "America/New_York"}, "2025-03-01 04:55:00"),
    "local, naive": (
        datetime(2025, 1, 1),
        datetime(2025, 3, 1, 10),
        {"timezone": "America/New_York"},
        datetime(2025, 3, 1, 9, 55),
    ),
    "twelve hours": ("2025/01/01 01:00 AM", at("13:00:00"), {}, "2025/03/01 12:55 PM"),
    "natural": ("", "OPS-1000", {"order": "natural"}, "OPS-1000"),
    "decimal": (Decimal(0), Decimal("1740823200.000000001"), {"unit": "s"}, Decimal("1740822900")),
    "float": (0.0, 1740823200.25, {"unit": "s"}, 1740822900.2),
    "float, rounded down": (0.0, "0.29999999999999999", {}, 0.2),
    "digits": ("0", "000123", {}, "000123"),
    "digits, padded": ("0000000000", "0000001000", {"lookback": 50}, "0000000950"),
    "digits, rounded down": ("0", "1740823200.000200", {"unit": "s"}, "1740822900"),
    "digits, seconds": ("0.000000", "1740823200.000200", {"unit": "s"}, "1740822900.000200"),
    "text": ("evt_", "evt_9", {}, "evt_9"),
    "any text": ("", "03/04/2025", {"order": "text"}, "03/04/2025"),
    "list": (["2025-01-01T00:00:00Z", 0], [TEN, 7], {}, [at("09:55:00"), 0]),
    "list of numbers": ([0, "a"], (3, "b"), {}, [3, "b"]),
    "tuple": ((datetime(2025, 1, 1), 0), (TEN, 7), {"lookback": "0s"}, (datetime(2025, 3, 1, 10), 7)),
    "none, instant": (None, datetime(2025, 3, 1, 10, tzinfo=UTC), {}, "2025-03-01T09:55:00+00:00"),
    "none, number": (None, 7, {}, 7),
}


@pytest.mark.parametrize(("start", "cursor", "options", "since"), SINCES.values(), ids=SINCES)
def test_since_has_the_type_and_the_form_of_start(source, server, start, cursor, options, since):
    assert source.new(("A", cursor), start=start, **options) == ["A"]
    assert source.new(("A", cursor), ("tied", cursor), start=start, **options) == ["tied"]
    server.sweep()
    assert source.new(("A", cursor), ("tied", cursor), start=start, **options) == []
    assert type(source.asked[0]) is type(start)
    assert repr(source.asked[1]) == repr(since)


def test_without_start_the_first_run_asks_for_everything(source):
    assert source.poll().cursor is None
    assert source.new(("A", TEN), ("B", "1970-01-01")) == ["A", "B"]
    assert source.asked == [None, None]


def test_numbers_are_compared_as_numbers(source):
    assert source.poll(("A", "9"), ("B", 10), ("C", "9.5"), start="0").cursor == 10
    assert source.new(("B", "10.0"), ("old", "9.9"), ("D", "11")) == ["D"]


@pytest.mark.parametrize("start", [None, "0a"])
def test_hex_ids_stay_text_when_the_greatest_is_all_digits(source, start):
    assert source.poll(("A", "65ff"), ("B", "6600"), start=start).cursor == "6600"
    assert source.new(("A", "65ff"), ("B", "6600"), ("C", "660a"), start=start) == ["C"]


def test_hex_ids_that_begin_with_digits_need_text_order(source):
    items = ("A", "6599"), ("B", "659a")
    with pytest.raises(CursorMismatch, match="holds a number"):
        source.poll(*items)
    assert source.cursor is None
    assert source.poll(*items, order="text").cursor == "659a"


def test_text_order_on_an_instant_cursor_is_refused_before_any_item_is_handled(source):
    source.poll(("A", TEN))
    with pytest.raises(CursorMismatch):
        source.poll(("B", TEN), order="text")
    assert source.handled == ["A"]


def test_tie_at_the_edge_of_the_lookback_is_not_forgotten(source, server):
    items = ("edge", [at("09:55:00"), 1]), ("newest", [TEN, 9])
    source.poll(*items)
    assert source.new(*items, ("late", [at("09:55:00"), 2])) == ["late"]
    server.sweep()
    assert source.new(*items) == []


STAMPS = {
    "days": (lambda time: time.date().isoformat(), {}),
    "seconds": (lambda time: time.isoformat(timespec="seconds"), {"lookback": "0s"}),
    "datetime": (lambda time: time, {"lookback": "0s"}),
    "epoch seconds": (lambda time: int(time.timestamp()), {"unit": "s", "lookback": "0s"}),
    "epoch milliseconds": (lambda time: int(time.timestamp() * 1000), {"unit": "ms", "lookback": "0s"}),
    "list": (lambda time: [time.isoformat(timespec="seconds"), time.year], {"lookback": "0s"}),
}


@pytest.mark.parametrize(("stamp", "options"), STAMPS.values(), ids=STAMPS)
def test_cap_is_no_later_than_the_sources_stamp_on_a_record_made_during_the_run(source, clock, stamp, options):
    items = [("future", stamp(datetime(2099, 1, 1, tzinfo=UTC)))]

    def handle(item):
        items.append(("during", stamp(clock.now())))

    source.poll(*items, handle=handle, **options)
    assert source.new(*items, **options) == ["during"]


def test_allow_future_lifts_the_cap(source):
    assert source.poll(("A", "2099-01-01T00:00:00Z"), allow_future=True).cursor == "2099-01-01T00:00:00Z"


def test_numbers_without_a_unit_are_not_capped(source):
    assert source.poll(("A", 10**15)).cursor == 10**15


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"start": TEN, "unit": "s"}, "unit applies to numbers"),
        ({"start": 0, "unit": "days"}, "unit must be"),
        ({"start": "evt_1", "lookback": "1m"}, "lookback applies to times"),
        ({"start": TEN, "order": "text", "lookback": "1m"}, "lookback applies to times"),
        ({"start": TEN, "lookback": 300}, "lookback 300 has no unit"),
        ({"start": TEN, "lookback": "-5m"}, "negative"),
        ({"start": "03/04/2025"}, "does not sort"),
        ({"start": {"page": 1}}, "not a cursor"),
        ({"start": TEN, "order": "desc"}, "order must be"),
        ({"start": TEN, "order": [None, "text"]}, "order has 2 entries"),
        ({"start": TEN, "timezone": "Mars/Olympus"}, "timezone .* is unknown"),
        ({"start": TEN, "timezone": "../etc/passwd"}, "timezone .* is unknown"),
        ({"start": 0, "timezone": "Europe/Berlin"}, "timezone applies to instants"),
        ({"start": 0, "lookback": -5}, "negative"),
        ({"start": 0, "unit": "s", "lookback": 50}, "lookback 50 has no unit"),
        ({"start": TEN, "budget": "soon"}, 'budget "soon"'),
        ({"start": TEN, "every": 5}, "every 5 has no unit"),
        ({"start": TEN, "max_attempts": 0}, "max_attempts is 0"),
        ({"start": TEN, "handle_batch": print}, "either handle or handle_batch"),
        ({"start": TEN, "flush_every": 0}, "flush_every is 0"),
        ({"start": TEN, "hold": "soon"}, 'hold "soon"'),
        ({"start": TEN, "id": "id"}, "id must be a function"),
    ],
)
def test_bad_option_is_named_and_changes_nothing(source, state, options, complaint):
    version = state.list().version
    with pytest.raises(InvalidArgument, match=complaint):
        source.poll(**options)
    assert (source.asked, state.list().version) == ([], version)
