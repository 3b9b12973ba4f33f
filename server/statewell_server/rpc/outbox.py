"""Bounds the memory of large answers that their callers are not taking."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable

import grpc

_LARGE_BYTES = 64 * 1024
_WAITING_BYTES = 24 * 1024 * 1024
_SLOW_SECONDS = 2
_STUCK_SECONDS = 60


class Outbox:
    def __init__(self) -> None:
        self._waiting: dict[object, tuple[float, int, grpc.ServicerContext]] = {}
        """Oldest first."""

    def sending(self, size: int, context: grpc.ServicerContext) -> Callable[[], None] | None:
        """If the answer is large, returns the function to call once it has gone."""
        if size < _LARGE_BYTES:
            return None
        self._waiting[ticket := object()] = time.monotonic(), size, context

        def sent() -> None:
            with contextlib.suppress(KeyError):
                del self._waiting[ticket]

        return sent

    def shed(self) -> None:
        """Cancels calls if too much is slow to go. Their clients send them again.

        Those that came first keep their places, so that slow links take turns, unless they have got nowhere.
        """
        now = time.monotonic()
        slow = [entry for entry in self._waiting.copy().values() if now - entry[0] > _SLOW_SECONDS]
        room = _WAITING_BYTES
        for _, size, context in sorted(slow, key=lambda entry: now - entry[0] > _STUCK_SECONDS):
            if (room := room - size) < 0:
                context.cancel()
