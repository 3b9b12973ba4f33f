"""What operators do with syncs: look, list, put, reset and restore."""

from __future__ import annotations

from msgspec.structs import replace

from statewell._contract import events
from statewell._contract.events import EventType
from statewell._contract.limits import MAX_KEY_BYTES, check_integer, check_name
from statewell.errors import InvalidArgument
from statewell.v1 import adapter_state_pb2 as pb
from statewell_server.core import names
from statewell_server.core.draft import Draft
from statewell_server.core.layout import history, lease_rows
from statewell_server.core.operation import (
    Operation,
    Query,
    check_page_token,
    page_size,
    timestamp,
    within_a_page,
)
from statewell_server.core.rows import Row, Scan
from statewell_server.core.syncs import lifecycle, sync_rows, windows
from statewell_server.core.syncs.documents import Document
from statewell_server.core.syncs.notes import Notes
from statewell_server.core.syncs.sync_rows import Sync


def _status(sync: Sync, row: Row | None, lease: Row | None, run: Row | None) -> pb.SyncStatus:
    meta, held = sync_rows.meta(row), lease or run
    event = Notes.of(lease).event if lease and lease.meta else meta.next_event
    return pb.SyncStatus(
        sync_unit=sync.unit,
        direction=sync.direction,
        version=row.version if row else 0,
        phase=event and events.phase_of(event).name,
        last_event=meta.last_event,
        last_error=meta.last_error,
        last_event_at=timestamp(meta.last_event_at),
        last_success_at=timestamp(meta.last_success_at),
        created_at=timestamp(meta.created_at),
        holder=held.value if held else "",
        lines_loaded=meta.lines_loaded,
        lines_total=meta.lines_total,
    )


class GetSync(Query):
    def __init__(self, request: pb.GetSyncRequest) -> None:
        self.sync = Sync.checked(request.direction, request.sync_unit)
        self.names = [self.sync.name, self.sync.lease, self.sync.run_lease]

    def apply(self, draft: Draft) -> pb.GetSyncResponse:
        row, lease, run = map(draft.get, self.names)
        return pb.GetSyncResponse(
            found=row is not None,
            state_json=row.value if row else "",
            status=_status(self.sync, row, lease, run),
            next_event=sync_rows.meta(row).next_event or events.STEPS[self.sync.direction][0].start,
            next_mode=lifecycle.next_mode(self.sync.direction, Document(row.value if row else "{}")),
        )


class ListSyncs(Query):
    def __init__(self, request: pb.ListSyncsRequest) -> None:
        token = check_page_token(request.page_token, 2 * MAX_KEY_BYTES)
        size = page_size(request.page_size)
        after = Sync.named(names.SYNC + token) if token else Sync(events.DIRECTIONS[0], "")
        self.rows = names.under(names.SYNC, size, after.name)
        self.holds: dict[Scan, events.Direction] = {}
        for direction in events.DIRECTIONS[events.DIRECTIONS.index(after.direction) :]:
            for scope in (direction, events.run_scope(direction)):
                prefix = f"{names.LEASE}{scope}:"
                start = prefix + after.unit if direction == after.direction else ""
                self.holds[names.under(prefix, size, start)] = direction
        self.scans = [self.rows, *self.holds]

    def apply(self, draft: Draft) -> pb.ListSyncsResponse:
        rows, last = draft.scan(self.rows, peek=True)
        held, ends = dict[str, Row](), [last] if last else []
        for scan, direction in self.holds.items():
            found, last = draft.scan(scan)
            held.update(found)
            if last:
                ends.append(Sync(direction, lease_rows.scope_and_name(last)[1]).name)
        # The page stops where the first scan did, since holders are unknown beyond that.
        end = min(ends, default="")
        covered = [(Sync.named(name), row) for name, row in rows if not end or name <= end]
        statuses = (_status(sync, row, held.get(sync.lease), held.get(sync.run_lease)) for sync, row in covered)
        page = list(within_a_page(statuses, lambda s: (s.sync_unit, s.last_event, s.last_error, s.holder, s.phase)))
        if len(page) < len(covered):
            end = covered[len(page) - 1][0].name
        return pb.ListSyncsResponse(syncs=page, next_page_token=end[1:])


