"""Leases: taking one, keeping it, and giving it back."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from typing import Any

from statewell import durations
from statewell._renewal import Renewal
from statewell._session import Session
from statewell.durations import Duration
from statewell.errors import LeaseHeld, LeaseLost, StatewellError, quoted
from statewell.limits import check_name
from statewell.transport.transport import process_name
from statewell.v1 import state_pb2 as pb

_RELEASE_SECONDS = 5


class Lease:
    """A lease that renews itself. Pass it as `fence=` to the writes that must not outlive it."""

    def __init__(self, session: Session, fence: pb.Fence, ttl: str, asked_at: float) -> None:
        self._session = session
        self._fence = fence
        request = pb.StateRenewLease(lease=fence, namespace=fence.namespace, ttl=ttl)
        self._renewal = Renewal(session, request, durations.seconds(ttl), asked_at)

    @property
    def name(self) -> str:
        return self._fence.name

    @property
    def token(self) -> int:
        """Greater than that of every earlier holder, so other systems can fence with it too."""
        return self._fence.token

    @property
    def lost(self) -> bool:
        """True once the lease may have passed to someone else. Only a fenced write is proof that it has not."""
        return self._renewal.lost

    def __repr__(self) -> str:
        return f"Lease(name={self.name!r}, token={self.token}, lost={self.lost})"

    def _heed(self, error: LeaseLost) -> None:
        if error._metadata.get("token") == str(self.token):
            self._renewal.give_up()

    async def _release(self) -> None:
        request = pb.StateReleaseLease(lease=self._fence)
        await let_go(self._session, self._renewal, request, self._fence.namespace)


async def acquire(
    session: Session,
    name: str,
    ttl: Duration,
    wait: Duration | float | None,
    namespace: str | None,
    scope: str = "",
) -> Lease:
    request = pb.StateAcquireLease(
        name=check_name("lease name", name),
        scope=scope,
        ttl=durations.spelled(ttl, "ttl"),
        holder=process_name(),
    )

    async def attempt() -> Lease:
        asked_at = time.monotonic()
        response = await session.send(request, namespace)
        # A slow answer may be the replay of a lease that has since lapsed, and passed to someone else.
        if time.monotonic() - asked_at > durations.seconds(ttl) / 2:
            asked_at = time.monotonic()
            try:
                await session.send(pb.StateRenewLease(lease=response.lease, ttl=request.ttl), namespace)
            except LeaseLost:
                raise LeaseHeld(
                    f"lease {quoted(name)} lapsed before the server's answer came; try again, or use a longer ttl"
                ) from None
        return Lease(session, response.lease, request.ttl, asked_at)

    return await session.when_free(attempt, wait)


async def let_go(session: Session, renewal: Renewal, release: Any, namespace: str | None) -> None:
    """Ends a hold. Failing to is no error: it lapses by itself, and the caller may have a better one to raise."""
    renewal.stop()
    if not renewal.inherited:
        brief = dataclasses.replace(session, timeout=min(session.timeout, _RELEASE_SECONDS))
        with contextlib.suppress(StatewellError):
            await brief.send(release, namespace)
