"""`once`: the idempotency key."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from statewell._contract import durations, json_text
from statewell._contract.durations import Duration
from statewell._contract.ids import Id, text_of
from statewell._contract.limits import DEFAULT_HOLD, MAX_ID_BYTES, check_name
from statewell._operations.leases import Lease
from statewell._operations.values import ttl_text
from statewell._session.callbacks import check_callback, record_work
from statewell._session.renewal import Renewal, confirm, let_go
from statewell._session.session import Session
from statewell._transport.transport import process_name
from statewell.errors import InProgress, InvalidArgument, StatewellError, quoted
from statewell.results import Once
from statewell.v1 import state_pb2 as pb


async def once(
    session: Session,
    key: str,
    id: Id,
    fn: Callable[[], Any],
    *,
    hold: Duration = DEFAULT_HOLD,
    ttl: Duration | None = "7d",
    wait: Duration | float | None = None,
    fingerprint: str | None = None,
    fence: Lease | None = None,
    namespace: str | None = None,
) -> Once:
    """Runs `fn()` unless this id has been done within `ttl`, and returns its stored result either way.

    Raises InProgress, after `wait`, while another caller is running it. If `fn` raises, the next call runs
    it again; so does one that comes `hold` after a worker died. Raises LeaseLost if `fn` ran but this
    process had stalled past its hold, and InvalidArgument if the id was first used with another `fingerprint`.
    """
    check_callback(session, "fn", fn)
    names: dict[str, Any] = {"key": check_name("key", key), "id": check_name("id", text_of(id), MAX_ID_BYTES)}
    claim = pb.StateClaim(**names, hold=durations.spelled(hold, "hold"), holder=process_name())
    if fingerprint is not None:
        claim.fingerprint = check_name("fingerprint", fingerprint)
    complete = pb.StateComplete(**names, ttl=ttl_text(ttl))

    claimed, renewal = await session.when_free(lambda: _claim(session, claim, namespace, fence), wait)
    if not renewal:
        return Once(json_text.decode(claimed.result_json), ran=False)
    try:
        result = await session.runtime.resolve(fn())
    except BaseException:
        await let_go(session, renewal, pb.StateRelease(**names, token=claimed.token), namespace)
        raise

    # The work is done, so from here on the claim is never released, and `fence` no longer matters.
    complete.token = claimed.token
    try:
        return await _complete(session, complete, result, namespace)
    finally:
        renewal.stop()


async def _claim(
    session: Session, claim: pb.StateClaim, namespace: str | None, fence: Lease | None
) -> tuple[pb.ClaimResponse, Renewal | None]:
    """The answer and, if the work is ours to do, what keeps the claim alive."""
    asked_at, hold = session.keeper.now(), durations.seconds(claim.hold)
    claimed = await session.send(claim, namespace, fence)
    if not claimed.token:
        return claimed, None
    renew = pb.StateRenewClaim(
        key=claim.key, id=claim.id, namespace=claim.namespace, hold=claim.hold, token=claimed.token
    )
    lapsed = InProgress(
        f"the claim on id {quoted(claim.id)} lapsed before the server's answer came, so nothing was run; "
        "try again, or use a longer hold"
    )
    return claimed, Renewal(session, renew, hold, await confirm(session, renew, hold, asked_at, lapsed))


async def _complete(session: Session, complete: pb.StateComplete, result: Any, namespace: str | None) -> Once:
    unfit = None
    try:
        complete.result_json = json_text.encode(result, "result")
    except InvalidArgument as error:
        unfit = InvalidArgument(f"id {quoted(complete.id)} is recorded as done, with a null result: {error}")
    try:
        await record_work(session, complete, namespace)
    except StatewellError as error:
        error.add_note(f"the function has run for id {quoted(complete.id)}, and another call may run it again")
        raise
    if unfit:
        raise unfit
    return Once(json_text.decode(complete.result_json), ran=True)
