"""The connection to one server."""

from __future__ import annotations

import threading
import time
from functools import partial
from typing import Any

import grpc

from statewell._contract.wire import METHODS, is_loopback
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
# Without pings, a frozen server looks like a slow one until every call's deadline.
_PING_SECONDS = 3
# On a slow link, a ping or its answer waits behind a large message. So those have a connection of their own.
_BULK_PING_SECONDS = 120
_CHANNEL_OPTIONS = [
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.min_reconnect_backoff_ms", 3000),  # Despite its name, how long one attempt to connect may take.
    ("grpc.use_local_subchannel_pool", 1),  # Connections shared between channels would cross a fork.
    ("grpc.enable_retries", 0),
]
BULK_BYTES = 128 * 1024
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
        self._channels: dict[bool, tuple[grpc.Channel, dict[str, Any]]] = {}
        """By whether it is for bulk, each with its stubs."""
        self._pipeline: Pipeline | None = None
        forking.register(self)

    def start(self, request: Any, timeout: float | None, *, bulk: bool = False) -> Any:
        """Starts the RPC that takes `request`, and returns gRPC's future or stream of responses."""
        method = METHODS[type(request)]
        # The lock keeps a fork from closing the channel in the middle.
        with self._lock:
            rpc = self._rpc(type(request), bulk=bulk)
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
            for channel, _ in self._channels.values():
                channel.close()
            self._pipeline, self._channels = None, {}

    def before_fork(self) -> None:
        self._lock.acquire()
        self.disconnect()

    def after_fork(self, *, in_child: bool) -> None:
        if in_child:
            self._lock = threading.RLock()
        else:
            self._lock.release()

    def _rpc(self, request_type: type[Any], *, bulk: bool = False) -> Any:
        if self._closed:
            raise StatewellError("the client is closed; make a new one")
        if bulk not in self._channels:
            channel = self._connect(_BULK_PING_SECONDS if bulk else _PING_SECONDS)
            self._channels[bulk] = channel, {service: stub(channel) for service, stub in _STUBS.items()}
        method = METHODS[request_type]
        return getattr(self._channels[bulk][1][method.containing_service.name], method.name)

    def _connect(self, ping_seconds: int) -> grpc.Channel:
        options = [
            *_CHANNEL_OPTIONS,
            ("grpc.keepalive_timeout_ms", ping_seconds * 1000),
            ("grpc.http2.ping_timeout_ms", ping_seconds * 1000),
            # A proxy's loopback is not ours.
            ("grpc.enable_http_proxy", int(not is_loopback(self.address.rpartition(":")[0].strip("[]")))),
        ]
        forking.anchor_grpc()
        if self._credentials:
            return grpc.secure_channel(self.address, self._credentials, options)
        return grpc.insecure_channel(self.address, options)
