"""Lends connections. This is the one place where the driver's errors in a round become the store's."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from statewell_server.stores.base import PoolUse, StoreError
from statewell_server.stores.postgres.dialer import Connection, Dialer, cause_of
from statewell_server.stores.postgres.watchdog import Watchdog

_WAIT_SECONDS = 3
_ASK_AGAIN_SECONDS = 0.2


class Disconnected(StoreError):
    """The connection was dead, or led to a server that is no longer the primary. A new one may do better."""


class Pool:
    def __init__(self, dialer: Dialer, watchdog: Watchdog, size: int) -> None:
        class Dialled(Connection):
            @classmethod
            def connect(cls, *_: Any, **__: Any) -> Any:
                return dialer.connect()

        self._dialer = dialer
        self._watchdog = watchdog
        self._pool = ConnectionPool[Connection](
            connection_class=Dialled,
            min_size=min(2, size),
            max_size=size,
            reconnect_timeout=0,  # Its back-off would outlast an outage. Each caller starts afresh instead.
            open=False,
            name="statewell",
        )

    def open(self) -> None:
        self._pool.open()

    def close(self) -> None:
        self._pool.close(timeout=_ASK_AGAIN_SECONDS)

    def use(self) -> PoolUse:
        stats = self._pool.get_stats()
        size = stats["pool_size"]
        waited = stats.get("requests_wait_ms", 0) / 1000
        return PoolUse(size, size - stats["pool_available"], stats["requests_waiting"], waited)

    @contextlib.contextmanager
    def connection(self, seconds: float, *, writes: bool = False) -> Iterator[Connection]:
        """A connection for at most `seconds`."""
        connection = self._take()
        try:
            with self._watchdog.watching(connection, seconds):
                yield connection
            if connection.unreplicated:
                raise StoreError("the commit's wait for a synchronous standby was cancelled", outcome_unknown=True)
        except psycopg.Error as error:
            raise self._failure(connection, error, writes=writes) from None
        finally:
            if connection.cut_because or connection.unreplicated:
                connection.close()
            self._pool.putconn(connection)

    def _take(self) -> Connection:
        deadline = time.monotonic() + _WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                return self._pool.getconn(_ASK_AGAIN_SECONDS)
            except PoolClosed:
                raise StoreError("it is not open") from None
            except PoolTimeout:
                # The pool connects in the background, and keeps the cause of a failure to itself.
                if failure := self._dialer.failure:
                    raise StoreError(failure) from None
        raise StoreError(f"no connection to Postgres came free in {_WAIT_SECONDS}s; is --pool-size too small?")

    def _failure(self, connection: Connection, error: psycopg.Error, *, writes: bool) -> StoreError:
        message = f"Postgres says: {cause_of(error)}"
        demoted = isinstance(error, psycopg.errors.ReadOnlySqlTransaction)
        if not (connection.broken or demoted):
            return StoreError(message)  # A connection that is still whole has told us of a rollback.
        in_doubt = writes and connection.broken
        connection.close()
        self._pool.drain()  # Its siblings lead to the same server.
        if demoted:  # A commit under way there may be waiting for the very standby that was promoted.
            self._watchdog.abandon(connection.host, message)
        if connection.cut_because:
            return StoreError(connection.cut_because, outcome_unknown=in_doubt)
        return Disconnected(message, outcome_unknown=in_doubt)
