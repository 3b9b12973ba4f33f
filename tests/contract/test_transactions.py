import pytest

from statewell import Conflict, CursorMismatch, InvalidArgument, LeaseLost
from tests.support.processes import together


def test_each_operation_sees_those_before_it(state):
    work = state.transaction().check("k", 0).set("k", 1).increment("k", 2).advance("k", 9).get("k")
    work.seen("s", "a").seen_many("s", ["a", "b"]).forget("s", ["a"]).delete("k").get("k", "gone")
    check, written, counted, advanced, read, seen, many, forgot, deleted, absent = work.commit()
    assert check.version == 0 < written.version < counted.version < advanced.version == read.version
    assert (counted.value, read.value, absent.value) == (3, 9, "gone")
    assert (seen.was_new, many.new_ids, forgot.forgotten, deleted.deleted) == (True, ["b"], 1, True)
    assert state.seen_many("s", ["a", "b"]).new_ids == ["a"]


def test_failed_check_changes_nothing_and_is_named(state):
    stale = state.set("guard", 1).version
    current = state.set("guard", 2).version
    state.set("kept", 1)
    before = list(state.list())
    work = state.transaction().set("new", 1).delete("kept").seen("s", "a").check("guard", stale).increment("n")
    with pytest.raises(Conflict, match=r'action 4 of the transaction \(check\) failed: key "guard"') as caught:
        work.commit()
    assert (caught.value.key, caught.value.current_version) == ("guard", current)
    assert list(state.list()) == before
    assert state.history("new") == []
    assert state.seen("s", "a").was_new


def test_any_failure_undoes_the_transaction(state):
    state.advance("cursor", 5)
    with pytest.raises(CursorMismatch, match=r"action 2 of the transaction \(advance\)"):
        state.transaction().increment("n").advance("cursor", "2025-03-01").commit()
    assert not state.get("n").found


def test_one_of_racing_transactions_wins(state):
    def race(index):
        try:
            return state.transaction().increment("runs").check("owner", 0).set("owner", index).commit()
        except Conflict:
            return None

    winners = [index for index, results in enumerate(together(6, race)) if results]
    assert winners == [state.get("owner").value]
    assert state.get("runs").value == 1


def test_transaction_stays_in_one_namespace(state, namespace):
    other = f"{namespace}-other"
    with pytest.raises(InvalidArgument, match="use a batch"):
        state.transaction().set("a", 1).set("b", 1, namespace=other).commit()
    state.transaction(namespace=other).set("a", 2).commit()
    assert (state.get("a").found, state.get("a", namespace=other).value) == (False, 2)


def test_transaction_whose_reply_is_too_large_is_refused_before_it_commits(state):
    state.set("large", "x" * 100_000)
    work = state.transaction().increment("n")
    for _ in range(32):
        work.get("large")
    with pytest.raises(InvalidArgument, match="reply"):
        work.commit()
    assert not state.get("n").found


def test_too_many_actions_or_ids_are_refused(state):
    work = state.transaction()
    for _ in range(1001):
        work.increment("n")
    with pytest.raises(InvalidArgument, match="1,001 actions"):
        work.commit()
    with pytest.raises(InvalidArgument, match="10,002 ids"):
        work.increment("n").seen_many("a", range(5001)).seen_many("b", range(5001)).commit()
    assert not state.get("n").found


def test_operations_of_a_batch_stand_alone(state, namespace):
    other = f"{namespace}-other"
    work = state.batch().increment("n").set("n", 9, expected_version=0).increment("n").increment("n", namespace=other)
    first, refused, second, elsewhere = work.commit()
    assert (first.value, second.value, elsewhere.value) == (1, 2, 1)
    assert isinstance(refused, Conflict)
    assert refused.current_version == first.version


@pytest.mark.parametrize("kind", ["batch", "transaction"])
def test_commit_leaves_the_builder_empty(state, kind):
    work = getattr(state, kind)().increment("n")
    assert len(work.commit()) == 1
    assert work.commit() == []
    assert work.increment("n").commit()[0].value == 2


@pytest.mark.parametrize("fenced", ["whole", "one write"])
def test_lost_lease_fences_a_transaction(state, clock, fenced):
    with state.lease("leader", ttl="1h") as lease:
        whole, one = (lease, None) if fenced == "whole" else (None, lease)
        state.transaction(fence=whole).increment("n").increment("n", fence=one).commit()
        clock.advance("61m")
        with pytest.raises(LeaseLost):
            state.transaction(fence=whole).increment("n").increment("n", fence=one).commit()
        assert lease.lost
    assert state.get("n").value == 2


def test_lost_lease_fences_the_writes_of_a_batch(state, clock):
    with state.lease("leader", ttl="1h") as lease:
        clock.advance("61m")
        refused, read = state.batch(fence=lease).set("k", 1).get("k").commit()
        assert lease.lost
    assert isinstance(refused, LeaseLost)
    assert not read.found
