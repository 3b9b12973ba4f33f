"""The two halves of a round on one connection: the arguments of the SQL functions, and their results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import msgspec
import psycopg

from statewell_server.core.rows import Commit, Page, Row, Snapshot, Wanted
from statewell_server.stores import base
from statewell_server.stores.postgres.dialer import Connection

SQL = base.statements(__package__)

_READ, _COMMIT = SQL["read"].encode(), SQL["commit"].encode()
_NAMESPACE, _BY_NAME = -1, 0


class PostgresRounds:
    """Raises psycopg's errors, which the store translates."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def read(self, wanted: Mapping[str, Wanted]) -> dict[str, Snapshot]:
        wants = wanted.values()
        scans = [(owner, scan) for owner, want in enumerate(wants, 1) for scan in want.scans]
        arguments = (
            _texts(list(wanted)),
            _owners(len(want.names) for want in wants),
            _texts([name for want in wants for name in want.names]),
            msgspec.json.encode([(owner, *scan) for owner, scan in scans]).decode() if scans else None,
        )
        found = self._connection.call(_READ, arguments)

        snapshots = [Snapshot(0, 0, {}, {}) for _ in wants]
        scanned: list[list[str]] = [[] for _ in scans]
        for part, owner, name, value, meta, version, expires_at in found:
            snapshot = snapshots[owner - 1]
            if part == _NAMESPACE:
                # A demoted primary still answers reads, and its answers grow stale.
                if meta == "on":
                    raise psycopg.errors.ReadOnlySqlTransaction("the server is read-only")
                snapshot.revision, snapshot.now = version, expires_at
                continue
            if name:
                snapshot.rows[name] = Row(value, meta, version, expires_at)
            if part != _BY_NAME:
                scanned[part - 1].append(name)
        for (owner, scan), names in zip(scans, scanned, strict=True):
            cut_short = names[-1:] == [""]
            snapshots[owner - 1].pages[scan] = Page(names[:-1] if cut_short else names, cut_short)
        return dict(zip(wanted, snapshots, strict=True))

    def commit(self, commits: Mapping[str, Commit]) -> set[str]:
        namespaces = sorted(commits)
        ordered = [commits[namespace] for namespace in namespaces]
        groups = [commit.inserts for commit in ordered] + [commit.upserts for commit in ordered]
        rows = [row for group in groups for row in group.values()]
        arguments = (
            _texts(namespaces),
            _numbers([commit.expected for commit in ordered]),
            _numbers([commit.revision for commit in ordered]),
            str(sum(len(commit.inserts) for commit in ordered)),
            _owners((len(commit.inserts) for commit in ordered), (len(commit.upserts) for commit in ordered)),
            _texts([name for group in groups for name in group]),
            _texts([row.value for row in rows]),
            _texts([row.meta for row in rows]),
            _numbers([row.version for row in rows]),
            _numbers([row.expires_at for row in rows]),
            _owners(len(commit.deletes) for commit in ordered),
            _texts([name for commit in ordered for name in commit.deletes]),
        )
        [(won,)] = self._connection.call(_COMMIT, arguments)
        return {namespace for namespace, held in zip(namespaces, won, strict=True) if held}


# These spell arrays for Postgres a whole column at a time, where psycopg would take an element at a time.
# The results are bound as parameters, and never become part of a statement.


def _texts(texts: Sequence[str]) -> str:
    if not texts:
        return "{}"
    escaped = "\0".join(texts).replace("\\", "\\\\").replace('"', '\\"')  # No text contains NUL.
    return '{"' + escaped.replace("\0", '","') + '"}'


def _numbers(numbers: Sequence[int]) -> str:
    return "{" + msgspec.json.encode(numbers)[1:-1].decode() + "}"


def _owners(*runs: Iterable[int]) -> str:
    """For each run of counts: 1 as often as its first count says, then 2 as often as its second, and so on."""
    owners = "".join(f"{owner}," * count for counts in runs for owner, count in enumerate(counts, 1))
    return "{" + owners[:-1] + "}"
