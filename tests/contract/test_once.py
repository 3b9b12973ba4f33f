from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from statewell import InProgress, InvalidArgument, LeaseLost, Once, ResultNotStored


def never():
    raise AssertionError("the function ran")


def test_later_call_gets_the_stored_result(state):
    assert state.once("events", 7, lambda: {"ids": (2**63, "é")}) == Once({"ids": [2**63, "é"]}, ran=True)
    assert state.once("events", "7", never) == Once({"ids": [2**63, "é"]}, ran=False)


def test_null_result_counts_as_done(state):
    assert state.once("events", "e", lambda: None) == Once(None, ran=True)
    assert state.once("events", "e", never) == Once(None, ran=False)


def test_ids_are_apart_by_key_and_namespace_and_from_other_things(state, namespace):
    state.seen("a", "bc")
    assert state.once("a", "bc", lambda: 1).ran
    assert state.once("ab", "c", lambda: 2).ran
    assert state.once("a", "bc", lambda: 3, namespace=f"{namespace}-other").ran
    state.delete("a")
    assert state.once("a", "bc", never).result == 1


def test_function_that_raises_is_run_by_the_next_delivery(state):
    with pytest.raises(ZeroDivisionError):
        state.once("events", "e", lambda: 1 / 0)
    assert state.once("events", "e", lambda: "done") == Once("done", ran=True)


def test_concurrent_call_is_told_who_runs_it_and_for_how_long(state):
    def redeliver():
        with pytest.raises(InProgress, match='id "e" of "events"') as caught:
            state.once("events", "e", never)
        return caught.value.holder, caught.value.seconds_left

    holder, seconds_left = state.once("events", "e", redeliver, hold="1h").result
    assert holder
    assert 3500 < seconds_left <= 3600


def test_stalled_owners_late_completion_is_refused(state, clock):
    def stall():
        clock.advance("61m")
        assert state.once("events", "e", lambda: "successor").ran
        return "stalled"

    with pytest.raises(LeaseLost, match="the function has run"):
        state.once("events", "e", stall, hold="1h")
    assert state.once("events", "e", never).result == "successor"


def test_stalled_owners_failure_does_not_release_its_successor(state, clock):
    claimed, finish = Event(), Event()

    def stall():
        clock.advance("61m")
        thread.submit(state.once, "events", "e", lambda: claimed.set() or finish.wait(30))
        claimed.wait(30)
        raise ConnectionError

    with ThreadPoolExecutor(1) as thread:
        with pytest.raises(ConnectionError):
            state.once("events", "e", stall, hold="1h")
        with pytest.raises(InProgress):
            state.once("events", "e", never)
        finish.set()
        assert state.once("events", "e", never, wait="30s") == Once(True, ran=False)


@pytest.mark.parametrize(
    ("result", "cause"), [(object(), "of type object"), ({"rate": float("nan")}, r"result\['rate'\]")]
)
def test_result_that_is_not_json_is_not_run_again(state, result, cause):
    with pytest.raises(ResultNotStored, match=f"recorded as done.*{cause}"):
        state.once("events", "e", lambda: result)
    assert state.once("events", "e", never) == Once(None, ran=False)


def test_result_is_kept_for_its_ttl(state, clock):
    state.once("events", "default", lambda: 1)
    state.once("events", "for ever", lambda: 1, ttl=None)
    clock.advance("6d 23h")
    assert not state.once("events", "default", never).ran
    clock.advance("61m")
    assert state.once("events", "default", lambda: 2) == Once(2, ran=True)
    assert not state.once("events", "for ever", never).ran


def test_same_id_with_another_fingerprint_is_refused(state):
    def refuse():
        with pytest.raises(InvalidArgument, match="another fingerprint"):
            state.once("events", "e", never, fingerprint="two")

    state.once("events", "e", refuse, fingerprint="one")
    refuse()
    assert not state.once("events", "e", never, fingerprint="one").ran
    assert not state.once("events", "e", never).ran


def test_fence_guards_the_claim_but_not_the_record_of_finished_work(state, clock):
    with state.lease("leader", ttl="1h") as lease:
        assert state.once("events", "begun", lambda: clock.advance("61m"), hold="2h", fence=lease).ran
        with pytest.raises(LeaseLost):
            state.once("events", "next", never, fence=lease)
    assert not state.once("events", "begun", never).ran
    assert state.once("events", "next", lambda: 1).ran
