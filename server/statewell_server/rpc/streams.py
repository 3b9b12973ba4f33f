"""The open streams. Each holds a thread, so they are capped, and ended when the server or their token goes."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from statewell.errors import Overloaded, StatewellError, Unauthenticated, Unavailable
from statewell_server.observe.metrics import Metrics
from statewell_server.rpc.calls import RpcCall
from statewell_server.security.tokens import Gatekeeper

_MAX_REFLECTION_STREAMS = 8


@dataclass(eq=False)
class Stream:
    call: RpcCall
    wake: Callable[[], object]
    ended: bool = False
    error: StatewellError | None = None

    def end(self, error: StatewellError | None = None) -> None:
        """Has the stream take nothing more, answer what it has taken, and close with `error`."""
        self.error = self.error or error
        self.ended = True
        self.wake()


class Streams:
    def __init__(self, max_streams: int, gatekeeper: Gatekeeper, metrics: Metrics) -> None:
        self.limits = {"pipeline": max_streams, "watch": max_streams, "reflection": _MAX_REFLECTION_STREAMS}
        self._gatekeeper = gatekeeper
        self._lock = threading.Lock()
        self._open: dict[str, set[Stream]] = {kind: set() for kind in self.limits}
        self._stopping = False
        for kind, streams in self._open.items():
            metrics.streams.labels(kind).set_function(streams.__len__)

    @contextlib.contextmanager
    def open(self, kind: str, call: RpcCall, wake: Callable[[], object]) -> Iterator[Stream]:
        stream = Stream(call, wake)
        with self._lock:
            if self._stopping:
                raise Unavailable("the server is stopping")
            if len(self._open[kind]) >= self.limits[kind]:
                raise Overloaded(f"the server has its {self.limits[kind]} {kind} streams open; raise --max-streams")
            self._open[kind].add(stream)
        try:
            self._check_token(stream)  # It may have been revoked since the call began.
            if not call.context.add_callback(stream.end):
                stream.end()
            yield stream
        finally:
            stream.end()
            with self._lock:
                self._open[kind].remove(stream)
        if stream.error:
            raise stream.error

    def check_tokens(self) -> None:
        for stream in self._all():
            self._check_token(stream)

    def stop(self) -> None:
        self._stopping = True
        for stream in self._all():
            stream.end(Unavailable("the server is stopping"))

    def _all(self) -> list[Stream]:
        with self._lock:
            return [stream for streams in self._open.values() for stream in streams]

    def _check_token(self, stream: Stream) -> None:
        call = stream.call
        try:
            if self._gatekeeper.requires_tokens and self._gatekeeper.identify(call.authorization, "") != call.caller:
                stream.end(Unavailable("the token's rights have changed; connect again"))
        except Unauthenticated as error:
            stream.end(error)
