"""A call as its behaviour sees it, and as the metrics do."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import MethodDescriptor

from statewell_server.core.access import Caller
from statewell_server.observe.metrics import Metrics


@dataclass(slots=True)
class Call:
    caller: Caller
    timeout: float | None


Behaviour = Callable[[Any, Any], Any]
"""Takes a request, or an iterator of them, and a Call. Returns a response, or an iterator of them."""


class Meter:
    """One method's share of the metrics that gRPC servers usually have."""

    def __init__(self, method: MethodDescriptor, metrics: Metrics) -> None:
        streams = "bidi_stream" if method.client_streaming else "server_stream"
        labels = (streams if method.server_streaming else "unary", method.containing_service.full_name, method.name)
        self._started = metrics.grpc_started.labels(*labels)
        self._seconds = metrics.grpc_seconds.labels(*labels)
        self._handled = functools.cache(functools.partial(metrics.grpc_handled.labels, *labels))
        self._handled("OK")

    def begin(self) -> float:
        self._started.inc()
        return time.monotonic()

    def end(self, code: str, started: float) -> None:
        """`code` is a status code's name. It is counted as Go spells it, which dashboards expect."""
        self._handled(code if code == "OK" else code.title().replace("_", "")).inc()
        self._seconds.observe(time.monotonic() - started)
