"""What an operator does to one namespace: look at leases, break them, rewind a cursor, purge."""

from __future__ import annotations

import contextlib
import sys

from msgspec.structs import replace

from statewell._contract import json_text
from statewell._contract.cursors import Reading
from statewell._contract.limits import MAX_PAGE_ENTRIES, MAX_VALUE_BYTES, check_integer, check_name
from statewell.errors import CursorMismatch, InvalidArgument, quoted
from statewell.v1 import admin_pb2 as pb
from statewell_server.core import names
from statewell_server.core.access import Role
from statewell_server.core.draft import Draft
from statewell_server.core.layout import change_log, history, lease_rows, value_rows
from statewell_server.core.layout.idsets import IdSet
from statewell_server.core.layout.poller_rows import PollerRows
from statewell_server.core.operation import Operation, Query, check_page_token, timestamp
from statewell_server.core.pollers import outcomes
from statewell_server.core.pollers.options import Options
from statewell_server.core.pollers.window import Window
from statewell_server.core.rows import Row, Scan
from statewell_server.core.rules.advance import stored_cursor


def _held(row_name: str, row: Row) -> pb.HeldLease:
    scope, name = lease_rows.scope_and_name(row_name)
    expires_at = timestamp(row.expires_at)
    return pb.HeldLease(name=name, scope=scope, holder=row.value, token=row.version, expires_at=expires_at)


class ListLeases(Query):
    def __init__(self, request: pb.ListLeasesRequest) -> None:
        self.scans = [names.under(names.LEASE, MAX_PAGE_ENTRIES, names.LEASE + check_page_token(request.page_token))]

    def apply(self, draft: Draft) -> pb.ListLeasesResponse:
        rows, last = draft.scan(self.scans[0])
        return pb.ListLeasesResponse(leases=[_held(name, row) for name, row in rows], next_page_token=last[1:])


class BreakLease(Operation):
    role = Role.ADMIN

    def __init__(self, request: pb.BreakLeaseRequest) -> None:
        self.name = lease_rows.name_of(request.scope, request.name)
        self.token = check_integer("token", request.token, 0)
        self.writes = not request.dry_run
        self.names = [self.name]

    def apply(self, draft: Draft) -> pb.BreakLeaseResponse:
        lease = draft.get(self.name)
        if not lease or self.token not in (0, lease.version):
            return pb.BreakLeaseResponse()
        if self.writes:
            draft.put(self.name, None)
        return pb.BreakLeaseResponse(lease=_held(self.name, lease))


