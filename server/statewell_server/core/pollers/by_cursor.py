"""`poll`: what is new is each pair of an id and a cursor that is not too old, and has not been handled."""

from __future__ import annotations

import contextlib
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from statewell._contract import cursors
from statewell._contract.cursors import TEXT, Cursor
from statewell.errors import CursorMismatch, InvalidArgument, excerpt, quoted
from statewell.v1 import pollers_pb2 as pb
from statewell_server.core.layout import value_rows
from statewell_server.core.layout.failed_rows import Failed
from statewell_server.core.layout.idsets import WALK_STEP_ROWS, live
from statewell_server.core.pollers.groups import Group, digest, pair_of
from statewell_server.core.pollers.progress import Task
from statewell_server.core.pollers.scanner import Scanner, ScanRefused, unusable
from statewell_server.core.pollers.window import Window
from statewell_server.core.rows import Row
from statewell_server.core.rules.advance import stored_cursor

_LATEST = "@"  # Before an id's digest, it names the row among the handled that holds the id's latest cursor.


class _Item(NamedTuple):
    task: Task
    cursor: Cursor | None


class ByCursor(Scanner):
    @cached_property
    def window(self) -> Window:
        return Window(self.options)

    def _parsed(self, text: str) -> Cursor | None:
        return self._cursor(text) if text else None

    def _cursor(self, text: str) -> Cursor:
        return self.window.reading.stored(text, self.scan.kind)

    def open(self) -> None:
        scan, stored = self.scan, self._stored()
        if not stored:
            self.poller.floor = ""
            self.rows.handled.keep_all(self.draft)  # A deleted cursor's bound would drop what this scan records.
            return
        since = self.window.since(stored, self._floor(stored))
        scan.since, scan.greatest = since.text, stored.text
        self._trim(since)

    def _stored(self) -> Cursor | None:
        """The cursor, which `start` creates if there is none."""
        name, start, reading = self.rows.name, self.options.start, self.window.reading
        if not (current := value_rows.get(self.draft, name)):
            if not start:
                return None
            self._adopt(created := reading.parse(start))
            value_rows.put(self.draft, name, start, 0, created.kind)
            self.poller.floor = start
            return created
        # A start that looked like a number has fixed nothing until the cursor moves, so an order may still correct it.
        stored = (
            reading.parse(start) if reading.order and current.value == start else stored_cursor(name, current, reading)
        )
        if reading.order:
            reading.beside(stored.text, stored, name)
        self._adopt(stored)
        value_rows.amend(self.draft, name, current, current.expires_at, stored.kind)
        return stored

    def _floor(self, stored: Cursor) -> Cursor | None:
        with contextlib.suppress(InvalidArgument):
            floor = self._parsed(self.poller.floor)
            if floor and floor.kind == stored.kind and floor.position <= stored.position:
                return floor
        self.poller.floor = ""  # The cursor has been moved below it, or to another kind.
        return None

    def _adopt(self, model: Cursor) -> None:
        """Fixes the kind of the scan's cursors."""
        self.window.check(model)
        self._check_start(model)
        self.scan.kind = model.kind
        if cursors.part_kinds(model.kind)[0] == TEXT and not self.poller.warned:
            self.poller.warned = True
            self.warning = (
                f"poller {quoted(self.rows.name)} compares its cursors, such as {excerpt(model.text)}, as text, and "
                "skips an item whose cursor sorts before the last; if they are tokens, use follow, and otherwise "
                'confirm the order with order="text" or order="natural"'
            )

    def _check_start(self, model: Cursor) -> None:
        if self.options.start:  # `since` is spelled like it, so the two must be of one kind.
            self.window.reading.beside(self.options.start, model, self.rows.name)

    def _trim(self, since: Cursor) -> None:
        if self.rows.handled.trim(self.draft, since, self.options.timezone, by_lead=self._is_by_lead(since)):
            self.rows.handled.send_sweeper(self.draft)

    def _is_by_lead(self, since: Cursor) -> bool:
        """Tie-breakers count only if the lead is the cursor's own."""
        greatest = self._parsed(self.scan.greatest)
        is_own = greatest and greatest.position[0] == since.position[0]
        return self.options.ascending or bool(self.options.timezone) or self.window.looks_back(since) or not is_own

    def enter(self) -> pb.Place:
        scan, run = self.scan, self.run
        if model := self._parsed(scan.greatest or scan.last):
            self._check_start(model)
        place = self.place()
        run.since, run.previous = place.since_json, scan.resume_after if scan.resume else ""
        run.by_lead = bool(run.since) and self._is_by_lead(self._cursor(run.since))
        return place

    def place(self) -> pb.Place:
        scan = self.scan
        if scan.last and not scan.resume:
            return pb.Place(since_json=self._resumption().text)
        since = self._parsed(scan.resume_since if scan.resume else scan.since)
        return pb.Place(since_json=self.window.at(since).text if since else "", resume_json=scan.resume)

    def _resumption(self) -> Cursor:
        return self.window.at(self._cursor(self.scan.last), strictly=True)

    def save_token(self, token: str) -> None:
        scan, run = self.scan, self.run
        scan.resume, scan.resume_since, scan.resume_after = token, token and run.since, token and run.previous

    def judge(self, group: Group) -> list[Task]:
        group.require(cursors=True, fingerprints=self.options.fingerprints)
        try:
            return self._tasks(self._items(group))
        except (InvalidArgument, CursorMismatch) as error:  # It is about the options, and no one item's fault.
            raise ScanRefused(error) from None

    def _items(self, group: Group) -> list[_Item]:
        """Those that may be new."""
        scan, name, reading = self.scan, self.rows.name, self.window.reading
        model = self._parsed(scan.greatest or scan.since or scan.model)
        items, needs_key = [], bool(self.options.max_attempts or self.poller.failed)
        for index, text in enumerate(group.cursors):
            id_, cursor = "", None
            try:
                with contextlib.suppress(InvalidArgument):  # An item that is too old needs none.
                    id_ = group.id(index)
                cursor = reading.beside(text, model, name) if model else reading.parse(text)
                id_ = id_ or group.id(index)
                task = Task(index, "", pair_of(id_, cursor), text, group.fingerprint(index))
                task.key = digest(id_) if needs_key else ""
            except (InvalidArgument, CursorMismatch) as error:
                task = unusable(index, error, id_)
            if not model and cursor and not task.problem:
                self._adopt(model := cursor)
                scan.model = text
            items.append(_Item(task, cursor if model else None))
        return items

    def _tasks(self, items: list[_Item]) -> list[Task]:
        draft, counts, handled = self.draft, self.counts, self.rows.handled
        usable = [cursor for task, cursor in items if cursor and not task.problem]
        if self.options.ascending:
            self._check_order(usable)
        since, settled = self._parsed(self.run.since), self._parsed(self.scan.settled)
        self._note_greatest(usable)
        draft.need(handled.prefix + task.pair for task, _ in items if task.pair)
        head, failed = handled.head(draft), self.failures.find(task.key for task, _ in items if task.key)

        tasks, latest = [], dict[str, str]()
        for task, cursor in items:
            name = handled.prefix + task.pair
            row = live(draft.get(name), head) if task.pair else None
            age = self._age(task, failed[task.key]) if task.key in failed and not task.problem else -1
            if age > 0:
                self.failures.remove(failed.pop(task.key).key)
            elif cursor and since and self._is_too_old(cursor, since):
                counts.too_old += 1
                continue
            elif not task.problem and (
                age == 0
                or (cursor and settled and cursor.position[0] < settled.position[0])
                or task.fingerprint == latest.get(task.pair)
                or (row and task.pair not in latest and self._is_unchanged(task, name, row))
            ):
                counts.repeats += 1
                continue
            if row:  # If the run dies, the handler may have acted, and the old fingerprint may be back.
                draft.put(name, None)
            latest[task.pair] = task.fingerprint
            tasks.append(task)
        return tasks

    def _is_unchanged(self, task: Task, name: str, row: Row) -> bool:
        if task.fingerprint and not row.meta:  # It was handled before the poller took fingerprints.
            self.draft.put(name, Row(row.value, task.fingerprint, row.version))
            return True
        return task.fingerprint in ("", row.meta)

    def _is_too_old(self, cursor: Cursor, since: Cursor) -> bool:
        if self.run.by_lead and cursor.position[0] == since.position[0]:
            return False
        return cursors.is_after(since, cursor)

    def _is_after(self, cursor: Cursor, other: Cursor) -> bool:
        """Where only leads decide what is too old, no order of tie-breakers can lose anything."""
        if cursor.position[0] == other.position[0] and (self.options.ascending or self.window.looks_back(cursor)):
            return cursor.position > other.position
        return cursors.is_after(cursor, other)

    def _check_order(self, met: list[Cursor]) -> None:
        previous = self._parsed(self.run.previous)
        for cursor in met:
            if previous and self._is_after(previous, cursor) and self.window.lead(cursor) < self.window.lead(previous):
                error = InvalidArgument(
                    f"the source gave cursor {excerpt(cursor.text)} after {excerpt(previous.text)}, so it is not "
                    "ascending; have it sort by the cursor, or leave ascending out"
                )
                raise ScanRefused(error, discards=True)
            previous = cursor
        self.run.previous = previous.text if previous else ""

    def _note_greatest(self, met: list[Cursor]) -> None:
        if not met:
            return
        greatest, limit = self._parsed(self.scan.greatest), self.window.limit(met[0], self.scan.began_at)
        for cursor in met:
            if (limit is None or cursor.position[0] <= limit) and (not greatest or self._is_after(cursor, greatest)):
                greatest = cursor
        self.scan.greatest = greatest.text if greatest else ""

    def _age(self, task: Task, failed: Failed) -> int:
        """1 if the task is a later version than the failed item, 0 if it is the same, and -1 if it is older."""
        if self._is_later(failed.cursor, task.cursor):
            return -1
        same = self._position(failed.cursor) == self._position(task.cursor)
        return 0 if same and (task.fingerprint == failed.fingerprint or not task.fingerprint) else 1

    def _is_later(self, cursor: str, other: str) -> bool:
        """Whether the first is the greater beyond doubt. One that an earlier kind of cursor left is not."""
        first, second = self._position(cursor), self._position(other)
        if not (first and second):
            return False
        return (self.window.lead(first), *first.position[1:]) > (self.window.lead(second), *second.position[1:])

    def _position(self, text: str) -> Cursor | None:
        with contextlib.suppress(InvalidArgument):
            if (cursor := self._parsed(text)) and cursor.kind == self.scan.kind:
                return cursor._replace(text="")
        return None

    def is_outdated(self, task: Task, following: Sequence[Task]) -> bool:
        if any(other.key == task.key and not self._is_later(task.cursor, other.cursor) for other in following):
            return True
        rivals = [
            self._latest([task]).get(task.key),
            *(each.cursor for each in self.failures.find([task.key]).values()),
        ]
        return any(rival and self._is_later(rival, task.cursor) for rival in rivals)

    def _latest(self, tasks: Sequence[Task]) -> dict[str, str]:
        """The greatest cursor at which each id is on record."""
        handled = self.rows.handled
        head, wanted = handled.head(self.draft), {task.key: handled.prefix + _LATEST + task.key for task in tasks}
        self.draft.need(wanted.values())
        return {key: row.value for key, name in wanted.items() if (row := live(self.draft.get(name), head))}

    def record(self, tasks: Sequence[Task], reached: Task | None) -> None:
        if self.options.ascending and not self.is_void:
            tasks = self._settle(tasks, reached.cursor if reached else self.run.previous)
        if not tasks:
            return
        handled = self.rows.handled
        entries = {task.pair: (task.cursor, task.fingerprint) for task in tasks}
        if self.options.max_attempts:
            latest = self._latest(tasks)
            for task in tasks:
                if not self._is_later(latest.get(task.key, ""), task.cursor):
                    latest[task.key] = task.cursor
                    entries[_LATEST + task.key] = task.cursor, ""
        head = handled.head(self.draft)
        for number, (id_, (cursor, fingerprint)) in enumerate(entries.items(), head.count + 1):
            self.draft.put(handled.prefix + id_, Row(cursor, fingerprint, number))
        head.count += len(entries)
        handled.save(self.draft, head)
        before, self.scan.recorded = self.scan.recorded, self.scan.recorded + len(entries)
        # The sweeper walks the whole set, so it is sent only each time that the scan has doubled what it stored.
        if (
            self.scan.settled
            and (before // WALK_STEP_ROWS).bit_length() < (self.scan.recorded // WALK_STEP_ROWS).bit_length()
        ):
            handled.send_sweeper(self.draft)

    def _settle(self, tasks: Sequence[Task], done_to: str) -> Sequence[Task]:
        """Makes the checkpoint of an ascending scan, and returns the tasks that a later run may meet again."""
        scan = self.scan
        reached, last = self._parsed(done_to), self._parsed(scan.last or scan.since)
        if reached and (not last or reached.position[0] >= last.position[0]):
            scan.last = done_to
        if not (scan.last and (greatest := self._parsed(scan.greatest))):
            return tasks
        settled = min(self._resumption(), self.window.since(greatest), key=lambda cursor: cursor.position[0])
        scan.settled = settled.text
        self.rows.handled.trim(self.draft, settled, self.options.timezone, by_lead=True)
        return tasks[bisect_left(tasks, settled.position[0], key=lambda task: self._cursor(task.cursor).position[0]) :]

    def end(self) -> None:
        scan, current = self.scan, value_rows.get(self.draft, self.rows.name)
        if scan.greatest and not self.is_void and not (current and current.value == scan.greatest):
            scan.version = value_rows.put(self.draft, self.rows.name, scan.greatest, 0, scan.kind)
