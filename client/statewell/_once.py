"""`once`: the idempotency key."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

from statewell import _json, durations
from statewell._calls import Id, id_text, ttl_text
from statewell._leases import Lease, let_go
from statewell._renewal import Renewal
from statewell._session import Session
from statewell.durations import Duration
from statewell.errors import InvalidArgument, quoted
from statewell.limits import DEFAULT_HOLD, MAX_ID_BYTES, check_name
from statewell.results import Once
from statewell.transport.transport import process_name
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
    names: dict[str, Any] = {"key": check_name("key", key), "id": check_name("id", id_text(id), MAX_ID_BYTES)}
    claim = pb.StateClaim(**names, hold=durations.spelled(hold, "hold"), holder=process_name())
    if fingerprint is not None:
        claim.fingerprint = check_name("fingerprint", fingerprint)
    complete = pb.StateComplete(**names, ttl=ttl_text(ttl))

    async def attempt() -> tuple[float, pb.ClaimResponse]:
        return time.monotonic(), await session.send(claim, namespace, fence)

    asked_at, claimed = await session.when_free(attempt, wait)
    if not claimed.token:
        return Once(_json.decode(claimed.result_json), ran=False)

    renew = pb.StateRenewClaim(**names, namespace=claim.namespace, hold=claim.hold, token=claimed.token)
    renewal = Renewal(session, renew, durations.seconds(hold), asked_at)
    try:
        result = await session.runtime.resolve(fn())
    except BaseException:
        await let_go(session, renewal, pb.StateRelease(**names, token=claimed.token), namespace)
        raise

    # The work is done, so from here on the claim is never released, and `fence` no longer matters.
    complete.token, complete.result_json, unfit = claimed.token, "null", None
    try:
        complete.result_json = _json.encode(result, "result")
    except InvalidArgument as error:
        unfit = InvalidArgument(f"id {quoted(claim.id)} is recorded as done, with a null result: {error}")
    try:
        await session.send(complete, namespace)
    finally:
        renewal.stop()
    if unfit:
        raise unfit
    return Once(_json.decode(complete.result_json), ran=True)
