"""One place that calls can go to: a server, or an engine in this process."""

from __future__ import annotations

import threading
import time
from typing import Any, Protocol

from statewell._transport import forking
from statewell._transport.runtimes import Runtime
from statewell.errors import StatewellError
from statewell.v1 import state_pb2 as pb

_LONGEST_REST_SECONDS = 30


class Frames(Protocol):
    """One unbroken stretch of a watch."""

    def receive(self) -> pb.WatchResponse:
        """Blocks. It ends by raising a StatewellError."""

    def cancel(self) -> None:
        """From any thread."""


class Endpoint:
    """Connects on first use, and again after a `disconnect`."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.rests_until = 0.0
        self._rest_seconds = 0.0
        self._closed = False
        self._lock = threading.RLock()
        """Keeps a fork from disconnecting in the middle of something."""
        forking.register(self)

    async def attempt(self, runtime: Runtime, request: Any, size: int, timeout: float, bulk: bool) -> Any:
        """Sends a request once. `bulk` says that it, or its answer, may be large."""
        raise NotImplementedError

    def watch(self, request: pb.StateWatch, timeout: float, bulk: bool) -> Frames:
        raise NotImplementedError

    def disconnect(self) -> None:
        """Breaks off the calls under way, which their callers then resend."""
        raise NotImplementedError

    def failed(self) -> None:
        """Has calls prefer other servers, for longer each time."""
        if time.monotonic() >= self.rests_until:
            self._rest_seconds = min(self._rest_seconds * 2 or 1, _LONGEST_REST_SECONDS)
            self.rests_until = time.monotonic() + self._rest_seconds

    def answered(self) -> None:
        self.rests_until = self._rest_seconds = 0.0

    def close(self) -> None:
        self._closed = True
        self.disconnect()

    def before_fork(self) -> None:
        self._lock.acquire()
        self.disconnect()

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._lock = threading.RLock()
        else:
            self._lock.release()

    def _require_open(self) -> None:
        if self._closed:
            raise StatewellError("the client is closed; make a new one")
