"""The embedded store: a SQLite file, which several processes on one machine may share, or memory."""

from __future__ import annotations

import contextlib
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from statewell_server.core.rows import Commit, Page, Row, Scan, Snapshot, Wanted
from statewell_server.stores import base
from statewell_server.stores.base import PoolUse, Rounds, StoreError, StoreMisconfigured, Usage

_SQL = base.statements(__package__)
_APPLICATION_ID = int.from_bytes(b"STWL")
_BUSY_SECONDS = 5
_HINTS = {
    "SQLITE_BUSY": " (another process has kept the file's write lock)",
    "SQLITE_IOERR_WRITE": " (is the disk full, or over a quota?)",
}


def path_of(location: str) -> Path:
    """The file that follows `sqlite://`: /state.db is relative, and //var/lib/state.db is absolute."""
    if not location.startswith("/") or not location.strip("/"):
        raise StoreMisconfigured("write sqlite:///PATH, as in sqlite:///state.db or sqlite:////var/lib/state.db")
    return Path(location[1:]).expanduser().absolute()


class SqliteStore:
    """One connection serves all threads in turn: SQLite has one writer, and Python one interpreter."""

    def __init__(self, path: Path | None) -> None:
        self.description = f"SQLite at {path}" if path else "SQLite in memory"
        self._path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def open(self) -> None:
        try:
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(mode=0o600)
            self._connection = connection = sqlite3.connect(
                self._path or ":memory:", timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")  # On macOS, a plain fsync does not reach the disk.
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                self._migrate(connection)
            connection.execute("PRAGMA journal_mode = WAL")
        except (OSError, sqlite3.Error, StoreMisconfigured) as error:
            self.close()
            if _code(error).startswith("SQLITE_BUSY"):
                raise StoreError(str(error)) from None
            raise StoreMisconfigured(f"cannot open {self.description}: {error}") from None

    def _migrate(self, connection: sqlite3.Connection) -> None:
        (owner,) = connection.execute("PRAGMA application_id").fetchone()
        if owner != _APPLICATION_ID and connection.execute(_SQL["tables"]).fetchone()[0]:
            raise StoreMisconfigured("it is another program's database; name a new file")
        (found,) = connection.execute("PRAGMA user_version").fetchone()
        scripts = base.migrations(__package__)
        base.refuse_newer_format(found, len(scripts))
        for number, script in enumerate(scripts[found:], found + 1):
            for statement in script.split(";\n"):  # executescript would commit first.
                connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {number}")
            connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")

    def read(self, wanted: Mapping[str, Wanted]) -> dict[str, Snapshot]:
        with self._transaction("DEFERRED") as connection:
            return {namespace: _snapshot(connection, namespace, want) for namespace, want in wanted.items()}

    def commit(self, commits: Mapping[str, Commit]) -> set[str]:
        with self._transaction("IMMEDIATE") as connection:
            won = {name for name, commit in commits.items() if _revision(connection, name) == commit.expected}
            for namespace in won:
                _write(connection, namespace, commits[namespace])
        return won

    @contextlib.contextmanager
    def locked(self, namespace: str) -> Iterator[Rounds]:
        with self._transaction("IMMEDIATE"):
            yield self

    def expired(self, now: int, limit: int, max_bytes: int) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        with self._transaction("DEFERRED") as connection:
            with contextlib.closing(connection.execute(_SQL["expired"], (now, limit))) as found:
                for namespace, name, size in found:
                    names.setdefault(namespace, []).append(name)
                    if (max_bytes := max_bytes - size) <= 0:
                        break
            return names

    def namespaces(self, after: str, limit: int) -> list[str]:
        with self._transaction("DEFERRED") as connection:
            return [name for (name,) in connection.execute(_SQL["namespaces"], (after, limit))]

    def usage(self, namespace: str) -> dict[str, Usage]:
        with self._transaction("DEFERRED") as connection:
            return {space: Usage(*sums) for space, *sums in connection.execute(_SQL["usage"], (namespace,))}

    def pool_use(self) -> PoolUse:
        return PoolUse(size=0, in_use=0, waiting=0, waited_seconds=0)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    @contextlib.contextmanager
    def _transaction(self, mode: str) -> Iterator[sqlite3.Connection]:
        with self._lock:
            if not (connection := self._connection):
                raise StoreError("it is not open")
            try:
                if connection.in_transaction:  # Inside `locked`.
                    yield connection
                    return
                with connection:
                    connection.execute(f"BEGIN {mode}")
                    yield connection
            except sqlite3.Error as error:
                code = _code(error)
                in_doubt = mode == "IMMEDIATE" and code.startswith("SQLITE_IOERR")
                raise StoreError(f"SQLite says: {error}{_HINTS.get(code, '')}", outcome_unknown=in_doubt) from None


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")


def _revision(connection: sqlite3.Connection, namespace: str) -> int:
    found = connection.execute(_SQL["revision"], (namespace,)).fetchall()
    return int(found[0][0]) if found else 0


def _snapshot(connection: sqlite3.Connection, namespace: str, wanted: Wanted) -> Snapshot:
    snapshot = Snapshot(_revision(connection, namespace), time.time_ns() // 1000, {}, {})
    names = msgspec.json.encode(wanted.names).decode()
    for name, *fields in connection.execute(_SQL["get"], (namespace, names)):
        snapshot.rows[name] = Row(*fields)
    for scan in wanted.scans:
        snapshot.pages[scan] = _page(connection, namespace, scan, snapshot.rows)
    return snapshot


def _page(connection: sqlite3.Connection, namespace: str, scan: Scan, rows: dict[str, Row]) -> Page:
    names, size = [], 0
    with contextlib.closing(connection.execute(_SQL["scan"], (namespace, *scan[:3]))) as found:
        for name, *fields in found:
            names.append(name)
            rows[name] = Row(*fields)
            if (size := size + len(rows[name].value.encode())) >= scan.max_bytes:
                return Page(names, cut_short=True)
    return Page(names, cut_short=len(names) == scan.limit)


def _write(connection: sqlite3.Connection, namespace: str, commit: Commit) -> None:
    connection.execute(_SQL["set_revision"], (namespace, commit.revision))
    connection.executemany(_SQL["delete"], [(namespace, name) for name in commit.deletes])
    rows = (commit.inserts | commit.upserts).items()
    connection.executemany(
        _SQL["put"],
        [(namespace, name, row.value, row.meta, row.version, row.expires_at) for name, row in rows],
    )
