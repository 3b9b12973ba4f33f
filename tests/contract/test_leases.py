import pytest

from statewell import InvalidArgument, LeaseHeld, LeaseLost


def test_second_taker_learns_the_holder_and_the_time_left(state):
    with state.lease("job", ttl="1h") as first, pytest.raises(LeaseHeld, match="job") as held, state.lease("job"):
        pass
    assert held.value.holder in str(held.value)
    assert 3500 < held.value.seconds_left <= 3600
    with state.lease("job") as second:
        assert second.token > first.token


def test_every_write_is_refused_once_its_lease_has_lapsed(state, clock):
    with state.lease("job", ttl="1h") as lease:
        state.set("k", 1, fence=lease)
        assert not lease.lost
        clock.advance("61m")
        for write in (
            lambda: state.set("k", 2, fence=lease),
            lambda: state.advance("k", 2, fence=lease),
            lambda: state.increment("k", fence=lease),
            lambda: state.update("k", lambda n: n + 1, fence=lease),
            lambda: state.delete("k", fence=lease),
            lambda: state.seen("s", 1, fence=lease),
            lambda: state.seen_many("s", [1], fence=lease),
            lambda: state.forget("s", [1], fence=lease),
            lambda: state.transaction(fence=lease).set("k", 2).commit(),
            lambda: state.transaction().set("k", 2).seen("s", 1, fence=lease).commit(),
        ):
            with pytest.raises(LeaseLost):
                write()
        assert isinstance(state.batch(fence=lease).set("k", 2).commit()[0], LeaseLost)
        assert lease.lost
    assert (state.get("k").value, state.seen("s", 1).was_new) == (1, True)


def test_old_holder_can_neither_write_nor_release_after_a_takeover(state, clock):
    old = state.lease("job", ttl="1h")
    stale = old.__enter__()
    clock.advance("61m")
    with state.lease("job") as current:
        with pytest.raises(LeaseLost):
            state.set("k", "old", fence=stale)
        old.__exit__(None, None, None)
        state.set("k", "new", fence=current)
    assert state.get("k").value == "new"


def test_lease_fences_only_its_own_namespace(state, namespace):
    with state.lease("job") as lease, pytest.raises(InvalidArgument, match="belongs to namespace"):
        state.set("k", 1, fence=lease, namespace=namespace + "-other")


def test_leases_have_their_own_key_space(state):
    with state.lease("k") as lease:
        assert list(state.list()) == []
        assert not state.delete("k").deleted
        assert state.set("k", 1, fence=lease).version > lease.token
