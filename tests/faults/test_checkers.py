"""Each checker fails on a history that breaks its guarantee, and only then."""

import pytest

from tests.faults import checkers
from tests.faults.history import FAILED, FENCED_OFF, UNKNOWN, Action, Call, Change, Conflict, History, Hold, Watch

SET_A, SET_B = Action("set", "k", "a"), Action("set", "k", "b")
GET, DELETE, SEEN = Action("get", "k"), Action("delete", "k"), Action("seen", "ids", "x")
A, B = Change(1, "k", "set", "a"), Change(2, "k", "set", "b")


def call(start, end, action, result, fence=0):
    is_error = result in (UNKNOWN, FAILED, FENCED_OFF) or isinstance(result, Conflict)
    return Call((action,), result if is_error else [result], start, end, fence)


WROTE_A, WROTE_B = call(0, 1, SET_A, 1), call(2, 5, SET_B, 2)
SEEN_AND_SET = Call((SET_A, SEEN), UNKNOWN, 0, 1)

LINEARIZABLE = {
    "reads during a write": ([WROTE_A, WROTE_B, call(3, 4, GET, ("b", 2)), call(3, 6, GET, ("a", 1))], [A, B]),
    "a write in doubt that never happened": ([call(0, 1, SET_A, UNKNOWN), call(2, 3, GET, (None, 0))], []),
    "a write in doubt that happened late": ([call(0, 1, SET_A, UNKNOWN), call(2, 3, GET, (None, 0))], [A]),
    "a sighting in doubt that happened": ([call(0, 1, SEEN, UNKNOWN), call(2, 3, SEEN, False)], []),
    "a sighting in doubt that did not": ([call(0, 1, SEEN, UNKNOWN), call(2, 3, SEEN, True)], []),
    "two deletes that fit only one way": (
        [WROTE_A, call(2, 9, DELETE, True), call(3, 4, DELETE, True), call(5, 6, SET_B, 3)],
        [A, Change(2, "k", "delete"), B._replace(version=3), Change(4, "k", "delete")],
    ),
}
NOT_LINEARIZABLE = {
    "a stale read": ([WROTE_A, WROTE_B, call(6, 7, GET, ("a", 1))], [A, B]),
    "reads that go back": ([WROTE_A, WROTE_B, call(2, 3, GET, ("b", 2)), call(4, 5, GET, ("a", 1))], [A, B]),
    "a read of the future": ([WROTE_A, call(1, 1.5, GET, ("b", 2)), WROTE_B], [A, B]),
    "a refused write that happened": ([call(0, 1, SET_A, FAILED)], [A]),
    "a stale compare-and-set": ([WROTE_A, call(2, 3, SET_B._replace(expected_version=0), 2)], [A, B]),
    "a false conflict": ([WROTE_A, call(2, 3, SET_B._replace(expected_version=1), Conflict(0))], [A]),
    "half a transaction": ([Call((SET_A, SET_B), UNKNOWN, 0, 1)], [A]),
    "a read inside a transaction": ([Call((SET_A, SET_B), [1, 2], 0, 3), call(1, 2, GET, ("a", 1))], [A, B]),
    "a transaction without its sighting": ([SEEN_AND_SET, call(2, 3, GET, ("a", 1)), call(4, 5, SEEN, True)], [A]),
    "an id that was never new": ([call(0, 1, SEEN, False)], []),
    "an expiry without a ttl": ([WROTE_A], [A, Change(2, "k", "expire")]),
}


@pytest.mark.parametrize("case", [*LINEARIZABLE, *NOT_LINEARIZABLE])
def test_linearizability_is_judged_rightly(case):
    calls, log = (LINEARIZABLE | NOT_LINEARIZABLE)[case]
    assert any(checkers.linearizability(History(calls, log=log))) == (case in NOT_LINEARIZABLE)


HOLDS = [Hold(1, 0, 1, safe_until=4), Hold(2, 5, 6, safe_until=9)]


@pytest.mark.parametrize(
    ("checker", "history"),
    [
        (checkers.no_acknowledged_write_lost, History([WROTE_A])),
        (checkers.no_acknowledged_write_lost, History([WROTE_A], log=[A], values_version=1)),
        (checkers.no_acknowledged_write_lost, History([call(0, 1, SEEN, True)])),
        (checkers.no_write_applied_twice, History([WROTE_A], log=[A, A._replace(version=2)])),
        (checkers.no_id_new_twice, History([call(0, 1, SEEN, True), call(0, 1, SEEN, True)])),
        (checkers.rising_versions, History([WROTE_A, call(0, 1, SET_B, 1)])),
        (checkers.rising_versions, History([WROTE_B, call(6, 7, SET_A, 1)])),
        (checkers.fenced_writes, History([call(2, 7, SET_A, UNKNOWN, 1)], HOLDS, log=[A._replace(version=3)])),
        (checkers.fenced_writes, History([call(2, 3, SET_A, FENCED_OFF, 1)], HOLDS)),
        (checkers.fenced_writes, History(holds=[HOLDS[0], Hold(2, 2, 3, safe_until=9)])),
        (checkers.no_watch_gap, History(watches=[Watch("", [B])], log=[A, B])),
        (checkers.no_watch_gap, History(watches=[Watch("", [A, A, B])], log=[A, B])),
        (checkers.no_watch_gap, History(watches=[Watch("", [A])], log=[A, B])),
    ],
)
def test_a_broken_guarantee_is_reported(checker, history):
    assert list(checker(history))
