"""A worker's invocation: Open, Checkpoint and Emit."""

from __future__ import annotations

import dataclasses

from msgspec.structs import replace

from statewell import _events
from statewell._events import ExtractorEventType, Outgoing
from statewell.errors import InvalidArgument
from statewell.limits import MAX_DURATION_YEARS, check_namespace
from statewell.v1 import adapter_state_pb2 as pb
from statewell.v1 import state_pb2
from statewell_server.core import leases, lifecycle, syncs
from statewell_server.core.documents import Document, valid_unicode
from statewell_server.core.draft import Draft, Tally
from statewell_server.core.invocations import Invocation
from statewell_server.core.operation import Operation, rule
from statewell_server.core.rows import Row
from statewell_server.core.syncs import Meta, Sync

_EVENTS = Tally("sync_events", "Events that the invocations of syncs emitted.", "event_type")
_STATELESS = "stateless"  # The scope of a lease that is never stored, and under which nothing is.
_MAX_ERROR_LENGTH = 2000
_MAX_DELAY_SECONDS = MAX_DURATION_YEARS * 365 * 86_400


@rule(pb.OpenRequest)
class Open(Operation):
    def __init__(self, request: pb.OpenRequest) -> None:
        self.request = request
        self.start_up = lifecycle.StartUp(request)
        self.phase = _events.phase_of(self.start_up.event)
        self.ttl = leases.hold_of(request.ttl)
        self.holder = leases.holder_of(request.holder)
        self.sync = Sync.checked(self.start_up.direction, request.sync_unit) if self.phase.name else None
        self.names = self.sync.names_to_write if self.sync else []

    def apply(self, draft: Draft) -> pb.OpenResponse:
        start_up, sync = self.start_up, self.sync
        if not sync:
            lease = state_pb2.Fence(namespace=draft.namespace, scope=_STATELESS)
            response = self._response(start_up.default, lease, self.request.extract_from, self.request.extract_to)
            response.stateless = True
            return response

        leases.require_free(draft, sync.run_lease, unless_token=self.request.fence.token)
        lease = leases.acquire(draft, sync.lease, self.ttl, self.holder)
        row = draft.get(sync.name) or _save(draft, sync, None, start_up.default, Meta())
        stored, meta = Document(row.value), syncs.meta(row)
        try:
            steps = start_up.steps(stored, meta, draft.now)
            document = stored.edited(steps)
            start, end = start_up.window(document)
        except InvalidArgument as error:
            failure = pb.EmitResponse(event_type=self.phase.event("ERROR"), error=str(error))
            return pb.OpenResponse(failure=_finish(draft, sync, row, failure))

        keys_reset = bool(self.request.reset_each_sync) if start_up.begins_a_sync(stored, meta) else meta.keys_reset
        if start_up.event == _events.EventType.START_EXTRACTING_DATA:
            keys_reset = True  # Whatever comes next is a retry, which must find its progress.
        Invocation(start_up.event, start, end, steps, keys_reset).keep(draft, sync.lease)
        response = self._response(document, lease, start, end)
        response.version, response.version_changed = row.version, "snapInVersionId" in steps
        if start_up.abandons_a_sync(stored, meta):
            last = _events.STEPS[sync.direction][-1].event("DONE")
            response.warnings.append(f"{sync} starts while the sync before is uncommitted; only {last} commits one")
        return response

    def _response(self, document: Document, lease: state_pb2.Fence, start: str, end: str) -> pb.OpenResponse:
        return pb.OpenResponse(
            lease=lease,
            state_json=document.text,
            extract_from=start,
            extract_to=end,
            since=self.start_up.since(document),
            sdk_keys=lifecycle.DEFAULTS[self.start_up.direction],
        )


class _Saving(Operation):
    """What Checkpoint and Emit share."""

    def __init__(self, request: pb.CheckpointRequest | pb.EmitRequest, given: Document | None) -> None:
        self.given, self.version = given, request.version
        self.sync = None
        if request.lease.scope in _events.DIRECTIONS:
            self.sync = Sync.checked(request.lease.scope, request.lease.name)
            self.lease = leases.Fence(request.lease, check_namespace(request.namespace))
            self.names = self.sync.names_to_write
        elif request.lease.scope != _STATELESS:
            raise InvalidArgument("the lease is missing, or not that of an invocation; pass the one that Open returned")

    def resume(self, draft: Draft, sync: Sync) -> tuple[Invocation, Row]:
        invocation, row = Invocation.of(self.lease.require(draft)), draft.get(sync.name)
        if self.given or not row:
            sync.expect_version(row, self.version)
        if not row:
            raise InvalidArgument(f"{sync} has been purged; open it again")
        return invocation, row

    def document(self, sync: Sync, invocation: Invocation, row: Row) -> Document:
        lacking = [key for key in lifecycle.DEFAULTS[sync.direction] if self.given and key not in self.given.members]
        if self.given and not lacking:
            return self.given
        known = Document(row.value).edited(invocation.steps)
        return self.given.edited({key: known.members.get(key) for key in lacking}) if self.given else known

    @staticmethod
    def under_way(sync: Sync, invocation: Invocation, row: Row) -> Meta:
        """The meta once the invocation has saved."""
        meta, phase = syncs.meta(row), _events.phase_of(invocation.event)
        next_event = (phase.carry_on or phase.start) if phase.direction == sync.direction else meta.next_event
        return replace(meta, next_event=next_event, keys_reset=invocation.keys_reset, dropped_keys=())


