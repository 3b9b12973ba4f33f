import itertools
from datetime import timedelta

import pytest

from statewell import Compacted


def take(watch, count):
    return [(change.key, change.kind, change.value) for change in itertools.islice(watch, count)]


def test_watch_gives_each_change_under_its_prefix_in_order(state, clock):
    state.set("a/before", 0)
    with state.watch("a/") as watch:
        state.set("a/1", 1, ttl="1m")
        state.set("b", 2)
        state.transaction().advance("a/2", 5).advance("a/2", 4).increment("a/3").delete("a/2").commit()
        assert take(watch, 4) == [("a/1", "set", 1), ("a/2", "set", 5), ("a/3", "set", 1), ("a/2", "delete", None)]
        clock.advance("2m")
        state.get("a/1")
        assert take(watch, 1) == [("a/1", "expire", None)]


def test_watch_from_a_listing_misses_and_repeats_nothing(state):
    state.set("a", 1)
    listing = state.list()
    state.set("b", 2)
    assert [entry.key for entry in listing] == ["a"]
    with state.watch(after_version=listing.version) as watch:
        assert take(watch, 1) == [("b", "set", 2)]


def test_watch_resumes_from_the_middle_of_a_commit(state):
    state.transaction().set("a", 1).set("b", 2).set("c", 3).commit()
    with state.watch(after_version=0) as watch:
        assert take(watch, 1) == [("a", "set", 1)]
    with state.watch(after_version=watch.version) as watch:
        assert take(watch, 2) == [("b", "set", 2), ("c", "set", 3)]


@pytest.mark.parametrize("swept", [False, True])
def test_position_that_the_log_has_lost_gets_compacted(server, state, clock, swept):
    first, second = state.set("k", 1).version, state.set("k", 2).version
    clock.advance("11m")
    if swept:
        server.sweep()
    for lost in (first, second + 1000):
        with pytest.raises(Compacted):
            state.watch(after_version=lost)
    with state.watch(after_version=second) as watch:
        state.set("k", 3)
        assert take(watch, 1) == [("k", "set", 3)]


def test_sweeper_makes_an_expiry_a_change(server, state, clock):
    state.set("k", 1, ttl="1m")
    with state.watch() as watch:
        clock.advance("2m")
        server.sweep()
        assert take(watch, 1) == [("k", "expire", None)]


def test_history_keeps_the_last_20_changes_across_deletes(state, clock):
    batch = state.batch()
    for number in range(15):
        batch.set("k", number).delete("k")
    batch.set("k2", "other").commit()
    version = state.set("k", "last", ttl="1h").version
    changes = state.history("k")
    assert [change.value for change in changes] == ["last", *(v for n in range(14, 4, -1) for v in (None, n))][:20]
    assert (changes[0].version, changes[1].kind) == (version, "delete")
    assert changes[0].writer
    assert abs(changes[0].time - clock.now()) < timedelta(minutes=1)
    clock.advance("2h")
    assert state.history("k")[0].kind == "expire"


def test_history_ends_after_30_days(state, clock):
    state.set("k", "old")
    clock.advance("20d")
    state.set("k", "new")
    clock.advance("10d 1m")
    assert [change.value for change in state.history("k")] == ["new"]


def test_large_changes_come_in_several_frames(state):
    for letter in "ab":
        state.set("k", letter * 1_900_000)
    assert [change.value[0] for change in state.history("k")] == ["b", "a"]
    with state.watch(after_version=0) as watch:
        assert [value[0] for _, _, value in take(watch, 2)] == ["a", "b"]
