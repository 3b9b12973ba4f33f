"""A namespace as the requests of one round see and change it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from statewell.v1 import state_pb2 as pb
from statewell_server.core.rows import Commit, Row, Scan, Snapshot, Wanted
from statewell_server.core.tallies import Tally

_UNREAD: Any = object()


@dataclass(frozen=True)
class Retention:
    """Times are in microseconds."""

    replay: int
    watch: int
    history: int
    history_depth: int


class RoundAbandoned(Exception):
    """More of the snapshot could not be read, so nothing that the round has done may stand."""


class Draft:
    def __init__(
        self,
        namespace: str,
        wanted: Wanted,
        snapshot: Snapshot,
        retention: Retention,
        read: Callable[[Wanted], Snapshot],
    ) -> None:
        """`read` gives more rows of the same snapshot, or raises RoundAbandoned."""
        self.namespace = namespace
        self.retention = retention
        self.now = snapshot.now
        self.stored_revision = snapshot.revision
        self.revision = snapshot.revision
        self.writer = ""
        self.expired: dict[str, Row] = {}
        """The rows of the snapshot that were past their time, and have been dropped."""
        self.changes: list[tuple[int, int, str, str, str]] = []
        """For the log: version, kind, key, value and writer."""
        self.responses: dict[Row, pb.GetResponse] = {}
        """Lets many reads of one large value share one copy of it."""
        self.tallies: list[tuple[Tally, str, int]] = []
        self._stored: dict[str, Row | None] = dict.fromkeys(wanted.names)
        self._stored.update(snapshot.rows)
        self._rows = self._stored.copy()
        self._pages = snapshot.pages
        self._journal: list[tuple[str, Row | None]] = []
        self._read = read

    def need(self, names: Iterable[str] = (), scans: Iterable[Scan] = ()) -> None:
        """Asks for rows whose names depend on other rows. It costs the round one more read, unless all are here.

        An expired row among them is absent, but is left for another round to remove. So a rule may not answer
        that a value has expired, or write one, on the strength of this alone.
        """
        unread = [name for name in dict.fromkeys(names) if name not in self._rows]
        wanted = Wanted(unread, [scan for scan in scans if scan not in self._pages])
        if wanted.names or wanted.scans:
            snapshot = self._read(wanted)
            self._pages = self._pages | snapshot.pages
            for name, row in (dict.fromkeys(unread) | snapshot.rows).items():
                self._stored.setdefault(name, row)
                self._rows.setdefault(name, None if row and 0 < row.expires_at <= self.now else row)

    def get(self, name: str) -> Row | None:
        """A live row, which the operation must have asked for."""
        return self._rows[name]

    def scan(self, scan: Scan) -> tuple[list[tuple[str, Row]], str]:
        """The live rows of a scan that the operation asked for, and the name to go on after, or ""."""
        page = self._pages[scan]
        last = page.names[-1] if page.cut_short else ""
        before = last + "\0" if last else scan.before
        written = {name for name, _ in self._journal if scan.after < name < before}
        names = sorted(written.union(page.names)) if written else page.names
        rows = [(name, row) for name in names if (row := self._rows[name])]
        if len(rows) > scan.limit:
            return rows[: scan.limit], rows[scan.limit - 1][0]
        return rows, last

    def put(self, name: str, row: Row | None) -> None:
        """Writes a row, or drops it. It need not have been read."""
        self._journal.append((name, self._rows.get(name, _UNREAD)))
        self._rows[name] = row

    def next_version(self) -> int:
        self.revision += 1
        return self.revision

    def expiry(self, ttl: int) -> int:
        """The end of a time to live that starts now. For both, 0 means never."""
        return ttl and self.now + ttl

    def coarse_expiry(self, ttl: int) -> int:
        """`expiry`, up to a thirtieth later. It seldom changes, so rewriting a row seldom moves it in an index."""
        step = ttl // 30 + 1
        return ((self.now + ttl) // step + 1) * step

    def count(self, tally: Tally, label: str = "", amount: int = 1) -> None:
        """Counts something, if the request succeeds and the round commits."""
        self.tallies.append((tally, label, amount))

    def savepoint(self) -> tuple[int, int, int]:
        return len(self._journal), len(self.changes), len(self.tallies)

    def roll_back(self, savepoint: tuple[int, int, int]) -> None:
        """Versions are not taken back: the error may name one, and it must never come to mean something else."""
        writes, changes, tallies = savepoint
        del self.changes[changes:], self.tallies[tallies:]
        while len(self._journal) > writes:
            name, previous = self._journal.pop()
            if previous is not _UNREAD:
                self._rows[name] = previous
            elif name in self._stored:  # A scan has since come across it.
                self._rows[name] = self._stored[name]
            else:
                del self._rows[name]

    def commit(self) -> Commit | None:
        """What the store must do, if anything."""
        if not self._journal and self.revision == self.stored_revision:
            return None
        commit = Commit(self.stored_revision, max(self.revision, self.stored_revision + 1), {}, {}, [])
        for name in sorted(dict(self._journal)):  # An index takes them faster in order.
            row, stored = self._rows[name], self._stored.get(name, _UNREAD)
            if row is not None:
                (commit.inserts if stored is None else commit.upserts)[name] = row
            elif stored is not None:
                commit.deletes.append(name)
        return commit
