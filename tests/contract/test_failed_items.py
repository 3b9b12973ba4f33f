import pytest

from statewell import FailedItem
from tests.support.sources import Source


@pytest.fixture
def source(state):
    return Source(state, start=0, max_attempts=5, item_type=tuple)


def backlog(count):
    return [(number, number) for number in range(count)]


def failed_ids(state):
    return [failed.id for failed in state.pollers.failed("orders")]


def test_record_that_always_fails_is_tried_five_times_parked_and_retried_by_hand(source, state):
    source.failing = {1}
    assert [source.poll(*backlog(4)).failed for _ in range(6)] == [1, 1, 1, 1, 1, 0]
    assert source.handled == [0, 2, 3]
    assert state.pollers.failed("orders") == [FailedItem(1, [1, 1], "RuntimeError: cannot handle 1", 5, True, None)]
    status = state.pollers.get("orders")
    assert (status.status, status.parked) == ("parked", 1)

    source.failing = set()
    assert (state.pollers.retry("orders", "nobody"), state.pollers.retry("orders", "1")) == (0, 1)
    assert source.new(*backlog(5)) == [1, 4]
    assert (failed_ids(state), state.pollers.get("orders").status) == ([], "ok")


def test_dropped_item_counts_as_handled(source, state):
    source.failing = {1}
    source.poll(*backlog(2))
    assert [state.pollers.drop("orders", 1).deleted for _ in range(2)] == [True, False]
    source.failing = set()
    assert source.new(*backlog(2)) == []


def test_failed_batch_is_split_until_the_bad_items_are_found(state):
    loaded = []

    def load(batch):
        assert not {13, 14, 57} & set(batch)
        loaded.extend(batch)

    ran = state.poll("orders", lambda since: range(150), handle_batch=load, id=int, cursor=int, max_attempts=2)
    assert (ran.handled, ran.failed, failed_ids(state)) == (147, 3, [13, 14, 57])
    assert loaded == [number for number in range(150) if number not in (13, 14, 57)]


def test_item_without_a_usable_id_or_cursor_is_parked_at_once_and_only_once(source, state):
    for _ in range(2):
        assert source.poll(("A", None), (None, 1), ("B", 1)).failed == 2
    failed = state.pollers.failed("orders")
    assert [(each.item, each.parked) for each in failed] == [(["A", None], True), ([None, 1], True)]
    assert 'item "A": null is not a cursor' in failed[0].error
    assert state.pollers.drop("orders", failed[1].id).deleted
    assert (source.new(("A", 2)), failed_ids(state)) == (["A"], [])


def test_retry_never_overwrites_something_newer(state):
    handled = []

    def poll(*items):
        options = {"id": lambda item: item[0], "cursor": lambda item: item[1], "fingerprint": lambda item: item[2]}
        state.poll("orders", lambda since: items, handle, lookback=100, max_attempts=1, flush_every=2, **options)
        return failed_ids(state)

    def handle(item):
        assert item[2] != "bad"
        handled.append(item)

    assert poll(["a", 1, "bad"], ["a", 2, "ok"], ["b", 2, "ok"], ["b", 1, "bad"], ["c", 1, "bad"]) == ["c"]
    assert poll(["c", 2, "bad"], ["c", 0, "bad"]) == ["c"]
    assert state.pollers.failed("orders")[0].item == ["c", 2, "bad"]
    assert poll(["c", 3, "ok"], ["a", 2, "bad"]) == ["a"]
    assert poll(["a", 2, "ok"]) == []
    assert handled[-2:] == [["c", 3, "ok"], ["a", 2, "ok"]]


def test_ten_new_failures_in_a_row_end_the_run_and_retries_have_ten_of_their_own(source, state):
    source.failing = set(range(25))
    for stored in (10, 20):
        with pytest.raises(RuntimeError, match="may be an outage"):
            source.poll(*backlog(26))
        assert failed_ids(state) == list(range(stored))
    ran = source.poll(*backlog(26))
    assert (ran.handled, ran.failed, ran.done) == (1, 15, True)
    assert [failed.attempts for failed in state.pollers.failed("orders")] == [3] * 10 + [1] * 15
    source.failing = set()
    assert source.new() == list(range(25))


def test_on_error_is_asked_before_an_item_is_stored(source, state):
    source.failing = {0, 1}
    with pytest.raises(RuntimeError, match="cannot handle 1"):
        source.poll(*backlog(3), on_error=lambda item, error: item[0] == 0)
    assert failed_ids(state) == [0]
