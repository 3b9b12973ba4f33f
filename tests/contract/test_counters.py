import pytest

from statewell import Conflict, InvalidArgument, LeaseLost, Updated
from tests.support.processes import together


def test_counter_starts_at_zero_and_is_an_ordinary_value(state):
    counts = [state.increment("n"), state.increment("n", 10), state.increment("n", -20), state.increment("n", 0)]
    assert [count.value for count in counts] == [1, 11, -9, -9]
    assert [count.version for count in counts] == sorted({count.version for count in counts})
    assert state.get("n").value == -9
    state.set("n", 2**62)
    assert state.increment("n").value == 2**62 + 1


def test_overflow_is_refused(state):
    for edge, step in [(2**63 - 1, 1), (-(2**63), -1)]:
        state.set("n", edge - step)
        reached = state.increment("n", step)
        with pytest.raises(InvalidArgument, match="overflow"):
            state.increment("n", step)
        assert (state.get("n").value, state.get("n").version) == (edge, reached.version)


def test_only_integers_are_counted(state):
    for value in ("1", 1.0, True, None, [1], 2**63):
        version = state.set("n", value).version
        with pytest.raises(InvalidArgument, match="does not hold a 64-bit integer"):
            state.increment("n")
        assert state.get("n").version == version
    for by in (1.5, "1", True, 2**63):
        with pytest.raises(InvalidArgument, match="by"):
            state.increment("other", by)
    assert not state.get("other").found


def test_counters_ttl_counts_from_its_creation(state, clock):
    state.increment("n", ttl="1h")
    clock.advance("40m")
    assert state.increment("n", ttl="1h").value == 2
    clock.advance("21m")
    assert state.increment("n", ttl="1h").value == 1


def test_concurrent_increments_each_get_their_own_number(state):
    assert sorted(together(8, lambda _: state.increment("n").value)) == list(range(1, 9))


def test_update_starts_from_a_copy_of_the_default(state):
    default = {"ids": []}

    def add(value):
        value["ids"].append(1)
        return value

    assert state.update("k", add, default) == Updated({"ids": [1]}, state.get("k").version)
    assert state.update("k", add, default).value == {"ids": [1, 1]}
    assert default == {"ids": []}


def test_update_takes_a_stored_null_over_the_default(state):
    state.set("k", None)
    assert state.update("k", lambda value: [value], default=0).value == [None]


def test_update_refuses_a_function_that_edits_in_place_and_returns_nothing(state):
    state.set("k", {"a": 0})
    with pytest.raises(InvalidArgument, match="returned None"):
        state.update("k", lambda value: value.update(a=1))
    assert state.get("k").value == {"a": 0}


def test_update_applies_again_after_another_writer(state):
    given = []

    def double(value):
        given.append(value)
        if len(given) == 1:
            state.set("k", 21)
        return value * 2

    assert state.update("k", double, default=1).value == 42
    assert given == [1, 21]


def test_concurrent_updates_lose_nothing(state):
    together(4, lambda index: state.update("k", lambda value: [*value, index], default=[]))
    assert sorted(state.get("k").value) == [0, 1, 2, 3]


def test_update_keeps_the_expiry(state):
    state.set("k", 1, ttl="1h")
    expires_at = state.get("k").expires_at
    state.update("k", lambda value: value + 1)
    assert (state.get("k").value, state.get("k").expires_at) == (2, expires_at)


def test_update_that_fails_changes_nothing(state):
    version = state.set("k", 1).version
    with pytest.raises(Conflict, match="other"):
        state.update("k", lambda value: state.set("other", 1, expected_version=version))
    with pytest.raises(InvalidArgument, match="nan"):
        state.update("k", lambda value: float("nan"))
    assert state.get("k").version == version


def test_increment_and_update_are_fenced(state, clock):
    with state.lease("leader", ttl="1h") as lease:
        state.increment("n", fence=lease)
        state.update("n", lambda value: value + 1, fence=lease)
        clock.advance("61m")
        with pytest.raises(LeaseLost):
            state.increment("n", fence=lease)
        with pytest.raises(LeaseLost):
            state.update("n", lambda value: value + 1, fence=lease)
    assert state.get("n").value == 2
