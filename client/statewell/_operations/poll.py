"""`poll`: one whole polling run."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import AsyncIterable, Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from statewell._contract import cursors, durations, json_text
from statewell._contract.cursors import Cursor
from statewell._contract.durations import Duration
from statewell._contract.limits import (
    DEFAULT_HOLD,
    MAX_IDS,
    MAX_MESSAGE_BYTES,
    MAX_VALUE_BYTES,
    POLL_SCOPE,
    check_integer,
    check_name,
)
from statewell._operations import values
from statewell._operations.leases import Lease, acquire
from statewell._operations.poll_window import Since, Unit, Window
from statewell._operations.values import Id, Order
from statewell._session.callbacks import check_callback, record_work
from statewell._session.session import Session
from statewell._transport.runtimes import END, NeedsAsyncio
from statewell.errors import InvalidArgument, LeaseLost, StatewellError, quoted
from statewell.results import Polled
from statewell.v1 import state_pb2 as pb

# A group is recorded in one request, which must have room for one more cursor of any size, the name and the fence.
_FULL_GROUP_BYTES = MAX_MESSAGE_BYTES - MAX_VALUE_BYTES - 8192
_PAIR_BYTES = 48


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
    moves only once the source is exhausted. An exception over an item ends the run, unless
    `on_error(item, error)` returns anything but False. Raises LeaseHeld, after `wait`, during another run.
    """
    check_callback(session, "fetch", fetch, may_yield=True)
    for what, callback in {"handle": handle, "id": id, "cursor": cursor}.items():
        check_callback(session, what, callback)
    if on_error is not None:
        check_callback(session, "on_error", on_error)
    window = Window(start, lookback, unit)
    group_size = min(check_integer("flush_every", flush_every, 1), MAX_IDS)
    begin = pb.StateBeginPoll(key=check_name("name", name), order=values.order_of(order))
    if start is not None:
        begin.start_json = cursors.encode(start, "start")
        window.check(cursors.parse(begin.start_json, any_text=bool(order)))

    lease = await acquire(session, name, durations.spelled(hold, "hold"), wait, namespace, POLL_SCOPE)
    try:
        run = _Polling(session, lease, window, id, cursor, handle, on_error, order, group_size)
        started_at = await run.begin(begin)
        await run.consume(await session.runtime.resolve(fetch(run.since.value if run.since else None)))
        reached = await run.advance(cap=None if allow_future else started_at)
        return Polled(run.handled, run.met - run.handled, json_text.decode(reached))
    finally:
        await lease._release()


@dataclass
class _Group:
    """Items that are looked up in one request, and recorded in another."""

    items: dict[str, tuple[Any, Cursor]] = field(default_factory=dict)
    size: int = 0

    def add(self, pair: str, item: Any, place: Cursor) -> None:
        if pair not in self.items:
            self.items[pair] = item, place
            self.size += _PAIR_BYTES + len(place.text.encode())


