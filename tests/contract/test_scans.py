"""`poll` on sources that a single run cannot get through, or that do not keep time."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from statewell import CursorMismatch, InvalidArgument, Resume, RetryLater, StartOver
from tests.support.commands import rows, run
from tests.support.sources import Api, Source, at, rows_every

START = "2025-01-01T00:00:00Z"


def runs_until_done(poll, most=20):
    return next(count for count in range(1, most + 1) if poll().done)


def stored_ids(server, namespace, sweep=True):
    if sweep:
        server.sweep()
    return sum(row["ids"] for row in rows(run(server, "namespaces", "--json")) if row["name"] == namespace)


@pytest.mark.parametrize(
    ("api", "options"),
    [({}, {"ascending": True}), ({"tokens": True}, {"ascending": True}), ({"tokens": True, "newest_first": True}, {})],
    ids=["ascending", "both", "newest-first"],
)
def test_ten_pages_at_three_a_run_all_arrive_once(state, api, options):
    source, handled = Api(rows_every(3600, 100), quota=3, **api), []
    assert runs_until_done(lambda: source.poll(state, handled.append, start=START, **options)) == 4
    assert sorted(handled) == source.rows
    assert state.get("orders").value == source.rows[-1][1]


def test_more_rows_inside_the_lookback_than_a_run_may_fetch_do_not_stall(state):
    source, handled = Api(rows_every(1, 150), page=50, quota=2), []
    for count in (150, 151):
        source.rows = rows_every(1, count)
        assert runs_until_done(lambda: source.poll(state, handled.append, start=START, ascending=True)) == 2
        assert handled == source.rows


def test_rows_that_publish_two_hours_late_are_not_hidden_by_one_from_2099(state, clock):
    source, shown = Source(state, start=clock.now() - timedelta(days=1)), [("future", datetime(2099, 1, 1, tzinfo=UTC))]
    for number in range(12):
        clock.advance("10m")
        shown.append((number, clock.now() - timedelta(hours=2)))
        source.poll(*shown)
    assert source.handled == ["future", *range(12)]


def test_scan_keeps_its_since_and_its_start_time_across_runs(state, clock):
    source = Api([("old", at("10:00:00")), ("older", at("09:00:00"))], page=1, quota=1, tokens=True)
    assert not source.poll(state, list, start=START).done
    clock.advance("1h")
    source.rows.append(("during", f"{clock.now() - timedelta(minutes=30):%Y-%m-%dT%H:%M:%SZ}"))
    runs_until_done(lambda: source.poll(state, list, start="2026-01-01T00:00:00Z"))
    assert source.asked == [(START, None), (START, 1), (START, 2)]
    assert state.get("orders").value == at("10:00:00")


def test_figure_that_is_revised_and_revised_back_is_handled_each_time(state):
    source = Source(state, start="2025-03-01", lookback="3d", fingerprint=lambda row: row[2])
    assert [source.poll(("sales", "2025-03-02", figure)).handled for figure in (3, 3, 8, 3, 3)] == [1, 0, 1, 1, 0]
    assert source.poll(*[("sales", "2025-03-02", figure) for figure in (8, 8, 3)]).handled == 2


def test_serial_id_that_commits_late_is_handled(state):
    source = Source(state, start=0, lookback=50)
    source.poll((101, 101))
    assert source.new((100, 100), (101, 101), (50, 50)) == [100]
    assert source.asked == [0, 51]


@pytest.mark.parametrize("ascending", [False, True])
def test_hour_that_repeats_in_autumn_loses_nothing(state, server, ascending):
    first, shown, handled = datetime(2025, 10, 25, 23, 30, tzinfo=UTC), [], []
    for number in range(18):
        local = (first + timedelta(minutes=10 * number)).astimezone(ZoneInfo("Europe/Berlin"))
        shown.append((number, f"{local:%Y-%m-%d %H:%M:%S}"))
        source = Source(state, start="2025-10-25 00:00:00", timezone="Europe/Berlin", ascending=ascending)
        handled += source.new(fetch=lambda since: [row for row in shown if row[1] >= since])
        if number % 6 == 0:
            server.sweep()
    assert handled == list(range(18))


def test_ticket_numbers_are_refused_or_handled_in_natural_order(state):
    source, tickets = Source(state, max_attempts=3, item_type=tuple), [("a", "OPS-999"), ("b", "OPS-1000")]
    with pytest.warns(UserWarning, match="use follow.*order="):
        source.poll(tickets[0])
    with pytest.raises(InvalidArgument, match='order="natural"'):
        source.poll(*tickets)
    assert source.new(*tickets, order="natural") == ["b"]
    assert source.cursor == "OPS-1000"


def test_time_with_a_hex_id_works_by_the_errors_own_cure(state):
    source = Source(state, start=(START, "0" * 24))
    newest, late = ("a", (at("10:00:00"), "65f" * 8)), ("b", (at("09:58:00"), "123" * 8))
    with pytest.raises(CursorMismatch, match=r'order=\[None, "text"\]'):
        source.poll(newest)
    assert source.new(newest, order=[None, "text"]) == ["a"]
    assert source.new(newest, late, order=[None, "text"]) == ["b"]
    assert source.asked[-1] == (at("09:55:00"), "0" * 24)


def test_since_stays_at_or_above_the_first_start_unless_the_cursor_is_moved_below(state):
    source = Source(state, start=at("10:00:00"))
    assert source.new(("before", at("09:59:00")), ("after", at("10:01:00"))) == ["after"]
    source.poll(start=at("10:00:30"))
    state.pollers.rewind("orders", by="1h")
    source.poll(("later", at("10:01:00")))
    source.poll()
    assert source.asked == [at("10:00:00"), at("10:00:00"), at("08:56:00"), at("09:56:00")]


def test_budget_stops_at_the_next_checkpoint_that_saves_progress(state, clock):
    source, handled = Api(rows_every(60, 30), tokens=True, newest_first=True), []

    def handle(row):
        handled.append(row)
        clock.advance("1s")

    ran = [source.poll(state, handle, start=START, budget="3s", flush_every=4) for _ in range(3)]
    assert [(each.handled, each.done) for each in ran] == [(10, False), (10, False), (10, True)]
    assert source.fetched == 30
    source.rows, source.tokens = rows_every(60, 40), False
    assert source.poll(state, handle, budget="3s", flush_every=4).handled == 10


def test_retry_later_ends_the_run_without_an_error_and_holds_back_the_next(state, clock):
    source = Source(state, start=START)

    def limited(since):
        yield "A", at("10:00:00")
        raise RetryLater("120")

    first = source.poll(fetch=limited)
    assert (first.handled, first.done, first.resume_after) == (1, False, 120)
    clock.advance("1m")
    waiting = source.poll(("B", at("11:00:00")))
    assert (waiting.handled, waiting.done, len(source.asked)) == (0, False, 1)
    assert 0 < waiting.resume_after <= 60
    assert state.pollers.get("orders").status == "behind"
    clock.advance("1m")
    last = source.poll(("A", at("10:00:00")), ("B", at("11:00:00")))
    assert (last.handled, last.repeats, last.done, last.resume_after) == (1, 1, True, None)


def test_stale_token_is_dropped_once_in_a_run(state):
    asked = []

    def fetch(since, resume=None):
        asked.append(resume)
        if resume or len(asked) > 3:
            raise StartOver
        yield Resume("page 2")
        raise RetryLater(0)

    for _ in range(2):
        assert not state.poll("orders", fetch, print, id=str, cursor=int, start=0).done
    with pytest.raises(StartOver):
        state.poll("orders", fetch, print, id=str, cursor=int, start=0)
    assert asked == [None, "page 2", None, "page 2", None]


@pytest.mark.parametrize("change", ["cursor", "lookback", "restart"])
def test_open_scan_is_discarded_when_what_it_rests_on_changes(state, change):
    source, handled = Api(rows_every(60, 30), quota=1, tokens=True), []
    source.poll(state, handled.append, start=START)
    if change == "cursor":
        state.set("orders", at("00:00:00"))
    elif change == "restart":
        state.pollers.restart("orders")
    options = {"lookback": "1h"} if change == "lookback" else {}
    runs_until_done(lambda: source.poll(state, handled.append, **options))
    assert source.asked[1][1] is None
    assert handled == source.rows


def test_run_in_flight_does_not_undo_a_cursor_that_was_set_meanwhile(state):
    source = Source(state, start=0)
    ran = source.poll(("A", 9), handle=lambda item: state.set("orders", 5))
    assert (ran.handled, ran.done, source.cursor) == (1, False, 5)


def test_source_that_is_not_ascending_is_refused_and_loses_nothing(state):
    source, handled = Api(rows_every(3600, 6), newest_first=True), []
    with pytest.raises(InvalidArgument, match=r"14:00:00Z.* after .*15:00:00Z"):
        source.poll(state, handled.append, start=START, ascending=True, flush_every=1)
    source.poll(state, handled.append, start=START)
    assert source.asked[1] == (START, None)
    assert sorted(set(handled)) == source.rows


def test_ascending_backfill_keeps_only_the_items_near_its_end(state, server, namespace):
    source = Api(rows_every(60, 500))
    assert source.poll(state, list, start=START, ascending=True).handled == 500
    assert stored_ids(server, namespace, sweep=False) == 6  # Those within the lookback of its end.
    assert source.poll(state, list, start=START, ascending=True).repeats == 6
    assert stored_ids(server, namespace) == 6


@pytest.mark.parametrize(
    "delete", [lambda state: state.delete, lambda state: state.pollers.delete], ids=["key", "poller"]
)
def test_deleted_poller_leaves_nothing_behind(state, server, namespace, delete):
    source = Source(state, start=0, max_attempts=1, item_type=tuple)
    source.failing = {"B"}
    source.poll(("A", 1), ("B", 1))
    state.diff("files", lambda: "a b".split(), list, id=str)  # noqa: SIM905
    assert [delete(state)(name).deleted for name in ("orders", "files", "other")] == [True, True, False]
    assert (stored_ids(server, namespace), state.pollers.list(), source.cursor) == (0, [], None)
    source.failing = set()
    assert source.new(("A", 1), ("B", 1)) == ["A", "B"]
    assert state.diff("files", lambda: ["a"], list, id=str).handled == 1


def test_order_is_judged_across_runs_too(state):
    def fetch(since, resume=None):
        yield from [5] if resume else [8, Resume("more")]

    assert not state.poll("orders", fetch, str, id=str, cursor=int, ascending=True, budget=0).done
    with pytest.raises(InvalidArgument, match="gave cursor 5 after 8"):
        state.poll("orders", fetch, str, id=str, cursor=int, ascending=True)


def test_tie_breakers_need_an_order_only_where_they_decide_what_is_too_old(state):
    source, tied = Source(state), [(number, [at("10:00:00"), f"Order/{number}"]) for number in (999, 1000)]
    assert [source.poll(*tied).handled for _ in range(2)] == [2, 0]
    with pytest.raises(InvalidArgument, match=r'order=\[None, "natural"\]'):
        source.poll(*tied, lookback="0s")
    assert source.poll(*tied, lookback="0s", order=[None, "natural"]).handled == 0
