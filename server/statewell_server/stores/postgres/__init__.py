"""The Postgres store, which any number of replicas may share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from statewell_server.core.rows import Commit, Snapshot, Wanted
from statewell_server.stores import base
from statewell_server.stores.base import LockBusy, PoolUse, Rounds, StoreError, StoreMisconfigured, Usage
from statewell_server.stores.postgres.rounds import SQL, Demoted, PostgresRounds

_OLDEST_VERSION = 14
_POOL_WAIT_SECONDS = 2
# The URL may override these.
_DEFAULTS = {
    "application_name": "statewell",
    "connect_timeout": 2,
    "target_session_attrs": "read-write",
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "tcp_user_timeout": 10_000,
}
# libpq gives no SQLSTATE for a failure to connect. These are the causes that no waiting will cure.
_HOPELESS = (
    "authentication failed",
    "no password supplied",
    "does not exist",
    "no pg_hba.conf entry",
    "invalid ",
)


class PostgresStore:
    def __init__(self, url: str, pool_size: int) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:  # Its message quotes the URL, password and all.
            raise StoreMisconfigured(
                "the Postgres URL is malformed; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with special characters percent-encoded"
            ) from None
        if (
            "@" in str(given.get("host")) + str(given.get("dbname"))
            or not str(given.get("port", "0")).replace(",", "0").isdigit()
        ):
            raise StoreMisconfigured(
                "the Postgres URL has a bad port, or a password with an @ or / that is not percent-encoded"
            )
        place = " ".join(f"{name}={given[name]}" for name in ("host", "port", "dbname") if name in given)
        self.description = f"Postgres at {place or 'its default address'}"
        # Prepared statements belong to a connection, which a pooler in transaction mode takes away.
        self._settings: dict[str, Any] = {
            **_DEFAULTS,
            **given,
            "autocommit": True,
            "prepare_threshold": None,
            "client_encoding": "UTF8",
        }
        self._pool = ConnectionPool(
            kwargs=self._settings,
            min_size=min(2, pool_size),
            max_size=pool_size,
            timeout=_POOL_WAIT_SECONDS,
            reconnect_timeout=1,  # Its back-off would outlast an outage; the next caller starts afresh.
            open=False,
            name="statewell",
        )

    def open(self) -> None:
        try:
            with psycopg.connect(**self._settings) as connection, connection.transaction():
                _migrate(connection)
        except psycopg.Error as error:
            cause = _cause(error)
            if not isinstance(error, psycopg.OperationalError) or any(sign in cause for sign in _HOPELESS):
                raise StoreMisconfigured(f"cannot use {self.description}: {cause}") from None
            raise StoreError(cause) from None
        self._pool.open()

    def read(self, wanted: Mapping[str, Wanted]) -> dict[str, Snapshot]:
        with self._connection() as connection:
            return PostgresRounds(connection).read(wanted)

    def commit(self, commits: Mapping[str, Commit]) -> set[str]:
        with self._connection(writes=True) as connection:
            return PostgresRounds(connection).commit(commits)

    @contextlib.contextmanager
    def locked(self, namespace: str) -> Iterator[Rounds]:
        with self._connection(writes=True) as connection, connection.transaction():
            try:
                connection.execute(SQL["lock_namespace"], (namespace,))
            except psycopg.errors.LockNotAvailable:
                raise LockBusy from None
            yield PostgresRounds(connection)

    def expired(self, now: int, limit: int, max_bytes: int) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for namespace, name in self._select("expired", now, limit, max_bytes):
            names.setdefault(namespace, []).append(name)
        return names

    def namespaces(self, after: str, limit: int) -> list[str]:
        return [name for (name,) in self._select("namespaces", after, limit)]

    def usage(self, namespace: str) -> dict[str, Usage]:
        return {space: Usage(*sums) for space, *sums in self._select("usage", namespace)}

    def pool_use(self) -> PoolUse:
        stats = self._pool.get_stats()
        size = stats["pool_size"]
        waited = stats.get("requests_wait_ms", 0) / 1000
        return PoolUse(size, size - stats["pool_available"], stats["requests_waiting"], waited)

    def close(self) -> None:
        self._pool.close(timeout=1)

    def _select(self, statement: str, *arguments: object) -> list[Any]:
        with self._connection() as connection:
            return connection.execute(SQL[statement], arguments).fetchall()

    @contextlib.contextmanager
    def _connection(self, *, writes: bool = False) -> Iterator[psycopg.Connection[Any]]:
        """The one place where the driver's errors become the store's."""
        try:
            connection = self._pool.getconn()
        except psycopg.Error as error:
            cause = "no connection to Postgres could be had" if isinstance(error, PoolTimeout) else _cause(error)
            raise StoreError(cause) from None
        try:
            yield connection
        except psycopg.Error as error:
            # A connection that is still whole has told us that the transaction was rolled back.
            in_doubt = writes and connection.broken
            if connection.broken or isinstance(error, Demoted | psycopg.errors.ReadOnlySqlTransaction):
                connection.close()
                self._pool.drain()  # Its siblings lead to the same server.
            raise StoreError(f"Postgres says: {_cause(error)}", outcome_unknown=in_doubt) from None
        finally:
            self._pool.putconn(connection)


def _migrate(connection: psycopg.Connection[Any]) -> None:
    connection.execute(SQL["lock_schema"])
    [(encoding, version, has_schema, has_format)] = connection.execute(SQL["inspect"]).fetchall()
    if encoding != "UTF8":
        raise StoreMisconfigured(f"the database's encoding is {encoding}; create one with ENCODING 'UTF8'")
    if version // 10_000 < _OLDEST_VERSION:
        raise StoreMisconfigured(f"this is Postgres {version // 10_000}; use {_OLDEST_VERSION} or newer")
    if not has_schema:
        connection.execute(SQL["create_schema"])
    if not has_format:
        connection.execute(SQL["create_format"])
    [(found,)] = connection.execute(SQL["format"]).fetchall()
    scripts = base.migrations(__name__)
    base.refuse_newer_format(found, len(scripts))
    for number, script in enumerate(scripts[found:], found + 1):
        connection.execute(script)
        connection.execute(SQL["record_format"], (number,))


def _cause(error: psycopg.Error) -> str:
    """The error's first line. Its detail and context can quote stored values."""
    if isinstance(error, psycopg.DataError):
        return type(error).__name__
    return error.diag.message_primary or str(error).partition("\n")[0]
