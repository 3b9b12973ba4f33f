"""What the blocking and the asyncio client share: settings, a transport, and a way to wait."""

from __future__ import annotations

import os
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from statewell import durations
from statewell.durations import Duration
from statewell.errors import InProgress, InvalidArgument, LeaseHeld, LeaseLost
from statewell.limits import check_namespace
from statewell.transport.retries import pauses
from statewell.transport.runtimes import Runtime
from statewell.transport.tls import TLS
from statewell.transport.transport import DEFAULT_PORT, Transport

if TYPE_CHECKING:
    from statewell._leases import Lease

T = TypeVar("T")


@dataclass(slots=True)
class Call(Generic[T]):
    """One request, not yet sent, and the way from its response to a result."""

    request: Any
    result: Callable[[Any], T]
    namespace: str | None = None
    fence: Lease | None = None


@dataclass(frozen=True, slots=True)
class Session:
    transport: Transport
    runtime: Runtime
    namespace: str
    timeout: float

    def address(self, request: Any, namespace: str | None, fence: Lease | None = None) -> Any:
        """Fills in the namespace and the fence of `request`, and returns it."""
        request.namespace = self.namespace if namespace is None else check_namespace(namespace)
        if fence is not None:
            if not hasattr(fence, "_fence"):
                raise InvalidArgument(f"fence must be what `with lease(...)` gives, not {type(fence).__name__}")
            request.fence.CopyFrom(fence._fence)
        return request

    async def send(self, request: Any, namespace: str | None = None, fence: Lease | None = None) -> Any:
        """The response to any unary request."""
        try:
            return await self.transport.call(self.runtime, self.address(request, namespace, fence), self.timeout)
        except LeaseLost as error:
            if fence is not None:
                fence._heed(error)
            raise

    async def run(self, call: Call[T]) -> T:
        return call.result(await self.send(call.request, call.namespace, call.fence))

    async def when_free(self, attempt: Callable[[], Awaitable[T]], wait: Duration | float | None) -> T:
        """Repeats `attempt` for up to `wait`, while someone else holds what it needs."""
        deadline = time.monotonic() + durations.seconds(wait or 0, "wait", zero=True)
        backoff = pauses()
        while True:
            try:
                return await attempt()
            except (LeaseHeld, InProgress):
                if (left := deadline - time.monotonic()) <= 0:
                    raise
            await self.runtime.sleep(min(next(backoff), left))


class BaseClient:
    _runtime: Runtime

    def __init__(
        self,
        address: str | Sequence[str] | None = None,
        *,
        namespace: str | None = None,
        token: str | None = None,
        timeout: Duration | float = 30,
        tls: TLS | bool | None = None,
        stream: bool = True,
    ) -> None:
        """Connects on first use.

        `address` is HOST:PORT, or several replicas in a list or between commas. It, `namespace` and
        `token` default to STATEWELL_ADDRESS, STATEWELL_NAMESPACE and STATEWELL_TOKEN. Each call retries an
        unreachable server for `timeout`, then raises Unavailable. With `stream=False` every call is unary.
        """
        if address is None:
            address = os.environ.get("STATEWELL_ADDRESS") or f"127.0.0.1:{DEFAULT_PORT}"
        if namespace is None:
            namespace = os.environ.get("STATEWELL_NAMESPACE", "")
        if token is None:
            token = os.environ.get("STATEWELL_TOKEN")
        self._options: dict[str, Any] = {
            "address": address if isinstance(address, str) else list(address),
            "namespace": namespace,
            "token": token or "",
            "timeout": durations.seconds(timeout, "timeout"),
            "tls": tls,
            "stream": stream,
        }
        """The arguments that make a like client in another process."""
        self._session = Session(
            Transport(address, token=token, tls=tls, stream=stream),
            self._runtime,
            check_namespace(namespace),
            self._options["timeout"],
        )

    @property
    def namespace(self) -> str:
        """The namespace of calls that name none."""
        return self._session.namespace
