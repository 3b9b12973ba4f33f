"""The seam between the client and gRPC: a request goes in, and its response or an error comes out."""

from __future__ import annotations

import itertools
import os
import random
import re
import socket
import time
from collections.abc import Sequence
from typing import Any

import grpc

from statewell._contract.limits import RESEND_SECONDS, check_message_size
from statewell._contract.wire import ACTION_FIELDS, CLIENT_HEADER, ENVELOPE_BYTES, REPLAYABLE, TOKEN_HEADER
from statewell._transport.endpoint import BULK_BYTES, Endpoint
from statewell._transport.pipeline import NOT_STREAMED, InFlight
from statewell._transport.retries import Retries, request_ids
from statewell._transport.runtimes import Runtime
from statewell._transport.status import error_of
from statewell._transport.tls import TLS, credentials
from statewell.errors import InvalidArgument, Overloaded, StatewellError, Unavailable, from_proto, quoted
from statewell.v1 import state_pb2 as pb

DEFAULT_PORT = 7411
_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?", re.ASCII)


def process_name() -> str:
    """What this process is called as a holder or a writer."""
    return f"{socket.gethostname().encode('ascii', 'replace').decode()}:{os.getpid()}"


class Transport:
    """Spreads calls over its servers in turn, and resends those that get no answer."""

    def __init__(
        self, address: str | Sequence[str], *, token: str | None, tls: TLS | bool | None, stream: bool
    ) -> None:
        headers: tuple[tuple[str, str], ...] = ((CLIENT_HEADER, process_name()),)
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise InvalidArgument("the token has characters that no token has; copy it again")
            headers += ((TOKEN_HEADER, f"Bearer {token}"),)
        secure = credentials(tls)
        self._endpoints = [Endpoint(target, secure, headers) for target in _targets(address)]
        self._turns = itertools.count(random.randrange(len(self._endpoints)))
        self._streamed = ACTION_FIELDS if stream else {}

    async def call(self, runtime: Runtime, request: Any, timeout: float) -> Any:
        writes = _identify(request)
        size = request.ByteSize()
        check_message_size("request", size + ENVELOPE_BYTES)
        started, left = time.monotonic(), timeout
        retries: Retries | None = None
        broke: Endpoint | None = None
        while True:
            endpoint = self.endpoint()
            # A connection that broke with the call under way may have been held up by a large answer.
            bulk = size > BULK_BYTES or endpoint is broke
            try:
                response = await self._attempt(runtime, endpoint, request, size, min(left, RESEND_SECONDS), bulk)
                if retries and retries.in_doubt and type(response) is pb.BatchResponse:
                    _raise_overload(response)
            except StatewellError as error:
                if isinstance(error, Unavailable):
                    endpoint.failed()
                    broke = endpoint if error.outcome_unknown else broke
                retries = retries or Retries(started, timeout, writes=writes)
                await runtime.sleep(retries.pause_after(error))
                left = max(started + timeout - time.monotonic(), 0)
            else:
                if endpoint.rests_until:
                    endpoint.answered()
                return response

    def endpoint(self) -> Endpoint:
        """The next server in turn, passing over those that failed lately unless all did."""
        endpoints = self._endpoints
        if len(endpoints) > 1:
            now = time.monotonic()
            endpoints = [endpoint for endpoint in endpoints if endpoint.rests_until <= now] or endpoints
        return endpoints[next(self._turns) % len(endpoints)]

    def close(self) -> None:
        for endpoint in self._endpoints:
            endpoint.close()

    async def _attempt(
        self, runtime: Runtime, endpoint: Endpoint, request: Any, size: int, timeout: float, bulk: bool
    ) -> Any:
        if not bulk and type(request) in self._streamed and (pipeline := endpoint.pipeline()):
            signal = runtime.signal()
            call = InFlight(request, size, timeout, signal.set)
            pipeline.submit(call)
            if not await signal.wait(timeout):
                pipeline.time_out(call)
            if isinstance(call.outcome, StatewellError):
                raise call.outcome
            if call.outcome is not NOT_STREAMED:
                return call.outcome

        signal, future = runtime.signal(), endpoint.start(request, timeout, bulk=bulk)
        future.add_done_callback(lambda _: signal.set())
        # gRPC keeps the deadline, but tells nobody if the channel is closed first.
        if not await signal.wait(timeout + 1):
            raise Unavailable(f"no answer from {endpoint.address}", outcome_unknown=True)
        try:
            return future.result()
        except grpc.RpcError as failure:
            raise error_of(failure, endpoint.address) from None


def _raise_overload(response: pb.BatchResponse) -> None:
    """An action that this attempt had no room for may have been carried out by an earlier one."""
    for result in response.results:
        if result.HasField("error") and isinstance(error := from_proto(result.error), Overloaded):
            raise error


def _identify(request: Any) -> bool:
    """Gives each write in `request` a new request id, and tells whether there is any."""
    if type(request) in REPLAYABLE:
        request.request_id = request_ids.next()
        return True
    if type(request) is pb.BatchRequest:
        return sum(_identify(getattr(action, str(action.WhichOneof("action")))) for action in request.actions) > 0
    return False


def _targets(address: str | Sequence[str]) -> list[str]:
    targets = []
    for part in address.split(",") if isinstance(address, str) else address:
        match = _ADDRESS.fullmatch(str(part).strip())
        if not match or not 0 < int(match[2] or DEFAULT_PORT) < 65536:
            raise InvalidArgument(f"address {quoted(str(part))} is not HOST:PORT, as in localhost:{DEFAULT_PORT}")
        targets.append(f"{match[1]}:{match[2] or DEFAULT_PORT}")
    if not targets:
        raise InvalidArgument("the list of addresses is empty")
    return targets