@rule(pb.CheckpointRequest)
class Checkpoint(_Saving):
    def __init__(self, request: pb.CheckpointRequest) -> None:
        super().__init__(request, Document.checked(request.state_json))

    def apply(self, draft: Draft) -> pb.CheckpointResponse:
        if not (sync := self.sync):
            return pb.CheckpointResponse()
        invocation, row = self.resume(draft, sync)
        row = _save(draft, sync, row, self.document(sync, invocation, row), self.under_way(sync, invocation, row))
        if invocation.steps:
            dataclasses.replace(invocation, steps={}).keep(draft, sync.lease)
        return pb.CheckpointResponse(version=row.version)


@rule(pb.EmitRequest)
class Emit(_Saving):
    def __init__(self, request: pb.EmitRequest) -> None:
        super().__init__(request, Document.checked(request.state_json) if request.state_json else None)
        self.event = _events.outgoing(request.event_type)
        data = Document.checked(request.data_json or "{}", "data")
        self.error = _error_message(data)
        self.delay = _delay(data) if self.event.endswith("_DELAYED") else 0

    def apply(self, draft: Draft) -> pb.EmitResponse:
        response = pb.EmitResponse(event_type=self.event, error=self.error, delay=self.delay)
        if not (sync := self.sync):
            draft.count(_EVENTS, response.event_type)
            return response
        invocation, row = self.resume(draft, sync)
        if self.given or not self.event.endswith("_ERROR"):
            document, meta = self.document(sync, invocation, row), self.under_way(sync, invocation, row)
            row = _save(draft, sync, row, *_after(self.event, sync, invocation, document, meta, draft.now))
        return _finish(draft, sync, row, response)


def _after(
    event: Outgoing, sync: Sync, invocation: Invocation, document: Document, meta: Meta, now: int
) -> tuple[Document, Meta]:
    """The document and the meta that an event leaves behind."""
    phase, steps = _events.phase_of(event), _events.STEPS[sync.direction]
    if phase not in steps or event != phase.event("DONE"):
        return document, meta
    if phase != steps[-1]:
        return document, replace(meta, next_event=steps[steps.index(phase) + 1].start)
    if event == ExtractorEventType.ATTACHMENT_EXTRACTION_DONE:
        if not (committed := lifecycle.committed(document, invocation.extract_from, invocation.extract_to)):
            return document, replace(meta, next_event=lifecycle.resumption(sync.direction, document))
        document = committed
    return document, replace(meta, next_event="", keys_reset=None, last_success_at=now)


def _save(draft: Draft, sync: Sync, row: Row | None, document: Document, meta: Meta) -> Row:
    """A document that has not changed keeps its version, and takes no place in the history."""
    loaded, total = lifecycle.loading_progress(document)
    meta = replace(meta, lines_loaded=loaded, lines_total=total)
    if row and row.value == document.text:
        sync.amend(draft, row, meta)
    else:
        sync.put(draft, document.text, meta)
    saved = draft.get(sync.name)
    assert saved is not None
    return saved


def _finish(draft: Draft, sync: Sync, row: Row, response: pb.EmitResponse) -> pb.EmitResponse:
    """Records the outgoing event, and releases the lease."""
    meta = replace(syncs.meta(row), last_event=response.event_type, last_error=response.error, last_event_at=draft.now)
    sync.amend(draft, row, meta)
    draft.put(sync.lease, None)
    draft.count(_EVENTS, response.event_type)
    response.version, response.next_event = row.version, meta.next_event
    return response


def _error_message(data: Document) -> str:
    match data.get("error"):
        case None:
            return ""
        case {"message": str(message)} | str(message):
            return valid_unicode(message[:_MAX_ERROR_LENGTH])
    return data.members["error"][:_MAX_ERROR_LENGTH]


def _delay(data: Document) -> float:
    try:
        delay = float(data.get("delay") or 0)  # A Retry-After header gives its number as a string.
    except (TypeError, ValueError, OverflowError):
        delay = -1
    if not 0 <= delay <= _MAX_DELAY_SECONDS:
        raise InvalidArgument('the delay must be a number of seconds, as in {"delay": 30}')
    return delay
