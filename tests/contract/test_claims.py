import pytest

from statewell import InProgress


def test_forgotten_id_runs_again(state):
    state.once("events", 7, lambda: "first", fingerprint="a")
    claim = state.claims.get("events", 7)
    assert (claim.id, claim.done, claim.result, claim.fingerprint) == ("7", True, "first", "a")
    assert [state.claims.forget("events", 7).deleted for _ in "12"] == [True, False]
    assert state.claims.get("events", 7) is None
    assert state.once("events", 7, lambda: "second", fingerprint="b").result == "second"


def test_claims_are_listed_by_key_until_they_expire(state, clock):
    for key, id_, ttl in [("a", "2", "1h"), ("a", "1", None), ("ab", "3", "1h")]:
        state.once(key, id_, list, ttl=ttl)
    assert sorted((claim.key, claim.id) for claim in state.claims.list()) == [("a", "1"), ("a", "2"), ("ab", "3")]
    assert sorted(claim.id for claim in state.claims.list("a")) == ["1", "2"]
    clock.advance("61m")
    assert [(claim.id, claim.expires_at) for claim in state.claims.list()] == [("1", None)]


def test_running_id_shows_its_holder_and_cannot_be_forgotten(server, state, namespace):
    def work():
        claim = state.claims.get("events", "e")
        with pytest.raises(InProgress):
            state.claims.forget("events", "e")
        return [claim.done, bool(claim.holder)]

    assert server.client(namespace=namespace).once("events", "e", work).result == [False, True]
