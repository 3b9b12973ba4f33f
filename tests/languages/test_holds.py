"""Leases and `once`, in each language."""

import json
import signal

import pytest

import statewell
from tests.languages.drivers import Failed, Killed, fail
from tests.support.processes import wait_until

pytestmark = [pytest.mark.extra, pytest.mark.timeout(600)]


def never(_):
    raise AssertionError("the work ran")


def test_a_lease_excludes_others_and_is_given_back(client, state):
    def work(token):
        with pytest.raises(statewell.LeaseHeld), state.lease("job"):
            pass
        client("set", "k", value=1, fenced=True)
        return token

    token = client("lease", "job", work=work)
    with pytest.raises(Failed, match="boom"):
        client("lease", "job", work=fail)
    with state.lease("job") as lease, pytest.raises(Failed, match=r"^LeaseHeld") as held:
        client("lease", "job", work=never, wait="50ms")
    assert lease.token > token
    assert held.value.fields["holder"]
    assert 0 < held.value.fields["seconds_left"] <= 30


def test_a_fence_stops_a_holder_that_has_lost_its_lease(client, state, clock):
    def work(_):
        clock.advance("2h")
        for op, fields in (("set", {}), ("sell", {"id": 1, "version": 0}), ("increment", {})):
            with pytest.raises(Failed, match=r"^LeaseLost"):
                client(op, "k", value=1, fenced=True, **fields)
        with pytest.raises(Failed, match=r"^LeaseLost"):
            client("await_loss")

    client("lease", "job", work=work, ttl="1h")
    assert not state.get("k").found


def test_a_claim_is_renewed_while_its_work_runs(client, state):
    def work(_):
        first = state.claims.get("jobs", 1).expires_at
        wait_until(lambda: state.claims.get("jobs", 1).expires_at > first)

    assert client("once", "jobs", id=1, work=work, hold="3s") == [None, True]


def test_a_lease_is_renewed_until_a_renewal_finds_it_lost(client, cli, clock):
    def expiry():
        return json.loads(cli("lease", "list", "--json").output)["expires_at"]

    def work(_):
        first = expiry()
        wait_until(lambda: expiry() > first)
        clock.advance("1m")
        with pytest.raises(Failed, match=r"^LeaseLost"):
            client("await_loss")
        return "told"

    assert client("lease", "job", work=work, ttl="3s") == "told"


def test_a_holder_that_stalls_is_told(client, state):
    def work(_):
        client.process.send_signal(signal.SIGSTOP)
        with state.lease("job", wait="30s"):
            client.process.send_signal(signal.SIGCONT)
            with pytest.raises(Failed, match=r"^LeaseLost"):
                client("await_loss")
        return "told"

    assert client("lease", "job", work=work, ttl="500ms", wait="30s") == "told"


def test_work_done_in_one_language_is_done_in_all(client, start):
    receipt = {"charge": 2**62 + 1}
    assert client("once", "pay", id=["shop", 7], work=lambda _: receipt, fingerprint="f1") == [receipt, True]
    for other in map(start, ("python", "go", "typescript")):
        assert other("once", "pay", id=["shop", 7], work=never, fingerprint="f1") == [receipt, False]
        with pytest.raises(Failed, match=r"^FingerprintMismatch"):
            other("once", "pay", id=["shop", 7], work=never, fingerprint="f2")


@pytest.mark.parametrize("result", [0, None])
def test_a_result_that_is_falsy_still_counts_as_done(client, result):
    assert client("once", "pay", id=1, work=lambda _: result) == [result, True]
    assert client("once", "pay", id=1, work=never) == [result, False]


def test_failed_work_is_left_for_the_next_call_and_a_result_lasts_a_week(client, state, clock):
    with pytest.raises(Failed, match="boom"):
        client("once", "pay", id=1, work=fail)
    assert client("once", "pay", id=1, work=lambda _: "paid") == ["paid", True]
    clock.advance("167h")
    assert not state.once("pay", 1, list).ran
    clock.advance("2h")
    assert state.once("pay", 1, list).ran


def test_work_whose_result_cannot_be_stored_is_not_repeated(client):
    with pytest.raises(Failed, match=r"^ResultNotStored"):
        client("once", "pay", id=1, work=lambda _: "x" * 2**21)
    assert client("once", "pay", id=1, work=never) == [None, False]


def test_a_killed_workers_claim_lapses(client, start, language, clock):
    with pytest.raises(Killed):
        client("once", "pay", id=1, work=client.kill)
    other = start(language)
    with pytest.raises(Failed, match=r"^InProgress"):
        other("once", "pay", id=1, work=never)
    clock.advance("31s")
    assert other("once", "pay", id=1, work=lambda _: "paid") == ["paid", True]


def test_work_that_outlasts_its_claim_is_reported(client, clock):
    with pytest.raises(Failed, match=r"^LeaseLost"):
        client("once", "pay", id=1, work=lambda _: clock.advance("2h"), hold="1h")
