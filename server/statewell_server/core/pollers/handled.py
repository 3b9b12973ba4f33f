"""What a `poll` has handled, as one request looks it up and adds to it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from statewell._contract.cursors import INSTANT, NUMBER, Cursor, Reading
from statewell_server.core.draft import Draft
from statewell_server.core.layout.idsets import WALK_STEP_ROWS, IdSet, live
from statewell_server.core.pollers.groups import pair_of
from statewell_server.core.pollers.progress import Scan, Task
from statewell_server.core.rows import Row

position_of = attrgetter("position")

_LATEST = "@"  # Before an id's digest, it names the row that holds the id's latest cursor.
_UNSTORED_BYTES = 128 * 1024
_TASK_BYTES = 32


class Handled:
    def __init__(self, draft: Draft, rows: IdSet, scan: Scan, reading: Reading) -> None:
        self._draft, self._rows, self._scan, self._reading = draft, rows, scan, reading

    def _parse(self, text: str) -> Cursor:
        return self._reading.stored(text, self._scan.kind)

    def find(self, tasks: Sequence[Task], cursors: Sequence[Cursor]) -> dict[str, Row]:
        """The rows of those that are on record, by pair. Each task that could be gets its pair."""
        scan, prefix = self._scan, self._rows.prefix
        if scan.unstored and cursors:
            self.flush(min(cursors, key=position_of).position[0])
        head, pairs = self._rows.head(self._draft), []
        for task, cursor in self._suspects(tasks, cursors, all_are_ours=head.count - head.floor == scan.recorded):
            task.pair, task.id = task.pair or pair_of(task.id, cursor), ""
            pairs.append(task.pair)
        self._draft.need(prefix + pair for pair in pairs)
        return {pair: row for pair in pairs if (row := live(self._draft.get(prefix + pair), head))}

    def _suspects(
        self, tasks: Sequence[Task], cursors: Sequence[Cursor], *, all_are_ours: bool
    ) -> list[tuple[Task, Cursor]]:
        """If this scan has recorded all that there is, an item outside the span that it has met is not among it."""
        scan = self._scan
        if not cursors or scan.kind not in (INSTANT, NUMBER):
            return list(zip(tasks, cursors, strict=True))
        span = [self._parse(text) for text in (scan.lowest, scan.highest) if text]
        lowest, highest = min(cursors, key=position_of), max(cursors, key=position_of)
        scan.lowest = min([lowest, *span], key=position_of).text
        scan.highest = max([highest, *span], key=position_of).text
        if not all_are_ours:
            return list(zip(tasks, cursors, strict=True))
        if not span or lowest.position > span[1].position or highest.position < span[0].position:
            return []
        low, high = span[0].position, span[1].position
        return [each for each in zip(tasks, cursors, strict=True) if low <= each[1].position <= high]

    def put(self, pair: str, row: Row | None) -> None:
        self._draft.put(self._rows.prefix + pair, row)

    def latest(self, tasks: Sequence[Task]) -> dict[str, str]:
        """The greatest cursor at which each id is on record, by its key."""
        head = self._rows.head(self._draft)
        wanted = {task.key: self._rows.prefix + _LATEST + task.key for task in tasks}
        self._draft.need(wanted.values())
        return {key: row.value for key, name in wanted.items() if (row := live(self._draft.get(name), head))}

    def from_lead(self, tasks: Sequence[Task], lead: Any) -> int:
        """Where those at or after `lead` begin, among tasks that ascend."""
        return bisect_left(tasks, lead, key=lambda task: self._parse(task.cursor).position[0])

    def defer(self, tasks: Sequence[Task], settled: Any) -> None:
        """For an ascending scan: `store`, put off in the hope that the scan moves past them first."""
        unstored = [*self._scan.unstored, *tasks]
        self._scan.unstored = unstored[self.from_lead(unstored, settled) :]
        if sum([_TASK_BYTES + len(task.cursor) + len(task.id) for task in self._scan.unstored]) > _UNSTORED_BYTES:
            self.flush()

    def flush(self, lead: Any = None) -> None:
        """Stores what was put off, or of that, what is at or after `lead`."""
        unstored = self._scan.unstored
        first = 0 if lead is None else self.from_lead(unstored, lead)
        self.store(unstored[first:], {})
        del unstored[first:]

    def store(self, tasks: Sequence[Task], latest: dict[str, str]) -> None:
        """`latest` has the ids whose greatest cursor has risen, by key."""
        if not tasks:
            return
        draft, rows, scan = self._draft, self._rows, self._scan
        self._pair([task for task in tasks if not task.pair])
        entries = {task.pair: (task.cursor, task.fingerprint) for task in tasks}
        entries |= {_LATEST + key: (cursor, "") for key, cursor in latest.items()}
        head = rows.head(draft)
        for number, (id_, (cursor, fingerprint)) in enumerate(entries.items(), head.count + 1):
            draft.put(rows.prefix + id_, Row(cursor, fingerprint, number))
        head.count += len(entries)
        rows.save(draft, head)
        before, scan.recorded = scan.recorded, scan.recorded + len(entries)
        # The sweeper walks the whole set, so it is sent only each time that the scan has doubled what it stored.
        if scan.settled and (before // WALK_STEP_ROWS).bit_length() < (scan.recorded // WALK_STEP_ROWS).bit_length():
            rows.send_sweeper(draft)

    def _pair(self, tasks: list[Task]) -> None:
        texts = [task.cursor for task in tasks]
        for task, cursor in zip(
            tasks, self._reading.column(texts, self._scan.kind) or map(self._parse, texts), strict=True
        ):
            task.pair = pair_of(task.id, cursor)
