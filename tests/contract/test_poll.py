import pytest

from statewell import CursorMismatch, InvalidArgument, LeaseHeld, LeaseLost, Polled
from tests.support.sources import Source, at

START = "2025-01-01T00:00:00Z"
A, B, C = ("A", at("10:00:00")), ("B", at("10:01:00")), ("C", at("10:02:00"))


@pytest.fixture
def source(state):
    return Source(state, start=START)


def test_ties_are_handled_once_each_even_after_a_quiet_month(source, server, clock):
    tied = ("B", A[1])
    assert source.poll(A) == Polled(1, 0, A[1])
    assert source.poll(A, tied) == Polled(1, 1, A[1])
    assert source.poll(A, tied) == Polled(0, 2, A[1])
    clock.advance("31d")
    server.sweep()
    assert source.poll(A, tied) == Polled(0, 2, A[1])
    assert source.handled == ["A", "B"]


def test_late_record_within_the_lookback_is_handled_and_the_cursor_never_goes_back(source):
    first, late = ("C", at("10:04:00")), ("A", at("10:01:00"))
    assert source.new(first) == ["C"]
    assert source.poll(late).cursor == first[1]
    assert source.new(first, late) == []
    assert source.handled == ["C", "A"]
    assert source.asked[1:] == [at("09:59:00")] * 2


def test_items_older_than_since_are_skipped(source):
    source.poll(A)
    assert source.new(("old", at("09:54:59.999")), ("edge", at("09:55:00"))) == ["edge"]


def test_record_from_2099_is_handled_once_and_hides_nothing(source, server, clock):
    future, created = ("future", "2099-01-01T00:00:00Z"), []

    def fetch(since):
        created.append(("during", clock.now().isoformat()))
        clock.advance("10s")
        yield future

    assert source.poll(fetch=fetch, lookback="0s").cursor == START
    assert source.new(future, *created, lookback="0s") == ["during"]
    server.sweep()
    assert source.new(future, *created, lookback="0s") == []


def test_handler_that_raises_loses_nothing_and_repeats_nothing(source):
    source.failing = {"B"}
    with pytest.raises(RuntimeError, match="cannot handle B"):
        source.poll(A, B, C)
    assert (source.handled, source.cursor) == (["A"], START)
    source.failing = set()
    assert source.poll(A, B, C) == Polled(2, 1, C[1])
    assert source.handled == ["A", "B", "C"]


def test_run_that_dies_between_newest_first_pages_loses_nothing(source):
    newest, older = [("D", at("13:00:00")), ("C", at("12:00:00"))], [("B", at("11:00:00")), A]

    def dying(since):
        yield from newest
        raise ConnectionError

    with pytest.raises(ConnectionError):
        source.poll(fetch=dying)
    assert source.cursor == START
    assert source.poll(*newest, *older).cursor == at("13:00:00")
    assert source.handled == ["D", "C", "B", "A"]


def test_record_edited_again_is_handled_again(source):
    assert source.new(A, A) == ["A"]
    assert source.new(("A", at("10:00:01"))) == ["A"]
    assert source.new(("A", "2025-03-01T12:00:01.000+02:00")) == []


def test_start_is_stored_before_the_first_fetch_and_applies_only_then(source):
    stored = []
    assert source.poll(fetch=lambda since: stored.append(source.cursor) or []) == Polled(0, 0, START)
    assert stored == [START]
    source.poll(start="2025-06-01T00:00:00Z")
    assert source.asked == [START] * 2


def test_empty_fetch_leaves_the_cursor_as_it_is(source, state):
    source.poll(A)
    before = state.get("orders")
    assert source.poll() == Polled(0, 0, A[1])
    assert state.get("orders") == before


def test_overlapping_run_gets_lease_held(source):
    def overlap(item):
        with pytest.raises(LeaseHeld, match="orders"):
            source.poll(B)

    assert source.poll(A, handle=overlap).handled == 1
    assert source.new(B) == ["B"]


def test_run_that_lost_its_lease_stops_and_writes_nothing(source, clock):
    def stall(item):
        source.handle(item)
        clock.advance("2h")

    with pytest.raises(LeaseLost):
        source.poll(A, B, handle=stall, flush_every=1, hold="1h")
    assert (source.handled, source.cursor) == (["A"], START)
    assert source.new(A, B) == ["A", "B"]


def test_ids_leave_only_once_they_are_below_since(source, server, state):
    items = [("below", at("09:54:59")), ("edge", at("09:55:00")), A]
    source.poll(*items)
    source.poll()
    server.sweep()
    state.set("orders", START)
    assert source.new(*items) == ["below"]


def test_deleted_cursor_does_not_cost_the_next_run_its_records(state, server):
    source = Source(state)
    source.poll(("late", at("23:00:00")))
    source.poll()
    state.delete("orders")
    source.failing = {"B"}
    with pytest.raises(RuntimeError):
        source.poll(A, B)
    server.sweep()
    source.failing = set()
    assert source.new(A, B) == ["B"]


def test_poller_shares_only_its_cursor_with_other_things_of_its_name(source, state):
    state.seen("orders", "A")
    with state.lease("orders"):
        assert source.new(A) == ["A"]
    state.delete("orders")
    assert source.new(A, B) == ["B"]


def test_cursor_of_another_kind_is_refused_before_anything_is_fetched(source, state):
    for value in (1740823200, {"page": 3}):
        state.set("orders", value)
        with pytest.raises(CursorMismatch, match="orders"):
            source.poll(A)
        assert (source.asked, source.cursor) == ([], value)


@pytest.mark.parametrize(("start", "stored"), [(5, None), (None, 5), (None, None)])
def test_refused_lookback_changes_nothing(state, start, stored):
    source = Source(state, start=start)
    if stored:
        state.set("orders", stored)
    before = state.get("orders")
    with pytest.raises(InvalidArgument, match="lookback applies to times"):
        source.poll(("A", 7), lookback="5m", on_error=lambda item, error: True)
    assert state.get("orders") == before
    assert source.new(("A", 7)) == ["A"]
