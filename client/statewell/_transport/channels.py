"""A gRPC channel to one server, with its RPCs."""

from __future__ import annotations

from typing import Any

import grpc

from statewell._contract.wire import METHODS, is_loopback
from statewell._transport import forking
from statewell.v1 import adapter_state_pb2_grpc, admin_pb2_grpc, pollers_pb2_grpc, state_pb2_grpc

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
_OPTIONS = [
    ("grpc.keepalive_time_ms", 2000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.min_reconnect_backoff_ms", 3000),  # Despite its name, how long one attempt to connect may take.
    ("grpc.use_local_subchannel_pool", 1),  # Connections shared between channels would cross a fork.
    ("grpc.enable_retries", 0),
]


class Channel:
    def __init__(
        self, address: str, credentials: grpc.ChannelCredentials | None, bulk: bool, *more: tuple[str, int]
    ) -> None:
        ping_ms = 1000 * (_BULK_PING_SECONDS if bulk else _PING_SECONDS)
        options = [
            *_OPTIONS,
            *more,
            ("grpc.keepalive_timeout_ms", ping_ms),
            ("grpc.http2.ping_timeout_ms", ping_ms),
            # A proxy's loopback is not ours.
            ("grpc.enable_http_proxy", int(not is_loopback(address.rpartition(":")[0].strip("[]")))),
        ]
        forking.anchor_grpc()
        if credentials:
            self._channel = grpc.secure_channel(address, credentials, options)
        else:
            self._channel = grpc.insecure_channel(address, options)
        self._stubs = {service: stub(self._channel) for service, stub in _STUBS.items()}

    def rpc(self, request_type: type[Any]) -> Any:
        method = METHODS[request_type]
        return getattr(self._stubs[method.containing_service.name], method.name)

    def close(self) -> None:
        self._channel.close()