@dataclass
class _Polling:
    session: Session
    lease: Lease
    window: Window
    id: Callable[[Any], Any]
    cursor: Callable[[Any], Any]
    handle: Callable[[Any], Any]
    on_error: Callable[[Any, Exception], Any] | None
    order: Order
    group_size: int
    model: Cursor | None = None
    """The cursor that fixes the kind: the stored one, or else the first one met."""
    since: Since | None = None
    greatest: Cursor | None = None
    met: int = 0
    handled: int = 0

    async def begin(self, request: pb.StateBeginPoll) -> int:
        """Returns the store's clock, in nanoseconds."""
        begun: pb.BeginPollResponse = await self._send(request, self.lease)
        if begun.cursor_json:
            self.model = cursors.parse(begun.cursor_json, begun.cursor_kind)
            self.since = self.window.since(self.model)
            trim = pb.StateTrimHandled(since_json=self.since.keep_from.text, cursor_kind=begun.cursor_kind)
            await self._send(trim, self.lease)
        return begun.now.ToNanoseconds()

    async def consume(self, items: Any) -> None:
        if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable | AsyncIterable):
            raise InvalidArgument(f"fetch returned {type(items).__name__}; have it yield its items, or return a list")
        take, more = self.session.runtime.iterate(items), True
        try:
            while more:
                group = _Group()
                try:
                    more = await self._fill(group, take)
                except Exception:
                    # What arrived before the source failed is as good as any, and may be all that ever does.
                    await self._handle_group(group)
                    raise
                await self._handle_group(group)
        finally:
            # A source that is left half read lets go of its connection now, and not when it is collected.
            if inspect.isgenerator(items):
                items.close()
            elif inspect.isasyncgen(items):
                await items.aclose()

    async def advance(self, cap: int | None) -> str:
        """Returns the text of the stored cursor."""
        if not (self.model and self.greatest):
            return self.model.text if self.model else "null"
        # A new key takes the kind of its first value, and the greatest hex id may happen to be all digits.
        misleading = not self.since and cursors.parse(self.greatest.text, any_text=bool(self.order)) != self.greatest
        for place in [self.model, self.greatest] if misleading else [self.greatest]:
            text = (place if cap is None else self.window.capped(place, cap)).text
            request = pb.StateAdvance(value_json=text, order=values.order_of(self.order))
            moved: pb.AdvanceResponse = await self._send(request, self.lease)
        return moved.value_json

    async def _send(self, request: Any, fence: Lease | None) -> Any:
        request.key = self.lease.name
        return await self.session.send(request, self.lease._fence.namespace, fence)

    async def _fill(self, group: _Group, take: Callable[[], Awaitable[Any]]) -> bool:
        """Returns whether the source may have more."""
        while len(group.items) < self.group_size and group.size < _FULL_GROUP_BYTES:
            if (item := await take()) is END:
                return False
            self.met += 1
            try:
                place = await self._place(item)
                if self.since and self.since.excludes(place):
                    continue
                pair = await self._pair(item, place)
            except Exception as error:
                if await self._lets_pass(item, error):
                    continue
                raise
            if not self.model:
                self.window.check(place)
                self.model = place
            if not self.greatest or place.position > self.greatest.position:
                self.greatest = place
            group.add(pair, item, place)
        return True

    async def _place(self, item: Any) -> Cursor:
        text = cursors.encode(await self.session.runtime.resolve(self.cursor(item)))
        if self.model:
            return cursors.parse_beside(text, self.model, self.lease.name, any_text=bool(self.order))
        return cursors.parse(text, any_text=bool(self.order))

    async def _pair(self, item: Any, place: Cursor) -> str:
        """Stands for an id of any length at a position, however the source spells that. It is stored."""
        if not (id := values.id_text(await self.session.runtime.resolve(self.id(item)))):
            raise InvalidArgument("an item's id is empty, so it cannot be told from others; give each its own")
        position = [part.as_integer_ratio() if isinstance(part, Decimal) else part for part in place.position]
        # The repr of a str subclass, such as an enum's member, is not that of its text.
        return hashlib.blake2b(ascii([str.__str__(id), *position]).encode(), digest_size=16).hexdigest()

    async def _handle_group(self, group: _Group) -> None:
        if not group.items:
            return
        found = await self._send(pb.StateFindHandled(ids=group.items), None)
        record = pb.StateRecordHandled(key=self.lease.name)
        try:
            for (pair, (item, place)), handled_before in zip(group.items.items(), found.handled, strict=True):
                if not handled_before and await self._handle(item):
                    record.items.add(id=pair, cursor_json=place.text)
                    self.handled += 1
        except BaseException as error:
            try:
                await self._record(record)
            except StatewellError as failure:
                error.add_note(f"the next run may repeat the last {len(record.items):,} handled: {failure}")
            raise
        await self._record(record)

    async def _record(self, record: pb.StateRecordHandled) -> None:
        # Fenced, though the items were handled either way: a run in flight must not undo `rewind --forget`.
        if record.items:
            await record_work(self.session, record, self.lease._fence.namespace, self.lease)

    async def _handle(self, item: Any) -> bool:
        if self.lease.lost:
            raise LeaseLost(f"poller {quoted(self.lease.name)} lost its lease; the next run carries on from here")
        try:
            await self.session.runtime.resolve(self.handle(item))
        except Exception as error:
            if await self._lets_pass(item, error):
                return False
            raise
        return True

    async def _lets_pass(self, item: Any, error: Exception) -> bool:
        if self.on_error is None or isinstance(error, NeedsAsyncio):
            return False
        return await self.session.runtime.resolve(self.on_error(item, error)) is not False
