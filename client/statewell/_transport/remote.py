"""The connection to one server."""

from __future__ import annotations

import threading
import time
from functools import partial
from typing import Any

import grpc

from statewell._contract.wire import ACTION_FIELDS
from statewell._transport import green
from statewell._transport.channels import Channel
from statewell._transport.endpoint import Endpoint, Frames
from statewell._transport.pipeline import NOT_STREAMED, InFlight, Pipeline
from statewell._transport.runtimes import Runtime
from statewell._transport.status import translated
from statewell.errors import StatewellError, Unavailable
from statewell.v1 import state_pb2 as pb

_UNARY_SECONDS_AFTER_REFUSAL = 10


class RemoteEndpoint(Endpoint):
    def __init__(
        self,
        address: str,
        credentials: grpc.ChannelCredentials | None,
        headers: tuple[tuple[str, str], ...],
        *,
        stream: bool,
    ) -> None:
        self._connect = partial(Channel, address, credentials)
        self._headers = headers
        self._streamed = ACTION_FIELDS if stream else {}
        self._unary_until = 0.0
        self._channels: dict[bool, Channel] = {}
        """By whether it is for bulk."""
        self._pipeline: Pipeline | None = None
        self._library = green.library()
        self._lent = green.LentChannels(self._connect, headers)
        super().__init__(address)

    async def attempt(self, runtime: Runtime, request: Any, size: int, timeout: float, bulk: bool) -> Any:
        if not bulk and type(request) in self._streamed and (pipeline := self._open_pipeline()):
            signal = runtime.signal()
            call = InFlight(request, size, timeout, signal.set)
            pipeline.submit(call)
            if not await signal.wait(timeout):
                pipeline.time_out(call)
            if isinstance(call.outcome, StatewellError):
                raise call.outcome
            if call.outcome is not NOT_STREAMED:
                return call.outcome

        with translated(self.address):
            if not self._may_use_threads():
                return self._lent.call(request, timeout, bulk)
            with self._lock:
                future = self._rpc(type(request), bulk).future(request, timeout=timeout, metadata=self._headers)
            signal = runtime.signal()
            future.add_done_callback(lambda _: signal.set())
            # gRPC keeps the deadline, but tells nobody if the channel is closed first.
            if not await signal.wait(timeout + 1):
                raise Unavailable(f"no answer from {self.address}", outcome_unknown=True)
            return future.result()

    def watch(self, request: pb.StateWatch, timeout: float, bulk: bool) -> Frames:
        if not self._may_use_threads():
            return _Frames(self.address, self._lent.stream(request, bulk))
        with self._lock:
            return _Frames(self.address, self._rpc(pb.StateWatch, bulk)(request, metadata=self._headers))

    def disconnect(self) -> None:
        with self._lock:
            if self._pipeline:
                self._pipeline.close()
            for channel in self._channels.values():
                channel.close()
            self._pipeline, self._channels = None, {}
            self._lent.close()

    def _open_pipeline(self) -> Pipeline | None:
        """None for a while after the server refused one."""
        pipeline = self._pipeline
        if pipeline and not pipeline.ended:
            return pipeline
        if not self._may_use_threads():
            return None
        with self._lock:
            if self._pipeline and self._pipeline.ended:
                if self._pipeline.refused:
                    self._unary_until = time.monotonic() + _UNARY_SECONDS_AFTER_REFUSAL
                self._pipeline = None
            if not self._pipeline and time.monotonic() >= self._unary_until:
                start = partial(self._rpc(pb.PipelineRequest, False), metadata=self._headers)
                self._pipeline = Pipeline(self.address, start)
            return self._pipeline

    def _may_use_threads(self) -> bool:
        """Whether gRPC's own can work. A client may be older than the patching, as under `gunicorn --preload`."""
        self._require_open()
        if (library := green.library()) != self._library:
            self._library, self._lock, self._channels = library, threading.RLock(), {}
        return library != "eventlet"

    def _rpc(self, request_type: type[Any], bulk: bool) -> Any:
        self._require_open()
        if bulk not in self._channels:
            if self._library == "gevent":
                green.make_room_in_gevent(self)
            self._channels[bulk] = self._connect(bulk)
        return self._channels[bulk].rpc(request_type)


class _Frames:
    def __init__(self, address: str, stream: Any) -> None:
        self._address, self._stream = address, stream

    def receive(self) -> pb.WatchResponse:
        with translated(self._address):
            frame: pb.WatchResponse | None = next(self._stream, None)
        if frame is None:
            raise Unavailable(f"{self._address} ended the watch")
        return frame

    def cancel(self) -> None:
        self._stream.cancel()
