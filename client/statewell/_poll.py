"""`poll`: one whole polling run."""

from __future__ import annotations

import hashlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from statewell import _calls, _json, cursors
from statewell._calls import Id, Order
from statewell._leases import Lease, acquire
from statewell._poll_window import Since, Unit, Window
from statewell._session import Session
from statewell.cursors import Cursor
from statewell.durations import Duration
from statewell.errors import LeaseLost, quoted
from statewell.limits import DEFAULT_HOLD, MAX_IDS, POLL_SCOPE, check_integer
from statewell.results import Polled
from statewell.transport.runtimes import END, NeedsAsyncio
from statewell.v1 import state_pb2 as pb


async def poll(
    session: Session,
    name: str,
    fetch: Callable[[Any], Any],
    handle: Callable[[Any], Any],
    *,
    id: Callable[[Any], Id | Awaitable[Id]],
    cursor: Callable[[Any], Any],
    start: Any = None,
    lookback: Duration | None = None,
    on_error: Callable[[Any, Exception], Any] | None = None,
    unit: Unit = None,
    order: Order = None,
    allow_future: bool = False,
    flush_every: int = 100,
    hold: Duration = DEFAULT_HOLD,
    wait: Duration | float | None = None,
    namespace: str | None = None,
) -> Polled:
    """Calls `fetch(since)`, then `handle(item)` for each pair of `id(item)` and `cursor(item)` that is new.

    `since` is the stored cursor less `lookback` (5 minutes, for times), in the type of `start`. The cursor
    moves only once the source is exhausted. An exception from `handle` ends the run, unless
    `on_error(item, error)` returns anything but False. Raises LeaseHeld, after `wait`, during another run.
    """
    window = Window(start, lookback, unit)
    group_size = min(check_integer("flush_every", flush_every, 1), MAX_IDS)
    begin = pb.StateBeginPoll(order=_calls.order_of(order))
    if start is not None:
        begin.start_json = cursors.encode(start, "start")
        window.is_time(cursors.parse(begin.start_json, any_text=bool(order)))

    lease = await acquire(session, name, hold, wait, namespace, POLL_SCOPE)
    try:
        begin.key = name
        begun = await session.send(begin, namespace, lease)
        run = _Run(session, lease, window, id, cursor, handle, on_error, any_text=bool(order))
        if begun.cursor_json:
            run.stored = cursors.parse(begun.cursor_json, begun.cursor_kind)
            run.since = window.since(run.stored)
            trim = pb.StateTrimHandled(key=name, since_json=run.since.cursor.text, cursor_kind=begun.cursor_kind)
            await run.send(trim)

        items = await session.runtime.resolve(fetch(run.since.value if run.since else None))
        await run.consume(session.runtime.iterate(items), group_size)

        text = begun.cursor_json
        if run.greatest:
            reached = run.greatest if allow_future else window.capped(run.greatest, begun.now.ToNanoseconds())
            moved = await run.send(pb.StateAdvance(key=name, value_json=reached.text, order=begin.order))
            text = moved.value_json
        return Polled(run.handled, run.met - run.handled, _json.decode(text or "null"))
    finally:
        await lease._release()


@dataclass
class _Run:
    session: Session
    lease: Lease
    window: Window
    id: Callable[[Any], Any]
    cursor: Callable[[Any], Any]
    handle: Callable[[Any], Any]
    on_error: Callable[[Any, Exception], Any] | None
    any_text: bool
    stored: Cursor | None = None
    since: Since | None = None
    greatest: Cursor | None = None
    met: int = 0
    handled: int = 0

    async def send(self, request: Any) -> Any:
        return await self.session.send(request, self.lease._fence.namespace, self.lease)

    async def consume(self, take: Callable[[], Awaitable[Any]], group_size: int) -> None:
        exhausted = False
        while not exhausted:
            group: dict[str, tuple[Any, Cursor]] = {}
            try:
                while len(group) < group_size and not (exhausted := (item := await take()) is END):
                    if place := await self._place(item):
                        group.setdefault(await self._pair(item, place), (item, place))
            except Exception:
                # What arrived before the source failed is as good as any, and may be all that ever does.
                await self._handle_group(group)
                raise
            await self._handle_group(group)

    async def _place(self, item: Any) -> Cursor | None:
        """The item's cursor, unless it is older than the run looks."""
        self.met += 1
        text = cursors.encode(await self.session.runtime.resolve(self.cursor(item)))
        if model := self.stored or self.greatest:
            place = cursors.parse_beside(text, model, self.lease.name)
        else:
            place = cursors.parse(text, any_text=self.any_text)
            self.window.is_time(place)
        if self.since and self.since.excludes(place):
            return None
        if not self.greatest or place.position > self.greatest.position:
            self.greatest = place
        return place

    async def _pair(self, item: Any, place: Cursor) -> str:
        """Stands for an id of any length at a position, however the source spells that."""
        id = _calls.id_text(await self.session.runtime.resolve(self.id(item)))
        position = [part.as_integer_ratio() if isinstance(part, Decimal) else part for part in place.position]
        return hashlib.blake2b(ascii([id, *position]).encode(), digest_size=16).hexdigest()

    async def _handle_group(self, group: dict[str, tuple[Any, Cursor]]) -> None:
        if not group:
            return
        find = pb.StateFindHandled(key=self.lease.name, ids=group)
        found = await self.session.send(find, self.lease._fence.namespace)
        record = pb.StateRecordHandled(key=self.lease.name)
        try:
            for (pair, (item, place)), handled_before in zip(group.items(), found.handled, strict=True):
                if not handled_before and await self._handle(item):
                    record.items.add(id=pair, cursor_json=place.text)
                    self.handled += 1
        finally:
            if record.items:
                await self.send(record)

    async def _handle(self, item: Any) -> bool:
        if self.lease.lost:
            raise LeaseLost(f"poller {quoted(self.lease.name)} lost its lease; the next run carries on from here")
        resolve = self.session.runtime.resolve
        try:
            await resolve(self.handle(item))
        except Exception as error:
            if isinstance(error, NeedsAsyncio) or not self.on_error:
                raise
            if await resolve(self.on_error(item, error)) is False:
                raise
            return False
        return True
