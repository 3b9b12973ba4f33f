"""A server that commits from rows it remembers is never wrong for it."""

import grpc
import pytest

import statewell
from statewell.v1 import state_pb2 as pb
from statewell.v1.state_pb2_grpc import StateServiceStub
from statewell_server.stores.postgres.rounds import PostgresRounds
from statewell_server.testing import serve
from tests.support.processes import wait_until


@pytest.fixture
def url(new_store):
    return new_store("postgres")


@pytest.fixture
def server(url):
    with serve(url, monitor_limit=0) as server:
        yield server


@pytest.fixture
def rival(url, server, namespace):
    with serve(url, clock=server.clock, monitor_limit=0) as other:
        yield other.client(namespace=namespace)


@pytest.fixture
def repeat_until_unread(monkeypatch, namespace):
    """Repeats a call until the server does it without a read. On a busy machine, it may first miss the clock."""
    reads, read = [], PostgresRounds.read

    def counting(rounds, wanted):
        reads.extend(wanted.keys() & {namespace})
        return read(rounds, wanted)

    def is_unread(call):
        reads.clear()
        call()
        return not reads

    monkeypatch.setattr(PostgresRounds, "read", counting)
    return lambda call: wait_until(lambda: is_unread(call))


def test_a_write_sees_what_another_replica_has_written(state, rival, repeat_until_unread):
    repeat_until_unread(lambda: state.increment("n"))
    old, theirs = state.get("n").version, rival.set("n", 100).version
    with pytest.raises(statewell.Conflict) as conflict:
        state.set("n", 0, expected_version=old)
    assert conflict.value.current_version == theirs
    assert state.increment("n").value == 101


def test_an_answer_that_needs_no_commit_does_not_come_from_memory(server, state, rival, namespace, repeat_until_unread):
    repeat_until_unread(lambda: state.set("k", 1))
    theirs = rival.set("k", 2).version
    with grpc.insecure_channel(server.address) as channel:  # With no request id, a refusal leaves no record.
        request = pb.StateSet(namespace=namespace, key="k", value_json="3", expected_version=theirs)
        assert StateServiceStub(channel).Set(request).version > theirs


def test_a_claim_that_the_server_never_saw_is_not_taken_for_new(state, rival, repeat_until_unread):
    rival.once("charges", "old", lambda: "first")
    ids = iter(range(10**6))
    repeat_until_unread(lambda: state.once("charges", next(ids), dict))
    assert state.once("charges", "old", lambda: "second").result == "first"


def test_a_request_that_another_replica_answered_is_replayed(url, server, state, namespace, repeat_until_unread):
    request = pb.StateIncrement(namespace=namespace, key="n", request_id="resent")
    with serve(url) as other, grpc.insecure_channel(other.address) as channel:
        assert StateServiceStub(channel).Increment(request).value == 1
    repeat_until_unread(lambda: state.increment("n"))
    with grpc.insecure_channel(server.address) as channel:
        assert StateServiceStub(channel).Increment(request).value == 1


def test_a_remembered_value_expires(state, clock, repeat_until_unread):
    repeat_until_unread(lambda: state.increment("n", ttl="1h"))
    clock.advance("61m")
    assert state.increment("n").value == 1
