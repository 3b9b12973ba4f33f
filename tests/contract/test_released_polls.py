"""The poll calls of the first release, as its client makes them, beside today's pollers."""

import hashlib

import pytest

from statewell import InvalidArgument
from statewell.v1 import state_pb2 as pb
from statewell_server.cli.admin import send
from tests.support.sources import Api, Source, at, rows_every


@pytest.fixture
def state(server, namespace):
    with server.client(namespace=namespace) as client:
        yield client


def begin(state, **fields):
    return send(state, pb.StateBeginPoll(key="orders", **fields))


def test_what_the_release_handled_stays_handled_and_its_poller_has_no_floor(state):
    begin(state, start_json='"2025-03-01T10:00:00Z"')
    pair = hashlib.blake2b(b"['7', 1740823200000000000]", digest_size=16).hexdigest()
    item = pb.HandledItem(id=pair, cursor_json='"2025-03-01T10:00:00Z"')
    send(state, pb.StateRecordHandled(key="orders", items=[item]))
    source = Source(state, start=at("10:00:00"), fingerprint=lambda item: "any")
    assert source.new((7, at("10:00:00")), (8, at("09:58:00"))) == [8]


def test_time_that_the_release_stored_as_text_stays_text(state):
    spelled = "2025-03-01T10:00:00Z[UTC]"
    assert begin(state, start_json=f'"{spelled}"').cursor_kind == "text"
    with pytest.warns(UserWarning, match="as text"):
        assert Source(state, start=spelled).poll(("A", "2025-03-02T10:00:00Z[UTC]")).handled == 1
    assert begin(state).cursor_kind == "text"


def test_begin_poll_discards_an_open_scan(state):
    source = Api(rows_every(60, 30), quota=1, tokens=True)
    source.poll(state, list, start=at("00:00:00"))
    begin(state)
    source.poll(state, list, start=at("00:00:00"))
    assert source.asked[1][1] is None


REFUSALS = {
    "is paused.*resume": lambda state: [Source(state).poll(), state.pollers.pause("orders")],
    "has failed items.*retry or drop": lambda state: Source(state).poll(["A", None], max_attempts=1),
    "uses this timezone=": lambda state: Source(state).poll(timezone="Europe/Berlin"),
    "uses follow": lambda state: state.follow("orders", lambda token: [], print),
    "has the cursor.*20250301T100000Z": lambda state: state.advance("orders", "20250301T100000Z"),
    "has the cursor.*OPS-1": lambda state: state.advance("orders", "OPS-1", order="natural"),
}


def test_begin_poll_is_refused_for_what_the_release_cannot_honour(state):
    for complaint, prepare in REFUSALS.items():
        prepare(state)
        with pytest.raises(InvalidArgument, match=complaint):
            begin(state)
        state.delete("orders")