class SyncHistory(history.HistoryPage):
    def __init__(self, request: pb.SyncHistoryRequest) -> None:
        sync = Sync.checked(request.direction, request.sync_unit)
        super().__init__(sync.name, sync.unit, check_integer("before_version", request.before_version, 0))

    def apply(self, draft: Draft) -> pb.SyncHistoryResponse:
        changes, before = self.page(draft)
        return pb.SyncHistoryResponse(changes=changes, next_before_version=before)


class _Replacing(Operation):
    def __init__(self, request: pb.PutSyncRequest | pb.ResetSyncRequest | pb.RestoreSyncRequest) -> None:
        self.sync = Sync.checked(request.direction, request.sync_unit)
        self.names = self.sync.names_to_write

    def store(self, draft: Draft, document: Document, dropped: tuple[str, ...] = ()) -> int:
        """Stores a document that no invocation made, so the document itself must tell where the sync stands."""
        sync, meta = self.sync, sync_rows.meta(draft.get(self.sync.name))
        next_event = lifecycle.resumption(sync.direction, document)
        # A document shows neither an unfinished metadata phase, nor which phase a loading is in.
        if meta.next_event and (sync.direction == "loading" or meta.next_event == EventType.START_EXTRACTING_METADATA):
            next_event = meta.next_event
        succeeded = windows.instant_if_any(document.string(lifecycle.SUCCEEDED)) or 0
        loaded, total = lifecycle.loading_progress(document)
        meta = replace(
            meta,
            next_event=next_event,
            keys_reset=meta.keys_reset if next_event == meta.next_event else None,
            dropped_keys=tuple(key for key in (*meta.dropped_keys, *dropped) if key not in document.members),
            last_success_at=max(meta.last_success_at, min(succeeded // 1000, draft.now)),
            lines_loaded=loaded,
            lines_total=total,
        )
        sync.break_leases(draft)
        return sync.put(draft, document.text, meta)


class PutSync(_Replacing):
    def __init__(self, request: pb.PutSyncRequest) -> None:
        super().__init__(request)
        self.document = Document.checked(request.state_json)
        self.unless_held = request.unless_held
        self.expected_version = request.expected_version if request.HasField("expected_version") else None

    def apply(self, draft: Draft) -> pb.PutSyncResponse:
        if self.unless_held:
            lease_rows.require_free(draft, self.sync.lease)
            lease_rows.require_free(draft, self.sync.run_lease)
        if self.expected_version is not None:
            self.sync.expect_version(draft.get(self.sync.name), self.expected_version)
        return pb.PutSyncResponse(version=self.store(draft, self.document))


class ResetSync(_Replacing):
    def __init__(self, request: pb.ResetSyncRequest) -> None:
        super().__init__(request)
        self.key = check_name("key", request.key) if request.HasField("key") else None

    def apply(self, draft: Draft) -> pb.ResetSyncResponse:
        if not (row := draft.get(self.sync.name)):
            return pb.ResetSyncResponse(found=False)
        if self.key is None:
            self.sync.break_leases(draft)
            self.sync.remove(draft, row)
            return pb.ResetSyncResponse(found=True)
        document = Document(row.value)
        if found := self.key in document.members:
            default = lifecycle.DEFAULTS[self.sync.direction].get(self.key)
            self.store(draft, document.edited({self.key: default}), (self.key,))
        return pb.ResetSyncResponse(found=found)


class RestoreSync(_Replacing):
    def __init__(self, request: pb.RestoreSyncRequest) -> None:
        super().__init__(request)
        self.version = check_integer("version", request.version, 1)
        self.scans = [history.ring(self.sync.name)]

    def apply(self, draft: Draft) -> pb.RestoreSyncResponse:
        for change in history.past(draft, self.sync.name):
            if change.version == self.version and (value := history.value_of(draft, change)):
                return pb.RestoreSyncResponse(version=self.store(draft, Document(value)))
        raise InvalidArgument(
            f"the history of {self.sync} has no document at version {self.version}; "
            "`statewell sync history` lists those that it has"
        )