class Rewind(Operation):
    role = Role.ADMIN

    def __init__(self, request: pb.RewindRequest) -> None:
        self.key = check_name("key", request.key)
        self.value, self.version, self.by = "", 0, request.by
        if request.HasField("value_json"):
            self.value = json_text.check(request.value_json)
        elif request.HasField("version"):
            self.version = check_integer("version", request.version, 1)
            self.scans = [history.ring(names.VALUE + self.key)]
        elif not self.by:
            raise InvalidArgument("a rewind needs a value or a version to go to, or a distance to go by")
        self.forget, self.writes = request.forget, not request.dry_run
        self.rows, self.seen = PollerRows(self.key), IdSet(names.SET + self.key)
        self.names = [*self.rows.names, self.seen.name]

    def apply(self, draft: Draft) -> pb.RewindResponse:
        rows, current = self.rows, value_rows.get(draft, self.key)
        if not (current or self.version):
            raise InvalidArgument(f"key {quoted(self.key)} does not exist; check its name and its namespace")
        poller = rows.find(draft)
        options = Options(unit=poller.unit, timezone=poller.timezone) if poller else Options()
        is_token = poller is not None and poller.call == "follow"
        if self.by and current:
            value = self._moved_back(current, options, is_token)
        else:
            value = self.value or self._past_value(draft, current)
        response = pb.RewindResponse(value_json=value)
        if current and len((current.value + value).encode()) <= MAX_VALUE_BYTES:
            response.previous_json = current.value

        kind = "" if is_token else self._compare(response, current, Window(options).reading)
        if lease := draft.get(rows.lease):
            response.broken_lease.CopyFrom(_held(rows.lease, lease))

        if self.writes:
            response.version = value_rows.put(draft, self.key, value, current.expires_at if current else 0, kind)
            if poller:
                outcomes.interrupt(draft, rows, poller)
                rows.save(draft, poller)
            draft.put(rows.lease, None)
            rows.handled.keep_all(draft)
            if self.forget:
                rows.handled.clear(draft)
                self.seen.clear(draft)
        return response

    def _moved_back(self, current: Row, options: Options, is_token: bool) -> str:
        if is_token:
            raise InvalidArgument(f"poller {quoted(self.key)} holds a token, which has no distance; give a version")
        window = Window(replace(options, lookback=self.by), "by")
        stored = stored_cursor(self.key, current, window.reading)
        window.check(stored)
        return window.rewound(stored).text

    def _compare(self, response: pb.RewindResponse, current: Row | None, reading: Reading) -> str:
        """Notes how the new value stands to the old, and returns its kind if that stays."""
        kind, stored = "", None
        with contextlib.suppress(CursorMismatch):
            stored = current and stored_cursor(self.key, current, reading)
        try:
            given = reading.stored(response.value_json, stored.kind if stored else "")
            if stored and given.kind == stored.kind:
                kind, response.moves_forward = stored.kind, given.position > stored.position
        except InvalidArgument:
            if not self.version:  # Whatever the key once held, it may hold again.
                raise
        response.changes_kind = bool(stored and not kind)
        return kind

    def _past_value(self, draft: Draft, current: Row | None) -> str:
        if current and current.version == self.version:  # It may be older than history reaches.
            return current.value
        for change in history.past(draft, names.VALUE + self.key):
            if change.version == self.version and (value := history.value_of(draft, change)):
                return value
        raise InvalidArgument(
            f"the history of key {quoted(self.key)} has no value at version {self.version}; "
            "`statewell history` shows those that it has"
        )


class Purge(Operation):
    """Every step starts from the first row, so the last one also drops what was written meanwhile.

    Rows go in name order, which puts ids before their set's head: without its floor, evicted ones would revive.
    """

    role = Role.ADMIN
    reclaims = repeatable = brief = True

    def __init__(self, _: pb.PurgeRequest) -> None:
        self.names = [names.COMPACTED]
        # Replay records stay, or a write that is being resent would be made a second time.
        replays = names.under(names.REPLAY, 0)
        self.scans = [
            Scan("", replays.after, MAX_PAGE_ENTRIES),
            Scan(replays.before, chr(sys.maxunicode), MAX_PAGE_ENTRIES),
        ]

    def apply(self, draft: Draft) -> pb.PurgeResponse:
        doomed: list[str] = []
        for scan in self.scans:
            rows, last = draft.scan(scan, peek=True)
            doomed += [name for name, _ in rows if name != names.COMPACTED]
            if last:
                break
        for name in doomed:
            draft.put(name, None)
        if doomed:
            change_log.compact(draft, draft.next_version())
        return pb.PurgeResponse(rows=len(doomed), done=not last)


class BumpVersions(Operation):
    """One step for one namespace. It returns the `after` of the next step, or "" if there is none."""

    def __init__(self, after: str = "") -> None:
        self.names = [names.COMPACTED]
        self.scans = [names.under(names.LEASE, MAX_PAGE_ENTRIES, after)]

    def apply(self, draft: Draft) -> str:
        change_log.skip_lost_versions(draft)
        # A backup can bring back a lease that had since passed to someone else. A claim that comes back
        # may stay: all that its holder can do is to record work that it has really done.
        rows, last = draft.scan(self.scans[0])
        for name, _ in rows:
            draft.put(name, None)
        return last
