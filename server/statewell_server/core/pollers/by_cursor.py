"""`poll`: what is new is each pair of an id and a cursor that is not too old, and has not been handled."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from functools import cached_property

from statewell._contract import cursors
from statewell._contract.cursors import TEXT, Cursor
from statewell.errors import CursorMismatch, InvalidArgument, excerpt, quoted
from statewell.v1 import pollers_pb2 as pb
from statewell_server.core.layout import value_rows
from statewell_server.core.layout.failed_rows import Failed
from statewell_server.core.pollers.groups import Group, digest, pair_of
from statewell_server.core.pollers.handled import Handled, position_of
from statewell_server.core.pollers.progress import Task
from statewell_server.core.pollers.scanner import Scanner, ScanRefused, unusable
from statewell_server.core.pollers.window import Window
from statewell_server.core.rows import Row
from statewell_server.core.rules.advance import stored_cursor


class ByCursor(Scanner):
    @cached_property
    def window(self) -> Window:
        return Window(self.options)

    @cached_property
    def handled(self) -> Handled:
        return Handled(self.draft, self.rows.handled, self.scan, self.window.reading)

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
            return self._tasks(*self._items(group))
        except (InvalidArgument, CursorMismatch) as error:  # It is about the options, and no one item's fault.
            raise ScanRefused(error) from None

    def _items(self, group: Group) -> tuple[list[Task], Sequence[Cursor | None]]:
        """A task for each item, and its cursor if it has one."""
        scan, name, reading = self.scan, self.rows.name, self.window.reading
        model = self._parsed(scan.greatest or scan.since or scan.model)
        needs_key = bool(self.options.max_attempts or self.poller.failed)
        if model and group.plain_ids and all(group.fingerprints) and (met := reading.column(group.cursors, model.kind)):
            blanks = itertools.repeat("")
            keys = map(digest, group.plain_ids) if needs_key else blanks
            columns = (keys, blanks, group.cursors, group.plain_ids, group.fingerprints or blanks)
            return list(map(Task, itertools.count(), *columns)), met

        tasks, found = [], []
        for index, text in enumerate(group.cursors):
            id_, cursor = "", None
            try:
                with contextlib.suppress(InvalidArgument):  # An item that is too old needs none.
                    id_ = group.id(index)
                cursor = reading.beside(text, model, name) if model else reading.parse(text)
                id_ = id_ or group.id(index)
                task = Task(index, "", pair_of(id_, cursor), text, fingerprint=group.fingerprint(index))
                task.key = digest(id_) if needs_key else ""
            except (InvalidArgument, CursorMismatch) as error:
                task = unusable(index, error, id_)
            if not model and cursor and not task.problem:
                self._adopt(model := cursor)
                scan.model = text
            tasks.append(task)
            found.append(cursor if model else None)
        return tasks, found

    def _tasks(self, candidates: list[Task], found: Sequence[Cursor | None]) -> list[Task]:
        """Those that are new."""
        usable = [task for task in candidates if not task.problem]
        met = [cursor for task, cursor in zip(candidates, found, strict=True) if cursor and not task.problem]
        if self.options.ascending:
            self._check_order(met)
        since, settled = self._parsed(self.run.since), self._parsed(self.scan.settled)
        self._note_greatest(met)
        rows = self.handled.find(usable, met)
        failed = self.failures.find(task.key for task in candidates if task.key)
        if not (rows or failed) and len(usable) == len(candidates) and self._are_all_new(usable, met, since, settled):
            return candidates

        tasks, latest, counts = [], dict[object, str](), self.counts
        for task, cursor in zip(candidates, found, strict=True):
            row, pair = rows.get(task.pair), task.pair or (task.id, cursor and cursor.position)
            age = self._age(task, failed[task.key]) if task.key in failed and not task.problem else -1
            if age > 0:
                self.failures.remove(failed.pop(task.key).key)
            elif cursor and since and self._is_too_old(cursor, since):
                counts.too_old += 1
                continue
            elif not task.problem and (
                age == 0
                or (cursor and settled and cursor.position[0] < settled.position[0])
                or task.fingerprint == latest.get(pair)
                or (row and pair not in latest and self._is_unchanged(task, row))
            ):
                counts.repeats += 1
                continue
            if row:  # If the run dies, the handler may have acted, and the old fingerprint may be back.
                self.handled.put(task.pair, None)
            latest[pair] = task.fingerprint
            tasks.append(task)
        return tasks

    def _are_all_new(self, tasks: list[Task], met: list[Cursor], *bounds: Cursor | None) -> bool:
        """The common case of a backfill, told without a look at each: none is too old, or comes twice."""
        if not met or TEXT in self.scan.kind:
            return False
        lowest = min(met, key=position_of).position[0]
        are_distinct = len({task.pair or task.id for task in tasks}) == len(tasks)
        return are_distinct and all(lowest > bound.position[0] for bound in bounds if bound)

    def _is_unchanged(self, task: Task, row: Row) -> bool:
        if task.fingerprint and not row.meta:  # It was handled before the poller took fingerprints.
            self.handled.put(task.pair, Row(row.value, task.fingerprint, row.version))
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
        if TEXT not in self.scan.kind and met == sorted(met, key=position_of):
            met = met[:1] + met[1:][-1:]  # Those between them are in order.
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
        met = met if limit is None else [cursor for cursor in met if cursor.position[0] <= limit]
        for cursor in [max(met, key=position_of)] if met and TEXT not in self.scan.kind else met:
            if not greatest or self._is_after(cursor, greatest):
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
            self.handled.latest([task]).get(task.key),
            *(each.cursor for each in self.failures.find([task.key]).values()),
        ]
        return any(rival and self._is_later(rival, task.cursor) for rival in rivals)

    def record(self, tasks: Sequence[Task], reached: Task | None) -> None:
        options, handled = self.options, self.handled
        is_checkpoint = options.ascending and not self.is_void
        if settled := is_checkpoint and self._settle(reached.cursor if reached else self.run.previous):
            # Where a zone's hour repeats they may not ascend, and a failure must find its id's later versions in rows.
            if not (options.timezone or options.max_attempts):
                handled.defer(tasks, settled.position[0])
                return
            tasks = tasks[handled.from_lead(tasks, settled.position[0]) :]
        latest, risen = handled.latest(tasks) if options.max_attempts else {}, {}
        for task in tasks if options.max_attempts else ():
            if not self._is_later(latest.get(task.key, ""), task.cursor):
                latest[task.key] = risen[task.key] = task.cursor
        handled.flush()
        handled.store(tasks, risen)

    def _settle(self, done_to: str) -> Cursor | None:
        """Makes an ascending scan's checkpoint. Returns the cursor from which a later run may meet items again."""
        scan = self.scan
        reached, last = self._parsed(done_to), self._parsed(scan.last or scan.since)
        if reached and (not last or reached.position[0] >= last.position[0]):
            scan.last = done_to
        if not (scan.last and (greatest := self._parsed(scan.greatest))):
            return None
        settled = min(self._resumption(), self.window.since(greatest), key=lambda cursor: cursor.position[0])
        scan.settled = settled.text
        self.rows.handled.trim(self.draft, settled, self.options.timezone, by_lead=True)
        return settled

    def end(self) -> None:
        self.handled.flush()
        scan, current = self.scan, value_rows.get(self.draft, self.rows.name)
        if scan.greatest and not self.is_void and not (current and current.value == scan.greatest):
            scan.version = value_rows.put(self.draft, self.rows.name, scan.greatest, 0, scan.kind)
