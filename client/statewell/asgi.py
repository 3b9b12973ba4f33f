"""Middleware for FastAPI, Starlette, Django and other ASGI apps."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from statewell._client.base import BaseClient
from statewell._contract.durations import Duration
from statewell._idempotency import DEFAULT_MAX_BODY, DEFAULT_TTL, METHODS, Guard, Recording, Reply
from statewell._transport.runtimes import ASYNCIO

__all__ = ["IdempotencyMiddleware"]

_Message = MutableMapping[str, Any]
_Receive = Callable[[], Awaitable[_Message]]
_Send = Callable[[_Message], Awaitable[None]]
_Owner = str | bytes | int | None


class IdempotencyMiddleware:
    """Runs a POST or a PATCH once for each Idempotency-Key, and for `ttl` gives a repeat the first response.

    `owner(scope)` names the caller, whose keys are its own. If it returns None, the request goes straight to the app.
    """

    def __init__(
        self,
        app: Callable[[Any, _Receive, _Send], Awaitable[None]],
        *,
        state: BaseClient,
        owner: Callable[[Any], _Owner | Awaitable[_Owner]],
        ttl: Duration | None = DEFAULT_TTL,
        max_body: int = DEFAULT_MAX_BODY,
    ) -> None:
        self._app, self._owner = app, owner
        self._guard = Guard(state, ASYNCIO, owner, ttl, max_body)

    async def __call__(self, scope: _Message, receive: _Receive, send: _Send) -> None:
        guarded = scope["type"] == "http" and scope["method"] in METHODS
        keys = [value for name, value in scope["headers"] if name == b"idempotency-key"] if guarded else []
        if not keys or (owner := await ASYNCIO.resolve(self._owner(scope))) in (None, "", b""):
            return await self._app(scope, receive, send)

        body, more = bytearray(), True
        while more:
            if (message := await receive())["type"] != "http.request":
                return None
            body += message.get("body", b"")
            if len(body) > self._guard.max_body:
                return await _answer(send, self._guard.too_large)
            more = message.get("more_body", False)
        line = f"{scope['method']} {scope['path']!r} {scope.get('query_string', b'').decode('latin-1')}"
        outcome = await self._guard.begin(owner, b",".join(keys).decode("latin-1"), line, whole := bytes(body))
        if isinstance(outcome, Reply):
            return await _answer(send, outcome)
        return await _Exchange(outcome, whole, receive, send).run(self._app, scope)


class _Exchange:
    """Stands between the server and the app, for a request whose body has been read."""

    def __init__(self, recording: Recording, body: bytes, receive: _Receive, send: _Send) -> None:
        self._recording, self._receive, self._send = recording, receive, send
        self._unread: list[_Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def run(self, app: Callable[[Any, _Receive, _Send], Awaitable[None]], scope: _Message) -> None:
        try:
            await app(scope, self.receive, self.send)
        except BaseException:
            await self._recording.fail()
            raise
        await self._recording.end(whole=False)

    async def receive(self) -> _Message:
        return self._unread.pop() if self._unread else await self._receive()

    async def send(self, message: _Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = raw = list(message.get("headers", ()))
            self._recording.start(message["status"], [(n.decode("latin-1"), v.decode("latin-1")) for n, v in raw])
            await self._recording.add(b"")
            with contextlib.suppress(OSError):  # The caller has gone, and will want the body when it comes back.
                await self._send(message)
            return
        if message["type"] == "http.response.body":
            await self._recording.add(message.get("body", b""))
            if not message.get("more_body"):
                await self._recording.end(whole=True)
        try:
            await self._send(message)
        except OSError:  # It is no failure of the app's, whose work must not be done again.
            await self._recording.end(whole=False)
            raise


async def _answer(send: _Send, reply: Reply) -> None:
    headers = [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in reply.headers]
    await send({"type": "http.response.start", "status": reply.status, "headers": headers})
    await send({"type": "http.response.body", "body": reply.body})
