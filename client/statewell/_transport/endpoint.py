"""The connection to one server."""

from __future__ import annotations

import threading
import time
from functools import partial
from typing import Any

import grpc

from statewell._contract.wire import METHODS
from statewell._transport import forking
from statewell._transport.pipeline import Pipeline
from statewell.errors import StatewellError
from statewell.v1 import adapter_state_pb2_grpc, admin_pb2_grpc, pollers_pb2_grpc, state_pb2, state_pb2_grpc

_STUBS: dict[str, Any] = {
    "StateService": state_pb2_grpc.StateServiceStub,
    "PollerService": pollers_pb2_grpc.PollerServiceStub,
    "AdapterStateService": adapter_state_pb2_grpc.AdapterStateServiceStub,
    "AdminService": admin_pb2_grpc.AdminServiceStub,
}
_CHANNEL_OPTIONS = [
    # Without pings, a frozen server looks like a slow one until every call's deadline.
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.keepalive_timeout_ms", 3000),
    ("grpc.http2.ping_timeout_ms", 3000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.min_reconnect_backoff_ms", 3000),  # Despite its name, how long one attempt to connect may take.
    ("grpc.use_local_subchannel_pool", 1),  # Connections shared between channels would cross a fork.
    ("grpc.enable_retries", 0),
]
_UNARY_SECONDS_AFTER_REFUSAL = 10
_LONGEST_REST_SECONDS = 30


class Endpoint:
    """Connects on first use, and again after a `disconnect`."""

    def __init__(
        self, address: str, credentials: grpc.ChannelCredentials | None, headers: tuple[tuple[str, str], ...]
    ) -> None:
        self.address = address
        self.rests_until = 0.0
        self._rest_seconds = 0.0
        self._credentials = credentials
        self._headers = headers
        self._closed = False
        self._unary_until = 0.0
        self._lock = threading.RLock()
        self._channel: grpc.Channel | None = None
        self._stubs: dict[str, Any] = {}
        self._pipeline: Pipeline | None = None
        forking.register(self)

    def start(self, request: Any, timeout: float | None) -> Any:
        """Starts the RPC that takes `request`, and returns gRPC's future or stream of responses."""
        method = METHODS[type(request)]
        # The lock keeps a fork from closing the channel in the middle.
        with self._lock:
            rpc = self._rpc(type(request))
            begin = rpc if method.server_streaming else rpc.future
            return begin(request, timeout=timeout, metadata=self._headers)

    def pipeline(self) -> Pipeline | None:
        """The open stream, or None for a while after the server refused one."""
        pipeline = self._pipeline
        if pipeline and not pipeline.ended:
            return pipeline
        with self._lock:
            if self._pipeline and self._pipeline.ended:
                if self._pipeline.refused:
                    self._unary_until = time.monotonic() + _UNARY_SECONDS_AFTER_REFUSAL
                self._pipeline = None
            if not self._pipeline and time.monotonic() >= self._unary_until:
                start = partial(self._rpc(state_pb2.PipelineRequest), metadata=self._headers)
                self._pipeline = Pipeline(self.address, start)
            return self._pipeline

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

    def disconnect(self) -> None:
        """Breaks off the calls under way, which their callers then resend."""
        with self._lock:
            if self._pipeline:
                self._pipeline.close()
            if self._channel:
                self._channel.close()
            self._pipeline = self._channel = None

    def before_fork(self) -> None:
        self._lock.acquire()
        self.disconnect()

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._lock = threading.RLock()
        else:
            self._lock.release()

    def _rpc(self, request_type: type[Any]) -> Any:
        if self._closed:
            raise StatewellError("the client is closed; make a new one")
        if not self._channel:
            forking.anchor_grpc()
            if self._credentials:
                self._channel = grpc.secure_channel(self.address, self._credentials, _CHANNEL_OPTIONS)
            else:
                self._channel = grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)
            self._stubs = {service: stub(self._channel) for service, stub in _STUBS.items()}
        method = METHODS[request_type]
        return getattr(self._stubs[method.containing_service.name], method.name)
