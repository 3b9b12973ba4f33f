"""Rows as this server last saw them, so that a round of writes can often do without its read.

What is remembered of a namespace is always true of one revision, and a commit's guard checks that it is still the
present one. So memory can make a commit fail, which then goes again with a read, but never makes one wrong. Nothing is
answered from it without a commit.

It serves rounds of one namespace and a few requests. A busy round shares its read among many, and is faster with it.
"""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from statewell_server.core.admission import Request
from statewell_server.core.allowance import SMALL_VALUE_BYTES
from statewell_server.core.rows import Commit, Presumption, Row, Snapshot

_ALL_BYTES = 32 * 1024 * 1024
_ROW_BYTES = 250  # Beside its texts.
_PASSING_ROWS = 1000
# A request that names more, such as a sweep or `seen_many`, is unlikely to name them again.
_MOST_NAMES = 16
_MOST_REQUESTS = 4

_Rows = dict[str, Row | None]


@dataclass(slots=True)
class _Known:
    """Only the round that has the namespace's lane of writes changes it."""

    life: str
    revision: int
    ahead: int
    """At least how far the store's clock is ahead of our monotonic one."""
    is_ours: bool = False
    """Whether the last read found that nobody else had written. If replicas take turns, presuming only costs time."""
    rows: _Rows = field(default_factory=dict)
    passing: _Rows = field(default_factory=dict)
    """The latest of those that are made for one occasion. They are kept apart, so as not to push out the rest."""
    size: int = _ROW_BYTES
    counted: int = 0

    def put(self, rows: _Rows, name: str, row: Row | None) -> None:
        if name in rows:
            self.size -= _size(name, rows.pop(name))
        if not row or len(row.value) <= SMALL_VALUE_BYTES:
            rows[name] = row
            self.size += _size(name, row)

    def holding(self, name: str) -> _Rows | None:
        return self.rows if name in self.rows else self.passing if name in self.passing else None


def _size(name: str, row: Row | None) -> int:
    return _ROW_BYTES + len(name) + (len(row.value) + len(row.meta) if row else 0)


def _micros() -> int:
    return time.monotonic_ns() // 1000


def _passing_names(request: Request) -> Iterable[str]:
    return (
        (*request.operation.likely_absent, *request.replay.names) if request.replay else request.operation.likely_absent
    )


@dataclass(slots=True)
class Recalled:
    snapshot: Snapshot
    absent: list[str]
    ahead: int

    def presumption(self) -> Presumption:
        """As of now, so it must go to the store at once."""
        return Presumption(self.snapshot.life, _micros() + self.ahead, self.absent)


class Memory:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: dict[str, _Known] = {}
        """The one that has gone longest without a write comes first."""
        self._size = 0

    def recall(self, namespace: str, requests: Sequence[Request]) -> Recalled | None:
        """All that these requests ask for, if each row is remembered or is likely to be absent."""
        if len(requests) > _MOST_REQUESTS or not (known := self._known.get(namespace)) or not known.is_ours:
            return None
        found, absent = dict[str, Row](), list[str]()
        for request in requests:
            if request.operation.scans:
                return None
            passing = _passing_names(request)
            for name in itertools.chain(request.operation.names, request.replay.names if request.replay else ()):
                if (rows := known.holding(name)) is not None:
                    if row := rows[name]:
                        found[name] = row
                elif name in passing:
                    absent.append(name)
                else:
                    return None
        return Recalled(
            Snapshot(known.revision, _micros() + known.ahead, found, {}, {}, known.life), absent, known.ahead
        )

    def note_read(self, namespace: str, requests: Sequence[Request], snapshot: Snapshot) -> None:
        """Before the rules have had the snapshot, or its clock has been moved."""
        if not (snapshot.life and snapshot.revision):
            return
        ahead, known = snapshot.now - _micros(), self._known.get(namespace)
        if known and (known.life, known.revision) == (snapshot.life, snapshot.revision):
            known.is_ours, known.ahead = True, max(known.ahead, ahead) if known.is_ours else ahead
        else:
            known = _Known(snapshot.life, snapshot.revision, ahead)
        for request in requests:
            passing = _passing_names(request)
            lasting = request.operation.names if len(request.operation.names) <= _MOST_NAMES else ()
            for name in itertools.chain(lasting, passing):
                if name not in snapshot.left_out and known.holding(name) is None:
                    known.put(known.passing if name in passing else known.rows, name, snapshot.rows.get(name))
        self._keep(namespace, known)

    def note_commit(self, namespace: str, commit: Commit) -> None:
        """One that has gone through."""
        if not (known := self._known.get(namespace)) or known.revision != commit.expected:
            return
        for name in commit.presumption.absent if commit.presumption else ():
            known.put(known.passing, name, None)
        for written in (commit.inserts, commit.upserts, dict.fromkeys(commit.deletes)):
            for name, row in written.items():
                if (rows := known.holding(name)) is not None:
                    known.put(rows, name, row)
        known.revision = commit.revision
        self._keep(namespace, known)

    def doubt(self, namespace: str) -> None:
        """Has the next round read, and forget all if the namespace has moved on."""
        if known := self._known.get(namespace):
            known.is_ours = False

    def _keep(self, namespace: str, known: _Known) -> None:
        if len(known.passing) > _PASSING_ROWS:
            for name in list(itertools.islice(known.passing, len(known.passing) - _PASSING_ROWS // 2)):
                known.size -= _size(name, known.passing.pop(name))
        with self._lock:
            self._drop(namespace)
            self._known[namespace], known.counted = known, known.size
            self._size += known.counted
            while self._size > _ALL_BYTES:
                self._drop(next(iter(self._known)))

    def _drop(self, namespace: str) -> None:
        if known := self._known.pop(namespace, None):
            self._size -= known.counted
