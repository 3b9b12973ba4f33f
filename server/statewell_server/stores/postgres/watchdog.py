"""Ends the waits that Postgres never will.

A frozen server keeps its connections open, and its own timeouts freeze with it. A time limit alone would
have to choose between slow failover and failing slow queries. So when a statement is late, the watchdog
tries a new connection to the same host, and gives up on that host only if it is silent too.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from statewell_server.stores.postgres.dialer import Connection, Dialer, Host

PATROL_SECONDS = 0.1
_LATE_SECONDS = 0.5


class Watchdog:
    def __init__(self, dialer: Dialer) -> None:
        self._dialer = dialer
        self._busy: dict[Connection, tuple[float, float]] = {}
        """Since when, and for how long at most."""
        self._probed_at = 0.0

    @contextlib.contextmanager
    def watching(self, connection: Connection, seconds: float) -> Iterator[None]:
        self._busy[connection] = time.monotonic(), seconds
        try:
            yield
        finally:
            del self._busy[connection]

    def patrol(self) -> None:
        now, late = time.monotonic(), set()
        for connection, (since, seconds) in self._busy.copy().items():
            if now - since > seconds:
                connection.cut(f"Postgres did not answer in {seconds:g}s")
            elif now - max(since, self._probed_at) > _LATE_SECONDS:
                late.add(connection.host)
        for host in late:
            if self._dialer.is_silent(host):
                self.abandon(host, "Postgres has stopped answering")
            self._probed_at = time.monotonic()

    def abandon(self, host: Host, cause: str) -> None:
        for connection in self._busy.copy():
            if connection.host == host:
                connection.cut(cause)
